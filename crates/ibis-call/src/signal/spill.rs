//! The light that clusters spill on their neighbours: learning how much, and taking it away.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use intensity_io::{
    maths::{
        lanes::{LANES, Lanes, Quad},
        neighbours::Grid,
        regression::Moments,
    },
    optics::{Blocks, EMPTY},
};
use multiversion::multiversion;
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};
use wide::f32x4;

use crate::patch::{Patch, REACH, spacing};

const KNOTS: usize = 12;
const MOST_NEIGHBOURS: usize = 16;
/// A smaller share of a neighbour's light is lost in the noise.
const NEGLIGIBLE: f32 = 0.01;
/// Pairs that vary less than this are not fitted one by one.
const LEAST_VARIETY: f32 = 0.005;
const SAMPLED_BLOCKS: usize = 96;

/// The share of a cluster's light that is seen at each distance: the shape of a spot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spot {
    /// The distance between knots, in the unit of the positions.
    step: f32,
    /// The share at each knot, from distance zero.
    shares: [f32; KNOTS],
    /// The variance of pairs about that share, over its square: spots differ, and positions are rough.
    pub variety: f32,
}

struct Neighbour {
    slot: u32,
    distance: f32,
    /// What the spot's shape promises.
    usual: f32,
    /// What this pair has shown.
    share: f32,
}

/// Four values a cycle for each of some clusters, each cluster's in a row of whole vectors.
struct Rows {
    width: usize,
    values: Vec<Lanes>,
}

/// The neighbours in a patch, and the latest estimate of each one's own light.
pub struct Spill {
    /// Nearest first.
    neighbours: Vec<Neighbour>,
    starts: Vec<usize>,
    reach: f32,
    variety: f32,
    signals: Rows,
    /// For the clusters of one block.
    scratch: Rows,
}

impl Spot {
    /// The knots on each side of `distance`, and the weight of each.
    fn knots(&self, distance: f32) -> impl Iterator<Item = (usize, f32)> + Clone + use<> {
        let place = (distance / self.step).min(KNOTS as f32);
        let (knot, on) = (place as usize, place - (place as usize) as f32);
        [(knot, 1.0 - on), (knot + 1, on)].into_iter().filter(|&(knot, _)| knot < KNOTS)
    }

    fn share(&self, distance: f32) -> f32 {
        self.knots(distance).map(|(knot, weight)| self.shares[knot] * weight).sum()
    }
}

impl Spill {
    /// None if the patch has no positions to go by.
    pub fn new(patch: &Patch) -> Option<Self> {
        let all = patch.tile.layout.positions.as_ref()?;
        let slots: Vec<usize> =
            (0..patch.clusters.len()).filter(|&slot| patch.clusters[slot] != EMPTY).collect();
        let positions: Vec<[f32; 2]> = slots.iter().map(|&slot| all[patch.clusters[slot] as usize]).collect();
        let reach = Some(REACH * spacing(&positions)).filter(|reach| reach.is_normal())?;
        let grid = Grid::new(&positions, reach);
        let (mut neighbours, mut starts) = (Vec::new(), Vec::new());
        for (index, &slot) in slots.iter().enumerate() {
            let start = neighbours.len();
            starts.resize(slot + 1, start);
            grid.around(index)
                .take(32 * MOST_NEIGHBOURS)
                .filter(|&(_, squared)| squared < reach * reach)
                .for_each(|(other, squared)| {
                    neighbours.push(Neighbour {
                        slot: slots[other] as u32,
                        distance: squared.sqrt(),
                        usual: 0.0,
                        share: 0.0,
                    });
                });
            neighbours[start..]
                .sort_unstable_by_key(|near| u64::from(near.distance.to_bits()) << 32 | u64::from(near.slot));
            neighbours.truncate(start + MOST_NEIGHBOURS);
        }
        starts.resize(patch.clusters.len() + 1, neighbours.len());
        let [signals, scratch] =
            [patch.clusters.len(), LANES].map(|rows| Rows::new(rows, patch.tile.cycles.len()));
        Some(Self { neighbours, starts, reach, variety: 0.0, signals, scratch })
    }

