//! Counts the fragments at one site. Only sites that matter are ever counted.

use std::ops::Range;

use super::{
    REACH,
    reads::{NO_MATE, Read, Reads},
};
use crate::site::{self, ALLELES, Class, Count, DELETED, Site, Strand};

/// Bases this close to a read's end, clip or gap are suspect.
const EDGE: u32 = 4;
/// Errors of reads below this MAPQ come together, so they are suspect as well as unsure.
const SURE_MAPQ: u8 = 30;
/// Mismatches of at least this quality may be part of a haplotype.
const LINKED_QUALITY: u8 = 20;
/// Mates that disagree are dropped, unless one is below the first quality and the other reaches the second.
const OVERRULE: (u8, u8) = (15, 25);
const CLASS_SLOTS: usize = Class::COUNT.next_power_of_two();

/// What one read shows at a site.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub allele: u8,
    pub quality: u8,
    pub is_suspect: bool,
    /// Its good mismatches elsewhere nearby.
    pub linked: u8,
}

impl Reads<'_> {
    /// What a read says, given its other mismatches within [`REACH`] of `position`.
    #[inline]
    pub fn observation(
        &self,
        read: &Read<'_>,
        position: u32,
        allele: u8,
        quality: u8,
        is_suspect: bool,
    ) -> Observation {
        let (mut stray, mut linked) = (0, 0);
        for mismatch in
            self.mismatches_in(read, position.saturating_sub(REACH as u32)..position + REACH as u32)
        {
            let is_elsewhere = mismatch.position != position;
            stray += u8::from(is_elsewhere && !mismatch.is_common);
            linked += u8::from(is_elsewhere && mismatch.quality >= LINKED_QUALITY);
        }
        let is_noisy = stray >= 2 + u8::from(read.length >= 100);
        Observation {
            allele,
            quality: quality.min(read.mapq),
            is_suspect: is_suspect || read.mapq < SURE_MAPQ || is_noisy,
            linked,
        }
    }

    /// The base of read `index` at a position.
    #[inline]
    pub fn base_at(&self, index: u32, position: u32, min_quality: u8) -> Option<Observation> {
        let Observation { allele, quality, is_suspect, .. } =
            self.plain_base_at(index, position, min_quality)?;
        Some(self.observation(&self.reads[index as usize], position, allele, quality, is_suspect))
    }

    /// The same, without regard to the read's other mismatches.
    #[inline(always)]
    pub fn plain_base_at(&self, index: u32, position: u32, min_quality: u8) -> Option<Observation> {
        let read = &self.reads[index as usize];
        if !read.usable.contains(&position)
            || (read.is_masked && self.masks_of(index).any(|mask| mask.contains(&position)))
        {
            return None;
        }
        let block = if position < read.first.end {
            &read.first
        } else {
            let blocks = self.blocks(read);
            blocks.get(blocks.partition_point(|block| block.end <= position))?
        };
        let (allele, offset) = match position.checked_sub(block.start) {
            Some(along) => {
                let offset = (block.offset + along) as usize;
                (read.base(offset), offset)
            }
            None if block.follows_deletion => (DELETED, block.offset as usize),
            None => return None,
        };
        let quality = read.quality(offset);
        let is_at_edge = (position < block.start + EDGE && !block.is_confirmed[0])
            || (position + EDGE >= block.end && !block.is_confirmed[1]);
        (quality >= min_quality).then_some(Observation {
            allele,
            quality: quality.min(read.mapq),
            is_suspect: is_at_edge,
            linked: 0,
        })
    }

    fn masks_of(&self, index: u32) -> impl Iterator<Item = &Range<u32>> {
        let first = self.masks.partition_point(|mask| mask.0 < index);
        self.masks[first..].iter().take_while(move |mask| mask.0 == index).map(|mask| &mask.1)
    }

    /// The index of a read's mate, if that shares a position with `span`.
    #[inline]
    pub fn mate_in(&self, index: u32, span: &Range<u32>) -> Option<u32> {
        let mate = self.reads[index as usize].mate;
        (mate != NO_MATE && overlaps(&self.reads[mate as usize].span, span)).then_some(mate)
    }

    /// What the fragment of read `index` and its `mate` shows, counted once.
    #[inline]
    pub fn fragment(
        &self,
        index: u32,
        mate: Option<u32>,
        mut observe: impl FnMut(u32) -> Option<Observation>,
    ) -> Option<(Observation, Class)> {
        let alone = |index: u32, seen: Observation| {
            let strand =
                if self.reads[index as usize].is_reverse { Strand::Reverse } else { Strand::Forward };
            (seen, Class::new(strand, seen.is_suspect, seen.quality))
        };
        let overrules = |strong: Observation, weak: Observation| {
            weak.quality < OVERRULE.0 && strong.quality >= OVERRULE.1
        };
        match (observe(index), mate.and_then(|mate| Some((mate, observe(mate)?)))) {
            (own, None) => Some(alone(index, own?)),
            (None, Some((mate, other))) => Some(alone(mate, other)),
            (Some(own), Some((_, other))) if own.allele == other.allele => Some((
                own,
                Class::new(
                    Strand::Both,
                    own.is_suspect && other.is_suspect,
                    own.quality.midpoint(other.quality),
                ),
            )),
            (Some(own), Some((_, other))) if overrules(own, other) => Some(alone(index, own)),
            (Some(own), Some((mate, other))) => overrules(other, own).then(|| alone(mate, other)),
        }
    }
}

