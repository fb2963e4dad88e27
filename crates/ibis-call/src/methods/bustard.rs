//! Bustard, Illumina's caller: one crosstalk matrix, phasing and prephasing, decay, the brightest channel.

use intensity_io::{
    maths::lanes::{DARK, Lanes, Quad, each, largest, scaled},
    optics::{Correction, Crosstalk, Optics},
};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::{Caller, outcomes};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, network::softmax, sample::Sample},
    patch::Patch,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bustard(Optics);

impl Caller for Bustard {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        let patch = &sample.patches[0];
        let caller = Self(Optics::estimate(&patch.light(), &patch.tile.layout.structure, Crosstalk::Fixed));
        let examples = sample.examples(|patch, observe| {
            caller.call(patch, &mut |calls| observe(calls, &|cycle| calls.chances[cycle]))
        });
        (caller, outcomes(&examples.unwrap_or_default(), |_, chances| *chances))
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let raw = patch.light();
        let optics = if patch.can_adapt() { self.0.refined(&raw, Crosstalk::Fixed) } else { self.0.clone() };
        let (mut correction, cycles) = (Correction::new(&optics), raw.cycles());
        let (mut light, mut chances, mut visible) =
            (vec![DARK; cycles], vec![DARK; cycles], vec![Lanes::ZERO; cycles]);
        for block in 0..raw.len() {
            correction.apply(raw.block(block), &mut light, &mut visible);
            chances_of(&light, &mut chances);
            visit(&Calls { block, chances: &chances, light: &light, visible: &visible });
        }
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.0.covers(cycles)
    }
}

/// Takes the noise to be round, and as large as the channels that were not called show it nearby.
#[multiversion(targets("x86_64+avx2"))]
fn chances_of(light: &[Quad], chances: &mut [Quad]) {
    let (mut brightness, mut variance) = (Lanes::ZERO, Lanes::ZERO);
    for (cycle, (light, chances)) in light.iter().zip(chances).enumerate() {
        let (top, rate) = (largest(light), (1.0 / (cycle + 1) as f32).max(0.1));
        let squares: Quad = each(|base| light[base] * light[base]);
        let others = (intensity_io::maths::lanes::total(&squares) - top * top) * (1.0 / 3.0);
        brightness += (top - brightness) * rate;
        variance += (others - variance) * rate;
        let sharpness = brightness.max(Lanes::splat(0.01)) / (variance + 0.01);
        *chances = softmax(&scaled(light, sharpness * std::f32::consts::LOG2_E));
    }
}
