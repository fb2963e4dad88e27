//! What the reads say at one place: the only thing that a method sees.

use ngs_core::dna;

/// Lower edges of the quality bins.
const BIN_EDGES: [u8; BINS] = [0, 10, 15, 20, 25, 30, 35, 40];
/// The quality that stands for each bin.
const BIN_QUALITIES: [u8; BINS] = [8, 12, 17, 22, 27, 32, 37, 41];
const BINS: usize = 8;
const BIN_OF_QUALITY: [u8; 256] = {
    let mut bins = [BINS as u8 - 1; 256];
    let (mut quality, mut bin) = (0, 0);
    while bin + 1 < BINS {
        bins[quality] = bin as u8;
        quality += 1;
        if quality == BIN_EDGES[bin + 1] as usize {
            bin += 1;
        }
    }
    bins
};

/// Allele numbers that one site can use.
pub const ALLELES: usize = 16;
/// At a base site, alleles 0 to 3 are the bases and this one is a read that deletes the position.
pub const DELETED: u8 = 5;
/// At an indel site, allele 0 is the reference and this one is none of those listed.
pub const OTHER: u8 = 15;

/// Which reads of a fragment saw the site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strand {
    Forward,
    Reverse,
    /// Two mates that agree.
    Both,
}

/// Observations that are alike in how far they can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(pub u8);

impl Class {
    pub const COUNT: usize = 3 * 2 * BINS;

    /// A `suspect` observation is near a read's end or gap, or comes from a noisy or doubtfully placed read.
    #[inline]
    pub fn new(strand: Strand, suspect: bool, quality: u8) -> Self {
        Self((strand as u8) << 4 | u8::from(suspect) << 3 | BIN_OF_QUALITY[usize::from(quality)])
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn strand(self) -> Strand {
        [Strand::Forward, Strand::Reverse, Strand::Both][self.index() >> 4]
    }

    pub fn is_suspect(self) -> bool {
        self.0 & 8 != 0
    }

    pub fn quality(self) -> u8 {
        BIN_QUALITIES[self.index() & 7]
    }

    pub fn is_low_quality(self) -> bool {
        self.quality() < 25
    }

    /// The chance of a wrong base that the qualities promise. Mates share the errors of their
    /// template, which bounds what their agreement is worth.
    pub fn stated_error(self) -> f64 {
        let quality =
            if self.strand() == Strand::Both { (2 * self.quality()).min(45) } else { self.quality() };
        ngs_core::phred::to_error(quality.into())
    }
}

/// Fragments of one pool and class that show one allele.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    pub allele: u8,
    pub class: Class,
    pub fragments: u32,
}

/// A left-aligned gap after the site's base.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Indel {
    pub is_insertion: bool,
    /// The letters inserted or deleted.
    pub bases: Vec<u8>,
    /// The shortest sequence that `bases` repeats.
    pub unit: usize,
    /// How many reference bases after the site go on repeating that unit.
    pub run: usize,
}

impl Indel {
    /// The change in length, in bases.
    pub fn growth(&self) -> isize {
        if self.is_insertion { self.bases.len() as isize } else { -(self.bases.len() as isize) }
    }

    /// The change in length, in repeat units.
    pub fn steps(&self) -> isize {
        self.growth() / self.unit as isize
    }

    /// Whether the run is long enough for polymerases to slip on it.
    pub fn is_in_repeat(&self) -> bool {
        is_repeat(self.unit, self.run)
    }
}

/// Whether `run` bases with period `unit` are a repeat that polymerases slip on.
pub fn is_repeat(unit: usize, run: usize) -> bool {
    if unit == 1 { run >= 5 } else { unit <= 6 && run >= (3 * unit).max(8) }
}

/// How an allele differs from the reference.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Another base, as its code.
    Base(u8),
    Indel(Indel),
}

/// Why an allele is looked at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// It is seen more than errors easily explain.
    Seen,
    /// The user asked for it, and it may also be seen.
    Given { is_seen: bool },
    /// It is in the training sample on behalf of this many unremarkable alleles.
    Probe(f32),
}

impl Reason {
    pub fn is_given(self) -> bool {
        matches!(self, Self::Given { .. })
    }
}

