//! From a window of reads to counts at the sites that matter.
//!
//! Most bases match the reference, so they are compared sixteen at a time and never counted. The
//! differences are screened, and only the sites that pass get a full column.
//!
//! A window is thus looked at twice. Both looks only add up counts, so one that is too deep for
//! memory can be taken in slices.

mod census;
mod column;
mod dense;
mod indels;
mod reads;
mod realign;
mod screen;
mod sequence;
pub mod survey;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use anyhow::{Context, Result};
use ngs_core::{dna, pipeline::Weigh, reference::Reference, region::Targets};

use self::{
    census::Census,
    column::{Column, Sweep},
    indels::Loci,
    reads::Reads,
    realign::Locus,
    screen::{Depths, Excess, Mismatches},
    sequence::Sequence,
    survey::{Probing, Survey, Surveyor},
};
pub use self::{column::Counters, dense::BaseCounts};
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
const FEW_SITES: usize = 10;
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
pub struct Summary {
    pub contig: usize,
    /// By position; an indel site follows the base site of its position.
    pub sites: Vec<Site>,
    pub survey: Survey,
}

impl Weigh for Summary {
    /// Summaries are handed out only once they are all in memory.
    fn bytes(&self) -> usize {
        0
    }

    fn is_slight(&self) -> bool {
        self.sites.len() < FEW_SITES
    }
}

/// How well reads match the reference.
#[derive(Clone, Copy, Default)]
pub struct Agreement {
    pub bases: u64,
    pub mismatches: u64,
}

/// A window after the first look at its reads.
pub struct Pileup<'a> {
    setup: &'a Setup,
    window: &'a Window,
    contig: usize,
    span: Range<usize>,
    sequence: Sequence,
    /// Kept for the second look, unless the window is deep.
    reads: Option<Reads<'a>>,
    depths: Depths<'a>,
    mismatches: Mismatches,
    /// The indels of the reads.
    seen: Loci,
    /// The indels to count: those and the given ones, where any has a reason.
    loci: Loci,
    /// As [`indels::common`] gives them.
    common_indels: Vec<Range<usize>>,
}

impl<'a> Pileup<'a> {
    pub fn new(window: &'a Window, setup: &'a Setup) -> Result<Self> {
        let (contig, span, near) = (window.contig, window.span.clone(), within_reach(&window.span));
        let index = setup.sequences[contig].context("a contig is missing from the reference")?;
        let length = setup.reference.contigs()[index].length;
        let around = span.start.saturating_sub(REFERENCE_MARGIN)..(span.end + REFERENCE_MARGIN).min(length);
        let sequence = Sequence::new(&setup.reference, index, around);

        let copies = setup.karyotypes.on(contig);
        let mut census = Census::new(near.clone(), copies.len(), setup.min_base_quality);
        let reads = if window.is_deep() {
            for slice in window.slices() {
                census.add(&Reads::new(&slice?, &sequence, setup)?);
                census.compact();
            }
            None
        } else {
            Some(Reads::new(window, &sequence, setup)?).inspect(|reads| census.add(reads))
        };
        let depths = Depths::new(census.depths, copies);
        let mismatches = Mismatches::new(near.clone(), &census.substitutions);
        let seen = indels::seen(&census.gaps, &sequence, &depths);
        let loci = indels::to_count(&seen, setup.given.within(contig, near), &sequence);
        let common_indels = indels::common(&loci);
        Ok(Self {
            setup,
            window,
            contig,
            span,
            sequence,
            reads,
            depths,
            mismatches,
            seen,
            loci,
            common_indels,
        })
    }

    pub fn agreement(&self) -> Agreement {
        Agreement {
            bases: self.span.clone().map(|position| u64::from(self.depths.total(position))).sum(),
            mismatches: self.span.clone().map(|position| u64::from(self.mismatches.count(position))).sum(),
        }
    }

    /// Counts the sites that stand out or were asked for. With `probing`, also surveys the rest.
    pub fn summarise(mut self, probing: Option<Probing>, counters: &mut Counters) -> Result<Summary> {
        let mut found = self.mismatches.screen(self.span.clone(), &self.depths);
        found.retain(|(position, ..)| self.is_wanted(*position));
        let mut bases = self.base_columns(&found);
        let mut surveyor = probing.and_then(|probing| Surveyor::new(&mut self, probing, &found));
        let indels = self.realign(counters, |pileup, reads, counters| {
            pileup.count_bases(reads, &mut bases, counters);
            surveyor.iter_mut().for_each(|surveyor| surveyor.count(pileup, reads, counters));
        })?;
        let wanted = bases.into_iter().chain(indels).filter(|column| self.is_wanted(column.site.position));
        let mut sites: Vec<_> = wanted.map(Column::finish).collect();
        sites.sort_by_key(|site| site.position);
        Ok(Summary { contig: self.contig, sites, survey: surveyor.map(Surveyor::finish).unwrap_or_default() })
    }

