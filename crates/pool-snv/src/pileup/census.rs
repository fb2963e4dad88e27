//! The first look at a window: its depth, and how its reads differ from the reference.

use std::ops::{AddAssign, Range};

use ngs_core::allele::Allele;

use super::{reads::Reads, screen::DepthSteps};

/// Reads of one pool that show one other base at a position, with one quality.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Substitution {
    pub position: u32,
    pub base: u8,
    pub pool: u16,
    pub quality: u8,
}

/// What the screen needs. Differences come with their numbers of reads.
pub struct Census {
    pub depths: DepthSteps,
    /// Those of usable bases.
    pub substitutions: Vec<(Substitution, u32)>,
    /// Each with its pool, in order of allele.
    pub gaps: Vec<((Allele, u16), u32)>,
    min_quality: u8,
}

impl Census {
    pub fn new(span: Range<usize>, pools: usize, min_quality: u8) -> Self {
        Self {
            depths: DepthSteps::new(span, pools),
            substitutions: Vec::new(),
            gaps: Vec::new(),
            min_quality,
        }
    }

    /// If these are one slice of several, [`Self::compact`] must follow.
    pub fn add(&mut self, reads: &Reads<'_>) {
        self.depths.add(reads);
        self.substitutions.reserve(reads.mismatches.len());
        for mismatch in reads.mismatches.iter().filter(|mismatch| mismatch.quality >= self.min_quality) {
            let (read, position) = (&reads.reads[mismatch.read as usize], mismatch.position);
            if read.usable.contains(&position) {
                let (base, pool, quality) = (mismatch.base, read.pool, mismatch.quality.min(read.mapq));
                self.substitutions.push((Substitution { position, base, pool, quality }, 1));
            }
        }
        let pool = |read: u32| reads.reads[read as usize].pool;
        self.gaps.extend(reads.gaps.iter().map(|gap| ((gap.allele.clone(), pool(gap.read)), 1)));
    }

    /// Keeps memory from growing with depth.
    pub fn compact(&mut self) {
        add_up_equal(&mut self.substitutions);
        add_up_equal(&mut self.gaps);
    }
}

/// Sorts by key, and leaves one item of each with the sum of their amounts.
pub fn add_up_equal<Key: Ord, Amount: AddAssign + Copy>(items: &mut Vec<(Key, Amount)>) {
    // The stable sort profits from the part that an earlier call has sorted.
    items.sort_by(|a, b| a.0.cmp(&b.0));
    items.dedup_by(|next, kept| {
        let is_equal = next.0 == kept.0;
        if is_equal {
            kept.1 += next.1;
        }
        is_equal
    });
}
