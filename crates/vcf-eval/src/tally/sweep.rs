//! The counts at every cut-off of the score.

use rustc_hash::FxHashMap;

use super::Confusion;
use crate::verdict::Score;

/// Scores are rounded down to this many digits, which bounds the number of cut-offs.
const DIGITS: i32 = 4;

/// Counts by the bits of the rounded merit, and the field.
#[derive(Clone, Debug, Default)]
pub struct Sweep(FxHashMap<Option<(u64, u8)>, Confusion>);

/// What keeping the calls at `cutoff` or better gives; with no cut-off, all are kept.
pub struct Point {
    pub cutoff: Option<Score>,
    pub confusion: Confusion,
}

impl Sweep {
    pub(super) fn at(&mut self, score: Option<Score>) -> &mut Confusion {
        self.0.entry(score.map(|score| (round_down(score.merit).to_bits(), score.field))).or_default()
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, counts)| self.0.entry(key).or_default().merge(counts));
    }

    /// From the strictest cut-off to the loosest.
    pub fn points(&self) -> Vec<Point> {
        let truths: u64 = self.0.values().map(Confusion::truths).sum();
        let score =
            |key: &Option<(u64, u8)>| key.map(|(bits, field)| Score { merit: f64::from_bits(bits), field });
        let has_calls =
            |(_, counts): &(_, &Confusion)| counts.truth_tp + counts.call_tp + counts.false_calls > 0;
        let mut levels: Vec<_> =
            self.0.iter().map(|(key, counts)| (score(key), counts)).filter(has_calls).collect();
        levels.sort_by(|a, b| b.0.partial_cmp(&a.0).expect("a merit is never NaN"));
        let mut kept = Confusion::default();
        let point = |(cutoff, counts)| {
            kept.merge(counts);
            Point { cutoff, confusion: Confusion { missed: truths - kept.truth_tp, ..kept } }
        };
        levels.into_iter().map(point).collect()
    }
}

fn round_down(merit: f64) -> f64 {
    if merit.abs() < 1e-30 {
        return 0.0;
    }
    let decimals = DIGITS - 1 - merit.abs().log10().floor() as i32;
    let scale = 10_f64.powi(decimals.abs());
    // The nudge keeps a value such as 0.29, which binary holds as slightly less.
    if decimals >= 0 {
        (merit * scale + 1e-6).floor() / scale
    } else {
        (merit / scale + 1e-6).floor() * scale
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cutoff_never_excludes_its_own_call() {
        let rounded = [0.29, 1234.9, 98_765.0, -0.123_41, 1000.0].map(super::round_down);
        assert_eq!(rounded, [0.29, 1234.0, 98_760.0, -0.1235, 1000.0]);
    }
}
