//! SAM files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(phredline_fuzz::alignments::convert(data.to_vec())));
