//! Output formats.

pub mod call;
pub mod sync;
pub mod vcf;
