//! A line of text for each cluster of a tile, spelled on several threads.

use std::{io::Write, ops::Range};

use anyhow::Result;
use ngs_core::{io::Output, pipeline};

use crate::tile::Tile;

/// The clusters that one thread takes at a time have about this many cycles in all.
const CYCLES_AT_A_TIME: usize = 1 << 14;

/// `spell` appends a cluster's line, without its end.
pub fn write_lines(
    tile: &Tile,
    threads: usize,
    output: &mut Output,
    spell: impl Fn(usize, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    let (count, step) = (tile.layout.clusters, CYCLES_AT_A_TIME / tile.cycles.len().max(1));
    let parts = (0..count).step_by(step).map(|start| Ok(start..count.min(start + step)));
    let spell_part = |clusters: Range<usize>| {
        let mut lines = Vec::new();
        for cluster in clusters {
            spell(cluster, &mut lines)?;
            lines.push(b'\n');
        }
        Ok(lines)
    };
    pipeline::run(threads, parts, spell_part, |lines| Ok(output.write_all(&lines)?))
}
