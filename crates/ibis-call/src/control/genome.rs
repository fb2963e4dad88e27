//! A control genome, and where in it a read may lie.

use anyhow::{Result, ensure};
use ngs_core::dna::UNKNOWN;

/// Larger genomes have only every few positions indexed.
const MOST_SEEDS: usize = 1 << 26;
const LONGEST_SEED: usize = 13;
/// A seed that is this common says little.
const MOST_HITS: usize = 32;
/// The unknown bases between contigs, which keep a read from matching across two.
const GAP: usize = 64;

/// The contigs end to end, with an index of their seeds.
pub struct Genome {
    pub codes: Vec<u8>,
    seed_length: usize,
    /// Where each seed's positions start.
    starts: Vec<u32>,
    /// A bit for each seed that occurs at all, which rules out most of a foreign read at little cost.
    occurs: Vec<u64>,
    positions: Vec<u32>,
}

/// Each contig's name and start.
pub type Starts = Vec<(String, usize)>;

/// Joins the codes of named contigs.
pub fn join(contigs: impl Iterator<Item = (String, Vec<u8>)>) -> Result<(Vec<u8>, Starts)> {
    let (mut codes, mut starts) = (vec![UNKNOWN; GAP], Vec::new());
    for (name, contig) in contigs {
        starts.push((name, codes.len()));
        codes.extend(contig.into_iter().chain([UNKNOWN; GAP]));
        ensure!(u32::try_from(codes.len()).is_ok(), "is over the limit of 4 Gb for a control");
    }
    Ok((codes, starts))
}

impl Genome {
    /// Indexes what [`join`] made.
    /// Each of `extra` bases in a seed makes the search faster, and misses a few more poor reads.
    pub fn new(codes: Vec<u8>, extra: usize) -> Self {
        let stride = codes.len().div_ceil(MOST_SEEDS).max(1);
        let seed_length =
            ((codes.len().max(1).ilog2() as usize).div_ceil(2) + 2 + extra).clamp(7, LONGEST_SEED);
        let indexed = || seeds(&codes, seed_length).filter(|(position, _)| position.is_multiple_of(stride));
        let mut starts = vec![0_u32; (1 << (2 * seed_length)) + 1];
        indexed().for_each(|(_, seed)| starts[seed] += 1);
        (1..starts.len()).for_each(|seed| starts[seed] += starts[seed - 1]);
        let mut positions = vec![0; starts[starts.len() - 1] as usize];
        let mut occurs = vec![0; starts.len() / 64];
        for (position, seed) in indexed() {
            occurs[seed / 64] |= 1 << (seed % 64);
            starts[seed] -= 1;
            positions[starts[seed] as usize] = position as u32;
        }
        Self { codes, seed_length, starts, occurs, positions }
    }

    /// Replaces `found` with each start at which `read` shares a seed, once.
    pub fn candidates(&self, read: &[u8], found: &mut Vec<isize>) {
        found.clear();
        let occurs = |&(_, seed): &(usize, usize)| self.occurs[seed / 64] >> (seed % 64) & 1 == 1;
        seeds(read, self.seed_length).filter(occurs).for_each(|(offset, seed)| {
            let hits = &self.positions[self.starts[seed] as usize..self.starts[seed + 1] as usize];
            for start in hits.iter().take(MOST_HITS).map(|&hit| hit as isize - offset as isize) {
                if found.last() != Some(&start) {
                    found.push(start);
                }
            }
        });
        found.sort_unstable();
        found.dedup();
    }

    /// The number of bases of `read` that match when it lies at `start`.
    pub fn matches(&self, read: &[u8], start: isize) -> usize {
        let read = &read[start.min(0).unsigned_abs()..];
        let pairs = read.iter().zip(&self.codes[start.max(0) as usize..]);
        pairs.map(|(read, genome)| u16::from(read == genome)).sum::<u16>().into()
    }

    pub fn code(&self, position: isize) -> u8 {
        self.codes.get(position as usize).copied().unwrap_or(UNKNOWN)
    }
}

/// The start and value of each run of `length` known bases.
fn seeds(codes: &[u8], length: usize) -> impl Iterator<Item = (usize, usize)> + '_ {
    let (mut seed, mut known, mask) = (0, 0, (1 << (2 * length)) - 1);
    codes.iter().enumerate().filter_map(move |(end, &code)| {
        seed = (seed << 2 | usize::from(code & 3)) & mask;
        known = if code < UNKNOWN { known + 1 } else { 0 };
        (known >= length).then(|| (end + 1 - length, seed))
    })
}
