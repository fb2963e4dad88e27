//! Weighs a read against the reference and against each indel at one position.
//!
//! METHOD: the read, clipped bases included, is laid on each haplotype without gaps, once anchored
//! left of the repeat and once right of it. Its cost is the summed quality of its mismatches.

use std::ops::{Range, RangeInclusive};

use ngs_core::dna;

use super::{
    CONTEXT, REACH,
    column::Observation,
    indels::{NEIGHBOURHOOD, Variant},
    reads::{Gap, Read, Reads},
    sequence::Sequence,
};
use crate::site::{ALLELES, OTHER};

/// Read bases compared on each side of the repeat: the fewest and the most.
const FLANKS: RangeInclusive<usize> = 10..=40;
/// How far from an indel bases are masked. Indels further out may depend on reads not at hand.
const MASK_REACH: u32 = (REACH - NEIGHBOURHOOD) as u32;
/// The most that one mismatch costs; a clipped base costs half.
const MISMATCH: u32 = 25;
/// A haplotype must win by more than one mismatch, which an error or an SNV could give.
const MARGIN: u32 = 35;
/// A haplotype that costs more than this is not the read's.
const WORST_FIT: u32 = 2 * MISMATCH;
/// Costs need not be followed beyond this.
const HOPELESS: u32 = WORST_FIT + MARGIN;
/// The quality of a read's choice of haplotype, before its MAPQ.
const QUALITY: u8 = 37;

struct Haplotype {
    /// Codes, with the site at index `Locus::padding`.
    codes: Vec<u8>,
    /// Its length less the reference's.
    growth: isize,
}

/// How well a read fits one haplotype.
#[derive(Clone, Copy)]
struct Fit {
    cost: u32,
    is_left_anchored: bool,
}

/// The haplotypes at one position, the first being the reference, and the reads to weigh.
pub struct Locus<'a> {
    position: u32,
    /// The first position after the longest repeat or deletion.
    end: u32,
    /// On the left and on the right.
    flanks: [isize; 2],
    padding: isize,
    most_growth: isize,
    haplotypes: Vec<Haplotype>,
    variants: &'a [Variant],
    /// For each variant, the gaps of the reads whose own alignment has it.
    gaps: Vec<&'a [Gap]>,
    reads: &'a Reads<'a>,
}

impl<'a> Locus<'a> {
    pub fn new(position: usize, variants: &'a [Variant], sequence: &Sequence, reads: &'a Reads<'a>) -> Self {
        let run = variants.iter().map(|variant| variant.indel.run).max().unwrap_or(0);
        let longest = variants.iter().map(|variant| variant.indel.bases.len()).max().unwrap_or(0);
        let flanks = [(position, -1), (position + run + 1, 1)].map(|(from, direction): (usize, isize)| {
            let needed = variants.iter().map(|variant| {
                sequence.telling_flank(from, direction, variant.indel.bases.len(), *FLANKS.end())
            });
            needed.fold(*FLANKS.start(), usize::max) as isize
        });
        let padding = 2 * (longest + FLANKS.end());
        let left = || (0..=padding).rev().map(|back| sequence.code(position.wrapping_sub(back)));
        let right = |deleted: usize| {
            (position + 1 + deleted..position + 1 + run + padding).map(|at| sequence.code(at))
        };
        let mut haplotypes = vec![Haplotype { codes: left().chain(right(0)).collect(), growth: 0 }];
        haplotypes.extend(variants.iter().map(|Variant { indel, .. }| {
            let (inserted, deleted) =
                if indel.is_insertion { (&indel.bases[..], 0) } else { (&[][..], indel.bases.len()) };
            let codes = left()
                .chain(inserted.iter().map(|&letter| dna::code(letter)))
                .chain(right(deleted))
                .collect();
            Haplotype { codes, growth: indel.growth() }
        }));
        let most_growth = haplotypes.iter().map(|haplotype| haplotype.growth).max().unwrap_or(0);
        let gaps = |variant: &Variant| variant.gap.as_ref().map_or(0..0, |gap| reads.gaps_of(gap));
        Self {
            position: position as u32,
            end: (position + 1 + run) as u32,
            flanks,
            padding: padding as isize,
            most_growth,
            haplotypes,
            variants,
            gaps: variants.iter().map(|variant| &reads.gaps[gaps(variant)]).collect(),
            reads,
        }
    }

    /// The reads that overlap this many bases from the position are weighed.
    pub fn width(&self) -> usize {
        ((self.end - self.position) as usize + 1).min(CONTEXT - REACH)
    }

    /// The haplotype of read `index`; none if it does not reach far enough to tell. Where the read
    /// has an indel that its alignment lacks, `mask` is given the positions that are misaligned.
    #[inline]
    pub fn observe(&self, index: u32, mask: impl FnOnce(Range<u32>)) -> Option<Observation> {
        let (reads, read) = (self.reads, &self.reads.reads[index as usize]);
        let around = self.position.saturating_sub(self.flanks[0] as u32)..self.end + self.flanks[1] as u32;
        let observation =
            |allele, is_suspect| Some(reads.observation(read, self.position, allele, QUALITY, is_suspect));
        if read.usable != read.span && !(read.usable.start <= self.position && self.end < read.usable.end) {
            return None;
        }
        if read.first.start <= around.start
            && around.end <= read.first.end
            && self.end < self.position + REACH as u32 / 2
        {
            let offset = |position: u32| (read.first.offset + position - read.first.start) as isize;
            let shift = self.padding - offset(self.position);
            if self.cost(read, 0, offset(around.start)..offset(around.end), shift) == 0 {
                return observation(0, false);
            }
        }
        let (allele, is_suspect) = self.weigh(index, mask)?;
        observation(allele, is_suspect)
    }

