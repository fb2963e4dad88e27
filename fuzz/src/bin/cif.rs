//! CIF files, after their magic number.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phredline_fuzz::read_intensities(&[b"CIF\x01", data]));
