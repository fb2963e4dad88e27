//! `cargo xtask bench`: the tools beside their peers, on the same work in the same run.

mod bases;
mod evaluation;
mod mapq;
mod merging;
mod methods;
mod pools;
mod table;

use anyhow::Result;

use self::table::{Bench, Yardstick};
use crate::{Suite, shell::Shell};

/// How much faster two threads must be than one, where there is a target.
const THREAD_GAIN: f64 = 1.7;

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

pub fn run(suite: &Suite, seed: Option<u64>) -> Result<()> {
    let (areas, shell) = (suite.select(AREAS)?, suite.data.shell()?);
    let fresh = || std::time::UNIX_EPOCH.elapsed().map_or(1, |time| time.as_secs() % 1_000_000);
    let seed = seed.unwrap_or_else(|| if suite.data.keep.is_some() { 1 } else { fresh() });
    let mut bench = Bench::new(seed);
    for (name, area) in areas {
        area(&shell.in_folder(name)?, &mut bench)?;
    }
    bench.print();
    Ok(())
}
