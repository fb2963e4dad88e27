//! The paper's tables and figures, for SNVs as there.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use ngs_core::plot::{Chart, Mark};
use serde_json::Value;

use super::grid::{Caller, Cell, FRACTIONS, SIZES};
use crate::paper::Page;

/// The paper draws its figures at this share of the reads, and this pool size.
const USUAL_FRACTION: f64 = 0.5;
const USUAL_SIZE: usize = 8;

fn rows<'a>(cell: &'a Cell, table: &'a str) -> impl Iterator<Item = &'a Value> {
    cell.results.iter().filter_map(move |results| results[table].as_array()).flatten()
}

/// Sensitivity, false share, balanced accuracy and singleton sensitivity, in percent.
fn measures(cell: &Cell, callers: &[Caller], caller: usize) -> [f64; 4] {
    let is_wanted =
        |row: &&Value| row["caller"] == callers[caller].name && row["scope"] == "all" && row["type"] == "snv";
    let number = |row: &Value, key: &str| row[key].as_f64().unwrap_or(0.0);
    let wanted = || rows(cell, "summary").filter(is_wanted).filter(|_| cell.usage[caller].is_some());
    let sum = |key| wanted().map(|row| number(row, key)).sum::<f64>();
    let singletons_found: f64 =
        wanted().map(|row| number(row, "singletons") * number(row, "singleton_sensitivity")).sum();
    let (sensitivity, false_share) =
        (sum("truth_tp") / (sum("truth_tp") + sum("fn")), sum("fp") / (sum("fp") + sum("call_tp")));
    [sensitivity, false_share, sensitivity.midpoint(1.0 - false_share), singletons_found / sum("singletons")]
        .map(|share| 100.0 * share)
}

fn spell(measures: [f64; 4]) -> String {
    let [sensitivity, false_share, balanced, singletons] =
        measures.map(|value| if value.is_nan() { "NA".to_owned() } else { format!("{value:.1}") });
    format!("{sensitivity} / {false_share} / **{balanced}** / {singletons}")
}

