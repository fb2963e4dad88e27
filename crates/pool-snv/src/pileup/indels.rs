//! Chooses the indels worth weighing at each position.

use std::{cmp::Reverse, collections::BTreeMap};

use ngs_core::allele::Allele;

use super::{
    LONGEST_INDEL, MOST_INDELS,
    reads::{Gap, Reads},
    screen::{Depths, Excess},
    sequence::Sequence,
};
use crate::site::{Indel, Reason};

/// The most indels at one position that the reads alone can bring.
const MOST_SEEN: usize = 8;
/// For the screen: one over the chance of a false gap, and of a long one outside a repeat.
const ODDS: (f32, f32) = (3e3, 5e4);

/// An indel that reads are weighed against.
#[derive(Clone)]
pub struct Variant<'a> {
    pub indel: Indel,
    /// The reads whose own alignment has it.
    pub gaps: &'a [Gap],
    pub excess: Option<Excess>,
    /// None for one that only keeps its reads from being taken for another's.
    pub reason: Option<Reason>,
}

/// The indels after each position.
pub type Loci<'a> = BTreeMap<usize, Vec<Variant<'a>>>;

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
pub fn seen<'a>(reads: &'a Reads<'_>, sequence: &Sequence, depths: &Depths<'_>) -> Loci<'a> {
    let (mut loci, mut sightings) = (Loci::new(), Vec::new());
    for gaps in reads.gaps.chunk_by(|a, b| a.allele == b.allele) {
        let (position, indel) = (gaps[0].allele.position - 1, describe(&gaps[0].allele, sequence));
        // The aligner may have given a long gap to one read and clipped the others.
        let is_long = indel.bases.len() > 2 && !indel.is_in_repeat();
        sightings.clear();
        sightings.extend(
            gaps.iter()
                .map(|gap| (reads.reads[gap.read as usize].pool, if is_long { ODDS.1 } else { ODDS.0 })),
        );
        let excess = (gaps.len() > 1 || is_long).then(|| depths.excess(position, &mut sightings)).flatten();
        loci.entry(position).or_default().push(Variant {
            indel,
            gaps,
            excess,
            reason: excess.map(|_| Reason::Seen),
        });
    }
    for variants in loci.values_mut() {
        variants.sort_by_key(|variant| (variant.reason.is_none(), Reverse(variant.gaps.len())));
        variants.truncate(MOST_SEEN);
    }
    loci
}

/// Makes `indel` a candidate for `reason`, at the cost of the rarest unasked one if there is no room.
pub fn require(variants: &mut Vec<Variant<'_>>, indel: Indel, reason: Reason) {
    if let Some(variant) = variants.iter_mut().find(|variant| variant.indel == indel) {
        variant.reason = Some(reason);
        return;
    }
    if variants.len() == MOST_INDELS
        && let Some(rarest) = variants.iter().rposition(|variant| variant.reason != Some(reason))
    {
        variants.remove(rarest);
    }
    variants.push(Variant { indel, gaps: &[], excess: None, reason: Some(reason) });
}
