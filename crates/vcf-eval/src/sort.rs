//! Bringing the entries of all files into genome order.
//!
//! Files order their contigs differently and left-alignment moves records, so each file is stored as
//! sorted blocks. Blocks of a sorted file hardly overlap, and few are in memory at a time.

use std::{
    io::{Read, Seek, SeekFrom, Write},
    marker::PhantomData,
    ops::Range,
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result};
use ngs_core::envelope;
use serde::{Serialize, de::DeserializeOwned};
use tempfile::SpooledTempFile;

/// For entries of the usual width.
const BATCH_ENTRIES: usize = 1 << 13;
const BATCHES_IN_ALL_BLOCKS: usize = 4;
const FEWEST_ENTRIES: usize = 128;
const BYTES_KEPT_IN_MEMORY: usize = 8 << 20;
/// Variants this far apart, after sliding, are judged apart.
const WIDE_GAP: usize = 1000;

/// Something with a place in the genome.
pub trait Placed: Serialize + DeserializeOwned + Send {
    /// Its contig and leftmost position.
    fn start(&self) -> (usize, usize);
    /// The position after the last that it can affect.
    fn reach(&self) -> usize;
    /// Orders entries that start together, so that the result never depends on thread timing.
    fn file(&self) -> usize;
}

struct Block {
    start: (usize, usize),
    file: usize,
    bytes: Range<u64>,
}

pub struct Sorter<T> {
    stored: Mutex<(SpooledTempFile, Vec<Block>)>,
    block_entries: usize,
    batch_entries: usize,
    entries: PhantomData<fn(T)>,
}

impl<T: Placed> Sorter<T> {
    /// An entry takes about `width` times the usual memory.
    pub fn new(files: usize, width: usize) -> Self {
        let stored = Mutex::new((SpooledTempFile::new(BYTES_KEPT_IN_MEMORY), Vec::new()));
        let batch_entries = (BATCH_ENTRIES / width).max(FEWEST_ENTRIES);
        let block_entries = (BATCHES_IN_ALL_BLOCKS * batch_entries / files).max(FEWEST_ENTRIES);
        Self { stored, block_entries, batch_entries, entries: PhantomData }
    }

    /// How many entries to gather before storing them.
    pub fn block_entries(&self) -> usize {
        self.block_entries
    }

    /// Stores and clears `entries`, which are of one file.
    pub fn store(&self, entries: &mut Vec<T>) -> Result<()> {
        entries.sort_by_key(T::start);
        for block in entries.chunk_by(|a, b| a.start().0 == b.start().0) {
            let bytes = envelope::encode(&block)?;
            let (file, blocks) = &mut *self.stored.lock().unwrap_or_else(PoisonError::into_inner);
            let offset = blocks.last().map_or(0, |last| last.bytes.end);
            file.write_all(&bytes).context("cannot write a temporary file in $TMPDIR")?;
            blocks.push(Block {
                start: block[0].start(),
                file: block[0].file(),
                bytes: offset..offset + bytes.len() as u64,
            });
        }
        entries.clear();
        Ok(())
    }

    /// Runs of entries in order, cut where they are least likely to interact.
    pub fn into_batches(self) -> Result<impl Iterator<Item = Result<Vec<T>>> + Send> {
        let (file, mut blocks) = self.stored.into_inner().unwrap_or_else(PoisonError::into_inner);
        blocks.sort_by_key(|block| std::cmp::Reverse((block.start, block.file, block.bytes.start)));
        let mut batches =
            Batches { size: self.batch_entries, file, blocks, loaded: Vec::new(), ready: Vec::new() };
        Ok(std::iter::from_fn(move || batches.next_batch().transpose()))
    }
}

struct Batches<T> {
    /// The usual number of entries in one.
    size: usize,
    file: SpooledTempFile,
    /// Not yet loaded, the next one last.
    blocks: Vec<Block>,
    loaded: Vec<T>,
    /// The next one last.
    ready: Vec<Vec<T>>,
}

impl<T: Placed> Batches<T> {
    fn next_batch(&mut self) -> Result<Option<Vec<T>>> {
        while self.ready.is_empty() && !self.blocks.is_empty() {
            let wanted = (self.loaded.len() * 3 / 2).max(2 * self.size);
            while let Some(block) = self.blocks.pop_if(|_| self.loaded.len() < wanted) {
                let mut bytes = vec![0; (block.bytes.end - block.bytes.start) as usize];
                self.file.seek(SeekFrom::Start(block.bytes.start))?;
                self.file.read_exact(&mut bytes)?;
                self.loaded.append(&mut envelope::decode(&bytes)?.0);
            }
            self.loaded.sort_by_key(|entry| (entry.start(), entry.file()));
            self.cut_batches();
        }
        Ok(self.ready.pop())
    }

    /// Moves to `ready` what no later block can add to.
    fn cut_batches(&mut self) {
        let horizon = self.blocks.last().map(|block| block.start);
        let settled =
            self.loaded.partition_point(|entry| horizon.is_none_or(|horizon| entry.start() < horizon));
        let (mut sizes, mut taken) = (Vec::new(), 0);
        while let Some(size) = batch_size(&self.loaded[taken..settled], self.size) {
            sizes.push(size);
            taken += size;
        }
        sizes.extend((horizon.is_none() && taken < settled).then_some(settled - taken));
        let mut entries = self.loaded.drain(..sizes.iter().sum::<usize>());
        self.ready = sizes.into_iter().map(|size| entries.by_ref().take(size).collect()).collect();
        self.ready.reverse();
    }
}

/// Ends a batch at the first wide gap past its `usual` size, or else at the widest up to twice that.
fn batch_size<T: Placed>(entries: &[T], usual: usize) -> Option<usize> {
    let (mut reached, mut widest) = ((0, 0), None);
    for (index, entry) in entries.iter().enumerate() {
        let (contig, start) = entry.start();
        let gap = if contig == reached.0 { start.saturating_sub(reached.1) } else { WIDE_GAP };
        if index >= usual && gap > 0 {
            widest = widest.max(Some((gap, index)));
        }
        match widest {
            Some((gap, size)) if gap >= WIDE_GAP || index >= 2 * usual => return Some(size),
            _ => reached = reached.max((contig, entry.reach())),
        }
    }
    None
}
