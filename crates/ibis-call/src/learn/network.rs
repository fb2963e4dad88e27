//! A small learner that reweighs the evidence for each base.
//!
//! All four bases are scored by the same weighted sum of their clues. A hidden layer sets the weights
//! from the circumstances, so a noisy or crowded cluster can be trusted less. Sharing weights between
//! bases and cycles lets it learn from a few dozen reads.

use intensity_io::maths::lanes::{LANES, Lanes, Quad, add_scaled, dot, each, largest, scaled, total};
use multiversion::multiversion;
use ngs_core::seed::Rng;
use rand::{RngExt, seq::SliceRandom};
use serde::{Deserialize, Serialize};

use super::sample::Example;

/// Features with a value for each base. The first is the base's log chance so far, and the next three
/// are its light in this cycle, the last and the next. The final clue is the first with a floor.
pub const CLUES: usize = 9;
/// Features that the four bases share. The last is one.
pub const CIRCUMSTANCES: usize = 10;
pub const FEATURES: usize = 4 * CLUES + CIRCUMSTANCES;
/// The first clue is a base-two logarithm over this.
pub const LOG_SCALE: f32 = 8.0;
const HIDDEN: usize = 8;
/// The values of the clues that are light.
const LIGHTS: usize = 12;

/// Where each layer's weights start: circumstances to hidden, hidden and one to the clues' weights,
/// and each channel's light and one to each base.
const GATES: usize = HIDDEN * CIRCUMSTANCES;
const DIRECT: usize = GATES + CLUES * (HIDDEN + 1);
const WEIGHTS: usize = DIRECT + 4 * (LIGHTS + 1);

/// With this many examples the hidden layer is about as free as the rest.
const PLENTY: f32 = 30_000.0;
const FEWEST_STEPS: usize = 600;
const MOST_STEPS: usize = 3_000;
const FIRST_RATE: f32 = 0.05;
const BATCH_BLOCKS: usize = 16;
/// A right call that was already this sure teaches little, so one in a few stands for the rest.
const SURE: f32 = -10.0 / LOG_SCALE;
const ONE_IN: u32 = 8;

pub type Features = [Lanes; FEATURES];

/// The learned weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network(Vec<f32>);

/// What training may change.
#[derive(Clone, Copy)]
pub enum Scope {
    Calls,
    /// Only how far the log chances are trusted, which favours no base.
    Doubt,
}

impl Scope {
    fn includes(self, weight: usize) -> bool {
        let clue = weight.checked_sub(GATES).map(|gate| gate / (HIDDEN + 1));
        matches!(self, Self::Calls) || clue.is_none_or(|clue| clue == 0 || clue == CLUES - 1)
    }
}

/// Eight examples; `truth` holds each one's weight at its base.
struct Lesson {
    features: Features,
    truth: Quad,
}

impl Network {
    /// Minimises log loss by Adam, starting from and leaning towards the first clue alone.
    pub fn train<'a>(
        examples: impl Iterator<Item = &'a Example<FEATURES>>,
        scope: Scope,
        rng: &mut Rng,
    ) -> Self {
        let lessons = lessons(examples, rng);
        let mut start = [0.0; WEIGHTS];
        start[..GATES].fill_with(|| rng.random_range(-0.5..0.5));
        start[GATES + HIDDEN] = LOG_SCALE;
        let (mut weights, mut drift, mut spread) = (start, [0.0; WEIGHTS], [0.0; WEIGHTS]);
        let steps = (lessons.len() * 8 / BATCH_BLOCKS).clamp(FEWEST_STEPS, MOST_STEPS);
        let pulls = pulls(lessons.len() * LANES);
        let mut upcoming = lessons.iter().cycle();
        for step in 0..steps {
            let mut slopes = [Lanes::ZERO; WEIGHTS];
            upcoming.by_ref().take(BATCH_BLOCKS).for_each(|lesson| add_slopes(&weights, lesson, &mut slopes));
            let rate = FIRST_RATE * (1.0 - step as f32 / steps as f32);
            let warmth = 1.0 - 0.99_f32.powi(step as i32 + 1);
            for index in (0..WEIGHTS).filter(|&index| scope.includes(index)) {
                let slope = slopes[index].sum() as f32 / (BATCH_BLOCKS * LANES) as f32;
                let slope = slope + pulls[index] * (weights[index] - start[index]);
                drift[index] += 0.1 * (slope - drift[index]);
                spread[index] += 0.01 * (slope * slope - spread[index]);
                weights[index] -= rate * drift[index] / ((spread[index] / warmth).sqrt() + 1e-8);
            }
        }
        Self(weights.to_vec())
    }

    /// Whether it has as many weights as this release expects.
    pub fn is_whole(&self) -> bool {
        self.0.len() == WEIGHTS
    }

    /// The chance of each base.
    #[inline(always)]
    pub fn chances(&self, features: &Features) -> Quad {
        let weights = self.0.first_chunk().expect("checked when the model was loaded");
        softmax(&scores(weights, features, &hidden(weights, features)))
    }
}

