//! `cargo xtask e2e`: accuracy on real data and independent simulations, by independent scorers.
//!
//! A missing program or data set is a failure, never a skip. Nothing here is timed.

mod bases;
mod cram;
mod docs;
mod evaluation;
mod formats;
mod install;
mod mapq;
mod methods;
mod nextflow;
mod pools;

use std::{fmt::Debug, time::Instant};

use anyhow::{Result, ensure};

use crate::{Suite, shell::Shell};

type Area = fn(&Shell, &mut Checks) -> Result<()>;

/// Each runs in a folder of its name.
const AREAS: &[(&str, Area)] = &[
    ("formats", formats::check),
    ("cram", cram::check),
    ("methods", methods::check),
    ("mapq", mapq::check),
    ("mapq-full", mapq::check_all_targets),
    ("docs", docs::check),
    ("nextflow", nextflow::check),
    ("install", install::check),
    ("bases", bases::check),
    ("evaluation", evaluation::check),
    ("pools", pools::check),
];

/// Prints each check as it is made, and counts them.
#[derive(Default)]
pub struct Checks {
    passed: usize,
    failed: usize,
}

impl Checks {
    /// Checks a plain fact.
    pub fn holds(&mut self, what: &str, is_true: bool) {
        *(if is_true { &mut self.passed } else { &mut self.failed }) += 1;
        println!("  {} {what}", if is_true { "ok    " } else { "FAILED" });
    }

    /// Checks a lower bound.
    pub fn at_least(&mut self, what: &str, value: f64, bound: f64) {
        self.holds(&format!("{what}: {} (at least {bound})", value as f32), value >= bound);
    }

    /// Checks an upper bound.
    pub fn at_most(&mut self, what: &str, value: f64, bound: f64) {
        self.holds(&format!("{what}: {} (at most {bound})", value as f32), value <= bound);
    }

    /// Checks that two values are the same, and shows them if they are not.
    pub fn equal<T: PartialEq + Debug>(&mut self, what: &str, ours: T, expected: T) {
        let difference =
            if ours == expected { String::new() } else { format!(": {ours:?}, not {expected:?}") };
        self.holds(&format!("{what}{difference:.600}"), ours == expected);
    }
}

pub fn run(suite: &Suite) -> Result<()> {
    let (areas, shell, mut checks) = (suite.select(AREAS)?, suite.data.shell()?, Checks::default());
    for (name, area) in areas {
        println!("{name}");
        let start = Instant::now();
        if let Err(error) = area(&shell.in_folder(name)?, &mut checks) {
            checks.holds(&format!("{error:#}"), false);
        }
        println!("  ({} s)", start.elapsed().as_secs());
    }
    println!("e2e: {} passed, {} failed", checks.passed, checks.failed);
    ensure!(checks.failed == 0, "some checks failed");
    Ok(())
}
