//! From a window of reads to counts at the sites that matter.
//!
//! Most bases match the reference, so they are compared sixteen at a time and never counted. The
//! differences are screened, and only the sites that pass get a full column.

mod column;
mod dense;
mod indels;
mod reads;
mod realign;
mod screen;
mod sequence;
pub mod survey;

use std::{ops::Range, sync::Arc};

use anyhow::{Context, Result};
use ngs_core::{dna, reference::Reference, region::Targets};

pub use self::{column::Counters, dense::BaseCounts};
use self::{
    column::Sweep,
    indels::Loci,
    reads::Reads,
    realign::Locus,
    screen::{Depths, Excess, Mismatches},
    sequence::Sequence,
    survey::{Probing, Survey},
};
use crate::{
    read::{given::Given, ploidy::Karyotypes, pools::Pools, primers::Primers, windows::Window},
    site::{ALLELES, Candidate, Change, Reason, Site},
};

/// How far from a site a mismatch or an indel can matter to it.
const REACH: usize = 100;
/// How far from a site a read can matter to it: it may carry an indel within [`REACH`].
pub const CONTEXT: usize = REACH + 40;
/// The longest gap, and the longest repeat that one is moved through.
pub const LONGEST_INDEL: usize = 250;
/// The most indels at one position.
pub const MOST_INDELS: usize = ALLELES - 2;
/// An allele this near a common indel, and by a homopolymer this long, may be misspelled.
const RESPELLING: (usize, usize) = (8, 5);
const REFERENCE_MARGIN: usize = REACH + 4 * LONGEST_INDEL;

/// What every window of a run is read with.
pub struct Setup {
    pub reference: Arc<Reference>,
    /// The reference's index of each contig of the header.
    pub sequences: Vec<Option<usize>>,
    pub pools: Pools,
    pub karyotypes: Karyotypes,
    pub primers: Option<Primers>,
    pub targets: Option<Arc<Targets>>,
    pub given: Given,
    pub min_base_quality: u8,
}

/// What one window holds.
#[derive(Default)]
pub struct Summary {
    pub contig: usize,
    /// By position; an indel site follows the base site of its position.
    pub sites: Vec<Site>,
    pub survey: Survey,
    pub agreement: Agreement,
}

/// How well reads match the reference.
#[derive(Clone, Copy, Default)]
pub struct Agreement {
    pub bases: u64,
    pub mismatches: u64,
}

/// The digested reads of a window.
pub struct Pileup<'a> {
    setup: &'a Setup,
    contig: usize,
    span: Range<usize>,
    sequence: Sequence,
    reads: Reads<'a>,
    depths: Depths<'a>,
    /// As [`indels::common`] gives them, once the indels are counted.
    common_indels: Vec<Range<usize>>,
}

impl<'a> Pileup<'a> {
    pub fn new(window: &'a Window, setup: &'a Setup) -> Result<Self> {
        let (contig, span) = (window.contig, window.span.clone());
        let index = setup.sequences[contig].context("a contig is missing from the reference")?;
        let length = setup.reference.contigs()[index].length;
        let around = span.start.saturating_sub(REFERENCE_MARGIN)..(span.end + REFERENCE_MARGIN).min(length);
        let sequence = Sequence::new(&setup.reference, index, around);
        let copies = &setup.karyotypes.sets[setup.karyotypes.of(contig)];
        let reads = Reads::new(window, &sequence, setup, copies)?;
        let depths = Depths::new(&reads, within_reach(&span), copies);
        Ok(Self { setup, contig, span, sequence, reads, depths, common_indels: Vec::new() })
    }

    /// Counts the sites that stand out or were asked for. With `probing`, also surveys the rest.
    pub fn summarise(&mut self, probing: Option<Probing>, counters: &mut Counters) -> Summary {
        let mut mismatches = Mismatches::new(
            &mut self.reads,
            within_reach(&self.span),
            &self.depths,
            self.setup.min_base_quality,
        );
        let indel_sites = self.realign(counters);
        let mut found = mismatches.screen(self.span.clone(), &self.depths);
        found.retain(|(position, ..)| self.is_wanted(*position));
        let mut sites = self.base_sites(&found);
        self.count_bases(&mut sites, counters);
        sites.extend(indel_sites.into_iter().filter(|site| self.is_wanted(site.position)));
        sites.sort_by_key(|site| site.position);

        let survey = probing
            .map_or_else(Survey::default, |probing| self.survey(probing, &mut mismatches, &found, counters));
        let agreement = self.span.clone().fold(Agreement::default(), |sum, position| Agreement {
            bases: sum.bases + u64::from(self.depths.total(position)),
            mismatches: sum.mismatches + u64::from(mismatches.count(position)),
        });
        Summary { contig: self.contig, sites, survey, agreement }
    }

    fn is_wanted(&self, position: usize) -> bool {
        self.span.contains(&position)
            && self.setup.targets.as_ref().is_none_or(|targets| targets.contains(self.contig, position))
    }

    fn wanted(&self) -> impl Iterator<Item = usize> {
        self.span.clone().filter(|&position| self.is_wanted(position))
    }

