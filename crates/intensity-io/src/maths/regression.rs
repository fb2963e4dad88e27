//! Least squares that lean on a prior answer where data are few.

use multiversion::multiversion;
use nalgebra::DMatrix;

use super::lanes::Lanes;

/// Sums of the products of some variables: first the regressors, then what they predict.
#[derive(Clone, Debug)]
pub struct Moments(pub DMatrix<f64>);

impl Moments {
    /// Each of `rows` holds one block's variables.
    pub fn of<const N: usize>(rows: &[[Lanes; N]]) -> Self {
        let mut sums = DMatrix::zeros(N, N);
        for first in 0..N {
            for group in (0..=first).step_by(4) {
                let group = group.min(N - 4);
                for (second, sum) in (group..).zip(products(rows.as_flattened(), N, first, group)) {
                    (sums[(first, second)], sums[(second, first)]) = (sum.sum(), sum.sum());
                }
            }
        }
        Self(sums)
    }

    /// The weights, a column for each predicted variable, that minimise the squared error plus
    /// `strengths` times their squared distance from `prior`.
    pub fn solve(&self, prior: &DMatrix<f64>, strengths: impl Fn(usize) -> f64) -> DMatrix<f64> {
        let (inputs, outputs) = prior.shape();
        let mut gram = self.0.view((0, 0), (inputs, inputs)).into_owned();
        let unexplained = self.0.view((0, inputs), (inputs, outputs)) - &gram * prior;
        (0..inputs).for_each(|input| gram[(input, input)] += strengths(input));
        let step = gram.cholesky().map(|factors| factors.solve(&unexplained));
        step.filter(|step| step.iter().all(|value| value.is_finite()))
            .map_or_else(|| prior.clone(), |step| step + prior)
    }
}

/// The sums of one variable times each of four others.
#[multiversion(targets("x86_64+avx2"))]
fn products(rows: &[Lanes], width: usize, first: usize, group: usize) -> [Lanes; 4] {
    let mut sums = [Lanes::ZERO; 4];
    for row in rows.chunks_exact(width) {
        for (sum, &other) in sums.iter_mut().zip(&row[group..group + 4]) {
            *sum += row[first] * other;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_decide_what_they_can_and_the_prior_the_rest() {
        let x = Lanes([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
        let moments = Moments::of(&[[x, Lanes::ONE, Lanes::ZERO, x * 2.0 + 3.0]]);
        let weights = moments.solve(&DMatrix::from_element(3, 1, 7.0), |_| 1e-6);
        assert!(weights.iter().zip([2.0, 3.0, 7.0]).all(|(found, true_one)| (found - true_one).abs() < 1e-4));
    }
}
