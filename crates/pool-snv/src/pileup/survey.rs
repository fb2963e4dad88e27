//! What training needs besides the sites that stand out: errors, and probes of ordinary sites.

use ngs_core::{dna, seed};

use super::{
    LONGEST_INDEL, Pileup,
    column::Counters,
    indels::{self, Loci},
    screen::{DECISIVE_SCORE, Excess, Mismatches, Shares},
};
use crate::{
    model::errors::Sighting,
    site::{self, Change, Indel, Reason, Site},
};

/// An allele with a decisive score, and this many times the window's usual share of mismatches, is
/// probably real, so its position is left out of the error rates.
const PROBABLY_REAL: f32 = 3.0;
/// CpG transitions and repeats are rare, so they are probed this many times as often as the rest.
const ENRICHMENT: f32 = 8.0;
/// Nor is an allele that nearly stood out probed more than this many times as often.
const MOST_INTEREST: f32 = 100.0;
/// Or more than this over its depth.
const PROBE_BUDGET: f32 = 1e6;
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
    /// About one position in this many.
    pub stride: usize,
}

impl Probing {
    /// Three random numbers below one for a position.
    fn luck(self, position: usize) -> [f32; 3] {
        let hash = seed::hash(self.seed, &(position as u64).to_le_bytes());
        [0, 21, 42].map(|shift| (hash >> shift & 0x1f_ffff) as f32 / 0x20_0000 as f32)
    }

    /// The weight of a probe, if it is drawn at `enrichment` times the usual rate.
    fn draw(self, luck: f32, enrichment: f32) -> Option<f32> {
        let weight = (self.stride as f32 / enrichment).max(1.0);
        (luck * weight < 1.0).then_some(weight)
    }
}

impl Pileup<'_> {
    pub(super) fn survey(
        &self,
        probing: Probing,
        mismatches: &mut Mismatches,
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
            |excess: &Excess| excess.score >= DECISIVE_SCORE && excess.share >= PROBABLY_REAL * usual;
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
            positions.iter().filter_map(|&at| self.base_probe(at, probing, mismatches, found)).collect();
        self.count_bases(&mut probes, counters);
        let repeats = positions.iter().filter_map(|&at| Some((at, self.repeat_probe(at, probing, &seen)?)));
        probes.extend(self.count_indels(&repeats.collect(), counters).0);
        Survey {
            probes,
            sightings: self.sightings(&is_ordinary, probing.seed),
            gaps,
            positions: positions.len(),
        }
    }

    /// The substitutions drawn at a position, of those that are not in the sample already. The
    /// nearer one came to passing the screen the more it tells, and so the likelier it is drawn.
    fn base_probe(
        &self,
        position: usize,
        probing: Probing,
        mismatches: &mut Mismatches,
        found: &[(usize, u8, Excess)],
    ) -> Option<Site> {
        let (context, mut candidates) = (self.sequence.context(position), Vec::new());
        // At great depth nearly every allele stands out a little, and a probe costs much.
        let most_interest = (PROBE_BUDGET / self.depths.total(position) as f32).clamp(1.0, MOST_INTEREST);
        for (allele, luck) in
            [1, 2, 3].map(|change| context[2] ^ change).into_iter().zip(probing.luck(position))
        {
            let excess = self.depths.excess(position, mismatches.sightings(position, allele), Shares::Any);
            let interest = excess.map_or(1.0, |excess| (excess.score + 1.0).exp().clamp(1.0, most_interest));
            let is_by_run = [[context[0], context[1]], [context[3], context[4]]].contains(&[allele; 2])
                && self.sequence.run_beside_base(position, allele) >= LONG_REPEAT;
            let rarity = if is_by_run || site::is_cpg_transition(context, allele) { ENRICHMENT } else { 1.0 };
            if let Some(weight) = probing.draw(luck, interest * rarity / 3.0)
                && found.binary_search_by_key(&(position, allele), |&(at, base, _)| (at, base)).is_err()
            {
                candidates.push(self.candidate(
                    position,
                    allele,
                    Change::Base(allele),
                    Reason::Probe(weight),
                ));
            }
        }
        (!candidates.is_empty()).then(|| self.site(position, context[2], candidates))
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
        let enrichment = if run / unit >= LONG_REPEAT { ENRICHMENT.powi(3) } else { ENRICHMENT };
        let has_gaps = seen.contains_key(&position);
        let weight =
            probing.draw(probing.luck(position)[0], enrichment * if has_gaps { ENRICHMENT } else { 1.0 })?;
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
