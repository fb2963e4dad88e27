//! A CRAM file, whose checksums a fuzzing build ignores: whatever it yields must be valid BAM.

#![no_main]

use std::{
    io::{Cursor, Write},
    sync::{Arc, LazyLock},
};

use anyhow::Result;
use ngs_core::{
    align::{Batch, ReadOptions, Reader},
    bgzf,
    io::Input,
    pipeline::Workers,
    reference::Reference,
};

static OPTIONS: LazyLock<ReadOptions> = LazyLock::new(|| {
    let reference = Reference::open("../inputs/pools.fa").expect("seed.sh made it");
    ReadOptions::new(&Workers::new(1), Some(Arc::new(reference)))
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(convert(data)));

fn open(bytes: Vec<u8>, options: &ReadOptions) -> Result<Reader> {
    Reader::new(Input::from_reader("in", Cursor::new(bytes)), options)
}

fn convert(data: &[u8]) -> Result<()> {
    let is_lean = phredline_fuzz::one_in(4, data);
    let options = if is_lean { OPTIONS.clone().needing_only(&[]) } else { OPTIONS.clone() };
    let reader = open([b"CRAM", data].concat(), &options)?;
    let mut bam = bgzf::Writer::new(Vec::new(), 0, &Workers::new(1));
    bam.write_all(&reader.header().to_bam()?)?;
    for batch in reader.map_while(Result::ok) {
        bam.write_all(batch.as_bytes())?;
    }
    let records: Result<Vec<Batch>> = open(bam.finish()?, &options)?.collect();
    records.expect("the decoder made a malformed record");
    Ok(())
}
