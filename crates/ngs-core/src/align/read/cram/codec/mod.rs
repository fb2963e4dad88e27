//! The methods that compress a block (the CRAM codecs specification).

mod layers;
mod names;
mod qualities;
mod range;
mod rans;

use std::{borrow::Cow, io::Read};

use self::layers::Coder;
use super::cursor::{Cursor, Decoded, check};

/// For a container, for a slice's blocks together, and for its records. Writers' slices take some
/// megabytes; this leaves room for a read of 100 Mb.
const LARGEST: usize = if cfg!(fuzzing) { 1 << 20 } else { 1 << 29 };
const WRONG_LENGTH: &str = "a block does not have the length that it claims";

/// Refuses a size in bytes that no real file has.
#[inline]
pub(super) fn within_limit(bytes: usize) -> Decoded<usize> {
    check(bytes <= LARGEST, "it claims more than the limit of 512 MB").map(|()| bytes)
}

/// The `length` bytes that `method` made `data` of.
pub(super) fn decompress(method: u8, data: &[u8], length: usize) -> Decoded<Cow<'_, [u8]>> {
    let contents = match method {
        _ if length == 0 => return Ok(Cow::Borrowed(&[])),
        0 => return Ok(Cow::Borrowed(data)),
        1 => gunzip(data, length),
        2 => bunzip(data, length),
        3 => read_exactly(lzma_rust2::XzReader::new(data, false), length),
        4 => rans::decode_4x8(Cursor(data), length),
        5 => layers::decode(Coder::Rans, Cursor(data), length),
        6 => layers::decode(Coder::Range, Cursor(data), length),
        7 => qualities::decode(Cursor(data), length),
        8 => names::decode(Cursor(data), length),
        _ => Err("a block has an unknown method of compression"),
    }?;
    check(contents.len() == length, WRONG_LENGTH).map(|()| Cow::Owned(contents))
}

fn gunzip(data: &[u8], length: usize) -> Decoded<Vec<u8>> {
    let mut contents = vec![0; length];
    let inflated = libdeflater::Decompressor::new().gzip_decompress(data, &mut contents);
    check(inflated == Ok(length), "a gzip block is malformed").map(|()| contents)
}

fn bunzip(data: &[u8], length: usize) -> Decoded<Vec<u8>> {
    read_exactly(bzip2::bufread::BzDecoder::new(data), length)
}

fn read_exactly(mut decoder: impl Read, length: usize) -> Decoded<Vec<u8>> {
    let mut contents = vec![0; length];
    check(decoder.read_exact(&mut contents).is_ok(), "a bzip2 or xz block is malformed").map(|()| contents)
}
