//! Tables of spots: a row for each spot, for each spot and cycle, or for each single value.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{dna, io::Input, table::Table};
use rustc_hash::FxHashMap;

use super::{
    header::{self, Columns, Shape},
    rows::Rows,
};
use crate::tile::{
    CHANNELS, Cycle, Layout, MOST_CYCLES, ReadStructure, Run, Tile, TileId, Values, check_size,
};

/// One spot's channels in one cycle; NaN until a row gives them.
type Light = [f32; CHANNELS];
const UNSEEN: Light = [f32::NAN; CHANNELS];

/// A tile whose rows are still coming.
struct Spots {
    layout: Layout,
    /// Each spot's place by its name or position, if it has several rows.
    places: FxHashMap<Box<[u8]>, usize>,
    /// By the cycle's number, and then by spot.
    cycles: BTreeMap<usize, Vec<Light>>,
}

/// Reads a whole table, since its rows may come in any order.
pub fn read(input: Input) -> Result<Vec<Tile>> {
    let table = Table::open(input, header::EXPECTED, header::is_header)?;
    let (shape, columns, name) = (Shape::of(&table)?, Columns::of(&table)?, table.name().to_owned());
    let is_long = !matches!(shape, Shape::Spot(_));
    let can_tell_spots = !is_long || columns.name.is_some() || columns.position.is_some();
    ensure!(can_tell_spots, "{name}: needs a column 'spot', or 'x' and 'y', to tell spots apart");

    let mut rows = Rows::new(table, columns.name, shape.last_value());
    let (mut tiles, mut places) = (Vec::new(), FxHashMap::default());
    while rows.advance()? {
        let number = |column: Option<usize>| column.map_or(Ok(1), |column| rows.whole(column));
        let id = TileId { lane: number(columns.lane)?, tile: number(columns.tile)? };
        let place = *places.entry(id).or_insert(tiles.len());
        if place == tiles.len() {
            tiles.push(Spots::start(&rows.table, &columns, id)?);
        }
        let spot = tiles[place].find_or_add(&mut rows, &columns, is_long)?;
        tiles[place].read_light(&mut rows, &shape, spot)?;
    }
    ensure!(!tiles.is_empty(), "{name}: has a header but no spots");
    tiles.into_iter().map(Spots::finish).collect::<Result<_>>().context(name)
}

impl Spots {
    fn start(table: &Table, columns: &Columns, id: TileId) -> Result<Self> {
        let mut layout = Layout::plain(id, 0, 0);
        if let Some(column) = columns.structure {
            layout.structure = table.text(column)?.parse().map_err(|cause| table.error(cause))?;
        }
        if let Some(column) = columns.run
            && let [instrument, number, flow_cell] = table.text(column)?.split(':').collect::<Vec<_>>()[..]
        {
            layout.run =
                Run::new(instrument.trim_start_matches('\''), number.parse().unwrap_or(0), flow_cell);
        }
        Ok(Self { layout, places: FxHashMap::default(), cycles: BTreeMap::new() })
    }

    /// The place of the current row's spot.
    fn find_or_add(&mut self, rows: &mut Rows, columns: &Columns, is_long: bool) -> Result<usize> {
        let position = match columns.position {
            Some((x, y)) => Some([rows.coordinate(x)?, rows.coordinate(y)?]),
            None => None,
        };
        let (name, layout) = (rows.name()?, &mut self.layout);
        if is_long {
            let key = name.map_or(bytemuck::cast_slice(position.as_slice()), str::as_bytes);
            if let Some(&place) = self.places.get(key) {
                return Ok(place);
            }
            self.places.insert(key.into(), layout.clusters);
        }
        if let Some(name) = name {
            layout.names.get_or_insert_default().push(name.to_owned());
        }
        if let Some(position) = position {
            layout.positions.get_or_insert_default().push(position);
        }
        if let Some(column) = columns.passed {
            layout.passed.get_or_insert_default().push(has_passed(&rows.table, column)?);
        }
        layout.clusters += 1;
        check_size(layout.clusters, 1).with_context(|| rows.table.place())?;
        Ok(layout.clusters - 1)
    }

