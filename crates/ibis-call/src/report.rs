//! What a run says about itself: `--stats` and `--html`.

use std::path::Path;

use anyhow::Result;
use intensity_io::tile::Role;
use ngs_core::{
    cli::Stats,
    dna::UNKNOWN,
    phred,
    plot::{Chart, Mark, Report},
    reliability::Reliability,
};
use serde::{Deserialize, Serialize};

use crate::{
    call::{Called, Flags},
    learn::{
        calibration::{Calibration, Outcome},
        sample::Found,
    },
};

const QUALITIES: usize = 64;
const MOST_MASKED_SHOWN: usize = 200;

/// Calls, and the wrong ones among them.
type Count = [u64; 2];

/// How the control bases were called in training, each without its own label.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Training {
    pub found: Found,
    by_cycle: Vec<Count>,
    by_quality: Vec<Count>,
}

/// What was called.
#[derive(Default)]
pub struct Tally {
    pub clusters: u64,
    pub failed: u64,
    pub control: u64,
    /// For each cycle, the bases of each quality. Those of no signal count as quality zero.
    qualities: Vec<[u32; QUALITIES]>,
    /// The same for template bases alone, and the errors promised in each cycle, over all areas.
    template: Vec<u64>,
    promised: Vec<f64>,
}

impl Training {
    pub fn new(found: Found, outcomes: &[Outcome], calibrations: &[Calibration], cycles: usize) -> Self {
        let (mut by_cycle, mut by_quality) = (vec![[0; 2]; cycles], vec![[0; 2]; QUALITIES]);
        for outcome in outcomes {
            let quality = usize::from(calibrations[outcome.fold].quality(outcome.doubt));
            for count in [&mut by_cycle[outcome.cycle], &mut by_quality[quality]] {
                *count = [count[0] + 1, count[1] + u64::from(outcome.is_wrong)];
            }
        }
        Self { found, by_cycle, by_quality }
    }

    /// Whether stored counts are ones that training can give, so that no sum of them overflows.
    pub fn is_whole(&self) -> bool {
        let is_count = |&[calls, wrong]: &Count| wrong <= calls && calls <= u64::from(u32::MAX);
        self.by_quality.len() == QUALITIES && self.by_cycle.iter().chain(&self.by_quality).all(is_count)
    }

    /// The percentage of control bases that were wrong; none if the model trained itself.
    pub fn error_percent(&self) -> Option<f64> {
        percent([0, 1].map(|column| self.by_cycle.iter().map(|count| count[column]).sum()))
    }

    fn reliability(&self) -> Reliability {
        let mut reliability = Reliability::default();
        for (quality, &[calls, wrong]) in self.by_quality.iter().enumerate().filter(|(_, count)| count[0] > 0)
        {
            reliability.add_many(quality as f64, calls, wrong);
        }
        reliability
    }

    fn error_by_cycle(&self) -> Vec<Option<f64>> {
        self.by_cycle.iter().copied().map(percent).collect()
    }
}

fn percent([all, some]: Count) -> Option<f64> {
    (all > 0).then(|| 100.0 * some as f64 / all as f64)
}

impl Tally {
    /// Counts an area's clusters and, if `in_full`, its qualities.
    pub fn add(&mut self, called: &Called, in_full: bool) {
        self.clusters += called.clusters.len() as u64;
        self.failed += called.clusters.iter().filter(|(_, flags)| !flags.has_passed).count() as u64;
        self.control += called.clusters.iter().filter(|(_, flags)| flags.is_control).count() as u64;
        if !in_full {
            return;
        }
        let cycles = called.tile.cycles.len();
        self.qualities.clear();
        self.qualities.resize(cycles, [0; QUALITIES]);
        for (codes, qualities) in (0..called.clusters.len()).map(|nth| called.row(nth)) {
            for ((counts, &code), &quality) in self.qualities.iter_mut().zip(codes).zip(qualities) {
                counts[if code == UNKNOWN { 0 } else { usize::from(quality) % QUALITIES }] += 1;
            }
        }
        self.promised.resize(cycles, 0.0);
        self.template.resize(QUALITIES, 0);
        let errors: [f64; QUALITIES] = std::array::from_fn(|quality| phred::to_error(quality as f64));
        for (promised, counts) in self.promised.iter_mut().zip(&self.qualities) {
            *promised +=
                counts.iter().zip(errors).map(|(&count, error)| f64::from(count) * error).sum::<f64>();
        }
        for cycle in called.tile.layout.structure.reads(Role::Template).flatten() {
            self.template
                .iter_mut()
                .zip(self.qualities[cycle])
                .for_each(|(sum, count)| *sum += u64::from(count));
        }
    }

