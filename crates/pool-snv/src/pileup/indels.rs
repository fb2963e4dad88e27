//! Chooses the indels worth weighing at each position.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use ngs_core::allele::Allele;

use super::{
    LONGEST_INDEL, MOST_INDELS,
    screen::{DECISIVE_SCORE, Depths, Excess, Shares, Witnesses},
    sequence::Sequence,
};
use crate::site::{Indel, Reason};

/// The most indels at one position that the reads alone can bring.
const MOST_SEEN: usize = 8;
/// An indel this many times rarer than another nearby may be that one with a miscalled base.
const OUTNUMBERED: usize = 10;
/// How far apart two such indels can be.
pub const NEIGHBOURHOOD: usize = 30;
/// Of the reads of some pool.
const COMMON_SHARE: f32 = 0.1;
const CONFIRMING_READS: usize = 3;
/// A gap has only one place if shorter flanks than this tell where it is.
const PLAIN_FLANK: usize = 10;
/// For the screen: one over the chance of a false gap, and of a long one outside a repeat.
const ODDS: (f32, f32) = (3e3, 5e4);

/// An indel that reads are weighed against.
#[derive(Clone)]
pub struct Variant {
    pub indel: Indel,
    /// How reads' own alignments spell it, if any does.
    pub gap: Option<Allele>,
    /// How many do.
    pub reads: usize,
    pub excess: Option<Excess>,
    /// None for one that only keeps its reads from being taken for another's.
    pub reason: Option<Reason>,
}

impl Variant {
    /// Whether it is surely real and has only one place, so that a mismatch beside it is no sign of
    /// misalignment.
    pub fn is_confirmed(&self, position: usize, sequence: &Sequence) -> bool {
        let is_plain = |(from, direction)| {
            sequence.telling_flank(from, direction, self.indel.bases.len(), PLAIN_FLANK) < PLAIN_FLANK
        };
        let deleted = if self.indel.is_insertion { 0 } else { self.indel.bases.len() };
        self.reads >= CONFIRMING_READS
            && self.excess.is_some()
            && [(position, -1), (position + 1 + deleted, 1)].into_iter().all(is_plain)
    }
}

/// The indels after each position.
pub type Loci = BTreeMap<usize, Vec<Variant>>;

/// Spells out a left-aligned insertion or deletion, and measures its repeat.
pub fn describe(allele: &Allele, sequence: &Sequence) -> Indel {
    let is_insertion = allele.deleted == 0;
    let bases: Vec<u8> = if is_insertion {
        allele.inserted.to_vec()
    } else {
        (allele.position..allele.end()).map(|at| sequence.letter(at)).collect()
    };
    let repeats =
        |&unit: &usize| bases.len().is_multiple_of(unit) && bases[unit..] == bases[..bases.len() - unit];
    let unit = (1..bases.len()).find(repeats).unwrap_or(bases.len());
    Indel { is_insertion, run: sequence.run(allele.position, &bases[..unit], LONGEST_INDEL), unit, bases }
}

