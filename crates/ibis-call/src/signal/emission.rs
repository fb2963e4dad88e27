//! What light to expect in each cycle, given its context and two bases.

use std::ops::Range;

use intensity_io::maths::{
    lanes::{Lanes, Quad, dot, each, scaled},
    regression::Moments,
};
use multiversion::multiversion;
use nalgebra::{DMatrix, Matrix4};
use serde::{Deserialize, Serialize};

use super::block::{Block, CONTEXT};

/// The regressors are the context, a constant, and then the previous and the present base, each
/// times the brightness.
const PREVIOUS: usize = 4 * CONTEXT + 1;
const PRESENT: usize = PREVIOUS + 4;
const INPUTS: usize = PRESENT + 4;

/// Cycles share their estimates until about this many clusters stand behind each.
const SHARED_CLUSTERS: f64 = 4_000.0;
/// What the prior counts for against the cycles around one, and those against the cycle itself, in clusters.
const PRIOR_WEIGHT: f64 = 3.0;
const SHARED_WEIGHT: f64 = 200.0;
/// What the noise of all bases counts for against that of one.
const POOLED_WEIGHT: f64 = 500.0;

/// The regressors and the light, times the example's weight.
type Row = [Lanes; INPUTS + 4];

/// One cycle's linear model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Emission {
    /// Each regressor's part in each channel.
    pub weights: [[f32; 4]; INPUTS],
    /// The covariance of the noise, for each present base.
    pub noise: [[[f32; 4]; 4]; 4],
    /// The share of each base.
    pub composition: [f32; 4],
}

/// The examples of one cycle.
pub struct Examples {
    rows: Vec<Row>,
    /// One for the called base, and the weighted brightness; zero where nothing was seen.
    calls: Vec<(Quad, Lanes)>,
}

impl Default for Emission {
    /// What the optical correction alone promises: the brightness, in the channel of the base.
    fn default() -> Self {
        let mut weights = [[0.0; 4]; INPUTS];
        (0..4).for_each(|base| weights[PRESENT + base][base] = 1.0);
        Self { weights, noise: [(Matrix4::identity() * 0.05).into(); 4], composition: [0.25; 4] }
    }
}

impl Emission {
    /// The light that each base gives in the cycle after its own.
    pub fn previous(&self) -> Matrix4<f32> {
        Matrix4::from_fn(|channel, base| self.weights[PREVIOUS + base][channel])
    }

    /// The light that each base gives in its own cycle.
    pub fn present(&self) -> Matrix4<f32> {
        Matrix4::from_fn(|channel, base| self.weights[PRESENT + base][channel])
    }

    /// The mean variance of a channel.
    pub fn variance(&self) -> f32 {
        self.noise.iter().map(|&noise| Matrix4::from(noise).trace()).sum::<f32>() / 16.0
    }

    fn matrix(&self) -> DMatrix<f64> {
        DMatrix::from_fn(INPUTS, 4, |input, channel| self.weights[input][channel].into())
    }
}

/// Adds a block to each cycle's examples. Noisy clusters count for less.
#[multiversion(targets("x86_64+avx2"))]
pub fn add_examples(block: &Block, chances: &[Quad], noisiness: Lanes, examples: &mut [Examples]) {
    let weight = Lanes::ONE / noisiness.map(f32::sqrt);
    for (cycle, examples) in examples.iter_mut().enumerate() {
        let visible = block.visible[cycle];
        let mut row = [weight * visible; INPUTS + 4];
        let bases_and_light = [block.signal(cycle, -1), block.signal(cycle, 0), block.light(cycle, 0)];
        let (context, rest) = row.split_at_mut(PREVIOUS);
        for (to, from) in context.as_chunks_mut().0.iter_mut().zip(block.context(cycle)) {
            *to = scaled(from, weight * visible);
        }
        for (to, from) in rest.as_chunks_mut().0.iter_mut().zip(bases_and_light) {
            *to = scaled(from, weight * visible);
        }
        examples.rows.push(row);
        examples.calls.push((each(|base| chances[cycle][base] * visible), block.brightness[cycle] * weight));
    }
}

