//! locs files, and what else describes the clusters of a tile: `_pos.txt`, filters and `RunInfo.xml`.

#![no_main]

use phredline_fuzz::{check_stream, put, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    ["in.locs", "in.filter", "RunInfo.xml"].into_iter().for_each(|name| put(name, &[data]));
    if run!(intensity_io, "read ../inputs/two.cif in.locs -o out")
        || run!(intensity_io, "read ../inputs/two.cif in.filter -o out")
        || run!(intensity_io, "read ../inputs/two.cif RunInfo.xml -o out")
    {
        check_stream();
    }
});
