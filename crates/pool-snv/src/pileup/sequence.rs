//! The reference around a window, in the forms that the pileup compares reads with.

use std::ops::Range;

use ngs_core::{dna, reference::Reference};

/// BAM's code for `N`.
const ANY_BASE: u64 = 15;

/// A stretch of one contig, addressed by the contig's positions. All else is `N`.
pub struct Sequence {
    start: usize,
    letters: Vec<u8>,
    /// At each position, the next sixteen bases as BAM packs them.
    words: Vec<u64>,
}

impl Sequence {
    pub fn new(reference: &Reference, contig: usize, span: Range<usize>) -> Self {
        let mut letters = Vec::new();
        reference.fetch(contig, span.clone(), &mut letters);
        let (mut words, mut word) = (vec![0; letters.len()], u64::MAX);
        for (target, &letter) in words.iter_mut().zip(&letters).rev() {
            word = word >> 4 | [1, 2, 4, 8, ANY_BASE][usize::from(dna::code(letter))] << 60;
            *target = word;
        }
        Self { start: span.start, letters, words }
    }

    #[inline]
    pub fn letter(&self, position: usize) -> u8 {
        self.letters.get(position.wrapping_sub(self.start)).copied().unwrap_or(b'N')
    }

    #[inline]
    pub fn code(&self, position: usize) -> u8 {
        dna::code(self.letter(position))
    }

    /// The codes of `N` bases centred on `position`.
    pub fn context<const N: usize>(&self, position: usize) -> [u8; N] {
        std::array::from_fn(|index| self.code((position + index).wrapping_sub(N / 2)))
    }

    #[inline]
    pub fn word(&self, position: usize) -> u64 {
        self.words.get(position.wrapping_sub(self.start)).copied().unwrap_or(u64::MAX)
    }

    /// How many bases from `start` on repeat `unit`, up to `limit`.
    pub fn run(&self, start: usize, unit: &[u8], limit: usize) -> usize {
        unit.iter()
            .cycle()
            .zip(start..start + limit)
            .take_while(|&(&letter, position)| self.letter(position) == letter)
            .count()
    }
}
