//! Cuts the sorted reads into windows that workers can take on their own.
//!
//! A window holds every read within [`CONTEXT`] of it, and a site depends on no read further away.
//! Calls are therefore the same wherever the cuts fall, which is what lets regions be scattered.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use ngs_core::{
    align::{Merge, Record, flags},
    pipeline::Weigh,
    reference::{Contig, Reference},
};

use super::{
    amplicons::AmpliconCheck,
    selection::{ReadCounts, Selection},
    shelves::{Entry, Held, LARGEST_GAP, Shelf, Shelver},
    spill::{self, BUCKETS},
};
use crate::pileup::CONTEXT;

/// A window is cut at either of these sizes and lengths: the shorter, the more its context costs.
const CUTS: [(usize, usize); 2] = [(2 << 20, 2000), (24 << 20, 500)];
/// The same once its reads are spilled, when only the temporary files need bounding.
const DEEP_CUTS: [(usize, usize); 2] = [CUTS[0], (400 << 20, 200)];
/// A window below these bytes, and this fraction of the longest, is handed out with its neighbours.
/// The longest shrinks as pools multiply, and so a bundle's output stays near that of one window.
const SLIGHT_BYTES: usize = 16 << 10;
const SLIGHT_FRACTION: usize = 32;
/// Bounds a window's tables, which have a cell for each position and pool.
const MOST_CELLS: usize = 1 << 19;
const LENGTHS: Range<usize> = 500..1 << 15;

/// What bounds the memory of a window. Sizes are about the bases of reads.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The most positions.
    pub length: usize,
    /// Reads beyond this size wait in a temporary file.
    pub held: usize,
    /// They are then counted in slices of this size.
    pub slice: usize,
}

impl Bounds {
    pub fn for_pools(pools: usize) -> Self {
        Self {
            length: (MOST_CELLS / pools).clamp(LENGTHS.start, LENGTHS.end),
            held: 40 << 20,
            slice: 4 << 20,
        }
    }
}

/// Positions to call, and the reads around them.
pub struct Window {
    pub contig: usize,
    pub span: Range<usize>,
    /// About the bases that it brings beyond those of the window before.
    pub size: usize,
    shelves: Vec<Arc<Shelf>>,
    bounds: Bounds,
}

impl Window {
    /// Whether some of its reads are in a file, so that only [`Self::slices`] has them all.
    pub fn is_deep(&self) -> bool {
        self.shelves.iter().any(|shelf| shelf.is_spilled())
    }

    /// The reads within [`CONTEXT`] of a window that is not deep, in order of start, each with its
    /// input and span.
    pub fn reads(&self) -> impl Iterator<Item = (usize, Range<u32>, Record<'_>)> {
        let is_near = |entry: &&Entry| {
            entry.end as usize + CONTEXT > self.span.start && (entry.start as usize) < self.span.end + CONTEXT
        };
        self.shelves.iter().flat_map(move |shelf| {
            let near = shelf.held.entries.iter().filter(is_near);
            near.map(|entry| (entry.input as usize, entry.start..entry.end, shelf.held.record(entry)))
        })
    }

    /// An upper bound on the number of [`Self::reads`].
    pub fn most_reads(&self) -> usize {
        self.shelves.iter().map(|shelf| shelf.held.entries.len()).sum()
    }

    /// Windows of the same positions that are not deep, and share out this one's fragments.
    pub fn slices(&self) -> impl Iterator<Item = Result<Self>> {
        let size: usize = self.shelves.iter().map(|shelf| shelf.size).sum();
        let count = size.div_ceil(self.bounds.slice).clamp(1, BUCKETS);
        let buckets: Vec<_> = self.shelves.iter().map(|shelf| spill::buckets(&shelf.held)).collect();
        (0..count).map(move |slice| {
            let (wanted, mut held) =
                (slice * BUCKETS / count..(slice + 1) * BUCKETS / count, Held::default());
            for (shelf, buckets) in self.shelves.iter().zip(&buckets) {
                shelf.spilled.iter().try_for_each(|spilled| spilled.read(wanted.clone(), &mut held))?;
                for (entry, &bucket) in shelf.held.entries.iter().zip(buckets) {
                    if wanted.contains(&bucket.into()) {
                        held.push(entry.input, entry.start..entry.end, shelf.held.record(entry));
                    }
                }
            }
            held.entries.sort_by_key(|entry| entry.start);
            Ok(Self { span: self.span.clone(), shelves: vec![Arc::new(held.into())], ..*self })
        })
    }
}

impl Weigh for Window {
    /// Spilled reads count too, which bounds the temporary files.
    fn bytes(&self) -> usize {
        self.shelves.iter().map(|shelf| shelf.held.bytes().max(shelf.size)).sum()
    }

    fn is_slight(&self) -> bool {
        self.span.len() < self.bounds.length / SLIGHT_FRACTION && self.bytes() < SLIGHT_BYTES
    }
}

/// The windows of a run, in order.
pub struct Windows {
    merge: Merge,
    shelver: Shelver,
    selection: Selection,
    contigs: Vec<Contig>,
    bounds: Bounds,
    /// The first contig and position not yet handed out.
    cursor: (usize, usize),
    /// Every read that a position before this needs is on a finished shelf.
    complete: (usize, usize),
    /// The contig and start of the last shelf that a window took.
    last_shelf: Option<(usize, usize)>,
    reference: Arc<Reference>,
    amplicon_check: Option<AmpliconCheck>,
    pub counts: ReadCounts,
}

