//! The chances of each base, by the forward-backward algorithm over pairs of bases.
//!
//! Noise follows Student's t with 12 degrees of freedom, whose density in four dimensions is
//! `(1 + distance² / 12)^-8`: three squarings in place of an exponential, and a wild value does little harm.

use intensity_io::maths::lanes::{DARK, Lanes, Quad, dot, each, scaled, total, transform};
use multiversion::multiversion;
use nalgebra::Matrix4;

use super::{
    block::{Block, HISTORY},
    emission::Emission,
};

/// Keeps products clear of the numbers too small for full speed.
const FLOOR: f32 = 1e-12;
const FARTHEST: f32 = 300.0;

/// One cycle's model, multiplied out.
struct Step {
    history: [[f32; 4]; HISTORY],
    bases: [Present; 4],
}

/// What follows from one present base, in the space where its noise is round.
struct Present {
    whitening: [[f32; 4]; 4],
    mean: [f32; 4],
    /// Minus twice the light of each previous base, and of each next one.
    previous: [[f32; 4]; 4],
    next: [[f32; 4]; 4],
    /// The squared length of the light of each previous and next base together.
    lengths: [[f32; 4]; 4],
    /// Its share of the bases, over the volume of its noise.
    weight: f32,
    share: f32,
}

/// Decodes blocks with one set of emissions.
pub struct Decoder {
    steps: Vec<Step>,
    /// For each cycle, by present, next and previous base: the forward weight of that path.
    paths: Vec<[[Quad; 4]; 4]>,
    /// The squared distance from each cycle's light to the nearest that any bases would give.
    pub misfits: Vec<Lanes>,
}

impl Decoder {
    pub fn new(emissions: &[Emission]) -> Self {
        let cycles = emissions.len();
        let steps = emissions.iter().map(Step::new).collect();
        Self { steps, paths: vec![[[DARK; 4]; 4]; cycles], misfits: vec![Lanes::ZERO; cycles] }
    }

    /// `noisiness` is each cluster's variance against the usual.
    pub fn decode(&mut self, block: &Block, noisiness: Lanes, chances: &mut [Quad]) {
        forward(self, block, noisiness);
        backward(&self.paths, chances);
    }
}

impl Step {
    fn new(emission: &Emission) -> Self {
        let mut bases = std::array::from_fn(|base| {
            let factor =
                Matrix4::from(emission.noise[base]).cholesky().and_then(|factors| factors.l().try_inverse());
            let whitening = factor.unwrap_or_else(Matrix4::identity);
            let [previous, present, next] = [0, 1, 2].map(|tap| whitening * emission.bases(tap));
            let length =
                |before: usize, after: usize| (previous.column(before) + next.column(after)).norm_squared();
            Present {
                whitening: whitening.transpose().into(),
                mean: present.column(base).into(),
                previous: (previous * -2.0).into(),
                next: (next * -2.0).into(),
                lengths: std::array::from_fn(|after| std::array::from_fn(|before| length(before, after))),
                weight: emission.composition[base] * whitening.diagonal().product(),
                share: emission.composition[base],
            }
        });
        let sum: f32 = bases.iter().map(|base: &Present| base.weight).sum();
        bases.iter_mut().for_each(|base| base.weight /= sum);
        Self { history: std::array::from_fn(|input| emission.weights[input]), bases }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn forward(decoder: &mut Decoder, block: &Block, noisiness: Lanes) {
    let spread = noisiness * 10.0;
    let sharpness = Lanes::ONE / spread;
    // By present and previous base: the chances given the light so far.
    let mut pairs = [[Lanes::splat(1.0 / 16.0); 4]; 4];
    for (cycle, (step, paths)) in decoder.steps.iter().zip(&mut decoder.paths).enumerate() {
        let mut rest = *block.light(cycle, 0);
        for (&input, weights) in block.history(cycle).iter().zip(&step.history) {
            rest = each(|channel| rest[channel] - input * weights[channel]);
        }
        let (brightness, visible) = (block.brightness[cycle], block.visible[cycle]);
        let scale = sharpness * visible;
        let (linear, square) = (brightness * scale, brightness * brightness * scale);
        let (mut nearest, mut next_pairs, mut sum) = (Lanes::splat(FARTHEST), [DARK; 4], Lanes::ZERO);
        for (base, present) in step.bases.iter().enumerate() {
            let white = transform(&present.whitening, &rest);
            let residual: Quad = each(|axis| white[axis] - brightness * present.mean[axis]);
            let own = dot(&residual, &residual) * scale + 1.0;
            let residual = scaled(&residual, linear);
            let (before, after) =
                (transform(&present.previous, &residual), transform(&present.next, &residual));
            let weights = scaled(&pairs[base], visible * (present.weight - present.share) + present.share);
            for next in 0..4 {
                let mut closest = Lanes::splat(FARTHEST);
                let path: Quad = each(|previous| {
                    let distance =
                        before[previous] + (own + after[next]) + square * present.lengths[next][previous];
                    let distance = distance.min(Lanes::splat(FARTHEST));
                    closest = closest.min(distance);
                    let (second, weight) = (distance * distance, weights[previous]);
                    weight / ((second * second) * (second * second))
                });
                nearest = nearest.min(closest);
                paths[base][next] = path;
                next_pairs[next][base] = total(&path);
                sum += next_pairs[next][base];
            }
        }
        decoder.misfits[cycle] = (nearest - 1.0).max(Lanes::ZERO) * spread;
        let norm = Lanes::ONE / sum;
        for (pairs, next_pairs) in pairs.iter_mut().zip(&next_pairs) {
            *pairs = each(|base| next_pairs[base] * norm + FLOOR);
        }
    }
}

/// Shares each pair's final chance among the paths that led to it.
#[multiversion(targets("x86_64+avx2"))]
fn backward(paths: &[[[Quad; 4]; 4]], chances: &mut [Quad]) {
    let Some(last) = paths.last() else { return };
    // By next and present base.
    let mut pairs = [DARK; 4];
    for (next, pairs) in pairs.iter_mut().enumerate() {
        *pairs = each(|base| total(&last[base][next]));
    }
    for (paths, chances) in paths.iter().zip(chances).rev() {
        let mut earlier = [DARK; 4];
        for (base, earlier) in earlier.iter_mut().enumerate() {
            for (next, path) in paths[base].iter().enumerate() {
                let share = pairs[next][base] / total(path);
                *earlier = each(|previous| earlier[previous] + path[previous] * share);
            }
        }
        let sums: Quad = each(|base| total(&earlier[base]));
        let norm = Lanes::ONE / total(&sums);
        *chances = scaled(&sums, norm);
        for (pairs, earlier) in pairs.iter_mut().zip(&earlier) {
            *pairs = each(|previous| earlier[previous] * norm + FLOOR);
        }
    }
}
