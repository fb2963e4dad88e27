//! How many of a pool's chromosomes carry an allele, for the methods that count them.
//!
//! METHOD: the likelihood of a count and its binomial prior are both log-concave. Their product is
//! therefore found by climbing to its one peak, and counts far from there are never looked at.

use super::tails;
use crate::{
    model::curve::{self, Term},
    site::{Class, Count},
};

/// Counts this much less probable than the likeliest are dropped.
const NEGLIGIBLE: f64 = 1e-25;

/// A distribution over counts from `first` on, in units of `exp(scale)`.
#[derive(Default)]
pub struct Masses {
    pub first: usize,
    pub masses: Vec<f64>,
    pub scale: f64,
}

impl Masses {
    /// The distribution of a count that is surely zero.
    pub fn zero() -> Self {
        Self { masses: vec![1.0], ..Self::default() }
    }

    /// The distribution of the sum of two counts.
    pub fn convolve(&self, other: &Self) -> Self {
        let mut sums = vec![0.0; self.masses.len() + other.masses.len() - 1];
        for (shift, weight) in other.masses.iter().enumerate() {
            sums[shift..].iter_mut().zip(&self.masses).for_each(|(sum, mass)| *sum += weight * mass);
        }
        let top = sums.iter().copied().fold(0.0, f64::max);
        let matters = |mass: &f64| *mass >= NEGLIGIBLE * top;
        let (from, to) =
            (sums.iter().position(matters).unwrap_or(0), sums.iter().rposition(matters).unwrap_or(0));
        Self {
            first: self.first + other.first + from,
            masses: sums[from..=to].iter().map(|mass| mass / top).collect(),
            scale: self.scale + other.scale + top.ln(),
        }
    }

    /// The logarithm of the total, and the mean count.
    pub fn total_and_mean(&self) -> (f64, f64) {
        let total: f64 = self.masses.iter().sum();
        let sum: f64 = self.masses.iter().zip(self.first..).map(|(mass, count)| mass * count as f64).sum();
        (self.scale + total.ln(), sum / total)
    }
}

/// One pool's likelihood of each count from 0 to its ploidy, relative to 0.
pub struct CopyLikelihoods {
    terms: Vec<Term>,
    pub ploidy: usize,
    /// Logarithms, worked out when first needed.
    heights: Vec<Option<f64>>,
    /// Likewise, from each count to the next: the ratio of likelihoods times that of binomial coefficients.
    steps: Vec<Option<f64>>,
    /// The likeliest count by the last [`Self::times_binomial`].
    pub mode: usize,
}

impl CopyLikelihoods {
    /// Uses the reads of `alleles`, the reference and another. `error` gives the chance that one is
    /// read as the other, and the chance that it is read rightly.
    pub fn new<'a>(
        counts: impl IntoIterator<Item = &'a Count>,
        alleles: [u8; 2],
        ploidy: u32,
        error: impl Fn(Class) -> (f64, f64),
    ) -> Self {
        let terms = counts.into_iter().filter(|count| alleles.contains(&count.allele)).map(|count| {
            let (wrong, right) = error(count.class);
            let ratio = if count.allele == alleles[0] { wrong / right } else { right / wrong };
            Term { count: count.fragments as f32, slope: (ratio.max(1e-6) - 1.0) as f32 }
        });
        let (terms, ploidy): (Vec<_>, _) = (terms.collect(), ploidy as usize);
        let mode = (curve::peak(&terms).share * ploidy as f64).round() as usize;
        Self { terms, ploidy, heights: vec![None; ploidy + 1], steps: vec![None; ploidy], mode }
    }

    fn height(&mut self, count: usize) -> f64 {
        let share = count as f64 / self.ploidy.max(1) as f64;
        *self.heights[count].get_or_insert_with(|| curve::height(&self.terms, share))
    }

    #[inline]
    fn step(&mut self, count: usize) -> f64 {
        self.steps[count].unwrap_or_else(|| {
            let ways = (self.ploidy - count) as f64 / (count + 1) as f64;
            let step = (self.height(count + 1) - self.height(count)).exp() * ways;
            *self.steps[count].insert(step)
        })
    }

    /// The count from which no step leads higher; `rises` says whether a count's successor is.
    fn climb(&mut self, rises: impl Fn(&mut Self, usize) -> bool) -> usize {
        let mut count = self.mode;
        while count < self.ploidy && rises(self, count) {
            count += 1;
        }
        while count > 0 && !rises(self, count - 1) {
            count -= 1;
        }
        count
    }

    /// The count that the reads alone make likeliest.
    pub fn likeliest(&mut self) -> usize {
        self.climb(|pool, count| pool.height(count + 1) > pool.height(count))
    }

    /// Fills `joint` with the likelihoods times the binomial chances at `frequency`, which is not 0 or 1.
    pub fn times_binomial(&mut self, frequency: f64, joint: &mut Masses) {
        let odds = frequency / (1.0 - frequency);
        let mode = self.climb(|pool, count| pool.step(count) * odds > 1.0);
        let mut mass = 1.0;
        let below = (0..mode).rev().map_while(|count| {
            mass /= self.step(count) * odds;
            (mass >= NEGLIGIBLE).then_some(mass)
        });
        joint.masses.clear();
        joint.masses.extend(below);
        joint.masses.reverse();
        joint.first = mode - joint.masses.len();
        joint.masses.push(1.0);
        mass = 1.0;
        joint.masses.extend((mode..self.ploidy).map_while(|count| {
            mass *= self.step(count) * odds;
            (mass >= NEGLIGIBLE).then_some(mass)
        }));
        joint.scale = self.height(mode) + tails::binomial_mass(mode as u64, self.ploidy as u64, frequency);
        self.mode = mode;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::examples::site;

    #[test]
    fn climbing_finds_all_the_mass_that_an_enumeration_does() {
        let site = site(32, &[[400, 380, 90, 70]]);
        let mut pool = CopyLikelihoods::new(&site.counts, [0, 1], 2000, |_| (0.001, 0.999));
        let mut joint = Masses::default();
        for frequency in [1e-6, 0.2, 0.999] {
            pool.times_binomial(frequency, &mut joint);
            let each = |count| pool.height(count) + tails::binomial_mass(count as u64, 2000, frequency);
            let expected = tails::log_sum(Vec::from_iter((0..=2000).map(each)).into_iter());
            assert!((joint.total_and_mean().0 - expected).abs() < 1e-6 && joint.masses.len() < 500);
        }
        assert_eq!(pool.likeliest(), 339);
    }
}
