//! The input, which can be read more than once even from a pipe.

use std::{
    fs::File,
    io::{BufWriter, Seek, Write},
};

use anyhow::{Context, Result};
use ngs_core::{
    align::{Batch, Header, ReadOptions, Reader},
    bgzf,
    io::{Input, temporary_file},
    pipeline::Workers,
};

/// Large enough that most mates of sorted reads share a chunk.
const CHUNK_BYTES: usize = 1 << 20;
/// A run of records with one name is cut after all at this size.
const LARGEST_CHUNK: usize = 16 << 20;
/// A spool is compressed from this size on; below it, time matters more than disk.
const PLAIN_SPOOL_BYTES: usize = 4 << 30;

/// An iterator over the whole input.
pub type Pass<'a> = &'a mut (dyn Iterator<Item = Result<Batch>> + Send);

/// Alignments from a file or a pipe.
pub struct Source {
    name: String,
    header: Header,
    options: ReadOptions,
    workers: Workers,
    /// The input itself, or the spool of a pipe that has been read.
    file: Option<Input>,
    /// A reader at the start, but for the batches in `ahead`.
    reader: Reader,
    ahead: Vec<Batch>,
}

impl Source {
    /// Reads the header. If the input `will_be_scanned`, piped CRAM is spooled as it is, being the smaller.
    pub fn open(
        mut input: Input,
        options: ReadOptions,
        workers: &Workers,
        will_be_scanned: bool,
    ) -> Result<Self> {
        if will_be_scanned && input.peek(4)? == b"CRAM" {
            input = input.spooled()?;
        }
        let file = input.is_regular().then(|| input.reopen(0)).transpose()?;
        let reader = Reader::new(input, &options)?;
        let (name, header) = (reader.name().to_owned(), reader.header().clone());
        Ok(Self { name, header, options, workers: workers.clone(), file, reader, ahead: Vec::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The first of the [`chunks`], without consuming it.
    pub fn peek(&mut self) -> Result<Batch> {
        let mut seen = std::mem::take(&mut self.ahead);
        let known = seen.clone().into_iter().map(Ok);
        let more = self.reader.by_ref().inspect(|batch| seen.extend(batch.as_ref().ok().cloned()));
        let first = chunks(known.chain(more)).next().transpose()?;
        self.ahead = seen;
        Ok(first.unwrap_or_default())
    }

    /// Lets `read` take every batch, and then starts over.
    pub fn scan<T>(&mut self, read: impl FnOnce(Pass<'_>) -> Result<T>) -> Result<T> {
        let mut spool = self.file.is_none().then(|| Spool::new(&self.header, &self.workers)).transpose()?;
        let batches = self.ahead.drain(..).map(Ok).chain(&mut self.reader);
        let result = read(&mut batches.map(|batch| {
            let batch = batch?;
            spool.as_mut().map_or(Ok(()), |spool| spool.write(batch.as_bytes()))?;
            Ok(batch)
        }))?;
        if let Some(spool) = spool {
            self.file = Some(Input::from_file(self.name.clone(), spool.finish()?)?);
        }
        self.reader = Reader::new(self.file.as_ref().expect("a file or a spool").reopen(0)?, &self.options)?;
        Ok(result)
    }

    /// Every batch, for the last time.
    pub fn into_batches(self) -> impl Iterator<Item = Result<Batch>> + Send {
        self.ahead.into_iter().map(Ok).chain(self.reader)
    }
}

/// Joins batches into chunks that end between names. Where they end depends on the records alone.
pub fn chunks(mut batches: impl Iterator<Item = Result<Batch>>) -> impl Iterator<Item = Result<Batch>> {
    let (mut batch, mut offset) = (Batch::default(), 0);
    std::iter::from_fn(move || {
        let (mut chunk, mut last) = (Batch::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 16), 0);
        loop {
            while let Some(record) = batch.at(offset) {
                let bytes = chunk.as_bytes().len();
                let is_new_name = || chunk.at(last).is_none_or(|last| last.name() != record.name());
                if bytes >= LARGEST_CHUNK || (bytes >= CHUNK_BYTES && is_new_name()) {
                    return Some(Ok(chunk));
                }
                chunk.push(record);
                (last, offset) = (bytes, offset + record.as_bytes().len());
            }
            match batches.next() {
                Some(Ok(next)) => (batch, offset) = (next, 0),
                Some(Err(error)) => return Some(Err(error)),
                None => return (!chunk.is_empty()).then_some(Ok(chunk)),
            }
        }
    })
}

/// A BAM file in `$TMPDIR` that has no name.
struct Spool {
    file: File,
    writer: bgzf::Writer<BufWriter<File>>,
    workers: Workers,
    bytes: usize,
}

impl Spool {
    const FAILED: &str = "cannot keep a copy of the piped input in $TMPDIR";

    fn new(header: &Header, workers: &Workers) -> Result<Self> {
        let file = temporary_file()?;
        let writer = bgzf::Writer::new(BufWriter::new(file.try_clone()?), 0, workers);
        let mut spool = Self { file, writer, workers: workers.clone(), bytes: 0 };
        spool.write(&header.to_bam()?)?;
        Ok(spool)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if (self.bytes..self.bytes + bytes.len()).contains(&PLAIN_SPOOL_BYTES) {
            self.writer.flush().context(Self::FAILED)?;
            self.writer = bgzf::Writer::new(BufWriter::new(self.file.try_clone()?), 1, &self.workers);
        }
        self.bytes += bytes.len();
        self.writer.write_all(bytes).context(Self::FAILED)
    }

    fn finish(mut self) -> Result<File> {
        self.writer.finish().and_then(|mut file| file.flush()).context(Self::FAILED)?;
        self.file.rewind()?;
        Ok(self.file)
    }
}
