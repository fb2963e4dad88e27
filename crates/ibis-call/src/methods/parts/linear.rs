//! A read's light as a linear function of its bases, fitted to a patch by expectation maximisation.
//!
//! The generative methods differ only in which functions and which noise they allow.

use std::ops::Range;

use intensity_io::{
    maths::lanes::{DARK, LANES, Lanes, Quad, brightest, each, largest},
    optics::{Blocks, Dephasing, Optics},
};
use nalgebra::DMatrix;

use super::{
    Corrected,
    chain::{Belief, Decoder, Search},
};

const FITTED_BLOCKS: usize = 768;
const BLOCKS_AT_A_TIME: usize = 64;

/// The light of one read is `offset + brightness × response × bases`, plus noise.
#[derive(Clone)]
pub struct Linear {
    /// A row for each cycle and channel; a column for each cycle and base, and a last for the offset.
    pub weights: DMatrix<f64>,
    /// The inverse of the noise's covariance.
    pub precision: DMatrix<f64>,
}

/// What a method fits its [`Linear`] to: sums over clusters of the products of their bases (times their
/// brightness, and then a one) and their light.
pub struct Evidence<'a> {
    pub bases: DMatrix<f64>,
    pub light_by_bases: DMatrix<f64>,
    pub light: &'a DMatrix<f64>,
    /// What the optics predict, shaped like [`Linear::weights`].
    pub expected: &'a DMatrix<f64>,
    /// What each cycle shows of each base, by dephasing alone.
    pub blur: &'a DMatrix<f64>,
}

impl Evidence<'_> {
    pub fn clusters(&self) -> f64 {
        self.bases[(self.light.nrows(), self.light.nrows())].max(1.0)
    }

    /// The covariance of the light that `weights` leave unexplained.
    pub fn noise(&self, weights: &DMatrix<f64>) -> DMatrix<f64> {
        let shared = &self.light_by_bases * weights.transpose();
        (self.light - &shared - shared.transpose() + weights * &self.bases * weights.transpose())
            / self.clusters()
    }
}

/// The mean of the cycles' own covariances, kept clear of singular.
pub fn pooled(noise: &DMatrix<f64>) -> DMatrix<f64> {
    let cycles = noise.nrows() / 4;
    let blocks = (0..cycles).map(|cycle| noise.view((4 * cycle, 4 * cycle), (4, 4)).into_owned());
    let mean = blocks.sum::<DMatrix<f64>>() / cycles as f64;
    DMatrix::identity(4, 4) * (1e-3 * mean.trace().abs() + 1e-12) + mean
}

/// `block` once for each cycle.
pub fn repeated(block: &DMatrix<f64>, cycles: usize) -> DMatrix<f64> {
    DMatrix::identity(cycles, cycles).kronecker(block)
}

/// The inverse of a covariance; one that has none tells nothing.
pub fn inverse(covariance: DMatrix<f64>) -> DMatrix<f64> {
    let size = covariance.nrows();
    covariance.cholesky().map_or_else(|| DMatrix::zeros(size, size), |factors| factors.inverse())
}

/// The chances of every base of a patch, under a model for each read that `fit` improves `rounds` times.
pub fn chances(
    optics: &Optics,
    raw: &Blocks,
    corrected: &Corrected,
    fit: fn(&Evidence) -> Linear,
    rounds: usize,
    search: Search,
) -> Blocks {
    let mut chances = Blocks::new(raw.len(), raw.cycles());
    let passes = if search == Search::Full { 3 } else { 1 };
    for read in &optics.reads {
        let (blur, cycles) = (blur(read), read.cycles.clone());
        let source =
            Source { expected: expected(optics, read, &blur), raw, corrected, cycles: cycles.clone() };
        let model = source.fit(&blur, fit, rounds);
        let decoder = decoder(&model);
        for blocks in (0..raw.len()).collect::<Vec<_>>().chunks(BLOCKS_AT_A_TIME) {
            let (light, mut belief) = source.start(blocks);
            decoder.decode(&without_offset(light, &model), &mut belief, search, passes);
            let values = belief.chances.as_slice().as_chunks().0;
            for (row, &block) in blocks.iter().enumerate() {
                let targets = chances.block_mut(block)[cycles.clone()].as_flattened_mut();
                let own = values[row..].iter().step_by(blocks.len());
                targets.iter_mut().zip(own).for_each(|(target, &values)| *target = Lanes(values));
            }
        }
    }
    chances
}

struct Source<'a> {
    raw: &'a Blocks,
    corrected: &'a Corrected,
    cycles: Range<usize>,
    expected: DMatrix<f64>,
}

