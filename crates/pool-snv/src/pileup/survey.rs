//! What training needs besides the sites that stand out: errors, and probes of ordinary sites.

use ngs_core::{dna, seed};

use super::{
    LONGEST_INDEL, Pileup,
    column::Counters,
    indels::{self, Loci},
    screen::{Excess, Mismatches},
};
use crate::{
    model::errors::Sighting,
    site::{self, Candidate, Change, Indel, Reason, Site},
};

/// An allele with this score, and this many times the window's usual share of mismatches, is
/// probably real, so its position is left out of the error rates.
const PROBABLY_REAL: (f32, f32) = (9.0, 3.0);
/// CpG transitions and repeats are rare, so they are probed this many times as often as the rest.
const ENRICHMENT: usize = 8;
/// A repeat of at least this many copies is probed more often again.
const LONG_REPEAT: usize = 7;
const LONGEST_PROBED_UNIT: usize = 4;

/// One window's part of the training sample.
#[derive(Default)]
pub struct Survey {
    pub probes: Vec<Site>,
    /// Every mismatch, and a sample of all bases, each with the number that it stands for.
    pub sightings: Vec<(Sighting, f32)>,
    /// As in [`crate::model::errors::ErrorCounts::gaps`].
    pub gaps: [f64; 4],
    /// The positions that have reads.
    pub positions: usize,
}

/// How to draw the probes.
#[derive(Clone, Copy)]
pub struct Probing {
    pub seed: u64,
    /// One position in this many; a power of two, so that rarer draws are among commoner ones.
    pub stride: usize,
}

impl Probing {
    /// If a position is drawn at `enrichment` times the usual rate: its weight, and spare random bits.
    fn draw(self, position: usize, enrichment: usize) -> Option<(f32, u64)> {
        let (hash, stride) =
            (seed::hash(self.seed, &(position as u64).to_le_bytes()), self.stride.div_ceil(enrichment));
        (hash as u32).is_multiple_of(stride as u32).then_some((stride as f32, hash >> 32))
    }
}

