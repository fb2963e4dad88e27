//! The default learner: gradient-boosted trees under log loss, one set for each fold of the tandem reads.
//!
//! Each fold's trees predict the reads they never saw, for the self-check; the model is their average.

use anyhow::Result;
use ngs_core::{pipeline, seed};
use rand::{RngExt, seq::SliceRandom};
use serde::{Deserialize, Serialize};

use super::{
    Examples, Fit, Learner, Predictor,
    grow::{Binned, Slope, grow},
    matrix::Matrix,
    tree::{Tree, add_trees},
};
use crate::features::MAPQ_COLUMN;

const FOLDS: usize = 4;
const TREES: usize = 64;
const LEAVES: usize = 12;
const LEARNING_RATE: f32 = 0.09;
/// A row with this gradient is in every tree's sample.
const TELLING_GRADIENT: f32 = 0.03;
/// The least chance that a row of weight 1 is in a tree's sample.
const LEAST_CHANCE: f32 = 0.02;
/// Certainty must be earned from the features: the aligner's value alone never gives better odds.
const BEST_STARTING_ODDS: f32 = 3e-4;
/// Log odds are whole numbers of this many to the unit, so that sums are the same on every machine.
const SCALE: f32 = 4096.0;

/// Learns [`Boosted`] models.
pub struct Boosting;

/// The log odds of being wrong: a start that depends on the aligner's MAPQ, plus the mean of the folds' sums.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boosted {
    start: Vec<i32>,
    trees: Vec<Tree>,
    folds: u8,
}

impl Boosted {
    pub(super) fn errors(&self, matrix: &Matrix) -> Vec<f32> {
        let mut sums: Vec<i32> = matrix.column(MAPQ_COLUMN).map(|mapq| self.start[mapq as usize]).collect();
        add_trees(&self.trees, matrix, &mut sums);
        sums.into_iter().map(|sum| probability(sum as f32 / f32::from(self.folds))).collect()
    }

    pub(super) fn fits(&self, width: usize) -> bool {
        self.start.len() == 256 && self.folds > 0 && self.trees.iter().all(|tree| tree.fits(width))
    }
}

impl Learner for Boosting {
    fn fit(&self, examples: &Examples, seed: u64, threads: usize) -> Result<Fit> {
        let binned = Binned::new(&examples.matrix);
        let fitted = pipeline::map(threads, 0..FOLDS, |fold| {
            let weights = examples
                .labels
                .iter()
                .map(|label| if label.group as usize % FOLDS == fold { 0.0 } else { label.weight });
            Fold::fit(
                examples,
                &binned,
                &weights.collect::<Vec<_>>(),
                seed::rng(seed, "boosting", fold as u64),
            )
        });
        let held_out = examples
            .labels
            .iter()
            .enumerate()
            .map(|(row, label)| probability(fitted[label.group as usize % FOLDS].sums[row] as f32));
        let width = examples.matrix.width();
        Ok(Fit {
            held_out: held_out.map(Some).collect(),
            importance: (0..width).map(|column| fitted.iter().map(|fold| fold.gains[column]).sum()).collect(),
            predictor: Predictor::Boosted(Boosted {
                start: (0..256).map(|mapq| fitted.iter().map(|fold| fold.start[mapq]).sum()).collect(),
                trees: fitted.into_iter().flat_map(|fold| fold.trees).collect(),
                folds: FOLDS as u8,
            }),
        })
    }
}

struct Fold {
    start: Vec<i32>,
    trees: Vec<Tree>,
    /// The scaled log odds of every row, held out or not.
    sums: Vec<i32>,
    gains: Vec<f32>,
}

impl Fold {
    fn fit(examples: &Examples, binned: &Binned, weights: &[f32], mut rng: seed::Rng) -> Self {
        let Examples { matrix, labels } = examples;
        let start = starting_odds(examples, weights);
        let sums = matrix.column(MAPQ_COLUMN).map(|mapq| start[mapq as usize]).collect();
        let mut fold = Self { start, trees: Vec::new(), sums, gains: vec![0.0; matrix.width()] };
        let mut columns = binned.varying_columns();
        if columns.is_empty() {
            return fold;
        }
        for _ in 0..TREES {
            // Nearly all alignments are plainly right and teach little. Those are sampled in proportion to
            // their gradient and weighted back up, which makes a tree several times cheaper and unbiased.
            let mut rows: Vec<(u32, Slope)> = Vec::new();
            let mut credit = rng.random_range(0.0..1.0);
            for (row, ((&sum, &weight), label)) in (0..).zip(fold.sums.iter().zip(weights).zip(labels)) {
                let error = probability(sum as f32);
                let gradient = weight * (error - f32::from(label.wrong));
                let chance = (gradient.abs() / TELLING_GRADIENT + LEAST_CHANCE * weight).min(1.0);
                credit += chance;
                if credit >= 1.0 && chance > 0.0 {
                    credit -= 1.0;
                    rows.push((row, [gradient / chance, weight * error * (1.0 - error) / chance]));
                }
            }
            columns.shuffle(&mut rng);
            let offered = columns.len().div_ceil(2);
            let grown = grow(binned, rows, &columns[..offered], LEAVES);
            grown.cuts.iter().zip(&grown.gains).for_each(|(cut, gain)| fold.gains[cut.column] += gain);
            let values =
                grown.steps.iter().map(|step| (step.clamp(-4.0, 4.0) * LEARNING_RATE * SCALE) as i16);
            let tree = Tree::new(&grown.cuts, values);
            add_trees(std::slice::from_ref(&tree), matrix, &mut fold.sums);
            fold.trees.push(tree);
        }
        fold
    }
}

/// For each of the aligner's values, the scaled log odds of being wrong among the values near it.
fn starting_odds(examples: &Examples, weights: &[f32]) -> Vec<i32> {
    let mut counts = [[0.0; 2]; 256];
    for ((mapq, label), weight) in examples.matrix.column(MAPQ_COLUMN).zip(&examples.labels).zip(weights) {
        counts[mapq as usize][usize::from(label.wrong)] += weight;
    }
    let odds = |mapq: usize| {
        // The neighbourhood widens until it has seen enough to go by.
        let mut seen = [0.5f32; 2];
        for reach in 0..256 {
            let near = &counts[mapq.saturating_sub(reach)..(mapq + reach + 1).min(256)];
            seen = near.iter().fold([0.5; 2], |sum, count| [sum[0] + count[0], sum[1] + count[1]]);
            if seen[1] >= 10.0 || seen[0] >= 3000.0 {
                break;
            }
        }
        ((seen[1] / seen[0]).max(BEST_STARTING_ODDS).ln() * SCALE) as i32
    };
    (0..256).map(odds).collect()
}

#[inline]
fn probability(scaled_odds: f32) -> f32 {
    1.0 / (1.0 + (-scaled_odds / SCALE).exp())
}
