//! Counts the k-mers of a genome in about two bytes of memory a base.
//!
//! A table of all k-mers would take ten times that, and miss the cache at every step. So the k-mers are
//! divided by hash among several sweeps of the genome, and within a sweep among buckets that fit the cache.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use ngs_core::pipeline;

use super::level::{self, LONG, SHORT, UNIQUE};
use super::packed::Packed;

/// The longest genome that can be counted: a position must leave 29 bits of a word for the hash.
pub const MAX_BASES: usize = 1 << 35;

const MAX_SWEEPS: usize = 12;
const SWEEP_KMERS: usize = 1 << 24;
const BUCKET_KMERS: usize = 1 << 15;
const MAX_THREADS: usize = 32;
const MAX_BUCKETS: usize = 1 << 12;

/// Completes `track`, which comes holding [`UNIQUE`] wherever a short k-mer starts and 0 elsewhere.
pub fn count(genome: &Packed, track: &mut [u8], threads: usize) {
    count_in_sweeps(genome, track, SWEEP_KMERS, threads);
}

fn count_in_sweeps(genome: &Packed, track: &mut [u8], sweep_kmers: usize, threads: usize) {
    let kmers = track.iter().filter(|&&byte| byte != 0).count();
    Stage { shift: 0, assumed: UNIQUE, kmers, sweep_kmers, threads }.run(track, |at| genome.short_hash(at));
    let kmers = mark_long_kmers(track);
    Stage { shift: 4, assumed: UNIQUE + 1, kmers, sweep_kmers, threads }
        .run(track, |at| genome.long_hash(at));
}

/// A long k-mer that holds a unique short one is unique, which settles most of them. The rest are assumed
/// to have two copies until counted; returns their number.
fn mark_long_kmers(track: &mut [u8]) -> usize {
    let (mut present, mut repeated, mut open) = (0, 0, 0);
    for byte in track.iter_mut().rev() {
        present = if *byte == 0 { 0 } else { present + 1 };
        repeated = if *byte > UNIQUE { repeated + 1 } else { 0 };
        let (exists, unsettled) = (present > LONG - SHORT, repeated > LONG - SHORT);
        *byte |= (u8::from(exists) + u8::from(unsettled)) << 4;
        open += usize::from(unsettled);
    }
    open
}

/// The counting of one half of each byte.
struct Stage {
    /// Where in the byte the level is.
    shift: u32,
    /// The level that the k-mers to count hold at first. Only those that differ need a random write.
    assumed: u8,
    kmers: usize,
    sweep_kmers: usize,
    threads: usize,
}

impl Stage {
    fn run(&self, track: &mut [u8], hash: impl Fn(usize) -> u64 + Sync) {
        // SAFETY: `AtomicU8` has the layout of `u8`, and the exclusive borrow rules out any other access.
        let track = unsafe { &*(std::ptr::from_mut(track) as *const [AtomicU8]) };
        let sweeps = self.kmers.div_ceil(self.sweep_kmers).clamp(1, MAX_SWEEPS);
        let buckets = (self.kmers / sweeps / BUCKET_KMERS).next_power_of_two().min(MAX_BUCKETS);
        let position_mask = (track.len() as u64).next_power_of_two().max(1 << 28) - 1;
        let threads = self.threads.min(MAX_THREADS);
        let share = track.len().div_ceil(threads).max(1);
        let room = self.kmers / sweeps / buckets / threads * 9 / 8;
        let mut shares = vec![vec![Vec::new(); buckets]; threads];

        for sweep in 0..sweeps as u64 {
            let parts = shares.iter_mut().zip(track.chunks(share)).enumerate();
            pipeline::map(threads, parts, |(n, (lists, part))| {
                for list in lists.iter_mut() {
                    list.clear();
                    list.shrink_to(room);
                    list.reserve_exact(room);
                }
                // The low 28 bits of a hash pick the sweep and the bucket; the position replaces them.
                let in_sweep = |hash: u64| ((hash >> 12 & 0xffff) * sweeps as u64) >> 16 == sweep;
                self.select(part, n * share, &hash, in_sweep, |hash, at| {
                    lists[hash as usize & (buckets - 1)].push(hash & !position_mask | at as u64);
                });
            });
            pipeline::map(threads, 0..threads, |first| {
                let mut counter = Counter::default();
                for bucket in (first..buckets).step_by(threads) {
                    let lists: Vec<&[u64]> = shares.iter().map(|lists| lists[bucket].as_slice()).collect();
                    counter.count(&lists, position_mask, |at, copies| {
                        let level = level::level(copies);
                        if level != self.assumed {
                            // No other thread has this position: it is in one bucket only.
                            let others = track[at].load(Relaxed) & !(15 << self.shift);
                            track[at].store(others | level << self.shift, Relaxed);
                        }
                    });
                }
            });
        }
    }

