//! Decides from held-out tandem reads how far a model can be trusted.

use ngs_core::phred;
use qtip_sim::Kind;

use crate::{
    learn::Label,
    metrics::{Comparison, squared_error},
    model::{HIGHEST_MAPQ, Scale},
};

/// A kind with fewer held-out alignments than this keeps the aligner's MAPQ.
const LEAST_TRIALS: usize = 30;
/// The standard errors by which the model must beat the aligner.
const MARGIN: f64 = 2.0;

/// A tandem alignment, with the error predicted by a model that had not seen it.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub error: f32,
    pub old: u8,
    pub label: Label,
}

/// The verdict.
#[derive(Debug)]
pub struct Check {
    pub scale: Scale,
    /// For each [`Kind`], whether the model is to be used.
    pub kinds: [bool; 4],
    pub rca: Option<f64>,
    pub rce: Option<f64>,
}

impl Check {
    pub fn of(mut trials: Vec<Trial>) -> Self {
        trials.sort_by(|a, b| a.error.total_cmp(&b.error));
        let scale = Scale { sure_below: sure_below(&trials) };
        let mut changes = [Change::default(); 4];
        for trial in &trials {
            changes[trial.label.kind as usize].add(trial, scale.mapq(trial.error, trial.old));
        }
        // A rare kind cannot prove a gain alone. It follows the others unless it shows a loss.
        let mut kinds =
            changes.map(|change| change.trials >= LEAST_TRIALS && change.sum <= change.variance.sqrt());
        let (mut comparison, mut overall) = (Comparison::default(), Change::default());
        for trial @ &Trial { error, old, label } in &trials {
            let new = if kinds[label.kind as usize] { scale.mapq(error, old) } else { old };
            comparison.add(old, new, label.wrong, label.weight.into());
            overall.add(trial, new);
        }
        let is_better =
            overall.sum < -MARGIN * overall.variance.sqrt() && comparison.rca().is_none_or(|rca| rca <= 0.0);
        if !is_better {
            kinds = [false; Kind::ALL.len()];
        }
        Self { scale, kinds, rca: comparison.rca(), rce: comparison.rce() }
    }
}

/// The predicted error up to which the alignments that the model would lower cannot be told from faultless:
/// the prediction is finer than the tandem reads can resolve, and they kept the aligner's promise but for a stray.
fn sure_below(sorted: &[Trial]) -> f32 {
    const FINEST_ERROR: f32 = 1e-4;
    const UNSEEN_ERRORS: f32 = 0.5;
    let never_sure = Scale { sure_below: 0.0 };
    let lowered = sorted.iter().filter(|trial| never_sure.mapq(trial.error, trial.old) < trial.old);
    let (mut expected, mut promised, mut seen, mut limit) = (0.0, 0.0, 0.0, 0.0);
    for &Trial { error, old, label } in lowered {
        let holds = seen <= 1.0 + 2.0 * promised;
        expected += error;
        if error > FINEST_ERROR && expected > UNSEEN_ERRORS {
            return if holds { error } else { limit };
        }
        limit = if holds { error } else { limit };
        promised += phred::to_error(old.min(HIGHEST_MAPQ).into()) * f64::from(label.weight);
        seen += f64::from(label.wrong);
    }
    if seen <= 1.0 + 2.0 * promised { FINEST_ERROR.max(2.0 * limit) } else { limit }
}

/// The change in squared error over some trials.
#[derive(Clone, Copy, Default)]
struct Change {
    trials: usize,
    sum: f64,
    variance: f64,
}

impl Change {
    fn add(&mut self, &Trial { old, label, .. }: &Trial, new: u8) {
        let change =
            f64::from(label.weight) * (squared_error(new, label.wrong) - squared_error(old, label.wrong));
        self.trials += 1;
        self.sum += change;
        self.variance += change * change;
    }
}
