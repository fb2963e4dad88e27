//! Turns an alignment into a row of small integers.
//!
//! A row depends only on its own record and on the reference, never on the mate's record. That is why the
//! order of the input, and how it is split among jobs, cannot change a result. Stored models rely on the
//! meaning of each column: to change one, add a [`Basis`].

mod locus;
mod tags;

use anyhow::Result;
use ngs_core::align::{OpKind, Record};
use qtip_sim::{ASSUMED_QUALITY, Comparer, Kind, Locator, Placement, Repeats, end_of};
use serde::{Deserialize, Serialize};

pub use self::tags::{TagColumns, TagSet};

/// The column of the aligner's MAPQ.
pub const MAPQ_COLUMN: usize = 0;
/// The column of the [`Kind`].
pub const KIND_COLUMN: usize = 1;

const PUBLISHED: [&str; 8] = [
    "aligner's MAPQ",
    "kind",
    "length",
    "clipped bases",
    "aligned quality",
    "clipped quality",
    "fragment length",
    "edit distance",
];
const EDITS: [&str; 8] = [
    "second end",
    "mismatches",
    "mismatch quality",
    "best mismatch quality",
    "clipped mismatches",
    "gaps",
    "gap bases",
    "least quality",
];

/// The columns that come before those of the tags. Model files number the variants, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Basis {
    /// What Qtip takes from a record.
    Published,
    /// Those, the read's edits and the repeat structure of its locus.
    Repeats,
}

/// The columns of a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Columns {
    pub basis: Basis,
    pub tags: TagColumns,
}

impl Columns {
    /// A name for each column.
    pub fn names(&self) -> Vec<String> {
        let more = EDITS.iter().chain(&locus::NAMES).filter(|_| self.basis == Basis::Repeats);
        PUBLISHED.iter().chain(more).map(|&name| name.to_owned()).chain(self.tags.names()).collect()
    }
}

/// What is known of an alignment besides its row.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The aligner's MAPQ, even if an earlier pass has replaced it.
    pub mapq: u8,
    pub kind: Kind,
    pub length: usize,
    pub contig: usize,
    /// Which of the model's tags it has.
    pub tags: TagSet,
    /// Whether it is part of a split read.
    pub is_split: bool,
}

/// Makes rows, reusing its buffers.
pub struct Extractor<'a> {
    columns: &'a Columns,
    locator: &'a Locator<'a>,
    repeats: &'a Repeats,
    comparer: Comparer,
    assumed_qualities: Vec<u8>,
    bases: Vec<u8>,
    row: Vec<i16>,
}

impl<'a> Extractor<'a> {
    pub fn new(columns: &'a Columns, locator: &'a Locator<'a>, repeats: &'a Repeats) -> Self {
        Self {
            columns,
            locator,
            repeats,
            comparer: Comparer::default(),
            assumed_qualities: Vec::new(),
            bases: Vec::new(),
            row: Vec::new(),
        }
    }

