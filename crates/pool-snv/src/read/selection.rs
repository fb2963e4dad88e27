//! Which reads are used, and how many were not.

use std::{fmt, sync::Arc};

use ngs_core::{
    align::{Record, flags},
    region::Targets,
};
use serde::Serialize;

/// Which reads and positions are wanted.
pub struct Selection {
    pub min_mapq: u8,
    /// Amplicons look like duplicates of each other, and need no check that they are amplicons.
    pub is_amplicons: bool,
    pub targets: Option<Arc<Targets>>,
    /// Positions that need a window even where no read covers them.
    pub required: Targets,
}

/// What became of the records of the input.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ReadCounts {
    pub used: usize,
    pub unmapped: usize,
    pub secondary_or_supplementary: usize,
    pub failed: usize,
    pub duplicate: usize,
    pub low_mapq: usize,
    pub without_bases: usize,
}

impl fmt::Display for ReadCounts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "used {} of {} reads", self.used, self.used + self.dropped())?;
        let mut reasons = self.reasons().into_iter().filter(|(count, _)| *count > 0);
        reasons.try_for_each(|(count, reason)| write!(formatter, ", {count} {reason}"))
    }
}

impl ReadCounts {
    fn reasons(&self) -> [(usize, &'static str); 6] {
        [
            (self.unmapped, "unmapped"),
            (self.secondary_or_supplementary, "not primary"),
            (self.failed, "failed"),
            (self.duplicate, "duplicates"),
            (self.low_mapq, "of low MAPQ"),
            (self.without_bases, "without bases"),
        ]
    }

    pub fn dropped(&self) -> usize {
        self.reasons().iter().map(|(count, _)| count).sum()
    }

    /// Counts a record; true if it is to be used.
    #[inline]
    pub fn admit(&mut self, record: Record<'_>, selection: &Selection) -> bool {
        let count = match record {
            _ if !record.is_mapped() => &mut self.unmapped,
            _ if !record.is_primary() => &mut self.secondary_or_supplementary,
            _ if record.has(flags::FAILED) => &mut self.failed,
            _ if record.has(flags::DUPLICATE) && !selection.is_amplicons => &mut self.duplicate,
            _ if record.mapq() < selection.min_mapq => &mut self.low_mapq,
            _ if record.base_count() == 0 || record.cigar().len() == 0 => &mut self.without_bases,
            _ => {
                self.used += 1;
                return true;
            }
        };
        *count += 1;
        false
    }
}
