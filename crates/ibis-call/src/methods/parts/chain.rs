//! Decodes reads whose light is linear in their bases, with Gaussian noise.
//!
//! Matrices of clusters have a row for each, and a column for each cycle and channel or base.

use intensity_io::maths::lanes::{DARK, LANES, Lanes, Quad, each, largest, total, transform};
use multiversion::multiversion;
use nalgebra::DMatrix;

use crate::learn::network::softmax;

/// How the likeliest bases are searched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// Sums over all sequences, exactly for adjacent cycles and by expectation for those further apart.
    Full,
    /// One base at a time from the first, each given the present estimate of all the others.
    Greedy,
}

type Block = [[f32; 4]; 4];

/// A model, in the form that decoding needs.
pub struct Decoder {
    precision: DMatrix<f32>,
    /// Takes light to the evidence for each base.
    filter: DMatrix<f32>,
    /// How the evidence for each base overlaps that for each other.
    gram: DMatrix<f32>,
    /// Each cycle's overlaps with itself, the cycle before, and the cycle after.
    near: Vec<[Block; 3]>,
}

/// What is believed of some clusters.
pub struct Belief {
    pub chances: DMatrix<f32>,
    pub brightness: Vec<f32>,
}

impl Decoder {
    /// `response` has a row for each value of light and a column for each base.
    pub fn new(response: &DMatrix<f64>, precision: &DMatrix<f64>) -> Self {
        let filter = precision * response;
        let (gram, cycles) = ((response.transpose() * &filter).cast::<f32>(), response.ncols() / 4);
        let block = |cycle: usize, other: usize| -> Block {
            if other < cycles {
                gram.fixed_view::<4, 4>(4 * other, 4 * cycle).into_owned().into()
            } else {
                Block::default()
            }
        };
        let near = (0..cycles)
            .map(|cycle| [cycle, cycle.wrapping_sub(1), cycle + 1].map(|other| block(cycle, other)));
        Self { near: near.collect(), precision: precision.clone().cast(), filter: filter.cast(), gram }
    }

    /// Improves `belief` in `rounds`, from `light` without its background.
    pub fn decode(&self, light: &DMatrix<f32>, belief: &mut Belief, search: Search, rounds: usize) {
        let (evidence, power) =
            (light * &self.filter, (light * &self.precision).component_mul(light).column_sum());
        let (rows, cycles) = (light.nrows(), self.near.len());
        let (mut field, mut chances, mut forward) =
            (vec![DARK; cycles], vec![DARK; cycles], vec![DARK; cycles]);
        for round in 1..=rounds {
            // Cycles two apart are updated at once, each from the other's old chances. Under heavy dephasing
            // full steps overshoot, and the calls swing between two bases; the last step may be full.
            let step = if round < rounds { 0.5 } else { 1.0 };
            let explained = &belief.chances * &self.gram;
            let sums =
                [&evidence, &explained].map(|matrix| matrix.component_mul(&belief.chances).column_sum());
            for row in (0..rows).step_by(LANES) {
                let get = |values: &[f32], column: usize| {
                    Lanes(*values[column * rows + row..].first_chunk().expect("whole blocks"))
                };
                let [matched, expected, power] =
                    [&sums[0], &sums[1], &power].map(|sums| get(sums.as_slice(), 0));
                let brightness = (matched / (expected + 1e-6)).max(Lanes::splat(0.02));
                let noise = (power - brightness * (matched * 2.0 - brightness * expected)).max(Lanes::ZERO);
                let sharpness =
                    brightness * (std::f32::consts::LOG2_E * (4 * cycles + 8) as f32) / (noise + 8.0);
                for cycle in 0..cycles {
                    let quad = |matrix: &DMatrix<f32>| -> Quad {
                        each(|base| get(matrix.as_slice(), 4 * cycle + base))
                    };
                    let (evidence, explained) = (quad(&evidence), quad(&explained));
                    field[cycle] = each(|base| (evidence[base] - explained[base] * brightness) * sharpness);
                    chances[cycle] = quad(&belief.chances);
                }
                update(&self.near, search, sharpness * brightness, &mut field, &mut chances, &mut forward);
                for (column, chance) in chances.as_flattened().iter().enumerate() {
                    let blended = *chance * step + get(belief.chances.as_slice(), column) * (1.0 - step);
                    belief.chances.as_mut_slice()[column * rows + row..][..LANES].copy_from_slice(&blended.0);
                }
                belief.brightness[row..][..LANES].copy_from_slice(&brightness.0);
            }
        }
    }
}

/// Replaces `chances`. `field` is the slope of the log likelihood at them, and `weight` scales overlaps.
#[multiversion(targets("x86_64+avx2"))]
fn update(
    near: &[[Block; 3]],
    search: Search,
    weight: Lanes,
    field: &mut [Quad],
    chances: &mut [Quad],
    forward: &mut [Quad],
) {
    let last = near.len() - 1;
    for (cycle, [own, before, after]) in near.iter().enumerate() {
        let own_share = transform(own, &chances[cycle]);
        for base in 0..4 {
            field[cycle][base] += (own_share[base] - 0.5 * own[base][base]) * weight;
        }
        if search == Search::Full {
            let before = transform(before, &chances[cycle.saturating_sub(1)]);
            let after = transform(after, &chances[last.min(cycle + 1)]);
            (0..4).for_each(|base| field[cycle][base] += (before[base] + after[base]) * weight);
        }
    }
    if search == Search::Greedy {
        let mut change = DARK;
        for (cycle, [_, before, _]) in near.iter().enumerate() {
            let moved = transform(before, &change);
            let new = softmax(&each(|base| field[cycle][base] - moved[base] * weight));
            change = each(|base| new[base] - chances[cycle][base]);
            chances[cycle] = new;
        }
        return;
    }
    let mut message = DARK;
    for cycle in 0..=last {
        let arriving = pass(&message, &near[cycle][1], weight);
        message = each(|base| arriving[base] + field[cycle][base]);
        forward[cycle] = message;
    }
    message = DARK;
    for cycle in (0..=last).rev() {
        let arriving = pass(&message, &near[cycle][2], weight);
        chances[cycle] = softmax(&each(|base| arriving[base] + forward[cycle][base]));
        message = each(|base| arriving[base] + field[cycle][base]);
    }
}

/// A neighbouring cycle's log odds, as they bear on each base of this one.
///
/// It has no loops, which the compiler would vectorise across the bases instead of the clusters.
#[inline(always)]
fn pass(message: &Quad, overlaps: &Block, weight: Lanes) -> Quad {
    let level = largest(message);
    let odds = [message[0] - level, message[1] - level, message[2] - level, message[3] - level];
    [
        summed_odds(&odds, &overlaps[0], weight),
        summed_odds(&odds, &overlaps[1], weight),
        summed_odds(&odds, &overlaps[2], weight),
        summed_odds(&odds, &overlaps[3], weight),
    ]
}

#[inline(always)]
fn summed_odds(odds: &Quad, overlaps: &[f32; 4], weight: Lanes) -> Lanes {
    let terms: Quad = each(|other| odds[other] - weight * overlaps[other]);
    let top = largest(&terms);
    let [a, c, g, t] = terms;
    top + total(&[(a - top).exp2(), (c - top).exp2(), (g - top).exp2(), (t - top).exp2()]).log2()
}
