//! The container of phredline's own files: tile streams, models and indexes.
//!
//! ```text
//! head     "PHREDLN\n", kind (8 bytes), version (u32), CRC-32 of those 20 bytes
//! frame    length (u32), CRC-32 of the length, payload, CRC-32 of the payload
//! trailer  0xFFFFFFFF, CRC-32 of that, number of frames (u64)
//! ```
//!
//! Numbers are little-endian. Streams joined with `cat` read as one.

use std::{
    io::{BufRead, Read, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Serialize, de::DeserializeOwned};

use crate::io::{Input, Output, cut_off};

const MAGIC: &[u8; 8] = b"PHREDLN\n";
const HEAD_BYTES: usize = 24;
const TRAILER: u32 = u32::MAX;
/// The most that one frame holds.
pub const LARGEST_FRAME: usize = 1 << 30;

/// A kind of file, and the newest version of it that this release knows.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// Stored in the head; pad it with spaces.
    pub tag: &'static [u8; 8],
    /// For messages, such as "tile stream".
    pub name: &'static str,
    /// Counts from 1. It is written, and nothing newer is read.
    pub version: u32,
}

impl Kind {
    /// Whether a file that starts with `head` (16 bytes or more) is of this kind.
    pub fn matches(&self, head: &[u8]) -> bool {
        head.strip_prefix(MAGIC).is_some_and(|rest| rest.starts_with(self.tag))
    }
}

/// Serialises a value for a frame.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(bincode::serde::encode_to_vec(value, bincode::config::standard())?)
}

/// Deserialises a value from the start of `bytes`, and returns the bytes after it too.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    // bincode allocates whatever length a string claims, up to its limit, before it reads the string. It
    // counts a number at its size in memory, which is at most 16 times that of its bytes.
    const SMALL: usize = 1 << 20;
    let config = bincode::config::standard();
    let decoded = if bytes.len() <= SMALL {
        bincode::serde::decode_from_slice(bytes, config.with_limit::<{ 16 * SMALL }>())
    } else {
        bincode::serde::decode_from_slice(bytes, config.with_limit::<LARGEST_FRAME>())
    };
    let (value, used) = decoded.context("malformed contents")?;
    Ok((value, &bytes[used..]))
}

/// Writes frames. Only [`Writer::finish`] adds the trailer.
pub struct Writer<W> {
    inner: W,
    frames: u64,
}

impl<W: Write> Writer<W> {
    /// Writes the head.
    pub fn new(mut inner: W, kind: Kind) -> Result<Self> {
        write_checked(&mut inner, &[&[MAGIC, &kind.tag[..], &kind.version.to_le_bytes()].concat()])?;
        Ok(Self { inner, frames: 0 })
    }

    /// Writes one frame whose payload is `parts`, end to end.
    pub fn write_frame(&mut self, parts: &[&[u8]]) -> Result<()> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        ensure!(length <= LARGEST_FRAME, "a frame of {length} bytes is over the limit of 1 GiB");
        write_checked(&mut self.inner, &[&(length as u32).to_le_bytes()])?;
        self.frames += 1;
        write_checked(&mut self.inner, parts)
    }

    /// Writes a value as one frame.
    pub fn write_value(&mut self, value: &impl Serialize) -> Result<()> {
        self.write_frame(&[&encode(value)?])
    }

    /// Writes the trailer and returns the inner writer.
    pub fn finish(mut self) -> Result<W> {
        write_checked(&mut self.inner, &[&TRAILER.to_le_bytes()])?;
        self.inner.write_all(&self.frames.to_le_bytes())?;
        Ok(self.inner)
    }
}

fn write_checked(writer: &mut impl Write, parts: &[&[u8]]) -> Result<()> {
    let mut checksum = crc32fast::Hasher::new();
    for part in parts {
        checksum.update(part);
        writer.write_all(part)?;
    }
    Ok(writer.write_all(&checksum.finalize().to_le_bytes())?)
}

/// Reads frames, and fails on a stream that is cut off or corrupt.
pub struct Reader {
    input: Input,
    kind: Kind,
    version: u32,
    frames: u64,
    finished: bool,
}

impl Reader {
    /// Checks the head. The stream may be gzipped.
    pub fn new(input: Input, kind: Kind) -> Result<Self> {
        let mut reader = Self { input: input.decompressed()?, kind, version: 0, frames: 0, finished: false };
        reader.read_head().with_context(|| reader.name().to_owned())?;
        Ok(reader)
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        self.input.name()
    }

    /// The format version of the frame last read.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Replaces `payload` with the next frame's; false after the last.
    pub fn read_frame(&mut self, payload: &mut Vec<u8>) -> Result<bool> {
        self.next_frame(payload).with_context(|| self.name().to_owned())
    }

