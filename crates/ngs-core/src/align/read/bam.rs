//! BAM: cutting inflated blocks into whole, checked records.

use std::{
    io::{self, BufRead, Read},
    sync::Arc,
};

use anyhow::{Result, anyhow, bail, ensure};

use super::{ReadOptions, Source};
use crate::{
    align::{Batch, Header, Record, batch::record_bytes},
    bgzf,
    io::{Input, cut_off},
    reference::Contig,
};

const MAGIC: &[u8; 4] = b"BAM\x01";
/// Room for a read of 100 Mb.
const LARGEST_RECORD: usize = 1 << 28;
const LARGEST_HEADER: usize = 1 << 30;

pub(super) struct Bam {
    blocks: bgzf::Reader,
    options: ReadOptions,
    /// Where `blocks` began in the file.
    start: u64,
    contigs: usize,
    /// The start of a record whose rest is in later blocks.
    partial: Vec<u8>,
    records: usize,
}

pub(super) fn blocks(input: Input, options: &ReadOptions) -> Result<bgzf::Reader> {
    let blocks = bgzf::Reader::new(input, &options.workers)?;
    Ok(if options.is_crowded() { blocks.block_by_block() } else { blocks })
}

pub(super) fn starts_bam(blocks: &mut bgzf::Reader) -> Result<bool> {
    Ok(blocks.fill_buf()?.starts_with(MAGIC))
}

impl Bam {
    pub(super) fn open(mut blocks: bgzf::Reader, options: &ReadOptions) -> Result<(Arc<Header>, Self)> {
        blocks.consume(MAGIC.len());
        let text = read_string(&mut blocks)?;
        let mut contigs = Vec::new();
        for _ in 0..read_count(&mut blocks)? {
            let name = read_string(&mut blocks)?.trim_end_matches('\0').to_owned();
            contigs.push(Contig { name, length: read_count(&mut blocks)? });
        }
        let header = Arc::new(options.contigs.header(&text, contigs)?);
        let (options, contigs) = (options.clone(), header.contigs().len());
        Ok((header, Self { blocks, options, start: 0, contigs, partial: Vec::new(), records: 0 }))
    }

    fn malformed(&self, cause: &str) -> anyhow::Error {
        match self.start {
            0 => anyhow!("record {}: {cause}", self.records + 1),
            start => anyhow!("record {} after byte {start} (is the index stale?): {cause}", self.records + 1),
        }
    }
}

impl Source for Bam {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(chunk) = self.blocks.next_chunk()? else {
            ensure!(self.partial.is_empty(), cut_off(format_args!("inside record {}", self.records + 1)));
            return Ok(None);
        };
        let mut bytes = std::mem::take(&mut self.partial);
        if bytes.is_empty() {
            bytes = chunk;
        } else {
            bytes.extend_from_slice(&chunk);
        }
        let (mut end, before) = (0, self.records);
        while let Some(length) = record_bytes(&bytes[end..]) {
            if length > LARGEST_RECORD {
                return Err(self.malformed("it claims more than the limit of 256 MB"));
            }
            let Some(record) = bytes.get(end..end + length) else { break };
            Record::check(record, self.contigs).map_err(|cause| self.malformed(cause))?;
            (end, self.records) = (end + length, self.records + 1);
        }
        self.partial = if end == 0 { std::mem::take(&mut bytes) } else { bytes.split_off(end) };
        Ok(Some(Batch { bytes, count: self.records - before }))
    }

    fn skip_to(&mut self, file: &Input, offset: u64) -> Result<()> {
        let (block, within) = (offset >> 16, offset & 0xffff);
        if block > self.start + self.blocks.compressed_bytes_read() {
            self.blocks = blocks(file.reopen(block)?, &self.options)?;
            io::copy(&mut self.blocks.by_ref().take(within), &mut io::sink())?;
            (self.start, self.partial, self.records) = (block, Vec::new(), 0);
        }
        Ok(())
    }
}

fn read_bytes(blocks: &mut bgzf::Reader, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if blocks.take(count as u64).read_to_end(&mut bytes)? < count {
        bail!(cut_off("inside the header"));
    }
    Ok(bytes)
}

fn read_count(blocks: &mut bgzf::Reader) -> Result<usize> {
    Ok(u32::from_le_bytes(read_bytes(blocks, 4)?[..].try_into()?) as usize)
}

fn read_string(blocks: &mut bgzf::Reader) -> Result<String> {
    let length = read_count(blocks)?;
    ensure!(length <= LARGEST_HEADER, "the header claims more than the limit of 1 GiB");
    Ok(String::from_utf8_lossy(&read_bytes(blocks, length)?).into_owned())
}
