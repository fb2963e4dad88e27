//! The prior on the pools' allele counts, and the sum over all of them.
//!
//! METHOD: given a population frequency and how much pools differ, their counts are independent.
//! Summing over a fixed grid of those two costs time linear in the pools, whatever their ploidy.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use multiversion::multiversion;

use super::curve::Grid;

/// Upper edges of the bands of population frequency whose weights are learned.
const BAND_EDGES: [f64; BANDS] =
    [0.003, 0.01, 0.03, 0.1, 0.2, 0.32, 0.45, 0.58, 0.72, 0.85, 0.95, 0.9999, 1.0];
pub const BANDS: usize = 13;
/// The first bands, whose alleles are often too rare to be seen.
pub const RARE_BANDS: usize = 4;
/// Pools are samples of one population, of related ones, or have alleles of their own (Wright's F).
const DIVERGENCES: [f64; 3] = [0.0, 0.05, 0.4];
pub const KINSHIPS: usize = DIVERGENCES.len();
/// Keeps products of priors and likelihoods clear of subnormal numbers.
const SMALLEST_PRIOR: f64 = 1e-18;
const SMALLEST_LIKELIHOOD: f32 = 1e-18;

/// The points that are summed at once, which is what fits in a CPU's registers.
const BLOCK: usize = 32;

/// A value for each point of the population grid, and zeros to fill the last block.
type Row = Vec<[f32; BLOCK]>;

fn blank_row(points: usize) -> Row {
    vec![[0.0; BLOCK]; points.div_ceil(BLOCK)]
}

/// One value for each band of frequency and degree of kinship.
pub type Spectrum = [[f64; KINSHIPS]; BANDS];

/// How the share of an allele in a pool can vary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Copies {
    /// In steps of one chromosome out of this many.
    Counted(u32),
    /// Freely, down to one part in this many.
    Continuous(u32),
}

impl Copies {
    pub fn steps(self) -> u32 {
        let (Self::Counted(steps) | Self::Continuous(steps)) = self;
        steps
    }

    pub fn ploidy(self) -> Option<u32> {
        if let Self::Counted(ploidy) = self { Some(ploidy) } else { None }
    }

    /// The chromosomes of all the pools, and at least one.
    pub fn total(pools: &[Self]) -> f64 {
        pools.iter().map(|copies| f64::from(copies.steps())).sum::<f64>().max(1.0)
    }
}

/// The allele counts of a pool, in ranges narrow enough to be treated as one value.
#[derive(Debug)]
pub struct Levels {
    pub copies: Copies,
    /// The first holds only 0, and the last only the ploidy.
    pub ranges: Vec<Range<u32>>,
    pub grid: Grid,
    /// For each level, its probability at each point of the population grid.
    priors: Vec<Row>,
}

/// The variance of an allele's share of the reads when individuals' amounts vary by `imbalance`.
pub fn imbalance_variance(share: f64, ploidy: u32, imbalance: f64) -> f64 {
    share * (1.0 - share) * imbalance * imbalance / f64::from(ploidy.max(1))
}

impl Levels {
    fn new(copies: Copies, imbalance: f64, points: &[Point]) -> Self {
        let steps = copies.steps();
        let total = f64::from(steps.max(1));
        let mut ranges = vec![Range { start: 0, end: 1 }];
        while let start = ranges[ranges.len() - 1].end
            && start <= steps
        {
            let share = f64::from(start) / total;
            let width = (0.3 * share).min(0.09 * (share * (1.0 - share)).sqrt()) * total;
            ranges.push(start..(start + width as u32).min(steps).max(start + 1));
        }
        let grid = Grid::new(ranges.iter().map(|range| {
            let share = f64::from(range.start + range.end - 1) / 2.0 / total;
            let gap = (range.len() as f64 / total / 2.0).powi(2);
            let variance = match copies {
                // The lowest level must not reach down into the errors.
                Copies::Continuous(_) if range.start == 1 => gap / 6.0,
                Copies::Continuous(_) => gap,
                Copies::Counted(_) if range.len() == 1 => imbalance_variance(share, steps, imbalance),
                Copies::Counted(_) => imbalance_variance(share, steps, imbalance) + gap,
            };
            (share, variance)
        }));
        let mut priors = vec![blank_row(points.len()); ranges.len()];
        for (index, point) in points.iter().enumerate() {
            let masses = beta_binomial(steps, point.frequency, DIVERGENCES[point.kinship]);
            for (prior, range) in priors.iter_mut().zip(&ranges) {
                let mass: f64 = masses[range.start as usize..range.end as usize].iter().sum();
                prior.as_flattened_mut()[index] = mass.max(SMALLEST_PRIOR) as f32;
            }
        }
        Self { copies, ranges, grid, priors }
    }