    /// Reads the next frame as a value.
    pub fn read_value<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut payload = Vec::new();
        if !self.read_frame(&mut payload)? {
            return Ok(None);
        }
        let (value, _) =
            decode(&payload).with_context(|| format!("{}: frame {}", self.name(), self.frames))?;
        Ok(Some(value))
    }

    fn read_head(&mut self) -> Result<()> {
        let Kind { name, version: newest, .. } = self.kind;
        let mut head = Vec::new();
        self.input.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        ensure!(!head.is_empty(), "is empty, where a {name} was expected");
        ensure!(MAGIC.starts_with(&head[..head.len().min(MAGIC.len())]), "is not a {name}");
        ensure!(head.len() == HEAD_BYTES, cut_off("inside the head"));
        let (fields, checksum) = head.split_at(HEAD_BYTES - 4);
        ensure!(crc32fast::hash(fields).to_le_bytes() == checksum, "corrupt: the head fails its checksum");
        let found = String::from_utf8_lossy(&head[8..16]);
        ensure!(self.kind.matches(&head), "is a phredline file of kind '{}', not a {name}", found.trim());
        self.version = u32::from_le_bytes(head[16..20].try_into()?);
        ensure!(
            self.version <= newest,
            "is a {name} from a newer release (format {}; this one reads up to {newest}): upgrade phredline",
            self.version
        );
        self.frames = 0;
        Ok(())
    }

    fn next_frame(&mut self, payload: &mut Vec<u8>) -> Result<bool> {
        while !self.finished {
            self.read_checked(payload, 4)?;
            let length = u32::from_le_bytes(payload[..].try_into()?);
            if length != TRAILER {
                ensure!(length as usize <= LARGEST_FRAME, "a frame claims more than the limit of 1 GiB");
                self.read_checked(payload, length as usize)?;
                self.frames += 1;
                return Ok(true);
            }
            self.read_exactly(payload, 8)?;
            ensure!(*payload == self.frames.to_le_bytes(), "corrupt: the trailer counts other frames");
            self.finished = self.input.fill_buf()?.is_empty();
            if !self.finished {
                self.read_head().context("what follows the trailer")?;
            }
        }
        Ok(false)
    }

    fn read_checked(&mut self, bytes: &mut Vec<u8>, length: usize) -> Result<()> {
        self.read_exactly(bytes, length + 4)?;
        let is_intact = crc32fast::hash(&bytes[..length]).to_le_bytes() == bytes[length..];
        ensure!(is_intact, "corrupt: frame {} fails its checksum", self.frames + 1);
        bytes.truncate(length);
        Ok(())
    }

    fn read_exactly(&mut self, bytes: &mut Vec<u8>, length: usize) -> Result<()> {
        bytes.clear();
        bytes.try_reserve_exact(length)?;
        if self.input.by_ref().take(length as u64).read_to_end(bytes)? < length {
            bail!(cut_off(format_args!("after {} whole frames of the {}", self.frames, self.kind.name)));
        }
        Ok(())
    }
}

/// Writes a file that holds one value, such as a model.
pub fn save(output: Output, kind: Kind, value: &impl Serialize) -> Result<()> {
    let mut writer = Writer::new(output, kind)?;
    writer.write_value(value)?;
    writer.finish()?.finish()
}

/// Reads a file that [`save`] wrote.
pub fn load<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<T> {
    let mut reader = Reader::new(Input::open_path(path)?, kind)?;
    match (reader.read_value()?, reader.read_frame(&mut Vec::new())?) {
        (Some(value), false) => Ok(value),
        _ => bail!("{}: does not hold exactly one {}", reader.name(), kind.name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIND: Kind = Kind { tag: b"words   ", name: "word list", version: 1 };

    fn stream(kind: Kind) -> Vec<u8> {
        let mut writer = Writer::new(Vec::new(), kind).unwrap();
        ["one", "two"].iter().for_each(|word| writer.write_value(word).unwrap());
        writer.finish().unwrap()
    }

    fn read(bytes: &[u8]) -> Result<Vec<String>> {
        let mut reader = Reader::new(Input::from_reader("in", std::io::Cursor::new(bytes.to_vec())), KIND)?;
        std::iter::from_fn(|| reader.read_value().transpose()).collect()
    }

    #[test]
    fn concatenated_streams_read_as_one() {
        assert_eq!(read(&stream(KIND).repeat(2)).unwrap(), ["one", "two", "one", "two"]);
    }

    #[test]
    fn every_cut_and_every_flipped_byte_is_noticed() {
        let whole = stream(KIND);
        for at in 0..whole.len() {
            assert!(read(&whole[..at]).is_err(), "cut at {at}");
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            assert!(read(&flipped).is_err(), "flip at {at}");
        }
    }

    #[test]
    fn a_short_frame_cannot_claim_a_long_string() {
        let error = decode::<String>(&encode(&(LARGEST_FRAME / 2)).unwrap()).unwrap_err();
        assert!(format!("{error:#}").contains("LimitExceeded"), "{error:#}");
    }

    #[test]
    fn a_newer_version_says_so() {
        let error = read(&stream(Kind { version: 2, ..KIND })).unwrap_err();
        assert!(format!("{error:#}").contains("newer release"));
    }
}
