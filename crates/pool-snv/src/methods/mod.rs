//! Ways to judge an allele from the counts at its site.

pub mod joint;
pub mod published;

use crate::site::{Candidate, Site};

/// A variant caller's statistics.
pub trait Method: Sync {
    /// None if the allele is not worth a record. An allele that was given always gets a verdict.
    fn judge(&self, site: &Site, candidate: &Candidate) -> Option<Verdict>;
}

/// What a method makes of one allele.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// On the Phred scale.
    pub quality: f64,
    /// None if it passes.
    pub filter: Option<Filter>,
    /// None where nothing can be said.
    pub pools: Vec<Option<Estimate>>,
}

/// An allele in one pool.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub frequency: f64,
    /// At 95%.
    pub interval: [f64; 2],
    /// Where the ploidy is known.
    pub genotype: Option<Genotype>,
}

/// How many of a pool's chromosomes carry an allele.
#[derive(Clone, Copy, Debug)]
pub struct Genotype {
    pub copies: u32,
    /// The chance that this is exactly right, if the method gives one.
    pub confidence: Option<f64>,
}

/// Why an allele does not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filter {
    LowQual,
    StrandBias,
    Misaligned,
    SharedError,
    Stutter,
    Paralog,
}

impl Filter {
    /// Each filter with its description. Its name in the VCF is that of the variant.
    pub const ALL: [(Self, &str); 6] = [
        (Self::LowQual, "Too little evidence beyond ordinary sequencing error"),
        (Self::StrandBias, "Better explained by errors on one strand"),
        (
            Self::Misaligned,
            "Better explained by errors near read ends or gaps, or in noisy or doubtfully placed reads",
        ),
        (Self::SharedError, "Better explained by a raised error rate that all pools share"),
        (Self::Stutter, "Better explained by polymerase slippage in a repeat"),
        (
            Self::Paralog,
            "Better explained by a collapsed copy: excess depth, and the same share in every pool",
        ),
    ];
}
