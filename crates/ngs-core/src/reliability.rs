//! Promised against observed error: whether a quality can be believed.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use crate::{
    phred,
    plot::{Chart, Mark},
};

/// Outcomes of calls, by the whole part of their Phred quality.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reliability(BTreeMap<u32, Band>);

/// The calls in a range of qualities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Band {
    /// The range's lowest quality.
    pub from: u32,
    /// The number of calls.
    pub calls: u64,
    /// The number of wrong ones that their qualities promise.
    pub promised: f64,
    /// The number that were wrong.
    pub wrong: u64,
}

impl Band {
    /// The Phred value of the promised error rate.
    pub fn promised_quality(&self) -> f64 {
        phred::from_error(self.promised / self.calls as f64)
    }

    /// The Phred value of the observed error rate, counting half an error where there was none.
    pub fn observed_quality(&self) -> f64 {
        phred::from_error((self.wrong as f64).max(0.5) / self.calls as f64)
    }

    /// Whether enough errors were promised or seen to compare the two.
    pub fn can_be_judged(&self) -> bool {
        self.promised.max(self.wrong as f64) >= 3.0
    }

    fn absorb(&mut self, other: &Self) {
        self.calls += other.calls;
        self.promised += other.promised;
        self.wrong += other.wrong;
    }
}

impl Reliability {
    /// Qualities above this share one bin.
    const HIGHEST: f64 = 1000.0;

    /// Records one call.
    pub fn add(&mut self, quality: f64, is_wrong: bool) {
        self.add_many(quality, 1, is_wrong.into());
    }

    /// Records calls of one quality. In a hot loop, count in an array first.
    pub fn add_many(&mut self, quality: f64, calls: u64, wrong: u64) {
        let (from, promised) =
            (quality.min(Self::HIGHEST) as u32, calls as f64 * phred::to_error(quality.max(0.0)));
        self.0.entry(from).or_default().absorb(&Band { from, calls, promised, wrong });
    }

    /// Adds the calls of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&from, band)| self.0.entry(from).or_default().absorb(band));
    }

    /// The bands that start at each of the rising `edges`, without the empty ones.
    pub fn bands(&self, edges: &[u32]) -> Vec<Band> {
        let band = |(index, &from): (usize, &u32)| {
            let mut band = Band { from, ..Band::default() };
            let end = edges.get(index + 1).copied().unwrap_or(u32::MAX);
            self.0.range(from..end).for_each(|(_, bin)| band.absorb(bin));
            band
        };
        edges.iter().enumerate().map(band).filter(|band| band.calls > 0).collect()
    }

    /// Bands five qualities wide, and one from 60 up.
    pub fn bands_of_five(&self) -> Vec<Band> {
        self.bands(&Vec::from_iter((0..=60).step_by(5)))
    }

    /// The mean gap in Phred between promise and outcome, over the bands that can be judged. Both
    /// count as 40 above that, where base qualities stop.
    pub fn calibration_error(&self) -> Option<f64> {
        let judged: Vec<_> = self.bands_of_five().into_iter().filter(Band::can_be_judged).collect();
        let gap = |band: &Band| (band.promised_quality().min(40.0) - band.observed_quality().min(40.0)).abs();
        let calls: f64 = judged.iter().map(|band| band.calls as f64).sum();
        (calls > 0.0).then(|| judged.iter().map(|band| gap(band) * band.calls as f64).sum::<f64>() / calls)
    }

    /// Observed against promised quality for named sets of calls, with the ideal diagonal.
    pub fn chart<'a>(title: &str, sets: impl IntoIterator<Item = (&'a str, &'a Self)>) -> Chart {
        let (mut chart, mut highest) = (Chart::new(title, "promised quality", "observed quality"), 10.0_f64);
        for (name, set) in sets {
            let judged = set.bands_of_five().into_iter().filter(Band::can_be_judged);
            let points: Vec<_> =
                judged.map(|band| (band.promised_quality().min(70.0), band.observed_quality())).collect();
            highest = points.iter().fold(highest, |highest, point| highest.max(point.0));
            chart = chart.series(name, Mark::LineAndPoints, points);
        }
        chart.series("", Mark::Guide, [(0.0, 0.0), (highest, highest)])
    }
}

/// A table for a terminal, in bands of ten.
impl fmt::Display for Reliability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "{:>8} {:>10} {:>16} {:>12}",
            "quality", "calls", "errors promised", "errors seen"
        )?;
        for Band { from, calls, promised, wrong } in self.bands(&[0, 10, 20, 30, 40, 50, 60]) {
            let range = if from == 60 { "60+".to_owned() } else { format!("{from}-{}", from + 9) };
            writeln!(formatter, "{range:>8} {calls:>10} {promised:>16.1} {wrong:>12}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_times_the_promised_errors_is_ten_phred_off() {
        let mut table = Reliability::default();
        table.add_many(30.0, 10_000, 100);
        table.add(55.0, false);
        assert!((table.calibration_error().unwrap() - 10.0).abs() < 1e-9);
        assert_eq!(table.bands(&[0, 20])[0].calls, 10_001);
    }
}
