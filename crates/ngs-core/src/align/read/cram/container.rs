//! The framing of a file: containers of blocks, each with a checksum (specification, sections 7 to 9).

use std::{
    borrow::Cow,
    io::{BufRead, Read},
};

use anyhow::{Error, Result, bail, ensure};

use super::{
    codec,
    cursor::{Cursor, Decoded, ENDS_EARLY, check, natural},
};
use crate::io::{Input, cut_off};

/// The version and the file's ID.
const DEFINITION_BYTES: usize = 26;
const MAJOR_VERSION: u8 = 3;
/// Room for the places of thousands of slices; writers put one or a few in a container.
const LARGEST_HEAD: usize = 1 << 15;
/// The container that closes a file has no records, and these letters for a position.
const END_POSITION: i32 = i32::from_be_bytes(*b"\0EOF");
const END_MARKER_BYTES: usize = 38;
const END_MARKER_START: &[u8] = b"\x0f\0\0\0\xff\xff\xff\xff\x0f\xe0EOF";
const BEFORE_THE_END: &str = "before the CRAM end marker";

/// The blocks of a container.
pub(super) struct Container {
    pub blocks: Vec<u8>,
    /// Where each slice starts in `blocks`.
    pub slices: Vec<usize>,
}

/// The containers of a file, in order.
pub(super) struct Containers {
    input: Input,
    /// Where the next one starts in the file.
    offset: u64,
    is_at_end_marker: bool,
}

impl Containers {
    /// Reads the start of a file, and returns the text of its header too.
    pub fn open(mut input: Input) -> Result<(String, Self)> {
        let tail = input.tail(END_MARKER_BYTES)?;
        let Some(&[_, _, _, _, major, minor, ..]) = input.peek(DEFINITION_BYTES)?.get(..DEFINITION_BYTES)
        else {
            bail!(cut_off(BEFORE_THE_END))
        };
        ensure!(
            major == MAJOR_VERSION,
            "is CRAM {major}.{minor}, and only 3.0 and 3.1 are read; pipe it through `samtools view -u`"
        );
        ensure!(tail.is_none_or(|tail| tail.starts_with(END_MARKER_START)), cut_off(BEFORE_THE_END));
        input.consume(DEFINITION_BYTES);
        let mut containers = Self::resume(input, DEFINITION_BYTES as u64);
        let text =
            header_text(&containers.read()?.blocks).map_err(|fault| Error::msg(fault).context("header"))?;
        Ok((text, containers))
    }

    /// Goes on from the container at `offset` of the file, where `input` stands.
    pub fn resume(input: Input, offset: u64) -> Self {
        Self { input, offset, is_at_end_marker: false }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// None at the end of a whole file.
    pub fn next(&mut self) -> Result<Option<Container>> {
        if self.is_at_end_marker && self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.read().map(Some)
    }

    fn read(&mut self) -> Result<Container> {
        let bytes = self.input.peek(LARGEST_HEAD)?;
        let head = match Head::parse(bytes) {
            Err(ENDS_EARLY) if bytes.len() < LARGEST_HEAD => bail!(cut_off(BEFORE_THE_END)),
            head => head.map_err(Error::msg)?,
        };
        self.input.consume(head.bytes);
        let mut blocks = Vec::with_capacity(head.block_bytes.min(1 << 20));
        self.input.by_ref().take(head.block_bytes as u64).read_to_end(&mut blocks)?;
        ensure!(blocks.len() == head.block_bytes, cut_off(BEFORE_THE_END));
        self.offset += (head.bytes + head.block_bytes) as u64;
        self.is_at_end_marker = head.is_end_marker;
        Ok(Container { blocks, slices: head.slices })
    }
}

/// What comes before a container's blocks.
struct Head {
    bytes: usize,
    block_bytes: usize,
    slices: Vec<usize>,
    is_end_marker: bool,
}

impl Head {
    fn parse(bytes: &[u8]) -> Decoded<Self> {
        let mut rest = Cursor(bytes);
        let block_bytes = rest.u32()? as usize;
        let (_contig, position, _span, records) = (rest.itf8()?, rest.itf8()?, rest.itf8()?, rest.itf8()?);
        let (_first_record, _bases, _blocks) = (rest.ltf8()?, rest.ltf8()?, rest.itf8()?);
        let slices = rest.list()?;
        verify(bytes, &mut rest)?;
        Ok(Self {
            bytes: bytes.len() - rest.0.len(),
            block_bytes: codec::within_limit(block_bytes)?,
            slices: slices.into_iter().filter(|_| records > 0).map(natural).collect::<Decoded<_>>()?,
            is_end_marker: records == 0 && position == END_POSITION,
        })
    }
}

/// Takes a checksum off `rest`, and checks it against what came before it in `whole`.
fn verify(whole: &[u8], rest: &mut Cursor<'_>) -> Decoded<()> {
    let checksum = crc32fast::hash(&whole[..whole.len() - rest.0.len()]);
    // A fuzzer could reach nothing that lies behind a checksum.
    check(rest.u32()? == checksum || cfg!(fuzzing), "it is damaged: a checksum does not match")
}

fn header_text(blocks: &[u8]) -> Decoded<String> {
    let block = Block::take(&mut Cursor(blocks))?.contents()?;
    let mut block = Cursor(&block);
    let length = block.u32()? as usize;
    Ok(String::from_utf8_lossy(block.bytes(length)?).into_owned())
}

/// A block that is still compressed.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    method: u8,
    kind: u8,
    /// What encodings call an external block.
    pub id: i32,
    /// Of its contents.
    pub length: usize,
    data: &'a [u8],
}

impl<'a> Block<'a> {
    /// Takes the next block off `bytes`.
    pub fn take(bytes: &mut Cursor<'a>) -> Decoded<Self> {
        let whole = bytes.0;
        let ([method, kind], id) = (bytes.array()?, bytes.itf8()?);
        let (stored, length) = (bytes.count()?, bytes.count()?);
        let data = bytes.bytes(stored)?;
        verify(whole, bytes)?;
        Ok(Self { method, kind, id, length: codec::within_limit(length)?, data })
    }

    /// Whether it holds a slice's stream of bits, rather than one of bytes.
    pub fn is_core(self) -> bool {
        const CORE: u8 = 5;
        self.kind == CORE
    }

    pub fn contents(self) -> Decoded<Cow<'a, [u8]>> {
        codec::decompress(self.method, self.data, self.length)
    }
}
