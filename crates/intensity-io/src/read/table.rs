//! Tables of spots: a row for each spot, for each spot and cycle, or for each single value.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{dna, io::Input, table::Table};
use rustc_hash::FxHashMap;

use crate::tile::{CHANNELS, Layout, MOST_CYCLES, ReadStructure, Run, Tile, TileId, check_size};

const EXPECTED: &str = "columns such as c1_A, c1_C, c1_G and c1_T; or cycle, A, C, G and T; or cycle, \
                        channel and intensity";
const NAME: &[&str] = &["spot", "spotid", "cluster", "clusterid", "name", "id", "read", "blob"];
const CYCLE: &[&str] = &["cycle", "round", "cyc"];
const CHANNEL: &[&str] = &["channel", "base"];
const VALUE: &[&str] = &["intensity", "value", "signal"];
const CYCLE_WORDS: &[&str] = &["", "c", "cy", "cyc", "cycle", "r", "round"];
const CHANNEL_WORDS: &[&str] = &["", "ch", "channel", "intensity", "int"];

/// Where a row keeps its intensities.
enum Shape {
    /// The column of each cycle and channel.
    Spots(BTreeMap<(usize, usize), usize>),
    Cycles {
        cycle: usize,
        channels: [usize; CHANNELS],
    },
    Values {
        cycle: usize,
        channel: usize,
        value: usize,
    },
}

/// The columns that describe a spot.
struct Columns {
    run: Option<usize>,
    lane: Option<usize>,
    tile: Option<usize>,
    structure: Option<usize>,
    name: Option<usize>,
    position: Option<(usize, usize)>,
    passed: Option<usize>,
}

/// A tile whose rows are still coming.
struct Spots {
    layout: Layout,
    places: FxHashMap<String, usize>,
    /// Each cycle's values by spot; NaN until a row gives them.
    cycles: BTreeMap<usize, Vec<[f32; CHANNELS]>>,
}

/// Reads a whole table, since its rows may come in any order.
pub fn read(input: Input) -> Result<impl Iterator<Item = Tile>> {
    let mut table = Table::open(input, EXPECTED, is_header)?;
    let (shape, columns) = (Shape::of(&table)?, Columns::of(&table)?);
    let is_long = !matches!(shape, Shape::Spots(_));
    let can_tell_spots = !is_long || columns.name.is_some() || columns.position.is_some();
    ensure!(can_tell_spots, "{}: needs a column 'spot', or 'x' and 'y', to tell spots apart", table.name());
    let (mut tiles, mut places) = (Vec::new(), FxHashMap::default());
    let mut marks = Marks::default();
    while table.advance()? {
        let id = TileId { lane: whole(&table, columns.lane)?, tile: whole(&table, columns.tile)? };
        let place = *places.entry(id).or_insert(tiles.len());
        if place == tiles.len() {
            tiles.push(columns.start_tile(&table, id)?);
        }
        let spot = tiles[place].spot(&table, &columns, is_long)?;
        shape.read_row(&table, &mut tiles[place], spot, &mut marks)?;
    }
    ensure!(!tiles.is_empty(), "{}: has a header but no spots", table.name());
    let tiles = tiles.into_iter().map(|spots| spots.finish().with_context(|| table.name().to_owned()));
    Ok(tiles.collect::<Result<Vec<_>>>()?.into_iter())
}

fn is_header(names: &[String]) -> bool {
    let has = |any: &[&str]| names.iter().any(|name| any.contains(&name.as_str()));
    let has_channels = names.iter().any(|name| channel_of(name).is_some()) || (has(CHANNEL) && has(VALUE));
    (has(CYCLE) && has_channels)
        || names.iter().filter_map(|name| cycle_and_channel(name)).count() >= CHANNELS
}

/// The channel of a name such as `a`, `cha` or `aintensity`.
fn channel_of(name: &str) -> Option<usize> {
    let rests = CHANNEL_WORDS.iter().flat_map(|word| [name.strip_prefix(word), name.strip_suffix(word)]);
    rests.flatten().find_map(|rest| ["a", "c", "g", "t"].iter().position(|letter| *letter == rest))
}

/// Reads names such as `c1a`, `cycle01a`, `a1` and `acycle1`.
fn cycle_and_channel(name: &str) -> Option<(usize, usize)> {
    let (before, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let channel = match after {
        "" => CYCLE_WORDS.iter().find_map(|word| channel_of(before.strip_suffix(word)?)),
        _ => channel_of(after).filter(|_| CYCLE_WORDS.contains(&before)),
    };
    Some((digits.parse().ok()?, channel?))
}

/// A whole number, which may follow a word as in `cycle 3`; 1 where there is no such column.
fn whole(table: &Table, column: Option<usize>) -> Result<u32> {
    let Some(column) = column else { return Ok(1) };
    let text = table.text(column)?;
    let digits = text.trim_start_matches(|c: char| c.is_alphabetic() || " _".contains(c));
    let number = digits.parse().ok().or_else(|| {
        table.number(column).ok()?.filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|n| n as u32)
    });
    let name = &table.columns()[column];
    number.ok_or_else(|| table.error(format_args!("'{text}' in column '{name}' is not a whole number")))
}

