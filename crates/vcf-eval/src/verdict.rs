//! What a comparison says of one variant.

use ngs_core::allele::Allele;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::regions::Strata;

/// The scope of all pools together. Pool `i` of the design is scope `i + 1`.
pub const GROUP: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side {
    Truth,
    Call,
}

/// Several adjacent substitutions count as an SNV; anything that changes the length is an indel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Snv,
    Indel,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Snv, Self::Indel];

    pub fn of<'a>(alleles: impl IntoIterator<Item = &'a Allele>) -> Self {
        if alleles.into_iter().any(Allele::is_indel) { Self::Indel } else { Self::Snv }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Snv => "snv",
            Self::Indel => "indel",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// The other side has it.
    Matched,
    /// The other side lacks it: a missed truth, or a false call.
    Unmatched,
    /// Unmatched, though the other side has the allele in another genotype.
    WrongGenotype,
    /// This side does not have it in this scope.
    Absent,
}

/// The verdict in one scope.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub scope: usize,
    pub label: Label,
    /// The truth's copies in the scope, and the samples that carry them; 0 if it has no genotypes.
    pub copies: u32,
    pub carriers: u32,
    /// The called frequency less the true one.
    pub frequency_error: Option<f64>,
}

/// One variant of one side, as judged for one caller.
#[derive(Clone, Debug)]
pub struct Judged<'a> {
    pub caller: usize,
    pub side: Side,
    pub contig: usize,
    /// Its normalised allele; the first, if it has several.
    pub allele: Allele,
    pub kind: Kind,
    /// The record as it was written, where records are what is counted.
    pub spelling: Option<&'a Spelling>,
    pub strata: Strata,
    /// A call's score; for a matched truth, the weakest of the calls that explain it.
    pub score: Option<Score>,
    /// Its haplotypes were too many to search, so only an identical record could match it.
    pub is_too_complex: bool,
    /// In order of scope, so the group's comes first.
    pub verdicts: SmallVec<[Verdict; 1]>,
}

impl Judged<'_> {
    pub fn group_verdict(&self) -> Option<&Verdict> {
        self.verdicts.first().filter(|verdict| verdict.scope == GROUP && verdict.label != Label::Absent)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spelling {
    pub position: usize,
    pub reference: Vec<u8>,
    pub alternates: Vec<u8>,
    pub genotype: Vec<u8>,
}

/// A call's score, turned so that higher is better.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Score {
    pub merit: f64,
    /// Which of the `--score` fields it came from.
    pub field: u8,
}

impl Score {
    /// The better of two; a missing score is the worst.
    pub fn best(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        if second > first { second } else { first }
    }
}
