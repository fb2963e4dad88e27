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
        // Where there is no order to learn, RCA is noise about zero, which must not veto a large gain in RCE.
        let ranks_no_worse =
            comparison.rca().zip(comparison.rce()).is_none_or(|(rca, rce)| rca <= -rce / 20.0);
        let is_better = overall.sum < -MARGIN * overall.variance.sqrt() && ranks_no_worse;
        if !is_better {
            kinds = [false; Kind::ALL.len()];
        }
        Self { scale, kinds, rca: comparison.rca(), rce: comparison.rce() }
    }
}

/// The predicted error below which the alignments that the model would lower cannot be told from faultless.
fn sure_below(sorted: &[Trial]) -> f32 {
    /// Tandem reads are too few to bear out a prediction below this.
    const FINEST_ERROR: f32 = 1e-4;
    const COARSEST_ERROR: f32 = 1e-3;
    /// The whole model's predictions differ from those of its held-out parts, by less than this factor.
    const SLACK: f32 = 3.0;
    let never_sure = Scale { sure_below: 0.0 };
    let (mut expected, mut promised, mut seen, mut limit) = (0.0, 0.0, 0.0, 0.0);
    let mut strata = sorted.chunk_by(|a, b| a.error == b.error).peekable();
    while let Some(stratum) = strata.next() {
        let error = stratum[0].error;
        let is_unresolved = error <= FINEST_ERROR || expected <= 0.5;
        for trial in stratum.iter().filter(|trial| never_sure.mapq(error, trial.old) < trial.old) {
            expected += error;
            promised += phred::to_error(trial.old.min(HIGHEST_MAPQ).into()) * f64::from(trial.label.weight);
            seen += f64::from(trial.label.wrong);
        }
        // One stray error must not cost every unique read its MAPQ.
        let kept_promise = seen <= 1.0 + 2.0 * promised;
        let is_refuted = seen == 0.0 && expected > 5.0 && error < COARSEST_ERROR;
        if (is_unresolved && kept_promise) || is_refuted {
            limit = strata.peek().map_or(1.0, |next| next[0].error).min(SLACK * error);
        }
    }
    limit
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Groups of (predicted error, the aligner's MAPQ, alignments, wrong ones).
    fn check(groups: &[(f32, u8, usize, usize)]) -> Check {
        let kind = Kind::Unpaired;
        let trials = groups.iter().flat_map(|&(error, old, count, wrong)| {
            let label = move |n| Label { wrong: n < wrong, weight: 1.0, group: 0, kind, made_as: kind };
            (0..count).map(move |n| Trial { error, old, label: label(n) })
        });
        Check::of(trials.collect())
    }

    #[test]
    fn a_stray_error_does_not_lower_unique_reads_but_a_rate_does() {
        let ties = (0.5, 0, 1000, 500);
        let scale = check(&[(2e-5, 60, 50_000, 1), (1e-2, 60, 1000, 10), ties]).scale;
        assert_eq!([scale.mapq(3e-5, 60), scale.mapq(3e-5, 70), scale.mapq(3e-5, 255)], [60, 70, 42]);
        assert_eq!([scale.mapq(3e-5, 20), scale.mapq(1e-2, 60)], [42, 20]);
        assert_eq!(check(&[(1e-4, 60, 50_000, 5), ties]).scale.mapq(1e-4, 60), 37);
    }

    #[test]
    fn only_a_clear_gain_passes() {
        let unique = (1e-6, 60, 5000, 0);
        assert_eq!(check(&[unique, (0.5, 0, 1000, 500)]).kinds, [true, false, false, false]);
        assert_eq!(check(&[unique, (0.5, 0, 4, 2)]).kinds, [false; 4]);
        assert_eq!(check(&[unique, (0.8, 3, 1000, 500)]).kinds, [false; 4]);
    }
}
