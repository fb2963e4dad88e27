//! Cuts the sorted reads into windows that workers can take on their own.
//!
//! A window holds every read within [`CONTEXT`] of it, and a site depends on no read further away.
//! Calls are therefore the same wherever the cuts fall, which is what lets regions be scattered.

use std::{collections::VecDeque, fmt, ops::Range, sync::Arc};

use anyhow::Result;
use ngs_core::{
    align::{Batch, Merge, Record, flags},
    pipeline::Weigh,
    reference::{Contig, Reference},
    region::Targets,
};
use serde::Serialize;

use super::amplicons::AmpliconCheck;
use crate::pileup::CONTEXT;

/// Sizes count a read as its bases plus this, so that cuts do not depend on names, tags or format.
const READ_OVERHEAD: usize = 50;
const SHELF_SIZE: usize = 1 << 17;
/// A window is cut at either of these sizes and lengths: the shorter, the more its context costs.
const CUTS: [(usize, usize); 2] = [(2 << 20, 2000), (96 << 20, 200)];
/// Reads further apart than this go to different windows.
const LARGEST_GAP: usize = 500;
/// Bounds a window's tables, which have a cell for each position and pool.
const MOST_CELLS: usize = 1 << 19;
const LENGTHS: Range<usize> = 500..1 << 15;

/// Where a record lies in its shelf and on its contig.
#[derive(Clone, Copy)]
struct Entry {
    offset: usize,
    start: u32,
    end: u32,
    input: u32,
}

/// A run of neighbouring reads, shared by the windows that need any of them.
#[derive(Default)]
struct Shelf {
    contig: usize,
    span: Range<usize>,
    size: usize,
    records: Batch,
    entries: Vec<Entry>,
}

/// Positions to call, and the reads around them.
pub struct Window {
    pub contig: usize,
    pub span: Range<usize>,
    /// About the bases that it brings beyond those of the window before.
    pub size: usize,
    shelves: Vec<Arc<Shelf>>,
}

impl Window {
    /// The reads within [`CONTEXT`] of the window in order of start, each with its input and span.
    pub fn reads(&self) -> impl Iterator<Item = (usize, Range<u32>, Record<'_>)> {
        let is_near = |entry: &&Entry| {
            entry.end as usize + CONTEXT > self.span.start && (entry.start as usize) < self.span.end + CONTEXT
        };
        self.shelves.iter().flat_map(move |shelf| {
            let record = |entry: &Entry| shelf.records.at(entry.offset).expect("an entry is a record");
            shelf
                .entries
                .iter()
                .filter(is_near)
                .map(move |entry| (entry.input as usize, entry.start..entry.end, record(entry)))
        })
    }

    /// An upper bound on the number of [`Self::reads`].
    pub fn most_reads(&self) -> usize {
        self.shelves.iter().map(|shelf| shelf.entries.len()).sum()
    }
}

impl Weigh for Window {
    fn bytes(&self) -> usize {
        self.shelves.iter().map(|shelf| shelf.records.bytes()).sum()
    }
}

/// What became of the records of the input.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ReadCounts {
    pub used: usize,
    pub unmapped: usize,
    pub secondary_or_supplementary: usize,
    pub failed: usize,
    pub duplicate: usize,
    pub low_mapq: usize,
    pub without_bases: usize,
}

/// Which reads and positions are wanted.
pub struct Selection {
    pub min_mapq: u8,
    /// Amplicons look like duplicates of each other, and need no check that they are amplicons.
    pub is_amplicons: bool,
    pub targets: Option<Arc<Targets>>,
    /// Positions that need a window even where no read covers them.
    pub required: Targets,
}

/// The windows of a run, in order.
pub struct Windows {
    merge: Merge,
    shelver: Shelver,
    selection: Selection,
    contigs: Vec<Contig>,
    longest: usize,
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

#[derive(Default)]
struct Shelver {
    open: Shelf,
    finished: VecDeque<Arc<Shelf>>,
}

impl Shelver {
    /// Whether a read at `start` belongs on a new shelf. Reads with one start stay together, so
    /// that their order does not move a cut.
    fn is_full(&self, contig: usize, start: usize) -> bool {
        self.open.entries.last().is_some_and(|last| {
            contig != self.open.contig
                || start > self.open.span.end + LARGEST_GAP
                || (start > last.start as usize
                    && (self.open.size >= SHELF_SIZE || start > self.open.span.start + LENGTHS.end))
        })
    }

    fn finish(&mut self) {
        let room = |used: usize| used.min(4 * SHELF_SIZE) * 9 / 8;
        let (records, entries) = (
            Batch::with_capacity(room(self.open.records.bytes())),
            Vec::with_capacity(room(self.open.entries.len())),
        );
        let full = std::mem::replace(&mut self.open, Shelf { records, entries, ..Shelf::default() });
        self.finished.extend((!full.entries.is_empty()).then(|| Arc::new(full)));
    }

