//! One spelling for each change to the reference.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A short run of letters.
pub type Bases = SmallVec<[u8; 16]>;

/// `deleted` reference bases from `position` (counting from 0) are replaced by `inserted`. There is
/// no anchor base: an insertion deletes nothing, and lies before `position`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Allele {
    /// The first reference base replaced.
    pub position: usize,
    /// How many are replaced.
    pub deleted: usize,
    /// What takes their place, in upper case.
    pub inserted: Bases,
}

impl Allele {
    /// A VCF allele without the bases that REF and ALT share, first at the start and then at the end.
    pub fn trimmed(position: usize, reference: &[u8], alternate: &[u8]) -> Self {
        let same = |pair: &(&u8, &u8)| pair.0.eq_ignore_ascii_case(pair.1);
        let prefix = reference.iter().zip(alternate).take_while(same).count();
        let (reference, alternate) = (&reference[prefix..], &alternate[prefix..]);
        let suffix = reference.iter().rev().zip(alternate.iter().rev()).take_while(same).count();
        let inserted = alternate[..alternate.len() - suffix].iter().map(u8::to_ascii_uppercase).collect();
        Self { position: position + prefix, deleted: reference.len() - suffix, inserted }
    }

    /// Splits a VCF allele into SNVs and at most one left-aligned indel, which is put where it
    /// leaves the fewest SNVs. `base` gives the reference at a position.
    pub fn primitives(
        position: usize,
        reference: &[u8],
        alternate: &[u8],
        base: impl Fn(usize) -> u8,
    ) -> SmallVec<[Self; 1]> {
        let shared = reference.len().min(alternate.len());
        let (deleted, inserted) = (reference.len() - shared, alternate.len() - shared);
        let differs = |from: usize, to: usize| !reference[from].eq_ignore_ascii_case(&alternate[to]);
        // Moving the gap one base right trades that base's mismatch after the gap for one before it.
        let (mut cut, mut fewest, mut mismatches) = (0, 0, 0);
        for index in 0..shared {
            mismatches +=
                isize::from(differs(index, index)) - isize::from(differs(index + deleted, index + inserted));
            if mismatches < fewest {
                (cut, fewest) = (index + 1, mismatches);
            }
        }
        let piece = |from: usize, deleted, bases: &[u8]| Self {
            position: position + from,
            deleted,
            inserted: bases.iter().map(u8::to_ascii_uppercase).collect(),
        };
        let pairs = (0..shared).map(|i| if i < cut { (i, i) } else { (i + deleted, i + inserted) });
        let snvs = pairs
            .filter(|&(from, to)| differs(from, to))
            .map(|(from, to)| piece(from, 1, &alternate[to..=to]));
        let indel = (deleted != inserted).then(|| piece(cut, deleted, &alternate[cut..cut + inserted]));
        snvs.chain(indel.map(|indel| indel.left_aligned(base))).collect()
    }

    /// Whether one base replaces one.
    pub fn is_snv(&self) -> bool {
        self.deleted == 1 && self.inserted.len() == 1
    }

    /// Whether it changes the sequence's length.
    pub fn is_indel(&self) -> bool {
        self.deleted != self.inserted.len()
    }

    /// The position after the last base replaced.
    pub fn end(&self) -> usize {
        self.position + self.deleted
    }

    /// A plain insertion or deletion moved as far left as it can go; anything else as it is.
    pub fn left_aligned(mut self, base: impl Fn(usize) -> u8) -> Self {
        let length = self.inserted.len();
        if (self.deleted == 0) == (length == 0) {
            return self;
        }
        let last_of_gap = |shift: usize| match length {
            0 => base(self.end() - 1 - shift),
            _ => self.inserted[length - 1 - shift % length],
        };
        let slides = |&shift: &usize| {
            let before = base(self.position - 1 - shift);
            before != b'N' && before == last_of_gap(shift)
        };
        let shift = (0..self.position).take_while(slides).count();
        self.position -= shift;
        self.inserted.rotate_right(shift % length.max(1));
        self
    }

    /// How many bases a plain insertion or deletion can move right and spell the same sequence.
    /// `base` must give `N` past the contig's end.
    pub fn right_slack(&self, base: impl Fn(usize) -> u8) -> usize {
        let length = self.inserted.len();
        if (self.deleted == 0) == (length == 0) {
            return 0;
        }
        let first_of_gap = |shift: usize| match length {
            0 => base(self.position + shift),
            _ => self.inserted[shift % length],
        };
        let slides = |&shift: &usize| {
            let after = base(self.end() + shift);
            after != b'N' && after == first_of_gap(shift)
        };
        (0..).take_while(slides).count()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn apply(genome: &[u8], allele: &Allele) -> Vec<u8> {
        [&genome[..allele.position], &allele.inserted, &genome[allele.end()..]].concat()
    }

    #[test]
    fn a_padded_complex_allele_splits_into_an_snv_and_a_left_aligned_indel() {
        let genome = b"GCACACTTG";
        let pieces = Allele::primitives(3, b"CACTT", b"ctA", |position| genome[position]);
        let snv = Allele { position: 7, deleted: 1, inserted: Bases::from_slice(b"A") };
        assert_eq!(pieces[..], [snv, Allele { position: 1, deleted: 2, inserted: Bases::new() }]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_indel_slides_over_exactly_its_equivalent_places(
            genome in "[AC]{20}", position in 0_usize..16, gap in "[AC]{1,4}", is_deletion: bool,
        ) {
            let (genome, gap) = (genome.as_bytes(), gap.as_bytes());
            let base = |position: usize| genome.get(position).copied().unwrap_or(b'N');
            let (deleted, inserted) = if is_deletion { (gap.len(), 0) } else { (0, gap.len()) };
            let allele = Allele { position, deleted, inserted: gap[..inserted].into() };
            let changed = apply(genome, &allele);
            let spells_it = |&position: &usize| {
                let inserted = changed[position..position + inserted].into();
                apply(genome, &Allele { position, deleted, inserted }) == changed
            };
            let places: Vec<_> = (0..=genome.len() - deleted).filter(spells_it).collect();
            let leftmost = allele.left_aligned(base);
            prop_assert_eq!(apply(genome, &leftmost), changed);
            let last = leftmost.position + leftmost.right_slack(base);
            prop_assert_eq!(Vec::from_iter(leftmost.position..=last), places);
        }
    }
}
