//! Chooses the windows that a model is learned from, and keeps their summaries.

use anyhow::Result;
use ngs_core::{
    cli::CommonArgs,
    pipeline::{self, Weigh},
    seed,
};

use super::report::Report;
use crate::{
    model::{
        Model,
        errors::ErrorCounts,
        train::{self, Sample},
    },
    pileup::{Counters, Pileup, Setup, Summary, survey::Probing},
    read::windows::{Window, Windows},
};

/// The sample is full at this many read bases, or at this many positions times pools.
const MOST_BASES: usize = 200 << 20;
const MOST_CELLS: usize = 2 << 20;
/// It is never full before this many positions, however deep they are.
const FEWEST_POSITIONS: usize = 2000;
/// The probes thin out as the sample grows, by a step every this many.
const PROBES_PER_STEP: usize = 150;
/// Probes visit at most about this many bases of a window.
const PROBED_BASES: usize = 4 << 20;

/// A window to survey.
struct Job {
    window: Window,
    probing: Probing,
    rank: usize,
    /// The windows below this rank are no longer wanted.
    lowest: usize,
}

impl Weigh for Job {
    fn bytes(&self) -> usize {
        self.window.bytes()
    }

    fn is_slight(&self) -> bool {
        self.window.is_slight()
    }
}

/// How much a set of windows holds.
#[derive(Clone, Copy, Default)]
struct Load {
    bases: usize,
    positions: usize,
}

impl Load {
    fn add(&mut self, window: &Window) {
        self.bases += window.size;
        self.positions += window.span.len();
    }

    fn is_full(self, pools: usize) -> bool {
        self.positions >= FEWEST_POSITIONS
            && (self.bases >= MOST_BASES || self.positions * pools.max(4) >= MOST_CELLS)
    }

    fn probing(self, window: &Window, seed: u64) -> Probing {
        let stride = (self.positions / PROBES_PER_STEP).max(window.size / PROBED_BASES).max(1);
        Probing { seed: seed::hash(seed, &(window.contig as u64).to_le_bytes()), stride }
    }
}

/// The surveyed windows of one rank.
struct Stratum {
    summaries: Vec<Summary>,
    errors: ErrorCounts,
}

/// The sample, by rank. A window has rank `r` with probability `2^-(r+1)`, so the windows from any
/// rank up are an even sample of the input.
pub struct Strata(Vec<Stratum>);

/// Where in the input the sample comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Its start; the windows after that stay unread.
    Start,
    Throughout,
}

impl Strata {
    pub fn gather(
        windows: &mut Windows,
        setup: &Setup,
        reach: Reach,
        common: &CommonArgs,
        report: &mut Report,
    ) -> Result<Self> {
        let pools = setup.pools.pools.len();
        // The load of the windows from each rank up, and the lowest rank still wanted.
        let (mut loads, mut lowest, mut drawn) = ([Load::default(); 33], 0, 0_u64);
        let jobs = std::iter::from_fn(|| {
            loop {
                if reach == Reach::Start && loads[0].is_full(pools) {
                    return None;
                }
                let window = match windows.next()? {
                    Ok(window) => window,
                    Err(error) => return Some(Err(error)),
                };
                drawn += 1;
                let rank = if reach == Reach::Start {
                    0
                } else {
                    (seed::hash(common.seed, &drawn.to_le_bytes()) as u32).trailing_zeros() as usize
                };
                if rank >= lowest {
                    loads[..=rank].iter_mut().for_each(|load| load.add(&window));
                    let probing = loads[lowest].probing(&window, common.seed);
                    lowest += usize::from(loads.get(lowest + 1).is_some_and(|load| load.is_full(pools)));
                    return Some(Ok(Job { window, probing, rank, lowest }));
                }
            }
        });
        let survey = |counters: &mut Counters, job: Job| {
            let pileup = Pileup::new(&job.window, setup)?;
            Ok((pileup.agreement(), pileup.summarise(Some(job.probing), counters)?, job.rank, job.lowest))
        };
        let mut strata: Vec<Stratum> = Vec::new();
        let empty = || Stratum { summaries: Vec::new(), errors: ErrorCounts::new(pools) };
        let keep = |(agreement, summary, rank, lowest): (_, _, usize, usize)| {
            strata.resize_with(strata.len().max(rank + 1), empty);
            strata[rank].add(summary);
            for stratum in strata.iter_mut().take(lowest).filter(|stratum| !stratum.summaries.is_empty()) {
                *stratum = empty();
            }
            report.add_window(agreement)
        };
        pipeline::run_with(common.threads(), jobs, || Counters::new(pools), survey, keep)?;
        Ok(Self(strata))
    }

    pub fn into_summaries(self) -> Vec<Summary> {
        self.0.into_iter().flat_map(|stratum| stratum.summaries).collect()
    }

    pub fn train(&self, setup: &Setup, is_amplicons: bool, threads: usize) -> Model {
        let summaries = || self.0.iter().flat_map(|stratum| &stratum.summaries);
        let mut errors = ErrorCounts::new(setup.pools.pools.len());
        self.0.iter().for_each(|stratum| errors.merge(&stratum.errors));
        let sample = Sample {
            sites: summaries()
                .flat_map(|summary| summary.sites.iter().chain(&summary.survey.probes))
                .collect(),
            errors: &errors,
            positions: summaries().map(|summary| summary.survey.positions as f64).sum(),
            pool_names: &setup.pools.names(),
            karyotypes: &setup.karyotypes.sets,
            is_shotgun: !is_amplicons,
        };
        train::train(&sample, threads)
    }
}

impl Stratum {
    fn add(&mut self, mut summary: Summary) {
        for (sighting, weight) in std::mem::take(&mut summary.survey.sightings) {
            self.errors.add(sighting, weight);
        }
        self.errors.gaps.iter_mut().zip(summary.survey.gaps).for_each(|(sum, count)| *sum += count);
        self.summaries.push(summary);
    }
}