pub fn write(folder: &Path, name: &str, cohort: &str, callers: &[Caller], cells: &[Cell]) -> Result<()> {
    let mut page = Page::new(folder, name, &format!("The pooled-calling study: {cohort}"))?;
    page.text(
        "Written by `cargo xtask paper pools`. Figures are for SNVs, in percent: sensitivity / false share \
         of calls / **balanced accuracy** / singleton sensitivity. `default` and the published methods are \
         `pool-snv`'s, at their default settings. NA marks a caller that failed or called nothing.",
    );
    let joint = |size, fraction| {
        cells.iter().find(|cell| (cell.size, cell.fraction, cell.group) == (size, fraction, cell.block))
    };
    let sizes: Vec<_> = SIZES.into_iter().filter(|&size| joint(size, 1.0).is_some()).collect();
    let usual_size = if sizes.contains(&USUAL_SIZE) { USUAL_SIZE } else { sizes[0] };
    let by_caller =
        |page: &mut Page<'_>, columns: &[(String, &Cell)], text: &dyn Fn(&Cell, usize) -> String| {
            let titles: Vec<_> =
                std::iter::once("caller").chain(columns.iter().map(|column| column.0.as_str())).collect();
            let row = |(index, caller): (usize, &Caller)| {
                std::iter::once(caller.name.clone())
                    .chain(columns.iter().map(|column| text(column.1, index)))
                    .collect()
            };
            page.table(&titles, callers.iter().enumerate().map(row));
        };
    let accuracy = |cell: &Cell, caller| spell(measures(cell, callers, caller));

    page.text("## Table 1: pool size and depth");
    let depths = |size| {
        Vec::from_iter(
            FRACTIONS.iter().filter_map(|&share| Some((format!("{}%", 100.0 * share), joint(size, share)?))),
        )
    };
    for &size in &sizes {
        page.text(&format!(
            "{size} samples a pool, {} called together, by share of the reads:",
            depths(size)[0].1.block
        ));
        by_caller(&mut page, &depths(size), &accuracy);
    }
    let pool_sizes = Vec::from_iter(
        sizes.iter().filter_map(|&size| Some((size.to_string(), joint(size, USUAL_FRACTION)?))),
    );
    let trends = [
        ("Figure 1: half the reads", "samples a pool", &pool_sizes),
        (&format!("Figure 2: {usual_size} samples a pool"), "share of the reads", &depths(usual_size)),
    ];
    for (title, x_label, columns) in trends {
        let mut chart = Chart::new(title, x_label, "balanced accuracy, %")
            .x_names(columns.iter().map(|column| column.0.clone()).collect());
        for (index, caller) in callers.iter().enumerate() {
            let points = columns
                .iter()
                .zip(0..)
                .map(|(column, x)| (f64::from(x), measures(column.1, callers, index)[2]));
            chart = chart.series(&caller.name, Mark::LineAndPoints, points);
        }
        page.figure(title, &chart)?;
    }
    if let Some(cell) = joint(usual_size, USUAL_FRACTION) {
        let title = format!("Figure 3: cut-offs of QUAL, {usual_size} a pool, half the reads");
        page.figure(&title, &cutoff_chart(&title, cell, callers))?;
    }

    page.text(&format!(
        "## Table 2: pools called together\n\n{} samples a pool, half the reads. Calls of smaller \
         groups are joined before scoring.",
        sizes[0]
    ));
    let groups = cells.iter().filter(|cell| (cell.size, cell.fraction) == (sizes[0], USUAL_FRACTION));
    by_caller(&mut page, &Vec::from_iter(groups.map(|cell| (cell.group.to_string(), cell))), &accuracy);

    page.text(
        "## Table 3: time and memory\n\nCPU seconds and peak MB for one group at half the reads, \
         by samples a pool.",
    );
    by_caller(&mut page, &pool_sizes, &|cell, caller| {
        cell.usage[caller]
            .map_or("NA".to_owned(), |usage| format!("{:.2} / {:.0}", usage.cpu, usage.megabytes))
    });

    for cell in [FRACTIONS[0], FRACTIONS[3]].into_iter().filter_map(|fraction| joint(usual_size, fraction)) {
        page.text(&format!(
            "## False calls shared, SNVs and indels: {usual_size} a pool, {}% of the reads",
            100.0 * cell.fraction
        ));
        page.table(&["made by exactly", "false calls"], overlap(cell));
    }
    page.write()
}

fn cutoff_chart(title: &str, cell: &Cell, callers: &[Caller]) -> Chart {
    let rows: Vec<Vec<_>> = cell.sweep.lines().map(|row| row.split('\t').collect()).collect();
    let column = |name| rows[0].iter().position(|title| *title == name);
    let number = |row: &[&str], name| row[column(name)?].parse::<f64>().ok();
    callers.iter().fold(Chart::new(title, "false calls", "sensitivity, %"), |chart, caller| {
        let of_caller = rows.iter().filter(|row| row[..2] == [&ngs_core::text::cell(&caller.name), "snv"]);
        let mut points: Vec<_> = of_caller
            .filter_map(|row| Some((number(row, "fp")?, 100.0 * number(row, "sensitivity")?)))
            .collect();
        // The best sensitivity at each number of false calls.
        points.reverse();
        points.dedup_by_key(|point| point.0);
        chart.series(&caller.name, Mark::LineAndPoints, points)
    })
}

fn overlap(cell: &Cell) -> Vec<Vec<String>> {
    let mut counts = BTreeMap::<String, u64>::new();
    for row in rows(cell, "false_call_overlap") {
        let names: Vec<_> =
            row["callers"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        *counts.entry(names.join(" + ")).or_default() += row["false_calls"].as_u64().unwrap_or(0);
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|count| std::cmp::Reverse(count.1));
    counts.into_iter().map(|(callers, count)| vec![callers, count.to_string()]).collect()
}
