//! What light to expect in each cycle, given the cycles before it and three bases.

use std::ops::Range;

use intensity_io::maths::{
    lanes::{Lanes, Quad, dot, each},
    regression::Moments,
};
use multiversion::multiversion;
use nalgebra::{DMatrix, Matrix4};
use serde::{Deserialize, Serialize};

use super::block::{Block, HISTORY};

/// The history, then the previous, the present and the next base, each times the brightness.
const INPUTS: usize = HISTORY + 12;
const PRESENT: usize = HISTORY + 4;

/// The regressors, the light, and for the present base its chances; all but those are weighted.
pub type Row = [Lanes; INPUTS + 4];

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
#[derive(Clone, Default)]
pub struct Examples {
    rows: Vec<Row>,
    /// The chances of each base, and the weighted brightness; zero where nothing was seen.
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
    /// The light of each base as the previous (0), present (1) or next (2) one.
    pub fn bases(&self, tap: usize) -> Matrix4<f32> {
        Matrix4::from_fn(|channel, base| self.weights[HISTORY + 4 * tap + base][channel])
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
        let mut row = [Lanes::ZERO; INPUTS + 4];
        row[..HISTORY].copy_from_slice(&block.history(cycle));
        for (tap, offset) in [-1, 0, 1].into_iter().enumerate() {
            row[HISTORY + 4 * tap..][..4].copy_from_slice(block.signal(cycle, offset));
        }
        row[INPUTS..].copy_from_slice(block.light(cycle, 0));
        let visible = block.visible[cycle];
        examples.rows.push(each(|column| row[column] * (weight * visible)));
        examples.calls.push((each(|base| chances[cycle][base] * visible), block.brightness[cycle] * weight));
    }
}

/// Fits each cycle, leaning on the cycles around it in its read, which in turn lean on `prior`.
pub fn fit(examples: &[Examples], reads: &[Range<usize>], prior: &[Emission]) -> Vec<Emission> {
    let moments: Vec<Moments> = examples.iter().map(Examples::moments).collect();
    let priors: Vec<DMatrix<f64>> = prior.iter().map(Emission::matrix).collect();
    let mut fitted = prior.to_vec();
    for read in reads {
        let clusters = examples[read.start].rows.len() as f64 * 8.0;
        let memory = (1.0 - clusters / 4000.0).clamp(0.6, 0.99);
        // What is shared between cycles is each one's departure from its prior.
        let departures = read.clone().map(|cycle| {
            let mut sums = moments[cycle].0.rows(0, INPUTS).into_owned();
            let explained = sums.columns(0, INPUTS) * &priors[cycle];
            sums.columns_mut(INPUTS, 4).zip_apply(&explained, |sum, explained| *sum -= explained);
            sums
        });
        let mut scatters = Vec::new();
        for (cycle, shared) in read.clone().zip(smoothed(departures.collect(), memory)) {
            let shared = Moments(shared).solve(&DMatrix::zeros(INPUTS, 4), |_| 10.0) + &priors[cycle];
            let weights = moments[cycle].solve(&shared, |_| 200.0);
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
    fn moments(&self) -> Moments {
        let Moments(mut sums) = Moments::of(&self.rows);
        // A base is one of the four, not a blend: its doubt adds to its regressors' variance.
        let doubt = doubt(&self.calls);
        for (first, second) in (0..16).map(|entry| (entry / 4, entry % 4)) {
            sums[(PRESENT + first, PRESENT + second)] += doubt[first][second].sum();
        }
        Moments(sums)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn doubt(calls: &[(Quad, Lanes)]) -> [Quad; 4] {
    let mut sums = [[Lanes::ZERO; 4]; 4];
    for (chances, brightness) in calls {
        for (first, sums) in sums.iter_mut().enumerate() {
            let weight = chances[first] * *brightness * *brightness;
            sums[first] += weight;
            sums.iter_mut().zip(chances).for_each(|(sum, &chance)| *sum -= weight * chance);
        }
    }
    sums
}

/// For each present base, the 16 sums of products of the residuals, and then their count.
#[multiversion(targets("x86_64+avx2"))]
fn scatter(examples: &Examples, emission: &Emission) -> [[Lanes; 17]; 4] {
    let mut sums = [[Lanes::ZERO; 17]; 4];
    for (row, (chances, brightness)) in examples.rows.iter().zip(&examples.calls) {
        let mut rest: Quad = each(|channel| row[INPUTS + channel]);
        for input in (0..PRESENT).chain(PRESENT + 4..INPUTS) {
            rest = each(|channel| rest[channel] - row[input] * emission.weights[input][channel]);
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
        let around = lean(near.column(base).as_slice(), pooled, 500.0);
        emission.noise[base] = lean(own.column(base).as_slice(), around, 200.0).cast().into();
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
