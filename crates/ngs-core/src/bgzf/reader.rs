//! The BGZF reader.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result};

use super::block::{self, END_MARKER, HEADER_BYTES, is_block_header};
use crate::{
    io::{Input, cut_off},
    pipeline::{Backlog, Workers},
};

const DEFAULT_CHUNK_BYTES: usize = 3 << 16;
const NO_END_MARKER: &str = "before the BGZF end marker";

/// Inflates a BGZF stream, and fails if it stops short of the end marker.
pub struct Reader {
    blocks: Blocks,
    inflated: Backlog<io::Result<Vec<u8>>>,
    chunk: Vec<u8>,
    consumed: usize,
}

/// Cuts the compressed stream into runs of whole blocks.
struct Blocks {
    input: Input,
    offset: u64,
    chunk_bytes: usize,
    last_was_empty: bool,
    finished: bool,
}

impl Reader {
    /// Reads `input`. A regular file without its end marker is refused at once.
    pub fn new(input: Input, workers: &Workers) -> Result<Self> {
        if input.tail(END_MARKER.len())?.is_some_and(|tail| tail != END_MARKER) {
            return Err(cut_off(NO_END_MARKER)).with_context(|| input.name().to_owned());
        }
        let blocks = Blocks {
            input,
            offset: 0,
            chunk_bytes: DEFAULT_CHUNK_BYTES,
            last_was_empty: false,
            finished: false,
        };
        Ok(Self { blocks, inflated: Backlog::of_short_tasks(workers), chunk: Vec::new(), consumed: 0 })
    }

    /// Inflates one block at a time, to save memory among many inputs or work on a short query.
    pub fn block_by_block(mut self) -> Self {
        self.blocks.chunk_bytes = 1;
        self
    }

    /// How far it has read into the compressed input, including what it has yet to hand out.
    pub fn compressed_bytes_read(&self) -> u64 {
        self.blocks.offset
    }

    /// Takes the next piece of inflated data, which is never empty.
    pub fn next_chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.chunk.drain(..std::mem::take(&mut self.consumed));
        Ok(Some(std::mem::take(&mut self.chunk)))
    }
}

impl Blocks {
    fn next_task(&mut self) -> Option<impl FnOnce() -> io::Result<Vec<u8>> + use<>> {
        if self.finished {
            return None;
        }
        let offset = self.offset;
        let run = self.read_run();
        self.finished |= run.is_err();
        Some(move || {
            let (compressed, size) = run?;
            block::inflate(&compressed, size).map_err(|error| corrupt(offset, &error))
        })
    }

    /// Whole blocks, and the size that they inflate to.
    fn read_run(&mut self) -> io::Result<(Vec<u8>, usize)> {
        let (mut run, mut size) = (Vec::with_capacity(self.chunk_bytes + block::LARGEST), 0);
        while size.max(run.len()) < self.chunk_bytes && !self.finished {
            size += self.read_block(&mut run)?;
        }
        Ok((run, size))
    }

    fn read_block(&mut self, run: &mut Vec<u8>) -> io::Result<usize> {
        if self.input.fill_buf()?.is_empty() {
            self.finished = true;
            return if self.last_was_empty { Ok(0) } else { Err(cut_off(NO_END_MARKER)) };
        }
        let start = run.len();
        self.read_more(run, HEADER_BYTES)?;
        let length = block::length(&run[start..]);
        if !is_block_header(&run[start..]) || length < END_MARKER.len() {
            return Err(corrupt(self.offset, &"not a BGZF block"));
        }
        self.read_more(run, length - HEADER_BYTES)?;
        let size = u32::from_le_bytes(*run.last_chunk().expect("a block is longer than this")) as usize;
        if size > block::LARGEST {
            return Err(corrupt(self.offset, &"a block claims over 64 KiB"));
        }
        self.offset += length as u64;
        self.last_was_empty = size == 0;
        Ok(size)
    }

    fn read_more(&mut self, run: &mut Vec<u8>, mut count: usize) -> io::Result<()> {
        while count > 0 {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                return Err(cut_off(format_args!("inside the BGZF block at byte {}", self.offset)));
            }
            let taken = count.min(available.len());
            run.extend_from_slice(&available[..taken]);
            self.input.consume(taken);
            count -= taken;
        }
        Ok(())
    }
}

fn corrupt(offset: u64, cause: &dyn std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("corrupt BGZF data from byte {offset}: {cause}"))
}

impl Read for Reader {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(target)?;
        self.consumed += count;
        Ok(count)
    }
}

impl BufRead for Reader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed == self.chunk.len() {
            let Some(chunk) = self.inflated.pull(|| self.blocks.next_task()) else { break };
            (self.chunk, self.consumed) = (chunk?, 0);
        }
        Ok(&self.chunk[self.consumed..])
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}
