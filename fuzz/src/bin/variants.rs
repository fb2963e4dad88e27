//! VCF and uncompressed BCF: each record is read through every accessor, and written as BCF.

#![no_main]

use std::{hint::black_box, io::Cursor, path::Path};

use anyhow::Result;
use ngs_core::{
    io::{Content, Input, Output},
    pipeline::Workers,
    vcf::{Format, Reader, Writer, genotype_alleles},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(convert(data)));

fn convert(data: &[u8]) -> Result<()> {
    let workers = Workers::new(1);
    let mut reader = Reader::new(Input::from_reader("in", Cursor::new(data.to_vec())), &workers)?;
    let output = Output::create(Some(Path::new("/dev/null")), Content::Binary)?;
    let mut writer = Writer::new(output, Format::Bcf, reader.header(), &workers)?;
    while reader.advance()? {
        let record = reader.record()?;
        black_box((record.each_alternate().count(), record.passes(), record.info(b"DP")));
        black_box(record.sample_values(b"GT").flatten().flat_map(genotype_alleles).count());
        // A record that the header does not describe is refused, and the next is still read.
        black_box(writer.write_lines(record.line()).is_ok());
    }
    Ok(())
}
