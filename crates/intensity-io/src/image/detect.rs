//! Finds spots, and tells apart those that overlap by their different bases.
//!
//! Each round adds a spot wherever the images still show one, then moves all spots to fit better.

use super::{
    FINDING_CYCLES,
    picture::Picture,
    stack::{Footprint, Spots, Stack, dot},
};
use crate::{
    maths::{neighbours::Grid, quantile},
    tile::CHANNELS,
};

const LAYERS: usize = FINDING_CYCLES * CHANNELS;
const ROUNDS: usize = 4;
const SWEEPS: usize = 3;
/// A spot stands this many deviations above what the empty pixels show.
const CLEAR_SPOT: f32 = 4.0;
/// A spot this much dimmer than the typical one is not worth calling.
const DIMMEST: f32 = 0.25;
/// In every cycle, a spot has at least this share of what the typical one has in its dimmest.
const DIMMEST_CYCLE: f32 = 0.08;
/// Near spots whose light correlates this well over the cycles are one, of an irregular shape.
const ALIKE: f32 = 0.85;
/// Spots closer than this many widths cannot be told apart.
const CLOSEST: f32 = 0.8;
/// Spots within this many widths of another get further sweeps, in steps that are made longer.
const CROWDED: f32 = 2.0;
const CROWD_SWEEPS: usize = 12;
const CROWD_STRIDE: f32 = 1.5;
const WIDTHS: (f32, f32) = (0.6, 4.0);

struct Spot {
    footprint: Footprint,
    heights: [f32; LAYERS],
}

impl Spot {
    /// Moves by `stride` times the step that fits `stack` best, and returns the best change of `width`.
    fn nudge(&mut self, stack: &mut Stack<LAYERS>, width: f32, stride: f32) -> f32 {
        let [x, y, widening] = stack.steps(&self.footprint, &self.heights, width);
        let to = [0, 1].map(|axis| {
            let step = (stride * [x, y][axis]).clamp(-0.5 * width, 0.5 * width);
            (self.footprint.centre[axis] + step).clamp(0.0, (stack.size[axis] - 1) as f32)
        });
        stack.add(&self.footprint, &self.heights, 1.0);
        *self = Self { footprint: Footprint::new(to, width, stack.size), heights: [0.0; LAYERS] };
        stack.refit(&self.footprint, &mut self.heights);
        widening
    }

    fn strength(&self) -> f32 {
        self.heights.iter().map(|height| height.max(0.0).powi(2)).sum::<f32>().sqrt()
    }

    /// The brightest channel of its dimmest cycle. Specks and the grain of tissue do not shine in all.
    fn steady_light(&self, layers: usize) -> f32 {
        let tops =
            self.heights[..layers].chunks(CHANNELS).map(|cycle| cycle.iter().fold(0.0, |a, &b| b.max(a)));
        let mut tops: Vec<f32> = tops.collect();
        tops.sort_by(f32::total_cmp);
        // With enough cycles, one may have failed.
        tops[usize::from(tops.len() == FINDING_CYCLES)]
    }
}

/// The pixels that have a fair share of a bright spot's light, row by row.
pub fn lit_pixels(pictures: &[&Picture], threads: usize) -> Spots {
    let (evidence, mut positions) = (balanced(pictures, threads).evidence(WIDTHS.0), Vec::new());
    let least = DIMMEST * evidence.quantile(0.999);
    for (pixel, _) in evidence.pixels.iter().enumerate().filter(|(_, light)| **light > least) {
        positions.push([pixel % evidence.width, pixel / evidence.width].map(|at| at as f32));
    }
    Spots { positions, width: WIDTHS.0 }
}

/// The pictures with all channels on one scale.
fn balanced(pictures: &[&Picture], threads: usize) -> Stack<LAYERS> {
    // A channel may be dark in one cycle, so its scale is the typical one over the cycles.
    let scale = |channel: usize| {
        let tops = pictures.iter().skip(channel).step_by(CHANNELS).map(|picture| picture.quantile(0.998));
        quantile(&mut tops.collect::<Vec<_>>(), 0.5).max(1e-9)
    };
    let scales: Vec<f32> = (0..CHANNELS).map(scale).collect();
    Stack::of(pictures.iter().copied().zip(scales.iter().cycle().map(|scale| 1.0 / scale)), threads)
}

/// The spots in the levelled and registered `pictures` of the first cycles, row by row.
pub fn spots(pictures: &[&Picture], threads: usize) -> Spots {
    let mut search =
        Search { stack: balanced(pictures, threads), spots: Vec::new(), width: 1.2, layers: pictures.len() };
    let mut least = None;
    for round in 0..ROUNDS {
        search.stack.remove_haze(search.width);
        let evidence = search.stack.evidence(search.width);
        // At first a crowded field has no empty pixels, so only its brighter peaks are taken.
        let threshold = match round {
            0 => evidence.quantile(0.5).max(0.25 * evidence.quantile(0.999)),
            _ => *least.insert(search.threshold(&evidence)),
        };
        search.add(&evidence, threshold);
        for sweep in 0..SWEEPS {
            // By then the width is known, and the faint spots of this round are gone.
            if round > 0 && sweep == 1 {
                search.settle_crowds();
            }
            search.sweep();
            search.stack.remove_haze(search.width);
            // Blurring by a spot's own width halves its height.
            search.prune(2.0 * least.unwrap_or(0.0));
        }
    }
    let mut positions = search.positions();
    positions.sort_by(|one, other| one[1].total_cmp(&other[1]).then(one[0].total_cmp(&other[0])));
    Spots { positions, width: search.width }
}