    fn push(&mut self, input: usize, contig: usize, span: Range<usize>, record: Record<'_>) {
        let shelf = &mut self.open;
        if shelf.entries.is_empty() {
            (shelf.contig, shelf.span) = (contig, span.clone());
        }
        let end = span.end.min(u32::MAX as usize / 2 + LENGTHS.end);
        shelf.span.end = shelf.span.end.max(end);
        shelf.size += record.base_count() + READ_OVERHEAD;
        shelf.entries.push(Entry {
            offset: shelf.records.bytes(),
            start: span.start as u32,
            end: end as u32,
            input: input as u32,
        });
        shelf.records.push(record);
    }
}

impl fmt::Display for ReadCounts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "used {} of {} reads", self.used, self.used + self.dropped())?;
        let mut reasons = self.reasons().into_iter().filter(|(count, _)| *count > 0);
        reasons.try_for_each(|(count, reason)| write!(formatter, ", {count} {reason}"))
    }
}

impl ReadCounts {
    fn reasons(&self) -> [(usize, &'static str); 6] {
        [
            (self.unmapped, "unmapped"),
            (self.secondary_or_supplementary, "not primary"),
            (self.failed, "failed"),
            (self.duplicate, "duplicates"),
            (self.low_mapq, "of low MAPQ"),
            (self.without_bases, "without bases"),
        ]
    }

    pub fn dropped(&self) -> usize {
        self.reasons().iter().map(|(count, _)| count).sum()
    }

    /// Counts a record; true if it is to be used.
    #[inline]
    fn admit(&mut self, record: Record<'_>, selection: &Selection) -> bool {
        let count = match record {
            _ if !record.is_mapped() => &mut self.unmapped,
            _ if !record.is_primary() => &mut self.secondary_or_supplementary,
            _ if record.has(flags::FAILED) => &mut self.failed,
            _ if record.has(flags::DUPLICATE) && !selection.is_amplicons => &mut self.duplicate,
            _ if record.mapq() < selection.min_mapq => &mut self.low_mapq,
            _ if record.base_count() == 0 || record.cigar().len() == 0 => &mut self.without_bases,
            _ => {
                self.used += 1;
                return true;
            }
        };
        *count += 1;
        false
    }
}

impl Windows {
    pub fn new(merge: Merge, reference: Arc<Reference>, selection: Selection, pools: usize) -> Self {
        Self {
            contigs: merge.reader(0).header().contigs().to_vec(),
            merge,
            shelver: Shelver::default(),
            amplicon_check: (!selection.is_amplicons).then(AmpliconCheck::default),
            selection,
            longest: (MOST_CELLS / pools).clamp(LENGTHS.start, LENGTHS.end),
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
                    self.shelver.finish();
                    self.complete = (contig, span.start.saturating_sub(CONTEXT));
                }
                self.shelver.push(input, contig, span, record);
            }
            if can_judge {
                self.check_for_amplicons()?;
            }
        }
        if !is_finished {
            self.shelver.finish();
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
        let mut shelves = self
            .shelver
            .finished
            .iter()
            .take_while(|shelf| shelf.contig == contig)
            .filter(|shelf| shelf.span.end > from);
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
            self.shelver.finished.retain(|shelf| (shelf.contig, shelf.span.end + CONTEXT) > (contig, from));
            let limit = if contig < self.complete.0 { usize::MAX } else { self.complete.1 };
            let Some(stretch) = self.next_stretch() else {
                self.cursor = if contig < self.complete.0 { (contig + 1, 0) } else { return None };
                continue;
            };
            let span = stretch.start..stretch.end.min(stretch.start + self.longest).min(limit);
            let on_contig = self.shelver.finished.iter().take_while(|shelf| shelf.contig == contig);
            let near = on_contig.filter(|shelf| shelf.span.start < span.end + CONTEXT);
            let new = near.clone().filter(|shelf| Some((contig, shelf.span.start)) > self.last_shelf);
            let size = new.map(|shelf| shelf.size).sum();
            if span.end == limit && !CUTS.iter().any(|&(least, length)| size >= least && span.len() >= length)
            {
                return None;
            }
            self.cursor.1 = span.end;
            self.last_shelf =
                self.last_shelf.max(near.clone().last().map(|shelf| (contig, shelf.span.start)));
            if self.selection.targets.as_ref().is_none_or(|targets| targets.overlaps(contig, span.clone())) {
                let shelves = near.cloned().collect();
                return Some(Window { contig, span, size, shelves });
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
