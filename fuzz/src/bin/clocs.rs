//! clocs files, after their version.

#![no_main]

use phredline_fuzz::{check_stream, put, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put("in.clocs", &[&[1], data]);
    if run!(intensity_io, "read ../inputs/two.cif in.clocs -o out") {
        check_stream();
    }
});
