//! `_int.txt` and `_sig2.txt`: a line a cluster, with lane, tile, x, y and four numbers a cycle.

use anyhow::{Context, Result};
use ngs_core::{
    io::{Input, Lines},
    table::text_input,
    text,
};

use crate::tile::{CHANNELS, Layout, Tile, TileId, check_size};

const LEADING_FIELDS: usize = 4;

/// Whether the first line of `head` is nothing but numbers, as a table's header never is.
pub fn matches(head: &[u8]) -> bool {
    let line = head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    !line.is_empty()
        && line.iter().all(|byte| byte.is_ascii_whitespace() || b"0123456789.-+eE".contains(byte))
}

/// Appends the numbers of `line`. Columns of fixed width can run together, as in `12.5-1034.0`.
pub fn parse_numbers(line: &[u8], numbers: &mut Vec<f32>) -> Result<(), String> {
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let ends_well = |used: usize| rest.get(used).is_none_or(|&c| c.is_ascii_whitespace() || c == b'-');
        match fast_float2::parse_partial::<f32, _>(rest) {
            Ok((value, used)) if value.is_finite() && ends_well(used) => {
                numbers.push(value);
                rest = rest[used..].trim_ascii_start();
            }
            _ => {
                let word = rest.split(u8::is_ascii_whitespace).next().unwrap_or_default();
                return Err(format!("'{}' is not a number", text::excerpt(word)));
            }
        }
    }
    Ok(())
}

/// The tiles of one file, which usually holds one.
pub struct Reader {
    lines: Lines,
    /// The line that has been parsed but belongs to no tile yet; empty at the end.
    row: Vec<f32>,
}

impl Reader {
    pub fn new(input: Input) -> Result<Self> {
        let mut reader = Self { lines: Lines::new(text_input(input)?), row: Vec::new() };
        reader.advance()?;
        Ok(reader)
    }

    fn advance(&mut self) -> Result<()> {
        self.row.clear();
        while self.row.is_empty() && self.lines.advance()? {
            parse_numbers(self.lines.line(), &mut self.row).map_err(|cause| self.lines.error(cause))?;
        }
        let fields = self.row.len();
        let is_whole = |value: &f32| *value >= 0.0 && value.fract() == 0.0;
        if fields > 0
            && (fields <= LEADING_FIELDS
                || !fields.is_multiple_of(CHANNELS)
                || !self.row[..2].iter().all(is_whole))
        {
            let expected = "lane, tile, x, y and then four a cycle";
            return Err(self.lines.error(format_args!("{fields} numbers that are not {expected}")));
        }
        Ok(())
    }

    fn id(&self) -> Option<TileId> {
        self.row.first_chunk().map(|&[lane, tile]| TileId { lane: lane as u32, tile: tile as u32 })
    }

    fn read_tile(&mut self, id: TileId) -> Result<Tile> {
        let cycles = (self.row.len() - LEADING_FIELDS) / CHANNELS;
        let (mut positions, mut rows) = (Vec::new(), Vec::new());
        while self.id() == Some(id) {
            let found = (self.row.len() - LEADING_FIELDS) / CHANNELS;
            if found != cycles {
                return Err(self.lines.error(format_args!("{found} cycles, after lines of {cycles}")));
            }
            positions.push([self.row[2], self.row[3]]);
            check_size(positions.len(), cycles).with_context(|| self.lines.place())?;
            rows.extend_from_slice(&self.row[LEADING_FIELDS..]);
            self.advance()?;
        }
        let layout = Layout::plain(id, positions.len(), cycles);
        Ok(Tile::from_rows(Layout { positions: Some(positions), ..layout }, &rows))
    }
}

impl Iterator for Reader {
    type Item = Result<Tile>;

    fn next(&mut self) -> Option<Result<Tile>> {
        self.id().map(|id| self.read_tile(id))
    }
}
