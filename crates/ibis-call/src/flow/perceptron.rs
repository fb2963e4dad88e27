//! One hidden layer that corrects the chances of a flow's lengths from its context.

use intensity_io::maths::lanes::{DARK, LANES, Lanes, Quad, dot, each, scaled, total};
use multiversion::multiversion;
use ngs_core::seed::Rng;
use rand::{RngExt, seq::SliceRandom};
use serde::{Deserialize, Serialize};
use wide::f32x4;

use super::{
    context::{FEATURES, Features},
    densities::Chances,
};

const HIDDEN: usize = 32;
/// A row of weights for each feature, and then for each of the four lengths.
const ROWS: usize = FEATURES + 4;
const BATCH_BLOCKS: usize = 8;
const BATCH: usize = BATCH_BLOCKS * LANES;
const EPOCHS: usize = 5;
const MOST_STEPS: usize = 8_000;
const RATE: f32 = 0.01;
/// The pull of the weights towards zero, as if by this many examples.
const PULL: f32 = 3.0;
/// The sums for this many units are made together, which is what fits in a CPU's registers.
const UNITS_AT_ONCE: usize = 8;

type Row = [f32; HIDDEN];
type Weights = [Row; ROWS];
type Units = [Lanes; HIDDEN];

/// One flow of a control read.
pub struct Lesson {
    pub features: [f32; FEATURES],
    pub prior: Chances,
    /// Which of the four lengths it had.
    pub truth: usize,
    /// The number of flows that it stands for.
    pub weight: f32,
}

/// Eight lessons; `truth` holds each one's weight at its length.
struct Block {
    features: Features,
    prior: Quad,
    truth: Quad,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Perceptron(Vec<Row>);

impl Perceptron {
    /// Minimises log loss by Adam.
    pub fn train(mut lessons: Vec<&Lesson>, rng: &mut Rng) -> Self {
        lessons.shuffle(rng);
        let blocks: Vec<Block> = lessons.chunks(LANES).map(Block::of).collect();
        let mut weights = [[0.0; HIDDEN]; ROWS];
        weights[..FEATURES].as_flattened_mut().fill_with(|| rng.random_range(-0.25..0.25));
        let (mut drift, mut spread) = ([0.0; ROWS * HIDDEN], [0.0; ROWS * HIDDEN]);
        let steps = (lessons.len() * EPOCHS / BATCH).min(MOST_STEPS);
        let pull = PULL * BATCH as f32 / lessons.len() as f32;
        for (step, batch) in blocks.chunks(BATCH_BLOCKS).cycle().take(steps).enumerate() {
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
        Self(weights.to_vec())
    }

    /// Whether it has as many weights as this release expects.
    pub fn is_whole(&self) -> bool {
        self.0.len() == ROWS
    }

    /// The chances of the four lengths in eight flows.
    pub fn chances(&self, features: &Features, prior: &Quad) -> Quad {
        let weights = self.0.first_chunk().expect("checked when the model was loaded");
        forward(weights, features, prior, &mut [Lanes::ZERO; HIDDEN])
    }
}

impl Block {
    fn of(lessons: &[&Lesson]) -> Self {
        let mut block = Self { features: [Lanes::ZERO; FEATURES], prior: [Lanes::ONE; 4], truth: DARK };
        for (lane, lesson) in lessons.iter().enumerate() {
            block.features.iter_mut().zip(lesson.features).for_each(|(to, from)| to.0[lane] = from);
            block.prior.iter_mut().zip(lesson.prior).for_each(|(to, from)| to.0[lane] = from);
            block.truth[lesson.truth].0[lane] = lesson.weight;
        }
        block
    }
}

/// Fills `hidden`, and gives the chances.
#[multiversion(targets("x86_64+avx2"))]
fn forward(weights: &Weights, features: &Features, prior: &Quad, hidden: &mut Units) -> Quad {
    for (group, hidden) in hidden.as_chunks_mut::<UNITS_AT_ONCE>().0.iter_mut().enumerate() {
        let mut sums = [Lanes::ZERO; UNITS_AT_ONCE];
        for (row, &feature) in weights.iter().zip(features) {
            let row = &row.as_chunks::<UNITS_AT_ONCE>().0[group];
            for unit in 0..UNITS_AT_ONCE {
                sums[unit] += feature * row[unit];
            }
        }
        *hidden = each(|unit| sums[unit].max(Lanes::ZERO));
    }
    let mut odds = DARK;
    for (unit, &value) in hidden.iter().enumerate() {
        odds = each(|length| odds[length] + value * weights[FEATURES + length][unit]);
    }
    for (odds, &prior) in odds.iter_mut().zip(prior) {
        *odds = prior * (odds.clamp(-20.0, 20.0) * std::f32::consts::LOG2_E).exp2();
    }
    scaled(&odds, Lanes::ONE / total(&odds))
}

/// The slope of a batch's log loss in each weight.
#[multiversion(targets("x86_64+avx2"))]
fn slopes(weights: &Weights, batch: &[Block]) -> Weights {
    let (mut hidden, mut blame) =
        ([[Lanes::ZERO; HIDDEN]; BATCH_BLOCKS], [[Lanes::ZERO; HIDDEN]; BATCH_BLOCKS]);
    // What each row's weights multiply, besides a unit's blame or value.
    let mut factors = [[Lanes::ZERO; BATCH_BLOCKS]; ROWS];
    for (nth, Block { features, prior, truth }) in batch.iter().enumerate() {
        let chances = scaled(&forward(weights, features, prior, &mut hidden[nth]), total(truth));
        let errors: Quad = each(|length| chances[length] - truth[length]);
        for unit in 0..HIDDEN {
            let [.., first, second, third, fourth] = weights;
            let is_active = hidden[nth][unit].at_least(Lanes::splat(f32::MIN_POSITIVE));
            blame[nth][unit] =
                dot(&errors, &[first[unit], second[unit], third[unit], fourth[unit]]) * is_active;
        }
        for (factors, &factor) in factors.iter_mut().zip(features.iter().chain(&errors)) {
            factors[nth] = factor;
        }
    }
    let mut slopes = [[0.0; HIDDEN]; ROWS];
    for (row, (slopes, factors)) in slopes.iter_mut().zip(&factors).enumerate() {
        let units = &(if row < FEATURES { &blame } else { &hidden })[..batch.len()];
        for (group, slopes) in slopes.as_chunks_mut::<UNITS_AT_ONCE>().0.iter_mut().enumerate() {
            let mut sums = [Lanes::ZERO; UNITS_AT_ONCE];
            for (units, &factor) in units.iter().zip(factors) {
                let units = &units.as_chunks::<UNITS_AT_ONCE>().0[group];
                for unit in 0..UNITS_AT_ONCE {
                    sums[unit] += factor * units[unit];
                }
            }
            *slopes = totals(&sums);
        }
    }
    slopes
}

/// The sum of the lanes of each of `sums`. Inlined, it would keep those sums from being made as vectors.
#[inline(never)]
fn totals(sums: &[Lanes; UNITS_AT_ONCE]) -> [f32; UNITS_AT_ONCE] {
    let halves: &[[[f32x4; 2]; 4]; 2] = bytemuck::cast_ref(sums);
    let four = |[a, b, c, d]: &[[f32x4; 2]; 4]| {
        let [a, b, c, d] = f32x4::transpose([a[0] + a[1], b[0] + b[1], c[0] + c[1], d[0] + d[1]]);
        (a + b) + (c + d)
    };
    bytemuck::cast([four(&halves[0]), four(&halves[1])])
}
