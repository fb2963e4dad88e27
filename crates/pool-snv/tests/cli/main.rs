//! The `pool-snv` binary on small made-up pools.

mod calls;
mod faults;
mod invariants;
mod shapes;
mod world;
