//! Keeps count of a run, for progress, the closing message and `--stats`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use ngs_core::{
    cli::{Progress, Stats},
    reference::example_names,
};

use crate::{
    methods::Filter,
    pileup::{Agreement, Setup},
    read::selection::ReadCounts,
    site::Change,
    write::call::Call,
};

/// No aligner places reads that differ this much from their reference, over this many bases.
const WRONG_REFERENCE: (f64, u64) = (0.4, 2000);

/// Records written, and the alleles of those that pass.
#[derive(Clone, Debug, Default)]
pub struct CallCounts {
    pub snvs: usize,
    pub indels: usize,
    records: BTreeMap<Option<Filter>, usize>,
}

impl CallCounts {
    pub fn add(&mut self, call: &Call<'_>) {
        *self.records.entry(call.filter()).or_default() += 1;
        for allele in call.0.iter().filter(|_| call.filter().is_none()) {
            match allele.candidate.change {
                Change::Base(_) => self.snvs += 1,
                Change::Indel(_) => self.indels += 1,
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.snvs += other.snvs;
        self.indels += other.indels;
        for (filter, count) in other.records {
            *self.records.entry(filter).or_default() += count;
        }
    }
}

pub struct Report {
    reference: String,
    agreement: Agreement,
    pub calls: CallCounts,
    progress: Progress,
}

impl Report {
    pub fn new(setup: &Setup) -> Self {
        let reference = setup.reference.name().to_owned();
        Self {
            reference,
            agreement: Agreement::default(),
            calls: CallCounts::default(),
            progress: Progress::new("bases"),
        }
    }

    /// Fails if the reference has the right names and lengths but other bases.
    pub fn add_window(&mut self, window: Agreement) -> Result<()> {
        self.progress.add(window.bases as usize);
        self.agreement.bases += window.bases;
        self.agreement.mismatches += window.mismatches;
        let share = self.mismatch_rate();
        ensure!(
            self.agreement.bases < WRONG_REFERENCE.1 || share < WRONG_REFERENCE.0,
            "{}: is not the reference that the reads were aligned to: {:.0}% of their bases differ from it",
            self.reference,
            100.0 * share
        );
        Ok(())
    }

    fn mismatch_rate(&self) -> f64 {
        self.agreement.mismatches as f64 / self.agreement.bases.max(1) as f64
    }

    /// Ends the progress display.
    pub fn into_stats(self, setup: &Setup, reads: ReadCounts) -> Result<Stats> {
        let mut stats = Stats::default();
        stats.set("pools", setup.pools.pools.len()).set("reads", reads.used + reads.dropped());
        stats.set("reads_used", reads.used).set("reads_dropped", reads.dropped());
        stats.set("aligned_bases", self.agreement.bases).set("mismatch_rate", self.mismatch_rate());
        stats.set("snvs", self.calls.snvs).set("indels", self.calls.indels);
        let name = |filter: &Option<Filter>| filter.map_or("PASS".to_owned(), |filter| format!("{filter:?}"));
        let records: BTreeMap<_, _> =
            self.calls.records.iter().map(|(filter, count)| (name(filter), count)).collect();
        stats.detail("reads", &reads)?.detail("records", &records)?;
        Ok(stats)
    }
}

/// Says whether chromosomes are counted or frequency is continuous.
pub fn describe_mode(setup: &Setup) -> String {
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
