//! Tells amplicons from shotgun reads by where the first reads start.

use anyhow::{Result, bail};

/// Judging waits for this many reads at this many places, or else for `MOST_READS`. A circular
/// genome starts with a stack of a read's length of places, which the rest must outweigh.
const ENOUGH: (usize, usize) = (20_000, 1000);
const MOST_READS: usize = 2_000_000;
const FEWEST_READS: usize = 200;
/// A stack is this many reads, and this share of those that start within `NEIGHBOURHOOD` bases.
const STACK: (usize, f64) = (20, 0.3);
const NEIGHBOURHOOD: u64 = 20;
const AMPLICON_SHARE: f64 = 0.7;

/// The starts of the first forward reads of a sorted input.
#[derive(Default)]
pub struct AmpliconCheck {
    /// Sort keys, each with its number of reads.
    starts: Vec<(u64, usize)>,
    reads: usize,
}

impl AmpliconCheck {
    /// Counts a read; true once there are enough.
    pub fn add(&mut self, sort_key: u64) -> bool {
        match self.starts.last_mut() {
            Some((last, count)) if *last == sort_key => *count += 1,
            _ => self.starts.push((sort_key, 1)),
        }
        self.reads += 1;
        (self.reads >= ENOUGH.0 && self.starts.len() >= ENOUGH.1) || self.reads >= MOST_READS
    }

    /// Fails if most reads start in stacks.
    pub fn judge(&self, input: &str) -> Result<()> {
        let is_stack = |&&(key, count): &&(u64, usize)| {
            let from = self.starts.partition_point(|start| start.0 + NEIGHBOURHOOD < key);
            let nearby = self.starts[from..].iter().take_while(|start| start.0 <= key + NEIGHBOURHOOD);
            count >= STACK.0 && count as f64 >= STACK.1 * nearby.map(|start| start.1).sum::<usize>() as f64
        };
        let share = self.starts.iter().filter(is_stack).map(|start| start.1).sum::<usize>() as f64
            / self.reads as f64;
        if self.reads >= FEWEST_READS && share >= AMPLICON_SHARE {
            bail!(
                "{input}: looks like amplicons ({:.0}% of reads start in stacks), whose primers would \
                 hide alleles; give --primers FILE.bed, or --primers none if they are trimmed",
                100.0 * share
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_shotgun(starts: impl Iterator<Item = u64>) -> bool {
        let mut check = AmpliconCheck::default();
        starts.into_iter().any(|start| check.add(start));
        check.judge("input").is_ok()
    }

    #[test]
    fn very_deep_shotgun_reads_are_not_stacks() {
        assert!(is_shotgun((0..3_000_000).map(|read| read / 10_000)));
        assert!(!is_shotgun((0..5_000).map(|read| read / 500 * 300)));
    }

    #[test]
    fn reads_clipped_at_the_origin_of_a_deep_circular_genome_are_not_amplicons() {
        assert!(is_shotgun((0..1_000_000_u64).map(|read| (read / 100).saturating_sub(280))));
    }
}
