//! The BGZF writer.

use std::io::{self, Write};

use libdeflater::CompressionLvl;

use super::block::{self, END_MARKER};
use crate::pipeline::{Backlog, Workers};

/// A fixed size gives the same bytes at any thread count.
const CHUNK_BYTES: usize = 4 * block::DATA_BYTES;

/// Compresses to BGZF, which is also valid gzip. Only [`Writer::finish`] adds the end marker.
pub struct Writer<W> {
    inner: W,
    level: CompressionLvl,
    chunk: Vec<u8>,
    compressed: Backlog<io::Result<Vec<u8>>>,
}

impl<W: Write> Writer<W> {
    /// `level` runs from 0 (stored) to 12.
    pub fn new(inner: W, level: u8, workers: &Workers) -> Self {
        let level = CompressionLvl::new(level.into()).unwrap_or(CompressionLvl::best());
        Self { inner, level, chunk: Vec::new(), compressed: Backlog::new(workers) }
    }

    /// Writes what is left and the end marker, and returns the inner writer.
    pub fn finish(mut self) -> io::Result<W> {
        self.drain()?;
        self.inner.write_all(&END_MARKER)?;
        Ok(self.inner)
    }

    fn submit(&mut self) -> io::Result<()> {
        let (chunk, level) = (std::mem::take(&mut self.chunk), self.level);
        self.compressed.push(move || block::compress(&chunk, level));
        if self.compressed.is_full() {
            self.write_oldest()?;
        }
        Ok(())
    }

    fn write_oldest(&mut self) -> io::Result<bool> {
        let Some(blocks) = self.compressed.pop() else { return Ok(false) };
        self.inner.write_all(&blocks?).map(|()| true)
    }

    fn drain(&mut self) -> io::Result<()> {
        self.submit()?;
        while self.write_oldest()? {}
        Ok(())
    }
}

impl<W: Write> Write for Writer<W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK_BYTES {
            self.submit()?;
        }
        let room = CHUNK_BYTES - self.chunk.len();
        self.chunk.reserve_exact(room);
        let taken = bytes.len().min(room);
        self.chunk.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.drain()?;
        self.inner.flush()
    }
}
