//! The two commands: calling, and training alone.

mod call;
mod open;
mod output;
mod report;
mod sample;
#[cfg(test)]
mod tests;
mod train;

pub use self::{call::call, output::OutputFormat, train::train};
