//! Types and plumbing shared by the phredline tools. It holds no statistical model.

pub mod align;
pub mod allele;
pub mod bgzf;
pub mod cli;
pub mod dna;
pub mod envelope;
pub mod io;
pub mod phred;
pub mod pipeline;
pub mod plot;
pub mod pool;
pub mod reference;
pub mod region;
pub mod reliability;
pub mod seed;
pub mod sheet;
pub mod table;
pub mod text;
pub mod vcf;
