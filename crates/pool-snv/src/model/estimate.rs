//! An allele's frequency in one pool.

use std::ops::Range;

use super::{
    curve::{self, Grid, MOST_POINTS, Peak, Term},
    population::{Levels, imbalance_variance},
};
use crate::methods::{Estimate, Genotype};

/// The share of the posterior left out at each end of an interval.
const TAIL: f64 = 0.025;
/// Levels of several counts describe a posterior well enough, unless one holds over this share of it.
const PEAKED: f64 = 0.1;
/// The fall in log-likelihood at the ends of a 95% interval.
const FALL: f64 = 1.92;

/// The posterior of the count of a pool whose ploidy is known, from the prior and the likelihood of
/// each of its levels. Where those are too coarse for it, it is looked at more closely.
pub fn counted(
    levels: &Levels,
    priors: &[f64],
    likelihoods: &[f32],
    terms: &[Term],
    imbalance: f64,
) -> Estimate {
    let ploidy = levels.copies.steps();
    let masses: Vec<f64> =
        priors.iter().zip(likelihoods).map(|(prior, &likelihood)| prior * f64::from(likelihood)).collect();
    let peak = PEAKED * masses.iter().sum::<f64>();
    if levels.ranges.iter().zip(&masses).all(|(range, &mass)| range.len() == 1 || mass <= peak) {
        return summarise(&levels.ranges, &masses, ploidy);
    }
    let floor = 1e-5 * masses.iter().copied().fold(0.0, f64::max);
    let likely = || {
        levels
            .ranges
            .iter()
            .zip(priors)
            .zip(&masses)
            .filter(|(_, mass)| **mass >= floor)
            .map(|(level, _)| level)
    };
    let counts: usize = likely().map(|(range, _)| range.len()).sum();
    let step = counts.div_ceil(MOST_POINTS - likely().count());
    let (mut ranges, mut masses) = (Vec::with_capacity(MOST_POINTS), Vec::with_capacity(MOST_POINTS));
    for (level, prior) in likely() {
        for start in level.clone().step_by(step) {
            let range = start..level.end.min(start + step as u32);
            masses.push(prior * range.len() as f64 / level.len() as f64);
            ranges.push(range);
        }
    }
    let grid = Grid::new(ranges.iter().map(|range| {
        let share = middle(range) / f64::from(ploidy);
        let gap = (range.len() - 1) as f64 / f64::from(ploidy) / 2.0;
        (share, imbalance_variance(share, ploidy, imbalance) + gap * gap)
    }));
    let mut likelihoods = [0.0; MOST_POINTS];
    curve::evaluate(terms, &grid, &mut likelihoods);
    masses.iter_mut().zip(likelihoods).for_each(|(mass, likelihood)| *mass *= f64::from(likelihood));
    summarise(&ranges, &masses, ploidy)
}

fn middle(range: &Range<u32>) -> f64 {
    f64::from(range.start + range.end - 1) / 2.0
}

fn summarise(ranges: &[Range<u32>], masses: &[f64], ploidy: u32) -> Estimate {
    let total = masses.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let (mut mean, mut below, mut interval, mut best) = (0.0, 0.0, [0, 0], (0, 0.0));
    for (range, mass) in ranges.iter().zip(masses) {
        let chance = mass / total;
        mean += chance * middle(range);
        for (end, tail) in interval.iter_mut().zip([TAIL, 1.0 - TAIL]) {
            if (below..below + chance).contains(&tail) {
                *end =
                    (range.start + ((tail - below) / chance * range.len() as f64) as u32).min(range.end - 1);
            }
        }
        below += chance;
        if chance / range.len() as f64 > best.1 {
            best = (middle(range) as u32, chance / range.len() as f64);
        }
    }
    let (frequency, [low, high]) =
        (mean / f64::from(ploidy), interval.map(|count| f64::from(count) / f64::from(ploidy)));
    let genotype = Genotype { copies: best.0, confidence: Some(best.1) };
    Estimate { frequency, interval: [low.min(frequency), high.max(frequency)], genotype: Some(genotype) }
}

/// The most likely share, net of errors, and its likelihood-ratio interval.
pub fn continuous(terms: &[Term], peak: Peak) -> Estimate {
    let is_inside = |share| curve::height(terms, share) >= peak.height - FALL;
    let edge = |limit: f64| {
        let (mut inside, mut outside) = (peak.share, limit);
        if is_inside(limit) {
            return limit;
        }
        for _ in 0..22 {
            let middle = (inside + outside) / 2.0;
            *(if is_inside(middle) { &mut inside } else { &mut outside }) = middle;
        }
        outside
    };
    Estimate { frequency: peak.share, interval: [edge(0.0), edge(1.0)], genotype: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_continuous_interval_is_the_binomial_one() {
        let terms = [Term { count: 100.0, slope: 1e7 }, Term { count: 9900.0, slope: -1.0 + 1e-6 }];
        let estimate = continuous(&terms, curve::peak(&terms));
        // Clopper and Pearson give 0.00814 to 0.01215.
        assert!(
            (estimate.interval[0] - 0.00814).abs() < 1e-4 && (estimate.interval[1] - 0.01215).abs() < 1e-4
        );
    }

    #[test]
    fn a_posterior_is_summarised_by_mean_mode_and_tails() {
        let estimate = summarise(&[0..1, 1..2, 2..3, 3..4, 4..5], &[0.02, 0.28, 0.6, 0.09, 0.01], 4);
        assert!((estimate.frequency - 1.79 / 4.0).abs() < 1e-12);
        assert_eq!(estimate.interval, [0.25, 0.75]);
        assert_eq!(estimate.genotype.unwrap().copies, 2);
    }

    #[test]
    fn an_interval_may_end_inside_a_range() {
        assert_eq!(summarise(&[0..500, 500..1000], &[1.0, 1.0], 1000).interval, [0.025, 0.975]);
    }
}