struct Search {
    stack: Stack<LAYERS>,
    spots: Vec<Spot>,
    width: f32,
    layers: usize,
}

impl Search {
    fn threshold(&self, evidence: &Picture) -> f32 {
        let (empty, low) = (evidence.quantile(0.5), evidence.quantile(0.16));
        let typical = quantile(&mut self.spots.iter().map(Spot::strength).collect::<Vec<_>>(), 0.5);
        (empty + CLEAR_SPOT * (empty - low)).max(DIMMEST * typical / 2.0)
    }

    fn add(&mut self, evidence: &Picture, threshold: f32) {
        for (peak, _) in evidence.peaks(threshold) {
            let footprint = Footprint::new(evidence.summit(peak), self.width, self.stack.size);
            let mut spot = Spot { footprint, heights: [0.0; LAYERS] };
            self.stack.refit(&spot.footprint, &mut spot.heights);
            self.spots.push(spot);
        }
        // Visiting spots in the order of their pixels keeps those in the cache.
        self.spots
            .sort_by_key(|spot| (spot.footprint.centre[1] as usize / 8, spot.footprint.centre[0] as usize));
    }

    fn sweep(&mut self) {
        let nudge = |spot: &mut Spot| spot.nudge(&mut self.stack, self.width, 1.0);
        let mut widenings = Vec::from_iter(self.spots.iter_mut().map(nudge));
        self.width = (self.width + quantile(&mut widenings, 0.5).clamp(-0.5, 0.5)).clamp(WIDTHS.0, WIDTHS.1);
    }

    /// Spots that overlap make up for each other's errors, so they need many more steps than the rest.
    fn settle_crowds(&mut self) {
        let (positions, reach) = (self.positions(), CROWDED * self.width);
        let grid = Grid::new(&positions, reach);
        let is_crowded = |&index: &usize| grid.around(index).any(|(_, squared)| squared < reach * reach);
        let crowded = Vec::from_iter((0..positions.len()).filter(is_crowded));
        for _ in 0..CROWD_SWEEPS {
            for &index in &crowded {
                self.spots[index].nudge(&mut self.stack, self.width, CROWD_STRIDE);
            }
        }
    }

    fn positions(&self) -> Vec<[f32; 2]> {
        self.spots.iter().map(|spot| spot.footprint.centre).collect()
    }

    /// Gives back to the images the spots that are too dim, or are a part of a brighter one.
    fn prune(&mut self, least: f32) {
        let positions = self.positions();
        let strengths: Vec<f32> = self.spots.iter().map(Spot::strength).collect();
        let patterns: Vec<_> = self.spots.iter().map(|spot| pattern(&spot.heights, self.layers)).collect();
        let reach = 4.0 * self.width;
        let grid = Grid::new(&positions, reach);
        let is_part = |index: usize, (other, squared): (usize, f32)| {
            let is_alike = squared < reach * reach && dot(&patterns[index], &patterns[other]) > ALIKE;
            (strengths[other], other) > (strengths[index], index)
                && (is_alike || squared < (CLOSEST * self.width).powi(2))
        };
        let steady: Vec<f32> = self.spots.iter().map(|spot| spot.steady_light(self.layers)).collect();
        let least_steady = DIMMEST_CYCLE * typical(steady.clone());
        let mut are_kept = (0..positions.len()).map(|index| {
            strengths[index] > least
                && steady[index] >= least_steady
                && !grid.around(index).any(|near| is_part(index, near))
        });
        self.spots.retain(|spot| {
            let is_kept = are_kept.next() == Some(true);
            if !is_kept {
                self.stack.add(&spot.footprint, &spot.heights, 1.0);
            }
            is_kept
        });
    }
}

/// The value of the spot that halves the summed light, which any number of faint ones hardly moves.
fn typical(mut lights: Vec<f32>) -> f32 {
    lights.sort_by(f32::total_cmp);
    let mut rest = lights.iter().sum::<f32>() / 2.0;
    let halves = |&light: &f32| {
        rest -= light;
        rest <= 0.0
    };
    lights.into_iter().find(halves).unwrap_or(0.0)
}

/// The first `layers` heights around their mean, at a length of one.
fn pattern(heights: &[f32; LAYERS], layers: usize) -> [f32; LAYERS] {
    let mean = heights.iter().sum::<f32>() / layers as f32;
    let centred = std::array::from_fn(|layer| if layer < layers { heights[layer] - mean } else { 0.0 });
    let length = dot(&centred, &centred).sqrt().max(f32::MIN_POSITIVE);
    centred.map(|height| height / length)
}
