//! Finds the few alleles worth counting, from the reads' differences and the depth alone.

use std::{ops::Range, sync::LazyLock};

use ngs_core::{dna, phred};

use super::{census::Substitution, reads::Reads};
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
const BASES: usize = dna::BASES.len();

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

/// Reads of one pool that show an allele, and are equally likely to do so in error.
#[derive(Clone, Copy, Default)]
pub struct Witnesses {
    pub pool: u16,
    /// One over that chance.
    pub odds: f32,
    pub reads: f32,
}

/// How depth changes from each position of a span to the next.
pub struct DepthSteps {
    span: Range<usize>,
    /// As in [`Depths`].
    rows: Vec<u32>,
    width: usize,
}

impl DepthSteps {
    pub fn new(span: Range<usize>, pools: usize) -> Self {
        Self { rows: vec![0; (span.len() + 1) * (pools + 1)], span, width: pools + 1 }
    }

    pub fn add(&mut self, reads: &Reads<'_>) {
        let (Range { start: first, end: last }, width) = (self.span.clone(), self.width);
        let row = |position: u32| ((position as usize).clamp(first, last) - first) * width;
        for read in &reads.reads {
            for block in reads.blocks(read) {
                let (start, end) = (block.start.max(read.usable.start), block.end.min(read.usable.end));
                for (row, step) in [(row(start), 1), (row(end.max(start)), u32::MAX)] {
                    for cell in [row + usize::from(read.pool), row + width - 1] {
                        self.rows[cell] = self.rows[cell].wrapping_add(step);
                    }
                }
            }
        }
    }
}

/// Each pool's reads at each position of a span. Mates count twice.
pub struct Depths<'a> {
    start: usize,
    copies: &'a [Copies],
    /// A row a position: the pools, then their total.
    rows: Vec<u32>,
}

impl<'a> Depths<'a> {
    pub fn new(DepthSteps { span, mut rows, width }: DepthSteps, copies: &'a [Copies]) -> Self {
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

    /// How far an allele stands out, in one pool or in all together.
    pub fn excess(&self, position: usize, witnesses: &mut [Witnesses], shares: Shares) -> Option<Excess> {
        let least_share = |copies: Copies| match copies {
            _ if shares == Shares::Any => 0.0,
            Copies::Counted(ploidy) => 0.15 / ploidy as f32,
            Copies::Continuous(steps) => 0.6 / steps as f32,
        };
        witnesses.sort_unstable_by(|a, b| a.pool.cmp(&b.pool).then(a.odds.total_cmp(&b.odds)));
        let each = witnesses.chunk_by(|a, b| a.pool == b.pool).filter_map(|own| {
            let (pool, copies) = (usize::from(own[0].pool), self.copies[usize::from(own[0].pool)]);
            score(own, self.of_pool(position, pool), least_share(copies), 0.5 / copies.steps() as f32)
        });
        let best = each.max_by(|a, b| a.score.total_cmp(&b.score))?;
        // The best of several pools had several chances to stand out.
        let alone = best.score - (self.copies.len() as f32).ln();
        if alone >= DECISIVE_SCORE || self.copies.len() == 1 {
            return Some(Excess { score: alone, ..best });
        }
        Some(Excess {
            score: alone.max(score(witnesses, self.total(position), 0.0, 0.0)?.score - 1.0),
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
fn score(witnesses: &[Witnesses], depth: u32, least: f32, floor: f32) -> Option<Excess> {
    fn sum(witnesses: &[Witnesses], of_odds: impl Fn(f32) -> f32) -> f32 {
        witnesses.iter().map(|group| group.reads * of_odds(group.odds)).sum()
    }
    let count = sum(witnesses, |_| 1.0);
    let depth = (depth as f32).max(count);
    let mut share = count / depth;
    for _ in 0..2 {
        share = sum(witnesses, |odds| share * odds / (share * odds + 1.0 - share)) / depth;
    }
    (share >= least).then(|| {
        let tried = share.max(floor).min(0.999);
        let support = sum(witnesses, |odds| (1.0 - tried + tried * odds).ln());
        Excess { score: support + (depth - count) * (1.0 - tried).ln(), share }
    })
}

/// The usable mismatches of a span, sorted by position and base.
pub struct Mismatches {
    start: usize,
    /// By position and base.
    reads: Vec<[u32; BASES]>,
    /// Where the witnesses of each position and base begin.
    starts: Vec<u32>,
    witnesses: Vec<Witnesses>,
}

impl Mismatches {
    /// `span` holds all the `substitutions`.
    pub fn new(span: Range<usize>, substitutions: &[(Substitution, u32)]) -> Self {
        let cell =
            |seen: &Substitution| (seen.position as usize - span.start) * BASES + usize::from(seen.base);
        let (mut reads, mut starts) = (vec![[0; BASES]; span.len()], vec![0; span.len() * BASES + 1]);
        for (seen, count) in substitutions {
            reads.as_flattened_mut()[cell(seen)] += count;
            starts[cell(seen)] += 1;
        }
        let mut total = 0;
        for count in &mut starts {
            total += *count;
            *count = total;
        }
        let (mut witnesses, odds) = (vec![Witnesses::default(); substitutions.len()], &*ODDS);
        for (seen, count) in substitutions {
            let start = &mut starts[cell(seen)];
            *start -= 1;
            witnesses[*start as usize] =
                Witnesses { pool: seen.pool, odds: odds[usize::from(seen.quality)], reads: *count as f32 };
        }
        Self { start: span.start, reads, starts, witnesses }
    }

    /// Marks the mismatches of `reads` that many reads share.
    pub fn mark_common(&self, reads: &mut Reads<'_>, depths: &Depths<'_>) {
        for mismatch in &mut reads.mismatches {
            let position = mismatch.position as usize;
            let count = self.reads[position - self.start][usize::from(mismatch.base)];
            mismatch.is_common = count >= COMMON.0 && count >= depths.total(position) / COMMON.1;
        }
    }

    /// The reads with any mismatch at a position.
    #[inline]
    pub fn count(&self, position: usize) -> u32 {
        self.reads[position - self.start].iter().sum()
    }

    /// The reads that show a base at a position.
    #[inline]
    pub fn witnesses(&mut self, position: usize, base: u8) -> &mut [Witnesses] {
        let cell = (position - self.start) * BASES + usize::from(base);
        &mut self.witnesses[self.starts[cell] as usize..self.starts[cell + 1] as usize]
    }

    /// The positions and bases in `span` that stand out.
    pub fn screen(&mut self, span: Range<usize>, depths: &Depths<'_>) -> Vec<(usize, u8, Excess)> {
        let mut found = Vec::new();
        for position in span {
            let fewest = if depths.total(position) <= SHALLOW { 1 } else { 2 };
            if self.count(position) < fewest {
                continue;
            }
            for (base, reads) in (0..).zip(self.reads[position - self.start]) {
                if reads >= fewest {
                    let excess = depths.excess(position, self.witnesses(position, base), Shares::Plausible);
                    found.extend(excess.filter(Excess::passes).map(|excess| (position, base, excess)));
                }
            }
        }
        found
    }
}
