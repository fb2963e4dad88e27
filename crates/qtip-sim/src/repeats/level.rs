//! One byte for each reference position: how often the two k-mers that start there occur.

/// Length of the short k-mer, which is about an aligner's seed.
pub const SHORT: usize = 24;
/// Length of the long k-mer, which is about a read.
pub const LONG: usize = 96;

/// The level of a k-mer that occurs once. Level 0 means that no k-mer starts here.
pub const UNIQUE: u8 = 1;

/// The most copies that each level stands for. Few copies are told apart exactly, because a tie among
/// `n` places is right once in `n`.
const MOST_COPIES: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 80, 200, 1000, u32::MAX];

/// The four-bit level for a number of copies.
pub fn level(copies: u32) -> u8 {
    MOST_COPIES.iter().take_while(|&&most| most < copies).count() as u8
}

/// The level of the short k-mer in a position's byte.
#[inline(always)]
pub fn short(byte: u8) -> u8 {
    byte & 15
}

/// The level of the long k-mer in a position's byte.
#[inline(always)]
pub fn long(byte: u8) -> u8 {
    byte >> 4
}