    fn is_wanted(&self, position: usize) -> bool {
        self.span.contains(&position)
            && self.setup.targets.as_ref().is_none_or(|targets| targets.contains(self.contig, position))
    }

    fn wanted(&self) -> impl Iterator<Item = usize> {
        self.span.clone().filter(|&position| self.is_wanted(position))
    }

    fn column(&self, position: usize, reference: u8, candidates: Vec<Candidate>) -> Column {
        let (context, karyotype) = (self.sequence.context(position), self.setup.karyotypes.of(self.contig));
        Column::new(Site { position, context, reference, candidates, karyotype, ..Site::default() })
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

    fn base_columns(&self, found: &[(usize, u8, Excess)]) -> Vec<Column> {
        let mut alleles = BTreeMap::<usize, BTreeMap<u8, Reason>>::new();
        for &(position, base, _) in found {
            alleles.entry(position).or_default().insert(base, Reason::Seen);
        }
        for (position, allele) in self.setup.given.within(self.contig, self.span.clone()) {
            if allele.is_snv() && self.is_wanted(position) {
                let (bases, base) = (alleles.entry(position).or_default(), dna::code(allele.inserted[0]));
                bases.insert(base, Reason::Given { is_seen: bases.contains_key(&base) });
            }
        }
        let columns = alleles.into_iter().map(|(position, bases)| {
            let candidate = |(base, reason)| self.candidate(position, base, Change::Base(base), reason);
            self.column(position, self.sequence.code(position), bases.into_iter().map(candidate).collect())
        });
        columns.collect()
    }

    fn count_bases(&self, reads: &Reads<'_>, columns: &mut [Column], counters: &mut Counters) {
        let (mut sweep, min_quality) = (Sweep::new(reads), self.setup.min_base_quality);
        for column in columns {
            let position = column.site.position as u32;
            sweep.count(column, 1, counters, |read| reads.base_at(read, position, min_quality));
        }
    }

    /// The second look: counts the indels, and masks the bases misaligned around them. The reads
    /// then go to `count`, all at once or slice by slice.
    fn realign(
        &mut self,
        counters: &mut Counters,
        mut count: impl FnMut(&Self, &Reads<'_>, &mut Counters),
    ) -> Result<Vec<Column>> {
        let (kept, mut columns) = (self.reads.take(), self.indel_columns(&self.loci));
        let mut take = |mut reads: Reads<'_>| {
            self.mismatches.mark_common(&mut reads, &self.depths);
            let masks = self.count_indels(&reads, &self.loci, &mut columns, counters);
            reads.mask(masks);
            for (&position, variants) in &self.loci {
                let confirmed =
                    variants.iter().filter(|variant| variant.is_confirmed(position, &self.sequence));
                confirmed.flat_map(|variant| &variant.gap).for_each(|gap| reads.confirm(gap));
            }
            count(self, &reads, counters);
        };
        if let Some(reads) = kept {
            take(reads);
        } else {
            for slice in self.window.slices() {
                take(Reads::new(&slice?, &self.sequence, self.setup)?);
            }
        }
        Ok(columns)
    }

    /// One for each of `loci`.
    fn indel_columns(&self, loci: &Loci) -> Vec<Column> {
        let columns = loci.iter().map(|(&position, variants)| {
            let candidates = variants.iter().zip(1..).filter_map(|(variant, allele)| {
                Some(self.candidate(position, allele, Change::Indel(variant.indel.clone()), variant.reason?))
            });
            self.column(position, 0, candidates.collect())
        });
        columns.collect()
    }

    /// Returns the positions that are misaligned, each with its read.
    fn count_indels(
        &self,
        reads: &Reads<'_>,
        loci: &Loci,
        columns: &mut [Column],
        counters: &mut Counters,
    ) -> Vec<(u32, Range<u32>)> {
        let (mut sweep, mut masks) = (Sweep::new(reads), Vec::new());
        for ((&position, variants), column) in loci.iter().zip(columns) {
            let locus = Locus::new(position, variants, &self.sequence, reads);
            sweep.count(column, locus.width(), counters, |read| {
                locus.observe(read, |mask| masks.push((read, mask)))
            });
        }
        masks
    }
}

fn within_reach(span: &Range<usize>) -> Range<usize> {
    span.start.saturating_sub(REACH)..span.end + REACH
}
