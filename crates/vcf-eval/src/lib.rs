//! Scores variant calls against a truth set.
//!
//! `read` turns each file into entries, `sort` brings all files' entries into genome order in
//! bounded memory, `compare` judges them, `tally` counts the verdicts, and `write` reports.

mod cli;
mod compare;
mod design;
mod read;
mod regions;
mod score;
mod sort;
mod tally;
mod verdict;
mod write;

use anyhow::Result;
use ngs_core::{
    cli::Progress,
    io::Content,
    pipeline::{self, Workers},
    reference::Reference,
};

pub use self::cli::Cli;
use self::{
    compare::{ByAllele, ByHaplotype, Comparison},
    design::{Design, Method},
    read::{Counts, Source},
    regions::Regions,
    score::Scoring,
    sort::Sorter,
    tally::Tally,
    write::{Annotator, Results},
};

/// What every stage may consult.
struct Context {
    reference: Reference,
    regions: Regions,
    design: Design,
    scoring: Scoring,
    counts_filtered_calls: bool,
    annotates: bool,
}

/// Runs the tool.
pub fn run(cli: Cli) -> Result<()> {
    let scoring = Scoring::new(&cli.score, cli.score_scale)?;
    let output = cli.common.create_output(Content::Text)?;
    let reference = Reference::open(&cli.reference)?;
    let regions = Regions::read(&cli, reference.contigs())?;
    let workers = Workers::new(cli.common.threads());
    let (mut sources, callers) = read::open_all(&cli, &workers)?;
    let design = Design::new(&cli, callers, &mut sources)?;
    let (counts_filtered_calls, annotates) = (cli.all_records, cli.annotated.is_some());
    let context = Context { reference, regions, design, scoring, counts_filtered_calls, annotates };

    let mut annotated =
        cli.annotated.as_deref().map(|path| Annotator::new(&context).create(path, &workers)).transpose()?;
    let (threads, lines) = (cli.common.threads(), annotated.as_mut());
    let (counts, tally) = match context.design.method {
        Method::Alleles => evaluate(&ByAllele(&context), &context, sources, threads, lines)?,
        Method::Haplotypes { .. } => evaluate(&ByHaplotype(&context), &context, sources, threads, lines)?,
    };
    let results = Results::new(&context, counts, &tally);
    results.write_extras(&cli)?;
    annotated.map(ngs_core::vcf::Writer::finish).transpose()?;
    results.write_summary(&cli, output)
}

fn evaluate<C: Comparison>(
    comparison: &C,
    context: &Context,
    sources: Vec<Source>,
    threads: usize,
    mut annotated: Option<&mut ngs_core::vcf::Writer>,
) -> Result<(Vec<Counts>, Tally)> {
    let (sorter, progress) = (Sorter::new(sources.len(), context.design.width()), Progress::new("records"));
    let read_one = |source: Source| source.read(comparison, context, &sorter, &progress);
    let counts: Vec<_> = pipeline::map(threads, sources, read_one).into_iter().collect::<Result<_>>()?;
    drop(progress);
    read::check_contigs(&counts, &context.reference)?;

    let (mut total, annotator) = (Tally::new(context), Annotator::new(context));
    let judge = |entries: Vec<C::Entry>| {
        let (mut tally, mut lines) = (Tally::new(context), Vec::new());
        let mut judged = comparison.judge(&entries);
        judged.retain(|variant| variant.strata.is_scored());
        tally.add(context, &judged);
        if context.annotates {
            annotator.format(&judged, &mut lines);
        }
        Ok((tally, lines))
    };
    pipeline::run(threads, sorter.into_batches()?, judge, |(tally, lines)| {
        total.merge(tally);
        annotated.as_mut().map_or(Ok(()), |writer| writer.write_lines(&lines))
    })?;
    Ok((counts, total))
}
