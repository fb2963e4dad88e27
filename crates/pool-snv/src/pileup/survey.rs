//! What training needs besides the sites that stand out: errors, and probes of ordinary sites.

use ngs_core::{dna, seed};

use super::{
    LONGEST_INDEL, Pileup,
    census::add_up_equal,
    column::{Column, Counters},
    indels::{self, Loci, Variant},
    reads::Reads,
    screen::{DECISIVE_SCORE, Excess, Shares},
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
    pub sightings: Vec<(Sighting, f64)>,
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

/// A window's survey while its reads are counted.
pub(super) struct Surveyor {
    survey: Survey,
    bases: Vec<Column>,
    repeats: Loci,
    repeat_columns: Vec<Column>,
    /// For each position of the window, whether its mismatches are errors.
    is_ordinary: Vec<bool>,
    /// For each pool, how far along its last read a base was picked.
    phases: Vec<u64>,
}

impl Surveyor {
    /// Draws the probes; none if no wanted position has reads. `found` passed the screen.
    pub fn new(pileup: &mut Pileup<'_>, probing: Probing, found: &[(usize, u8, Excess)]) -> Option<Self> {
        let Pileup { depths, mismatches, sequence, span, .. } = &*pileup;
        let positions: Vec<usize> =
            pileup.wanted().filter(|&at| depths.total(at) > 0 && sequence.letter(at) != b'N').collect();
        if positions.is_empty() {
            return None;
        }
        let mut shares: Vec<f32> =
            positions.iter().map(|&at| mismatches.count(at) as f32 / depths.total(at) as f32).collect();
        let usual = *shares.select_nth_unstable_by(positions.len() / 2, f32::total_cmp).1;
        let is_real =
            |excess: &Excess| excess.score >= DECISIVE_SCORE && excess.share >= PROBABLY_REAL * usual;
        let mut is_ordinary = vec![false; span.len()];
        positions.iter().for_each(|at| is_ordinary[at - span.start] = true);
        for (at, ..) in found.iter().filter(|(.., excess)| is_real(excess)) {
            is_ordinary[at - span.start] = false;
        }

        let mut gaps = [positions.iter().map(|&at| f64::from(depths.total(at))).sum(), 0.0, 0.0, 0.0];
        let wanted = pileup.seen.iter().filter(|(at, _)| pileup.is_wanted(**at));
        for Variant { indel, reads, excess, .. } in wanted.flat_map(|(_, variants)| variants) {
            if !indel.is_in_repeat() && !excess.as_ref().is_some_and(is_real) {
                let kind = if indel.bases.len() > 1 { 3 } else { 1 + usize::from(indel.is_insertion) };
                gaps[kind] += *reads as f64;
            }
        }

        let repeats =
            positions.iter().filter_map(|&at| Some((at, pileup.repeat_probe(at, probing)?))).collect();
        Some(Self {
            survey: Survey { gaps, positions: positions.len(), ..Survey::default() },
            bases: positions.iter().filter_map(|&at| pileup.base_probe(at, probing, found)).collect(),
            repeat_columns: pileup.indel_columns(&repeats),
            repeats,
            is_ordinary,
            phases: vec![probing.seed; pileup.setup.pools.pools.len()],
        })
    }

    /// Counts the window's reads, or one slice of them.
    pub fn count(&mut self, pileup: &Pileup<'_>, reads: &Reads<'_>, counters: &mut Counters) {
        pileup.count_bases(reads, &mut self.bases, counters);
        pileup.count_indels(reads, &self.repeats, &mut self.repeat_columns, counters);
        add_up_equal(&mut self.survey.sightings);
        self.add_sightings(pileup, reads);
    }

    pub fn finish(self) -> Survey {
        let probes = self.bases.into_iter().chain(self.repeat_columns).map(Column::finish).collect();
        Survey { probes, ..self.survey }
    }

    /// Every mismatch at an ordinary position, and one base of each read to stand for the rest.
    fn add_sightings(&mut self, pileup: &Pileup<'_>, reads: &Reads<'_>) {
        let window = pileup.span.start as u32..pileup.span.end as u32;
        let sight = |index: u32, position: u32| {
            self.is_ordinary.get(position.checked_sub(window.start)? as usize).filter(|is| **is)?;
            let mate = reads.mate_in(index, &(position..position + 1));
            let observe = |read| reads.base_at(read, position, pileup.setup.min_base_quality);
            let own = observe(index)?;
            let (seen, class) =
                reads.fragment(index, mate, |read| if read == index { Some(own) } else { observe(read) })?;
            let (pool, context) =
                (reads.reads[index as usize].pool, pileup.sequence.context(position as usize));
            // Mates that agree are each met once, and a read that its mate overruled is not counted.
            let weight = if class.strand() == site::Strand::Both { 0.5 } else { 1.0 };
            (seen.allele == own.allele)
                .then_some((Sighting { pool, class, context, base: seen.allele }, weight))
        };
        let wrong = reads.mismatches.iter().filter_map(|mismatch| sight(mismatch.read, mismatch.position));
        let sampled = reads.reads.iter().zip(0..).filter_map(|(read, index)| {
            // Steps of the golden ratio spread a pool's picks evenly along its reads.
            let phase = &mut self.phases[usize::from(read.pool)];
            *phase = phase.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let span = read.span.start.max(window.start)..read.span.end.min(window.end);
            let (sighting, weight) =
                sight(index, span.start + (((*phase >> 32) * span.len() as u64) >> 32) as u32)?;
            (sighting.base < dna::UNKNOWN)
                .then_some((Sighting { base: sighting.context[1], ..sighting }, weight * span.len() as f64))
        });
        self.survey.sightings.extend(wrong.chain(sampled));
    }
}

impl Pileup<'_> {
    /// The substitutions drawn at a position, of those that are not in the sample already. The
    /// nearer one came to passing the screen the more it tells, and so the likelier it is drawn.
    fn base_probe(
        &mut self,
        position: usize,
        probing: Probing,
        found: &[(usize, u8, Excess)],
    ) -> Option<Column> {
        let (context, mut candidates) = (self.sequence.context(position), Vec::new());
        // At great depth nearly every allele stands out a little, and a probe costs much.
        let most_interest = (PROBE_BUDGET / self.depths.total(position) as f32).clamp(1.0, MOST_INTEREST);
        for (allele, luck) in
            [1, 2, 3].map(|change| context[2] ^ change).into_iter().zip(probing.luck(position))
        {
            let excess =
                self.depths.excess(position, self.mismatches.witnesses(position, allele), Shares::Any);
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
        (!candidates.is_empty()).then(|| self.column(position, context[2], candidates))
    }

    /// The gain and the loss of one unit, if a repeat starts after a drawn position.
    fn repeat_probe(&self, position: usize, probing: Probing) -> Option<Vec<Variant>> {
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
        let has_gaps = self.seen.contains_key(&position);
        let weight =
            probing.draw(probing.luck(position)[0], enrichment * if has_gaps { ENRICHMENT } else { 1.0 })?;
        let mut variants = self.seen.get(&position).cloned().unwrap_or_default();
        variants.iter_mut().for_each(|variant| variant.reason = None);
        for is_insertion in [false, true] {
            let indel = Indel { is_insertion, bases: bases.clone(), unit, run };
            if !variants.iter().any(|variant| variant.indel == indel && variant.excess.is_some()) {
                indels::require(&mut variants, indel, Reason::Probe(weight));
            }
        }
        variants.iter().any(|variant| variant.reason.is_some()).then_some(variants)
    }
}