/// Every indel of the reads, commonest first at each position, with those that stand out marked.
/// `gaps` are those of the census.
pub fn seen(gaps: &[((Allele, u16), u32)], sequence: &Sequence, depths: &Depths<'_>) -> Loci {
    let (mut loci, mut witnesses) = (Loci::new(), Vec::new());
    for gaps in gaps.chunk_by(|((first, _), _), ((second, _), _)| first == second) {
        let ((gap, _), _) = &gaps[0];
        let (position, indel) = (gap.position - 1, describe(gap, sequence));
        // The aligner may have given a long gap to one read and clipped the others.
        let is_long = indel.bases.len() > 2 && !indel.is_in_repeat();
        let odds = if is_long { ODDS.1 } else { ODDS.0 };
        witnesses.clear();
        witnesses.extend(gaps.iter().map(|&((_, pool), reads)| Witnesses {
            pool,
            odds,
            reads: reads as f32,
        }));
        let reads = gaps.iter().map(|&(_, reads)| reads as usize).sum();
        let excess = (reads > 1 || is_long)
            .then(|| depths.excess(position, &mut witnesses, Shares::Plausible))
            .flatten()
            .filter(Excess::passes);
        let (gap, reason) = (Some(gap.clone()), excess.map(|_| Reason::Seen));
        loci.entry(position).or_default().push(Variant { indel, gap, reads, excess, reason });
    }
    let is_shadow = |position: usize, variant: &Variant| {
        let nearby = loci.range(position.saturating_sub(NEIGHBOURHOOD)..=position + NEIGHBOURHOOD);
        let mut others = nearby.flat_map(|(&at, others)| others.iter().map(move |other| (at, other)));
        others.any(|(at, other)| {
            other.reads > OUTNUMBERED * (variant.reads - 1) + 1
                && is_one_base_from((position, &variant.indel), (at, &other.indel), sequence)
        })
    };
    let distinct = loci.iter().map(|(&position, variants)| {
        let mut variants: Vec<_> =
            variants.iter().filter(|variant| !is_shadow(position, variant)).cloned().collect();
        variants.sort_by_key(|variant| (variant.reason.is_none(), Reverse(variant.reads)));
        variants.truncate(MOST_SEEN);
        (position, variants)
    });
    distinct.collect()
}

/// The positions where some indel stands out or is `given`, with their other indels.
pub fn to_count<'a>(
    seen: &Loci,
    given: impl Iterator<Item = (usize, &'a Allele)>,
    sequence: &Sequence,
) -> Loci {
    let stands_out =
        seen.iter().filter(|(_, variants)| variants.iter().any(|variant| variant.reason.is_some()));
    let mut loci: Loci = stands_out.map(|(&position, variants)| (position, variants.clone())).collect();
    for (position, allele) in given.filter(|(_, allele)| allele.is_indel()) {
        let variants =
            loci.entry(position).or_insert_with(|| seen.get(&position).cloned().unwrap_or_default());
        require(variants, describe(allele, sequence), Reason::Given { is_seen: false });
    }
    loci
}

/// The positions of the indels that many reads have, each with the end of its repeat.
pub fn common(loci: &Loci) -> Vec<Range<usize>> {
    let is_common = |excess: Excess| excess.score >= DECISIVE_SCORE && excess.share >= COMMON_SHARE;
    let spans = loci.iter().filter_map(|(&position, variants)| {
        let common = variants.iter().filter(|variant| variant.excess.is_some_and(is_common));
        Some(position..position + 1 + common.map(|variant| variant.indel.run).max()?.min(NEIGHBOURHOOD))
    });
    spans.collect()
}

/// Whether one miscalled base turns the haplotype of one indel into that of another.
fn is_one_base_from(first: (usize, &Indel), second: (usize, &Indel), sequence: &Sequence) -> bool {
    let letter = |(position, indel): (usize, &Indel), at: usize| match at.checked_sub(position + 1) {
        None => sequence.letter(at),
        Some(along) if indel.is_insertion && along < indel.bases.len() => indel.bases[along],
        Some(_) => sequence.letter(at.wrapping_add_signed(-indel.growth())),
    };
    let span = first.0.min(second.0)..=first.0.max(second.0) + first.1.bases.len();
    first.1.growth() == second.1.growth()
        && span.filter(|&at| letter(first, at) != letter(second, at)).count() <= 1
}

/// Makes `indel` a candidate for `reason`, at the cost of the rarest unasked one if there is no room.
pub fn require(variants: &mut Vec<Variant>, indel: Indel, reason: Reason) {
    if let Some(variant) = variants.iter_mut().find(|variant| variant.indel == indel) {
        variant.reason = Some(if reason.is_given() {
            Reason::Given { is_seen: variant.excess.is_some() }
        } else {
            reason
        });
        return;
    }
    if variants.len() == MOST_INDELS
        && let Some(rarest) =
            variants.iter().rposition(|variant| !variant.reason.is_some_and(Reason::is_given))
    {
        variants.remove(rarest);
    }
    variants.push(Variant { indel, gap: None, reads: 0, excess: None, reason: Some(reason) });
}
