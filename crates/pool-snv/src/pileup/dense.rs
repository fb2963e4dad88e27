//! Counts of every base at every position, read by read. They equal those of the columns.

use std::ops::Range;

use anyhow::Result;

use super::{Counters, Pileup, reads::Reads};
use crate::site::DELETED;

/// Fragments by allele of a base site: the four bases, unknown, and deleted.
pub type BaseCounts = [u32; DELETED as usize + 1];

impl Pileup<'_> {
    /// Visits each wanted position with its reference code and each pool's counts.
    pub fn for_each_position(
        mut self,
        counters: &mut Counters,
        mut visit: impl FnMut(usize, u8, &[BaseCounts]),
    ) -> Result<()> {
        let pools = self.setup.pools.pools.len();
        // Pool after pool, so that a read's cells are neighbours.
        let mut table = vec![BaseCounts::default(); self.span.len() * pools];
        self.realign(counters, |pileup, reads, _| pileup.count_everywhere(reads, &mut table))?;
        let mut row = Vec::with_capacity(pools);
        for position in self.wanted() {
            row.clear();
            row.extend(table[position - self.span.start..].iter().step_by(self.span.len()));
            visit(position, self.sequence.code(position), &row);
        }
        Ok(())
    }

    fn count_everywhere(&self, reads: &Reads<'_>, table: &mut [BaseCounts]) {
        let (window, min_quality) =
            (self.span.start as u32..self.span.end as u32, self.setup.min_base_quality);
        for (read, index) in reads.reads.iter().zip(0..) {
            let cells = &mut table[usize::from(read.pool) * window.len()..][..window.len()];
            let mut add = |at: u32, allele: u8| cells[(at - window.start) as usize][usize::from(allele)] += 1;
            let seen = |index, position| reads.plain_base_at(index, position, min_quality);
            let (span, first) = (within(&read.span, &window), read.first.start..read.first.end);
            let mate = reads.mate_in(index, &span);
            let shared =
                mate.map_or(span.end..span.end, |mate| within(&reads.reads[mate as usize].span, &span));
            for alone in [span.start..shared.start, shared.end..span.end] {
                if read.is_masked || first != read.span {
                    alone.for_each(|at| seen(index, at).into_iter().for_each(|seen| add(at, seen.allele)));
                    continue;
                }
                for at in within(&alone, &read.usable) {
                    let offset = (read.first.offset + at - first.start) as usize;
                    if read.quality(offset) >= min_quality {
                        add(at, read.base(offset));
                    }
                }
            }
            for at in shared.filter(|_| mate > Some(index)) {
                if let Some((seen, _)) = reads.fragment(index, mate, |read| seen(read, at)) {
                    add(at, seen.allele);
                }
            }
        }
    }
}

fn within(span: &Range<u32>, limits: &Range<u32>) -> Range<u32> {
    span.start.max(limits.start)..span.end.min(limits.end)
}