    fn site(&self, position: usize, reference: u8, candidates: Vec<Candidate>) -> Site {
        let (context, karyotype) = (self.sequence.context(position), self.setup.karyotypes.of(self.contig));
        Site { position, context, reference, candidates, karyotype, ..Site::default() }
    }

    fn candidate(&self, position: usize, allele: u8, change: Change, reason: Reason) -> Candidate {
        let run_beside = match &change {
            Change::Base(base) => self.sequence.run_beside_base(position, *base),
            Change::Indel(indel) => self.sequence.run_beside_gap(position, (-indel.growth()).max(0) as usize),
        };
        let first = self.common_indels.partition_point(|indel| indel.start + REACH / 2 < position);
        let mut nearby =
            self.common_indels[first..].iter().take_while(|indel| indel.start <= position + RESPELLING.0);
        let is_own = |indel: &Range<usize>| indel.start == position && matches!(change, Change::Indel(_));
        let is_respellable = nearby.any(|indel| position < indel.end + RESPELLING.0 && !is_own(indel))
            && self.sequence.run_beside_gap(position, 0) >= RESPELLING.1;
        Candidate { allele, change, reason, linked_mismatches: 0.0, run_beside, is_respellable }
    }

    fn base_sites(&self, found: &[(usize, u8, Excess)]) -> Vec<Site> {
        let given = self
            .setup
            .given
            .within(self.contig, self.span.clone())
            .filter(|(at, allele)| allele.is_snv() && self.is_wanted(*at));
        let mut alleles: Vec<_> = given
            .map(|(position, allele)| {
                (position, dna::code(allele.inserted[0]), Reason::Given { is_seen: false })
            })
            .collect();
        alleles.extend(found.iter().map(|&(position, base, _)| (position, base, Reason::Seen)));
        alleles.sort_by_key(|&(position, base, _)| (position, base));
        alleles.dedup_by(|seen, given| {
            let is_same = (seen.0, seen.1) == (given.0, given.1);
            given.2 = if is_same { Reason::Given { is_seen: true } } else { given.2 };
            is_same
        });
        let candidate = |&(position, base, reason): &(usize, u8, Reason)| {
            self.candidate(position, base, Change::Base(base), reason)
        };
        let sites = alleles.chunk_by(|a, b| a.0 == b.0);
        sites
            .map(|own| self.site(own[0].0, self.sequence.code(own[0].0), own.iter().map(candidate).collect()))
            .collect()
    }

    fn count_bases(&self, sites: &mut [Site], counters: &mut Counters) {
        let mut sweep = Sweep::new(&self.reads);
        for site in sites {
            let (position, reference) = (site.position as u32, site.reference);
            sweep.count(site, 1, counters, |read| {
                self.reads.base_at(read, position, reference, self.setup.min_base_quality)
            });
        }
    }

    /// Counts the indels within reach of the window, and masks the bases misaligned around them.
    fn realign(&mut self, counters: &mut Counters) -> Vec<Site> {
        let mut loci = indels::seen(&self.reads, &self.sequence, &self.depths);
        for (position, allele) in self
            .setup
            .given
            .within(self.contig, within_reach(&self.span))
            .filter(|(_, allele)| allele.is_indel())
        {
            indels::require(
                loci.entry(position).or_default(),
                indels::describe(allele, &self.sequence),
                Reason::Given { is_seen: false },
            );
        }
        self.common_indels = indels::common(&loci);
        let (sites, mut masks) = self.count_indels(&loci, counters);
        let sequence = &self.sequence;
        let confirmed = loci.iter().flat_map(|(&at, variants)| {
            variants.iter().filter(move |variant| variant.is_confirmed(at, sequence))
        });
        let confirmed: Vec<_> =
            confirmed.flat_map(|variant| variant.first_gap..variant.first_gap + variant.gaps.len()).collect();
        confirmed.into_iter().for_each(|gap| self.reads.confirm(gap));
        masks.sort_by_key(|mask| mask.0);
        masks.iter().for_each(|mask| self.reads.reads[mask.0 as usize].is_masked = true);
        self.reads.masks = masks;
        sites
    }

    fn count_indels(&self, loci: &Loci<'_>, counters: &mut Counters) -> (Vec<Site>, Vec<(u32, Range<u32>)>) {
        let (mut sweep, mut sites, mut masks) = (Sweep::new(&self.reads), Vec::new(), Vec::new());
        for (&position, variants) in
            loci.iter().filter(|(_, variants)| variants.iter().any(|variant| variant.reason.is_some()))
        {
            let candidates = variants.iter().zip(1..).filter_map(|(variant, allele)| {
                Some(self.candidate(position, allele, Change::Indel(variant.indel.clone()), variant.reason?))
            });
            let (mut site, locus) = (
                self.site(position, 0, candidates.collect()),
                Locus::new(position, variants, &self.sequence),
            );
            sweep.count(&mut site, locus.width(), counters, |read| {
                locus.observe(&self.reads, read, |mask| masks.push((read, mask)))
            });
            sites.push(site);
        }
        (sites, masks)
    }
}

fn within_reach(span: &Range<usize>) -> Range<usize> {
    span.start.saturating_sub(REACH)..span.end + REACH
}