impl Pileup<'_> {
    pub(super) fn survey(
        &self,
        probing: Probing,
        mismatches: &Mismatches,
        found: &[(usize, u8, Excess)],
        counters: &mut Counters,
    ) -> Survey {
        let positions: Vec<usize> = self
            .wanted()
            .filter(|&at| self.depths.total(at) > 0 && self.sequence.letter(at) != b'N')
            .collect();
        let mut shares: Vec<f32> =
            positions.iter().map(|&at| mismatches.count(at) as f32 / self.depths.total(at) as f32).collect();
        if shares.is_empty() {
            return Survey::default();
        }
        let usual = *shares.select_nth_unstable_by(positions.len() / 2, f32::total_cmp).1;
        let is_real =
            |excess: &Excess| excess.score >= PROBABLY_REAL.0 && excess.share >= PROBABLY_REAL.1 * usual;
        let mut is_ordinary = vec![false; self.span.len()];
        positions.iter().for_each(|at| is_ordinary[at - self.span.start] = true);
        found
            .iter()
            .filter(|(.., excess)| is_real(excess))
            .for_each(|(at, ..)| is_ordinary[at - self.span.start] = false);

        let seen = indels::seen(&self.reads, &self.sequence, &self.depths);
        let mut gaps = [positions.iter().map(|&at| f64::from(self.depths.total(at))).sum(), 0.0, 0.0, 0.0];
        for variant in seen
            .range(self.span.clone())
            .filter(|(at, _)| self.is_wanted(**at))
            .flat_map(|(_, variants)| variants)
        {
            if !variant.indel.is_in_repeat() && !variant.excess.as_ref().is_some_and(is_real) {
                let kind = if variant.indel.bases.len() > 1 {
                    3
                } else {
                    1 + usize::from(variant.indel.is_insertion)
                };
                gaps[kind] += variant.gaps.len() as f64;
            }
        }

        let mut probes: Vec<Site> =
            positions.iter().filter_map(|&at| self.base_probe(at, probing, found)).collect();
        self.count_bases(&mut probes, counters, |_| {});
        let repeats = positions.iter().filter_map(|&at| Some((at, self.repeat_probe(at, probing, &seen)?)));
        probes.extend(self.count_indels(&repeats.collect(), counters).0);
        Survey {
            probes,
            sightings: self.sightings(&is_ordinary, probing.seed),
            gaps,
            positions: positions.len(),
        }
    }

    /// One substitution at a drawn position, unless it stood out and so is in the sample already.
    fn base_probe(&self, position: usize, probing: Probing, found: &[(usize, u8, Excess)]) -> Option<Site> {
        let (weight, _) = probing.draw(position, ENRICHMENT)?;
        let context = self.sequence.context(position);
        let transition = context[2] ^ 2;
        let mut alleles =
            Vec::from_iter(site::is_cpg_transition(context, transition).then_some((transition, weight)));
        if let Some((weight, bits)) = probing.draw(position, 1) {
            let base = context[2] ^ (1 + bits % 3) as u8;
            alleles.extend((!site::is_cpg_transition(context, base)).then_some((base, 3.0 * weight)));
        }
        alleles.retain(|&(base, _)| {
            found.binary_search_by_key(&(position, base), |&(at, base, _)| (at, base)).is_err()
        });
        let probe = |(allele, weight)| Candidate {
            allele,
            change: Change::Base(allele),
            reason: Reason::Probe(weight),
            linked_mismatches: 0.0,
        };
        (!alleles.is_empty())
            .then(|| self.site(position, context[2], alleles.into_iter().map(probe).collect()))
    }

    /// The gain and the loss of one unit, if a repeat starts after a drawn position.
    fn repeat_probe<'a>(
        &self,
        position: usize,
        probing: Probing,
        seen: &Loci<'a>,
    ) -> Option<Vec<indels::Variant<'a>>> {
        let word = self.sequence.word(position + 1);
        let has_period = |&unit: &usize| (word ^ word << (4 * unit)).leading_zeros() >= 16;
        let unit = (1..=LONGEST_PROBED_UNIT).find(has_period)?;
        let bases: Vec<u8> = (1..=unit).map(|along| self.sequence.letter(position + along)).collect();
        let run = self.sequence.run(position + 1, &bases, LONGEST_INDEL);
        if self.sequence.letter(position) == bases[unit - 1]
            || !site::is_repeat(unit, run)
            || bases.contains(&b'N')
        {
            return None;
        }
        let (weight, _) = probing
            .draw(position, if run / unit >= LONG_REPEAT { ENRICHMENT * ENRICHMENT } else { ENRICHMENT })?;
        let mut variants = seen.get(&position).cloned().unwrap_or_default();
        variants.iter_mut().for_each(|variant| variant.reason = None);
        for is_insertion in [false, true] {
            let indel = Indel { is_insertion, bases: bases.clone(), unit, run };
            if !variants.iter().any(|variant| variant.indel == indel && variant.excess.is_some()) {
                indels::require(&mut variants, indel, Reason::Probe(weight));
            }
        }
        Some(variants)
    }

    /// Every mismatch at an ordinary position, and one base of each read to stand for the rest.
    fn sightings(&self, is_ordinary: &[bool], seed: u64) -> Vec<(Sighting, f32)> {
        let sight = |index: u32, position: u32| {
            is_ordinary
                .get((position as usize).wrapping_sub(self.span.start))
                .filter(|is_ordinary| **is_ordinary)?;
            let context: [u8; 3] = self.sequence.context(position as usize);
            let mate = self.reads.mate_in(index, &(position..position + 1));
            let observe = |read| self.reads.base_at(read, position, context[1], self.setup.min_base_quality);
            let own = observe(index)?;
            let (seen, class) = self
                .reads
                .fragment(index, mate, |read| if read == index { Some(own) } else { observe(read) })?;
            let sighting =
                Sighting { pool: self.reads.reads[index as usize].pool, class, context, base: seen.allele };
            // Mates that agree are each met once, and a read that its mate overruled is not counted.
            (seen.allele == own.allele)
                .then_some((sighting, if class.strand() == site::Strand::Both { 0.5 } else { 1.0 }))
        };
        let wrong =
            self.reads.mismatches.iter().filter_map(|mismatch| sight(mismatch.read, mismatch.position));
        let mut phases = vec![seed; self.setup.pools.pools.len()];
        let sampled = self.reads.reads.iter().zip(0..).filter_map(|(read, index)| {
            // Steps of the golden ratio spread a pool's picks evenly along its reads.
            let phase = &mut phases[usize::from(read.pool)];
            *phase = phase.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let span = read.span.start.max(self.span.start as u32)..read.span.end.min(self.span.end as u32);
            let (sighting, weight) =
                sight(index, span.start + (((*phase >> 32) * span.len() as u64) >> 32) as u32)?;
            (sighting.base < dna::UNKNOWN)
                .then_some((Sighting { base: sighting.context[1], ..sighting }, weight * span.len() as f32))
        });
        wrong.chain(sampled).collect()
    }
}
