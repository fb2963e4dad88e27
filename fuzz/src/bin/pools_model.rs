//! The contents of a model of `pool-snv`, which is then applied.

#![no_main]

use phredline_fuzz::{put_envelope, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    put_envelope("model", b"poolsnv ", [data]);
    run!(pool_snv, "-r ../inputs/pools.fa --ploidy 8 --model model ../inputs/pools.sam -o /dev/null");
});