/// A number that single precision holds; none for an empty cell or NumPy's `nan`.
fn single(table: &Table, column: usize) -> Result<Option<f32>> {
    if table.text(column)?.eq_ignore_ascii_case("nan") {
        return Ok(None);
    }
    match table.number(column)?.map(|value| value as f32) {
        Some(value) if !value.is_finite() => Err(table.error("a number is too large")),
        value => Ok(value),
    }
}

/// Among decimal commas, `1.400` may well be 1400.
#[derive(Default)]
struct Marks {
    has_decimal_comma: bool,
    /// The place and text of the first such value.
    doubtful: Option<String>,
}

impl Marks {
    fn check(&mut self, table: &Table, column: usize) -> Result<()> {
        let text = table.text(column)?;
        match text.bytes().rposition(|byte| byte == b',' || byte == b'.').map(|at| &text[at..]) {
            Some(rest) if rest.starts_with(',') => self.has_decimal_comma = true,
            Some(rest) if rest.len() == 4 && self.doubtful.is_none() => {
                self.doubtful = Some(format!("{}: '{text}'", table.place()))
            }
            _ => {}
        }
        match self.doubtful.as_ref().filter(|_| self.has_decimal_comma) {
            Some(value) => {
                bail!("{value} is ambiguous among decimal commas: write it with no thousands mark")
            }
            None => Ok(()),
        }
    }
}

impl Shape {
    fn of(table: &Table) -> Result<Self> {
        let (name, columns) = (table.name(), table.columns());
        let Some(cycle) = table.column(CYCLE)? else {
            let mut cells = BTreeMap::new();
            for (column, title) in columns.iter().enumerate() {
                if let Some(other) = cycle_and_channel(title).and_then(|cell| cells.insert(cell, column)) {
                    bail!("{name}: columns '{}' and '{title}' name the same value", columns[other]);
                }
            }
            return Ok(Self::Spots(cells));
        };
        if let (Some(channel), Some(value)) = (table.column(CHANNEL)?, table.column(VALUE)?) {
            return Ok(Self::Values { cycle, channel, value });
        }
        let mut channels = [0; CHANNELS];
        for (channel, letter) in "ACGT".chars().enumerate() {
            let mut found =
                (0..columns.len()).filter(|&column| channel_of(&columns[column]) == Some(channel));
            channels[channel] = found.next().with_context(|| format!("{name}: has no column {letter}"))?;
            ensure!(found.next().is_none(), "{name}: has two columns for {letter}");
        }
        Ok(Self::Cycles { cycle, channels })
    }

    fn read_row(&self, table: &Table, spots: &mut Spots, spot: usize, marks: &mut Marks) -> Result<()> {
        let mut set = |cycle: usize, channel: usize, column: usize| {
            marks.check(table, column)?;
            let value = single(table, column)?;
            spots.set(spot, cycle, channel, value).map_err(|cause| table.error(cause))
        };
        match *self {
            Self::Spots(ref cells) => {
                cells.iter().try_for_each(|(&(cycle, channel), &column)| set(cycle, channel, column))
            }
            Self::Cycles { cycle, channels } => {
                let cycle = whole(table, Some(cycle))? as usize;
                (0..CHANNELS).try_for_each(|channel| set(cycle, channel, channels[channel]))
            }
            Self::Values { cycle, channel, value } => {
                let text = table.text(channel)?;
                let channel = channel_of(&text.to_lowercase());
                let channel = channel
                    .ok_or_else(|| table.error(format_args!("channel '{text}' is not A, C, G or T")))?;
                set(whole(table, Some(cycle))? as usize, channel, value)
            }
        }
    }
}

impl Columns {
    fn of(table: &Table) -> Result<Self> {
        Ok(Self {
            run: table.column(&["run"])?,
            lane: table.column(&["lane"])?,
            tile: table.column(&["tile", "fov", "field"])?,
            structure: table.column(&["readstructure"])?,
            name: table.column(NAME)?,
            position: table.column(&["x", "xpos", "posx"])?.zip(table.column(&["y", "ypos", "posy"])?),
            passed: table.column(&["passed", "pass", "pf"])?,
        })
    }

