//! `cargo xtask paper`: the studies of the source papers, repeated with these tools.

mod basecall;
mod chain;
mod mapq;
mod page;
mod pools;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};

use self::page::Page;
use crate::{
    Data,
    pools::overall,
    shell::{Shell, number},
};

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    study: Study,

    /// The folder for the pages and figures [default: study, or docs/studies for basecall]
    #[arg(long, value_name = "DIR", global = true)]
    out: Option<PathBuf>,

    #[command(flatten)]
    data: Data,
}

#[derive(Subcommand)]
enum Study {
    /// Every base-calling method, as in Ledergerber and Dessimoz (2011)
    Basecall,
    /// Pool size, depth and caller, as in Huang et al. (2015)
    Pools(pools::Options),
    /// RCA, RCE and overhead, as in Langmead's Qtip slides (2016), and the effect on variant calls
    Mapq(mapq::Options),
    /// What calibrating each stage adds to the final calls
    Chain(chain::Options),
}

pub fn run(Options { study, out, data }: &Options) -> Result<()> {
    let usual = if matches!(study, Study::Basecall) { "docs/studies" } else { "study" };
    let out = out.as_deref().unwrap_or(Path::new(usual));
    match study {
        Study::Basecall => basecall::run(&data.shell()?, out),
        Study::Pools(options) => pools::run(options, data, out),
        Study::Mapq(options) => mapq::run(options, &data.shell()?, out),
        Study::Chain(options) => chain::run(options, &data.shell()?, out),
    }
}

/// Scores the VCF that `caller` prints against the cohort in the folder above: all types, by allele. The
/// cells are found, missed, false, balanced accuracy, and that at the best cut-off.
fn allele_scores(shell: &Shell, caller: &str) -> Result<Vec<String>> {
    let scores = shell.json(&format!(
        "({caller}) | vcf-eval --format json --match allele -r ../ref.fa --truth ../truth.vcf \
             --confident ../confident.bed"
    ))?;
    let all = overall(&scores, "all")?;
    let mut cells = Vec::from(["truth_tp", "fn", "fp"].map(|count| all[count].to_string()));
    for share in ["/balanced_accuracy", "/best_balanced_accuracy"] {
        cells.push(format!("{:.2}", 100.0 * number(all, share)?));
    }
    Ok(cells)
}
