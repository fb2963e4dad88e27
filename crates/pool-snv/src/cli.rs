//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use ngs_core::cli::CommonArgs;

use crate::{
    commands::OutputFormat,
    methods::published::{crisp::Crisp, gatk::Gatk, lofreq::Lofreq, snver::Snver, varscan::Varscan},
    read::ploidy::HIGHEST_PLOIDY,
};

/// Calls SNVs and short indels in pooled samples, all pools jointly
///
///   pool-merge samples.csv | pool-snv -r ref.fa > calls.vcf
///   pool-snv -r ref.fa --ploidy 16 pool1.bam pool2.bam > calls.vcf
///
/// QUAL is the probability that a call is false. With no ploidy, frequency is continuous.
#[derive(Debug, Parser)]
#[command(name = "pool-snv", version, verbatim_doc_comment)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,

    #[command(flatten)]
    pub(crate) input: InputArgs,

    #[command(flatten)]
    pub(crate) call: CallArgs,

    #[command(flatten)]
    pub(crate) common: CommonArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Learn a model from all over the input, so that regions can be called apart
    ///
    ///   pool-snv train -r ref.fa pools.bam > pools.model
    #[command(verbatim_doc_comment)]
    Train(InputArgs),
}

/// What to read; the same for training and calling.
#[derive(Args, Debug)]
pub struct InputArgs {
    /// Sorted SAM, BAM or CRAM. A pool is a read-group sample, or a file without any [default: stdin]
    #[arg(value_name = "ALIGNMENTS")]
    pub inputs: Vec<PathBuf>,

    /// The FASTA that the reads were aligned to
    #[arg(short, long, value_name = "FASTA", required = true)]
    pub reference: Option<PathBuf>,

    /// Chromosome copies in each pool: 16 for eight diploids [default: from the header, or else
    /// frequency is continuous]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(HIGHEST_PLOIDY)))]
    pub ploidy: Option<u32>,

    /// Ploidies by pool, with the columns pool, ploidy and optionally contig; or pool-merge's sheet
    #[arg(long, value_name = "CSV")]
    pub sheet: Option<PathBuf>,

    /// Only CONTIG or CONTIG:FIRST-LAST, counting from 1
    #[arg(long, value_name = "REGION")]
    pub region: Option<String>,

    /// Only the intervals of a BED file
    #[arg(long, value_name = "BED")]
    pub targets: Option<PathBuf>,

    /// Amplicons: mask these primers and keep duplicates; `none` if they are already trimmed
    #[arg(long, value_name = "BED|none")]
    pub primers: Option<PathBuf>,

    /// The lowest frequency looked for where the ploidy is unknown
    #[arg(long, value_name = "F", default_value_t = 0.005, value_parser = frequency)]
    pub min_frequency: f64,

    /// Leave out reads below this MAPQ [default: 1, or the published method's]
    #[arg(long, value_name = "Q")]
    pub min_mapq: Option<u8>,

    /// Leave out bases below this quality [default: 6, or the published method's]
    #[arg(long, value_name = "Q")]
    pub min_base_quality: Option<u8>,
}

fn frequency(text: &str) -> Result<f64, String> {
    let lowest = 1.0 / f64::from(HIGHEST_PLOIDY);
    text.parse()
        .ok()
        .filter(|value| (lowest..=0.25).contains(value))
        .ok_or_else(|| format!("expected a number from {lowest} to 0.25"))
}

/// How to call, and what to write.
#[derive(Args, Debug)]
pub struct CallArgs {
    /// A model from `pool-snv train` [default: learn from the start of the input]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,

    /// The statistics to use; --help lists the thresholds of the published ones
    #[arg(long, value_enum, default_value_t = MethodName::Joint)]
    pub method: MethodName,

    /// Least QUAL of a PASS call by the default method [default: 6]
    #[arg(long, value_name = "Q", value_parser = clap::value_parser!(u8).range(1..=100))]
    pub min_qual: Option<u8>,

    /// Also report the alleles of this VCF, called or not
    #[arg(long, value_name = "VCF")]
    pub sites: Option<PathBuf>,

    /// Output format [default: by the name given to -o, or else vcf]
    #[arg(short = 'O', long, visible_alias = "format", value_enum, value_name = "FORMAT")]
    pub output_format: Option<OutputFormat>,

    #[command(flatten)]
    pub crisp: Crisp,
    #[command(flatten)]
    pub snver: Snver,
    #[command(flatten)]
    pub lofreq: Lofreq,
    #[command(flatten)]
    pub varscan: Varscan,
    #[command(flatten)]
    pub gatk: Gatk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum MethodName {
    Joint,
    Crisp,
    Snver,
    Lofreq,
    Varscan,
    GatkUg,
}

impl MethodName {
    /// The least MAPQ and base quality that the method uses by default.
    pub fn least_qualities(self) -> (u8, u8) {
        match self {
            Self::Joint => (1, 6),
            Self::Crisp => (20, 10),
            Self::Snver => (20, 17),
            Self::Lofreq => (1, 6),
            Self::Varscan => (0, 15),
            Self::GatkUg => (1, 17),
        }
    }

    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }
}
