//! Bustard, Illumina's caller: one crosstalk matrix, phasing and prephasing, decay, the brightest channel.

use intensity_io::{
    maths::lanes::{Lanes, Quad, each, largest, scaled, total},
    optics::{Crosstalk, Optics},
};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::{
    Caller,
    parts::{self, Corrected},
};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, network::softmax, sample::Sample},
    patch::Patch,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bustard(Optics);

impl Caller for Bustard {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        parts::judged(Self(parts::estimate(sample, Crosstalk::Fixed)), sample)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let raw = patch.light();
        let optics = parts::adapted(&self.0, patch, &raw, Crosstalk::Fixed);
        Corrected::new(&optics, &raw).visit(|_, light, chances| chances_of(light, chances), visit);
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.0.covers(cycles)
    }
}

/// Takes the noise to be round, and as large as the channels that were not called show it nearby.
#[multiversion(targets("x86_64+avx2"))]
pub fn chances_of(light: &[Quad], chances: &mut [Quad]) {
    let (mut brightness, mut variance) = (Lanes::ZERO, Lanes::ZERO);
    for (cycle, (light, chances)) in light.iter().zip(chances).enumerate() {
        let (top, rate) = (largest(light), (1.0 / (cycle + 1) as f32).max(0.1));
        let squares: Quad = each(|base| light[base] * light[base]);
        let others = (total(&squares) - top * top) * (1.0 / 3.0);
        brightness += (top - brightness) * rate;
        variance += (others - variance) * rate;
        let sharpness = brightness.max(Lanes::splat(0.01)) / (variance + 0.01);
        *chances = softmax(&scaled(light, sharpness * std::f32::consts::LOG2_E));
    }
}