/// How hard each weight is drawn to its start. With few examples only the linear part may move much.
fn pulls(examples: usize) -> [f32; WEIGHTS] {
    let share = 1.0 / examples.max(1) as f32;
    let is_linear =
        |index: usize| index >= DIRECT || (index >= GATES && (index - GATES) % (HIDDEN + 1) == HIDDEN);
    std::array::from_fn(|index| if is_linear(index) { share } else { share * (1.0 + PLENTY * share).powi(2) })
}

fn lessons<'a>(examples: impl Iterator<Item = &'a Example<FEATURES>>, rng: &mut Rng) -> Vec<Lesson> {
    let is_easy = |example: &Example<FEATURES>| {
        (0..4).all(|base| base == example.truth || example.features[usize::from(base)] < SURE)
    };
    let mut kept: Vec<_> =
        examples.filter(|example| !is_easy(example) || rng.random_ratio(1, ONE_IN)).collect();
    kept.shuffle(rng);
    let lesson = |examples: &[&Example<FEATURES>]| {
        let mut truth = [Lanes::ZERO; 4];
        for (lane, example) in examples.iter().enumerate() {
            truth[usize::from(example.truth)].0[lane] = if is_easy(example) { ONE_IN as f32 } else { 1.0 };
        }
        Lesson { features: Example::side_by_side(examples.iter().copied()), truth }
    };
    kept.chunks(LANES).map(lesson).collect()
}

#[inline(always)]
fn clue(features: &Features, clue: usize) -> &Quad {
    &features.as_chunks().0[clue]
}

#[inline(always)]
fn weighted(values: &[Lanes], weights: &[f32]) -> Lanes {
    let (mut sum, weights) = (values[0] * weights[0], &weights[..values.len()]);
    for index in 1..values.len() {
        sum += values[index] * weights[index];
    }
    sum
}

#[inline(always)]
fn hidden(weights: &[f32; WEIGHTS], features: &Features) -> [Lanes; HIDDEN] {
    let mut hidden = [Lanes::ZERO; HIDDEN];
    for (unit, value) in hidden.iter_mut().enumerate() {
        *value = weighted(&features[4 * CLUES..], &weights[unit * CIRCUMSTANCES..]).max(Lanes::ZERO);
    }
    hidden
}

#[inline(always)]
fn scores(weights: &[f32; WEIGHTS], features: &Features, hidden: &[Lanes; HIDDEN]) -> Quad {
    let direct = &weights[DIRECT..];
    let mut scores = [0, 1, 2, 3].map(|base| Lanes::splat(direct[base * (LIGHTS + 1) + LIGHTS]));
    for (input, &light) in features[4..4 + LIGHTS].iter().enumerate() {
        scores = each(|base| scores[base] + light * direct[base * (LIGHTS + 1) + input]);
    }
    for index in 0..CLUES {
        let gate = &weights[GATES + index * (HIDDEN + 1)..];
        add_scaled(&mut scores, clue(features, index), weighted(hidden, gate) + gate[HIDDEN]);
    }
    scores
}

/// Chances in proportion to two to the power of each score.
#[inline(always)]
pub fn softmax(scores: &Quad) -> Quad {
    let (top, mut odds) = (largest(scores), *scores);
    for odds in &mut odds {
        *odds = (*odds - top).exp2();
    }
    scaled(&odds, Lanes::ONE / total(&odds))
}

/// Adds the slope of the log loss in each weight.
#[multiversion(targets("x86_64+avx2"))]
fn add_slopes(weights: &[f32; WEIGHTS], lesson: &Lesson, slopes: &mut [Lanes; WEIGHTS]) {
    let Lesson { features, truth } = lesson;
    let hidden = hidden(weights, features);
    let chances = scaled(&softmax(&scores(weights, features, &hidden)), total(truth));
    let errors: Quad = each(|base| chances[base] - truth[base]);
    for (slopes, &error) in slopes[DIRECT..].chunks_exact_mut(LIGHTS + 1).zip(&errors) {
        slopes.iter_mut().zip(&features[4..4 + LIGHTS]).for_each(|(slope, &light)| *slope += error * light);
        slopes[LIGHTS] += error;
    }
    let mut blame = [Lanes::ZERO; HIDDEN];
    for index in 0..CLUES {
        let (error, gate) = (dot(&errors, clue(features, index)), GATES + index * (HIDDEN + 1));
        for unit in 0..HIDDEN {
            slopes[gate + unit] += error * hidden[unit];
            blame[unit] += error * weights[gate + unit];
        }
        slopes[gate + HIDDEN] += error;
    }
    for (unit, slopes) in slopes[..GATES].chunks_exact_mut(CIRCUMSTANCES).enumerate() {
        let blame = blame[unit] * hidden[unit].at_least(Lanes::splat(f32::MIN_POSITIVE));
        slopes.iter_mut().zip(&features[4 * CLUES..]).for_each(|(slope, &input)| *slope += blame * input);
    }
}
