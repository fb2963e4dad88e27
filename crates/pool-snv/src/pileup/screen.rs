//! Finds the few alleles worth counting, from the reads' differences and the depth alone.

use std::{ops::Range, sync::LazyLock};

use ngs_core::{dna, phred};

use super::reads::{Mismatch, Reads};
use crate::model::population::Copies;

/// The log-likelihood ratio, by the stated qualities, that lets an allele through. A real allele
/// needs 6 to 10 to outweigh its prior, so this leaves room for qualities that are too modest.
const LEAST_SCORE: f32 = 3.5;
/// An allele with this score is probably real.
pub const DECISIVE_SCORE: f32 = 8.0;
/// Up to this depth, a single read can be enough.
const SHALLOW: u32 = 8;
/// A mismatch is common when it has this many reads, and one in this many of all.
const COMMON: (u32, u32) = (3, 10);

/// For each quality, one over the chance of one particular wrong base.
static ODDS: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|quality| (3.0 / phred::to_error(quality.min(45) as f64)) as f32));

/// How an allele stands out.
#[derive(Clone, Copy, Debug)]
pub struct Excess {
    pub score: f32,
    /// In the pool where it stands out most.
    pub share: f32,
}

/// Which shares of a pool's reads count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shares {
    /// Those that one chromosome, or the lowest frequency looked for, could give.
    Plausible,
    Any,
}

/// Each pool's reads at each position of a span. Mates count twice.
pub struct Depths<'a> {
    start: usize,
    copies: &'a [Copies],
    /// A row a position: the pools, then their total.
    rows: Vec<u32>,
}

impl<'a> Depths<'a> {
    pub fn new(reads: &Reads<'_>, span: Range<usize>, copies: &'a [Copies]) -> Self {
        let width = copies.len() + 1;
        let mut rows = vec![0_u32; (span.len() + 1) * width];
        let row = |position: u32| ((position as usize).clamp(span.start, span.end) - span.start) * width;
        for read in &reads.reads {
            for block in reads.blocks(read) {
                let (start, end) = (block.start.max(read.usable.start), block.end.min(read.usable.end));
                for (row, step) in [(row(start), 1), (row(end.max(start)), u32::MAX)] {
                    for cell in [row + usize::from(read.pool), row + width - 1] {
                        rows[cell] = rows[cell].wrapping_add(step);
                    }
                }
            }
        }
        for cell in width..rows.len() {
            rows[cell] = rows[cell].wrapping_add(rows[cell - width]);
        }
        Self { start: span.start, copies, rows }
    }

    #[inline]
    fn of_pool(&self, position: usize, pool: usize) -> u32 {
        self.rows[(position - self.start) * (self.copies.len() + 1) + pool]
    }

    #[inline]
    pub fn total(&self, position: usize) -> u32 {
        self.of_pool(position, self.copies.len())
    }

    /// How far an allele stands out, in one pool or in all together. `sightings` holds the pool of
    /// each read that shows it, and one over its chance of being an error.
    pub fn excess(&self, position: usize, sightings: &mut [(u16, f32)], shares: Shares) -> Option<Excess> {
        let least_share = |copies: Copies| match copies {
            _ if shares == Shares::Any => 0.0,
            Copies::Counted(ploidy) => 0.15 / ploidy as f32,
            Copies::Continuous(steps) => 0.6 / steps as f32,
        };
        sightings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let each = sightings.chunk_by(|a, b| a.0 == b.0).filter_map(|own| {
            let (pool, copies) = (usize::from(own[0].0), self.copies[usize::from(own[0].0)]);
            score(own, self.of_pool(position, pool), least_share(copies), 0.5 / copies.steps() as f32)
        });
        let best = each.max_by(|a, b| a.score.total_cmp(&b.score))?;
        // The best of several pools had several chances to stand out.
        let alone = best.score - (self.copies.len() as f32).ln();
        if alone >= DECISIVE_SCORE || self.copies.len() == 1 {
            return Some(Excess { score: alone, ..best });
        }
        Some(Excess {
            score: alone.max(score(sightings, self.total(position), 0.0, 0.0)?.score - 1.0),
            ..best
        })
    }
}

impl Excess {
    pub fn passes(&self) -> bool {
        self.score >= LEAST_SCORE
    }
}