    /// The likelihood of a pool at each point, from its counts above zero only.
    fn carried(&self, likelihoods: &[f32], sums: &mut Row) {
        weighted_sum(&self.priors[1..], &likelihoods[1..], sums);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn weighted_sum(rows: &[Row], weights: &[f32], sums: &mut Row) {
    for (block, target) in sums.iter_mut().enumerate() {
        let mut sums = [0.0; BLOCK];
        for (row, &weight) in rows.iter().zip(weights).filter(|(_, weight)| **weight > SMALLEST_LIKELIHOOD) {
            sums.iter_mut().zip(&row[block]).for_each(|(sum, value)| *sum += weight * value);
        }
        *target = sums;
    }
}

/// Multiplies in a pool. At each point, it has the allele with the likelihood `carried`, and lacks it
/// with its prior times the likelihood `lacking`.
#[multiversion(targets("x86_64+avx2"))]
fn add_pool(joint: &mut Joint, carried: &[f32], priors: &[f32], lacking: f64) {
    let states = joint.present.iter_mut().zip(&mut joint.absent);
    for ((present, absent), (&carried, &prior)) in states.zip(carried.iter().zip(priors)) {
        let (carried, lacking) = (f64::from(carried), f64::from(prior) * lacking);
        *present = *present * (carried + lacking) + *absent * carried;
        *absent *= lacking;
    }
}

/// The probability of each count from 0 to `trials`.
fn beta_binomial(trials: u32, mean: f64, divergence: f64) -> Vec<f64> {
    if mean >= 1.0 {
        return (0..=trials).map(|count| f64::from(count == trials)).collect();
    }
    let (trials, step) = (f64::from(trials), divergence / (1.0 - divergence));
    let mut masses = vec![0.0];
    for count in 0..trials as usize {
        let (done, left) = (count as f64, trials - count as f64);
        let ratio = left / (done + 1.0) * (mean + done * step) / (1.0 - mean + (left - 1.0) * step);
        masses.push(masses[count] + ratio.ln());
    }
    let top = masses.iter().copied().fold(f64::MIN, f64::max);
    masses.iter_mut().for_each(|mass| *mass = (*mass - top).exp());
    let total: f64 = masses.iter().sum();
    masses.iter().map(|mass| mass / total).collect()
}

#[derive(Clone, Copy, Debug)]
struct Point {
    frequency: f64,
    band: usize,
    kinship: usize,
    /// Scaled so that, within a band and kinship, alleles that some pool has add up to one.
    weight: f64,
}

/// The pools of one set of ploidies.
#[derive(Debug)]
pub struct Population {
    pub pools: Vec<Arc<Levels>>,
    pub chromosomes: f64,
    points: Vec<Point>,
    /// Each band's share of the alleles under neutral evolution.
    pub neutral: [f64; BANDS],
}

/// The probability of all the pools' reads at each point of the population grid.
#[derive(Debug, Default)]
pub struct Joint {
    /// With the allele in some pool.
    present: Vec<f64>,
    /// With the allele in none.
    absent: Vec<f64>,
    /// The logarithm of the unit of both.
    pub scale: f64,
}

impl Population {
    pub fn new(copies: &[Copies], imbalance: f64) -> Self {
        let chromosomes = Copies::total(copies);
        let mut points = Vec::new();
        let mut low = 0.2 / chromosomes;
        while low < 1.0 {
            let high = (2.0 * low).min(low + 0.13 * (low * (1.0 - low)).sqrt().max(0.1)).min(1.0);
            points.extend(Point::all((low + high) / 2.0, (high / low).ln()));
            low = high;
        }
        points.extend(Point::all(1.0, 0.1));

        let mut shared = BTreeMap::new();
        let mut levels = |copies| {
            Arc::clone(
                shared.entry(copies).or_insert_with(|| Arc::new(Levels::new(copies, imbalance, &points))),
            )
        };
        let pools: Vec<_> = copies.iter().map(|&copies| levels(copies)).collect();
        let mut totals = Spectrum::default();
        for (index, point) in points.iter().enumerate() {
            let absent: f64 =
                pools.iter().map(|pool| f64::from(pool.priors[0].as_flattened()[index])).product();
            totals[point.band][point.kinship] += point.weight * (1.0 - absent).max(1e-9);
        }
        points.iter_mut().for_each(|point| point.weight /= totals[point.band][point.kinship]);
        let all: f64 = totals.iter().map(|band| band[0]).sum();
        Self { pools, chromosomes, points, neutral: totals.map(|band| band[0] / all) }
    }

    /// Multiplies the pools, each given as the likelihoods of its levels.
    pub fn combine<'a>(&self, likelihoods: impl Iterator<Item = &'a [f32]>) -> Joint {
        let size = self.points.len();
        let mut joint = Joint { present: vec![0.0; size], absent: vec![1.0; size], scale: 0.0 };
        let mut carried = blank_row(size);
        for (index, (levels, likelihoods)) in self.pools.iter().zip(likelihoods).enumerate() {
            levels.carried(likelihoods, &mut carried);
            add_pool(
                &mut joint,
                carried.as_flattened(),
                levels.priors[0].as_flattened(),
                likelihoods[0].into(),
            );
            if index % 8 == 7 {
                joint.rescale();
            }
        }
        joint
    }

    /// The likelihood that the allele is present, for each band and kinship, in the joint's unit.
    pub fn spectrum(&self, joint: &Joint) -> Spectrum {
        let mut spectrum = Spectrum::default();
        for (point, present) in self.points.iter().zip(&joint.present) {
            spectrum[point.band][point.kinship] += point.weight * present;
        }
        spectrum
    }

    /// The posterior over the population grid, given the weights of bands and kinships.
    pub fn posterior(&self, joint: &Joint, weights: &Spectrum) -> Frequencies {
        let priors = self.points.iter().map(|point| point.weight * weights[point.band][point.kinship]);
        let masses = priors.zip(joint.present.iter().zip(&joint.absent));
        let masses = masses.map(|(prior, (present, absent))| (prior * (present + absent), prior * absent));
        let total = masses.clone().map(|(all, _)| all).sum::<f64>().max(f64::MIN_POSITIVE);
        let share =
            |(all, _): (f64, f64)| if all > SMALLEST_PRIOR * total { (all / total) as f32 } else { 0.0 };
        Frequencies {
            absent: masses.clone().map(|(_, absent)| absent).sum::<f64>() / total,
            shares: masses.map(share).collect(),
        }
    }
}

/// What all the pools say of the population.
pub struct Frequencies {
    /// The probability of each point of the grid.
    shares: Vec<f32>,
    /// That no pool has the allele.
    absent: f64,
}

impl Frequencies {
    /// The prior on one pool's levels given all the other pools, up to a constant; zero where its
    /// own `likelihoods` are. If the allele `is_present`, this pool may lack it only if another has it.
    pub fn given_others(&self, levels: &Levels, likelihoods: &[f32], is_present: bool) -> Vec<f64> {
        let mut others = blank_row(self.shares.len());
        weighted_sum(&levels.priors, likelihoods, &mut others);
        others
            .as_flattened_mut()
            .iter_mut()
            .zip(&self.shares)
            .for_each(|(own, share)| *own = share / own.max(1e-30));
        let each = levels.priors.iter().zip(likelihoods);
        let prior = |(row, &likelihood): (&Row, &f32)| {
            if likelihood > SMALLEST_LIKELIHOOD { dot(row, &others).into() } else { 0.0 }
        };
        let mut priors: Vec<f64> = each.map(prior).collect();
        if is_present && priors[0] > 0.0 {
            priors[0] = (priors[0] - self.absent / f64::from(likelihoods[0])).max(0.0);
        }
        priors
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn dot(left: &Row, right: &Row) -> f32 {
    let mut sums = [0.0; 8];
    let [left, right] = [left, right].map(|row| row.as_flattened().as_chunks::<8>().0);
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    sums.iter().sum()
}

impl Point {
    fn all(frequency: f64, weight: f64) -> impl Iterator<Item = Self> {
        let band = BAND_EDGES.partition_point(|&edge| edge < frequency);
        (0..KINSHIPS).map(move |kinship| Self { frequency, band, kinship, weight })
    }
}

impl Joint {
    fn rescale(&mut self) {
        let top = self.present.iter().chain(&self.absent).copied().fold(1e-300, f64::max);
        self.present.iter_mut().chain(&mut self.absent).for_each(|value| *value /= top);
        self.scale += top.ln();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::curve::MOST_POINTS;

    #[test]
    fn levels_tile_every_count_at_any_ploidy() {
        for ploidy in [0, 1, 2, 16, 64, 100, 1999, 2000] {
            let ranges = &Levels::new(Copies::Counted(ploidy), 0.3, &[]).ranges;
            assert!(ranges.iter().cloned().flatten().eq(0..=ploidy));
            assert!(ranges.len() < MOST_POINTS / 2 && ranges[ranges.len() - 1].len() == 1);
        }
    }

    #[test]
    fn the_sum_equals_an_enumeration_of_counts() {
        let population = Population::new(&[Copies::Counted(2), Copies::Counted(1)], 0.0);
        let (first, second) = ([0.2, 1.0, 0.1], [1.0, 0.3]);
        let joint = population.combine([&first[..], &second[..]].into_iter());
        for (point, present) in
            population.points.iter().zip(joint.present).filter(|(point, _)| point.kinship == 0)
        {
            let (p, q) = (point.frequency, 1.0 - point.frequency);
            let all = (0.2 * q * q + 2.0 * p * q + 0.1 * p * p) * (q + 0.3 * p);
            assert!((present - (all - 0.2 * q * q * q)).abs() < 1e-6);
        }
    }

    #[test]
    fn reads_that_say_nothing_have_a_likelihood_of_one() {
        let population = Population::new(&[Copies::Counted(16); 20], 0.3);
        let joint = population.combine(std::iter::repeat_n(&[1.0; 17][..], 20));
        for likelihood in population.spectrum(&joint).as_flattened() {
            assert!((likelihood * joint.scale.exp() - 1.0).abs() < 1e-3);
        }
    }
}
