//! One block: a gzip member whose header gives its length (SAM specification, section 4.1).

use std::io;

use libdeflater::{CompressionLvl, Compressor, Decompressor};

/// The length of a block's header.
pub const HEADER_BYTES: usize = 18;
/// The most that a block takes, compressed or not.
pub(super) const LARGEST: usize = 1 << 16;
/// The data put in a block, as in htslib. That much fits even if it does not compress.
pub(super) const DATA_BYTES: usize = 0xff00;
/// The empty block that ends a file.
pub(super) const END_MARKER: [u8; 28] =
    *b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
const LENGTH_FIELD: usize = 16;

/// Whether `bytes` start like a BGZF block rather than plain gzip.
pub fn is_block_header(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER_BYTES && bytes[..4] == END_MARKER[..4] && bytes[10..16] == END_MARKER[10..16]
}

/// The length of the block whose header starts `bytes`.
pub(super) fn length(bytes: &[u8]) -> usize {
    usize::from(u16::from_le_bytes([bytes[LENGTH_FIELD], bytes[LENGTH_FIELD + 1]])) + 1
}

/// `data` as blocks.
pub(super) fn compress(data: &[u8], level: CompressionLvl) -> io::Result<Vec<u8>> {
    let (mut compressor, mut blocks) = (Compressor::new(level), Vec::with_capacity(data.len() + 1024));
    for piece in data.chunks(DATA_BYTES) {
        let start = blocks.len();
        blocks.extend_from_slice(&END_MARKER[..HEADER_BYTES]);
        let body = blocks.len();
        blocks.resize(body + compressor.deflate_compress_bound(piece.len()), 0);
        let written = compressor.deflate_compress(piece, &mut blocks[body..]).map_err(io::Error::other)?;
        blocks.truncate(body + written);
        blocks.extend([crc32fast::hash(piece), piece.len() as u32].map(u32::to_le_bytes).as_flattened());
        let last_byte = (blocks.len() - start - 1) as u16;
        blocks[start + LENGTH_FIELD..body].copy_from_slice(&last_byte.to_le_bytes());
    }
    Ok(blocks)
}

/// The data of whole `blocks`, which claim `size` bytes in all. Each one's checksum is checked.
pub(super) fn inflate(mut blocks: &[u8], size: usize) -> io::Result<Vec<u8>> {
    let (mut decompressor, mut data, mut filled) = (Decompressor::new(), vec![0; size], 0);
    while !blocks.is_empty() {
        let (block, rest) = blocks.split_at(length(blocks));
        filled += decompressor.gzip_decompress(block, &mut data[filled..]).map_err(io::Error::other)?;
        blocks = rest;
    }
    if filled == size { Ok(data) } else { Err(io::Error::other("a block holds less than it claims")) }
}
