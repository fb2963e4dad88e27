//! The two ways to decide whether a call is true.

mod alleles;
mod columns;
mod haplotypes;
mod replay;

use anyhow::Result;
use ngs_core::vcf::Record;

pub use self::{alleles::ByAllele, haplotypes::ByHaplotype};
use crate::{
    read::{Origin, SetAside},
    sort::Placed,
    verdict::{Judged, Side},
};

/// A way to compare calls with the truth.
pub trait Comparison: Sync {
    /// What it needs to know of a record.
    type Entry: Placed;

    /// Appends the entries of a record, or says why it has none.
    fn read(
        &self,
        record: &Record<'_>,
        origin: Origin<'_>,
        entries: &mut Vec<Self::Entry>,
    ) -> Result<Option<SetAside>>;

    /// Judges a run of entries that nothing outside it affects, once for each caller.
    fn judge<'a>(&self, entries: &'a [Self::Entry]) -> Vec<Judged<'a>>;
}

/// The truth, then each caller.
fn file_order(side: Side, caller: usize) -> usize {
    if side == Side::Truth { 0 } else { caller + 1 }
}
