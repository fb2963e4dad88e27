//! Tables of spots and of flowgrams.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phredline_fuzz::read_intensities(&[data]));
