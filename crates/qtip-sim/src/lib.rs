//! Simulates tandem reads that mimic a set of alignments.
