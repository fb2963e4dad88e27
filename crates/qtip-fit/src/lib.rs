//! Calibrates the mapping qualities of any aligner, by learning from tandem reads of known origin.
//!
//! ```text
//! tandem alignments ─ features ─ train (learn, check) ─▶ model
//! source ─ features ─ apply (score, mates) ─▶ alignments with calibrated MAPQ ─ eval ─▶ metrics
//! ```

mod apply;
mod cli;
mod eval;
mod features;
mod learn;
mod metrics;
mod model;
mod source;
mod train;

use std::path::Path;

use anyhow::Result;
use ngs_core::{
    align::Reader,
    cli::{Stats, usage_error},
    io::{Content, Input},
    note,
    pipeline::Workers,
};
use qtip_sim::{Genome, Locator, Repeats, Sample, Simulator, aligner::Aligner};

pub use self::cli::Cli;
use self::{apply::Rewriter, cli::Command, model::Model, source::Source, train::Tandem};

/// Runs `qtip-fit`.
pub fn run(cli: Cli) -> Result<()> {
    if cli.command.is_some() && (cli.rewrite.input.is_some() || cli.rewrite.aligner.is_some()) {
        return Err(usage_error("an input or --aligner cannot come before a subcommand"));
    }
    match &cli.command {
        None => rewrite(&cli),
        Some(Command::Eval(args)) => eval::run(args, &cli),
        Some(_) if cli.model.is_some() => Err(usage_error("--model reads a model; write one with -o or `>`")),
        Some(Command::Train { input }) => train(input.as_deref(), &cli),
        Some(Command::Index) => index(&cli),
    }
}

fn index(cli: &Cli) -> Result<()> {
    let genome = cli.genome.genome()?;
    let output = cli.common.create_output(Content::Binary)?;
    let (bases, contigs) = (genome.bases(), genome.contigs());
    let others = genome.reference().contigs().len() - contigs;
    let repeats = Repeats::compute(genome, cli.common.threads())?;
    let mut stats = Stats::default();
    stats.set("bases", bases).set("contigs", contigs).set("contigs_left_out", others);
    cli.common.write_stats(&stats)?;
    repeats.save(output)?;
    note!("{bases} bases in {contigs} contigs indexed; {others} ALT, HLA, patch or decoy contigs left out");
    Ok(())
}

fn train(input: Option<&Path>, cli: &Cli) -> Result<()> {
    let genome = cli.genome.genome()?;
    let (input, output) = (Input::open(input)?, cli.common.create_output(Content::Binary)?);
    let repeats = cli.genome.repeats(&genome, cli.common.threads())?;
    let mut stats = Stats::default();
    let model = learn(read_tandem(input, cli, &genome, &repeats)?, cli, &genome, &mut stats)?;
    cli.common.write_stats(&stats)?;
    model.save(output)
}

fn read_tandem(input: Input, cli: &Cli, genome: &Genome, repeats: &Repeats) -> Result<Tandem> {
    let threads = cli.common.threads();
    let reader = Reader::new(input, &genome.read_options(&Workers::new(threads)))?;
    Tandem::read(reader, genome, repeats, cli.method.unwrap_or_default().basis(), threads)
}

fn learn(tandem: Tandem, cli: &Cli, genome: &Genome, stats: &mut Stats) -> Result<Model> {
    train::train(tandem, cli.method.unwrap_or_default(), genome, cli.common.seed, cli.common.threads(), stats)
}

fn rewrite(cli: &Cli) -> Result<()> {
    let (args, common) = (&cli.rewrite, &cli.common);
    if cli.model.is_none() && args.aligner.is_none() {
        return Err(usage_error(
            "give --model FILE, or the aligner's command, such as --aligner 'bwa mem -p ref.fa -'",
        ));
    }
    if cli.model.is_some() && (cli.method.is_some() || args.tandem.tandem_reads.is_some()) {
        return Err(usage_error("--method and --tandem-reads are for learning, which --model skips"));
    }
    let format = cli.output.format(common)?;
    let (threads, genome) = (common.threads(), cli.genome.genome()?);
    let (input, workers) = (Input::open(args.input.as_deref())?, Workers::new(threads));
    // Opened now, so that a bad path does not fail after hours of aligning.
    let output = common.create_output(format.content())?;
    let stored = cli.model.as_deref().map(|path| Model::load(path, Some(&genome))).transpose()?;
    let mut source = Source::open(input, genome.read_options(&workers), &workers, args.aligner.is_some())?;
    let header = source.header().clone();
    let (locator, aligner) = (Locator::new(&genome, source.name(), &header)?, Aligner::of(&header));

    let (mut model, mut stats) = (stored, Stats::default());
    if let Some(model) = &model {
        aligner.check(source.name(), &model.aligner, "the model was trained for")?;
    }
    let repeats = cli.genome.repeats(&genome, threads)?;
    if let Some(command) = &args.aligner {
        let sample = source
            .scan(|pass| Sample::of(train::with_trial(command, pass), &locator, common.seed, threads))?;
        if !sample.is_empty() {
            let simulator =
                Simulator::new(&genome, &repeats, sample, aligner, args.tandem.tandem_reads, common.seed);
            let tandem =
                train::align(command, &simulator, |output| read_tandem(output, cli, &genome, &repeats))?;
            model = Some(learn(tandem, cli, &genome, &mut stats)?);
        }
    }

    let rewriter =
        Rewriter { model: model.as_ref(), locator: &locator, repeats: &repeats, ties: args.ties, threads };
    if cli.model.is_some() {
        rewriter.check_tags(&mut source)?;
    }
    let mut writer = cli.output.start(output, format, header, &workers)?;
    let counts = rewriter.run(source, &mut writer)?;
    counts.record(&mut stats);
    common.write_stats(&stats)?;
    writer.finish()?;
    counts.tell();
    Ok(())
}