/// The log-likelihood ratio of an allele's likeliest share, taken as at least `floor`. None if the
/// share is below `least`.
fn score(sightings: &[(u16, f32)], depth: u32, least: f32, floor: f32) -> Option<Excess> {
    let (count, depth) = (sightings.len() as f32, (depth as f32).max(sightings.len() as f32));
    let mut share = count / depth;
    for _ in 0..2 {
        share = sightings.iter().map(|(_, odds)| share * odds / (share * odds + 1.0 - share)).sum::<f32>()
            / depth;
    }
    (share >= least).then(|| {
        let tried = share.max(floor).min(0.999);
        let support: f32 = sightings.iter().map(|(_, odds)| (1.0 - tried + tried * odds).ln()).sum();
        Excess { score: support + (depth - count) * (1.0 - tried).ln(), share }
    })
}

/// The usable mismatches of a span, sorted by position and base.
pub struct Mismatches {
    start: usize,
    /// Where each position and base begins.
    starts: Vec<u32>,
    sightings: Vec<(u16, f32)>,
}

impl Mismatches {
    /// `span` holds all the mismatches of `reads`. Also marks those that are common.
    pub fn new(reads: &mut Reads<'_>, span: Range<usize>, depths: &Depths<'_>, min_quality: u8) -> Self {
        let cell = |mismatch: &Mismatch| {
            (mismatch.position as usize - span.start) * dna::BASES.len() + usize::from(mismatch.base)
        };
        let is_usable = |mismatch: &Mismatch| {
            mismatch.quality >= min_quality
                && reads.reads[mismatch.read as usize].usable.contains(&mismatch.position)
        };
        let mut starts = vec![0; span.len() * dna::BASES.len() + 1];
        reads
            .mismatches
            .iter()
            .filter(|mismatch| is_usable(mismatch))
            .for_each(|mismatch| starts[cell(mismatch)] += 1);
        for mismatch in &mut reads.mismatches {
            let count = starts[cell(mismatch)];
            mismatch.is_common =
                count >= COMMON.0 && count >= depths.total(mismatch.position as usize) / COMMON.1;
        }
        let mut total = 0;
        for count in &mut starts {
            total += *count;
            *count = total;
        }
        let (mut sightings, odds) = (vec![(0, 0.0); total as usize], &*ODDS);
        for mismatch in reads.mismatches.iter().filter(|mismatch| is_usable(mismatch)) {
            let (read, start) = (&reads.reads[mismatch.read as usize], &mut starts[cell(mismatch)]);
            *start -= 1;
            sightings[*start as usize] = (read.pool, odds[usize::from(mismatch.quality.min(read.mapq))]);
        }
        Self { start: span.start, starts, sightings }
    }

    /// Where the sightings of each base at a position begin, and where the last ends.
    #[inline]
    fn bounds(&self, position: usize) -> &[u32] {
        &self.starts[(position - self.start) * dna::BASES.len()..][..=dna::BASES.len()]
    }

    /// The reads with any mismatch at a position.
    #[inline]
    pub fn count(&self, position: usize) -> u32 {
        self.bounds(position)[dna::BASES.len()] - self.bounds(position)[0]
    }

    /// The reads that show a base at a position, as [`Depths::excess`] takes them.
    #[inline]
    pub fn sightings(&mut self, position: usize, base: u8) -> &mut [(u16, f32)] {
        let bounds = &self.bounds(position)[usize::from(base)..];
        let range = bounds[0] as usize..bounds[1] as usize;
        &mut self.sightings[range]
    }

    /// The positions and bases in `span` that stand out.
    pub fn screen(&mut self, span: Range<usize>, depths: &Depths<'_>) -> Vec<(usize, u8, Excess)> {
        let mut found = Vec::new();
        for position in span {
            let fewest = if depths.total(position) <= SHALLOW { 1 } else { 2 };
            if self.count(position) as usize >= fewest {
                for base in 0..dna::UNKNOWN {
                    let sightings =
                        Some(self.sightings(position, base)).filter(|reads| reads.len() >= fewest);
                    let excess =
                        sightings.and_then(|reads| depths.excess(position, reads, Shares::Plausible));
                    found.extend(excess.filter(Excess::passes).map(|excess| (position, base, excess)));
                }
            }
        }
        found
    }
}
