//! Keeps the reads that windows still need: in memory, or where they are very deep in a file.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use anyhow::Result;
use ngs_core::{
    align::{Batch, Record},
    pipeline::Weigh,
};

use super::spill::{Spill, Spilled};

/// Sizes count a read as its bases plus this, so that cuts do not depend on names, tags or format.
const READ_OVERHEAD: usize = 50;
const SHELF_SIZE: usize = 1 << 17;
/// The starts of a shelf's reads are no further apart than this.
const LONGEST_SHELF: usize = 1 << 15;
/// Reads further apart than this go to different shelves and windows.
pub const LARGEST_GAP: usize = 500;
/// Past the end of any contig, and far from overflow.
const LAST_END: usize = (1 << 31) + (1 << 15);

/// Where a record came from, and where it lies in its batch and on its contig.
#[derive(Clone, Copy)]
pub struct Entry {
    offset: usize,
    pub start: u32,
    pub end: u32,
    pub input: u32,
}

/// Reads in memory.
#[derive(Default)]
pub struct Held {
    records: Batch,
    pub entries: Vec<Entry>,
}

impl Held {
    #[inline]
    pub fn push(&mut self, input: u32, span: Range<u32>, record: Record<'_>) {
        self.entries.push(Entry { offset: self.records.bytes(), start: span.start, end: span.end, input });
        self.records.push(record);
    }

    #[inline]
    pub fn record(&self, entry: &Entry) -> Record<'_> {
        self.records.at(entry.offset).expect("an entry is a record")
    }

    /// Nothing yet, with room for about as much as this has.
    fn successor(&self) -> Self {
        let room = |used: usize, most: usize| used.min(most) * 9 / 8;
        Self {
            records: Batch::with_capacity(room(self.records.bytes(), 4 * SHELF_SIZE)),
            entries: Vec::with_capacity(room(self.entries.len(), SHELF_SIZE / READ_OVERHEAD)),
        }
    }
}

impl Weigh for Held {
    fn bytes(&self) -> usize {
        self.records.bytes()
    }
}

/// A run of neighbouring reads, shared by the windows that need any of them.
#[derive(Default)]
pub struct Shelf {
    pub contig: usize,
    pub span: Range<usize>,
    pub size: usize,
    pub held: Held,
    pub spilled: Vec<Spilled>,
    /// The part of `size` that is in `held`.
    held_size: usize,
}

impl Shelf {
    /// Whether some of its reads are in a file.
    pub fn is_spilled(&self) -> bool {
        !self.spilled.is_empty()
    }
}

impl From<Held> for Shelf {
    fn from(held: Held) -> Self {
        Self { held, ..Self::default() }
    }
}

/// Puts sorted reads on shelves.
pub struct Shelver {
    open: Shelf,
    last_start: usize,
    pub finished: VecDeque<Arc<Shelf>>,
    /// The size that the finished shelves have in memory, and the most that they should.
    held_size: usize,
    most_held: usize,
    spill: Spill,
}

impl Shelver {
    pub fn new(most_held: usize) -> Self {
        let (open, finished, spill) = Default::default();
        Self { open, last_start: 0, finished, held_size: 0, most_held, spill }
    }

    /// Whether a read at `start` belongs on a new shelf. Reads with one start stay together, so
    /// that their order does not move a cut.
    #[inline]
    pub fn is_full(&self, contig: usize, start: usize) -> bool {
        let Shelf { span, size, .. } = &self.open;
        let is_large = *size >= SHELF_SIZE || start > span.start + LONGEST_SHELF;
        let is_apart = contig != self.open.contig || start > span.end + LARGEST_GAP;
        *size > 0 && (is_apart || (is_large && start > self.last_start))
    }

    #[inline]
    pub fn push(
        &mut self,
        input: usize,
        contig: usize,
        span: Range<usize>,
        record: Record<'_>,
    ) -> Result<()> {
        let (shelf, end) = (&mut self.open, span.end.min(LAST_END));
        if shelf.size == 0 {
            (shelf.contig, shelf.span) = (contig, span.start..end);
        }
        let size = record.base_count() + READ_OVERHEAD;
        shelf.span.end = shelf.span.end.max(end);
        shelf.size += size;
        shelf.held_size += size;
        shelf.held.push(input as u32, span.start as u32..end as u32, record);
        self.last_start = span.start;
        // An amplicon's reads all have one start, so its shelf cannot wait until it is finished.
        if shelf.held_size > self.most_held / 4 { self.spill_open() } else { Ok(()) }
    }

    /// Closes the open shelf, unless it is empty.
    pub fn finish(&mut self) -> Result<()> {
        if self.held_size + self.open.held_size > self.most_held {
            self.spill_open()?;
        }
        let next = Shelf::from(self.open.held.successor());
        let full = std::mem::replace(&mut self.open, next);
        self.held_size += full.held_size;
        self.finished.extend((full.size > 0).then(|| Arc::new(full)));
        Ok(())
    }

    /// Lets go of the finished shelves that are no longer needed.
    pub fn retain(&mut self, is_needed: impl Fn(&Shelf) -> bool) {
        self.finished.retain(|shelf| is_needed(shelf));
        self.held_size = self.finished.iter().map(|shelf| shelf.held_size).sum();
    }

    #[cold]
    fn spill_open(&mut self) -> Result<()> {
        self.open.spilled.push(self.spill.write(&std::mem::take(&mut self.open.held))?);
        self.open.held_size = 0;
        Ok(())
    }
}
