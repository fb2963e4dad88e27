//! Calibrates the mapping qualities of any aligner.
