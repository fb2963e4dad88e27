//! Strands that fall behind or run ahead of their cycle, and how to undo that.

use std::ops::Range;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::maths::lanes::{DARK, Quad, add_scaled};

/// Weights below this share of their row's largest are left out.
const NEGLIGIBLE: f64 = 0.004;
/// No cycle draws on cycles further away than this.
const REACH: usize = 8;
/// Bounds the noise that undoing heavy dephasing adds.
const DAMPING: f64 = 0.0005;

/// How the strands of one read lose step, as shares in each cycle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dephasing {
    /// The read's cycles.
    pub cycles: Range<usize>,
    /// Strands that fall a base behind.
    pub phasing: f32,
    /// Strands that run a base ahead.
    pub prephasing: f32,
    /// T's dye that stays on for the rest of the read.
    pub t_accumulation: f32,
}

/// For each cycle of a read, a weighted sum of the cycles near it.
#[derive(Clone, Debug)]
pub struct Band(Vec<(usize, Vec<f32>)>);

impl Dephasing {
    /// What each cycle shows of each base.
    pub fn blur(&self) -> Band {
        let matrix = self.matrix();
        Band::of(matrix.nrows(), |cycle, near| near.map(|base| matrix[(cycle, base)]).collect())
    }

    /// The inverse of [`Self::blur`], by damped least squares over the cycles near each.
    pub fn sharpen(&self) -> Band {
        let matrix = self.matrix();
        Band::of(matrix.nrows(), |cycle, near| {
            let part = matrix.view((near.start, near.start), (near.len(), near.len()));
            let gram = part * part.transpose() + DMatrix::identity(near.len(), near.len()) * DAMPING;
            let own = part.column(cycle - near.start);
            let weights = gram.cholesky().map_or_else(|| own.into_owned(), |factors| factors.solve(&own));
            let gain = weights.dot(&own).max(0.1);
            weights.iter().map(|weight| weight / gain).collect()
        })
    }

    fn matrix(&self) -> DMatrix<f64> {
        let (count, lag, lead) = (self.cycles.len(), f64::from(self.phasing), f64::from(self.prephasing));
        // The shares of strands by their number of bases; those with none give no light.
        let mut shares = vec![0.0; count + 3];
        shares[0] = 1.0;
        let mut matrix = DMatrix::zeros(count, count);
        for cycle in 0..count {
            let before = std::mem::replace(&mut shares, vec![0.0; count + 3]);
            for (length, share) in before.into_iter().enumerate().filter(|&(_, share)| share > 1e-9) {
                for (step, chance) in [lag, 1.0 - lag - lead, lead].into_iter().enumerate() {
                    shares[(length + step).min(count + 2)] += share * chance;
                }
            }
            (0..count).for_each(|base| matrix[(cycle, base)] = shares[base + 1]);
        }
        matrix
    }
}

impl Band {
    fn of(cycles: usize, weights: impl Fn(usize, Range<usize>) -> Vec<f64>) -> Self {
        let row = |cycle: usize| {
            let near = cycle.saturating_sub(REACH)..cycles.min(cycle + REACH + 1);
            let weights = weights(cycle, near.clone());
            let least = NEGLIGIBLE * weights.iter().fold(0.0, |top, weight| weight.abs().max(top));
            let first = weights.iter().position(|weight| weight.abs() >= least).unwrap_or(0);
            let last = weights.iter().rposition(|weight| weight.abs() >= least).unwrap_or(0);
            (near.start + first, weights[first..=last].iter().map(|&weight| weight as f32).collect())
        };
        Self((0..cycles).map(row).collect())
    }

    /// Fills `into` from the cycles of one read.
    #[inline(always)]
    pub fn apply(&self, read: &[Quad], into: &mut [Quad]) {
        for (into, (first, weights)) in into.iter_mut().zip(&self.0) {
            let mut sums = DARK;
            for (quad, &weight) in read[*first..].iter().zip(weights) {
                add_scaled(&mut sums, quad, weight);
            }
            *into = sums;
        }
    }
}
