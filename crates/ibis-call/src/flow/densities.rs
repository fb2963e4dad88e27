//! The chances of a homopolymer's length from its flow's value alone.

use serde::{Deserialize, Serialize};

/// Values are tabled in steps of a hundredth, up to this many bases.
const LONGEST: usize = 12;
const STEPS: usize = 100;
const BINS: usize = LONGEST * STEPS;
const ROUNDS: usize = 8;
/// A length's own values outweigh what is expected of it once there are this many.
const TRUSTED: f64 = 30.0;
/// Where counts are few, a fitted mixture fills in as if from this many flows.
const UNCOUNTED: f64 = 300.0;

/// The chances of one base less than a value's whole part, of that part, and of one and two more.
pub type Chances = [f32; 4];

/// The length that the first of a value's [`Chances`] stands for.
pub fn shortest(value: f32) -> i32 {
    i32::from(value as i16) - 1
}

/// The [`Chances`] of each value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Densities(Vec<Chances>);

/// How the values of one length scatter.
#[derive(Clone, Copy)]
struct Peak {
    share: f64,
    centre: f64,
    spread: f64,
}

impl Peak {
    /// Random sequence has a quarter as many homopolymers of each further base.
    fn expected(length: usize, spread: f64) -> Self {
        let centre = length as f64;
        Self {
            share: 0.5 * 0.25_f64.powi(length.max(1) as i32 - 1),
            centre,
            spread: spread * (0.7 + 0.3 * centre),
        }
    }

    fn normal(self, value: f64) -> f64 {
        self.share / self.spread * (-0.5 * ((value - self.centre) / self.spread).powi(2)).exp()
    }

    /// Student's t with six degrees of freedom, as real values stray further than normal ones.
    fn heavy(self, value: f64) -> f64 {
        0.383 * self.share / self.spread
            * (1.0 + ((value - self.centre) / self.spread).powi(2) / 4.0).powf(-3.5)
    }
}

impl Densities {
    /// 454's: normal around whole numbers, wider for longer runs, with the prior of random sequence.
    pub fn normal(values: impl Iterator<Item = f32>) -> Self {
        let spread = mixture(&histogram(values))[1].spread;
        Self::of(|length, bin| Peak::expected(length, spread).normal(middle(bin)))
    }

    /// A mixture whose shares, centres and spreads are fitted without labels.
    pub fn fitted(values: impl Iterator<Item = f32>) -> Self {
        let peaks = mixture(&histogram(values));
        Self::of(|length, bin| peaks[length].heavy(middle(bin)))
    }

    /// PyroBayes': the smoothed counts of the values seen with each true length.
    pub fn counted(examples: impl Iterator<Item = (f32, u8)> + Clone) -> Self {
        let peaks = mixture(&histogram(examples.clone().map(|(value, _)| value)));
        let mut counts = vec![[0.0; BINS]; peaks.len()];
        for (value, length) in examples.filter(|&(value, length)| value.max(length.into()) < LONGEST as f32) {
            counts[usize::from(length)][bin(value)] += 1.0;
        }
        Self::of(|length, bin| {
            let reach = 2 + length;
            let near = &counts[length][bin.saturating_sub(reach)..BINS.min(bin + reach + 1)];
            near.iter().sum::<f64>() / near.len() as f64
                + UNCOUNTED * peaks[length].heavy(middle(bin)) / STEPS as f64
        })
    }

    fn of(density: impl Fn(usize, usize) -> f64) -> Self {
        let chances = |bin: usize| {
            let length = |nth: usize| (bin / STEPS + nth).checked_sub(1);
            let odds =
                [0, 1, 2, 3].map(|nth| length(nth).map_or(0.0, |length| density(length, bin) + 1e-300));
            odds.map(|odd| (odd / odds.iter().sum::<f64>()) as f32)
        };
        Self((0..BINS).map(chances).collect())
    }

    pub fn is_whole(&self) -> bool {
        self.0.len() == BINS
    }

    pub fn chances(&self, value: f32) -> Chances {
        // Past the table, a value is as doubtful as one with its fraction at the table's end.
        self.0[bin(if value < LONGEST as f32 { value } else { value.fract() + (LONGEST - 1) as f32 })]
    }
}

fn bin(value: f32) -> usize {
    let whole = value as u16;
    let step = ((value - f32::from(whole)) * STEPS as f32 + 1e-3) as u16;
    (usize::from(whole) * STEPS + usize::from(step).min(STEPS - 1)).min(BINS - 1)
}

fn middle(bin: usize) -> f64 {
    (bin as f64 + 0.5) / STEPS as f64
}

fn histogram(values: impl Iterator<Item = f32>) -> Vec<f64> {
    let mut counts = vec![0.0; BINS];
    values.filter(|&value| value < LONGEST as f32).for_each(|value| counts[bin(value)] += 1.0);
    counts
}

/// Fits a peak to each length by expectation maximisation.
fn mixture(counts: &[f64]) -> Vec<Peak> {
    let total = counts.iter().sum::<f64>() + 1.0;
    let mut peaks: Vec<Peak> = (0..LONGEST + 2).map(|length| Peak::expected(length, 0.12)).collect();
    for _ in 0..ROUNDS {
        let mut sums = vec![[0.0; 3]; peaks.len()];
        for (bin, &count) in counts.iter().enumerate() {
            let (value, near) = (middle(bin), bin / STEPS..=bin / STEPS + 1);
            let all: f64 = peaks[near.clone()].iter().map(|peak| peak.heavy(value)).sum();
            for length in near {
                let (weight, off) = (count * peaks[length].heavy(value) / all, value - length as f64);
                (0..3).for_each(|power| sums[length][power] += weight * off.powi(power as i32));
            }
        }
        let single = peaks[1].spread;
        for (length, (peak, [count, first, second])) in peaks.iter_mut().zip(sums).enumerate() {
            let (expected, weight) = (Peak::expected(length, single), count + TRUSTED);
            let off = first / weight;
            let spread = ((second + TRUSTED * expected.spread.powi(2)) / weight - off * off).max(4e-4).sqrt();
            *peak = Peak {
                share: (count + TRUSTED * expected.share) / total,
                centre: expected.centre + off,
                spread,
            };
        }
    }
    peaks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_densities_move_the_threshold_to_where_the_labels_change() {
        let examples =
            (0..20_000).map(|n| (1.0 + (n % 100) as f32 / 100.0, if n % 100 < 70 { 1 } else { 2 }));
        let densities = Densities::counted(examples);
        assert!(densities.chances(1.62)[1] > 0.9 && densities.chances(1.78)[2] > 0.9);
    }
}
