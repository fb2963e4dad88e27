//! `_int.txt` files, after the first lane and tile.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phredline_fuzz::read_intensities(&[b"1\t1\t", data]));
