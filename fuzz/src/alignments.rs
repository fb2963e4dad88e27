//! What is done with fuzzed alignments, whatever their format.

use std::{hint::black_box, io::Cursor, path::Path};

use anyhow::Result;
use ngs_core::{
    align::{Batch, Format, ReadOptions, Reader, Record, TagValue, Writer},
    io::{Content, Input, Output},
    pipeline::Workers,
};

/// Reads each record of `file` through every accessor, changes it, and writes both as SAM.
pub fn convert(file: Vec<u8>) -> Result<()> {
    let (input, workers) = (Input::from_reader("in", Cursor::new(file)), Workers::new(1));
    let reader = Reader::new(input, &ReadOptions::new(&workers, None))?;
    black_box((reader.header().read_groups(), reader.header().sort_order(), reader.header().to_bam()?));
    let output = Output::create(Some(Path::new("/dev/null")), Content::Text)?;
    let mut writer = Writer::new(output, Format::Sam, 0, reader.header().clone(), &workers)?;
    for batch in reader {
        let (batch, mut changed) = (batch?, Batch::default());
        for record in batch.iter() {
            inspect(record);
            let mut copy = changed.push(record);
            copy.set_name(b"other");
            copy.set_tag(*b"RG", TagValue::Text(b"pool"));
            copy.remove_tags(|tag| tag == *b"NM");
            inspect(copy.get());
        }
        writer.write(&batch)?;
        writer.write(&changed)?;
    }
    writer.finish()
}

fn inspect(record: Record<'_>) {
    black_box((record.name(), record.is_primary(), record.span(), record.sort_key(), record.mapq()));
    black_box((record.mate_contig(), record.mate_position(), record.template_length()));
    black_box((record.packed_bases(), record.cigar().clips(), record.cigar().reference_span()));
    let mut letters = Vec::new();
    record.append_bases(&mut letters);
    assert!(record.qualities().is_none_or(|qualities| qualities.len() == letters.len()));
    if record.is_mapped() && record.cigar().len() > 0 && !letters.is_empty() {
        assert_eq!(record.cigar().read_length(), letters.len());
    }
    for (tag, value) in record.tags() {
        black_box((value.integer(), value.number(), value.text()));
        assert!(record.tag(tag).is_some());
    }
}
