//! Calls variants in pooled samples.
