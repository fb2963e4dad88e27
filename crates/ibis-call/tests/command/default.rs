//! The default method for tiles.

use std::fs;

use intensity_io::tile::Values;
use ngs_core::seed;
use rand::RngExt;

use crate::Run;

#[test]
fn crowded_tiles_get_under_half_of_bustard_s_errors_and_honest_qualities() {
    let run = Run::simulate("--clusters 3000 --cycles 50 --spill 0.3 --noise 0.07 --phix 0.2");
    let ((wrong, promised), (bustard, _)) =
        (run.wrong_and_promised("in"), run.wrong_and_promised("--method bustard in"));
    assert!(wrong > 100.0 && wrong < 0.5 * bustard, "{wrong} against {bustard}");
    assert!((0.75..1.33).contains(&(promised / wrong)), "{promised} promised, {wrong} wrong");
    let (wrong, promised) = run.wrong_and_promised("--no-control in");
    assert!(wrong < 0.5 * bustard, "{wrong} against {bustard}");
    assert!((0.75..1.33).contains(&(promised / wrong)), "{promised} promised, {wrong} wrong");
}

#[test]
fn a_genome_of_mostly_a_and_t_is_called_well_and_honestly_without_a_control() {
    let mut rng = seed::rng(1, "genome", 0);
    let genome: String = (0..20_000).map(|_| char::from(b"AAAAACGTTTTT"[rng.random_range(0..12)])).collect();
    let run = Run::of_genome(&format!(">g\n{genome}\n"), "--clusters 2000 --cycles 50 --noise 0.14 --phix 0");
    let ((wrong, promised), (bustard, _)) =
        (run.wrong_and_promised("in"), run.wrong_and_promised("--method bustard in"));
    assert!(wrong < 0.6 * bustard, "{wrong} against {bustard}");
    assert!((0.8..1.25).contains(&(promised / wrong)), "{promised} promised, {wrong} wrong");
}

#[test]
fn twenty_clusters_train_themselves_and_match_bustard() {
    let mut sums = [0.0; 2];
    for seed in 0..6 {
        let run = Run::simulate(&format!("--clusters 20 --cycles 60 --noise 0.12 --seed {seed}"));
        assert!(run.reads("in").1.contains("trained itself"));
        sums = [
            sums[0] + run.wrong_and_promised("in").0,
            sums[1] + run.wrong_and_promised("--method bustard in").0,
        ];
    }
    assert!(sums[0] <= sums[1] && sums[1] > 0.0, "{sums:?}");
}

#[test]
fn a_single_clean_cluster_gets_useful_qualities() {
    let (wrong, promised) = Run::simulate("--clusters 1 --cycles 50 --mixed 0").wrong_and_promised("in");
    assert!(wrong <= 1.0 && promised < 5.0, "{promised} promised, {wrong} wrong");
}

#[test]
fn a_tile_unlike_the_model_s_is_called_as_well_as_by_its_own() {
    let usual = Run::simulate("--clusters 600 --cycles 50 --phix 0");
    let odd = Run::simulate("--clusters 1500 --cycles 50 --phix 0 --phasing 0.015 --spill 0.3");
    usual.reads(&format!("train -o {} in", odd.path("model").display()));
    let (foreign, own) = (odd.wrong_and_promised("--model model in").0, odd.wrong_and_promised("in").0);
    assert!(foreign < 1.1 * own, "{foreign} against {own}");
}

#[test]
fn a_tile_of_several_patches_keeps_its_order() {
    let (wrong, _) =
        Run::simulate("--clusters 13000 --cycles 8 --mixed 0 --spill 0.2").wrong_and_promised("in");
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
    assert!(run.wrong_and_promised("--control control.fa --stats stats.json --html report.html in").0 < 3.0);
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
    assert!(run.wrong_and_promised("in").0 < 30.0);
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
    let notes = run.reads("--control list.csv in").1;
    assert!(notes.contains("trained on 4") || notes.contains("trained on 500"), "{notes}");
    // Six cycles would match one of so many by chance.
    let short = Run::of_genome(&fasta, "--clusters 500 --cycles 6 --phix 0");
    fs::copy(run.path("list.csv"), short.path("list.csv")).unwrap();
    assert!(short.reads("--control list.csv in").1.contains("found 0 reads"));
}

#[test]
fn cycles_with_no_signal_give_n_and_spare_the_others() {
    let (run, mut rng) =
        (Run::simulate("--clusters 600 --cycles 40 --mixed 0 --phix 0.2"), seed::rng(1, "dark", 0));
    run.rewrite("in", |tile| {
        tile.cycles[10].values = Values::I16(vec![0; 2400]);
        tile.cycles[20].values = Values::I16((0..2400).map(|_| rng.random_range(-100..100)).collect());
        true
    });
    assert!(run.reads("in").0.iter().all(|read| read[1].match_indices('N').map(|n| n.0).eq([10, 20])));
    assert!(run.wrong_and_promised("in").0 < 1210.0);
    run.rewrite("in", |tile| {
        tile.cycles.iter_mut().for_each(|cycle| cycle.values = Values::I16(vec![0; 2400]));
        true
    });
    assert!(run.reads("in").0.iter().all(|read| read[1] == "N".repeat(40) && read[0].contains(":Y:")));
}
