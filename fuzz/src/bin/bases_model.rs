//! The contents of a base-calling model, which is then applied.

#![no_main]

use phredline_fuzz::{one_in, put_envelope, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put_envelope("model", b"ibismodl", [data]);
    let loads = run!(ibis_call, "--model model ../inputs/few.tiles --iupac --stats /dev/null -o /dev/null");
    // Only a larger tile makes the model adapt.
    if loads && one_in(16, data) {
        run!(ibis_call, "--model model ../inputs/many.tiles --html /dev/null -o /dev/null");
    }
});