impl Source<'_> {
    fn fit(&self, blur: &DMatrix<f64>, fit: fn(&Evidence) -> Linear, rounds: usize) -> Linear {
        let (light, mut belief) = self.start(&self.raw.sample(FITTED_BLOCKS).collect::<Vec<_>>());
        // Empty lanes count for nothing, and a speck of dust for no more than a bright cluster.
        let weight =
            |&brightness: &f32| if brightness > 0.0 { 1.0 / (brightness / 2.0).max(1.0) } else { 0.0 };
        let weights: Vec<f32> = belief.brightness.iter().map(weight).collect();
        let by_cluster = rows_scaled(light.clone(), &weights);
        let weighted = by_cluster.transpose();
        let (products, width) = ((&weighted * by_cluster).cast(), light.ncols());
        let model = |belief: &Belief| {
            let bright = rows_scaled(belief.chances.clone(), &belief.brightness);
            let bases = rows_scaled(bright.insert_column(width, 1.0), &weights);
            let (light_by_bases, bases) = ((&weighted * &bases).cast(), (bases.transpose() * &bases).cast());
            fit(&Evidence { bases, light_by_bases, light: &products, expected: &self.expected, blur })
        };
        (1..rounds).fold(model(&belief), |last, _| {
            decoder(&last).decode(&without_offset(light.clone(), &last), &mut belief, Search::Full, 1);
            model(&belief)
        })
    }

    /// The light of `blocks`, and the brightest corrected channels as a first belief. Light that was
    /// not seen is filled in with what any base would give.
    fn start(&self, blocks: &[usize]) -> (DMatrix<f32>, Belief) {
        let (rows, width) = (blocks.len() * LANES, 4 * self.cycles.len());
        let (mut light, mut chances, mut all) =
            (DMatrix::zeros(rows, width), DMatrix::zeros(rows, width), Vec::new());
        let (any_base, offset) =
            (self.expected.columns(0, width).column_sum() / 4.0, self.expected.column(width));
        for (row, &block) in (0..).step_by(LANES).zip(blocks) {
            let raw = &self.raw.block(block)[self.cycles.clone()];
            let corrected = &self.corrected.light.block(block)[self.cycles.clone()];
            let visible = &self.corrected.visible(block)[self.cycles.clone()];
            let add = |(sum, count): (Lanes, Lanes), (light, &seen): (&Quad, &Lanes)| {
                (sum + largest(light) * seen, count + seen)
            };
            let (sum, count) = corrected.iter().zip(visible).fold((Lanes::ZERO, Lanes::splat(1e-3)), add);
            let brightness = (sum / count).max(Lanes::ZERO);
            all.extend(brightness.0);
            for (cycle, &seen) in visible.iter().enumerate() {
                for (base, call) in brightest(&corrected[cycle]).into_iter().enumerate() {
                    let column = 4 * cycle + base;
                    let guess = brightness * any_base[column] as f32 + offset[column] as f32;
                    let values = [guess + (raw[cycle][base] - guess) * seen, (call - 0.25) * seen + 0.25];
                    for (matrix, values) in [&mut light, &mut chances].into_iter().zip(values) {
                        matrix.as_mut_slice()[column * rows + row..][..LANES].copy_from_slice(&values.0);
                    }
                }
            }
        }
        (light, Belief { chances, brightness: all })
    }
}

fn rows_scaled(mut matrix: DMatrix<f32>, factors: &[f32]) -> DMatrix<f32> {
    for column in matrix.as_mut_slice().chunks_mut(factors.len()) {
        column.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
    matrix
}

fn decoder(model: &Linear) -> Decoder {
    Decoder::new(&model.weights.columns(0, model.precision.ncols()).into_owned(), &model.precision)
}

fn without_offset(mut light: DMatrix<f32>, model: &Linear) -> DMatrix<f32> {
    let offsets = model.weights.column(light.ncols());
    light
        .column_iter_mut()
        .zip(offsets)
        .for_each(|(mut column, &offset)| column.add_scalar_mut(-offset as f32));
    light
}

fn blur(read: &Dephasing) -> DMatrix<f64> {
    let (band, cycles) = (read.blur(), read.cycles.len());
    let (mut matrix, mut shown) = (DMatrix::zeros(cycles, cycles), vec![DARK; cycles]);
    for base in 0..cycles {
        let alone: Vec<Quad> =
            (0..cycles).map(|cycle| each(|_| Lanes::splat(f32::from(cycle == base)))).collect();
        band.apply(&alone, &mut shown);
        (0..cycles).for_each(|cycle| matrix[(cycle, base)] = shown[cycle][0].0[0].into());
    }
    matrix
}

fn expected(optics: &Optics, read: &Dephasing, blur: &DMatrix<f64>) -> DMatrix<f64> {
    let width = 4 * read.cycles.len();
    DMatrix::from_fn(width, width + 1, |row, column| {
        let (response, channel) = (&optics.cycles[read.cycles.start + row / 4], row % 4);
        if column == width {
            return response.offset[channel].into();
        }
        let stuck = if column % 4 == 3 && column / 4 < row / 4 { read.t_accumulation } else { 0.0 };
        (blur[(row / 4, column / 4)] + f64::from(stuck)) * f64::from(response.dyes[column % 4][channel])
    })
}
