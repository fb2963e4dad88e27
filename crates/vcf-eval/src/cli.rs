//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use ngs_core::cli::CommonArgs;

/// Score variant calls against a truth set
///
///   pool-snv -r ref.fa < pools.bam | vcf-eval -r ref.fa --truth truth.vcf --confident x.bed
///
/// One diploid sample on each side is compared by genotype and haplotype; pools and anything else
/// by allele. Inputs are VCF, bgzipped VCF or BCF, in any order, with no index.
#[derive(Debug, Parser)]
#[command(name = "vcf-eval", version, verbatim_doc_comment)]
pub struct Cli {
    /// Calls; several files count as one group [default: stdin]
    #[arg(value_name = "CALLS")]
    pub calls: Vec<PathBuf>,

    /// The reference FASTA
    #[arg(short, long, value_name = "FASTA")]
    pub reference: PathBuf,

    /// The truth; repeat it, or name a folder, for one file a sample
    #[arg(long, value_name = "VCF", required = true)]
    pub truth: Vec<PathBuf>,

    /// Score only here; repeat it, or name a folder, for the intersection of several
    #[arg(long, value_name = "BED")]
    pub confident: Vec<PathBuf>,

    /// Score only in CONTIG or CONTIG:FIRST-LAST
    #[arg(long, value_name = "REGION")]
    pub region: Option<String>,

    /// Which samples are in which pool [default: from the calls' header]
    #[arg(long, value_name = "FILE")]
    pub sheet: Option<PathBuf>,

    /// A caller to show beside the others; repeat a name to give it several files
    #[arg(long, value_name = "NAME=VCF", value_parser = parse_named)]
    pub caller: Vec<Named>,

    /// Also report the variants in these intervals apart; may be repeated
    #[arg(long, value_name = "[NAME=]BED", value_parser = parse_named)]
    pub stratum: Vec<Named>,

    /// What must agree [default: genotype for one diploid sample a side, or else allele]
    #[arg(long = "match", value_name = "WHAT", ignore_case = true, help_heading = "Matching")]
    pub matching: Option<Match>,

    /// Use only this column of the calls
    #[arg(long, value_name = "NAME", help_heading = "Matching")]
    pub sample: Option<String>,

    /// Use only this column of the truth
    #[arg(long, value_name = "NAME", help_heading = "Matching")]
    pub truth_sample: Option<String>,

    /// Count filtered calls too
    #[arg(long, help_heading = "Matching")]
    pub all_records: bool,

    /// The calls' score: QUAL, INFO/KEY or FORMAT/KEY; of a list, the first that a record has
    #[arg(
        long,
        value_name = "FIELD",
        default_value = "QUAL",
        value_delimiter = ',',
        help_heading = "Scores"
    )]
    pub score: Vec<String>,

    /// How to read the score [default: phred for QUAL and GQ, p-value for PVAL, PV and P, or else high]
    #[arg(long, value_name = "SCALE", help_heading = "Scores")]
    pub score_scale: Option<Scale>,

    /// The format of the summary [default: json if -o ends in .json, or else tsv]
    #[arg(long, value_name = "FORMAT", ignore_case = true, help_heading = "Outputs")]
    pub format: Option<SummaryFormat>,

    /// Write the counts at every cut-off of the score as TSV
    #[arg(long, value_name = "FILE", help_heading = "Outputs")]
    pub sweep: Option<PathBuf>,

    /// Write every scored variant with its label, as .vcf, .vcf.gz or .bcf
    #[arg(long, value_name = "FILE", help_heading = "Outputs")]
    pub annotated: Option<PathBuf>,

    /// Write one self-contained page of tables and curves
    #[arg(long, value_name = "FILE", help_heading = "Outputs")]
    pub html: Option<PathBuf>,

    /// What every tool takes.
    #[command(flatten)]
    pub common: CommonArgs,
}

/// What must agree for a call to be true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Match {
    /// Both haplotypes of the sample
    Genotype,
    /// The allele, in any number of copies
    Allele,
}

/// What a score's values mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Scale {
    /// -10 log10 of the probability that the call is false
    Phred,
    /// The probability that the call is false
    PValue,
    /// Higher is better
    High,
    /// Lower is better
    Low,
}

/// The format of the summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SummaryFormat {
    /// One row for each scope and type
    Tsv,
    /// Those rows, and every other table
    Json,
}

/// A file and what to call it.
#[derive(Clone, Debug)]
pub struct Named {
    /// The name in reports.
    pub name: String,
    /// The file.
    pub path: PathBuf,
}

fn parse_named(text: &str) -> Result<Named, std::convert::Infallible> {
    Ok(
        match text
            .split_once('=')
            .filter(|(name, _)| !name.is_empty() && !std::path::Path::new(text).exists())
        {
            Some((name, path)) => Named { name: name.to_owned(), path: path.into() },
            None => Named { name: ngs_core::sheet::file_label(text.as_ref()), path: text.into() },
        },
    )
}
