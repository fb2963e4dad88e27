//! Intensities laid out for vector instructions.

use crate::{
    maths::lanes::{LANES, Lanes, Quad, brightest, each, largest},
    tile::Tile,
};

/// Marks a lane that holds no cluster.
pub const EMPTY: u32 = u32::MAX;

/// Four numbers for every cycle of blocks of eight clusters: light, or the chances of each base.
#[derive(Clone, Debug)]
pub struct Blocks {
    cycles: usize,
    quads: Vec<Quad>,
}

impl Blocks {
    /// Zero throughout.
    pub fn new(blocks: usize, cycles: usize) -> Self {
        Self { cycles, quads: bytemuck::zeroed_vec(blocks * cycles) }
    }

    /// The raw light of `clusters`, eight to a block. [`EMPTY`] lanes are dark.
    pub fn gather(tile: &Tile, clusters: &[u32]) -> Self {
        let mut light = Self::new(clusters.len().div_ceil(LANES), tile.cycles.len());
        let lanes = clusters.iter().zip(0..).filter(|(cluster, _)| **cluster != EMPTY);
        let mut moves = Vec::from_iter(lanes.map(|(&cluster, lane)| [cluster, lane]));
        // A tile is too large for the cache, and is read far faster in its own order.
        moves.sort_unstable();
        let mut values = vec![Lanes::ZERO.0; light.len()];
        for (cycle, source) in tile.cycles.iter().enumerate() {
            for channel in 0..4 {
                source.values.gather(channel * tile.layout.clusters, &moves, values.as_flattened_mut());
                light
                    .iter_mut()
                    .zip(&values)
                    .for_each(|(block, &values)| block[cycle][channel] = Lanes(values));
            }
        }
        light
    }

    /// The number of blocks.
    pub fn len(&self) -> usize {
        self.quads.len() / self.cycles
    }

    /// Whether there are no blocks.
    pub fn is_empty(&self) -> bool {
        self.quads.is_empty()
    }

    /// The number of cycles.
    pub fn cycles(&self) -> usize {
        self.cycles
    }

    /// The cycles of one block.
    #[inline]
    pub fn block(&self, block: usize) -> &[Quad] {
        &self.quads[block * self.cycles..][..self.cycles]
    }

    /// The cycles of one block, to change.
    #[inline]
    pub fn block_mut(&mut self, block: usize) -> &mut [Quad] {
        &mut self.quads[block * self.cycles..][..self.cycles]
    }

    /// Each block, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [Quad]> {
        self.quads.chunks_exact_mut(self.cycles)
    }

    /// The numbers of at most `count` blocks, evenly spread.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        let (all, count) = (self.len(), count.min(self.len()));
        (0..count).map(move |nth| nth * all / count)
    }
}

/// The brightest channel's share of the brightest two: one for a pure cluster, a half for an even mix.
#[inline(always)]
pub fn chastity(corrected: &Quad) -> Lanes {
    let (top, chosen) = (largest(corrected).max(Lanes::splat(1e-9)), brightest(corrected));
    top / (top + largest(&each(|base| corrected[base] * (Lanes::ONE - chosen[base]))))
}

/// One for the clusters that were seen, and zero for those whose four channels are all zero.
#[inline(always)]
pub fn seen(raw: &Quad) -> Lanes {
    let light = (raw[0].map(f32::abs) + raw[1].map(f32::abs)) + (raw[2].map(f32::abs) + raw[3].map(f32::abs));
    light.at_least(Lanes::splat(f32::MIN_POSITIVE))
}
