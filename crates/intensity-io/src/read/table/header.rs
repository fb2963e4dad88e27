//! What the columns of a table of spots hold, by their names.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{dna, table::Table};

use crate::tile::{CHANNELS, check_size};

/// What [`is_header`] looks for.
pub const EXPECTED: &str = "columns such as c1_A, c1_C, c1_G and c1_T; or cycle, A, C, G and T; or cycle, \
                            channel and intensity";
const NAME: &[&str] = &["spot", "spotid", "cluster", "clusterid", "name", "id", "read", "blob"];
const CYCLE: &[&str] = &["cycle", "round", "cyc"];
const CHANNEL: &[&str] = &["channel", "base"];
const VALUE: &[&str] = &["intensity", "value", "signal"];
const CYCLE_WORDS: &[&str] = &["", "c", "cy", "cyc", "cycle", "r", "round"];
const CHANNEL_WORDS: &[&str] = &["", "ch", "channel", "intensity", "int"];

/// What a row stands for, and the columns of its light.
pub enum Shape {
    /// Each cycle's number, and the columns of its channels.
    Spot(Vec<(usize, [usize; CHANNELS])>),
    Cycle {
        cycle: usize,
        channels: [usize; CHANNELS],
    },
    Value {
        cycle: usize,
        channel: usize,
        value: usize,
    },
}

/// The columns that describe a spot.
pub struct Columns {
    pub run: Option<usize>,
    pub lane: Option<usize>,
    pub tile: Option<usize>,
    pub structure: Option<usize>,
    pub name: Option<usize>,
    pub position: Option<(usize, usize)>,
    pub passed: Option<usize>,
}

pub fn is_header(names: &[String]) -> bool {
    let has = |any: &[&str]| names.iter().any(|name| any.contains(&name.as_str()));
    let has_channels = names.iter().any(|name| channel_of(name).is_some()) || (has(CHANNEL) && has(VALUE));
    (has(CYCLE) && has_channels)
        || names.iter().filter_map(|name| cycle_and_channel(name)).count() >= CHANNELS
}

/// The channel of a name such as `a`, `cha` or `aintensity`.
pub fn channel_of(name: &str) -> Option<usize> {
    let rests = CHANNEL_WORDS.iter().flat_map(|word| [name.strip_prefix(word), name.strip_suffix(word)]);
    rests.flatten().find_map(|rest| ["a", "c", "g", "t"].iter().position(|letter| *letter == rest))
}

/// Reads names such as `c1a`, `cycle01a`, `a1` and `acycle1`.
pub fn cycle_and_channel(name: &str) -> Option<(usize, usize)> {
    let (before, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let channel = match after {
        "" => CYCLE_WORDS.iter().find_map(|word| channel_of(before.strip_suffix(word)?)),
        _ => channel_of(after).filter(|_| CYCLE_WORDS.contains(&before)),
    };
    Some((digits.parse().ok()?, channel?))
}

impl Shape {
    pub fn of(table: &Table) -> Result<Self> {
        let (name, titles) = (table.name(), table.columns());
        let Some(cycle) = table.column(CYCLE)? else {
            return Self::of_spots(titles).with_context(|| name.to_owned());
        };
        if let (Some(channel), Some(value)) = (table.column(CHANNEL)?, table.column(VALUE)?) {
            return Ok(Self::Value { cycle, channel, value });
        }
        let mut channels = [0; CHANNELS];
        for (channel, letter) in dna::BASES.map(char::from).into_iter().enumerate() {
            let mut found = (0..titles.len()).filter(|&column| channel_of(&titles[column]) == Some(channel));
            channels[channel] = found.next().with_context(|| format!("{name}: has no column {letter}"))?;
            ensure!(found.next().is_none(), "{name}: has two columns for {letter}");
        }
        Ok(Self::Cycle { cycle, channels })
    }

    fn of_spots(titles: &[String]) -> Result<Self> {
        let mut cycles: BTreeMap<usize, [Option<usize>; CHANNELS]> = BTreeMap::new();
        for (column, title) in titles.iter().enumerate() {
            let Some((cycle, channel)) = cycle_and_channel(title) else { continue };
            if let Some(other) = cycles.entry(cycle).or_default()[channel].replace(column) {
                bail!("columns '{}' and '{title}' name the same value", titles[other]);
            }
        }
        check_size(0, cycles.len())?;
        let complete = |(cycle, columns): (usize, [Option<usize>; CHANNELS])| {
            if let Some(channel) = columns.iter().position(Option::is_none) {
                bail!("cycle {cycle} has no column for {}", char::from(dna::BASES[channel]));
            }
            Ok((cycle, columns.map(Option::unwrap_or_default)))
        };
        cycles.into_iter().map(complete).collect::<Result<_>>().map(Self::Spot)
    }

    /// The last column that holds light.
    pub fn last_value(&self) -> usize {
        let last = match self {
            Self::Spot(cycles) => cycles.iter().flat_map(|(_, channels)| channels).max(),
            Self::Cycle { channels, .. } => channels.iter().max(),
            Self::Value { value, .. } => Some(value),
        };
        last.copied().unwrap_or(0)
    }
}

impl Columns {
    pub fn of(table: &Table) -> Result<Self> {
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
