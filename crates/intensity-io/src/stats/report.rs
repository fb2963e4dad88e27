//! The measurements as a table, and as a page of charts.

use std::{io::Write, path::Path};

use anyhow::Result;
use ngs_core::plot::{Chart, Mark, Report};

use super::{CELLS, RunStats, TileStats, mean};

const BASES: [&str; 4] = ["A", "C", "G", "T"];
const COLUMNS: [&str; 12] = [
    "lane",
    "tile",
    "read",
    "clusters",
    "cycles",
    "dark_cycles",
    "phasing",
    "prephasing",
    "decay",
    "t_accumulation",
    "purity",
    "light_range",
];

/// Writes a row for each read of each tile. `A_in_C` is the light of A's dye in C's channel.
pub fn write_table(run: &RunStats, output: &mut impl Write) -> Result<()> {
    let pairs = || (0..16).map(|entry| (entry / 4, entry % 4)).filter(|(dye, channel)| dye != channel);
    let names = pairs().map(|(dye, channel)| format!("\t{}_in_{}", BASES[dye], BASES[channel]));
    writeln!(output, "{}{}", COLUMNS.join("\t"), names.collect::<String>())?;
    for tile in &run.tiles {
        for (row, read) in rows(tile).zip(&tile.reads) {
            let crosstalk = pairs().map(|(dye, channel)| format!("\t{:.3}", read.crosstalk[dye][channel]));
            writeln!(output, "{}{}", row.join("\t"), crosstalk.collect::<String>())?;
        }
    }
    Ok(())
}

fn rows(tile: &TileStats) -> impl Iterator<Item = Vec<String>> + '_ {
    let cells = || tile.map.iter().flatten().copied().filter(|cell| cell.is_finite());
    let range = cells().reduce(f64::min).zip(cells().reduce(f64::max));
    let range = range.map_or("NA".to_owned(), |(dimmest, brightest)| format!("{:.3}", brightest - dimmest));
    tile.reads.iter().zip(1..).map(move |(read, number)| {
        let counts =
            [tile.lane as usize, tile.tile as usize, number, tile.clusters, read.cycles, read.dark_cycles];
        let rates = [read.phasing, read.prephasing, read.decay, read.t_accumulation, read.purity];
        let cells =
            counts.map(|count| count.to_string()).into_iter().chain(rates.map(|rate| format!("{rate:.5}")));
        cells.chain([range.clone()]).collect()
    })
}

/// For each cycle, the mean of `value` over the tiles that have it.
fn by_cycle(run: &RunStats, value: &dyn Fn(&TileStats, usize) -> f32) -> Vec<(f64, f64)> {
    let cycles = run.tiles.iter().map(|tile| tile.light.len()).max().unwrap_or(0);
    let at =
        |cycle| mean(run.tiles.iter().filter(|tile| cycle < tile.light.len()).map(|tile| value(tile, cycle)));
    (0..cycles).map(|cycle| ((cycle + 1) as f64, f64::from(at(cycle)))).collect()
}

/// Draws crosstalk, dephasing, decay, purity and the light across the tile.
pub fn write_html(run: &RunStats, path: &Path) -> Result<()> {
    let mut report = Report::new("Intensities");
    report.heading("Crosstalk").paragraph("Raw light in the first tile's first cycles. Each arm is one dye.");
    for (x, y) in [(0, 1), (2, 3)] {
        let points = run.points.iter().map(|light| (light[x].into(), light[y].into()));
        let title = format!("{} against {}", BASES[y], BASES[x]);
        report.chart(&Chart::new(&title, BASES[x], BASES[y]).series("", Mark::Points, points))?;
    }
    let light = (0..4)
        .fold(Chart::new("Decay and T accumulation", "cycle", "mean raw light"), |chart, at| {
            chart.series(BASES[at], Mark::Line, by_cycle(run, &|tile, cycle| tile.light[cycle][at]))
        });
    let in_step = |tile: &TileStats, cycle: usize| {
        let ages = tile.reads.iter().flat_map(|read| (1..=read.cycles as i32).map(move |age| (read, age)));
        ages.skip(cycle)
            .map(|(read, age)| (1.0 - read.phasing - read.prephasing).powi(age))
            .next()
            .unwrap_or(0.0)
    };
    let phasing = Chart::new("Phasing and prephasing", "cycle", "share of strands never out of step");
    let purity = Chart::new("Purity", "cycle", "brightest channel's share of the brightest two");
    report.heading("By cycle").chart(&light)?.chart(&phasing.series(
        "",
        Mark::Line,
        by_cycle(run, &in_step),
    ))?;
    report.chart(&purity.series("", Mark::Line, by_cycle(run, &|tile, cycle| tile.purity[cycle])))?;
    if run.tiles.iter().any(|tile| !tile.map.is_empty()) {
        let cell = |y: usize, x: usize| {
            let cells = run.tiles.iter().filter_map(|tile| tile.map.get(y)).map(|row| row[x] as f32);
            let cells: Vec<f32> = cells.filter(|cell| cell.is_finite()).collect();
            if cells.is_empty() { f64::NAN } else { mean(cells.into_iter()).into() }
        };
        let map: Vec<Vec<f64>> = (0..CELLS).map(|y| (0..CELLS).map(|x| cell(y, x)).collect()).collect();
        report.heading("Across the tile").heat_map("Relative brightness", "x", "y", &map)?;
    }
    report.heading("Tiles").table(&COLUMNS, run.tiles.iter().flat_map(rows));
    report.write(path)
}
