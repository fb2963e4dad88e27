//! Drives the built tools through real pipes.