#[inline]
fn overlaps(first: &Range<u32>, second: &Range<u32>) -> bool {
    first.start < second.end && second.start < first.end
}

/// A worker's counters, all zero between sites.
pub struct Counters {
    pools: usize,
    cells: Vec<u32>,
    touched: Vec<u32>,
}

impl Counters {
    pub fn new(pools: usize) -> Self {
        Self { pools, cells: vec![0; pools * ALLELES * CLASS_SLOTS], touched: Vec::new() }
    }

    #[inline]
    fn add(&mut self, pool: usize, Count { allele, class, fragments }: Count) {
        let cell = (pool * ALLELES + usize::from(allele)) * CLASS_SLOTS + class.index();
        if self.cells[cell] == 0 {
            self.touched.push(cell as u32);
        }
        self.cells[cell] += fragments;
    }

    fn drain_into(&mut self, site: &mut Site) {
        self.touched.sort_unstable();
        site.counts = Vec::with_capacity(self.touched.len());
        site.ends = Vec::with_capacity(self.pools);
        for cell in self.touched.drain(..).map(|cell| cell as usize) {
            site.ends.resize(cell / CLASS_SLOTS / ALLELES, site.counts.len() as u32);
            let (allele, class) = ((cell / CLASS_SLOTS % ALLELES) as u8, Class((cell % CLASS_SLOTS) as u8));
            site.counts.push(Count { allele, class, fragments: std::mem::take(&mut self.cells[cell]) });
        }
        site.ends.resize(self.pools, site.counts.len() as u32);
    }
}

/// A site while it is counted, which takes one visit for each slice of a deep window.
pub struct Column {
    pub site: Site,
    /// By allele, the sum of [`Observation::linked`].
    linked: [u64; ALLELES],
}

impl Column {
    pub fn new(site: Site) -> Self {
        Self { site, linked: [0; ALLELES] }
    }

    pub fn finish(self) -> Site {
        let Self { mut site, linked } = self;
        let mean = |allele: u8| {
            linked[usize::from(allele)] as f32 / site::support(&site.counts, allele).max(1) as f32
        };
        let usual = mean(site.reference);
        for candidate in &mut site.candidates {
            candidate.linked_mismatches = mean(candidate.allele) - usual;
        }
        site
    }
}

/// Visits sites from left to right, keeping track of the reads that cover them.
pub struct Sweep<'a> {
    reads: &'a Reads<'a>,
    next: usize,
    /// Indexes of reads, each with its end.
    active: Vec<(u32, u32)>,
}

impl<'a> Sweep<'a> {
    pub fn new(reads: &'a Reads<'a>) -> Self {
        Self { reads, next: 0, active: Vec::new() }
    }

    /// Adds to a column what `observe` makes of each read that overlaps its next `width` bases.
    #[inline]
    pub fn count(
        &mut self,
        Column { site, linked }: &mut Column,
        width: usize,
        counters: &mut Counters,
        mut observe: impl FnMut(u32) -> Option<Observation>,
    ) {
        let span = site.position as u32..(site.position + width) as u32;
        self.active.retain(|&(_, end)| end > span.start);
        while let Some(read) = self.reads.reads.get(self.next).filter(|read| read.span.start < span.end) {
            if read.span.end > span.start {
                self.active.push((self.next as u32, read.span.end));
            }
            self.next += 1;
        }
        for (pool, earlier) in site.pools().enumerate() {
            earlier.iter().for_each(|&count| counters.add(pool, count));
        }
        for &(index, _) in &self.active {
            let (read, mate) = (&self.reads.reads[index as usize], self.reads.mate_in(index, &span));
            if read.span.start < span.end
                && mate.is_none_or(|mate| mate > index)
                && let Some((seen, class)) = self.reads.fragment(index, mate, &mut observe)
            {
                counters.add(read.pool.into(), Count { allele: seen.allele, class, fragments: 1 });
                linked[usize::from(seen.allele) % ALLELES] += u64::from(seen.linked);
            }
        }
        counters.drain_into(site);
    }
}
