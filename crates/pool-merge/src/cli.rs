//! The command line.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::Parser;
use ngs_core::{align::OutputArgs, cli::CommonArgs};

/// Merge and thin samples' sorted alignments into pools
///
///   pool-merge -u --pool-size 8 --fraction 0.5 samples.csv | pool-snv -r ref.fa > calls.vcf
///
/// The sheet has one row a sample: sample, path, and optionally pool, fraction and ploidy.
/// The output has one read group a pool, and no read says which sample it came from.
#[derive(Debug, Parser)]
#[command(name = "pool-merge", version, verbatim_doc_comment)]
pub struct Cli {
    /// A sample sheet, or sorted SAM, BAM or CRAM files whose samples are their SM [default: stdin]
    #[arg(value_name = "SHEET | ALIGNMENTS")]
    pub inputs: Vec<PathBuf>,

    /// Pools, fractions and ploidies of the samples in ALIGNMENTS; others are left out
    #[arg(long, value_name = "FILE")]
    pub sheet: Option<PathBuf>,

    /// Deal the samples, in order, into pools of N, whatever pools the sheet names
    #[arg(long, value_name = "N")]
    pub pool_size: Option<NonZeroUsize>,

    /// Keep this share of each sample's reads, times its fraction in the sheet
    #[arg(long, value_name = "F", value_parser = parse_fraction, default_value_t = 1.0)]
    pub fraction: f64,

    /// First thin each sample to this mean depth, which reads the input twice
    #[arg(long, value_name = "X", value_parser = parse_depth)]
    pub depth: Option<f64>,

    /// Keep only reads that overlap these intervals, and measure --depth over them
    #[arg(long, value_name = "BED")]
    pub targets: Option<PathBuf>,

    /// Write one file a pool, named after it, into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub split: Option<PathBuf>,

    /// The reference FASTA, which CRAM input needs
    #[arg(short, long, value_name = "FASTA")]
    pub reference: Option<PathBuf>,

    /// The output's format.
    #[command(flatten)]
    pub format: OutputArgs,

    /// What every tool takes.
    #[command(flatten)]
    pub common: CommonArgs,
}

fn parse_fraction(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| *share > 0.0 && *share <= 1.0)
        .ok_or("expected a number above 0, up to 1")
}

fn parse_depth(text: &str) -> Result<f64, &'static str> {
    let depth = text.trim_end_matches(['x', 'X']).parse().ok();
    depth.filter(|depth: &f64| *depth > 0.0 && depth.is_finite()).ok_or("expected a number above 0")
}
