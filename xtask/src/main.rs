//! The demo, the end-to-end checks, the benchmarks and the papers' studies.

mod amplicons;
mod basecall;
mod bench;
mod demo;
mod dist;
mod e2e;
mod mapq;
mod paper;
mod pools;
mod usage;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use phredline_tests::{self as shell, Shell};

/// Tasks that drive the built tools as a user would
#[derive(Parser)]
#[command(name = "xtask")]
struct Cli {
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Go from simulated light to scored calls, with nothing but Rust and a C compiler
    Demo {
        /// Work in this folder and keep it [default: a temporary one]
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
    },
    /// Check accuracy on real data, with independent tools and scorers
    E2e(Suite),
    /// Time the tools beside their peers
    Bench {
        #[command(flatten)]
        suite: Suite,

        /// Seed of the large inputs [default: a fresh one, or 1 with --keep]
        #[arg(long, value_name = "S")]
        seed: Option<u64>,
    },
    /// Repeat the study of one of the source papers
    Paper(paper::Options),
    /// Pack the binaries, man pages, completions and licences, and print the archive's path
    Dist {
        /// The folder for the archive [default: target/dist]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Make an amplicon panel with PCR errors and rare variants
    Amplicons(amplicons::Panel),
    #[command(flatten)]
    DemoStep(demo::Step),
}

/// The options of a task that needs data.
#[derive(Args)]
struct Data {
    /// The folder of real data; the scorers are in `tools` beside it
    #[arg(long, value_name = "DIR", default_value = "../shared/data", global = true)]
    data: PathBuf,

    /// Work in this folder, keep it, and reuse the inputs made there [default: a temporary one]
    #[arg(long, value_name = "DIR", global = true)]
    keep: Option<PathBuf>,
}

impl Data {
    fn shell(&self) -> Result<Shell> {
        Shell::new(self.keep.as_deref())?.with_data(&self.data)
    }
}

#[derive(Args)]
struct Suite {
    /// Run only these areas; one whose name ends in -full is slow, and runs only when named
    #[arg(value_name = "AREA")]
    areas: Vec<String>,

    #[command(flatten)]
    data: Data,
}

impl Suite {
    fn select<T: Copy>(&self, all: &[(&'static str, T)]) -> Result<Vec<(&'static str, T)>> {
        let names: Vec<_> = all.iter().map(|area| area.0).collect();
        if let Some(unknown) = self.areas.iter().find(|area| !names.contains(&area.as_str())) {
            return Err(ngs_core::cli::usage_error(format_args!(
                "no area '{unknown}'; there are {}",
                names.join(", ")
            )));
        }
        Ok(all
            .iter()
            .copied()
            .filter(|area| {
                (self.areas.is_empty() && !area.0.ends_with("-full"))
                    || self.areas.iter().any(|name| name == area.0)
            })
            .collect())
    }
}

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(|cli: Cli| match cli.task {
        Task::Demo { keep } => demo::run(keep.as_deref()),
        Task::Paper(options) => paper::run(&options),
        Task::Dist { out } => dist::run(out.as_deref()),
        Task::Amplicons(panel) => panel.write(),
        Task::DemoStep(step) => step.run(),
        Task::E2e(suite) => e2e::run(&suite),
        Task::Bench { suite, seed } => bench::run(&suite, seed),
    })
}
