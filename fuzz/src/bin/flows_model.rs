//! The contents of a flowgram model, which is then applied.

#![no_main]

use phredline_fuzz::{put_envelope, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put_envelope("model", b"ibisflow", [data]);
    run!(ibis_call, "--model model ../inputs/few.flows --stats /dev/null -o /dev/null");
});
