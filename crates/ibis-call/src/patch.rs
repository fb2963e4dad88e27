//! Tiles are called in patches, each small enough to stay in cache and to have even light.

use std::sync::Arc;

use intensity_io::{
    maths::{
        lanes::LANES,
        neighbours::{Grid, bounds},
    },
    optics::{Blocks, EMPTY},
    tile::Tile,
};
use ngs_core::{pipeline::Weigh, seed};

const MOST_CLUSTERS: usize = 12_000;
const FEWEST_TO_ADAPT: usize = 200;
/// Clusters up to this many mean spacings apart may spill light on each other.
pub const REACH: f32 = 1.6;

/// Part of a tile.
#[derive(Clone)]
pub struct Area {
    pub tile: Arc<Tile>,
    /// The clusters to call, then those around them whose light may reach them.
    members: Vec<u32>,
    own: usize,
    pub is_last: bool,
}

/// An area's clusters, dealt into blocks. A slot is one lane of one block.
pub struct Patch {
    pub tile: Arc<Tile>,
    /// The cluster in each slot, or [`EMPTY`].
    pub clusters: Vec<u32>,
    /// Whether each slot's cluster is this patch's to call.
    is_own: Vec<bool>,
    /// For each block, the fold of all its clusters. Whatever calls a fold never saw that fold's labels.
    pub folds: Vec<usize>,
}

impl Weigh for Area {
    fn bytes(&self) -> usize {
        self.members.len() * self.tile.cycles.len() * 8
    }
}

/// The side of the square that holds one cluster on average.
pub fn spacing(positions: &[[f32; 2]]) -> f32 {
    let [low, high] = bounds(positions);
    ((high[0] - low[0]) * (high[1] - low[1]) / positions.len() as f32).sqrt()
}

impl Area {
    /// Halves a tile along its longer side until the parts are small enough.
    pub fn split(tile: Arc<Tile>) -> Vec<Self> {
        let count = tile.layout.clusters;
        let margin = tile.layout.positions.as_deref().map_or(0.0, |positions| REACH * spacing(positions));
        let mut areas = Vec::new();
        let mut waiting =
            vec![Self { tile, members: (0..count as u32).collect(), own: count, is_last: false }];
        while let Some(area) = waiting.pop() {
            if area.own > MOST_CLUSTERS {
                waiting.extend(area.halves(margin).into_iter().rev());
            } else if area.own > 0 {
                areas.push(Self { is_last: waiting.is_empty(), ..area });
            }
        }
        areas
    }

    /// The number of clusters that it calls.
    pub fn len(&self) -> usize {
        self.own
    }

    fn halves(mut self, margin: f32) -> [Self; 2] {
        let (tile, half) = (&self.tile, self.own / 2);
        let part = |members: Vec<u32>, own| Self { tile: tile.clone(), members, own, is_last: false };
        let Some(positions) = &tile.layout.positions else {
            return [&self.members[..half], &self.members[half..]].map(|own| part(own.to_vec(), own.len()));
        };
        let (own, around) = self.members.split_at_mut(self.own);
        let [low, high] = bounds(&own.iter().map(|&cluster| positions[cluster as usize]).collect::<Vec<_>>());
        let axis = usize::from(high[1] - low[1] > high[0] - low[0]);
        let at = |cluster: u32| positions[cluster as usize][axis];
        let (_, &mut middle, _) =
            own.select_nth_unstable_by(half, |&a, &b| at(a).total_cmp(&at(b)).then(a.cmp(&b)));
        let (lower, upper) = own.split_at(half);
        [(lower, upper, 1.0), (upper, lower, -1.0)].map(|(own, other, side)| {
            let near =
                other.iter().chain(&*around).filter(|&&cluster| side * (at(cluster) - at(middle)) < margin);
            let mut members: Vec<u32> = own.iter().chain(near.take(own.len())).copied().collect();
            // The order that selection leaves is the library's own, and must not reach the calls.
            members[..own.len()].sort_unstable();
            members[own.len()..].sort_unstable();
            part(members, own.len())
        })
    }
}

impl Patch {
    /// The lanes of a block come from eight distant strips, so that neighbours are never called at
    /// the same moment, and each can use the other's newest calls.
    pub fn new(area: &Area, folds: usize) -> Self {
        let (tile, members) = (area.tile.clone(), &area.members);
        let order = match &tile.layout.positions {
            Some(all) => {
                let positions: Vec<[f32; 2]> = members.iter().map(|&cluster| all[cluster as usize]).collect();
                Grid::new(&positions, REACH * spacing(&positions)).order().to_vec()
            }
            None => (0..members.len() as u32).collect(),
        };
        let mut by_fold = vec![Vec::new(); folds];
        for member in order.into_iter().map(|member| member as usize) {
            by_fold[fold_of(members[member], folds)].push(member);
        }
        let mut patch = Self { tile, clusters: Vec::new(), is_own: Vec::new(), folds: Vec::new() };
        for step in 0..members.len().div_ceil(LANES) {
            for (fold, dealt) in by_fold.iter().enumerate().filter(|(_, dealt)| step * LANES < dealt.len()) {
                patch.folds.push(fold);
                for member in (0..LANES).map(|lane| dealt.get(lane * dealt.len().div_ceil(LANES) + step)) {
                    patch.clusters.push(member.map_or(EMPTY, |&member| members[member]));
                    patch.is_own.push(member.is_some_and(|&member| member < area.own));
                }
            }
        }
        patch
    }

    /// The raw intensities.
    pub fn light(&self) -> Blocks {
        Blocks::gather(&self.tile, &self.clusters)
    }

    /// The lanes of a block whose clusters are this patch's to call.
    pub fn own_lanes(&self, block: usize) -> impl Iterator<Item = usize> {
        (0..LANES).filter(move |lane| self.is_own[block * LANES + lane])
    }

    /// Whether it has enough clusters to improve on a model's estimates.
    pub fn can_adapt(&self) -> bool {
        self.is_own.iter().filter(|&&is_own| is_own).count() >= FEWEST_TO_ADAPT
    }
}

/// Depends on nothing but a cluster's place in its tile, so it holds however the tile is called again.
fn fold_of(cluster: u32, folds: usize) -> usize {
    (seed::hash(0, &cluster.to_le_bytes()) % folds as u64) as usize
}
