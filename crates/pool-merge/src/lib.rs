//! Merges and thins samples' alignments into pools.
