//! What a run says of each cluster: its position (locs, clocs, `_pos.txt`) and whether it passed.

use std::{io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{
    io::{Input, Lines, cut_off},
    table::text_input,
};

use super::firecrest::parse_numbers;
use crate::tile::MOST_CLUSTERS;

/// A clocs file does not store its image's width, which is always 2,048 pixels.
const BINS_A_ROW: usize = 82;
const BIN_PIXELS: f32 = 25.0;
const LOCS_MAGIC: [u8; 8] = [1, 0, 0, 0, 0, 0, 0x80, 0x3f];

/// Reads positions in pixels from any of the three formats.
pub fn read_positions(path: &Path) -> Result<Vec<[f32; 2]>> {
    let mut input = Input::open_path(path)?.decompressed()?;
    let head = input.peek(LOCS_MAGIC.len())?;
    let parse = match head {
        _ if head == LOCS_MAGIC => parse_locs,
        [1, ..] => parse_clocs,
        _ => return read_text(input),
    };
    parse_whole(input, parse)
}

/// Reads which clusters passed the instrument's filter.
pub fn read_filter(path: &Path) -> Result<Vec<bool>> {
    parse_whole(Input::open_path(path)?.decompressed()?, parse_filter)
}

fn parse_whole<T>(mut input: Input, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let mut bytes = Vec::new();
    let read = input.by_ref().take(16 * MOST_CLUSTERS as u64).read_to_end(&mut bytes);
    read.map_err(Into::into).and_then(|_| parse(&bytes)).with_context(|| input.name().to_owned())
}

/// The records of `size` bytes that follow a count of them.
fn counted(bytes: &[u8], size: usize) -> Result<&[u8]> {
    let (count, records) = bytes.split_first_chunk().ok_or_else(|| cut_off("inside the header"))?;
    let (count, found) = (u32::from_le_bytes(*count) as usize, records.len() / size);
    ensure!(found >= count, cut_off(format_args!("after {found} of {count} clusters")));
    ensure!(records.len() == count * size, "is longer than its header says");
    Ok(records)
}

fn parse_locs(bytes: &[u8]) -> Result<Vec<[f32; 2]>> {
    Ok(bytemuck::pod_collect_to_vec(counted(&bytes[LOCS_MAGIC.len()..], 8)?))
}

fn parse_clocs(bytes: &[u8]) -> Result<Vec<[f32; 2]>> {
    let (bins, mut rest) = bytes[1..].split_first_chunk().ok_or_else(|| cut_off("inside the header"))?;
    let mut positions = Vec::new();
    for bin in 0..u32::from_le_bytes(*bins) as usize {
        let offsets =
            rest.split_first().and_then(|(&count, rest)| rest.split_at_checked(2 * usize::from(count)));
        let Some((offsets, after)) = offsets else { bail!(cut_off(format_args!("inside bin {}", bin + 1))) };
        let corner = [bin % BINS_A_ROW, bin / BINS_A_ROW].map(|index| index as f32 * BIN_PIXELS);
        let place = |offset: &[u8]| [0, 1].map(|axis| corner[axis] + f32::from(offset[axis]) / 10.0);
        positions.extend(offsets.chunks_exact(2).map(place));
        rest = after;
    }
    ensure!(rest.is_empty(), "is longer than its header says");
    Ok(positions)
}

fn parse_filter(bytes: &[u8]) -> Result<Vec<bool>> {
    // Newer files put a zero and a version before the count.
    let is_newer = bytes.len() > 4 && bytes.starts_with(&[0; 4]);
    let flags = counted(if is_newer { bytes.get(8..).unwrap_or_default() } else { bytes }, 1)?;
    Ok(flags.iter().map(|flag| flag & 1 == 1).collect())
}

fn read_text(input: Input) -> Result<Vec<[f32; 2]>> {
    let mut lines = Lines::new(text_input(input)?).without_final_newline();
    let (mut positions, mut numbers) = (Vec::new(), Vec::new());
    while lines.advance()? {
        numbers.clear();
        parse_numbers(lines.line(), &mut numbers).map_err(|cause| lines.error(cause))?;
        match numbers[..] {
            [] => {}
            [x, y] => positions.push([x, y]),
            _ => return Err(lines.error("expected two numbers, x and y")),
        }
    }
    Ok(positions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocs_bins_wrap_after_82() {
        let mut bytes = vec![1, 84, 0, 0, 0, 1, 5, 10];
        bytes.extend([0; 82]);
        bytes.extend([1, 20, 30]);
        assert_eq!(parse_clocs(&bytes).unwrap(), [[0.5, 1.0], [27.0, 28.0]]);
        assert!((1..bytes.len()).all(|cut| parse_clocs(&bytes[..cut]).is_err()));
    }

    #[test]
    fn filters_read_with_or_without_a_version() {
        assert_eq!(parse_filter(&[2, 0, 0, 0, 1, 0]).unwrap(), [true, false]);
        assert_eq!(parse_filter(&[0, 0, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0, 2, 3]).unwrap(), [false, true]);
        assert!(parse_filter(&[3, 0, 0, 0, 1, 0]).is_err());
    }
}
