//! BGZF on several threads, with the end marker required on input and earned on output.
//!
//! noodles' streams accept a missing end marker and add one when dropped, which would let a failed run
//! pass for a whole one.

mod block;
mod reader;
mod writer;

pub use self::{
    block::{HEADER_BYTES, is_block_header},
    reader::Reader,
    writer::Writer,
};

/// The compression level when none is asked for.
pub const DEFAULT_LEVEL: u8 = 6;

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
    fn data_that_does_not_compress_still_fits_its_blocks() {
        let noise = Vec::from_iter((0..300_000_u32).map(|n| crate::seed::hash(0, &n.to_le_bytes()) as u8));
        for level in [0, 1, 6, 12] {
            assert!(inflate(&compress(&noise, level, 1), 1).unwrap() == noise, "level {level}");
        }
    }

    #[test]
    fn a_changed_byte_is_noticed_or_harmless() {
        let data = &sample()[..2000];
        let file = compress(data, 6, 1);
        for at in 0..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 4;
            assert!(inflate(&damaged, 1).map_or(true, |read| read == data), "byte {at}");
        }
    }

    #[test]
    fn every_cut_is_noticed() {
        let file = compress(&sample(), 1, 1);
        let first_block = block::length(&file);
        for length in [0, 5, 100, first_block, first_block + 3, file.len() - 28, file.len() - 1] {
            let error = inflate(&file[..length], 2).unwrap_err();
            assert!(format!("{error:#}").contains("cut off"), "{length}: {error:#}");
        }
    }
}
