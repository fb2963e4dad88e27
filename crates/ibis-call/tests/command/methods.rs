//! The published methods for tiles.

use clap::ValueEnum;
use ibis_call::Method;

use crate::{Run, bases};

fn substitutions(read: &[u8], truth: &[u8]) -> usize {
    read.iter().zip(truth).filter(|(one, other)| one != other).count()
}

fn published() -> impl Iterator<Item = String> {
    let methods = Method::value_variants().iter();
    let methods = methods.filter(|method| **method != Method::default() && !method.is_for_flowgrams());
    methods.map(|method| method.to_possible_value().unwrap().get_name().to_owned())
}

#[test]
fn every_method_beats_the_brightest_channel_and_is_stored_whole() {
    let run = Run::simulate("--clusters 3000 --cycles 36 --phix 0.4 --phasing 0.012 --noise 0.07");
    run.intensity_io("view @in -o @in.tsv");
    let brightest = |line: &str| {
        let light: Vec<f32> = line.rsplit('\t').take(4 * 36).map(|cell| cell.parse().unwrap()).collect();
        let letter =
            |quad: &[f32]| ['T', 'G', 'C', 'A'][(0..4).max_by(|&a, &b| quad[a].total_cmp(&quad[b])).unwrap()];
        light.chunks(4).rev().map(letter).collect()
    };
    let raw: Vec<String> = run.text("in.tsv").lines().skip(1).map(brightest).collect();
    let raw = run.errors(raw.iter().map(String::as_str), substitutions);
    for method in published() {
        let fastq = run.call(&format!("--method {method} -t 1 in"));
        let errors = run.errors(bases(&fastq), substitutions);
        assert!(2 * errors < raw, "{method}: {errors} errors against {raw}");
        run.call(&format!("train --method {method} -t 2 -o model in"));
        assert!(run.call("--model model -t 2 in") == fastq, "{method}");
    }
}

#[test]
fn every_method_copes_with_a_few_clusters_and_with_index_reads() {
    let run = Run::simulate("--clusters 60 --read-structure 20T1B20T --phix 0 --mixed 0");
    for method in published() {
        let errors = run.errors(bases(&run.call(&format!("--method {method} in"))), substitutions);
        assert!(errors < 48, "{method}: {errors} errors");
    }
}

#[test]
fn swift_rejects_mixed_clusters() {
    let failed = |mixed: &str, method: &str| {
        let run = Run::simulate(&format!("--clusters 1000 --cycles 30 --mixed {mixed}"));
        run.call(&format!("--method {method} in")).matches(" 1:Y:").count()
    };
    assert!(failed("0", "swift") < 20 && failed("0.3", "swift") > failed("0.3", "bustard").max(40));
}
