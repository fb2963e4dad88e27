//! Summaries of the repeat track over a stretch of one contig.

use std::ops::Range;

use super::level::{self, LONG, SHORT, UNIQUE};

/// The k-mers of a stretch. Copy numbers are levels: exact up to 6, then ever coarser up to 15.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    /// The level of the rarest k-mer; 0 if there is none.
    pub least: u8,
    /// The level of the commonest.
    pub most: u8,
    /// The sum of the levels.
    pub sum: u32,
    /// The k-mers that occur once.
    pub unique: u32,
    /// All the k-mers, those with an `N` included.
    pub kmers: u32,
}

impl Levels {
    /// Of the first `kmers` of `bytes`. Reading on past them and masking is quicker than a ragged end.
    #[inline(always)]
    fn of(bytes: &[u8], kmers: usize, half: impl Fn(u8) -> u8) -> Self {
        const WIDTH: usize = 16;
        const MASKS: [[u8; WIDTH]; 2] = [[u8::MAX; WIDTH], [0; WIDTH]];
        let (mut least, mut most) = ([u8::MAX; WIDTH], [0; WIDTH]);
        let (mut sum, mut unique) = (0, 0);
        for start in (0..kmers).step_by(WIDTH) {
            let rest = &bytes[start..];
            let chunk = rest.first_chunk().copied().unwrap_or_else(|| padded::<WIDTH>(rest));
            let mask = &MASKS.as_flattened()[WIDTH.saturating_sub(kmers - start)..][..WIDTH];
            // Level 0 changes no figure, and sixteen levels fit a byte's sum.
            let levels: [u8; WIDTH] = std::array::from_fn(|lane| half(chunk[lane] & mask[lane]));
            least = std::array::from_fn(|lane| least[lane].min(levels[lane].wrapping_sub(1)));
            most = std::array::from_fn(|lane| most[lane].max(levels[lane]));
            sum += u32::from(levels.into_iter().fold(0, u8::wrapping_add));
            unique += u32::from(
                levels.into_iter().map(|level| u8::from(level == UNIQUE)).fold(0, u8::wrapping_add),
            );
        }
        Self {
            least: least.into_iter().fold(u8::MAX, u8::min).wrapping_add(1),
            most: most.into_iter().fold(0, u8::max),
            sum,
            unique,
            kmers: kmers as u32,
        }
    }

    /// The mean level, in sixteenths.
    #[inline]
    pub fn mean(&self) -> u32 {
        self.sum.saturating_mul(16) / self.kmers.max(1)
    }
}

#[cold]
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

/// A stretch of a contig, which may reach beyond its ends.
pub struct Window<'a> {
    contig: &'a [u8],
    range: Range<i64>,
}

impl<'a> Window<'a> {
    #[inline]
    pub(super) fn new(contig: &'a [u8], range: Range<i64>) -> Self {
        Self { contig, range }
    }

    /// The starts of the k-mers inside the stretch or, if it is shorter than `k`, of those around it.
    #[inline]
    fn kmers(&self, k: usize) -> Range<usize> {
        let (first, last) = (self.range.start, self.range.end - k as i64);
        let inside = |at: i64| at.clamp(0, self.contig.len() as i64) as usize;
        inside(first.min(last))..inside(first.max(last) + 1)
    }

    /// The short k-mers.
    #[inline]
    pub fn short(&self) -> Levels {
        let kmers = self.kmers(SHORT);
        Levels::of(&self.contig[kmers.start..], kmers.len(), level::short)
    }

    /// The long k-mers.
    #[inline]
    pub fn long(&self) -> Levels {
        let kmers = self.kmers(LONG);
        Levels::of(&self.contig[kmers.start..], kmers.len(), level::long)
    }

    /// The bases, counted from the stretch's start, that all the short k-mers at level `least` share. If
    /// there are any, one of them is all that tells this place from another copy.
    #[inline]
    pub fn telling_bases(&self, least: u8) -> Option<Range<usize>> {
        let kmers = &self.contig[self.kmers(SHORT)];
        let first = kmers.iter().position(|&byte| level::short(byte) == least)?;
        let last = kmers.iter().rposition(|&byte| level::short(byte) == least)?;
        let overhang = (-self.range.start).max(0) as usize;
        (last < first + SHORT).then_some(overhang + last..overhang + first + SHORT)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn levels_equal_plain_counts(bytes in prop::collection::vec(any::<u8>(), 0..700)) {
            let levels = || bytes.iter().map(|&byte| level::long(byte));
            let expected = Levels {
                least: levels().filter(|&level| level > 0).min().unwrap_or(0),
                most: levels().max().unwrap_or(0),
                sum: levels().map(u32::from).sum(),
                unique: levels().filter(|&level| level == UNIQUE).count() as u32,
                kmers: bytes.len() as u32,
            };
            prop_assert_eq!(Levels::of(&bytes, bytes.len(), level::long), expected);
            let longer = [&bytes[..], &[0xf1; 20]].concat();
            prop_assert_eq!(Levels::of(&longer, bytes.len(), level::long), expected);
        }
    }

    #[test]
    fn one_difference_between_copies_is_found() {
        let mut contig = vec![2; 200];
        contig[77..=100].fill(UNIQUE);
        assert_eq!(Window::new(&contig, 50..150).telling_bases(UNIQUE), Some(50..51));
        assert_eq!(Window::new(&contig, 50..150).telling_bases(2), None);
    }
}
