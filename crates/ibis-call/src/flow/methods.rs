//! The ways to call flowgrams. Each gives the chances of a flow's lengths; the rest is shared.

use intensity_io::{
    flow::Recipe,
    maths::lanes::{LANES, Lanes, each},
};
use ngs_core::seed::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{
    context,
    densities::{Chances, Densities, shortest},
    drift,
    label::{Known, Placed},
    perceptron::{Lesson, Perceptron},
};

/// With fewer labelled flows, a method does without labels.
const FEWEST_FLOWS: usize = 5_000;
/// A right call that is already this sure teaches little, so one in a few stands for the rest.
const SURE: f32 = 0.997;
const ONE_IN: u32 = 12;
/// Errors made before sequencing do not show in the light.
const LEAST_DOUBT: f32 = 1e-4;

/// A trained caller. Variants are stored by number, so new ones go last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Caller {
    /// The default: levels each value by its neighbours, then corrects the chances from its context.
    Context(Densities, Option<Perceptron>),
    /// 454's own (Margulies and others, 2005), whose qualities speak only of overcalls.
    Roche(Densities),
    /// PyroBayes (Quinlan and others, 2008).
    Pyrobayes(Densities),
}

/// A whole well's bases.
#[derive(Default)]
pub struct Read {
    pub codes: Vec<u8>,
    /// Each base's own chance of being wrong.
    pub doubts: Vec<f32>,
    /// The number of bases before each flow, and then of all.
    pub starts: Vec<usize>,
}

/// The labelled flows of all control reads, as the default learns from them.
pub fn lessons(
    recipe: &Recipe,
    values: &[Vec<f32>],
    placed: &[Placed],
    densities: &Densities,
    rng: &mut Rng,
) -> Vec<(Known, Lesson)> {
    let mut lessons = Vec::new();
    for read in placed {
        let blocks = drift::level(&values[read.well]);
        let features = context::features(&recipe.order[..values[read.well].len()], &blocks);
        for &known in &read.flows {
            let value = drift::levelled(&blocks, known.flow);
            let (prior, truth) =
                (densities.chances(value), (i32::from(known.length) - shortest(value)) as usize);
            let Some(&chance) = prior.get(truth) else { continue };
            if chance < SURE || rng.random_ratio(1, ONE_IN) {
                let weight = if chance < SURE { 1.0 } else { ONE_IN as f32 };
                let features = features[known.flow / LANES].map(|feature| feature.0[known.flow % LANES]);
                lessons.push((known, Lesson { features, prior, truth, weight }));
            }
        }
    }
    lessons
}

impl Caller {
    /// The default for one fold.
    pub fn context(densities: &Densities, lessons: &[(Known, Lesson)], fold: usize, rng: &mut Rng) -> Self {
        let allowed = lessons.iter().filter(|(known, _)| known.may_teach(fold));
        let lessons: Vec<&Lesson> = allowed.map(|(_, lesson)| lesson).collect();
        let is_enough = lessons.iter().map(|lesson| lesson.weight).sum::<f32>() >= FEWEST_FLOWS as f32;
        Self::Context(densities.clone(), is_enough.then(|| Perceptron::train(lessons, rng)))
    }

    /// PyroBayes for one fold.
    pub fn pyrobayes(
        values: &[Vec<f32>],
        placed: &[Placed],
        fold: usize,
        unlabelled: impl Iterator<Item = f32>,
    ) -> Self {
        let examples = placed.iter().flat_map(|read| {
            let allowed = read.flows.iter().filter(move |known| known.may_teach(fold));
            allowed.map(|known| (values[read.well][known.flow], known.length))
        });
        Self::Pyrobayes(match examples.clone().nth(FEWEST_FLOWS) {
            Some(_) => Densities::counted(examples),
            None => Densities::fitted(unlabelled),
        })
    }

    pub fn is_whole(&self) -> bool {
        match self {
            Self::Context(densities, learner) => {
                densities.is_whole() && learner.iter().all(Perceptron::is_whole)
            }
            Self::Roche(densities) | Self::Pyrobayes(densities) => densities.is_whole(),
        }
    }

    /// Calls the likeliest length in each flow.
    pub fn call(&self, recipe: &Recipe, values: &[f32]) -> Read {
        let (mut read, order) = (Read::default(), &recipe.order[..values.len()]);
        let undercalls = !matches!(self, Self::Roche(_));
        let mut add = |code, value, chances| read.add(code, shortest(value), chances, undercalls);
        match self {
            Self::Context(densities, learner) => {
                let blocks = drift::level(values);
                let features = learner.as_ref().map(|_| context::features(order, &blocks));
                for (nth, (block, codes)) in blocks.iter().zip(order.chunks(LANES)).enumerate() {
                    let priors = block.levelled.0.map(|value| densities.chances(value));
                    let mut chances = each(|length| Lanes::of(|lane| priors[lane][length]));
                    if let (Some(learner), Some(features)) = (learner, &features) {
                        chances = learner.chances(&features[nth], &chances);
                    }
                    for (lane, &code) in codes.iter().enumerate() {
                        add(
                            code,
                            block.levelled.0[lane],
                            std::array::from_fn(|length| chances[length].0[lane]),
                        );
                    }
                }
            }
            Self::Roche(densities) | Self::Pyrobayes(densities) => {
                for (&code, &value) in order.iter().zip(values) {
                    add(code, value, densities.chances(value));
                }
            }
        }
        read.starts.push(read.codes.len());
        read
    }
}

impl Read {
    /// A base is wrong if its homopolymer ends before it or, with `undercalls`, if bases are missed after it.
    fn add(&mut self, code: u8, shortest: i32, chances: Chances, undercalls: bool) {
        let best = (1..4).fold(0, |best, nth| if chances[nth] > chances[best] { nth } else { best });
        self.starts.push(self.codes.len());
        for base in 1..=shortest + best as i32 {
            self.codes.push(code);
            self.doubts.push(LEAST_DOUBT + chances[..(base - shortest).max(0) as usize].iter().sum::<f32>());
        }
        if let Some(last) = self.doubts.last_mut().filter(|_| undercalls) {
            *last += (1.0 - *last) * chances[best + 1..].iter().sum::<f32>();
        }
    }
}
