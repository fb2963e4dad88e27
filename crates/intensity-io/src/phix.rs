//! The genome of phage phiX174, which Illumina runs carry as a control.

/// NCBI RefSeq NC_001422.1, a public record.
const FASTA: &str = include_str!("../data/phix174.fa");

/// The name of the sequence.
pub const NAME: &str = "phiX174";

/// The letters of the circular genome.
pub fn sequence() -> Vec<u8> {
    FASTA.lines().skip(1).flat_map(str::bytes).collect()
}