    /// Passes on the hash and position of the wanted k-mers of `part`, which begins at `start`.
    fn select(
        &self,
        part: &[AtomicU8],
        start: usize,
        hash: impl Fn(usize) -> u64,
        wanted: impl Fn(u64) -> bool,
        mut emit: impl FnMut(u64, usize),
    ) {
        // Gathering first keeps an unpredictable branch out of the loop.
        let mut gathered = [(0, 0); 1024];
        for (first, bytes) in (start..).step_by(gathered.len()).zip(part.chunks(gathered.len())) {
            let mut found = 0;
            for (at, byte) in (first..).zip(bytes) {
                if byte.load(Relaxed) >> self.shift & 15 == self.assumed {
                    let hash = hash(at);
                    gathered[found % gathered.len()] = (hash, at);
                    found += usize::from(wanted(hash));
                }
            }
            gathered[..found].iter().for_each(|&(hash, at)| emit(hash, at));
        }
    }
}

/// An open-addressed table for one bucket. A slot has the hash in its high bits and the count below.
#[derive(Default)]
struct Counter {
    slots: Vec<u64>,
    homes: Vec<u32>,
}

impl Counter {
    /// Reports the position of every entry with the number of entries that share its hash.
    fn count(&mut self, lists: &[&[u64]], position_mask: u64, mut report: impl FnMut(usize, u32)) {
        let entries = || lists.iter().copied().flatten();
        let size = (2 * lists.iter().map(|list| list.len()).sum::<usize>()).next_power_of_two().max(2);
        self.slots.clear();
        self.slots.resize(size, 0);
        self.homes.clear();
        for &entry in entries() {
            let key = entry & !position_mask;
            let mut home = (key >> (64 - size.trailing_zeros())) as usize;
            while (self.slots[home] != 0) & (self.slots[home] & !position_mask != key) {
                home = (home + 1) & (size - 1);
            }
            self.slots[home] = key | ((self.slots[home] & position_mask) + 1).min(position_mask);
            self.homes.push(home as u32);
        }
        for (&entry, &home) in entries().zip(&self.homes) {
            let copies = (self.slots[home as usize] & position_mask).min(u32::MAX.into());
            report((entry & position_mask) as usize, copies as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::RngExt;

    use super::*;

    fn reverse_complement(bases: &[u8]) -> Vec<u8> {
        bases.iter().rev().map(|&base| ngs_core::dna::complement(base)).collect()
    }

    fn levels_by_hash_map(bases: &[u8], k: usize) -> Vec<u8> {
        let canonical = |kmer: &[u8]| kmer.to_vec().min(reverse_complement(kmer));
        let mut copies = HashMap::new();
        bases.windows(k).for_each(|kmer| *copies.entry(canonical(kmer)).or_insert(0) += 1);
        let mut levels: Vec<u8> =
            bases.windows(k).map(|kmer| level::level(copies[&canonical(kmer)])).collect();
        levels.resize(bases.len(), 0);
        levels
    }

    #[test]
    fn agrees_with_a_hash_map_in_any_number_of_sweeps() {
        let mut rng = ngs_core::seed::rng(1, "test", 0);
        let mut bases: Vec<u8> = (0..3000).map(|_| b"ACGT"[rng.random_range(0..4)]).collect();
        for copy in 0..60 {
            let start = rng.random_range(0..2000);
            let mut piece = bases[start..start + rng.random_range(30..400)].to_vec();
            piece[rng.random_range(0..30)] = b'A';
            bases.extend(if copy % 2 == 0 { piece } else { reverse_complement(&piece) });
        }
        bases.extend([b'A'; 1200]);
        let mut genome = Packed::new(bases.len());
        genome.store(0, &bases);

        for (sweep_kmers, threads) in [(SWEEP_KMERS, 1), (2000, 3)] {
            let mut track = vec![0; bases.len()];
            track[..=bases.len() - SHORT].fill(UNIQUE);
            count_in_sweeps(&genome, &mut track, sweep_kmers, threads);
            let half = |of: fn(u8) -> u8| track.iter().map(|&byte| of(byte)).collect::<Vec<_>>();
            assert_eq!(half(level::short), levels_by_hash_map(&bases, SHORT));
            assert_eq!(half(level::long), levels_by_hash_map(&bases, LONG));
        }
    }
}