impl Windows {
    pub fn new(merge: Merge, reference: Arc<Reference>, selection: Selection, bounds: Bounds) -> Self {
        Self {
            contigs: merge.reader(0).header().contigs().to_vec(),
            merge,
            shelver: Shelver::new(bounds.held),
            amplicon_check: (!selection.is_amplicons).then(AmpliconCheck::default),
            selection,
            bounds,
            cursor: (0, 0),
            complete: (0, 0),
            last_shelf: None,
            reference,
            counts: ReadCounts::default(),
        }
    }

    /// Reads on until a shelf is finished, or the input is.
    fn fill_shelf(&mut self) -> Result<()> {
        let mut is_finished = false;
        while !is_finished && let Some((input, record)) = self.merge.next_record()? {
            let is_forward = record.is_mapped() && !record.has(flags::REVERSE);
            let can_judge =
                self.amplicon_check.as_mut().is_some_and(|check| is_forward && check.add(record.sort_key()));
            if self.counts.admit(record, &self.selection)
                && let Some((contig, span)) = record.contig().zip(record.span())
            {
                is_finished = self.shelver.is_full(contig, span.start);
                if is_finished {
                    self.shelver.finish()?;
                    self.complete = (contig, span.start.saturating_sub(CONTEXT));
                }
                self.shelver.push(input, contig, span, record)?;
            }
            if can_judge {
                self.check_for_amplicons()?;
            }
        }
        if !is_finished {
            self.shelver.finish()?;
            self.complete = (self.contigs.len(), 0);
            self.check_for_amplicons()?;
        }
        Ok(())
    }

    fn check_for_amplicons(&mut self) -> Result<()> {
        self.amplicon_check.take().map_or(Ok(()), |check| check.judge(self.merge.reader(0).name()))
    }

    /// The next stretch of the cursor's contig that has reads or is required, as far as is known.
    fn next_stretch(&self) -> Option<Range<usize>> {
        let (contig, from) = self.cursor;
        let on_contig = self.shelver.finished.iter().take_while(|shelf| shelf.contig == contig);
        let mut shelves = on_contig.filter(|shelf| shelf.span.end > from);
        let covered = shelves.next().map(|first| {
            let end = shelves.fold(first.span.end, |end, shelf| {
                if shelf.span.start <= end + LARGEST_GAP { end.max(shelf.span.end) } else { end }
            });
            first.span.start..end
        });
        let required = self.selection.required.overlapping(contig, from..usize::MAX).next().cloned();
        let [first, second] = [covered, required].map(|span| span.map(|span| span.start.max(from)..span.end));
        let stretch =
            first.into_iter().chain(second).min_by_key(|span| (span.start, usize::MAX - span.end))?;
        Some(stretch.start..stretch.end.min(self.contigs[contig].length))
            .filter(|stretch| !stretch.is_empty())
    }

    /// The next window, if enough has been read to cut it.
    fn cut(&mut self) -> Option<Window> {
        while self.cursor < self.complete {
            let (contig, from) = self.cursor;
            self.shelver.retain(|shelf| (shelf.contig, shelf.span.end + CONTEXT) > (contig, from));
            let limit = if contig < self.complete.0 { usize::MAX } else { self.complete.1 };
            let Some(stretch) = self.next_stretch() else {
                self.cursor = if contig < self.complete.0 { (contig + 1, 0) } else { return None };
                continue;
            };
            let span = stretch.start..stretch.end.min(stretch.start + self.bounds.length).min(limit);
            let on_contig = self.shelver.finished.iter().take_while(|shelf| shelf.contig == contig);
            let near = on_contig.filter(|shelf| shelf.span.start < span.end + CONTEXT);
            let new = near.clone().filter(|shelf| Some((contig, shelf.span.start)) > self.last_shelf);
            let size = new.map(|shelf| shelf.size).sum();
            let cuts = if near.clone().any(|shelf| shelf.is_spilled()) { DEEP_CUTS } else { CUTS };
            if span.end == limit && !cuts.iter().any(|&(least, length)| size >= least && span.len() >= length)
            {
                return None;
            }
            self.cursor.1 = span.end;
            self.last_shelf =
                self.last_shelf.max(near.clone().last().map(|shelf| (contig, shelf.span.start)));
            if self.selection.targets.as_ref().is_none_or(|targets| targets.overlaps(contig, span.clone())) {
                let shelves = near.cloned().collect();
                return Some(Window { contig, span, size, shelves, bounds: self.bounds });
            }
        }
        None
    }

    fn next_window(&mut self) -> Result<Option<Window>> {
        loop {
            if let Some(window) = self.cut() {
                let name = &self.contigs[window.contig].name;
                return match self.reference.find(name) {
                    Some(_) => Ok(Some(window)),
                    None => Err(self.reference.missing(self.merge.reader(0).name(), name)),
                };
            }
            if self.complete.0 == self.contigs.len() {
                return Ok(None);
            }
            self.fill_shelf()?;
        }
    }
}

impl Iterator for Windows {
    type Item = Result<Window>;

    fn next(&mut self) -> Option<Result<Window>> {
        self.next_window().transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_window_is_slight_only_with_few_pools() {
        let window = |pools| Window {
            contig: 0,
            span: 0..500,
            size: 0,
            shelves: Vec::new(),
            bounds: Bounds::for_pools(pools),
        };
        assert_eq!([4, 200, 1000].map(|pools| window(pools).is_slight()), [true, false, false]);
    }
}