    /// Sets each neighbour's share, and says whether any matters.
    pub fn set_spot(&mut self, spot: &Spot) -> bool {
        for neighbour in &mut self.neighbours {
            neighbour.usual = spot.share(neighbour.distance);
            neighbour.share = neighbour.usual;
        }
        self.variety = spot.variety;
        self.neighbours.iter().any(|neighbour| neighbour.usual > NEGLIGIBLE)
    }

    /// Whether pairs differ enough from the spot's shape to be worth fitting one by one.
    pub fn has_variety(&self) -> bool {
        self.variety > LEAST_VARIETY
    }

    /// Records the light that a block's calls stand for.
    pub fn set_signal(&mut self, block: usize, signal: &[Quad]) {
        self.signals.set_block(block, signal);
    }

    /// Fills `clean` with a block's `light` less its neighbours'.
    pub fn subtract(&mut self, block: usize, light: &[Quad], clean: &mut [Quad]) {
        for (lane, slot) in (block * LANES..).take(LANES).enumerate() {
            let near = &self.neighbours[self.starts[slot]..self.starts[slot + 1]];
            add_up(near, &self.signals, self.scratch.row_mut(lane));
        }
        for half in 0..2 {
            let rows = [0, 1, 2, 3].map(|lane| cast_slice::<_, f32x4>(self.scratch.row(4 * half + lane)));
            for (cycle, (light, clean)) in light.iter().zip(clean.iter_mut()).enumerate() {
                let spilt =
                    f32x4::transpose([rows[0][cycle], rows[1][cycle], rows[2][cycle], rows[3][cycle]]);
                let (light, clean): (&[f32x4], &mut [f32x4]) = (cast_slice(light), cast_slice_mut(clean));
                (0..4).for_each(|channel| {
                    clean[2 * channel + half] = light[2 * channel + half] - spilt[channel]
                });
            }
        }
    }

    /// Moves the shares of a block's neighbours towards what its `unexplained` light shows of them.
    pub fn fit_pairs(&mut self, block: usize, unexplained: &[Quad]) {
        self.scratch.set_block(0, unexplained);
        for (lane, slot) in (block * LANES..).take(LANES).enumerate() {
            let rest = self.scratch.row(lane);
            let noise = products(rest, rest)[0] / (3 * unexplained.len()) as f32;
            let near = &mut self.neighbours[self.starts[slot]..self.starts[slot + 1]];
            for neighbour in near.iter_mut().take_while(|neighbour| neighbour.usual > 3.0 * NEGLIGIBLE) {
                let [product, square] = products(rest, self.signals.row(neighbour.slot as usize));
                let caution = 2.0 * noise / (self.variety * neighbour.usual * neighbour.usual) + 1e-6;
                let step = (product + caution * (neighbour.usual - neighbour.share)) / (square + caution);
                neighbour.share = (neighbour.share + step).clamp(0.0, 1.0);
            }
        }
    }

    /// Regresses the light that clusters' own calls leave unexplained on their neighbours' signal.
    pub fn fit(&mut self, light: &Blocks) -> Spot {
        let mut spot = Spot { step: self.reach / KNOTS as f32, ..Spot::default() };
        let pairs = self.sample_pairs(light);
        let mut sums = DMatrix::zeros(KNOTS + 1, KNOTS + 1);
        // Neighbours' bases are all but independent, so only each one's own square counts.
        for pair in &pairs {
            for (knot, weight) in spot.knots(pair.distance) {
                sums[(knot, KNOTS)] += f64::from(weight * pair.product);
                spot.knots(pair.distance)
                    .for_each(|(next, other)| sums[(knot, next)] += f64::from(weight * other * pair.square));
            }
        }
        let evidence = sums.diagonal();
        let shares = Moments(sums).solve(&DMatrix::zeros(KNOTS, 1), |_| 1.0);
        // A spot never brightens outwards, which also fills in distances at which no pair lies.
        let mut outer = 0.0_f64;
        for knot in (0..KNOTS).rev() {
            let is_clear = shares[knot] * evidence[knot].sqrt() > 2.0;
            outer = if is_clear { shares[knot].clamp(outer, 1.0) } else { outer };
            spot.shares[knot] = outer as f32;
        }
        let (mut excess, mut promised) = (0.0, 1.0);
        for pair in pairs.iter().filter(|pair| pair.square > 0.0) {
            let usual = spot.share(pair.distance);
            if usual > 0.1 {
                excess += (pair.product - usual * pair.square).powi(2) / pair.square - pair.noise;
                promised += usual * usual * pair.square;
            }
        }
        spot.variety = (excess / promised).clamp(0.0, 0.5);
        spot
    }

