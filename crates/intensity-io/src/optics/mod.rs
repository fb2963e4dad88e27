//! What the instrument does to the light of a base, estimated with no known sequence, and undone.
//!
//! A cluster's light in a cycle is `offset + crosstalk × brightness × (its bases, blurred by dephasing)`.

mod dephasing;
mod fit;
mod light;
mod start;

use multiversion::multiversion;
use nalgebra::{Matrix4, Vector4};
use serde::{Deserialize, Serialize};

use self::dephasing::Band;
pub use self::{
    dephasing::Dephasing,
    fit::Crosstalk,
    light::{Blocks, EMPTY, chastity, seen},
};
use crate::maths::lanes::{DARK, Lanes, Quad, each, total, transform};

/// The optics and chemistry of a tile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optics {
    /// One for each read.
    pub reads: Vec<Dephasing>,
    /// One for each cycle.
    pub cycles: Vec<Response>,
}

/// How one cycle turns dyes into light.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    /// For each dye, its light in each channel from a cluster of mean brightness.
    pub dyes: [[f32; 4]; 4],
    /// Each channel's light with no dye.
    pub offset: [f32; 4],
    /// False if the cycle shows nothing but noise.
    pub has_signal: bool,
}

impl Optics {
    /// How far `other` is from these optics, as a share of a cluster's light. Brightness does not count.
    pub fn distance(&self, other: &Self) -> f32 {
        let changes = self.cycles.iter().zip(&other.cycles).map(|(one, other)| {
            let [ours, theirs] = [one, other].map(|cycle| Matrix4::from(cycle.dyes));
            let offset = (Vector4::from(one.offset) - Vector4::from(other.offset)).norm() / theirs.norm();
            ((ours.normalize() - theirs.normalize()).norm() + offset).min(1.0)
        });
        let lags = self.reads.iter().zip(&other.reads).map(|(one, other)| {
            let rates = (one.phasing - other.phasing).abs() + (one.prephasing - other.prephasing).abs();
            rates * one.cycles.len() as f32 / 2.0
        });
        changes.sum::<f32>() / self.cycles.len() as f32 + lags.fold(0.0, f32::max)
    }

    /// Whether its reads and responses cover exactly this many cycles, as stored ones must.
    pub fn covers(&self, cycles: usize) -> bool {
        let follow = |end, read: &Dephasing| {
            (read.cycles.start == end && !read.cycles.is_empty()).then_some(read.cycles.end)
        };
        self.cycles.len() == cycles && self.reads.iter().try_fold(0, follow) == Some(cycles)
    }
}

/// Undoes [`Optics`], leaving each cluster's brightness in the channel of its base, and noise.
pub struct Correction<'a> {
    optics: &'a Optics,
    unmixing: Vec<[[f32; 4]; 4]>,
    sharpening: Vec<Band>,
    dyes: Vec<Quad>,
}

impl<'a> Correction<'a> {
    /// Inverts the matrices.
    pub fn new(optics: &'a Optics) -> Self {
        let unmix =
            |cycle: &Response| Matrix4::from(cycle.dyes).try_inverse().unwrap_or_default().transpose().into();
        Self {
            optics,
            unmixing: optics.cycles.iter().map(unmix).collect(),
            sharpening: optics.reads.iter().map(Dephasing::sharpen).collect(),
            dyes: vec![DARK; optics.cycles.len()],
        }
    }

    /// Corrects one block. `visible` becomes one where a cluster gave light, and zero elsewhere.
    pub fn apply(&mut self, raw: &[Quad], corrected: &mut [Quad], visible: &mut [Lanes]) {
        correct(self, raw, corrected, visible);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn correct(correction: &mut Correction, raw: &[Quad], corrected: &mut [Quad], visible: &mut [Lanes]) {
    let Correction { optics, unmixing, sharpening, dyes } = correction;
    for (read, sharpening) in optics.reads.iter().zip(sharpening) {
        let (mut stuck, mut light, mut count) = (Lanes::ZERO, Lanes::ZERO, Lanes::splat(1e-3));
        for cycle in read.cycles.clone() {
            let (response, raw) = (&optics.cycles[cycle], &raw[cycle]);
            visible[cycle] = seen(raw) * f32::from(response.has_signal);
            let unmixed =
                transform(&unmixing[cycle], &each(|channel| raw[channel] - response.offset[channel]));
            dyes[cycle] = each(|dye| unmixed[dye].clamp(-1e3, 1e3) * visible[cycle]);
            light += total(&dyes[cycle]);
            count += visible[cycle] * 4.0;
        }
        // An unseen cycle is filled with the mean, so that it does not disturb those beside it.
        let mean = light / count;
        for cycle in read.cycles.clone() {
            let dyes = &mut dyes[cycle];
            dyes[3] -= stuck * visible[cycle];
            dyes.iter_mut().for_each(|dye| *dye += mean * (Lanes::ONE - visible[cycle]));
            stuck += dyes[3] * read.t_accumulation;
        }
        sharpening.apply(&dyes[read.cycles.clone()], &mut corrected[read.cycles.clone()]);
    }
}
