//! A linear multiclass support vector machine (Crammer and Singer), solved in its dual one example at a
//! time (Keerthi and others, 2008).

use intensity_io::maths::lanes::{Lanes, Quad, each};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::learn::{
    calibration::Outcome,
    network::softmax,
    sample::{Example, Sample},
};

/// Room for the features and a constant.
const WIDTH: usize = 16;
/// The cost of a margin's violation, with features of unit variance.
const COST: f32 = 0.5;
/// A cycle with fewer examples of some base gets no machine.
const FEWEST_OF_A_BASE: usize = 5;

/// The features and the true base of one example.
pub type Case<'a> = (&'a [f32], u8);

/// For each base, the weight of each feature and then of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Svm([[f32; WIDTH]; 4]);

impl Svm {
    /// Passes over the examples at most `rounds` times.
    pub fn train(cases: &[Case], rounds: usize) -> Option<Self> {
        let is_taught = |base| cases.iter().filter(|case| case.1 == base).count() >= FEWEST_OF_A_BASE;
        let count = cases.first().filter(|_| (0..4).all(is_taught))?.0.len();
        // Raw channels differ in scale and are strongly correlated, which would stall the solver.
        let mut features = DMatrix::from_fn(count, cases.len(), |row, case| cases[case].0[row]);
        let mean: DVector<f32> = features.column_mean();
        features.column_iter_mut().for_each(|mut column| column -= &mean);
        let mut spread = (&features * features.transpose()).cast::<f64>() / cases.len() as f64;
        spread += DMatrix::identity(count, count)
            * (spread.trace() / count as f64 * (1e-4 + 3.0 / cases.len() as f64));
        let whitening = spread.cholesky()?.l().try_inverse()?.cast::<f32>();
        let pad = |column: &[f32]| {
            std::array::from_fn(|at| column.get(at).map_or(f32::from(at == count), |&value| value))
        };
        let white: Vec<[f32; WIDTH]> = (&whitening * features).as_slice().chunks(count).map(pad).collect();
        Some(Self(solve(&white, cases, rounds).map(|weights| {
            let raw = whitening.tr_mul(&DVector::from_column_slice(&weights[..count]));
            let mut all = pad(raw.as_slice());
            all[count] = weights[count] - raw.dot(&mean);
            all
        })))
    }

    /// Scales the decision values so that their [`Self::chances`] fit `cases` best.
    pub fn calibrated(mut self, cases: &[Case]) -> Self {
        let scores: Vec<[f32; 4]> = cases.iter().map(|case| self.scores(case.0)).collect();
        let loss = |scale: f32| -> f32 {
            let odds = |(scores, case): (&[f32; 4], &Case)| {
                scores
                    .iter()
                    .map(|score| (scale * (score - scores[usize::from(case.1)])).min(20.0).exp2())
                    .sum::<f32>()
            };
            scores.iter().zip(cases).map(odds).map(f32::ln).sum()
        };
        let scales = [0.5, 0.63, 0.8, 1.0, 1.25, 1.6, 2.0].map(|scale| (loss(scale), scale));
        let (_, scale) =
            scales.into_iter().fold((f32::MAX, 1.0), |best, tried| if tried < best { tried } else { best });
        self.0.as_flattened_mut().iter_mut().for_each(|weight| *weight *= scale);
        self
    }

    pub fn scores(&self, features: &[f32]) -> [f32; 4] {
        self.0.each_ref().map(|weights| {
            weights[features.len()] + features.iter().zip(weights).map(|(a, b)| a * b).sum::<f32>()
        })
    }

    pub fn chances(&self, features: &[Lanes]) -> Quad {
        softmax(&each(|base| {
            let weights = &self.0[base];
            features
                .iter()
                .zip(weights)
                .fold(Lanes::splat(weights[features.len()]), |sum, (&value, &weight)| sum + value * weight)
        }))
    }
}

fn dot(one: &[f32; WIDTH], other: &[f32; WIDTH]) -> f32 {
    let lane = |first: usize| {
        (0..WIDTH / 4).map(|step| one[4 * step + first] * other[4 * step + first]).sum::<f32>()
    };
    (lane(0) + lane(2)) + (lane(1) + lane(3))
}

