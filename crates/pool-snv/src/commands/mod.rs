//! The two commands: calling, and training alone.

mod call;
mod open;
mod output;
mod report;
mod sample;
mod train;

pub use self::{call::call, train::train};
