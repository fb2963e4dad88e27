//! Qtip's measures of ranking and calibration.
//!
//! Alignments are taken from high MAPQ to low. Those with equal MAPQ form a stratum and share its cost
//! evenly, so their order does not matter.

use ngs_core::phred;

/// The alignments with one MAPQ, each counted by its weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stratum {
    pub mapq: u8,
    pub all: f64,
    pub wrong: f64,
}

impl Stratum {
    fn squared_error(&self) -> f64 {
        self.wrong * squared_error(self.mapq, true)
            + (self.all - self.wrong) * squared_error(self.mapq, false)
    }
}

/// The squared difference between what a MAPQ promises and what happened.
pub fn squared_error(mapq: u8, wrong: bool) -> f64 {
    (phred::to_error(mapq.into()) - f64::from(wrong)).powi(2)
}

/// Alignments and wrong alignments at each MAPQ.
#[derive(Clone, Debug)]
pub struct Tally(Vec<Stratum>);

impl Default for Tally {
    fn default() -> Self {
        Self((0..=u8::MAX).map(|mapq| Stratum { mapq, ..Default::default() }).collect())
    }
}

impl Tally {
    pub fn add(&mut self, mapq: u8, wrong: bool, weight: f64) {
        let stratum = &mut self.0[usize::from(mapq)];
        stratum.all += weight;
        stratum.wrong += weight * f64::from(wrong);
    }

    /// The strata that are not empty, from high MAPQ to low.
    pub fn strata(&self) -> impl Iterator<Item = &Stratum> {
        self.0.iter().rev().filter(|stratum| stratum.all > 0.0)
    }

    pub fn all(&self) -> f64 {
        self.strata().fold(0.0, |sum, stratum| sum + stratum.all)
    }

    pub fn wrong(&self) -> f64 {
        self.strata().fold(0.0, |sum, stratum| sum + stratum.wrong)
    }

    /// The area under the running count of wrong alignments.
    fn area(&self) -> f64 {
        let (mut area, mut seen) = (0.0, 0.0);
        for Stratum { all, wrong, .. } in self.strata() {
            area += all * seen + wrong * (all + 1.0) / 2.0;
            seen += wrong;
        }
        area
    }

    fn squared_error(&self) -> f64 {
        self.strata().map(Stratum::squared_error).sum()
    }

    /// The running total of `cost` over the first `rank` alignments.
    fn running(&self, rank: f64, cost: fn(&Stratum) -> f64) -> f64 {
        let (mut total, mut left) = (0.0, rank);
        for stratum in self.strata() {
            total += cost(stratum) * (left / stratum.all).clamp(0.0, 1.0);
            left -= stratum.all;
        }
        total
    }

    /// The ranks at which strata end.
    fn boundaries(&self) -> impl Iterator<Item = f64> {
        self.strata().scan(0.0, |rank, stratum| {
            *rank += stratum.all;
            Some(*rank)
        })
    }
}

/// The same alignments under the aligner's MAPQ and under ours. In every measure, negative is better.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub old: Tally,
    pub new: Tally,
}

impl Comparison {
    pub fn add(&mut self, old: u8, new: u8, wrong: bool, weight: f64) {
        self.old.add(old, wrong, weight);
        self.new.add(new, wrong, weight);
    }

    /// The relative change in area under the running count of wrong alignments, in percent.
    pub fn rca(&self) -> Option<f64> {
        percent_change(self.old.area(), self.new.area())
    }

    /// The relative change in the sum of squared errors, in percent.
    pub fn rce(&self) -> Option<f64> {
        percent_change(self.old.squared_error(), self.new.squared_error())
    }

    /// The RCE of the best renaming of the aligner's values, chosen knowing the truth.
    pub fn rce_of_renaming(&self) -> Option<f64> {
        let best = |stratum: &Stratum| {
            (0..=60).map(|mapq| Stratum { mapq, ..*stratum }.squared_error()).fold(f64::INFINITY, f64::min)
        };
        percent_change(self.old.squared_error(), self.old.strata().map(best).sum())
    }

    /// The cumulative incorrect difference, at every rank where the curve bends.
    pub fn cid(&self) -> Vec<(f64, f64)> {
        self.difference(|stratum| stratum.wrong)
    }

    /// The cumulative squared error difference, likewise.
    pub fn csed(&self) -> Vec<(f64, f64)> {
        self.difference(Stratum::squared_error)
    }

    fn difference(&self, cost: fn(&Stratum) -> f64) -> Vec<(f64, f64)> {
        let mut ranks: Vec<f64> = self.old.boundaries().chain(self.new.boundaries()).chain([0.0]).collect();
        ranks.sort_by(f64::total_cmp);
        ranks.dedup();
        ranks
            .into_iter()
            .map(|rank| (rank, self.new.running(rank, cost) - self.old.running(rank, cost)))
            .collect()
    }
}

fn percent_change(old: f64, new: f64) -> Option<f64> {
    (old > 0.0).then(|| 100.0 * (new - old) / old)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_worked_by_hand() {
        // The aligner ties four alignments at 10, one of them wrong; we put that one last, at 0.
        let mut comparison = Comparison::default();
        comparison.add(10, 0, true, 1.0);
        (0..3).for_each(|_| comparison.add(10, 20, false, 1.0));
        // Running counts are 1/4, 2/4, 3/4, 1 against 0, 0, 0, 1.
        assert_eq!(comparison.rca(), Some(-60.0));
        assert_eq!(comparison.cid(), [(0.0, 0.0), (3.0, -0.75), (4.0, 0.0)]);
        assert!((comparison.rce().unwrap() - 100.0 * (0.0003 - 0.84) / 0.84).abs() < 1e-9);
        assert!((comparison.csed()[2].1 - (0.0003 - 0.84)).abs() < 1e-9);
        assert!((comparison.rce_of_renaming().unwrap() - 100.0 * (0.75 - 0.84) / 0.84).abs() < 0.01);
    }
}
