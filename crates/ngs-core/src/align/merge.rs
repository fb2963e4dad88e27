//! Several coordinate-sorted inputs as one.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
};

use anyhow::{Result, bail};

use super::{Batch, Reader, Record};
use crate::reference::Contig;

/// Yields the records of all inputs by coordinate, and fails on an input that is not sorted.
/// At one position, earlier inputs come first.
pub struct Merge {
    cursors: Vec<Cursor>,
    /// Each unfinished input's sort key and index.
    heads: BinaryHeap<Reverse<(u64, usize)>>,
    /// Whether the top head was handed out, and so must move on.
    is_top_taken: bool,
}

struct Cursor {
    reader: Reader,
    batch: Batch,
    offset: usize,
}

impl Merge {
    /// Refuses inputs whose headers list different contigs.
    pub fn new(readers: Vec<Reader>) -> Result<Self> {
        readers.iter().skip(1).try_for_each(|reader| check_same_contigs(&readers[0], reader))?;
        let start = |reader| Cursor { reader, batch: Batch::default(), offset: 0 };
        let mut cursors: Vec<_> = readers.into_iter().map(start).collect();
        let mut heads = BinaryHeap::new();
        for (index, cursor) in cursors.iter_mut().enumerate() {
            heads.extend(cursor.next_key(0)?.map(|key| Reverse((key, index))));
        }
        Ok(Self { cursors, heads, is_top_taken: false })
    }

    /// The reader of input `index`.
    pub fn reader(&self, index: usize) -> &Reader {
        &self.cursors[index].reader
    }

    /// The next record, and the index of its input.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<(usize, Record<'_>)>> {
        if std::mem::replace(&mut self.is_top_taken, true)
            && let Some(mut top) = self.heads.peek_mut()
        {
            let Reverse((key, index)) = *top;
            match self.cursors[index].next_key(key)? {
                Some(next) if next == key => {}
                Some(next) => *top = Reverse((next, index)),
                None => drop(PeekMut::pop(top)),
            }
        }
        let Some(&Reverse((_, index))) = self.heads.peek() else { return Ok(None) };
        let cursor = &mut self.cursors[index];
        let record = cursor.batch.at(cursor.offset).expect("a head is a record");
        cursor.offset += record.as_bytes().len();
        Ok(Some((index, record)))
    }
}

impl Cursor {
    /// The key of the record at the cursor, which may not be below `previous`.
    #[inline]
    fn next_key(&mut self, previous: u64) -> Result<Option<u64>> {
        loop {
            if let Some(record) = self.batch.at(self.offset) {
                let key = record.sort_key();
                return if key < previous { Err(self.reader.unsorted(record)) } else { Ok(Some(key)) };
            }
            let Some(batch) = self.reader.next_batch()? else { return Ok(None) };
            (self.batch, self.offset) = (batch, 0);
        }
    }
}

fn check_same_contigs(first: &Reader, other: &Reader) -> Result<()> {
    let (ours, theirs) = (first.header().contigs(), other.header().contigs());
    let checksums = |reader| Vec::from_iter(Reader::header(reader).lines("@SQ").map(|line| line.get("M5")));
    let mut pairs = checksums(first).into_iter().zip(checksums(other));
    let changed = pairs.position(|pair| matches!(pair, (Some(a), Some(b)) if !a.eq_ignore_ascii_case(b)));
    if let Some(Contig { name, .. }) = changed.filter(|_| ours == theirs).and_then(|index| ours.get(index)) {
        bail!(
            "{}: aligned to another reference than {}: the M5 of '{name}' differs",
            other.name(),
            first.name()
        );
    }
    let Some(index) = (0..ours.len().max(theirs.len())).find(|&index| ours.get(index) != theirs.get(index))
    else {
        return Ok(());
    };
    let describe = |contig: Option<&Contig>| {
        contig.map_or("absent".to_owned(), |Contig { name, length }| format!("'{name}' of {length} bases"))
    };
    bail!(
        "{}: aligned to another reference than {}: contig {} is {} here and {} there",
        other.name(),
        first.name(),
        index + 1,
        describe(theirs.get(index)),
        describe(ours.get(index))
    )
}
