//! Stored models, and what calls may not depend on.

use std::fs;

use intensity_io::flow::{self, Plate};
use ngs_core::{envelope, io::Input};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{FIXTURES, Reads, Run};

#[test]
fn tiles_called_apart_equal_the_whole_run_at_any_thread_count() {
    let run = Run::simulate("--clusters 1500 --tile-clusters 500 --cycles 40 --phix 0.2 --spill 0.2");
    run.reads("train -o run.model in");
    let apart = (1..=3).flat_map(|number| {
        run.rewrite("one.tiles", |tile| tile.layout.id.tile == number);
        run.reads("--model run.model one.tiles").0
    });
    let whole = run.reads("-t 1 in").0;
    assert!(apart.collect::<Reads>() == whole && run.reads("-t 3 in").0 == whole);
}

#[test]
fn a_model_for_other_reads_is_refused() {
    let run = Run::simulate("--clusters 50 --cycles 10");
    fs::copy(format!("{FIXTURES}/bases/v1.model"), run.path("model")).unwrap();
    let (code, _, message) = run.try_call("--model model -o reads.fq in");
    assert!(
        code == Some(1) && message.contains("has the reads 10T, but the model is for 30T4B"),
        "{message}"
    );
    assert!(!run.path("reads.fq").exists());
}

#[test]
fn the_stored_models_still_call_the_stored_stream() {
    let run = Run::stored("bases", "v1.tiles", "v1.fa");
    fs::copy(format!("{FIXTURES}/bases/v1-no-network.model"), run.path("other")).unwrap();
    for model in ["model", "other"] {
        assert!(run.wrong_and_promised(&format!("--model {model} in")).0 < 20.0, "{model}");
    }
}

#[test]
fn a_model_with_an_impossible_quality_is_refused_although_its_checksum_is_right() {
    for (folder, stream, truth, tag) in
        [("bases", "v1.tiles", "v1.fa", b"ibismodl"), ("flows", "v1.flows", "truth.fa", b"ibisflow")]
    {
        let (run, kind) =
            (Run::stored(folder, stream, truth), envelope::Kind { tag, name: "model", version: 1 });
        let (input, mut model) = (Input::open_path(run.path("model")).unwrap(), Vec::new());
        envelope::Reader::new(input, kind).unwrap().read_frame(&mut model).unwrap();
        // A calibration is its length and then that many rising qualities.
        let table = model.windows(129).position(|bytes| bytes[..2] == [128, 2] && bytes[1..].is_sorted());
        model[table.unwrap() + 128] = 255;
        let mut writer = envelope::Writer::new(Vec::new(), kind).unwrap();
        writer.write_frame(&[&model]).unwrap();
        fs::write(run.path("model"), writer.finish().unwrap()).unwrap();
        let (code, _, message) = run.try_call("--model model in");
        assert!(code == Some(1) && message.contains("model: corrupt"), "{message}");
    }
}

#[test]
fn an_input_before_train_is_not_passed_over() {
    assert_eq!(Run::stored("bases", "v1.tiles", "v1.fa").try_call("in train").0, Some(2));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn tiles_are_called_alike_at_any_thread_count(seed in any::<u32>(), tile in 20..400, threads in 2..6) {
        let run = Run::simulate(&format!("--clusters 500 --cycles 20 --tile-clusters {tile} --seed {seed}"));
        let many = run.call(&format!("-t {threads} in"));
        prop_assert!(run.call("-t 1 in") == many);
    }

    #[test]
    fn flowgrams_are_called_alike_in_plates_of_any_size(size in 1..20_usize, threads in 1..6) {
        let run = Run::stored("flows", "v1.flows", "truth.fa");
        let mut writer = envelope::Writer::new(Vec::new(), flow::KIND).unwrap();
        for plate in flow::plates(Input::open_path(run.path("in")).unwrap()).unwrap().map(Result::unwrap) {
            for wells in plate.wells.chunks(size) {
                writer.write_value(&Plate { recipe: plate.recipe.clone(), wells: wells.to_vec() }).unwrap();
            }
        }
        fs::write(run.path("parts"), writer.finish().unwrap()).unwrap();
        let parts = run.call(&format!("--model model -t {threads} parts"));
        prop_assert_eq!(run.call("--model model -t 1 in"), parts);
    }
}
