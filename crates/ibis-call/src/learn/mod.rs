//! What is learned from control reads.

pub mod calibration;
pub mod network;
pub mod sample;
