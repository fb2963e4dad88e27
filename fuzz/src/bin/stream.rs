//! Tile and flowgram streams, with their checksums made right.

#![no_main]

use intensity_io::{flow, stream};
use phredline_fuzz::{frames, one_in, put_envelope, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let kind = if flow::KIND.matches(data) { flow::KIND } else { stream::KIND };
    put_envelope("in", kind.tag, frames(data));
    if run!(intensity_io, "view in -o /dev/null") && one_in(16, data) {
        run!(intensity_io, "stats in --html /dev/null -o /dev/null");
        run!(ibis_call, "--control ../inputs/control.fa in --format bam -u -o /dev/null");
    }
});
