//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ngs_core::{align::OutputArgs, cli::CommonArgs};
use qtip_sim::{GenomeArgs, TandemArgs};

use crate::{model::Ties, train::Method};

/// Replaces an aligner's mapping qualities with calibrated ones
#[derive(Debug, Parser)]
#[command(
    name = "qtip-fit",
    version,
    before_long_help = "bwa mem ref.fa 1.fq 2.fq | qtip-fit -u -r ref.fa --aligner 'bwa mem -p ref.fa -' | \
        samtools sort -o out.bam"
)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,

    #[command(flatten)]
    pub(crate) rewrite: RewriteArgs,

    /// How to learn [default: boosted]
    #[arg(long, value_name = "NAME", global = true, ignore_case = true)]
    pub(crate) method: Option<Method>,

    /// Apply this output of `qtip-fit train`; for `eval`, draw its features' importance
    #[arg(short, long, value_name = "FILE", global = true)]
    pub(crate) model: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) genome: GenomeArgs,

    #[command(flatten)]
    pub(crate) output: OutputArgs,

    #[command(flatten)]
    pub(crate) common: CommonArgs,
}

#[derive(Args, Debug)]
pub struct RewriteArgs {
    /// SAM, BAM or CRAM, in any order [default: stdin]
    pub input: Option<PathBuf>,

    /// Learn from the input, with this shell command: the input's aligner and options, reading FASTQ
    /// (pairs interleaved) on stdin and writing SAM or BAM
    #[arg(short, long, value_name = "COMMAND", conflicts_with = "model")]
    pub aligner: Option<String>,

    /// What a read with two equal best places gets
    #[arg(long, value_name = "RULE", default_value = "keep", ignore_case = true)]
    pub ties: Ties,

    #[command(flatten)]
    pub tandem: TandemArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Learn a model from the alignments of the reads of qtip-sim
    #[command(
        before_long_help = qtip_sim::TRAINING_PIPE
    )]
    Train {
        /// SAM, BAM or CRAM [default: stdin]
        input: Option<PathBuf>,
    },

    /// Count the repeats of a reference once, for --repeats
    #[command(before_long_help = "qtip-fit index -r ref.fa > ref.repeats")]
    Index,

    /// Compare the new MAPQ with the aligner's, on reads of known origin
    #[command(before_long_help = "qtip-fit -r ref.fa -m mapq.model in.bam | qtip-fit eval --truth truth.tsv")]
    Eval(EvalArgs),
}

#[derive(Args, Debug)]
pub struct EvalArgs {
    /// The output of qtip-fit [default: stdin]
    pub input: Option<PathBuf>,

    /// The reads' origins: a simulator's SAM or BAM, or a table of name, mate (0 if single), contig,
    /// leftmost position from 1, and strand [default: in the names, for the reads of qtip-sim; needs -r]
    #[arg(long, value_name = "FILE")]
    pub truth: Option<PathBuf>,

    /// Draw the curves, the reliability and, given --model, the features' importance
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}
