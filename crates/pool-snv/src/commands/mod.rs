//! The two commands: calling, and training alone.

mod open;
mod output;
mod report;
mod sample;

use std::path::Path;

use anyhow::{Result, ensure};
use ngs_core::{
    cli::{CommonArgs, usage_error},
    envelope,
    io::Content,
    note,
    pipeline::{self, Workers},
    reference::{Contig, example_names},
};
use serde::{Deserialize, Serialize};

use self::{
    open::{Opened, Required},
    output::Sink,
    report::{CallCounts, Report},
    sample::{Reach, Strata},
};
use crate::{
    cli::{CallArgs, InputArgs, MethodName, OutputFormat},
    methods::{
        Method,
        joint::Joint,
        published::{Published, Test},
    },
    model::{Model, population::Copies},
    pileup::{Counters, Pileup, Setup, Summary},
    read::windows::Window,
    write::{call::calls, sync, vcf},
};

const MODEL_FILE: envelope::Kind = envelope::Kind { tag: b"poolsnv ", name: "pool-snv model", version: 1 };
/// A call at this QUAL is real three times in five, where one more call neither helps nor harms.
const DEFAULT_MIN_QUAL: u8 = 4;

/// What a model file holds. A new kind of model is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored {
    Joint(Model),
}

/// Learns a model from an even sample of the whole input, and writes it.
pub fn train(args: &InputArgs, common: &CommonArgs) -> Result<()> {
    let Opened { setup, mut windows, .. } =
        open::open(args, MethodName::Joint, &Required::Nothing, &Workers::new(common.threads()))?;
    let output = common.create_output(Content::Binary)?;
    note!("{}", describe_mode(&setup));
    let mut report = Report::new(&setup);
    let strata = Strata::gather(&mut windows, &setup, Reach::Throughout, common, &mut report)?;
    ensure!(windows.counts.used > 0, "the input has no usable reads to learn from");
    let model = strata.train(&setup, args.primers.is_some(), common.threads());
    common.write_stats(report.into_stats(&setup, windows.counts)?.detail("model", &model.overview())?)?;
    note!("learned from a sample of {} reads", windows.counts.used);
    envelope::save(output, MODEL_FILE, &Stored::Joint(model))
}

/// Writes calls, or counts at every position.
pub fn call(input: &InputArgs, args: &CallArgs, common: &CommonArgs) -> Result<()> {
    let format = args.output_format.unwrap_or_else(|| OutputFormat::for_output(common));
    check_usage(args, format)?;
    let required = if format.is_sync() {
        Required::Everything
    } else {
        args.sites.as_deref().map_or(Required::Nothing, Required::Sites)
    };
    let (threads, workers) = (common.threads(), Workers::new(common.threads()));
    let Opened { setup, mut windows, contigs, territory } =
        open::open(input, args.method, &required, &workers)?;
    let mut model = args.model.as_deref().map(|path| load_model(path, &setup)).transpose()?;
    let mut method = published(args, &setup, territory, common.seed)?;
    let output = common.create_output(format.content())?;

    let (mut report, mut surveyed) = (Report::new(&setup), Vec::new());
    if method.is_none() && !format.is_sync() {
        let model = match &mut model {
            Some(model) => model,
            None => {
                let strata = Strata::gather(&mut windows, &setup, Reach::Start, common, &mut report)?;
                let learned = strata.train(&setup, input.primers.is_some(), threads);
                surveyed.extend(strata.0.into_iter().flat_map(|stratum| stratum.summaries));
                model.insert(learned)
            }
        };
        let min_quality = args.min_qual.unwrap_or(DEFAULT_MIN_QUAL).into();
        method = Some(Box::new(Joint::new(model.clone(), &setup.karyotypes.sets, min_quality)));
    }
    let method = method.as_deref().filter(|_| !format.is_sync());

    let mode = describe_mode(&setup);
    let header = vcf::header(&contigs, &setup.pools.pools, &args.method.name(), &mode);
    let mut sink = Sink::new(output, format, &header, &workers)?;
    let speller = Speller { setup: &setup, contigs: &contigs, method };
    pipeline::run(
        threads,
        (0..surveyed.len()).map(|index| Ok(index..index + 1)),
        |index| Ok(speller.calls(&surveyed[index.start])),
        |(lines, calls)| {
            report.calls.merge(calls);
            sink.write(&lines)
        },
    )?;
    drop(surveyed);
    let work = |counters: &mut Counters, window: Window| {
        let mut pileup = Pileup::new(&window, &setup)?;
        let summary = pileup.summarise(None, counters);
        let (mut lines, calls) = speller.calls(&summary);
        if format.is_sync() {
            pileup.for_each_position(counters, |site| {
                sync::push_line(&mut lines, &contigs[window.contig].name, site)
            });
        }
        Ok((lines, calls, summary.agreement))
    };
    pipeline::run_with(
        threads,
        &mut windows,
        || Counters::new(setup.pools.pools.len()),
        work,
        |(lines, calls, agreement)| {
            report.add_window(agreement)?;
            report.calls.merge(calls);
            sink.write(&lines)
        },
    )?;

    let (reads, CallCounts { snvs, indels, .. }) = (windows.counts, report.calls.clone());
    let mut stats = report.into_stats(&setup, reads)?;
    stats.set("method", args.method.name()).set("frequencies", mode.as_str());
    common.write_stats(stats.detail("model", &model.as_ref().map(Model::overview))?)?;
    sink.finish()?;
    if format.is_sync() {
        note!("{reads}; the columns are {}", setup.pools.names().join(", "));
    } else {
        note!("{mode}; {reads}; {snvs} SNVs and {indels} indels pass");
    }
    Ok(())
}

