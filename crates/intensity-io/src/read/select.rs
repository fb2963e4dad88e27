//! Choosing lanes, tiles and cycles.

use std::{ops::RangeInclusive, str::FromStr};

use anyhow::{Context, Error, Result};
use clap::Args;

use crate::tile::TileId;

/// Numbers and ranges, such as `1-4,7`.
#[derive(Clone, Debug)]
pub struct Numbers(Vec<RangeInclusive<u32>>);

impl FromStr for Numbers {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
        };
        let ranges: Option<_> = text.split(',').map(range).collect();
        ranges.map(Self).context("expected numbers and rising ranges, such as 1-4,7")
    }
}

/// The part of a run to read.
#[derive(Args, Clone, Debug, Default)]
pub struct Selection {
    /// Read only these lanes, such as 1,3-4
    #[arg(long, visible_alias = "lane", value_name = "LIST")]
    lanes: Option<Numbers>,

    /// Read only these tiles, such as 1101-1114,2101
    #[arg(long, visible_alias = "tile", value_name = "LIST")]
    tiles: Option<Numbers>,

    /// Read only these cycles, such as 1-50
    #[arg(long, value_name = "LIST")]
    cycles: Option<Numbers>,
}

impl Selection {
    pub fn has_tile(&self, id: TileId) -> bool {
        allows(&self.lanes, id.lane) && allows(&self.tiles, id.tile)
    }

    pub fn has_cycle(&self, number: usize) -> bool {
        allows(&self.cycles, number as u32)
    }

    /// The first and last cycle asked for, if any were.
    pub fn cycle_span(&self) -> Option<RangeInclusive<usize>> {
        let ranges = self.cycles.as_ref()?.0.iter();
        let first = ranges.clone().map(|range| *range.start()).min()?.max(1);
        Some(first as usize..=ranges.map(|range| *range.end()).max()? as usize)
    }
}

fn allows(numbers: &Option<Numbers>, number: u32) -> bool {
    numbers.as_ref().is_none_or(|numbers| numbers.0.iter().any(|range| range.contains(&number)))
}
