//! The light that clusters spill on their neighbours: learning how much, and taking it away.

use intensity_io::{
    maths::{
        lanes::{LANES, Lanes, Quad},
        neighbours::Grid,
        regression::Moments,
    },
    optics::{Blocks, EMPTY},
};
use multiversion::multiversion;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::patch::{Patch, REACH, spacing};

const KNOTS: usize = 12;
const MOST_NEIGHBOURS: usize = 16;
/// A smaller share of a neighbour's light is lost in the noise.
const NEGLIGIBLE: f32 = 0.01;
const SAMPLED_BLOCKS: usize = 128;

/// The share of a cluster's light that is seen at each distance: the shape of a spot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spot {
    /// The distance between knots, in the unit of the positions.
    pub step: f32,
    /// The share at each knot, from distance zero.
    pub shares: [f32; KNOTS],
}

struct Neighbour {
    slot: u32,
    distance: f32,
    share: f32,
}

/// The neighbours in a patch, and the latest estimate of each one's own light.
pub struct Spill {
    /// Nearest first.
    neighbours: Vec<Neighbour>,
    starts: Vec<usize>,
    reach: f32,
    /// For each slot, four values a cycle, in whole vectors.
    signals: Vec<Lanes>,
    width: usize,
    sum: Vec<Lanes>,
}

impl Spot {
    /// The knot below `distance`, and how far it is on to the next.
    fn place(&self, distance: f32) -> (usize, f32) {
        let place = distance / self.step;
        (place as usize, place.fract())
    }