    /// Counts a read that belongs to no tile.
    pub fn add_read(&mut self, flags: Flags, qualities: &[u8]) {
        self.clusters += 1;
        self.failed += u64::from(!flags.has_passed);
        self.control += u64::from(flags.is_control);
        self.template.resize(QUALITIES, 0);
        qualities.iter().for_each(|&quality| self.template[usize::from(quality) % QUALITIES] += 1);
    }

    fn promised_by_cycle(&self) -> Vec<f64> {
        self.promised.iter().map(|errors| 100.0 * errors / self.clusters as f64).collect()
    }
}

/// The figures that head both reports, without those that were not measured.
fn summary(training: &Training, tally: &Tally) -> Vec<(&'static str, f64)> {
    let bases: u64 = tally.template.iter().sum();
    let figures = [
        ("clusters", (tally.clusters > 0).then_some(tally.clusters as f64)),
        ("passed_percent", percent([tally.clusters, tally.clusters - tally.failed])),
        ("control_percent", percent([tally.clusters, tally.control])),
        ("q30_percent", percent([bases, tally.template.iter().skip(30).sum()])),
        ("no_call_percent", percent([bases, tally.template.first().copied().unwrap_or(0)])),
        ("training_clusters", Some(training.found.clusters as f64)),
        ("training_control_reads", Some(training.found.control_reads as f64)),
        ("masked_positions", Some(training.found.masked.len() as f64)),
        ("control_error_percent", training.error_percent()),
        ("calibration_error", training.reliability().calibration_error()),
    ];
    figures.into_iter().filter_map(|(name, value)| Some((name, (value? * 1e3).round() / 1e3))).collect()
}

pub fn stats(training: &Training, tally: &Tally) -> Result<Stats> {
    let mut stats = Stats::default();
    for (name, value) in summary(training, tally) {
        if value.fract() == 0.0 {
            stats.set(name, value as u64)
        } else {
            stats.set(name, value)
        };
    }
    stats.detail("control_error_percent_by_cycle", &training.error_by_cycle())?;
    stats.detail("promised_error_percent_by_cycle", &tally.promised_by_cycle())?;
    stats.detail("promised_against_observed", &training.reliability().bands_of_five())?;
    stats.detail("masked_positions", &training.found.masked)?;
    Ok(stats)
}

pub fn write_html(path: &Path, training: &Training, tally: &Tally) -> Result<()> {
    let mut report = Report::new("Base calls");
    let figures = summary(training, tally).into_iter();
    report.table(
        &["figure", "value"],
        figures.map(|(name, value)| vec![name.replace('_', " "), value.to_string()]),
    );
    let cycles = || (1..).map(f64::from);
    let observed = cycles().zip(training.error_by_cycle()).filter_map(|(cycle, error)| Some((cycle, error?)));
    let by_cycle = Chart::new("Error by cycle", "cycle", "wrong (%)")
        .series("promised, all clusters", Mark::Line, cycles().zip(tally.promised_by_cycle()))
        .series("observed, control", Mark::Points, observed);
    report.heading("Errors").chart(&by_cycle)?;
    if training.error_percent().is_none() {
        report.paragraph("The model trained itself, so no control has confirmed these qualities.");
        return report.write(path);
    }
    report.chart(&Reliability::chart("Promised against observed", [("control", &training.reliability())]))?;
    report.paragraph("Each control base was called by a model that had not seen its read's labels.");
    let masked = training.found.masked.iter().take(MOST_MASKED_SHOWN);
    report.heading("Masked positions");
    report.paragraph(
        "Here the control reads agree on another base than the reference's, so they were not trained on.",
    );
    report.table(
        &["contig", "position"],
        masked.map(|(contig, position)| vec![contig.clone(), position.to_string()]),
    );
    report.write(path)
}