/// An allele to be judged.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Its number in the site's counts.
    pub allele: u8,
    pub change: Change,
    pub reason: Reason,
    /// How many more other mismatches a fragment has, on average, when it shows this allele.
    pub linked_mismatches: f32,
    /// The length of a homopolymer beside it, whose slips could be mistaken for it.
    pub run_beside: usize,
    /// Whether it lies by a homopolymer and another indel, where one haplotype has several spellings.
    pub is_respellable: bool,
}

/// Counts of bases, or of indels, at one position.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub position: usize,
    /// Codes of the reference from two bases before the position to two after.
    pub context: [u8; 5],
    /// The number of the reference allele.
    pub reference: u8,
    pub candidates: Vec<Candidate>,
    /// Which of the run's sets of ploidies holds on this contig.
    pub karyotype: usize,
    /// Counts, pool after pool.
    pub counts: Vec<Count>,
    /// Where each pool's counts end.
    pub ends: Vec<u32>,
}

impl Site {
    pub fn pool(&self, pool: usize) -> &[Count] {
        let start = pool.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.counts[start as usize..self.ends[pool] as usize]
    }

    pub fn pools(&self) -> impl ExactSizeIterator<Item = &[Count]> + Clone {
        (0..self.ends.len()).map(|pool| self.pool(pool))
    }

    /// The share of `allele` among the fragments that only one read saw.
    pub fn single_read_share(&self, allele: u8) -> f64 {
        let single = self.counts.iter().filter(|count| count.class.strand() != Strand::Both);
        let [forward, reverse, _] = by_strand(&self.counts, allele);
        f64::from(forward + reverse) / f64::from(single.map(|count| count.fragments).sum::<u32>().max(1))
    }

    /// Whether a change to `base` is the fast transition of a methylated CpG.
    pub fn is_cpg_transition(&self, base: u8) -> bool {
        is_cpg_transition(self.context, base)
    }
}

/// Whether a change between two codes is A↔G or C↔T.
pub fn is_transition(from: u8, to: u8) -> bool {
    from ^ to == 2
}

/// Whether a change of the middle of `context` to `base` is C to T in a CpG, on either strand.
pub fn is_cpg_transition([_, before, middle, after, _]: [u8; 5], base: u8) -> bool {
    let [c, g] = [dna::code(b'C'), dna::code(b'G')];
    is_transition(middle, base) && ((middle, after) == (c, g) || (before, middle) == (c, g))
}

/// All the fragments in `counts`.
pub fn depth(counts: &[Count]) -> u32 {
    counts.iter().map(|count| count.fragments).sum()
}

/// The fragments that show `allele`.
pub fn support(counts: &[Count], allele: u8) -> u32 {
    by_strand(counts, allele).iter().sum()
}

/// The fragments that show `allele`, indexed by [`Strand`].
pub fn by_strand(counts: &[Count], allele: u8) -> [u32; 3] {
    let mut strands = [0; 3];
    for count in counts.iter().filter(|count| count.allele == allele) {
        strands[count.class.strand() as usize] += count.fragments;
    }
    strands
}

/// Forward and reverse fragments that show `allele`. Those read on both strands are shared
/// evenly, so that the two add up to the allele's count.
pub fn forward_and_reverse(counts: &[Count], allele: u8) -> [u32; 2] {
    let [forward, reverse, both] = by_strand(counts, allele);
    let to_forward = (both + u32::from(forward <= reverse)) / 2;
    [forward + to_forward, reverse + both - to_forward]
}

#[cfg(test)]
pub mod examples {
    use super::*;

    /// An A>C site whose pools have `[REF forward, REF reverse, ALT forward, ALT reverse]`.
    pub fn site(quality: u8, pools: &[[u32; 4]]) -> Site {
        let candidate = Candidate {
            allele: 1,
            change: Change::Base(1),
            reason: Reason::Seen,
            linked_mismatches: 0.0,
            run_beside: 0,
            is_respellable: false,
        };
        let mut site = Site { context: [3, 3, 0, 3, 3], candidates: vec![candidate], ..Site::default() };
        for pool in pools {
            for (index, &fragments) in pool.iter().enumerate().filter(|(_, count)| **count > 0) {
                let class = Class::new([Strand::Forward, Strand::Reverse][index % 2], false, quality);
                site.counts.push(Count { allele: index as u8 / 2, class, fragments });
            }
            site.ends.push(site.counts.len() as u32);
        }
        site
    }
}
