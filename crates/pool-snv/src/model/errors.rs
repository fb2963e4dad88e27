//! How often an ordinary site shows an allele that is not there.

use ngs_core::dna;
use serde::{Deserialize, Serialize};

use crate::site::{Class, Indel, Strand};

/// Low-quality bases, high-quality bases and agreeing mates err in different ways.
const GROUPS: usize = 3;
/// The base read before, the true base and the base called, in the direction of reading.
const PATTERNS: usize = 64;
const SUBSTITUTIONS: usize = 16;

type PoolCounts = [[f64; SUBSTITUTIONS]; Class::COUNT];

/// A base of the training sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sighting {
    pub pool: u16,
    pub class: Class,
    /// Codes of the reference before, at and after the base.
    pub context: [u8; 3],
    pub base: u8,
}

fn group(class: Class) -> usize {
    if class.strand() == Strand::Both { 2 } else { usize::from(!class.is_low_quality()) }
}

fn pattern(class: Class, context: [u8; 3], base: u8) -> usize {
    let [before, truth, after, base] =
        [context[0], context[1], context[2], base].map(|code| usize::from(code & 3));
    if class.strand() == Strand::Reverse {
        (after << 4 | truth << 2 | base) ^ 63
    } else {
        before << 4 | truth << 2 | base
    }
}

/// Bases seen and bases wrong, away from variants.
#[derive(Clone, Debug)]
pub struct ErrorCounts {
    /// By class and pattern. A pattern without a change holds all the bases seen.
    patterns: Vec<[f64; PATTERNS]>,
    /// The same by pool, class and substitution.
    pools: Vec<PoolCounts>,
    /// Aligned bases, then stray one-base deletions, one-base insertions and longer gaps.
    pub gaps: [f64; 4],
}

impl ErrorCounts {
    pub fn new(pools: usize) -> Self {
        let pools = vec![[[0.0; SUBSTITUTIONS]; Class::COUNT]; pools];
        Self { patterns: vec![[0.0; PATTERNS]; Class::COUNT], pools, gaps: [0.0; 4] }
    }

    pub fn merge(&mut self, other: &Self) {
        let add = |sums: &mut [f64], counts: &[f64]| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count)
        };
        add(self.patterns.as_flattened_mut(), other.patterns.as_flattened());
        add(self.pools.as_flattened_mut().as_flattened_mut(), other.pools.as_flattened().as_flattened());
        add(&mut self.gaps, &other.gaps);
    }

    pub fn add(&mut self, sighting: Sighting, weight: f64) {
        let pattern = pattern(sighting.class, sighting.context, sighting.base);
        self.patterns[sighting.class.index()][pattern] += weight;
        self.pools[usize::from(sighting.pool)][sighting.class.index()][pattern % SUBSTITUTIONS] += weight;
    }
}

/// The pattern with the same context and no change.
fn unchanged(pattern: usize) -> usize {
    pattern & !3 | (pattern >> 2) & 3
}

fn changes(count: usize) -> impl Iterator<Item = usize> {
    (0..count).filter(|&pattern| unchanged(pattern) != pattern)
}

/// Errors seen over errors expected, pulled towards `prior` as if by `strength` errors.
fn shrunk(pairs: impl Iterator<Item = (f64, f64)>, prior: f64, strength: f64) -> f64 {
    let (seen, expected) = pairs.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    (seen + strength) / (expected + strength / prior)
}

/// Error rates, as a product of factors for the class, the sequence and the pool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorRates {
    classes: Vec<f32>,
    patterns: Vec<f32>,
    /// By name. Low-quality bases are left out, as their errors would hide a library's damage.
    pools: Vec<(String, [f32; SUBSTITUTIONS])>,
    /// Per base: one-base deletions, one-base insertions, longer gaps.
    gaps: [f64; 3],
}

impl ErrorRates {
    pub fn fit(counts: &ErrorCounts, pool_names: &[String]) -> Self {
        let pair = |class: Class, pattern: usize, rate: f64| {
            let row = &counts.patterns[class.index()];
            (row[pattern], row[unchanged(pattern)] * rate)
        };
        let class_rate = |class: Class| {
            let stated = class.stated_error() / 3.0 * if class.is_suspect() { 2.0 } else { 1.0 };
            shrunk(changes(PATTERNS).map(|pattern| pair(class, pattern, 1.0)), stated, 2.0).clamp(2e-6, 0.2)
        };
        let classes: Vec<f64> = Class::all().map(class_rate).collect();

        let mut patterns = vec![1.0; GROUPS * PATTERNS];
        for (index, factors) in patterns.chunks_mut(PATTERNS).enumerate() {
            let pairs = |pattern: usize| {
                let (members, classes) = (Class::all().filter(move |&class| group(class) == index), &classes);
                members.map(move |class| pair(class, pattern, classes[class.index()]))
            };
            for substitution in changes(SUBSTITUTIONS) {
                let contexts = (substitution..PATTERNS).step_by(SUBSTITUTIONS);
                let overall = shrunk(contexts.clone().flat_map(pairs), 1.0, 8.0);
                contexts.for_each(|pattern| factors[pattern] = shrunk(pairs(pattern), overall, 12.0) as f32);
            }
        }

        let pools = pool_names.iter().cloned().zip(pool_factors(&counts.pools)).collect();
        let [bases, gaps @ ..] = counts.gaps;
        let gaps = gaps.map(|seen| shrunk([(seen, bases)].into_iter(), 1e-5, 1.0));
        Self { classes: classes.iter().map(|&rate| rate as f32).collect(), patterns, pools, gaps }
    }

