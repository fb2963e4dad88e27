//! The summary and the optional reports.

mod annotated;
mod html;
mod tables;

use std::io::Write;

use anyhow::Result;
use ngs_core::{
    cli::Stats,
    io::{Content, Output},
    note, text,
};
use serde::Serialize;
use serde_json::Value;

pub use self::{annotated::Annotator, tables::Results};
use crate::{Cli, cli::SummaryFormat};

impl Results {
    /// Writes whatever was asked for beside the summary.
    pub fn write_extras(&self, cli: &Cli) -> Result<()> {
        if let Some(path) = &cli.sweep {
            write_tsv(&self.sweep, Output::create(Some(path), Content::Text)?)?;
        }
        if let Some(path) = &cli.html {
            html::page(self)?.write(path)?;
        }
        let mut stats = Stats::default();
        for row in self.summary.iter().filter(|row| row.is_headline() && row.kind != "all") {
            let prefix = if self.callers.len() > 1 {
                format!("{} {}", row.caller, row.kind)
            } else {
                row.kind.to_owned()
            };
            let measures = &row.measures;
            for (name, value) in [
                ("sensitivity", measures.sensitivity),
                ("precision", measures.precision),
                ("f1", measures.f1),
            ] {
                if let Some(value) = value {
                    stats.set(&format!("{prefix}_{name}"), value);
                }
            }
            stats.set(&format!("{prefix}_fn"), measures.missed).set(&format!("{prefix}_fp"), measures.fp);
        }
        cli.common.write_stats(stats.detail("results", self)?)
    }

    pub fn write_summary(&self, cli: &Cli, mut output: Output) -> Result<()> {
        for file in &self.files {
            let reasons = [
                (file.filtered, "filtered"),
                (file.without_variant, "with no variant"),
                (file.symbolic, "symbolic"),
            ];
            let parts: Vec<_> = reasons
                .iter()
                .filter(|reason| reason.0 > 0)
                .map(|(count, why)| format!("{count} {why}"))
                .collect();
            if !parts.is_empty() && self.files.len() <= 10 {
                note!("{}: of {} records, set aside {}", file.file, file.records, parts.join(", "));
            }
        }
        let headlines = self.summary.iter().filter(|row| row.is_headline() && row.kind == "all");
        if let count @ 1.. = headlines.map(|row| row.too_complex).sum::<u64>() {
            note!(
                "{count} records lay in clusters too complex to search, where only identical records match"
            );
        }
        note!("compared by {}", self.matching);
        let by_name =
            if cli.common.output_ends_with(".json") { SummaryFormat::Json } else { SummaryFormat::Tsv };
        match cli.format.unwrap_or(by_name) {
            SummaryFormat::Tsv => write_tsv(&self.summary, output),
            SummaryFormat::Json => {
                writeln!(output, "{}", serde_json::to_string_pretty(self)?)?;
                output.finish()
            }
        }
    }
}

/// A row's field names and values, as people read them.
fn cells(row: &impl Serialize) -> Result<(Vec<String>, Vec<String>)> {
    let Value::Object(fields) = serde_json::to_value(row)? else { unreachable!("rows are structs") };
    let spell = |(name, value): (String, Value)| {
        let cell = match value {
            Value::Null => "NA".to_owned(),
            Value::String(name) => text::cell(&name),
            Value::Number(number) if number.is_f64() && !name.ends_with("cutoff") => {
                format!("{:.4}", number.as_f64().unwrap_or_default())
            }
            other => other.to_string(),
        };
        (name, cell)
    };
    Ok(fields.into_iter().map(spell).unzip())
}

fn write_tsv<Row: Serialize + Default>(rows: &[Row], mut output: Output) -> Result<()> {
    writeln!(output, "{}", cells(&Row::default())?.0.join("\t"))?;
    for row in rows {
        writeln!(output, "{}", cells(row)?.1.join("\t"))?;
    }
    output.finish()
}
