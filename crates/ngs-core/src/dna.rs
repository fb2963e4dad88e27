//! Bases as letters and as the codes 0 to 3.

/// The letters of codes 0 to 3. The complement of a code is `3 - code`.
pub const BASES: [u8; 4] = *b"ACGT";
/// The code of anything but A, C, G or T.
pub const UNKNOWN: u8 = 4;

const CODES: [u8; 256] = {
    let mut codes = [UNKNOWN; 256];
    let mut code = 0;
    while code < 4 {
        codes[BASES[code] as usize] = code as u8;
        codes[BASES[code].to_ascii_lowercase() as usize] = code as u8;
        code += 1;
    }
    codes
};

/// The code of a letter in either case.
#[inline]
pub fn code(letter: u8) -> u8 {
    CODES[usize::from(letter)]
}

/// The letter of a code; `N` for any code above 3.
#[inline]
pub fn letter(code: u8) -> u8 {
    b"ACGTN"[usize::from(code.min(UNKNOWN))]
}

/// A, C, G or T in upper case, and `N` for anything else. Branch-free, so loops over it vectorise.
#[inline]
pub fn canonical(letter: u8) -> u8 {
    let upper = letter & !0x20;
    if (upper == b'A') | (upper == b'C') | (upper == b'G') | (upper == b'T') { upper } else { b'N' }
}

/// The complementary letter, in upper case.
#[inline]
pub fn complement(letter: u8) -> u8 {
    b"TGCAN"[usize::from(code(letter))]
}

/// Turns letters into those of the other strand, in place.
pub fn reverse_complement(letters: &mut [u8]) {
    letters.reverse();
    letters.iter_mut().for_each(|letter| *letter = complement(*letter));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canonical_agrees_with_the_codes_on_every_byte() {
        assert!((0..=255).all(|byte| canonical(byte) == letter(code(byte))));
    }

    #[test]
    fn reverse_complement_masks_ambiguity_codes() {
        let mut letters = *b"AacgRT";
        reverse_complement(&mut letters);
        assert_eq!(&letters, b"ANCGTT");
    }
}
