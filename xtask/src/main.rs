//! The demo, the end-to-end checks and the benchmarks.

fn main() {}
