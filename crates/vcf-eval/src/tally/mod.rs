//! Counting verdicts. A tally is made for each batch, and they are merged in order.

mod false_calls;
mod sweep;

use std::collections::BTreeMap;

use ngs_core::reliability::Reliability;

pub use self::{
    false_calls::{FalseCalls, Setting, WINDOW_BASES},
    sweep::Sweep,
};
use crate::{
    Context,
    verdict::{GROUP, Judged, Kind, Label, Side, Verdict},
};

/// The four counts that every measure is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Confusion {
    pub truth_tp: u64,
    pub missed: u64,
    pub call_tp: u64,
    pub false_calls: u64,
}

pub fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Confusion {
    fn count(&mut self, side: Side, label: Label) {
        *match (side, label) {
            (_, Label::Absent) => return,
            (Side::Truth, Label::Matched) => &mut self.truth_tp,
            (Side::Truth, _) => &mut self.missed,
            (Side::Call, Label::Matched) => &mut self.call_tp,
            (Side::Call, _) => &mut self.false_calls,
        } += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.truth_tp += other.truth_tp;
        self.missed += other.missed;
        self.call_tp += other.call_tp;
        self.false_calls += other.false_calls;
    }

    pub fn truths(&self) -> u64 {
        self.truth_tp + self.missed
    }

    pub fn sensitivity(&self) -> Option<f64> {
        ratio(self.truth_tp, self.truths())
    }

    pub fn precision(&self) -> Option<f64> {
        ratio(self.call_tp, self.call_tp + self.false_calls)
    }

    pub fn false_share(&self) -> Option<f64> {
        ratio(self.false_calls, self.call_tp + self.false_calls)
    }

    /// The mean of sensitivity and precision, as Huang et al. (2015) define it.
    pub fn balanced_accuracy(&self) -> Option<f64> {
        Some(self.sensitivity()?.midpoint(self.precision()?))
    }

    pub fn f1(&self) -> Option<f64> {
        let (sensitivity, precision) = (self.sensitivity()?, self.precision()?);
        Some(2.0 * sensitivity * precision / (sensitivity + precision).max(f64::MIN_POSITIVE))
    }
}

/// The counts of one caller, scope, stratum and kind.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub confusion: Confusion,
    /// True alleles that one sample carries.
    pub singletons: Confusion,
    pub wrong_genotypes: u64,
    pub too_complex: u64,
    pub frequencies: u64,
    pub squared_frequency_error: f64,
}

impl Cell {
    fn count(&mut self, variant: &Judged<'_>, verdict: &Verdict) {
        self.confusion.count(variant.side, verdict.label);
        if variant.side == Side::Truth && verdict.carriers == 1 {
            self.singletons.count(variant.side, verdict.label);
        }
        self.wrong_genotypes +=
            u64::from(variant.side == Side::Call && verdict.label == Label::WrongGenotype);
        self.too_complex += u64::from(variant.is_too_complex);
    }

    fn count_frequency(&mut self, error: f64) {
        self.frequencies += 1;
        self.squared_frequency_error += error * error;
    }

    pub fn merge(&mut self, other: &Self) {
        self.confusion.merge(&other.confusion);
        self.singletons.merge(&other.singletons);
        self.wrong_genotypes += other.wrong_genotypes;
        self.too_complex += other.too_complex;
        self.frequencies += other.frequencies;
        self.squared_frequency_error += other.squared_frequency_error;
    }
}

/// What is kept for the group alone, for one caller and kind.
#[derive(Clone, Debug, Default)]
pub struct Curves {
    pub sweep: Sweep,
    pub reliability: Reliability,
    /// By the allele's copies in the truth.
    pub by_copies: BTreeMap<u32, Confusion>,
}

impl Curves {
    pub fn merge(&mut self, other: &Self) {
        self.sweep.merge(&other.sweep);
        self.reliability.merge(&other.reliability);
        other
            .by_copies
            .iter()
            .for_each(|(&copies, found)| self.by_copies.entry(copies).or_default().merge(found));
    }
}

pub struct Tally {
    scopes: usize,
    strata: usize,
    cells: Vec<[Cell; 2]>,
    /// By caller and kind.
    pub curves: Vec<[Curves; 2]>,
    pub false_calls: FalseCalls,
}

impl Tally {
    pub fn new(context: &Context) -> Self {
        let (callers, scopes, strata) =
            (context.design.callers.len(), context.design.scopes.len(), context.regions.names.len());
        let (cells, curves) =
            (vec![Default::default(); callers * scopes * strata], vec![Default::default(); callers]);
        Self { scopes, strata, cells, curves, false_calls: FalseCalls::default() }
    }

    fn index(&self, caller: usize, scope: usize, stratum: usize) -> usize {
        (caller * self.scopes + scope) * self.strata + stratum
    }

    pub fn cell(&self, caller: usize, scope: usize, stratum: usize, kind: Kind) -> &Cell {
        &self.cells[self.index(caller, scope, stratum)][kind as usize]
    }

    /// Counts a batch, which is in genome order.
    pub fn add(&mut self, context: &Context, judged: &[Judged<'_>]) {
        for variant in judged {
            let kind = variant.kind as usize;
            for (verdict, stratum) in
                variant.verdicts.iter().flat_map(|v| variant.strata.iter().map(move |s| (v, s)))
            {
                let [own, group] =
                    [verdict.scope, GROUP].map(|scope| self.index(variant.caller, scope, stratum));
                self.cells[own][kind].count(variant, verdict);
                if let Some(error) = verdict.frequency_error {
                    [own, group].into_iter().for_each(|index| self.cells[index][kind].count_frequency(error));
                }
            }
            let Some(&Verdict { label, copies, .. }) = variant.group_verdict() else { continue };
            let curves = &mut self.curves[variant.caller][kind];
            curves.sweep.at(variant.score).count(variant.side, label);
            match (variant.side, variant.score.and_then(|score| context.scoring.promise(score))) {
                (Side::Call, Some(quality)) => curves.reliability.add(quality, label != Label::Matched),
                (Side::Truth, _) if copies > 0 => {
                    curves.by_copies.entry(copies).or_default().count(Side::Truth, label)
                }
                _ => {}
            }
        }
        self.false_calls.add(&context.reference, judged);
    }

    pub fn merge(&mut self, other: Self) {
        self.cells
            .as_flattened_mut()
            .iter_mut()
            .zip(other.cells.as_flattened())
            .for_each(|(ours, theirs)| ours.merge(theirs));
        self.curves
            .as_flattened_mut()
            .iter_mut()
            .zip(other.curves.as_flattened())
            .for_each(|(ours, theirs)| ours.merge(theirs));
        self.false_calls.merge(other.false_calls);
    }
}
