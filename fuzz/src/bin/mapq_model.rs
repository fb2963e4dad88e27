//! The contents of a MAPQ model, which is then applied.

#![no_main]

use phredline_fuzz::{put_envelope, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put_envelope("model", b"mapq    ", [data]);
    run!(
        qtip_fit,
        "-r ../inputs/ref.fa --repeats ../inputs/repeats -m model ../inputs/mapq.bam -uo /dev/null"
    );
});
