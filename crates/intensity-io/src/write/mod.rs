//! From tiles back to files that other programs read.

mod illumina;
mod lines;
mod table;

pub use self::{
    illumina::{Folder, Format},
    table::{view_flowgrams, view_tiles},
};
