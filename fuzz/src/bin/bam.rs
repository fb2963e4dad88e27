//! The contents of a BAM file.

#![no_main]

use std::io::Write;

use anyhow::Result;
use ngs_core::{bgzf, pipeline::Workers};

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(convert(data)));

fn convert(data: &[u8]) -> Result<()> {
    let mut blocks = bgzf::Writer::new(Vec::new(), 0, &Workers::new(1));
    blocks.write_all(data)?;
    phredline_fuzz::alignments::convert(blocks.finish()?)
}
