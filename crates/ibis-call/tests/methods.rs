//! The published methods, flowgrams and code books, on simulated light whose bases are known.

use std::{fs, path::Path, process::Command};

use clap::Parser;
use rand::RngExt;
use tempfile::TempDir;

struct Run(TempDir);

impl Run {
    /// Simulates `in` and `truth.fa` from a random genome.
    fn simulated(options: &str) -> Self {
        let (run, mut rng) = (Self(tempfile::tempdir().unwrap()), ngs_core::seed::rng(1, "genome", 0));
        let genome: String = (0..30_000).map(|_| ['A', 'C', 'G', 'T'][rng.random_range(0..4)]).collect();
        fs::write(run.path("g.fa"), format!(">g\n{genome}\n")).unwrap();
        run.intensity_io(&format!("simulate -r @g.fa --truth @truth.fa -o @in {options}"));
        run
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// `@name` is a file of the run's folder.
    fn intensity_io(&self, words: &str) {
        let words =
            words.split(' ').map(|word| word.strip_prefix('@').map_or(word.into(), |name| self.path(name)));
        intensity_io::run(intensity_io::Cli::parse_from(["intensity-io".into()].into_iter().chain(words)))
            .unwrap();
    }

    fn call(&self, words: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ibis-call"));
        let output = command.current_dir(self.0.path()).args(words.split(' ')).output().unwrap();
        assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The summed `distance` between each read and its truth.
    fn errors<'a>(&self, reads: impl Iterator<Item = &'a str>, distance: fn(&[u8], &[u8]) -> usize) -> usize {
        let (truth, reads) = (self.text("truth.fa"), reads.collect::<Vec<_>>());
        assert_eq!(2 * reads.len(), truth.lines().count());
        reads
            .iter()
            .zip(truth.lines().skip(1).step_by(2))
            .map(|(read, truth)| distance(read.as_bytes(), truth.as_bytes()))
            .sum()
    }
}

fn reads(fastq: &str) -> impl Iterator<Item = &str> {
    fastq.lines().skip(1).step_by(4)
}

fn substitutions(read: &[u8], truth: &[u8]) -> usize {
    read.iter().zip(truth).filter(|(one, other)| one != other).count()
}

fn edits(read: &[u8], truth: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=truth.len()).collect();
    for base in read {
        let mut diagonal = row[0];
        row[0] += 1;
        for at in 0..truth.len() {
            let cost = (diagonal + usize::from(*base != truth[at])).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], cost);
        }
    }
    row[truth.len()]
}

const ILLUMINA: [&str; 11] = [
    "bustard",
    "alta-cyclic",
    "rolexa",
    "swift",
    "bayescall",
    "naive-bayescall",
    "seraphim",
    "ibis",
    "freeibis",
    "ayb",
    "bing",
];

#[test]
fn every_method_beats_the_brightest_channel_and_is_stored_whole() {
    let run = Run::simulated("--clusters 3000 --cycles 36 --phix 0.4 --phasing 0.012 --noise 0.07");
    run.intensity_io("view @in -o @in.tsv");
    let brightest = |line: &str| {
        let light: Vec<f32> = line.rsplit('\t').take(4 * 36).map(|cell| cell.parse().unwrap()).collect();
        let letter =
            |quad: &[f32]| ['T', 'G', 'C', 'A'][(0..4).max_by(|&a, &b| quad[a].total_cmp(&quad[b])).unwrap()];
        light.chunks(4).rev().map(letter).collect()
    };
    let raw: Vec<String> = run.text("in.tsv").lines().skip(1).map(brightest).collect();
    let raw = run.errors(raw.iter().map(String::as_str), substitutions);
    for method in ILLUMINA {
        let fastq = run.call(&format!("--method {method} -t 1 in"));
        let errors = run.errors(reads(&fastq), substitutions);
        assert!(2 * errors < raw, "{method}: {errors} errors against {raw}");
        run.call(&format!("train --method {method} -t 2 -o model in"));
        assert!(run.call("--model model -t 2 in") == fastq, "{method}");
    }
}

#[test]
fn every_method_copes_with_a_few_clusters_and_with_index_reads() {
    let run = Run::simulated("--clusters 60 --read-structure 20T1B20T --phix 0 --mixed 0");
    for method in ILLUMINA {
        let errors = run.errors(reads(&run.call(&format!("--method {method} in"))), substitutions);
        assert!(errors < 48, "{method}: {errors} errors");
    }
}

