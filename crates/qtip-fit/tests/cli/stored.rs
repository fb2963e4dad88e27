//! Files that a release wrote must mean the same in every later one.

use std::process::Command;

use ngs_core::{
    align::{ReadOptions, Reader},
    io::Input,
    pipeline::Workers,
};

use crate::world::succeed;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/mapq");

/// The present and the original MAPQ of each record.
fn mapqs(bam: Vec<u8>) -> Vec<(i64, Option<i64>)> {
    let input = Input::from_reader("bam", std::io::Cursor::new(bam));
    let mut mapqs = Vec::new();
    for batch in Reader::new(input, &ReadOptions::new(&Workers::new(1), None)).unwrap() {
        for record in batch.unwrap().iter() {
            mapqs.push((record.mapq().into(), record.tag(*b"Zm").and_then(|value| value.integer())));
        }
    }
    mapqs
}

#[test]
fn stored_models_and_indexes_give_the_stored_mapqs() {
    for method in ["boosted", "qtip"] {
        let (model, bam) = (format!("v1-{method}.model"), format!("v1-{method}.bam"));
        let stored = mapqs(std::fs::read(format!("{FIXTURES}/{bam}")).unwrap());
        assert!(stored.iter().any(|&(new, old)| old.is_some_and(|old| old != new)));
        let mut command = Command::new(env!("CARGO_BIN_EXE_qtip-fit"));
        command.current_dir(FIXTURES).args(["-r", "ref.fa", "--repeats", "v1.repeats"]);
        command.args(["--ties", "calibrated", "--model", &model, &bam]);
        assert_eq!(mapqs(succeed(command.output().unwrap())), stored);
    }
}
