//! Calls bases from intensities, with calibrated qualities.
