//! `cargo xtask paper`: the studies of the source papers, repeated with these tools.

pub mod basecall;
mod chain;
mod mapq;
mod pools;

use std::path::Path;

use anyhow::{Context, Result};
use clap::Subcommand;
use ngs_core::plot::Chart;

use crate::shell::{Shell, number};

#[derive(Subcommand)]
pub enum Study {
    /// Every base-calling method, as in Ledergerber and Dessimoz (2011)
    Basecall(basecall::Options),
    /// Pool size, depth and caller, as in Huang et al. (2015)
    Pools(pools::Options),
    /// RCA, RCE and overhead, as in Langmead's Qtip slides (2016), and the effect on variant calls
    Mapq(mapq::Options),
    /// What calibrating each stage adds to the final calls
    Chain(chain::Options),
}

impl Study {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Basecall(options) => basecall::run(&options),
            Self::Pools(options) => pools::run(&options),
            Self::Mapq(options) => mapq::run(&options),
            Self::Chain(options) => chain::run(&options),
        }
    }
}

/// Scores the VCF that `caller` prints against the cohort in the folder above: all types, by allele. The
/// cells are found, missed, false, balanced accuracy, and that at the best cut-off.
fn allele_scores(shell: &Shell, caller: &str) -> Result<Vec<String>> {
    let scores = shell.json(&format!(
        "({caller}) | vcf-eval --format json --match allele -r ../ref.fa --truth ../truth.vcf \
             --confident ../confident.bed"
    ))?;
    let mut summary = scores["summary"].as_array().into_iter().flatten();
    let all = summary.find(|row| row["scope"] == "all" && row["type"] == "all").context("no summary")?;
    let mut cells = Vec::from(["truth_tp", "fn", "fp"].map(|count| all[count].to_string()));
    for share in ["/balanced_accuracy", "/best_balanced_accuracy"] {
        cells.push(format!("{:.2}", 100.0 * number(all, share)?));
    }
    Ok(cells)
}

/// A Markdown page whose figures are SVG files beside it.
pub struct Page<'a> {
    folder: &'a Path,
    name: &'a str,
    text: String,
    figures: usize,
}

impl<'a> Page<'a> {
    /// Starts `folder/name.md`.
    pub fn new(folder: &'a Path, name: &'a str, title: &str) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        Ok(Self { folder, name, text: format!("# {title}\n"), figures: 0 })
    }

    /// Adds a paragraph or a heading.
    pub fn text(&mut self, markdown: &str) -> &mut Self {
        self.text += &format!("\n{markdown}\n");
        self
    }

    /// Adds a table whose first column is text and the rest numbers.
    pub fn table(
        &mut self,
        columns: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let line = |cells: Vec<&str>| {
            format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
        };
        self.text += &format!(
            "\n{}|---|{}\n",
            line(columns.iter().map(AsRef::as_ref).collect()),
            "--:|".repeat(columns.len() - 1)
        );
        self.text.extend(rows.into_iter().map(|row| line(row.iter().map(String::as_str).collect())));
        self
    }

    /// Adds a chart.
    pub fn figure(&mut self, caption: &str, chart: &Chart) -> Result<&mut Self> {
        self.figures += 1;
        let file = format!("{}-{}.svg", self.name, self.figures);
        std::fs::write(self.folder.join(&file), chart.svg()?)?;
        Ok(self.text(&format!("![{caption}]({file})")))
    }

    /// Writes the page, and prints its path.
    pub fn write(&self) -> Result<()> {
        let path = self.folder.join(format!("{}.md", self.name));
        std::fs::write(&path, &self.text)?;
        println!("{}", path.display());
        Ok(())
    }
}
