//! The `vcf-eval` binary on hand-made cases, whose right answers can be checked by eye.

mod haplotypes;
mod pools;
mod reports;
mod shapes;

use std::{fs, process::Command};

use tempfile::TempDir;

/// Positions 11-16 are a run of A, and 21-28 four of CA.
const CONTIG: &str = "GCTAGCTTGCAAAAAAGTCGCACACACATTGACCGTAGGATCCTAGTCATG";

struct Case(TempDir);

impl Case {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("ref.fa", &format!(">c\n{CONTIG}\n>d\n{CONTIG}\n"))
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    /// Each record is `CHROM POS REF ALT QUAL FILTER INFO` and any further columns, with spaces between.
    fn vcf(self, name: &str, samples: &str, records: &[impl AsRef<str>]) -> Self {
        let format = if samples.is_empty() { "" } else { " FORMAT " };
        let mut text =
            format!("##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO{format}{samples}\n");
        for record in records {
            let mut fields: Vec<_> = record.as_ref().split(' ').collect();
            fields.insert(2, ".");
            text += &(fields.join(" ") + "\n");
        }
        self.with(name, &text.replace(' ', "\t"))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn attempt(&self, options: &str) -> Result<String, (i32, String)> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vcf-eval"));
        let output =
            command.args(["-r", "ref.fa"]).args(options.split(' ')).current_dir(&self.0).output().unwrap();
        match output.status.code().unwrap() {
            0 => Ok(String::from_utf8(output.stdout).unwrap()),
            code if output.stdout.is_empty() => Err((code, String::from_utf8(output.stderr).unwrap())),
            _ => panic!("a failed run wrote a summary"),
        }
    }

    /// The named columns of the rows that start with `row`, such as `all snv`.
    fn cells(&self, options: &str, row: &str, columns: &str) -> String {
        let summary = self.attempt(options).unwrap();
        let header: Vec<_> = summary.lines().next().unwrap().split('\t').collect();
        let pick = |line: &str| {
            let cell = |name| {
                line.split('\t').nth(header.iter().position(|column| *column == name).unwrap()).unwrap()
            };
            columns.split(' ').map(cell).collect::<Vec<_>>().join(" ")
        };
        summary
            .lines()
            .filter(|line| line.replace('\t', " ").starts_with(row))
            .map(pick)
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn counts(&self, options: &str, row: &str) -> String {
        self.cells(options, row, "truth_tp fn call_tp fp")
    }
}
