//! Counts of every base at every position, read by read. They equal those of the columns.

use std::ops::Range;

use super::{
    Pileup,
    column::Observation,
    reads::{Read, SAME},
};
use crate::site::DELETED;

/// Fragments by allele of a base site: the four bases, unknown, and deleted.
pub type BaseCounts = [u32; DELETED as usize + 1];

impl Pileup<'_> {
    /// Visits each wanted position with its reference code and each pool's counts. Call it after
    /// [`Self::summarise`], which masks misaligned bases.
    pub fn for_each_position(&self, mut visit: impl FnMut(usize, u8, &[BaseCounts])) {
        let pools = self.setup.pools.pools.len();
        let mut table = vec![BaseCounts::default(); self.span.len() * pools];
        let codes: Vec<u8> = self.span.clone().map(|position| self.sequence.code(position)).collect();
        let start = self.span.start as u32;
        for (read, index) in self.reads.reads.iter().zip(0..) {
            let mut add = |position: u32, allele: u8| {
                let row = (position - start) as usize;
                table[row * pools + usize::from(read.pool)][usize::from(allele)] += 1;
            };
            let code = |position: u32| codes[(position - start) as usize];
            let seen = |index, position| {
                self.reads.plain_base_at(index, position, code(position), self.setup.min_base_quality)
            };
            let span = read.span.start.max(start)..read.span.end.min(self.span.end as u32);
            let mate = self.reads.mate_in(index, &span);
            let shared =
                mate.map_or(span.end..span.end, |mate| within(&self.reads.reads[mate as usize].span, &span));
            for alone in [span.start..shared.start, shared.end..span.end] {
                if read.is_masked || (read.first.start..read.first.end) != read.span {
                    alone.for_each(|at| seen(index, at).into_iter().for_each(|seen| add(at, seen.allele)));
                } else {
                    self.for_each_base(read, alone, |at, base| {
                        add(at, if base == SAME { code(at) } else { base })
                    });
                }
            }
            for at in shared.filter(|_| mate > Some(index)) {
                if let Some((Observation { allele, .. }, _)) =
                    self.reads.fragment(index, mate, |read| seen(read, at))
                {
                    add(at, allele);
                }
            }
        }
        for (position, counts) in self.span.clone().zip(table.chunks(pools)) {
            if self.is_wanted(position) {
                visit(position, self.sequence.code(position), counts);
            }
        }
    }

    /// Visits the usable bases in `span` of a read without gaps.
    #[inline]
    fn for_each_base(&self, read: &Read<'_>, span: Range<u32>, mut visit: impl FnMut(u32, u8)) {
        for position in within(&within(&span, &read.usable), &(read.first.start..read.first.end)) {
            let offset = (read.first.offset + position - read.first.start) as usize;
            if read.quality(offset) >= self.setup.min_base_quality {
                visit(position, read.base(offset));
            }
        }
    }
}

fn within(span: &Range<u32>, limits: &Range<u32>) -> Range<u32> {
    span.start.max(limits.start)..span.end.min(limits.end)
}
