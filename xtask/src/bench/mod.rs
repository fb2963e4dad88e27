//! `cargo xtask bench`: the tools beside their peers, on the same work in the same run.

mod bases;
mod evaluation;
mod mapq;
mod merging;
mod methods;
mod pools;
mod usage;

use anyhow::Result;

pub use self::usage::{Usage, measure, measure_once};
use crate::{Suite, shell::Shell};

type Area = fn(&Shell, &mut Bench) -> Result<()>;

/// Each runs in a folder of its name.
const AREAS: &[(&str, Area)] = &[
    ("bases", bases::time),
    ("merging", merging::time),
    ("methods", methods::time),
    ("mapq", mapq::time),
    ("mapq-contigs", mapq::time_many_contigs),
    ("mapq-index", mapq::time_whole_genome),
    ("pools", pools::time),
    ("evaluation", evaluation::time),
    ("evaluation-full", evaluation::time_whole_genome),
];

/// What a command's cost is set against: a peer, the floor of just decoding the input, or itself
/// on one thread.
#[derive(Clone)]
pub struct Yardstick {
    name: String,
    seconds: f64,
    is_wall_time: bool,
    /// The highest ratio that meets the target.
    target: Option<f64>,
}

impl Yardstick {
    /// CPU time.
    pub fn cpu(name: &str, usage: Usage) -> Self {
        Self { name: name.to_owned(), seconds: usage.cpu, is_wall_time: false, target: None }
    }

    /// Wall time, to show what threads gain.
    pub fn wall(name: &str, usage: Usage) -> Self {
        Self { name: format!("{name} (wall)"), seconds: usage.wall, is_wall_time: true, target: None }
    }

    /// The same, where ours should take at most `ratio` of it.
    pub fn target(&self, ratio: f64) -> Self {
        Self { target: Some(ratio), ..self.clone() }
    }
}

/// The rows of the table.
pub struct Bench {
    /// Seeds the large inputs, so that nothing is tuned to them.
    pub seed: u64,
    rows: Vec<(f64, String)>,
    misses: usize,
}

impl Bench {
    /// Times `script`, and adds a row.
    pub fn time(&mut self, shell: &Shell, task: &str, script: &str, against: &Yardstick) -> Result<Usage> {
        let usage = measure(shell, script)?;
        self.add(task, usage, against);
        Ok(usage)
    }

    /// Adds a row for something already timed.
    pub fn add(&mut self, task: &str, usage: Usage, against: &Yardstick) {
        let ratio = if against.is_wall_time { usage.wall } else { usage.cpu } / against.seconds;
        let is_missed = against.target.is_some_and(|target| ratio > target);
        let target =
            against.target.map(|target| format!("{target:.3}{}", if is_missed { " MISSED" } else { "" }));
        let Usage { cpu, wall, megabytes } = usage;
        let (name, seconds, target) = (&against.name, against.seconds, target.unwrap_or_default());
        let row = format!(
            "| {task} | {cpu:.2} | {wall:.2} | {megabytes:.0} | \
             {name} | {seconds:.2} | {ratio:.3} | {target} |"
        );
        eprintln!("{row}");
        self.misses += usize::from(is_missed);
        self.rows.push((ratio, row));
    }
}

pub fn run(suite: &Suite, seed: Option<u64>) -> Result<()> {
    let (areas, shell) = (suite.select(AREAS)?, suite.data.shell()?);
    let fresh = || std::time::UNIX_EPOCH.elapsed().map_or(1, |time| time.as_secs() % 1_000_000);
    let seed = seed.unwrap_or_else(|| if suite.data.keep.is_some() { 1 } else { fresh() });
    let mut bench = Bench { seed, rows: Vec::new(), misses: 0 };
    for (name, area) in areas {
        area(&shell.in_folder(name)?, &mut bench)?;
    }
    bench.rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!(
        "| task | CPU s | wall s | MB | against | its s | ratio | target |\n|---|--:|--:|--:|---|--:|--:|--:|"
    );
    bench.rows.iter().for_each(|(_, row)| println!("{row}"));
    println!(
        "\nSeed {seed}; {} targets missed. MB is the peak anonymous memory of the largest process.",
        bench.misses
    );
    Ok(())
}