    fn sample_pairs(&mut self, light: &Blocks) -> Vec<Pair> {
        // What all clusters have in common, as amplicons do, cannot be told from their own light.
        let mut common = vec![Lanes::ZERO; self.signals.width];
        for slot in light.sample(SAMPLED_BLOCKS).flat_map(|block| block * LANES..(block + 1) * LANES) {
            add_row(&mut common, self.signals.row(slot), 1.0);
        }
        let (common_square, mut pairs) = (products(&common, &common)[0].max(f32::MIN_POSITIVE), Vec::new());
        for block in light.sample(SAMPLED_BLOCKS) {
            self.scratch.set_block(0, light.block(block));
            for (lane, slot) in (block * LANES..).take(LANES).enumerate() {
                let rest = self.scratch.row_mut(lane);
                add_row(rest, self.signals.row(slot), -1.0);
                let shared = products(rest, &common)[0] / common_square;
                add_row(rest, &common, -shared);
                let (all, first) = (products(rest, rest)[0], pairs.len());
                for neighbour in &self.neighbours[self.starts[slot]..self.starts[slot + 1]] {
                    let signal = self.signals.row(neighbour.slot as usize);
                    let [product, square] = products(rest, signal);
                    let square = (square - products(&common, signal)[0].powi(2) / common_square).max(0.0);
                    let noise = (all - product * product / square.max(1e-6)) / (3 * light.cycles()) as f32;
                    pairs.push(Pair { distance: neighbour.distance, product, square, noise });
                }
                // One speck of dust must not outweigh the rest.
                if all > 10.0 * light.cycles() as f32 {
                    pairs.truncate(first);
                }
            }
        }
        pairs
    }
}

/// A cluster's unexplained light against one neighbour's signal.
struct Pair {
    distance: f32,
    product: f32,
    square: f32,
    noise: f32,
}

impl Rows {
    fn new(rows: usize, cycles: usize) -> Self {
        let width = cycles.div_ceil(2);
        Self { width, values: bytemuck::zeroed_vec(rows * width) }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[Lanes] {
        &self.values[row * self.width..][..self.width]
    }

    fn row_mut(&mut self, row: usize) -> &mut [Lanes] {
        &mut self.values[row * self.width..][..self.width]
    }

    /// Fills eight rows from the lanes of a block.
    fn set_block(&mut self, block: usize, quads: &[Quad]) {
        let length = 2 * self.width;
        let rows: &mut [f32x4] =
            cast_slice_mut(&mut self.values[block * LANES * self.width..][..LANES * self.width]);
        for (cycle, &quad) in quads.iter().enumerate() {
            let [a, c, g, t]: [[f32x4; 2]; 4] = cast(quad);
            for half in 0..2 {
                for (lane, values) in
                    f32x4::transpose([a[half], c[half], g[half], t[half]]).into_iter().enumerate()
                {
                    rows[(4 * half + lane) * length + cycle] = values;
                }
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add_up(near: &[Neighbour], signals: &Rows, sums: &mut [Lanes]) {
    sums.fill(Lanes::ZERO);
    for neighbour in near.iter().take_while(|neighbour| neighbour.usual > NEGLIGIBLE) {
        for (sum, &signal) in sums.iter_mut().zip(signals.row(neighbour.slot as usize)) {
            *sum += signal * neighbour.share;
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add_row(sums: &mut [Lanes], row: &[Lanes], factor: f32) {
    sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += value * factor);
}

/// The products of `second` with `first`, and with itself.
#[multiversion(targets("x86_64+avx2"))]
fn products(first: &[Lanes], second: &[Lanes]) -> [f32; 2] {
    let (mut product, mut square) = (Lanes::ZERO, Lanes::ZERO);
    for (&first, &second) in first.iter().zip(second) {
        product += first * second;
        square += second * second;
    }
    [product.sum() as f32, square.sum() as f32]
}
