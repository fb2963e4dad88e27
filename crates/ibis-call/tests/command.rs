//! The `ibis-call` binary on simulated tiles whose bases are known.

use std::{fs, path::PathBuf, process::Command};

use clap::Parser;
use intensity_io::{
    stream,
    tile::{Tile, Values},
};
use ngs_core::{
    io::{Content, Output},
    phred, seed,
};
use rand::RngExt;
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/bases");

/// A folder with `run.tiles` and `truth.fa`.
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
        let files = [("-r", "genome.fa"), ("--truth", "truth.fa"), ("-o", "run.tiles")];
        let files = files.into_iter().flat_map(|(option, name)| [option.into(), run.path(name)]);
        let words = ["intensity-io", "simulate"].into_iter().chain(options.split(' ')).map(PathBuf::from);
        intensity_io::run(intensity_io::Cli::parse_from(words.chain(files))).unwrap();
        run
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes the tiles that `change` keeps to another file.
    fn rewrite(&self, name: &str, mut change: impl FnMut(&mut Tile) -> bool) {
        let mut tiles: Vec<Tile> =
            stream::Reader::open(Some(&self.path("run.tiles"))).unwrap().map(Result::unwrap).collect();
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

    fn call(&self, options: &str) -> (Reads, String) {
        let (code, fastq, notes) = self.try_call(options);
        assert_eq!(code, Some(0), "{options}: {notes}");
        (parse(&fastq), notes)
    }

    fn truth(&self) -> Vec<[String; 2]> {
        let fasta = fs::read_to_string(self.path("truth.fa")).unwrap();
        fasta.lines().map(str::to_owned).collect::<Vec<_>>().as_chunks().0.to_vec()
    }

    /// The wrong bases, and the number that the qualities promise.
    fn errors(&self, options: &str) -> (f64, f64) {
        let (reads, truth) = (self.call(options).0, self.truth());
        assert_eq!(reads.len(), truth.len());
        let pairs = reads.iter().zip(&truth).flat_map(|(read, truth)| read[1].bytes().zip(truth[1].bytes()));
        let promised =
            reads.iter().flat_map(|read| read[2].bytes()).map(|q| phred::to_error(f64::from(q - 33)));
        (pairs.filter(|(called, truth)| called != truth).count() as f64, promised.sum())
    }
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

#[test]
fn crowded_tiles_get_under_half_of_bustard_s_errors_and_honest_qualities() {
    let run = Run::simulate("--clusters 3000 --cycles 50 --spill 0.3 --noise 0.07 --phix 0.2");
    let ((wrong, promised), (bustard, _)) =
        (run.errors("run.tiles"), run.errors("--method bustard run.tiles"));
    assert!(wrong > 100.0 && wrong < 0.5 * bustard, "{wrong} against {bustard}");
    assert!((0.75..1.33).contains(&(promised / wrong)), "{promised} promised, {wrong} wrong");
    assert!(run.errors("--no-control run.tiles").0 < 0.5 * bustard);
}

#[test]
fn twenty_clusters_train_themselves_and_match_bustard() {
    let mut sums = [0.0; 2];
    for seed in 0..6 {
        let run = Run::simulate(&format!("--clusters 20 --cycles 60 --noise 0.12 --seed {seed}"));
        assert!(run.call("run.tiles").1.contains("trained itself"));
        sums = [sums[0] + run.errors("run.tiles").0, sums[1] + run.errors("--method bustard run.tiles").0];
    }
    assert!(sums[0] <= sums[1] && sums[1] > 0.0, "{sums:?}");
}

#[test]
fn tiles_called_apart_equal_the_whole_run_at_any_thread_count() {
    let run = Run::simulate("--clusters 1500 --tile-clusters 500 --cycles 40 --phix 0.2 --spill 0.2");
    run.call("train -o run.model run.tiles");
    let apart = (1..=3).flat_map(|number| {
        run.rewrite("one.tiles", |tile| tile.layout.id.tile == number);
        run.call("--model run.model one.tiles").0
    });
    let whole = run.call("-t 1 run.tiles").0;
    assert!(apart.collect::<Reads>() == whole && run.call("-t 3 run.tiles").0 == whole);
}

#[test]
fn a_tile_unlike_the_model_s_is_called_as_well_as_by_its_own() {
    let usual = Run::simulate("--clusters 600 --cycles 50 --phix 0");
    let odd = Run::simulate("--clusters 1500 --cycles 50 --phix 0 --phasing 0.015 --spill 0.3");
    usual.call(&format!("train -o {} run.tiles", odd.path("model").display()));
    let (foreign, own) = (odd.errors("--model model run.tiles").0, odd.errors("run.tiles").0);
    assert!(foreign < 1.1 * own, "{foreign} against {own}");
}

#[test]
fn a_tile_of_several_patches_keeps_its_order() {
    let (wrong, _) = Run::simulate("--clusters 13000 --cycles 8 --mixed 0 --spill 0.2").errors("run.tiles");
    assert!(wrong < 200.0, "{wrong}");
}

#[test]
fn a_wrong_reference_base_is_masked_and_never_copied() {
    let run = Run::of_genome(
        &format!(">g\n{}\n", String::from_utf8_lossy(&intensity_io::phix::sequence()[..900])),
        "--clusters 600 --cycles 50 --phix 0 --mixed 0 --fragment 100",
    );
    let mut control = fs::read(run.path("genome.fa")).unwrap();
    control[3 + 449] = ngs_core::dna::complement(control[3 + 449]);
    fs::write(run.path("control.fa"), control).unwrap();
    assert!(run.errors("--control control.fa --stats stats.json --html report.html run.tiles").0 < 3.0);
    let stats: String = fs::read_to_string(run.path("stats.json")).unwrap().split_whitespace().collect();
    assert!(stats.contains(r#""masked_positions":[["g",450]]"#), "{stats}");
}

#[test]
fn one_amplicon_is_called_although_every_cycle_has_one_base() {
    let amplicon = "GATTACAGGCTTAACGTCCATGCAATGCCGTAGTTCAGGATCCTAAGCTG";
    let run = Run::of_genome(
        &format!(">a\n{amplicon}{}\n", reversed(amplicon)),
        "--clusters 600 --cycles 50 --phix 0.01",
    );
    assert!(run.errors("run.tiles").0 < 30.0);
}

fn reversed(bases: &str) -> String {
    let mut letters = bases.as_bytes().to_vec();
    ngs_core::dna::reverse_complement(&mut letters);
    String::from_utf8(letters).unwrap()
}

#[test]
fn a_list_of_barcodes_is_a_control() {
    let mut rng = seed::rng(1, "barcodes", 0);
    let mut barcode = || (0..14).map(|_| ['A', 'C', 'G', 'T'][rng.random_range(0..4)]).collect::<String>();
    let barcodes: Vec<String> = (0..60).map(|_| barcode()).collect();
    let fasta: String = barcodes.iter().map(|code| format!(">{code}\n{code}{}\n", reversed(code))).collect();
    let run = Run::of_genome(&fasta, "--clusters 500 --cycles 14 --phix 0 --noise 0.1");
    fs::write(run.path("list.csv"), format!("gene,code\nx,{}\n", barcodes.join("\nx,"))).unwrap();
    let notes = run.call("--control list.csv run.tiles").1;
    assert!(notes.contains("trained on 4") || notes.contains("trained on 500"), "{notes}");
    // Six cycles would match one of so many by chance.
    let short = Run::of_genome(&fasta, "--clusters 500 --cycles 6 --phix 0");
    fs::copy(run.path("list.csv"), short.path("list.csv")).unwrap();
    assert!(short.call("--control list.csv run.tiles").1.contains("found 0 reads"));
}

#[test]
fn cycles_with_no_signal_give_n_and_spare_the_others() {
    let (run, mut rng) =
        (Run::simulate("--clusters 600 --cycles 40 --mixed 0 --phix 0.2"), seed::rng(1, "dark", 0));
    run.rewrite("run.tiles", |tile| {
        tile.cycles[10].values = Values::I16(vec![0; 2400]);
        tile.cycles[20].values = Values::I16((0..2400).map(|_| rng.random_range(-100..100)).collect());
        true
    });
    assert!(run.call("run.tiles").0.iter().all(|read| read[1].match_indices('N').map(|n| n.0).eq([10, 20])));
    assert!(run.errors("run.tiles").0 < 1210.0);
    run.rewrite("run.tiles", |tile| {
        tile.cycles.iter_mut().for_each(|cycle| cycle.values = Values::I16(vec![0; 2400]));
        true
    });
    assert!(run.call("run.tiles").0.iter().all(|read| read[1] == "N".repeat(40) && read[0].contains(":Y:")));
}

#[test]
fn pairs_carry_their_barcodes_and_flags() {
    let run = Run::simulate(
        "--clusters 400 --read-structure 40T4B4B40T --phix 0.2 --mixed 0.1 --barcodes ACGTTGCA",
    );
    let (reads, truth) = (run.call("run.tiles").0, run.truth());
    for (pair, truth) in reads.chunks(2).zip(truth.chunks(2)) {
        assert_eq!(pair[0][0].replace(" 1:", " 2:"), pair[1][0]);
        let is_control = truth[0][0].contains("phiX");
        assert!(
            pair[0][0].contains(":Y:")
                || pair[0][0].contains(if is_control { ":N:2:" } else { ":N:0:ACGT+TGCA" }),
            "{pair:?}"
        );
    }
    let kept: Reads = reads.iter().filter(|read| read[0].contains(":N:0:")).cloned().collect();
    assert!(
        reads.iter().any(|read| read[0].contains(":Y:"))
            && run.call("--drop-failed --drop-control run.tiles").0 == kept
    );
    run.call("--split out run.tiles");
    let file = |read: &str| parse(&fs::read_to_string(run.path(&format!("out_{read}.fastq"))).unwrap());
    assert!(file("R2").iter().eq(reads.iter().skip(1).step_by(2)));
    assert!(file("I2").iter().zip(file("R1")).all(|(index, read)| read[0].ends_with(&index[1])));
}

#[test]
fn a_model_for_other_reads_is_refused() {
    let run = Run::simulate("--clusters 50 --cycles 10");
    fs::copy(format!("{FIXTURES}/v1.model"), run.path("model")).unwrap();
    let (code, _, message) = run.try_call("--model model -o reads.fq run.tiles");
    assert!(
        code == Some(1) && message.contains("has the reads 10T, but the model is for 30T4B"),
        "{message}"
    );
    assert!(!run.path("reads.fq").exists());
}

#[test]
fn the_stored_model_still_calls_the_stored_stream() {
    let run = Run(TempDir::new().unwrap());
    for (from, to) in [("v1.model", "model"), ("v1.tiles", "run.tiles"), ("v1.fa", "truth.fa")] {
        fs::copy(format!("{FIXTURES}/{from}"), run.path(to)).unwrap();
    }
    assert!(run.errors("--model model run.tiles").0 < 20.0);
}
