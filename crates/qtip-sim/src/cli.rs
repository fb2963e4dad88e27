//! The command line, and the options that `qtip-fit` shares.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser};
use ngs_core::{
    align::Reader,
    cli::{CommonArgs, Stats, usage_error},
    io::Content,
    note,
    pipeline::Workers,
};

use crate::{Genome, Kind, Locator, Repeats, Sample, Simulator, aligner::Aligner};

/// The example that opens the help of both tools in it.
pub const TRAINING_PIPE: &str =
    "qtip-sim -r ref.fa < in.bam | bwa mem -p ref.fa - | qtip-fit train -r ref.fa > mapq.model";

/// Simulates reads of known origin that mimic a set of alignments
#[derive(Debug, Parser)]
#[command(
    name = "qtip-sim",
    version,
    before_long_help = TRAINING_PIPE
)]
pub struct Cli {
    /// SAM, BAM or CRAM, in any order [default: stdin]
    input: Option<PathBuf>,

    #[command(flatten)]
    genome: GenomeArgs,

    #[command(flatten)]
    tandem: TandemArgs,

    #[command(flatten)]
    common: CommonArgs,
}

/// The options that name the genome.
#[derive(Args, Debug)]
pub struct GenomeArgs {
    /// The FASTA file that the reads were aligned to (required)
    #[arg(short, long, value_name = "FASTA", global = true)]
    pub reference: Option<PathBuf>,

    /// The output of `qtip-fit index` for this reference [default: computed, which suits small genomes]
    #[arg(long, value_name = "FILE", global = true)]
    pub repeats: Option<PathBuf>,
}

impl GenomeArgs {
    /// Opens the reference.
    pub fn genome(&self) -> Result<Genome> {
        Genome::open(
            self.reference.as_deref().ok_or_else(|| usage_error("name the reference with -r FASTA"))?,
        )
    }

    /// Maps the repeat index, or computes it.
    pub fn repeats(&self, genome: &Genome, threads: usize) -> Result<Repeats> {
        const SLOW_BASES: usize = 300_000_000;
        if let Some(path) = &self.repeats {
            return Repeats::load(path, genome);
        }
        if genome.bases() > SLOW_BASES {
            note!("counting the repeats of the reference; `qtip-fit index` and --repeats do that only once");
        }
        Repeats::compute(genome, threads)
    }
}

/// The options of the simulation.
#[derive(Args, Debug)]
pub struct TandemArgs {
    /// Tandem reads to draw; most of those from unique sequence are then dropped [default: by input size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=20_000_000))]
    pub tandem_reads: Option<u64>,
}

/// Runs `qtip-sim`.
pub fn run(cli: Cli) -> Result<()> {
    let Cli { input, genome: genome_args, tandem, common } = cli;
    let threads = common.threads();
    let genome = genome_args.genome()?;
    let reader = Reader::open(input.as_deref(), &genome.read_options(&Workers::new(threads)))?;
    let locator = Locator::new(&genome, reader.name(), reader.header())?;
    let aligner = Aligner::of(reader.header());
    let mut output = common.create_output(Content::Text)?;
    let repeats = genome_args.repeats(&genome, threads)?;

    let sample = Sample::of(reader, &locator, common.seed, threads)?;
    let (records, alignments) = (sample.records, sample.alignments);
    let simulator = Simulator::new(&genome, &repeats, sample, aligner, tandem.tandem_reads, common.seed);
    let written = simulator.write(&mut output, threads)?;

    let mut stats = Stats::default();
    stats.set("records", records).set("tandem_reads", written.iter().sum::<u64>());
    for kind in Kind::ALL {
        stats.set(&format!("{}_alignments", kind.name()), alignments[kind as usize]);
        stats.set(&format!("{}_tandem_reads", kind.name()), written[kind as usize]);
    }
    common.write_stats(&stats)?;
    output.finish()?;
    let [alignments, written] = [alignments, written].map(|counts| counts.iter().sum::<u64>());
    note!("{records} records read, {alignments} of them usable alignments; {written} tandem reads written");
    Ok(())
}
