//! Reads, simulates and inspects sequencer intensities.
