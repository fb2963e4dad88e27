//! The one-page report.

use anyhow::Result;
use ngs_core::{
    plot::{Chart, Mark, Report},
    reliability::Reliability,
};
use serde::Serialize;

use super::{Results, cells, tables::Keyed};
use crate::tally::Setting;

const MOST_POINTS: usize = 400;
/// Higher allele counts are nearly always found, and would crowd out the rare ones.
const HIGHEST_COUNT_DRAWN: u32 = 20;

pub fn page(results: &Results) -> Result<Report> {
    let mut page = Report::new("Variant calls against the truth");
    page.paragraph(&format!(
        "Compared by {}. The false share is false calls over all calls; balanced accuracy is the mean of \
         sensitivity and precision; a singleton is an allele that one sample carries.",
        results.matching
    ));
    let (headlines, details): (Vec<_>, Vec<_>) = results.summary.iter().partition(|row| row.is_headline());
    table(&mut page, &headlines)?;

    page.heading(&format!("Cut-offs of {}", results.score));
    for (kind, title) in [("snv", "SNVs"), ("indel", "Indels")] {
        let chart = Chart::new(title, "false calls kept", "sensitivity");
        draw(&mut page, chart, results, &results.sweep, kind, |row| {
            Some((row.measures.fp as f64, row.measures.sensitivity?))
        })?;
    }
    page.heading("Rare alleles");
    for (kind, title) in [("snv", "SNVs"), ("indel", "Indels")] {
        let chart = Chart::new(title, "copies in the truth", "sensitivity");
        draw(&mut page, chart, results, &results.by_allele_count, kind, |row| {
            (row.allele_count <= HIGHEST_COUNT_DRAWN).then_some((row.allele_count.into(), row.sensitivity?))
        })?;
    }

    page.heading("Promised against observed error");
    page.paragraph("A band is drawn where at least three false calls were promised or seen.");
    let sets = results.callers.iter().map(String::as_str).zip(&results.reliability);
    page.chart(&Reliability::chart("All calls", sets))?;
    table(&mut page, &Vec::from_iter(results.calibration.iter().filter(|band| band.kind == "all")))?;

    page.heading("False calls");
    if results.callers.len() > 1 {
        let rows = results
            .false_call_overlap
            .iter()
            .map(|set| vec![set.callers.join(" + "), set.false_calls.to_string()]);
        page.table(&["made by exactly", "false calls"], rows);
    }
    let columns = Vec::from_iter(["caller"].into_iter().chain(Setting::ALL.map(Setting::name)));
    let rows = results.false_call_settings.chunks(Setting::ALL.len()).map(|settings| {
        std::iter::once(settings[0].caller.clone())
            .chain(settings.iter().map(|row| row.false_calls.to_string()))
            .collect()
    });
    page.table(&columns, rows);
    table(&mut page, &results.false_call_hotspots)?;

    if !details.is_empty() {
        page.heading("Pools and strata");
        table(&mut page, &details)?;
    }
    page.heading("Files");
    table(&mut page, &results.files)?;
    Ok(page)
}

/// Adds `rows` under their field names, the caller first, without columns that say nothing.
fn table(page: &mut Report, rows: &[impl Serialize]) -> Result<()> {
    let (names, rows): (Vec<_>, Vec<_>) = rows.iter().map(cells).collect::<Result<_>>()?;
    let Some(names) = names.first() else { return Ok(()) };
    let is_blank = |column: usize| {
        let is_optional =
            ["stratum", "singletons", "wrong_genotype", "too_complex"].contains(&names[column].as_str());
        rows.iter()
            .all(|row| row[column] == "NA" || (is_optional && ["0", "all"].contains(&row[column].as_str())))
    };
    let mut shown: Vec<_> = (0..names.len()).filter(|&column| !is_blank(column)).collect();
    shown.sort_by_key(|&column| !["caller", "stratum"].contains(&names[column].as_str()));
    let titles: Vec<_> = shown.iter().map(|&column| names[column].replace('_', " ")).collect();
    let rows = rows.iter().map(|row| shown.iter().map(|&column| row[column].clone()).collect());
    page.table(&Vec::from_iter(titles.iter().map(String::as_str)), rows);
    Ok(())
}

/// Adds a chart with one line for each caller, unless no caller has a point.
fn draw<Row>(
    page: &mut Report,
    mut chart: Chart,
    results: &Results,
    rows: &[Keyed<Row>],
    kind: &str,
    point: impl Fn(&Row) -> Option<(f64, f64)>,
) -> Result<()> {
    let mut has_points = false;
    for caller in &results.callers {
        let of_caller = rows.iter().filter(|keyed| keyed.kind == kind && keyed.caller == *caller);
        let points: Vec<_> = of_caller.filter_map(|keyed| point(&keyed.row)).collect();
        let thinned = points.iter().step_by(points.len() / MOST_POINTS + 1).chain(points.last());
        let mark = if points.len() <= 30 { Mark::LineAndPoints } else { Mark::Line };
        chart = chart.series(caller, mark, thinned.copied());
        has_points |= !points.is_empty();
    }
    if has_points {
        page.chart(&chart)?;
    }
    Ok(())
}
