//! Simulates tandem reads: reads of known origin that mimic a set of alignments.
//!
//! ```text
//! alignments ─ placement ─ sample ─▶ templates ─ tandem ─▶ FASTQ, each origin in its name
//! reference ─ genome ─ repeats ─▶ the copy number of each locus
//! ```

pub mod aligner;
mod cli;
mod foreign;
mod genome;
pub mod origin;
mod placement;
pub mod repeats;
mod sample;
mod tandem;
mod template;

pub use self::{
    cli::{Cli, GenomeArgs, TRAINING_PIPE, TandemArgs, run},
    genome::Genome,
    placement::{Comparer, Kind, Locator, Placement, end_of},
    repeats::Repeats,
    sample::Sample,
    tandem::{Simulator, default_draws},
    template::ASSUMED_QUALITY,
};
