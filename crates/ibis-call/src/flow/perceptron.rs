//! One hidden layer that corrects the chances of a flow's lengths from its context.

use multiversion::multiversion;
use ngs_core::seed::Rng;
use rand::{RngExt, seq::SliceRandom};
use serde::{Deserialize, Serialize};

use super::{context::FEATURES, densities::Chances};

const HIDDEN: usize = 32;
/// A row of weights for each feature, and then for each of the four lengths.
const ROWS: usize = FEATURES + 4;
const BATCH: usize = 64;
const EPOCHS: usize = 5;
const MOST_STEPS: usize = 8_000;
const RATE: f32 = 0.01;
/// The pull of the weights towards zero, as if by this many examples.
const PULL: f32 = 3.0;

type Row = [f32; HIDDEN];

/// One flow of a control read.
pub struct Lesson {
    pub features: [f32; FEATURES],
    pub prior: Chances,
    /// Which of the four lengths it had.
    pub truth: usize,
    /// The number of flows that it stands for.
    pub weight: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Perceptron(Vec<Row>);

impl Perceptron {
    /// Minimises log loss by Adam.
    pub fn train(mut lessons: Vec<&Lesson>, rng: &mut Rng) -> Self {
        lessons.shuffle(rng);
        let mut weights = vec![[0.0; HIDDEN]; ROWS];
        weights[..FEATURES].as_flattened_mut().fill_with(|| rng.random_range(-0.25..0.25));
        let (mut drift, mut spread) = ([0.0; ROWS * HIDDEN], [0.0; ROWS * HIDDEN]);
        let steps = (lessons.len() * EPOCHS / BATCH).min(MOST_STEPS);
        let pull = PULL * BATCH as f32 / lessons.len() as f32;
        for (step, batch) in lessons.chunks(BATCH).cycle().take(steps).enumerate() {
            let slopes = slopes(&weights, batch);
            let rate =
                RATE * (1.0 - step as f32 / steps as f32) * (1.0 - 0.99_f32.powi(step as i32 + 1)).sqrt();
            let moments = drift.iter_mut().zip(&mut spread).zip(slopes.as_flattened());
            for (weight, ((drift, spread), slope)) in weights.as_flattened_mut().iter_mut().zip(moments) {
                // The constant keeps an idle unit's sums from decaying into slow subnormal numbers.
                let slope = slope + pull * *weight + 1e-7;
                *drift += 0.1 * (slope - *drift);
                *spread += 0.01 * (slope * slope + 1e-6 - *spread);
                *weight -= rate * *drift / spread.sqrt();
            }
        }
        Self(weights)
    }

    pub fn is_whole(&self) -> bool {
        self.0.len() == ROWS
    }

    pub fn chances(&self, features: &[f32; FEATURES], prior: Chances) -> Chances {
        predict(&self.0, features, prior)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn predict(weights: &[Row], features: &[f32; FEATURES], prior: Chances) -> Chances {
    forward(weights, features, prior).1
}

#[inline(always)]
fn add_scaled(sums: &mut Row, row: &Row, factor: f32) {
    for unit in 0..HIDDEN {
        sums[unit] += factor * row[unit];
    }
}

#[inline(always)]
fn forward(weights: &[Row], features: &[f32; FEATURES], prior: Chances) -> (Row, Chances) {
    let mut hidden = [0.0; HIDDEN];
    for (row, &feature) in weights.iter().zip(features) {
        add_scaled(&mut hidden, row, feature);
    }
    for unit in &mut hidden {
        *unit = if *unit > 0.0 { *unit } else { 0.0 };
    }
    let mut odds = prior;
    for (odds, row) in odds.iter_mut().zip(&weights[FEATURES..]) {
        let mut sums = [0.0; 8];
        for unit in 0..HIDDEN {
            sums[unit % 8] += hidden[unit] * row[unit];
        }
        *odds *= sums.iter().sum::<f32>().clamp(-20.0, 20.0).exp();
    }
    let total: f32 = odds.iter().sum();
    (hidden, [odds[0] / total, odds[1] / total, odds[2] / total, odds[3] / total])
}

#[multiversion(targets("x86_64+avx2"))]
fn slopes(weights: &[Row], batch: &[&Lesson]) -> [Row; ROWS] {
    let mut slopes = [[0.0; HIDDEN]; ROWS];
    for lesson in batch {
        let (hidden, mut errors) = forward(weights, &lesson.features, lesson.prior);
        errors[lesson.truth] -= 1.0;
        let mut blame = [0.0; HIDDEN];
        for (length, error) in errors.into_iter().enumerate() {
            add_scaled(&mut slopes[FEATURES + length], &hidden, error * lesson.weight);
            add_scaled(&mut blame, &weights[FEATURES + length], error * lesson.weight);
        }
        for unit in 0..HIDDEN {
            blame[unit] = if hidden[unit] > 0.0 { blame[unit] } else { 0.0 };
        }
        for (slopes, &feature) in slopes.iter_mut().zip(&lesson.features) {
            add_scaled(slopes, &blame, feature);
        }
    }
    slopes
}
