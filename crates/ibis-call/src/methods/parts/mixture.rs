//! A Gaussian for each base in one cycle's corrected light, fitted without labels.

use intensity_io::maths::lanes::{Lanes, Quad, brightest, dot, each, transform};
use nalgebra::{Matrix4, Vector4};

use crate::learn::network::softmax;

const ROUNDS: usize = 3;
/// A base with few clusters keeps a round cloud on its own axis, as if from this many.
const EXPECTED: f64 = 40.0;

struct Cloud {
    centre: [f32; 4],
    whitening: [[f32; 4]; 4],
    log_height: f32,
}

pub struct Mixture([Cloud; 4]);

impl Mixture {
    /// Fits blocks of light, each with its clusters' weights, by expectation maximisation.
    pub fn fit(blocks: &[(Quad, Lanes)]) -> Self {
        (0..ROUNDS)
            .fold(Self::of(blocks, brightest), |mixture, _| Self::of(blocks, |light| mixture.chances(light)))
    }

    fn of(blocks: &[(Quad, Lanes)], chances: impl Fn(&Quad) -> Quad) -> Self {
        let mut sums = [[[Lanes::ZERO; 5]; 5]; 4];
        for (light, weight) in blocks {
            let terms = [light[0], light[1], light[2], light[3], Lanes::ONE];
            for (sums, chance) in sums.iter_mut().zip(chances(light)) {
                for (row, sums) in sums.iter_mut().enumerate() {
                    let weighted = terms[row] * chance * *weight;
                    (0..=row).for_each(|column| sums[column] += weighted * terms[column]);
                }
            }
        }
        Self(std::array::from_fn(|base| {
            let sum = |row: usize, column: usize| sums[base][row.max(column)][row.min(column)].sum();
            let (axis, count) = (Vector4::<f64>::ith(base, 1.0), sum(4, 4) + EXPECTED);
            let centre: Vector4<f64> = (Vector4::from_fn(|row, _| sum(row, 4)) + EXPECTED * axis) / count;
            let squares: Matrix4<f64> =
                Matrix4::from_fn(sum) + EXPECTED * (axis * axis.transpose() + 0.05 * Matrix4::identity());
            let root = (squares / count - centre * centre.transpose()).cholesky().map(|factors| factors.l());
            let whitening =
                root.and_then(|root| root.try_inverse()).unwrap_or_else(Matrix4::identity).cast::<f32>();
            let log_height = (whitening.determinant() * count as f32).log2();
            Cloud { centre: centre.cast().into(), whitening: whitening.transpose().into(), log_height }
        }))
    }

    pub fn chances(&self, light: &Quad) -> Quad {
        softmax(&each(|base| {
            let cloud = &self.0[base];
            let off = transform(&cloud.whitening, &each(|channel| light[channel] - cloud.centre[channel]));
            dot(&off, &off) * (-0.5 * std::f32::consts::LOG2_E) + cloud.log_height
        }))
    }
}
