//! A tile: the light of every cluster in one field of view, over all cycles.

mod structure;
mod values;

use std::fmt;

use anyhow::{Result, ensure};
use ngs_core::pipeline::Weigh;
use serde::{Deserialize, Serialize};

pub(crate) use self::values::{Encoding, push_decimal};
pub use self::{
    structure::{ReadStructure, Role, Segment},
    values::Values,
};

/// One channel a base, in the order A, C, G, T.
pub const CHANNELS: usize = 4;
/// The most cycles in a tile.
pub const MOST_CYCLES: usize = 2_000;
/// The most clusters in a tile.
pub const MOST_CLUSTERS: usize = 20_000_000;

/// What read names say about the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The instrument's name.
    pub instrument: String,
    /// The run's number on that instrument.
    pub number: u32,
    /// The flow cell's name.
    pub flow_cell: String,
}

impl Run {
    /// Replaces whatever would break a read name.
    pub fn new(instrument: &str, number: u32, flow_cell: &str) -> Self {
        let clean = |name: &str| {
            let name = name.trim().replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_");
            if name.is_empty() { "unknown".to_owned() } else { name[..name.len().min(64)].to_owned() }
        };
        Self { instrument: clean(instrument), number, flow_cell: clean(flow_cell) }
    }
}

impl Default for Run {
    fn default() -> Self {
        Self::new("", 0, "")
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.instrument, self.number, self.flow_cell)
    }
}

/// Where a tile lies on the flow cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TileId {
    /// The lane, from 1.
    pub lane: u32,
    /// The tile's number in its lane.
    pub tile: u32,
}

impl fmt::Display for TileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lane {} tile {}", self.lane, self.tile)
    }
}

/// All that is known of a tile besides its light.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The run that it belongs to.
    pub run: Run,
    /// Its lane and number.
    pub id: TileId,
    /// What each cycle reads.
    pub structure: ReadStructure,
    /// The number of clusters.
    pub clusters: usize,
    /// Each cluster's x and y, as the source gave them.
    pub positions: Option<Vec<[f32; 2]>>,
    /// Whether each cluster passed the instrument's filter.
    pub passed: Option<Vec<bool>>,
    /// Each cluster's name, where a table gave them.
    pub names: Option<Vec<String>>,
}

/// The light of one cycle.
#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    /// Its number in the run, from 1.
    pub number: u16,
    /// Every cluster's A, then every cluster's C, and so on.
    pub values: Values,
}

/// The intensities of one tile. A cluster whose four channels are all zero was not seen in that cycle.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    /// Its clusters and reads.
    pub layout: Layout,
    /// Its light.
    pub cycles: Vec<Cycle>,
}

impl Layout {
    /// A tile of one template read, with nothing known of its clusters.
    pub fn plain(id: TileId, clusters: usize, cycles: usize) -> Self {
        let structure = ReadStructure::single(cycles);
        Self { run: Run::default(), id, structure, clusters, positions: None, passed: None, names: None }
    }

    /// Each cluster's x and y as read names spell them. Whole numbers stand as they are; pixels with
    /// fractions become `10 x + 1000`, as in Illumina's software. Without positions, y counts clusters.
    pub fn name_coordinates(&self) -> Vec<[i32; 2]> {
        let Some(positions) = &self.positions else {
            return (1..=self.clusters as i32).map(|place| [0, place]).collect();
        };
        let are_whole = positions.as_flattened().iter().all(|value| value.fract() == 0.0);
        let spell = |value: f32| if are_whole { value } else { (10.0 * value + 1000.0).round() } as i32;
        positions.iter().map(|position| position.map(spell)).collect()
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_size(self.clusters, self.structure.cycles())?;
        let Run { instrument, number, flow_cell } = &self.run;
        ensure!(
            self.run == Run::new(instrument, *number, flow_cell),
            "its run's name would break a read's name"
        );
        let lengths = [
            self.positions.as_ref().map(Vec::len),
            self.passed.as_ref().map(Vec::len),
            self.names.as_ref().map(Vec::len),
        ];
        ensure!(
            lengths.into_iter().flatten().all(|length| length == self.clusters),
            "its lists differ in length"
        );
        let are_finite = self.positions.iter().flatten().flatten().all(|value| value.is_finite());
        ensure!(are_finite, "a position is not a number");
        Ok(())
    }
}

impl Tile {
    /// Builds a tile from rows that each hold one cluster's cycles, four values a cycle.
    pub fn from_rows(layout: Layout, rows: &[f32]) -> Self {
        // One pass over the rows fills as many cycles as a cache line holds.
        const AT_ONCE: usize = 4;
        let (clusters, count) = (layout.clusters, layout.structure.cycles());
        let mut cycles = Vec::with_capacity(count);
        for first in (0..count).step_by(AT_ONCE) {
            let mut group = vec![vec![0.0; clusters * CHANNELS]; AT_ONCE.min(count - first)];
            for (cluster, row) in rows.as_chunks::<CHANNELS>().0.chunks_exact(count).enumerate() {
                for (values, light) in group.iter_mut().zip(&row[first..]) {
                    (0..CHANNELS).for_each(|channel| values[channel * clusters + cluster] = light[channel]);
                }
            }
            let numbered = group.into_iter().zip(first as u16 + 1..);
            cycles
                .extend(numbered.map(|(values, number)| Cycle { number, values: Values::narrowest(values) }));
        }
        Self { layout, cycles }
    }

    /// One cluster's four channels in one cycle.
    pub fn light(&self, cycle: usize, cluster: usize) -> [f32; CHANNELS] {
        std::array::from_fn(|channel| self.cycles[cycle].values.get(channel * self.layout.clusters + cluster))
    }
}

impl Weigh for Tile {
    fn bytes(&self) -> usize {
        self.cycles.iter().map(|cycle| cycle.values.as_bytes().len()).sum()
    }
}

/// Refuses a tile that is past the stated limits.
pub(crate) fn check_size(clusters: usize, cycles: usize) -> Result<()> {
    ensure!(cycles > 0, "has no cycles");
    ensure!(cycles <= MOST_CYCLES, "{cycles} cycles are over the limit of {MOST_CYCLES}");
    ensure!(clusters <= MOST_CLUSTERS, "{clusters} clusters are over the limit of {MOST_CLUSTERS} a tile");
    Ok(())
}
