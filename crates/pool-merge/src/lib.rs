//! Merges and thins samples' alignments into pools.
//!
//! `sources` opens the files, `design` decides where each read goes, `depth` measures samples when
//! asked to, `mixer` thins and disguises each read, and `outputs` writes the pools.

mod cli;
mod depth;
mod design;
mod mixer;
mod outputs;
mod sources;

use anyhow::Result;
use ngs_core::{
    align::Merge,
    cli::{Progress, Stats},
    note,
    pipeline::Workers,
};
use serde::Serialize;

pub use self::cli::Cli;
use self::{
    design::{Design, read_group},
    mixer::Mixer,
    outputs::Outputs,
    sources::Sources,
};

/// Runs the tool.
pub fn run(cli: Cli) -> Result<()> {
    let workers = Workers::new(cli.common.threads());
    let mut sources = Sources::open(&cli, &workers)?;
    let readers = sources.readers()?;
    let mut design = Design::new(sources.sheet.as_ref(), &sources.files, &readers, cli.pool_size)?;
    let mut outputs = Outputs::create(&cli, &design.pools, &readers, &workers)?;
    let mut merge = Merge::new(readers)?;
    if let Some(wanted) = cli.depth {
        let depths = depth::measure(merge, &design, sources.targets.as_deref())?;
        depth::thin_to(wanted, &depths, &mut design.samples);
        merge = Merge::new(sources.readers()?)?;
    }

    let mut mixer = Mixer::new(&design, cli.fraction, cli.common.seed);
    let progress = Progress::new("reads");
    while let Some((input, record)) = merge.next_record()? {
        let mut group = None;
        for &sample in design.routes[input].samples_of(record, &mut group)? {
            if mixer.keeps(sample, record) {
                let batch = outputs.batch_for(design.samples[sample].pool, &progress)?;
                mixer.disguise(sample, record, group.get_or_insert_with(|| read_group(record)), batch);
            }
        }
    }
    drop(progress);
    let (read, kept) =
        mixer.counts().iter().fold((0, 0), |sum, count| (sum.0 + count.read, sum.1 + count.kept));
    cli.common.write_stats(&stats(&design, &mixer, read, kept)?)?;
    outputs.finish()?;
    note!("kept {kept} of {read} reads of {} samples, in {} pools", design.samples.len(), design.pools.len());
    Ok(())
}

fn stats(design: &Design, mixer: &Mixer<'_>, read: u64, kept: u64) -> Result<Stats> {
    #[derive(Serialize)]
    struct Row<'a> {
        sample: &'a str,
        pool: &'a str,
        reads: u64,
        reads_kept: u64,
    }
    let rows = design.samples.iter().zip(mixer.counts()).map(|(sample, count)| Row {
        sample: &sample.name,
        pool: &design.pools[sample.pool].name,
        reads: count.read,
        reads_kept: count.kept,
    });
    let mut stats = Stats::default();
    stats.set("samples", design.samples.len()).set("pools", design.pools.len());
    stats.set("reads", read).set("reads_kept", kept).detail("samples", &Vec::from_iter(rows))?;
    Ok(stats)
}
