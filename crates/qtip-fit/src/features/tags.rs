//! Columns from whatever numbers an aligner writes in its tags.

use ngs_core::{
    align::{Record, Tag, TagValue},
    text,
};
use qtip_sim::{
    aligner::{EXTRA_FIGURES, OTHER_PLACES, original_mapq},
    origin::MOST_TAGS,
};
use serde::{Deserialize, Serialize};

use super::squeeze;

/// The value of a tag that a record lacks.
const MISSING: i16 = i16::MIN;
/// A best score and a runner-up's. Trees cannot subtract, so the margin gets a column.
const MARGINS: [[Tag; 2]; 4] = [[*b"AS", *b"XS"], [*b"s1", *b"s2"], [*b"AS", *b"ZS"], [*b"AS", *b"ZQ"]];
/// The figures taken from bowtie2's `ZT` tag.
const FIGURES: usize = 16;
const FLOAT_SCALE: f32 = 1000.0;

/// One bit for each tag of a [`TagColumns`].
pub type TagSet = u32;

/// One column for each tag, then one for each margin, then the figures of `ZT`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TagColumns {
    tags: Vec<Tag>,
    margins: Vec<[u8; 2]>,
    figures: u8,
}

/// What else a pass over a record's tags finds.
#[derive(Default)]
pub struct Found {
    pub tags: TagSet,
    pub original_mapq: Option<u8>,
    pub is_split: bool,
}

impl TagColumns {
    /// The columns for at most [`MOST_TAGS`] tags.
    pub fn new(mut tags: Vec<Tag>) -> Self {
        tags.truncate(MOST_TAGS);
        let index = |tag: Tag| tags.iter().position(|&other| other == tag).map(|index| index as u8);
        let margins = MARGINS.iter().filter_map(|&[best, next]| Some([index(best)?, index(next)?])).collect();
        Self { margins, figures: if tags.contains(&EXTRA_FIGURES) { FIGURES as u8 } else { 0 }, tags }
    }

    /// Whether a stored value is one that [`Self::read`] can use.
    pub fn is_sound(&self) -> bool {
        self.tags.len() <= MOST_TAGS
            && self.margins.iter().flatten().all(|&index| usize::from(index) < self.tags.len())
    }

    /// The bit of `tag`, or none.
    pub fn bit(&self, tag: Tag) -> TagSet {
        self.tags.iter().position(|&other| other == tag).map_or(0, |index| 1 << index)
    }

    /// The names of the tags in `set`.
    pub fn list(&self, set: TagSet) -> String {
        let tags = self.tags.iter().filter(|&&tag| set & self.bit(tag) != 0);
        tags.map(|tag| String::from_utf8_lossy(tag)).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        let name = |index: u8| String::from_utf8_lossy(&self.tags[usize::from(index)]).into_owned();
        let margins =
            self.margins.iter().map(move |&[best, next]| format!("{} - {}", name(best), name(next)));
        let figures = (1..=self.figures).map(|figure| format!("ZT figure {figure}"));
        (0..self.tags.len() as u8).map(name).chain(margins).chain(figures)
    }

    /// Appends the columns to `row`.
    #[inline]
    pub(super) fn read(&self, record: Record<'_>, row: &mut Vec<i16>) -> Found {
        let (start, mut found) = (row.len(), Found::default());
        row.resize(start + self.tags.len() + self.margins.len() + usize::from(self.figures), MISSING);
        let (values, rest) = row[start..].split_at_mut(self.tags.len());
        let (margins, figures) = rest.split_at_mut(self.margins.len());
        let mut exact = [0; MOST_TAGS];
        for (tag, value) in record.tags() {
            found.is_split |= tag == *b"SA";
            found.original_mapq = found.original_mapq.or(original_mapq(tag, value));
            let Some(index) = self.tags.iter().position(|&other| other == tag) else { continue };
            exact[index] = match value {
                TagValue::Integer(number) => number,
                TagValue::Float(number) => i64::from((number * FLOAT_SCALE).round() as i32),
                TagValue::Text(list) if tag == OTHER_PLACES => {
                    list.iter().filter(|&&byte| byte == b';').count() as i64
                }
                TagValue::Text(list) if tag == EXTRA_FIGURES => {
                    for (figure, field) in figures.iter_mut().zip(text::split(list, b',')) {
                        *figure = text::parse::<f64>(field)
                            .map_or(MISSING, |number| squeeze(number.round() as i64));
                    }
                    0
                }
                _ => continue,
            };
            values[index] = squeeze(exact[index]);
            found.tags |= 1 << index;
        }
        for (margin, &[best, next]) in margins.iter_mut().zip(&self.margins) {
            let has_runner_up = found.tags & 1 << next != 0;
            *margin = if has_runner_up {
                squeeze(exact[usize::from(best)] - exact[usize::from(next)])
            } else {
                i16::MAX
            };
        }
        found
    }
}
