//! The `ibis-call` binary on simulated light whose bases are known.

mod default;
mod flowgrams;
mod methods;
mod models;
mod outputs;

use std::{fs, path::PathBuf, process::Command};

use clap::Parser;
use intensity_io::{stream, tile::Tile};
use ngs_core::{
    io::{Content, Output},
    phred, seed,
};
use rand::RngExt;
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");

/// A folder with the stream `in` and its `truth.fa`.
struct Run(TempDir);

/// The title, bases and qualities of each record.
type Reads = Vec<[String; 3]>;

impl Run {
    fn simulate(options: &str) -> Self {
        let mut rng = seed::rng(1, "genome", 0);
        let genome: String = (0..50_000).map(|_| ['A', 'C', 'G', 'T'][rng.random_range(0..4)]).collect();
        Self::of_genome(&format!(">genome\n{genome}\n"), options)
    }

    fn of_genome(fasta: &str, options: &str) -> Self {
        let run = Self(TempDir::new().unwrap());
        fs::write(run.path("genome.fa"), fasta).unwrap();
        run.intensity_io(&format!("simulate -r @genome.fa --truth @truth.fa -o @in {options}"));
        run
    }

    /// A stored stream, its truth and its `model`, by their names in a `folder` of the fixtures.
    fn stored(folder: &str, stream: &str, truth: &str) -> Self {
        let run = Self(TempDir::new().unwrap());
        for (from, to) in [(stream, "in"), (truth, "truth.fa"), ("v1.model", "model")] {
            fs::copy(format!("{FIXTURES}/{folder}/{from}"), run.path(to)).unwrap();
        }
        run
    }

    /// `@name` is a file of the run's folder.
    fn intensity_io(&self, words: &str) {
        let word = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| self.path(name));
        let words = ["intensity-io"].into_iter().chain(words.split(' ')).map(word);
        intensity_io::run(intensity_io::Cli::parse_from(words)).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes the tiles that `change` keeps to another file.
    fn rewrite(&self, name: &str, mut change: impl FnMut(&mut Tile) -> bool) {
        let mut tiles: Vec<Tile> =
            stream::Reader::open(Some(&self.path("in"))).unwrap().map(Result::unwrap).collect();
        tiles.retain_mut(&mut change);
        let mut writer =
            stream::Writer::new(Output::create(Some(&self.path("new")), Content::Binary).unwrap()).unwrap();
        tiles.iter().for_each(|tile| writer.write(tile).unwrap());
        writer.finish().unwrap();
        fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    /// Its exit code, stdout and stderr.
    fn try_call(&self, options: &str) -> (Option<i32>, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ibis-call"));
        let output = command.args(options.split(' ')).current_dir(self.0.path()).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        (output.status.code(), out, err)
    }

    fn call(&self, options: &str) -> String {
        let (code, output, notes) = self.try_call(options);
        assert_eq!(code, Some(0), "{options}: {notes}");
        output
    }

    /// The reads, and the notes on stderr.
    fn reads(&self, options: &str) -> (Reads, String) {
        let (code, fastq, notes) = self.try_call(options);
        assert_eq!(code, Some(0), "{options}: {notes}");
        (parse(&fastq), notes)
    }

    fn truth(&self) -> Vec<[String; 2]> {
        self.text("truth.fa").lines().map(str::to_owned).collect::<Vec<_>>().as_chunks().0.to_vec()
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

    /// The wrong bases, and the number that the qualities promise.
    fn wrong_and_promised(&self, options: &str) -> (f64, f64) {
        let (reads, truth) = (self.reads(options).0, self.truth());
        assert_eq!(reads.len(), truth.len());
        let pairs = reads.iter().zip(&truth).flat_map(|(read, truth)| read[1].bytes().zip(truth[1].bytes()));
        let promised =
            reads.iter().flat_map(|read| read[2].bytes()).map(|q| phred::to_error(f64::from(q - 33)));
        (pairs.filter(|(called, truth)| called != truth).count() as f64, promised.sum())
    }
}

fn bases(fastq: &str) -> impl Iterator<Item = &str> {
    fastq.lines().skip(1).step_by(4)
}

fn parse(fastq: &str) -> Reads {
    let lines: Vec<&str> = fastq.lines().collect();
    lines
        .as_chunks()
        .0
        .iter()
        .map(|[title, bases, _, qualities]| [title, bases, qualities].map(|&line| line.to_owned()))
        .collect()
}