/// The weights, scaled so that a margin of one stands for odds of about eight to one.
fn solve(features: &[[f32; WIDTH]], cases: &[Case], rounds: usize) -> [[f32; WIDTH]; 4] {
    let (mut weights, mut duals) = ([[0.0; WIDTH]; 4], vec![[0.0_f32; 4]; cases.len()]);
    let mut active = Vec::new();
    for round in 0..rounds {
        // Examples far beyond their margin are looked at only now and then.
        if round % 16 == 0 {
            active = (0..cases.len()).collect();
        }
        active.retain(|&case| {
            let (x, truth, dual) = (&features[case], usize::from(cases[case].1), &mut duals[case]);
            let slopes: [f32; 4] =
                std::array::from_fn(|base| dot(&weights[base], x) + f32::from(base != truth));
            let rival =
                (0..4).filter(|&base| base != truth).map(|base| slopes[base]).fold(f32::MIN, f32::max);
            if dual[truth] == 0.0 && rival <= slopes[truth] {
                return round < 2 || rival > slopes[truth] - 0.7;
            }
            let (length, cap) = (dot(x, x), |base| if base == truth { COST } else { 0.0 });
            let wanted: [f32; 4] = std::array::from_fn(|base| dual[base] - slopes[base] / length);
            // The nearest point to `wanted` that sums to zero and stays under the caps.
            let mut knees: [f32; 4] = std::array::from_fn(|base| cap(base) - wanted[base]);
            knees.sort_by(|one, other| other.total_cmp(one));
            let (mut sum, mut free) = (knees[0] - COST, 1);
            while free < 4 && sum < free as f32 * knees[free] {
                sum += knees[free];
                free += 1;
            }
            let shift = sum / free as f32;
            for (base, weights) in weights.iter_mut().enumerate() {
                let change = (wanted[base] + shift).min(cap(base)) - dual[base];
                dual[base] += change;
                weights.iter_mut().zip(x).for_each(|(weight, value)| *weight += change * value);
            }
            true
        });
    }
    weights.map(|weights| weights.map(|weight| 3.0 * weight))
}

/// For each fold, a machine for each cycle that has enough control bases in the other folds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machines(Vec<Vec<Option<Svm>>>);

impl Machines {
    /// `train` gets a fold, and the examples of one cycle that it may learn from.
    pub fn train<const N: usize>(
        sample: &Sample,
        folds: std::ops::Range<usize>,
        examples: &[Example<N>],
        train: impl Fn(usize, &[&Example<N>]) -> Option<Svm> + Sync,
    ) -> Self {
        let mut by_cycle = vec![Vec::new(); sample.patches[0].tile.cycles.len()];
        examples.iter().for_each(|example| by_cycle[example.cycle].push(example));
        let fold = |fold: usize| {
            ngs_core::pipeline::map(sample.threads, &by_cycle, |examples| {
                train(
                    fold,
                    &examples.iter().copied().filter(|example| example.fold != fold).collect::<Vec<_>>(),
                )
            })
        };
        Self(folds.map(fold).collect())
    }

    pub fn get(&self, fold: usize, cycle: usize) -> Option<&Svm> {
        self.0.get(fold)?.get(cycle)?.as_ref()
    }

    /// How each example is called by its fold's machine, from the `features` that this picks.
    pub fn outcomes<const N: usize>(
        &self,
        examples: &[Example<N>],
        features: impl Fn(&Example<N>) -> &[f32],
    ) -> Vec<Outcome> {
        let outcome = |example: &Example<N>| {
            let scores = self.get(example.fold, example.cycle)?.scores(features(example));
            let top = scores.into_iter().fold(f32::MIN, f32::max);
            let doubt = 1.0 - 1.0 / scores.iter().map(|score| (score - top).exp2()).sum::<f32>();
            Some(Outcome {
                fold: example.fold,
                cycle: example.cycle,
                doubt,
                is_wrong: scores[usize::from(example.truth)] < top,
            })
        };
        examples.iter().filter_map(outcome).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bases_are_told_apart_where_the_brightest_channel_is_always_the_same() {
        let light = |n: usize| {
            std::array::from_fn(|channel| {
                [900.0, 0.0, 0.0, 0.0][channel]
                    + 100.0 * f32::from(channel == n % 4)
                    + (n * (channel + 3) % 29) as f32
            })
        };
        let lights: Vec<[f32; 4]> = (0..400).map(light).collect();
        let cases: Vec<Case> =
            lights.iter().zip((0..4).cycle()).map(|(light, base)| (&light[..], base)).collect();
        let svm = Svm::train(&cases, 30).unwrap();
        let is_right = |case: &Case| {
            svm.scores(case.0).iter().all(|&score| score <= svm.scores(case.0)[usize::from(case.1)])
        };
        assert!(cases.iter().all(is_right));
    }
}
