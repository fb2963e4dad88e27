//! Calling: the method is chosen or learned, and then applied to every window.

use anyhow::Result;
use ngs_core::{
    cli::{CommonArgs, usage_error},
    note,
    pipeline::{self, Workers},
    reference::Contig,
};

use super::{
    open::{self, Opened, Required},
    output::{OutputFormat, Sink},
    report::{CallCounts, Report, describe_mode},
    sample::{Reach, Strata},
    train::load_model,
};
use crate::{
    cli::{CallArgs, InputArgs, MethodName},
    methods::{
        Method,
        joint::Joint,
        published::{Published, Test},
    },
    model::Model,
    pileup::{Counters, Pileup, Setup, Summary},
    read::windows::{Bounds, Window, Windows},
    write::{call::calls, sync, vcf},
};

/// A call at this QUAL is real three times in four.
const DEFAULT_MIN_QUAL: u8 = 6;

/// Writes calls, or counts at every position.
pub fn call(input: &InputArgs, args: &CallArgs, common: &CommonArgs) -> Result<()> {
    let format = args.output_format.unwrap_or_else(|| OutputFormat::for_output(common));
    check_usage(args, format)?;
    let required = match &args.sites {
        _ if format.is_sync() => Required::Everything,
        Some(path) => Required::Sites(path),
        None => Required::Nothing,
    };
    let (threads, workers) = (common.threads(), Workers::new(common.threads()));
    let Opened { setup, mut windows, contigs, territory } =
        open::open(input, args.method, &required, Bounds::for_pools, &workers)?;
    let mut model = args.model.as_deref().map(|path| load_model(path, &setup)).transpose()?;
    let published = published(args, &setup, territory, common.seed)?;
    let output = common.create_output(format.content())?;

    let (mut report, mut surveyed) = (Report::new(&setup), Vec::new());
    if model.is_none() && published.is_none() && !format.is_sync() {
        let strata = Strata::gather(&mut windows, &setup, Reach::Start, common, &mut report)?;
        model = Some(strata.train(&setup, input.primers.is_some(), threads));
        surveyed = strata.into_summaries();
    }
    let min_quality = args.min_qual.unwrap_or(DEFAULT_MIN_QUAL).into();
    let joint = |model| Box::new(Joint::new(model, &setup.karyotypes.sets, min_quality)) as Box<dyn Method>;
    let method = published.or_else(|| model.clone().map(joint)).filter(|_| !format.is_sync());

    let mode = describe_mode(&setup);
    let header = vcf::header(&contigs, &setup.pools.pools, &args.method.name(), &mode);
    let mut sink = Sink::new(output, format, &header, &workers)?;
    let caller = Caller { setup: &setup, contigs: &contigs, method, threads };
    caller.write_surveyed(surveyed, &mut sink, &mut report)?;
    caller.write_rest(&mut windows, &mut sink, &mut report)?;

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

/// Turns windows into lines of output.
struct Caller<'a> {
    setup: &'a Setup,
    contigs: &'a [Contig],
    /// None for sync, which is counts alone.
    method: Option<Box<dyn Method>>,
    threads: usize,
}

impl Caller<'_> {
    /// Calls the windows that the model was learned from.
    fn write_surveyed(&self, surveyed: Vec<Summary>, sink: &mut Sink, report: &mut Report) -> Result<()> {
        pipeline::run(
            self.threads,
            surveyed.into_iter().map(Ok),
            |summary| Ok(self.calls(&summary)),
            |(lines, calls)| {
                report.calls.merge(calls);
                sink.write(&lines)
            },
        )
    }

    fn write_rest(&self, windows: &mut Windows, sink: &mut Sink, report: &mut Report) -> Result<()> {
        let work = |counters: &mut Counters, window: Window| {
            let pileup = Pileup::new(&window, self.setup)?;
            let agreement = pileup.agreement();
            if self.method.is_some() {
                return Ok((self.calls(&pileup.summarise(None, counters)?), agreement));
            }
            let (mut lines, contig) = (Vec::new(), &self.contigs[window.contig].name);
            pileup.for_each_position(counters, |at, base, pools| {
                sync::push_line(&mut lines, contig, at, base, pools)
            })?;
            Ok(((lines, CallCounts::default()), agreement))
        };
        let counters = || Counters::new(self.setup.pools.pools.len());
        pipeline::run_with(self.threads, windows, counters, work, |((lines, calls), agreement)| {
            report.add_window(agreement)?;
            report.calls.merge(calls);
            sink.write(&lines)
        })
    }

    fn calls(&self, summary: &Summary) -> (Vec<u8>, CallCounts) {
        let (mut lines, mut counts) = (Vec::new(), CallCounts::default());
        let Some(method) = self.method.as_deref() else { return (lines, counts) };
        let copies = self.setup.karyotypes.on(summary.contig);
        let ploidies: Vec<_> = copies.iter().map(|copies| copies.ploidy()).collect();
        let positions = summary.sites.chunk_by(|a, b| a.position == b.position);
        for call in positions.flat_map(|sites| calls(sites, method)) {
            vcf::push_record(&mut lines, &self.contigs[summary.contig].name, &call, &ploidies);
            counts.add(&call);
        }
        (lines, counts)
    }
}
