//! From a method's own doubt to a quality that control reads bear out.

use ngs_core::phred;
use serde::{Deserialize, Serialize};

/// Steps of the table in each Phred unit.
pub const STEPS_A_PHRED: f32 = 2.0;
pub const STEPS: usize = 128;
/// The lowest quality of a base that was seen, as in Illumina's files.
pub const LOWEST: u8 = 2;
/// Errors made before sequencing cannot be seen in the light, and are commoner than this.
const HIGHEST: u8 = 45;
/// The most that is promised on a method's own word.
const HIGHEST_UNCHECKED: u8 = 35;
/// And on planted bases, which cannot show that a whole cluster was mistaken.
pub const HIGHEST_PLANTED: u8 = 40;
/// Neighbouring steps are pooled until they hold this many errors.
const ENOUGH_ERRORS: f64 = 40.0;
/// The best pool's errors are counted this many standard errors high.
const CAUTION: f64 = 1.5;

/// How the call of one known base turned out, by a learner that never saw it.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub fold: usize,
    pub cycle: usize,
    /// The method's own chance of being wrong.
    pub doubt: f32,
    pub is_wrong: bool,
}

/// The quality for each step of a method's own Phred scale.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration(Vec<u8>);

impl Calibration {
    /// Takes the method at its word, up to a modest quality.
    pub fn unchecked() -> Self {
        Self((0..STEPS).map(|step| phred::rounded(doubt_at(step), HIGHEST_UNCHECKED).max(LOWEST)).collect())
    }

    /// Promises no fewer errors than one in the `bases` that were learned from.
    pub fn backed_by(self, bases: usize) -> Self {
        self.at_most(phred::rounded(1.0 / bases as f64, HIGHEST).max(LOWEST))
    }

    pub fn at_most(self, highest: u8) -> Self {
        Self(self.0.into_iter().map(|quality| quality.min(highest)).collect())
    }

    /// Pools steps until each pool has enough errors and fewer than the one before, and joins the
    /// pools' observed qualities by straight lines.
    pub fn fit<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Self {
        let (mut steps, doubts): (_, [f64; STEPS]) =
            ([Pool::default(); STEPS], std::array::from_fn(doubt_at));
        for outcome in outcomes {
            let step = step_of(outcome.doubt);
            steps[step].add(Pool { calls: 1.0, promised: doubts[step], wrong: outcome.is_wrong.into() });
        }
        let mut pools: Vec<Pool> = Vec::new();
        for mut pool in steps.into_iter().filter(|pool| pool.calls > 0.0) {
            while let Some(last) =
                pools.pop_if(|last| last.wrong < ENOUGH_ERRORS || last.is_surely_as_good_as(&pool))
            {
                pool.add(last);
            }
            pools.push(pool);
        }
        // The best calls' errors are few and come in clumps, and reads too poor to place hide some.
        if let Some(best) = pools.last_mut() {
            best.wrong += CAUTION * best.wrong.sqrt();
        }
        let knots: Vec<[f64; 2]> = pools.iter().map(Pool::knot).collect();
        let mut floor = LOWEST;
        let rising = |step: usize| {
            floor = floor.max(interpolate(&knots, phred::from_error(doubt_at(step))).round() as u8);
            floor
        };
        let qualities: Vec<u8> = (0..STEPS).map(rising).collect();
        // The lines guess where errors are rare, so promise no more than the best calls together have shown.
        let is_shown = |&quality: &u8| {
            let mut best = Pool::default();
            steps
                .iter()
                .zip(&qualities)
                .filter(|(_, own)| **own >= quality)
                .for_each(|(step, _)| best.add(*step));
            phred::rounded((best.wrong + 0.5) / best.calls, HIGHEST) >= quality
        };
        let highest = (LOWEST..=HIGHEST).rev().find(is_shown).unwrap_or(LOWEST);
        Self(qualities).at_most(highest)
    }

    /// Whether a stored table has a quality that can be written for each step.
    pub fn is_whole(&self) -> bool {
        self.0.len() == STEPS && self.0.iter().all(|&quality| quality <= HIGHEST)
    }

    #[inline]
    pub fn at(&self, step: usize) -> u8 {
        self.0.get(step).copied().unwrap_or(LOWEST)
    }

    pub fn quality(&self, doubt: f32) -> u8 {
        self.at(step_of(doubt))
    }
}

/// The calls of neighbouring steps.
#[derive(Clone, Copy, Default)]
struct Pool {
    calls: f64,
    promised: f64,
    wrong: f64,
}

impl Pool {
    fn add(&mut self, other: Self) {
        *self = Self {
            calls: self.calls + other.calls,
            promised: self.promised + other.promised,
            wrong: self.wrong + other.wrong,
        };
    }

    fn is_surely_as_good_as(&self, next: &Self) -> bool {
        next.wrong >= ENOUGH_ERRORS && self.wrong * next.calls <= next.wrong * self.calls
    }

    /// The promised and the observed quality. No errors count as at most half of one.
    fn knot(&self) -> [f64; 2] {
        let wrong = if self.wrong > 0.0 { self.wrong } else { self.promised.min(0.5) };
        [self.promised, wrong].map(|errors| phred::from_error(errors / self.calls))
    }
}

/// The line through `knots`, which goes on past the last as steeply as it last rose, at most one for one.
fn interpolate(knots: &[[f64; 2]], at: f64) -> f64 {
    let slope = |[from, to]: &[[f64; 2]; 2]| (to[1] - from[1]) / (to[0] - from[0]);
    match knots.partition_point(|knot| knot[0] < at) {
        0 => knots.first().map_or(at, |first| at * first[1] / first[0]),
        after => {
            let (from, next) = (knots[after - 1], knots[after - 1..].first_chunk());
            let onward = || knots.last_chunk().map_or(1.0, slope).clamp(0.0, 1.0);
            from[1] + (at - from[0]) * next.map_or_else(onward, slope)
        }
    }
}

fn step_of(doubt: f32) -> usize {
    ((phred::from_error(doubt.into()) as f32 * STEPS_A_PHRED) as usize).min(STEPS - 1)
}

fn doubt_at(step: usize) -> f64 {
    phred::to_error((step as f64 + 0.5) / f64::from(STEPS_A_PHRED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overconfident_method_is_brought_down_to_what_is_seen() {
        let outcome = |doubt, is_wrong| Outcome { fold: 0, cycle: 0, doubt, is_wrong };
        let outcomes: Vec<_> =
            (0..20_000).flat_map(|n| [outcome(0.1, n % 10 == 0), outcome(1e-4, n % 100 == 0)]).collect();
        let calibration = Calibration::fit(outcomes.iter());
        assert_eq!([calibration.quality(0.1), calibration.quality(1e-4)], [10, 20]);
    }
}
