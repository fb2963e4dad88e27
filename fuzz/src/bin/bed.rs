//! BED files, and regions as they are typed.

#![no_main]

use std::io::Cursor;

use ngs_core::{
    io::Input,
    reference::Contig,
    region::{Targets, for_each_bed_row},
};

const LENGTH: usize = 5_000;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let contigs = ["chr", "HLA-A*01:01"].map(|name| Contig { name: name.to_owned(), length: LENGTH });
    let (input, mut spans) = (Input::from_reader("in", Cursor::new(data.to_vec())), Vec::new());
    let bed = for_each_bed_row(input, &contigs, |row| spans.push((row.contig, row.span)));
    let region = Targets::parse_region(&String::from_utf8_lossy(data), &contigs);
    for targets in [bed.map(|()| Targets::from_iter(spans)), region].into_iter().flatten() {
        assert!(targets.iter().all(|(_, span)| span.start < span.end && span.end <= LENGTH));
        assert_eq!(targets.padded(10).intersection(&targets).bases(), targets.bases());
    }
});