    /// Whether it was fitted to these pools, in any order.
    pub fn has_pools(&self, names: &[String]) -> bool {
        self.pools.len() == names.len() && self.pools.iter().all(|pool| names.contains(&pool.0))
    }

    /// The same rates for another list of pools; one that is new gets the average.
    pub fn for_pools(&self, names: &[String]) -> Self {
        let factors = |name: &String| self.pools.iter().find(|pool| pool.0 == *name).map(|pool| pool.1);
        let pools = names.iter().map(|name| (name.clone(), factors(name).unwrap_or([1.0; SUBSTITUTIONS])));
        Self { pools: pools.collect(), ..self.clone() }
    }

    /// Whether the tables of a stored model have the sizes that the code indexes, and hold rates.
    pub fn is_whole(&self) -> bool {
        let by_pool = self.pools.iter().flat_map(|pool| &pool.1);
        self.classes.len() == Class::COUNT
            && self.patterns.len() == GROUPS * PATTERNS
            && self
                .classes
                .iter()
                .chain(&self.patterns)
                .chain(by_pool)
                .all(|rate| (1e-12..1e12).contains(rate))
            && self.gaps.iter().all(|rate| (0.0..1e12).contains(rate))
    }

    /// The chance that the middle base of `context` is read as `base`.
    #[inline]
    pub fn substitution(&self, pool: usize, class: Class, context: [u8; 3], base: u8) -> f32 {
        let pattern = pattern(class, context, base);
        let rate = self.classes[class.index()] * self.patterns[group(class) * PATTERNS + pattern];
        let own = if class.is_low_quality() { 1.0 } else { self.pools[pool].1[pattern % SUBSTITUTIONS] };
        (rate * own).min(0.3)
    }

    /// The chance that a read shows `indel` for a reason other than slippage.
    pub fn indel(&self, indel: &Indel) -> f64 {
        let rate = match (indel.bases.len(), indel.is_insertion) {
            (1, false) => self.gaps[0] * indel.run as f64,
            (1, true) => self.gaps[1] * (indel.run + 1) as f64 / dna::BASES.len() as f64,
            _ => self.gaps[2] * share_of_long_gaps(indel),
        };
        rate.clamp(1e-7, 0.05)
    }
}

/// Roughly what share of the gaps over one base, at one place, are this one.
pub fn share_of_long_gaps(indel: &Indel) -> f64 {
    let length = indel.bases.len() as i32;
    let spelling =
        if indel.is_insertion && indel.run < indel.bases.len() { 0.25_f64.powi(length) } else { 1.0 };
    (0.2 * 0.7_f64.powi(length - 2) * spelling).max(2e-3)
}

/// Each pool's rate of each substitution over that of all the pools.
fn pool_factors(pools: &[PoolCounts]) -> Vec<[f32; SUBSTITUTIONS]> {
    let mut all = [[0.0; SUBSTITUTIONS]; Class::COUNT];
    for pool in pools {
        all.as_flattened_mut().iter_mut().zip(pool.as_flattened()).for_each(|(sum, &count)| *sum += count);
    }
    let all = &all;
    let factors = |pool: &PoolCounts| {
        let pairs = |change: usize| {
            Class::all().filter(|class| !class.is_low_quality()).map(move |class| {
                let (own, all, same) = (&pool[class.index()], &all[class.index()], unchanged(change));
                (own[change], all[change] * own[same] / all[same].max(1.0))
            })
        };
        let overall = shrunk(changes(SUBSTITUTIONS).flat_map(pairs), 1.0, 20.0);
        std::array::from_fn(|change| shrunk(pairs(change), overall, 30.0) as f32)
    };
    pools.iter().map(factors).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_in_one_library_is_charged_to_it_on_either_strand() {
        let [forward, reverse] =
            [Strand::Forward, Strand::Reverse].map(|strand| Class::new(strand, false, 37));
        let mut counts = ErrorCounts::new(2);
        for (pool, damaged) in [(0, 20_000.0), (1, 1_000.0)] {
            for (class, context, base) in [(forward, [0, 2, 0], 3), (reverse, [3, 1, 3], 0)] {
                counts.add(Sighting { pool, class, context, base: context[1] }, 1e7);
                counts.add(Sighting { pool, class, context, base }, damaged);
            }
        }
        let rates = ErrorRates::fit(&counts, &["old".into(), "fresh".into()])
            .for_pools(&["fresh".into(), "old".into()]);
        assert!((rates.substitution(1, reverse, [3, 1, 3], 0) / 2e-3 - 1.0).abs() < 0.05);
        assert!((rates.substitution(0, forward, [0, 2, 0], 3) / 1e-4 - 1.0).abs() < 0.05);
    }
}
