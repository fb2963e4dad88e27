//! BGZF on several threads, with the end marker required on input and earned on output.
//!
//! noodles compresses and inflates the blocks. Its own streams accept a missing end marker and add
//! one when dropped, which would let a failed run pass for a whole one.

mod reader;
mod writer;

pub use self::{reader::Reader, writer::Writer};

/// The length of a block's header.
pub const HEADER_BYTES: usize = 18;
/// The compression level when none is asked for.
pub const DEFAULT_LEVEL: u8 = 6;

/// The empty block that ends a file (SAM specification, section 4.1.2).
const END_MARKER: [u8; 28] = *b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";

/// Whether `bytes` start like a BGZF block rather than plain gzip.
pub fn is_block_header(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER_BYTES && bytes[..4] == END_MARKER[..4] && bytes[10..16] == END_MARKER[10..16]
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Read, Write};

    use super::*;
    use crate::{io::Input, pipeline::Workers};

    fn compress(data: &[u8], level: u8, threads: usize) -> Vec<u8> {
        let mut writer = Writer::new(Vec::new(), level, &Workers::new(threads));
        data.chunks(10_007).for_each(|piece| writer.write_all(piece).unwrap());
        writer.finish().unwrap()
    }

    fn inflate(file: &[u8], threads: usize) -> anyhow::Result<Vec<u8>> {
        let mut data = Vec::new();
        let pipe = Input::from_reader("pipe", Cursor::new(file.to_vec()));
        Reader::new(pipe, &Workers::new(threads))?.read_to_end(&mut data)?;
        Ok(data)
    }

    fn sample() -> Vec<u8> {
        (0..900_000_u64).map(|n| ((n * n) >> 9) as u8).collect()
    }

    #[test]
    fn round_trips_with_the_same_bytes_at_any_thread_count() {
        let data = sample();
        for level in [0, 1, 6] {
            let file = compress(&data, level, 1);
            assert!(file == compress(&data, level, 3));
            assert!(inflate(&file, 1).unwrap() == data && inflate(&file, 3).unwrap() == data);
        }
    }

    #[test]
    fn every_cut_is_noticed() {
        let file = compress(&sample(), 1, 1);
        let first_block = usize::from(u16::from_le_bytes([file[16], file[17]])) + 1;
        for length in [0, 5, 100, first_block, first_block + 3, file.len() - 28, file.len() - 1] {
            let error = inflate(&file[..length], 2).unwrap_err();
            assert!(format!("{error:#}").contains("cut off"), "{length}: {error:#}");
        }
    }
}