/// Fits each cycle, leaning on the cycles around it in its read, which in turn lean on `prior`.
pub fn fit(examples: &[Examples], reads: &[Range<usize>], prior: &[Emission]) -> Vec<Emission> {
    let moments: Vec<Moments> = examples.iter().map(|examples| Moments::of(&examples.rows)).collect();
    let priors: Vec<DMatrix<f64>> = prior.iter().map(Emission::matrix).collect();
    let mut fitted = prior.to_vec();
    for read in reads {
        let clusters = examples[read.start].rows.len() as f64 * 8.0;
        let memory = (1.0 - clusters / SHARED_CLUSTERS).clamp(0.6, 0.99);
        // What is shared between cycles is each one's departure from its prior.
        let departures = read.clone().map(|cycle| {
            let mut sums = moments[cycle].0.rows(0, INPUTS).into_owned();
            let explained = sums.columns(0, INPUTS) * &priors[cycle];
            sums.columns_mut(INPUTS, 4).zip_apply(&explained, |sum, explained| *sum -= explained);
            sums
        });
        let mut scatters = Vec::new();
        for (cycle, shared) in read.clone().zip(smoothed(departures.collect(), memory)) {
            let shared = Moments(shared).solve(&DMatrix::zeros(INPUTS, 4), |_| PRIOR_WEIGHT) + &priors[cycle];
            let weights = moments[cycle].solve(&shared, |_| SHARED_WEIGHT);
            fitted[cycle].weights =
                std::array::from_fn(|input| [0, 1, 2, 3].map(|to| weights[(input, to)] as f32));
            let sums = scatter(&examples[cycle], &fitted[cycle]);
            scatters.push(DMatrix::from_fn(17, 4, |entry, base| sums[base][entry].sum()));
        }
        for ((cycle, own), near) in
            read.clone().zip(&scatters).zip(smoothed(scatters.clone(), memory.min(0.8)))
        {
            set_noise(&mut fitted[cycle], own, &near);
        }
    }
    fitted
}

impl Examples {
    pub fn with_capacity(blocks: usize) -> Self {
        Self { rows: Vec::with_capacity(blocks), calls: Vec::with_capacity(blocks) }
    }
}

/// For each present base, the 16 sums of products of the residuals, and then their count.
#[multiversion(targets("x86_64+avx2"))]
fn scatter(examples: &Examples, emission: &Emission) -> [[Lanes; 17]; 4] {
    let mut sums = [[Lanes::ZERO; 17]; 4];
    for (row, (chances, brightness)) in examples.rows.iter().zip(&examples.calls) {
        let mut rest: Quad = each(|channel| row[INPUTS + channel]);
        for (&input, weights) in row[..PRESENT].iter().zip(&emission.weights) {
            rest = each(|channel| rest[channel] - input * weights[channel]);
        }
        for (base, sums) in sums.iter_mut().enumerate() {
            let residual: Quad =
                each(|channel| rest[channel] - *brightness * emission.weights[PRESENT + base][channel]);
            // A wild value would otherwise widen the noise of its whole cycle.
            let weight = chances[base] / (dot(&residual, &residual) * 0.25).max(Lanes::ONE);
            for entry in 0..16 {
                sums[entry] += residual[entry / 4] * weight * residual[entry % 4];
            }
            sums[16] += chances[base];
        }
    }
    sums
}

/// Each base's noise leans on that of the cycles near it, and that on the noise of all bases there.
fn set_noise(emission: &mut Emission, own: &DMatrix<f64>, near: &DMatrix<f64>) {
    let lean = |sums: &[f64], prior: Matrix4<f64>, weight: f64| {
        (Matrix4::from_column_slice(&sums[..16]) + prior * weight) / (sums[16] + weight)
    };
    let all = near.column_sum();
    let round =
        Matrix4::identity() * (lean(all.as_slice(), Matrix4::identity() * 0.05, 0.1).trace() / 4.0 + 1e-4);
    let pooled = lean(all.as_slice(), round, 20.0 + all[16] * 1e-3);
    let clusters = own.row(16).sum();
    for base in 0..4 {
        let around = lean(near.column(base).as_slice(), pooled, POOLED_WEIGHT);
        emission.noise[base] = lean(own.column(base).as_slice(), around, SHARED_WEIGHT).cast().into();
        // Half the weight stays even, so that a rare variant of an amplicon can still be called.
        emission.composition[base] = (0.125 + 0.5 * (own[(16, base)] + 5.0) / (clusters + 20.0)) as f32;
    }
}

/// Each matrix plus the others, which count for `memory` less with every step away.
fn smoothed(matrices: Vec<DMatrix<f64>>, memory: f64) -> Vec<DMatrix<f64>> {
    let mut sums = matrices.clone();
    for index in 1..sums.len() {
        let earlier = &sums[index - 1] * memory;
        sums[index] += earlier;
    }
    let mut later = &matrices[0] * 0.0;
    for (sum, matrix) in sums.iter_mut().zip(&matrices).rev() {
        *sum += &later;
        later = (later + matrix) * memory;
    }
    sums
}