    fn read_light(&mut self, rows: &mut Rows, shape: &Shape, spot: usize) -> Result<()> {
        let mut read = |rows: &mut Rows, cycle: usize, first_channel: usize, columns: &[usize]| {
            if cycle > MOST_CYCLES {
                bail!(rows.table.error(format_args!("cycle {cycle} is over the limit of {MOST_CYCLES}")));
            }
            let spots = self.cycles.entry(cycle).or_default();
            spots.resize(spots.len().max(spot + 1), UNSEEN);
            for (value, &column) in spots[spot][first_channel..].iter_mut().zip(columns) {
                if !value.is_nan() {
                    bail!(rows.table.error(format_args!("this spot's cycle {cycle} was already given")));
                }
                *value = rows.light(column)?.unwrap_or(f32::NAN);
            }
            Ok(())
        };
        match *shape {
            Shape::Spot(ref cycles) => {
                cycles.iter().try_for_each(|(cycle, channels)| read(rows, *cycle, 0, channels))
            }
            Shape::Cycle { cycle, channels } => {
                let cycle = rows.whole(cycle)? as usize;
                read(rows, cycle, 0, &channels)
            }
            Shape::Value { cycle, channel, value } => {
                let (cycle, text) = (rows.whole(cycle)? as usize, rows.table.text(channel)?);
                let unknown = || rows.table.error(format_args!("channel '{text}' is not A, C, G or T"));
                let channel = header::channel_of(&text.to_lowercase()).ok_or_else(unknown)?;
                read(rows, cycle, channel, &[value])
            }
        }
    }

    fn finish(self) -> Result<Tile> {
        let Self { mut layout, cycles, .. } = self;
        match layout.structure.cycles() {
            0 => layout.structure = ReadStructure::single(cycles.len()),
            count => {
                ensure!(count == cycles.len(), "the read structure has {count} cycles, not {}", cycles.len())
            }
        }
        check_size(layout.clusters, cycles.len())?;
        // Some programs count cycles from 0.
        let shift = usize::from(cycles.contains_key(&0));
        let cycle = |(number, spots): (usize, Vec<Light>)| {
            let values = by_channel(&spots, layout.clusters);
            let values = values.with_context(|| format!("cycle {number} of {}", layout.id))?;
            Ok(Cycle { number: (number + shift) as u16, values })
        };
        Ok(Tile { cycles: cycles.into_iter().map(cycle).collect::<Result<_>>()?, layout })
    }
}

fn has_passed(table: &Table, column: usize) -> Result<bool> {
    match table.text(column)?.to_lowercase().as_str() {
        "1" | "y" | "yes" | "true" | "pass" => Ok(true),
        "0" | "n" | "no" | "false" | "fail" => Ok(false),
        other => Err(table.error(format_args!("'{other}' says neither passed (1) nor failed (0)"))),
    }
}

/// One cycle as a tile holds it. A spot that lacks a channel cannot be called, so it counts as not seen.
fn by_channel(spots: &[Light], clusters: usize) -> Result<Values> {
    let is_given = [0, 1, 2, 3].map(|channel| spots.iter().any(|light| !light[channel].is_nan()));
    if let Some(channel) = is_given.iter().position(|&given| !given).filter(|_| is_given.contains(&true)) {
        bail!("has no values for {}", char::from(dna::BASES[channel]));
    }
    let mut values = vec![0.0; CHANNELS * clusters];
    for (spot, light) in spots.iter().enumerate() {
        if !light.iter().any(|value| value.is_nan()) {
            (0..CHANNELS).for_each(|channel| values[channel * clusters + spot] = light[channel]);
        }
    }
    Ok(Values::narrowest(values))
}