    fn weigh(&self, index: u32, mask: impl FnOnce(Range<u32>)) -> Option<(u8, bool)> {
        let (reads, read) = (self.reads, &self.reads.reads[index as usize]);
        let blocks = reads.blocks(read);
        let left = blocks[blocks.partition_point(|block| block.start <= self.position).max(1) - 1];
        let right = blocks[blocks.partition_point(|block| block.end <= self.end).min(blocks.len() - 1)];
        // Where the position and the end would be in the read, by the nearest block on their side.
        let [at_position, at_end] = [(left, self.position), (right, self.end)]
            .map(|(block, at)| block.offset as isize + at as isize - block.start as isize);
        let length = (self.end - self.position) as isize;
        let longest = length + self.most_growth;
        let compared = (at_position.min(at_end - longest) + 1 - self.flanks[0]).max(0)
            ..(at_end.max(at_position + longest) + self.flanks[1]).min(read.length as isize);

        let mut fits = [Fit { cost: u32::MAX, is_left_anchored: true }; ALLELES];
        for (number, haplotype) in self.haplotypes.iter().enumerate() {
            let shifts = [self.padding - at_position, self.padding + length + haplotype.growth - at_end];
            let from_left = self.cost(read, number, compared.clone(), shifts[0]);
            let from_right = if shifts[0] == shifts[1] {
                from_left
            } else {
                self.cost(read, number, compared.clone(), shifts[1])
            };
            fits[number] = Fit { cost: from_left.min(from_right), is_left_anchored: from_left <= from_right };
        }
        let best = (0..self.haplotypes.len()).min_by_key(|&number| fits[number].cost)?;
        let (allele, fit) = (best as u8, fits[best]);
        let others = self
            .haplotypes
            .iter()
            .zip(fits)
            .filter(|(other, _)| other.growth != self.haplotypes[best].growth);
        let second = others.map(|(_, fit)| fit.cost).min()?;

        let has = |gaps: &&[Gap]| gaps.binary_search_by_key(&index, |gap| gap.read).is_ok();
        let stated = self.gaps.iter().position(has).map_or(0, |variant| variant as u8 + 1);
        let is_moved = allele != stated && allele != 0;
        if fit.cost > WORST_FIT || (is_moved && fit.cost >= self.own_cost(read, &compared) && stated == 0) {
            let spans = read.span.start + 2 <= self.position && self.end + 2 < read.span.end;
            let is_skipped = right.start > left.end && !right.follows_deletion;
            let (spans, plain) = (spans && !is_skipped, if left.start == right.start { 0 } else { OTHER });
            return if stated == 0 { spans.then_some((plain, false)) } else { Some((stated, true)) };
        }
        let is_clear = second - fit.cost >= MARGIN;
        // A read that could as well have an SNV is left alone if many others have that SNV.
        let has_snv = || {
            reads
                .mismatches_in(read, self.position.saturating_sub(2)..self.end + 3)
                .any(|mismatch| mismatch.is_common)
        };
        if is_moved && stated == 0 && self.variants[best - 1].excess.is_some() && (is_clear || !has_snv()) {
            let (from, to) = (self.position.saturating_sub(MASK_REACH - 1), self.position + MASK_REACH);
            mask(if fit.is_left_anchored { self.position + 1..to } else { from..self.end.min(to) });
        }
        is_clear.then_some((allele, allele != stated))
    }

    /// The cost of read bases `offsets` on a haplotype whose index is theirs plus `shift`.
    #[inline]
    fn cost(&self, read: &Read<'_>, haplotype: usize, offsets: Range<isize>, shift: isize) -> u32 {
        let (codes, mut cost) = (&self.haplotypes[haplotype].codes, 0);
        for offset in offsets {
            let (base, expected) = (
                read.base(offset as usize),
                codes.get((offset + shift) as usize).copied().unwrap_or(dna::UNKNOWN),
            );
            if base != expected && base < dna::UNKNOWN && expected < dna::UNKNOWN {
                cost += u32::from(read.quality(offset as usize)).min(MISMATCH);
                if cost > HOPELESS {
                    break;
                }
            }
        }
        cost
    }

    /// What the read's own alignment costs over the same bases, so that a read whose gap lies
    /// elsewhere nearby does not vouch for this one too.
    fn own_cost(&self, read: &Read<'_>, offsets: &Range<isize>) -> u32 {
        let blocks = self.reads.blocks(read);
        let last = blocks[blocks.len() - 1];
        let aligned = read.first.offset as isize..(last.offset + last.end - last.start) as isize;
        let clipped = (aligned.start - offsets.start).max(0) + (offsets.end - aligned.end).max(0);
        let [left, right] = self.flanks.map(|flank| (flank + self.most_growth) as u32);
        let mismatches = self.reads.mismatches_in(read, self.position.saturating_sub(left)..self.end + right);
        mismatches.map(|mismatch| u32::from(mismatch.quality).min(MISMATCH)).sum::<u32>()
            + clipped as u32 * MISMATCH / 2
    }
}
