//! Inputs that may be pipes, and outputs that look whole only when they are.

mod identity;
mod input;
mod lines;
mod output;

pub(crate) use self::output::ReaderLeft;
pub use self::{
    input::{Input, cut_off, temporary_file},
    lines::{LONGEST_LINE, Lines},
    output::{Content, Output},
};
