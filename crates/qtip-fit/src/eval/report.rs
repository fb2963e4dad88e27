//! The results of `eval`: as text, as statistics and as a page.

use std::{io::Write, path::Path};

use anyhow::Result;
use ngs_core::{
    cli::Stats,
    plot::{Chart, Mark, Report},
    reliability::{Band, Reliability},
};

use crate::{
    metrics::{Comparison, Tally},
    model::Model,
};

const BANDS: [u32; 7] = [0, 3, 10, 20, 30, 40, 50];
const RELIABILITY_COLUMNS: [&str; 5] = ["mapq", "from", "alignments", "promised", "wrong"];
const FEATURES_DRAWN: usize = 15;

fn summary(comparison: &Comparison) -> [(&'static str, Option<f64>); 5] {
    [
        ("aligned", Some(comparison.old.all())),
        ("wrong", Some(comparison.old.wrong())),
        ("rca_pct", comparison.rca()),
        ("rce_pct", comparison.rce()),
        ("rce_relabel_pct", comparison.rce_of_renaming()),
    ]
    .map(|(name, value)| (name, value.map(|value| (value * 100.0).round() / 100.0)))
}

fn summary_rows(comparison: &Comparison) -> impl Iterator<Item = Vec<String>> {
    let cell = |value: Option<f64>| value.map_or("NA".to_owned(), |value| value.to_string());
    summary(comparison).into_iter().map(move |(name, value)| vec![name.to_owned(), cell(value)])
}

fn reliabilities(comparison: &Comparison) -> [(&'static str, Reliability); 2] {
    let of = |tally: &Tally| {
        let mut reliability = Reliability::default();
        for stratum in tally.strata() {
            reliability.add_many(
                stratum.mapq.into(),
                stratum.all.round() as u64,
                stratum.wrong.round() as u64,
            );
        }
        reliability
    };
    [("original", of(&comparison.old)), ("rewritten", of(&comparison.new))]
}

fn reliability_rows(comparison: &Comparison) -> impl Iterator<Item = Vec<String>> {
    reliabilities(comparison).into_iter().flat_map(|(name, reliability)| {
        reliability.bands(&BANDS).into_iter().map(move |Band { from, calls, promised, wrong }| {
            vec![
                name.to_owned(),
                from.to_string(),
                calls.to_string(),
                format!("{promised:.1}"),
                wrong.to_string(),
            ]
        })
    })
}

/// Three tables, each row led by its table's name so that `grep` picks one.
pub fn write_text(comparison: &Comparison, output: &mut impl Write) -> Result<()> {
    let mut table =
        |name: &str, columns: &[&str], rows: &mut dyn Iterator<Item = Vec<String>>| -> Result<()> {
            writeln!(output, "#{name}\t{}", columns.join("\t"))?;
            for row in rows {
                writeln!(output, "{name}\t{}", row.join("\t"))?;
            }
            Ok(())
        };
    table("summary", &["measure", "value"], &mut summary_rows(comparison))?;
    table("reliability", &RELIABILITY_COLUMNS, &mut reliability_rows(comparison))?;
    let points = comparison.cid().into_iter().zip(comparison.csed());
    let mut rows = points.map(|((rank, cid), (_, csed))| {
        vec![format!("{rank:.0}"), format!("{cid:.2}"), format!("{csed:.2}")]
    });
    table("curve", &["rank", "cid", "csed"], &mut rows)
}

pub fn stats(comparison: &Comparison) -> Result<Stats> {
    let mut stats = Stats::default();
    for (name, value) in summary(comparison) {
        stats.set(name, value);
    }
    for (name, reliability) in reliabilities(comparison) {
        stats.detail(name, &reliability.bands(&BANDS))?;
    }
    stats.detail("cid", &comparison.cid())?.detail("csed", &comparison.csed())?;
    Ok(stats)
}

pub fn write_page(comparison: &Comparison, model: Option<&Model>, path: &Path) -> Result<()> {
    let curve = |title: &str, label: &str, points: Vec<(f64, f64)>| {
        let chart = Chart::new(title, "alignments, from high MAPQ to low", label);
        chart.series("", Mark::Guide, [(0.0, 0.0), (comparison.old.all(), 0.0)]).series(
            "",
            Mark::Line,
            points,
        )
    };
    let sets = reliabilities(comparison);
    let mut report = Report::new("Mapping quality");
    report
        .paragraph(
            "The new MAPQ against the aligner's. RCA measures ranking, RCE calibration too; \
             below zero is better.",
        )
        .table(&["measure", "value"], summary_rows(comparison))
        .chart(&curve("Cumulative incorrect difference (CID)", "wrong alignments", comparison.cid()))?
        .chart(&curve("Cumulative squared error difference (CSED)", "squared error", comparison.csed()))?
        .heading("Reliability")
        .chart(&Reliability::chart("Promised and observed", sets.iter().map(|(name, set)| (*name, set))))?
        .table(&RELIABILITY_COLUMNS, reliability_rows(comparison));
    if let Some(model) = model {
        let features: Vec<_> = model.ranked_features().into_iter().take(FEATURES_DRAWN).zip(1..).collect();
        let bars = features.iter().map(|((_, share), rank)| (f64::from(*rank), 100.0 * f64::from(*share)));
        let rows = features.iter().map(|((name, share), rank)| {
            vec![rank.to_string(), name.clone(), format!("{:.1}", 100.0 * share)]
        });
        report
            .heading("Importance of the features")
            .chart(&Chart::new("Loss removed in training", "rank of the feature", "%").series(
                "",
                Mark::Bars,
                bars,
            ))?
            .table(&["rank", "feature", "% of the loss removed"], rows);
    }
    report.write(path)
}