fn check_usage(args: &CallArgs, format: OutputFormat) -> Result<()> {
    let joint_option = [("--model", args.model.is_some()), ("--min-qual", args.min_qual.is_some())]
        .into_iter()
        .find(|option| option.1);
    match joint_option {
        Some((option, _)) if args.method != MethodName::Joint => {
            Err(usage_error(format_args!("{option} is for the default method only")))
        }
        _ if format.is_sync() && args.sites.is_some() => {
            Err(usage_error("sync output has every position; use --targets instead of --sites"))
        }
        _ => Ok(()),
    }
}

fn load_model(path: &Path, setup: &Setup) -> Result<Model> {
    let Stored::Joint(model) = envelope::load(path, MODEL_FILE)?;
    ensure!(model.is_whole(), "{}: the model's tables have the wrong sizes", path.display());
    Ok(model.for_pools(&setup.pools.names()))
}

/// The published method that was asked for, if one was. `territory` is in bases.
fn published(args: &CallArgs, setup: &Setup, territory: u64, seed: u64) -> Result<Option<Box<dyn Method>>> {
    let (test, needs_ploidy): (Box<dyn Test>, _) = match args.method {
        MethodName::Joint => return Ok(None),
        MethodName::Crisp => (Box::new(args.crisp.clone().seeded(seed)), true),
        MethodName::Snver => (Box::new(args.snver.clone().over(territory)), args.snver.needs_ploidy()),
        MethodName::Lofreq => (Box::new(args.lofreq.clone().over(territory)), false),
        MethodName::Varscan => (Box::new(args.varscan.clone()), false),
        MethodName::GatkUg => (Box::new(args.gatk.clone()), true),
    };
    if let Some(pool) = setup.pools.pools.iter().find(|pool| needs_ploidy && pool.ploidy.is_none()) {
        return Err(usage_error(format_args!(
            "--method {} needs the ploidy of pool '{}'; give --ploidy or --sheet",
            args.method.name(),
            pool.name
        )));
    }
    Ok(Some(Box::new(Published { test, karyotypes: setup.karyotypes.sets.clone() })))
}

/// Says whether chromosomes are counted or frequency is continuous.
fn describe_mode(setup: &Setup) -> String {
    let pools = &setup.pools.pools;
    let known = || pools.iter().filter_map(|pool| pool.ploidy);
    let count = |count: usize| if count == 1 { "1 pool".to_owned() } else { format!("{count} pools") };
    let unknown =
        || example_names(pools.iter().filter(|pool| pool.ploidy.is_none()).map(|pool| pool.name.as_str()));
    match known().min().zip(known().max()) {
        None => {
            format!("continuous frequencies in {} of unknown ploidy (--ploidy sets one)", count(pools.len()))
        }
        Some((low, high)) => {
            let ploidy = if low == high { low.to_string() } else { format!("{low} to {high}") };
            let rest = if known().count() < pools.len() {
                format!(", continuous frequencies in {}", unknown())
            } else {
                String::new()
            };
            format!("allele counts in {} of ploidy {ploidy}{rest}", count(known().count()))
        }
    }
}

/// Turns summaries into VCF lines.
struct Speller<'a> {
    setup: &'a Setup,
    contigs: &'a [Contig],
    method: Option<&'a dyn Method>,
}

impl Speller<'_> {
    fn calls(&self, summary: &Summary) -> (Vec<u8>, CallCounts) {
        let (mut lines, mut counts) = (Vec::new(), CallCounts::default());
        let Some(method) = self.method else { return (lines, counts) };
        let copies = &self.setup.karyotypes.sets[self.setup.karyotypes.of(summary.contig)];
        let ploidies: Vec<_> = copies
            .iter()
            .map(|&copies| if let Copies::Counted(ploidy) = copies { Some(ploidy) } else { None })
            .collect();
        for call in
            summary.sites.chunk_by(|a, b| a.position == b.position).flat_map(|sites| calls(sites, method))
        {
            vcf::push_record(&mut lines, &self.contigs[summary.contig].name, &call, &ploidies);
            counts.add(&call);
        }
        (lines, counts)
    }
}
