//! The reference around a window, in the forms that the pileup compares reads with.

use std::ops::Range;

use ngs_core::{dna, reference::Reference};

const LONGEST_RUN: isize = 30;
/// The mismatches that tell two sequences apart.
const TELLING_BASES: usize = 4;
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

    /// The bases next to `position`, going left (-1) or right (1), that are `letter`.
    fn neighbours(&self, position: usize, direction: isize, letter: u8) -> usize {
        (1..=LONGEST_RUN)
            .take_while(|step| self.letter(position.wrapping_add_signed(direction * step)) == letter)
            .count()
    }

    /// The homopolymer that a change of `position` to `base` would lengthen, or shorten at its end.
    pub fn run_beside_base(&self, position: usize, base: u8) -> usize {
        let run = |letter| self.neighbours(position, -1, letter) + self.neighbours(position, 1, letter);
        match run(dna::letter(base)) {
            0 => 0,
            joined => joined.max(run(self.letter(position)) + 1),
        }
    }

    /// The longest homopolymer within two bases of a gap of `deleted` bases after `position`.
    pub fn run_beside_gap(&self, position: usize, deleted: usize) -> usize {
        let nearby =
            (position.saturating_sub(2)..=position + deleted + 3).filter(|&at| self.letter(at) != b'N');
        nearby
            .map(|at| self.neighbours(at, -1, self.letter(at)) + 1 + self.neighbours(at, 1, self.letter(at)))
            .max()
            .unwrap_or(0)
    }

    /// How many bases from `from`, going left (-1) or right (1), it takes to tell a sequence from
    /// itself shifted by `shift`; at most `limit`.
    pub fn telling_flank(&self, from: usize, direction: isize, shift: usize, limit: usize) -> usize {
        let letter = |step: usize| self.letter(from.wrapping_add_signed(direction * step as isize));
        (0..limit)
            .filter(|&step| letter(step) != letter(step + shift))
            .nth(TELLING_BASES - 1)
            .map_or(limit, |step| step + 1)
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
