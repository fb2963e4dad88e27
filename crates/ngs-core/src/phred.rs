//! The Phred scale: -10 log10 of the probability of being wrong.

/// What FASTQ and SAM add to a quality to make it a character.
pub const TEXT_OFFSET: u8 = 33;

/// The probability of error that a Phred value promises.
#[inline]
pub fn to_error(phred: f64) -> f64 {
    10_f64.powf(-phred / 10.0)
}

/// The Phred value of a probability of error; infinite for zero.
#[inline]
pub fn from_error(error: f64) -> f64 {
    // Adding zero turns the -0 of a certain error into 0.
    -10.0 * error.log10() + 0.0
}

/// The nearest whole Phred value, at most `cap`.
#[inline]
pub fn rounded(error: f64, cap: u8) -> u8 {
    (from_error(error).round() as u8).min(cap)
}