    fn start_tile(&self, table: &Table, id: TileId) -> Result<Spots> {
        let mut layout = Layout::plain(id, 0, 0);
        if let Some(column) = self.structure {
            layout.structure = table.text(column)?.parse().map_err(|cause| table.error(cause))?;
        }
        if let Some(column) = self.run
            && let [instrument, number, flow_cell] = table.text(column)?.split(':').collect::<Vec<_>>()[..]
        {
            layout.run = Run::new(instrument, number.parse().unwrap_or(0), flow_cell);
        }
        Ok(Spots { layout, places: FxHashMap::default(), cycles: BTreeMap::new() })
    }
}

impl Spots {
    /// The place of the current row's spot, which is added if it is new.
    fn spot(&mut self, table: &Table, columns: &Columns, is_long: bool) -> Result<usize> {
        let coordinate = |column| single(table, column)?.ok_or_else(|| table.error("a position is empty"));
        let position =
            columns.position.map(|(x, y)| anyhow::Ok([coordinate(x)?, coordinate(y)?])).transpose()?;
        // `view` guards names that a spreadsheet would take for formulas.
        let name = columns
            .name
            .map(|column| table.text(column))
            .transpose()?
            .map(|name| name.trim_start_matches('\''));
        let layout = &mut self.layout;
        if is_long {
            let key = name.map_or_else(|| format!("{position:?}"), str::to_owned);
            let place = *self.places.entry(key).or_insert(layout.clusters);
            if place < layout.clusters {
                return Ok(place);
            }
        }
        if let Some(name) = name {
            layout.names.get_or_insert_default().push(name.to_owned());
        }
        if let Some(position) = position {
            layout.positions.get_or_insert_default().push(position);
        }
        if let Some(column) = columns.passed {
            layout.passed.get_or_insert_default().push(match table.text(column)?.to_lowercase().as_str() {
                "1" | "y" | "yes" | "true" | "pass" => true,
                "0" | "n" | "no" | "false" | "fail" => false,
                other => {
                    return Err(table.error(format_args!("'{other}' says neither passed (1) nor failed (0)")));
                }
            });
        }
        layout.clusters += 1;
        check_size(layout.clusters, 1).with_context(|| table.place())?;
        Ok(layout.clusters - 1)
    }

    fn set(&mut self, spot: usize, cycle: usize, channel: usize, value: Option<f32>) -> Result<()> {
        ensure!(cycle <= MOST_CYCLES, "cycle {cycle} is over the limit of {MOST_CYCLES}");
        let values = self.cycles.entry(cycle).or_default();
        values.resize(values.len().max(spot + 1), [f32::NAN; CHANNELS]);
        ensure!(values[spot][channel].is_nan(), "this spot's cycle {cycle} was already given");
        values[spot][channel] = value.unwrap_or(f32::NAN);
        Ok(())
    }

    fn finish(self) -> Result<Tile> {
        let Self { mut layout, cycles, .. } = self;
        let (id, width) = (layout.id, cycles.len() * CHANNELS);
        check_size(layout.clusters, cycles.len())?;
        let mut rows = vec![0.0; layout.clusters * width];
        for (place, (number, values)) in cycles.iter().enumerate() {
            let given: BTreeSet<usize> = (0..CHANNELS)
                .filter(|&channel| values.iter().any(|light| !light[channel].is_nan()))
                .collect();
            if let Some(channel) = (0..CHANNELS).find(|channel| !given.is_empty() && !given.contains(channel))
            {
                bail!("cycle {number} of {id} has no values for {}", char::from(dna::BASES[channel]));
            }
            // A spot that lacks a channel cannot be called in that cycle, so it counts as not seen.
            for (spot, light) in
                values.iter().enumerate().filter(|(_, light)| !light.iter().any(|v| v.is_nan()))
            {
                rows[spot * width + place * CHANNELS..][..CHANNELS].copy_from_slice(light);
            }
        }
        match layout.structure.cycles() {
            0 => layout.structure = ReadStructure::single(cycles.len()),
            count => {
                ensure!(count == cycles.len(), "the read structure has {count} cycles, not {}", cycles.len())
            }
        }
        let mut tile = Tile::from_rows(layout, &rows);
        let shift = usize::from(cycles.contains_key(&0));
        tile.cycles
            .iter_mut()
            .zip(cycles.keys())
            .for_each(|(cycle, number)| cycle.number = (number + shift) as u16);
        Ok(tile)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn column_names_give_cycle_and_channel() {
        for name in ["c12g", "cycle012g", "g12", "gcycle12", "12g", "round12chg", "gc12"] {
            assert_eq!(cycle_and_channel(name), Some((12, 2)), "{name}");
        }
        assert_eq!(cycle_and_channel("c3"), Some((3, 1)));
        assert!(["x", "area2", "c1dapi", "cycle1"].iter().all(|name| cycle_and_channel(name).is_none()));
    }
}
