//! `cargo xtask demo`: from simulated light to scored calls, through the real binaries.

mod cohort;
mod stand_ins;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

/// What the demo's pipes need beside the tools.
#[derive(Subcommand)]
pub enum Step {
    /// Make up a small cohort
    Cohort(cohort::Cohort),
    /// Align interleaved FASTQ pairs from stdin, as `minimap2 -ax sr` would
    Align {
        /// The reference FASTA
        reference: PathBuf,
    },
    /// Sort a small BAM from stdin, as `samtools sort` would
    Sort,
}

impl Step {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Cohort(cohort) => cohort.write(),
            Self::Align { reference } => stand_ins::align(&reference),
            Self::Sort => stand_ins::sort(),
        }
    }
}
