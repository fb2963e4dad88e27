//! The chances of each base, by the forward-backward algorithm.
//!
//! Noise follows Student's t with 12 degrees of freedom, whose density in four dimensions is
//! `(1 + distance² / 12)^-8`: three squarings in place of an exponential, and a wild value does little harm.

use intensity_io::maths::lanes::{DARK, Lanes, Quad, add_scaled, dot, each, scaled, total, transform};
use multiversion::multiversion;
use nalgebra::Matrix4;

use super::{
    block::{Block, CONTEXT},
    emission::Emission,
};

/// The degrees of freedom less two, which gives the noise the variance that was measured.
const SPREAD: f32 = 10.0;
/// Keeps products clear of the numbers too small for full speed.
const FLOOR: f32 = 1e-12;
const FARTHEST: f32 = 300.0;

/// One cycle's model, multiplied out.
struct Step {
    context: [[f32; 4]; 4 * CONTEXT + 1],
    bases: [Present; 4],
}

/// What follows from one present base, in the space where its noise is round.
struct Present {
    /// Lower triangular.
    whitening: [[f32; 4]; 4],
    mean: [f32; 4],
    /// Minus twice the light of each previous base, and its squared length.
    previous: [[f32; 4]; 4],
    lengths: [f32; 4],
    /// Its share of the bases, and that over the volume of its noise.
    share: f32,
    weight: f32,
}

/// Decodes blocks with one set of emissions.
pub struct Decoder {
    steps: Vec<Step>,
    /// Each cycle's light, less what its context explains.
    rests: Vec<Quad>,
    /// For each cycle, by present and previous base: how well they explain the light.
    fits: Vec<[Quad; 4]>,
    /// The squared distance from each cycle's light to the nearest that any bases would give.
    pub misfits: Vec<Lanes>,
}

impl Decoder {
    pub fn new(emissions: &[Emission]) -> Self {
        let (steps, cycles) = (emissions.iter().map(Step::new).collect(), emissions.len());
        Self {
            steps,
            rests: vec![DARK; cycles],
            fits: vec![[DARK; 4]; cycles],
            misfits: vec![Lanes::ZERO; cycles],
        }
    }

    /// `noisiness` is each cluster's variance against the usual.
    pub fn decode(&mut self, block: &Block, noisiness: Lanes, chances: &mut [Quad]) {
        remove_context(&self.steps, block, &mut self.rests);
        compare(self, block, noisiness);
        forward_backward(&self.fits, chances);
    }
}

impl Step {
    fn new(emission: &Emission) -> Self {
        let mut bases = std::array::from_fn(|base| {
            let factor =
                Matrix4::from(emission.noise[base]).cholesky().and_then(|factors| factors.l().try_inverse());
            let whitening = factor.unwrap_or_else(Matrix4::identity);
            let (previous, present) = (whitening * emission.previous(), whitening * emission.present());
            Present {
                whitening: whitening.transpose().into(),
                mean: present.column(base).into(),
                previous: (previous * -2.0).into(),
                lengths: std::array::from_fn(|before| previous.column(before).norm_squared()),
                share: emission.composition[base],
                weight: emission.composition[base] * whitening.diagonal().product(),
            }
        });
        let sum: f32 = bases.iter().map(|base: &Present| base.weight).sum();
        bases.iter_mut().for_each(|base| base.weight /= sum);
        Self { context: std::array::from_fn(|input| emission.weights[input]), bases }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn remove_context(steps: &[Step], block: &Block, rests: &mut [Quad]) {
    for (cycle, (step, rest)) in steps.iter().zip(rests).enumerate() {
        let light = block.light(cycle, 0);
        let mut left: Quad = each(|channel| light[channel] - step.context[4 * CONTEXT][channel]);
        for (inputs, weights) in block.context(cycle).into_iter().zip(step.context.as_chunks::<4>().0) {
            for (&input, weights) in inputs.iter().zip(weights) {
                left = each(|channel| left[channel] - input * weights[channel]);
            }
        }
        *rest = left;
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn compare(decoder: &mut Decoder, block: &Block, noisiness: Lanes) {
    let spread = noisiness * SPREAD;
    let sharpness = Lanes::ONE / spread;
    for (cycle, (step, fits)) in decoder.steps.iter().zip(&mut decoder.fits).enumerate() {
        let (rest, brightness, visible) =
            (decoder.rests[cycle], block.brightness[cycle], block.visible[cycle]);
        let (scale, mut nearest) = (sharpness * visible, Lanes::splat(FARTHEST));
        for (present, fits) in step.bases.iter().zip(fits) {
            let [first, second, third, fourth] = &present.whitening;
            let white = [
                rest[0] * first[0],
                rest[0] * second[0] + rest[1] * second[1],
                rest[0] * third[0] + rest[1] * third[1] + rest[2] * third[2],
                dot(&rest, fourth),
            ];
            let residual: Quad = each(|axis| white[axis] - brightness * present.mean[axis]);
            let (own, cross) = (dot(&residual, &residual), transform(&present.previous, &residual));
            let weight = visible * (present.weight - present.share) + present.share;
            for (previous, fit) in fits.iter_mut().enumerate() {
                let squared = own + (cross[previous] + brightness * present.lengths[previous]) * brightness;
                let distance = (squared * scale + 1.0).clamp(1.0, FARTHEST);
                let fourth_power = (distance * distance) * (distance * distance);
                *fit = weight / (fourth_power * fourth_power);
                nearest = nearest.min(distance);
            }
        }
        decoder.misfits[cycle] = (nearest - 1.0) * spread;
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn forward_backward(fits: &[[Quad; 4]], chances: &mut [Quad]) {
    let mut so_far = [Lanes::splat(0.25); 4];
    for (fits, chances) in fits.iter().zip(chances.iter_mut()) {
        so_far = shares(&[
            dot(&so_far, &fits[0]),
            dot(&so_far, &fits[1]),
            dot(&so_far, &fits[2]),
            dot(&so_far, &fits[3]),
        ]);
        *chances = so_far;
    }
    let mut later = [Lanes::splat(0.25); 4];
    for (fits, chances) in fits.iter().zip(chances).rev() {
        *chances = shares(&each(|base| chances[base] * later[base]));
        let mut earlier = DARK;
        for (fits, &later) in fits.iter().zip(&later) {
            add_scaled(&mut earlier, fits, later);
        }
        later = shares(&earlier);
    }
}

#[inline(always)]
fn shares(odds: &Quad) -> Quad {
    let shares = scaled(odds, Lanes::ONE / total(odds));
    each(|base| shares[base] + FLOOR)
}