    pub fn share(&self, distance: f32) -> f32 {
        let (knot, on) = self.place(distance);
        let at = |knot: usize| self.shares.get(knot).copied().unwrap_or(0.0);
        if knot < KNOTS && self.step > 0.0 { at(knot) * (1.0 - on) + at(knot + 1) * on } else { 0.0 }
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
            let near =
                grid.around(index).take(32 * MOST_NEIGHBOURS).filter(|&(_, squared)| squared < reach * reach);
            neighbours.extend(near.map(|(other, squared)| Neighbour {
                slot: slots[other] as u32,
                distance: squared.sqrt(),
                share: 0.0,
            }));
            neighbours[start..]
                .sort_unstable_by_key(|neighbour| (neighbour.distance.to_bits(), neighbour.slot));
            neighbours.truncate(start + MOST_NEIGHBOURS);
        }
        starts.resize(patch.clusters.len() + 1, neighbours.len());
        let width = patch.tile.cycles.len().div_ceil(2);
        let signals = vec![Lanes::ZERO; patch.clusters.len() * width];
        Some(Self { neighbours, starts, reach, signals, width, sum: vec![Lanes::ZERO; width] })
    }

    /// Sets each neighbour's share, and says whether any matters.
    pub fn set_spot(&mut self, spot: &Spot) -> bool {
        self.neighbours.iter_mut().for_each(|neighbour| neighbour.share = spot.share(neighbour.distance));
        self.neighbours.iter().any(|neighbour| neighbour.share > NEGLIGIBLE)
    }

    /// Records the light that a block's calls stand for.
    pub fn set_signal(&mut self, block: usize, signal: &[Quad]) {
        let rows = self.signals[block * LANES * self.width..].chunks_exact_mut(self.width);
        rows.take(LANES).enumerate().for_each(|(lane, row)| copy_lane(signal, lane, row));
    }

    /// Takes the neighbours' light out of a block's.
    pub fn subtract(&mut self, block: usize, light: &mut [Quad]) {
        subtract(self, block, light);
    }

    /// Regresses the light that clusters' own calls leave unexplained on their neighbours' signal.
    pub fn fit(&self, light: &Blocks) -> Spot {
        let mut spot = Spot { step: self.reach / KNOTS as f32, ..Spot::default() };
        let slots = || light.sample(SAMPLED_BLOCKS).flat_map(|block| block * LANES..(block + 1) * LANES);
        // What all clusters have in common, as amplicons do, cannot be told from their own light.
        let mut usual = vec![Lanes::ZERO; self.width];
        slots().for_each(|slot| add_row(&mut usual, self.signal(slot), 1.0));
        let mut sums = DMatrix::zeros(KNOTS + 1, KNOTS + 1);
        let (mut rest, mut row, mut count) = (usual.clone(), usual.clone(), 0.0);
        let usual_square = row_dot(&usual, &usual).max(f32::MIN_POSITIVE);
        for slot in slots().filter(|&slot| !self.near(slot).is_empty()) {
            copy_lane(light.block(slot / LANES), slot % LANES, &mut rest);
            add_row(&mut rest, self.signal(slot), -1.0);
            // Neighbours' bases are all but independent, so only each one's own square counts.
            for neighbour in self.near(slot) {
                row.copy_from_slice(self.signal(neighbour.slot as usize));
                let common = row_dot(&row, &usual) / usual_square;
                add_row(&mut row, &usual, -common);
                let (knot, on) = spot.place(neighbour.distance);
                let hats = [(knot, 1.0 - on), (knot + 1, on)].into_iter().filter(|&(knot, _)| knot < KNOTS);
                let (square, product) = (row_dot(&row, &row), row_dot(&row, &rest));
                for (first, weight) in hats.clone() {
                    sums[(first, KNOTS)] += f64::from(weight * product);
                    hats.clone().for_each(|(second, other)| {
                        sums[(first, second)] += f64::from(weight * other * square)
                    });
                }
            }
            count += 1.0;
        }
        let _ = count;
        let weights = DVector::from_fn(KNOTS, |knot, _| sums[(knot, knot)]);
        let shares = Moments(sums).solve(&DMatrix::zeros(KNOTS, 1), |_| 1.0);
        // A spot never brightens outwards, which also fills in distances at which no pair lies.
        let mut outer = 0.0_f64;
        for knot in (0..KNOTS).rev() {
            let is_clear = shares[knot] * weights[knot].sqrt() > 2.0;
            outer = if is_clear { shares[knot].clamp(outer, 1.0) } else { outer };
            spot.shares[knot] = outer as f32;
        }
        spot
    }

    fn near(&self, slot: usize) -> &[Neighbour] {
        &self.neighbours[self.starts[slot]..self.starts[slot + 1]]
    }

    fn signal(&self, slot: usize) -> &[Lanes] {
        &self.signals[slot * self.width..][..self.width]
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn subtract(spill: &mut Spill, block: usize, light: &mut [Quad]) {
    let mut sum = std::mem::take(&mut spill.sum);
    for lane in 0..LANES {
        sum.fill(Lanes::ZERO);
        for neighbour in
            spill.near(block * LANES + lane).iter().take_while(|neighbour| neighbour.share > NEGLIGIBLE)
        {
            for (sum, &signal) in sum.iter_mut().zip(spill.signal(neighbour.slot as usize)) {
                *sum += signal * neighbour.share;
            }
        }
        for (quads, sum) in light.chunks_mut(2).zip(&sum) {
            quads.as_flattened_mut().iter_mut().zip(sum.0).for_each(|(light, spilt)| light.0[lane] -= spilt);
        }
    }
    spill.sum = sum;
}

fn copy_lane(quads: &[Quad], lane: usize, row: &mut [Lanes]) {
    for (row, quads) in row.iter_mut().zip(quads.chunks(2)) {
        row.0.iter_mut().zip(quads.as_flattened()).for_each(|(to, from)| *to = from.0[lane]);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add_row(sums: &mut [Lanes], row: &[Lanes], factor: f32) {
    sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += value * factor);
}

#[multiversion(targets("x86_64+avx2"))]
fn row_dot(first: &[Lanes], second: &[Lanes]) -> f32 {
    first.iter().zip(second).fold(Lanes::ZERO, |sum, (&a, &b)| sum + a * b).sum() as f32
}
