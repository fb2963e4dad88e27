//! Drives the `qtip-fit` binary.

mod refusals;
mod results;
mod stored;
mod world;
