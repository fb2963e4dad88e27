//! From files to windows of reads, and what the user says of the pools and the assay.

mod amplicons;
pub mod given;
pub mod ploidy;
pub mod pools;
pub mod primers;
pub mod selection;
mod shelves;
mod spill;
pub mod windows;
