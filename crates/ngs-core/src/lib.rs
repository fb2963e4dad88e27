//! Types and plumbing shared by the phredline tools. It holds no statistical model.

pub mod bgzf;
pub mod cli;
pub mod dna;
pub mod envelope;
pub mod io;
pub mod phred;
pub mod pipeline;
pub mod reference;
pub mod seed;
pub mod table;
