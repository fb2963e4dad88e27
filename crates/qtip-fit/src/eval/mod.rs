//! Scores the output of `qtip-fit` on reads of known origin.

mod report;
mod truth;

use anyhow::{Context, Result};
use ngs_core::{
    align::{ReadOptions, Reader, Record},
    cli::usage_error,
    io::Content,
    note,
    pipeline::Workers,
    text,
};
use qtip_sim::{Locator, aligner::original_mapq, end_of, origin::Name};

use self::truth::Truth;
use crate::{
    cli::{Cli, EvalArgs},
    metrics::Comparison,
    model::Model,
};

pub fn run(args: &EvalArgs, cli: &Cli) -> Result<()> {
    if args.truth.is_none() && cli.genome.reference.is_none() {
        return Err(usage_error("give --truth FILE or, for the reads of qtip-sim, -r FASTA"));
    }
    let genome = cli.genome.reference.is_some().then(|| cli.genome.genome()).transpose()?;
    let model = cli.model.as_deref().map(|path| Model::load(path, genome.as_ref())).transpose()?;
    let workers = Workers::new(cli.common.threads());
    let options = genome
        .as_ref()
        .map_or_else(|| ReadOptions::new(&workers, None), |genome| genome.read_options(&workers));
    let reader = Reader::open(args.input.as_deref(), &options)?;
    let mut output = cli.common.create_output(Content::Text)?;
    let source = reader.name().to_owned();

    let comparison = if let Some(path) = &args.truth {
        let truth = Truth::read(path, reader.header(), &options)?;
        compare(reader, |record, contig| Ok((truth.origin(record)?.is_found_by(record, contig), 1.0)))?
    } else {
        let locator = Locator::new(genome.as_ref().expect("checked above"), &source, reader.header())?;
        compare(reader, |record, contig| {
            let name = Name::parse(record.name()).with_context(|| {
                format!(
                    "{source}: read '{}' is not from qtip-sim; give --truth",
                    text::excerpt(record.name())
                )
            })?;
            let place = name.origins[end_of(record)].zip(locator.contig(contig)?);
            Ok((place.is_some_and(|(origin, contig)| origin.is_found_by(record, contig)), name.weight))
        })?
    };

    report::write_text(&comparison, &mut output)?;
    if let Some(path) = &args.html {
        report::write_page(&comparison, model.as_ref(), path)?;
    }
    cli.common.write_stats(&report::stats(&comparison)?)?;
    output.finish()
}

/// Tallies the primary alignments. `judge` says whether one, given its contig, is right, and its weight.
fn compare(reader: Reader, judge: impl Fn(Record<'_>, usize) -> Result<(bool, f32)>) -> Result<Comparison> {
    let (source, mut comparison, mut was_rewritten) =
        (reader.name().to_owned(), Comparison::default(), false);
    for batch in reader {
        for record in batch?.iter().filter(|record| record.is_primary() && record.is_mapped()) {
            let (is_right, weight) = judge(record, record.contig().expect("it is mapped"))?;
            let original = record.tags().find_map(|(tag, value)| original_mapq(tag, value));
            was_rewritten |= original.is_some();
            comparison.add(original.unwrap_or(record.mapq()), record.mapq(), !is_right, weight.into());
        }
    }
    if !was_rewritten {
        note!("{source}: no MAPQ has been rewritten, so the aligner is compared with itself");
    }
    Ok(comparison)
}