    /// Brings the loci of `records` into the cache, which reads in aligner order would each miss.
    pub fn warm<'r>(&self, records: impl Iterator<Item = Record<'r>>) {
        for record in records {
            let contig = record.contig().and_then(|index| self.locator.contig(index).ok()?);
            if let Some((contig, position)) = contig.zip(record.position()) {
                self.repeats.warm(self.locator.genome(), contig, position);
            }
        }
    }

    /// The row of a primary alignment to a primary contig; none for any other record.
    pub fn extract(&mut self, record: Record<'_>) -> Result<Option<(Facts, &[i16])>> {
        let Some(placement) = self.locator.place(record)? else { return Ok(None) };
        let (kind, length, genome) = (Kind::of(record), record.base_count(), self.locator.genome());
        let qualities = record.qualities().unwrap_or_else(|| {
            self.assumed_qualities.resize(length, ASSUMED_QUALITY);
            &self.assumed_qualities
        });
        let aligned = placement.clips[0]..length - placement.clips[1];
        let sum =
            |qualities: &[u8]| qualities.iter().map(|&quality| u32::from(quality)).fold(0, u32::wrapping_add);
        let (all_quality, row) = (sum(qualities), &mut self.row);
        let clipped_quality = sum(&qualities[..aligned.start]) + sum(&qualities[aligned.end..]);
        let edits =
            Edits::of(record, &placement, self.comparer.mismatches(genome, record, &placement), qualities);
        let published: [i64; PUBLISHED.len()] = [
            record.mapq().into(),
            kind as i64,
            length as i64,
            (length - aligned.len()) as i64,
            all_quality.wrapping_sub(clipped_quality).into(),
            clipped_quality.into(),
            record.template_length().unsigned_abs().into(),
            edits.mismatches + edits.gap_bases,
        ];
        row.clear();
        row.extend(published.map(squeeze));
        if self.columns.basis == Basis::Repeats {
            let edits: [i64; EDITS.len()] = [
                end_of(record) as i64,
                edits.mismatches,
                edits.quality,
                edits.best_quality,
                edits.clipped_mismatches,
                edits.gaps,
                edits.gap_bases,
                qualities.iter().copied().fold(u8::MAX, u8::min).into(),
            ];
            row.extend(edits.map(squeeze));
            row.extend(
                locus::describe(record, &placement, qualities, self.locator, self.repeats, &mut self.bases)
                    .map(squeeze),
            );
        }
        let found = self.columns.tags.read(record, row);
        let mapq = found.original_mapq.unwrap_or(record.mapq());
        row[MAPQ_COLUMN] = mapq.into();
        let facts = Facts {
            mapq,
            kind,
            length,
            contig: placement.contig,
            tags: found.tags,
            is_split: found.is_split,
        };
        Ok(Some((facts, row)))
    }
}

/// How a read differs from the reference.
#[derive(Default)]
struct Edits {
    mismatches: i64,
    /// The sum and the highest of the mismatches' qualities.
    quality: i64,
    best_quality: i64,
    clipped_mismatches: i64,
    gaps: i64,
    gap_bases: i64,
}

impl Edits {
    #[inline]
    fn of(record: Record<'_>, placement: &Placement, mismatches: &[usize], qualities: &[u8]) -> Self {
        let (aligned, mut edits) =
            (placement.clips[0]..qualities.len() - placement.clips[1], Self::default());
        for quality in mismatches.iter().filter(|at| aligned.contains(at)).map(|&at| i64::from(qualities[at]))
        {
            edits.mismatches += 1;
            edits.quality += quality;
            edits.best_quality = edits.best_quality.max(quality);
        }
        edits.clipped_mismatches = mismatches.len() as i64 - edits.mismatches;
        for gap in record.cigar().filter(|op| matches!(op.kind, OpKind::Insertion | OpKind::Deletion)) {
            edits.gaps += 1;
            edits.gap_bases += gap.len as i64;
        }
        edits
    }
}

/// Fits any number into an `i16` above the least, keeping order: exactly below 2^14, then logarithmically.
#[inline]
fn squeeze(value: i64) -> i16 {
    const EXACT_BITS: u32 = 14;
    let size = value.unsigned_abs();
    if size < 1 << EXACT_BITS {
        return value as i16;
    }
    let octave = size.ilog2();
    let squeezed = (1 << EXACT_BITS) + u64::from(octave - EXACT_BITS) * 256 + (size >> (octave - 8) & 255);
    squeezed as i16 * value.signum() as i16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squeezing_keeps_order() {
        let values =
            [i64::MIN, -70_000, -16_384, -16_383, 0, 16_383, 16_384, 16_500, 32_768, 1 << 40, i64::MAX];
        assert!(values.map(squeeze).is_sorted_by(|a, b| a < b));
        assert_eq!(squeeze(-16_383), -16_383);
        assert!(squeeze(i64::MIN) > i16::MIN);
    }
}