#[test]
fn swift_rejects_mixed_clusters() {
    let failed = |mixed: &str, method: &str| {
        let run = Run::simulated(&format!("--clusters 1000 --cycles 30 --mixed {mixed}"));
        run.call(&format!("--method {method} in")).matches(" 1:Y:").count()
    };
    assert!(failed("0", "swift") < 20 && failed("0.3", "swift") > failed("0.3", "bustard").max(40));
}

#[test]
fn probabilities_sum_to_one_and_agree_with_the_qualities() {
    let run = Run::simulated("--clusters 300 --cycles 20 --noise 0.15");
    let (fastq, table) = (run.call("--method rolexa --probabilities p.tsv in"), run.text("p.tsv"));
    assert_eq!(table.lines().count(), 301);
    for (record, row) in fastq.lines().collect::<Vec<_>>().chunks(4).zip(table.lines().skip(1)) {
        let chances: Vec<f64> = row.split('\t').skip(1).map(|cell| cell.parse().unwrap()).collect();
        for (chances, (base, quality)) in chances.chunks(4).zip(record[1].bytes().zip(record[3].bytes())) {
            let promised = 1.0 - ngs_core::phred::to_error(f64::from(quality - 33));
            assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-4);
            assert!((chances[usize::from(ngs_core::dna::code(base))] - promised).abs() < 1e-4);
        }
    }
    assert!(reads(&run.call("--method rolexa --iupac in")).any(|read| read.contains('M')));
}

#[test]
fn spots_get_their_codes_and_few_others_get_any() {
    let run = Run::simulated("--clusters 1500 --cycles 10 --phix 0");
    let truth = run.text("truth.fa");
    let truth: Vec<&str> = truth.lines().skip(1).step_by(2).collect();
    let listed: std::collections::BTreeSet<&str> = truth[..1000].iter().copied().collect();
    let rows: String = listed.iter().map(|code| format!("{};gene {code}\r\n", code.to_lowercase())).collect();
    fs::write(run.path("book.csv"), format!("\u{feff}Barcode;Gene\r\n{rows}")).unwrap();
    let (mut right, mut wrong) = (0, 0);
    for (row, truth) in run.call("--codebook book.csv in").lines().skip(1).zip(truth) {
        let cells: Vec<&str> = row.split('\t').collect();
        right += usize::from(cells[5] == format!("gene {truth}"));
        wrong += usize::from(cells[4] == "assigned" && cells[6] != truth);
    }
    assert!(right > 970 && wrong < 15, "{right} right, {wrong} wrong");
}

#[test]
fn flowgrams_are_called_best_from_their_context() {
    let run = Run::simulated("--flows 240 --clusters 700 --phix 0.4 --mixed 0 --noise 0.07");
    let errors = |options: &str| run.errors(reads(&run.call(&format!("--no-trim {options} in"))), edits);
    let [default, roche, pyrobayes] = ["-t 2", "--method 454", "--method pyrobayes"].map(errors);
    let bases = run.text("truth.fa").len();
    assert!(
        default < roche.min(pyrobayes) && roche.max(pyrobayes) * 20 < bases,
        "{default} {roche} {pyrobayes} of {bases}"
    );

    let (whole, trimmed) = (run.call("--no-trim -t 1 in"), run.call("in"));
    let is_keyless = |(whole, trimmed): &(&str, &str)| whole.strip_prefix("TCAG") == Some(trimmed);
    assert!(reads(&whole).zip(reads(&trimmed)).filter(is_keyless).count() > 690);
    run.intensity_io("view @in -o @in.tsv");
    run.intensity_io("read @in.tsv -o @again");
    run.call("train -o model again");
    assert!(run.call("--model model again") == trimmed);
}

#[test]
fn stored_flowgrams_and_their_model_still_open() {
    let (run, fixtures) = (
        Run(tempfile::tempdir().unwrap()),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/flows"),
    );
    for name in ["v1.flows", "v1.model", "truth.fa"] {
        fs::copy(fixtures.join(name), run.path(name)).unwrap();
    }
    let errors = run.errors(reads(&run.call("--model v1.model --no-trim v1.flows")), edits);
    assert!(errors * 50 < run.text("truth.fa").len(), "{errors}");
}
