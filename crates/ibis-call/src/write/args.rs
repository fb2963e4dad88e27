//! The options for output.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ngs_core::cli::{CommonArgs, usage_error};

use crate::call::Flags;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Fastq,
    /// Unaligned BAM
    Bam,
}

/// Where and how reads are written.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub struct WriteArgs {
    /// Output format [default: bam if -o ends in .bam, or else fastq]
    #[arg(long, value_enum)]
    pub(super) format: Option<Format>,

    /// Compress FASTQ [default: if -o ends in .gz]
    #[arg(short = 'z', long)]
    pub(super) gzip: bool,

    /// Write a FASTQ file for each read, index reads too: PREFIX_R1.fastq, PREFIX_I1.fastq and so on
    #[arg(long, value_name = "PREFIX", conflicts_with = "output")]
    pub(super) split: Option<PathBuf>,

    /// Write uncompressed BAM, the fastest form for a pipe
    #[arg(short, long, conflicts_with = "level")]
    pub(super) uncompressed: bool,

    /// Compression level of gzip and BAM
    #[arg(short, long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=12))]
    pub(super) level: u8,

    /// Name the sample in BAM's read group
    #[arg(long, value_name = "NAME")]
    pub(super) sample: Option<String>,

    /// Add no @PG line to BAM's header
    #[arg(long = "no-PG")]
    pub(super) no_pg: bool,

    /// Leave out clusters that fail the purity filter
    #[arg(long)]
    pub(super) drop_failed: bool,

    /// Leave out control clusters
    #[arg(long)]
    pub(super) drop_control: bool,

    /// Write an IUPAC letter, such as S for C or G, where no one base has a chance of 90%
    #[arg(long)]
    pub(super) iupac: bool,

    /// Also write a table of the chances of all four bases in every cycle
    #[arg(long, value_name = "FILE")]
    pub(super) probabilities: Option<PathBuf>,

    /// In place of reads, write a table that gives each spot one of this table's names and codes
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "gzip", "split"])]
    pub(super) codebook: Option<PathBuf>,
}

impl WriteArgs {
    /// Refuses options that contradict each other, before any work is done.
    pub fn check(&self, common: &CommonArgs) -> Result<()> {
        match self.format(common) {
            Format::Bam if self.gzip || self.split.is_some() => {
                Err(usage_error("--gzip and --split are for FASTQ"))
            }
            Format::Fastq if self.sample.is_some() => Err(usage_error("--sample is for --format bam")),
            _ => Ok(()),
        }
    }

    pub fn needs_chances(&self) -> bool {
        self.iupac || self.probabilities.is_some() || self.codebook.is_some()
    }

    pub(super) fn drops(&self, flags: Flags) -> bool {
        (self.drop_failed && !flags.has_passed) || (self.drop_control && flags.is_control)
    }

    pub(super) fn format(&self, common: &CommonArgs) -> Format {
        self.format.unwrap_or(if common.output_ends_with(".bam") { Format::Bam } else { Format::Fastq })
    }
}
