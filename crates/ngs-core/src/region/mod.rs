//! Parts of a genome: regions typed on a command line, and BED files. Positions count from 0.

mod bed;

use std::{ops::Range, path::Path};

use anyhow::{Context, Result, ensure};

pub use self::bed::{BedRow, for_each_bed_row};
use crate::{
    cli::usage_error,
    io::Input,
    reference::{Contig, example_names},
};

/// A set of positions, as sorted and disjoint spans for each contig of a header or a reference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets(Vec<Vec<Range<usize>>>);

impl Targets {
    /// Parses `chr`, `chr:first` or `chr:first-last`, which count from 1 as in samtools. A contig's
    /// name may hold colons, and `{chr}:first-last` is unambiguous.
    pub fn parse_region(region: &str, contigs: &[Contig]) -> Result<Self> {
        let find = |name: &str| {
            let bare = name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name);
            contigs.iter().position(|contig| contig.name == bare)
        };
        let region = region.trim();
        if let Some(contig) = find(region) {
            return Ok(Self::from_iter([(contig, 0..contigs[contig].length)]));
        }
        let (name, range) = region.rsplit_once(':').unwrap_or((region, ""));
        let contig = find(name).with_context(|| {
            let known = example_names(contigs.iter().map(|contig| contig.name.as_str()));
            format!("region '{region}': no contig is named '{name}'; there are {known}")
        })?;
        let (length, range) = (contigs[contig].length, range.replace([',', '_', ' '], ""));
        let (first, last) = range.split_once('-').unwrap_or((&range, ""));
        let number =
            |digits: &str, default| if digits.is_empty() { Some(default) } else { digits.parse().ok() };
        match (number(first, 1), number(last, usize::MAX)) {
            (Some(first), Some(last)) if first <= last => {
                ensure!(first <= length, "region '{region}' starts past the {length} bases of its contig");
                Ok(Self::from_iter([(contig, first.max(1) - 1..last.min(length))]))
            }
            _ => Err(usage_error(format_args!("region '{region}' is not CONTIG:FIRST-LAST"))),
        }
    }

    /// The union of the rows of a BED file.
    pub fn read_bed(path: &Path, contigs: &[Contig]) -> Result<Self> {
        let mut spans = Vec::new();
        for_each_bed_row(Input::open_path(path)?, contigs, |row| spans.push((row.contig, row.span)))?;
        Ok(spans.into_iter().collect())
    }

    /// The spans of one contig.
    pub fn spans(&self, contig: usize) -> &[Range<usize>] {
        self.0.get(contig).map_or(&[], Vec::as_slice)
    }

    /// Every span, by contig and position.
    pub fn iter(&self) -> impl Iterator<Item = (usize, Range<usize>)> + '_ {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(contig, spans)| spans.iter().map(move |span| (contig, span.clone())))
    }

    /// The spans of `contig` that share a position with `range`.
    #[inline]
    pub fn overlapping(&self, contig: usize, range: Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let spans = self.spans(contig);
        let first = spans.partition_point(|span| span.end <= range.start);
        spans[first..].iter().take_while(move |span| span.start < range.end)
    }

    /// Whether any position of `range` is in the set.
    #[inline]
    pub fn overlaps(&self, contig: usize, range: Range<usize>) -> bool {
        self.overlapping(contig, range).next().is_some()
    }

    /// Whether `position` is in the set.
    #[inline]
    pub fn contains(&self, contig: usize, position: usize) -> bool {
        self.overlaps(contig, position..position + 1)
    }

    /// The number of positions.
    pub fn bases(&self) -> usize {
        self.iter().map(|(_, span)| span.len()).sum()
    }

    /// The positions that are in both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        let shared = self.iter().flat_map(|(contig, ours)| {
            let overlapping = other.overlapping(contig, ours.clone());
            overlapping.map(move |theirs| (contig, ours.start.max(theirs.start)..ours.end.min(theirs.end)))
        });
        shared.collect()
    }

    /// The set with every span widened by `bases` on both sides.
    pub fn padded(&self, bases: usize) -> Self {
        self.iter()
            .map(|(contig, span)| (contig, span.start.saturating_sub(bases)..span.end + bases))
            .collect()
    }
}

/// Spans may come in any order and overlap.
impl FromIterator<(usize, Range<usize>)> for Targets {
    fn from_iter<I: IntoIterator<Item = (usize, Range<usize>)>>(spans: I) -> Self {
        let mut by_contig: Vec<Vec<Range<usize>>> = Vec::new();
        for (contig, span) in spans.into_iter().filter(|(_, span)| !span.is_empty()) {
            by_contig.resize_with(by_contig.len().max(contig + 1), Vec::new);
            by_contig[contig].push(span);
        }
        for spans in &mut by_contig {
            spans.sort_unstable_by_key(|span| span.start);
            spans.dedup_by(|next, merged| {
                let touches = next.start <= merged.end;
                merged.end = if touches { merged.end.max(next.end) } else { merged.end };
                touches
            });
        }
        Self(by_contig)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn contigs() -> Vec<Contig> {
        ["chr1", "HLA-A*01:01"].map(|name| Contig { name: name.to_owned(), length: 200_000 }).into()
    }

    #[test]
    fn regions_count_from_one_and_names_may_hold_colons() {
        for (region, expected) in [
            ("chr1:1,001-2,000", (0, 1000..2000)),
            ("chr1:5", (0, 4..200_000)),
            ("HLA-A*01:01", (1, 0..200_000)),
            ("HLA-A*01:01:3-999999", (1, 2..200_000)),
        ] {
            assert_eq!(Vec::from_iter(Targets::parse_region(region, &contigs()).unwrap().iter()), [expected]);
        }
        for region in ["chr2", "chr1:9-3", "chr1:x", "chr1:300000-300001"] {
            assert!(Targets::parse_region(region, &contigs()).is_err(), "{region}");
        }
    }

    #[test]
    fn intersection_keeps_shared_positions() {
        let ours = Targets::from_iter([(0, 0..10), (0, 20..30), (1, 0..5)]);
        let theirs = Targets::from_iter([(0, 5..25)]);
        assert_eq!(Vec::from_iter(ours.intersection(&theirs).iter()), [(0, 5..10), (0, 20..25)]);
    }
}
