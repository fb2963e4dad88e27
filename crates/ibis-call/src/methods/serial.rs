//! Swift and BING: one correction after another, and then the brightest channel.

use intensity_io::{
    maths::lanes::{DARK, Lanes, Quad, add_scaled, brightest, dot, each, largest, total},
    optics::{Crosstalk, Optics},
};
use serde::{Deserialize, Serialize};

use super::{
    Caller,
    bustard::chances_of,
    parts::{self, Corrected},
};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, sample::Sample},
    patch::Patch,
};

const ROUNDS: usize = 3;
const MOST_LEAK: f32 = 0.6;
/// Swift rejects a cluster whose brightest channel has on average less than this share of the light of
/// its brightest two, over its first cycles.
const LEAST_PURITY: f32 = 0.72;
const PURITY_CYCLES: usize = 12;

/// Swift measures the light that each cycle leaks into its neighbours, and rejects mixed clusters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Swift(Optics);

/// BING undoes one crosstalk matrix and the lagging of strands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bing(Optics);

impl Caller for Bing {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        let mut optics = parts::estimate(sample, Crosstalk::Fixed);
        optics.reads.iter_mut().for_each(|read| (read.prephasing, read.t_accumulation) = (0.0, 0.0));
        parts::judged(Self(optics), sample)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        Corrected::new(&self.0, &patch.light()).visit(|_, light, chances| chances_of(light, chances), visit);
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.0.covers(cycles)
    }
}

impl Caller for Swift {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        parts::judged(Self(parts::estimate(sample, Crosstalk::Fixed)), sample)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let raw = patch.light();
        let mut optics = parts::adapted(&self.0, patch, &raw, Crosstalk::Fixed);
        for read in &mut optics.reads {
            (read.phasing, read.prephasing, read.t_accumulation) = (0.0, 0.0, 0.0);
        }
        let mut corrected = Corrected::new(&optics, &raw);
        for read in optics.reads.iter().flat_map(|read| std::iter::repeat_n(&read.cycles, ROUNDS)) {
            (read.start + 1..read.end).for_each(|cycle| remove_leak(&mut corrected, cycle - 1, cycle));
            (read.start + 1..read.end).rev().for_each(|cycle| remove_leak(&mut corrected, cycle, cycle - 1));
        }
        let mut judged = vec![DARK; raw.cycles()];
        corrected.visit(|_, light, chances| chances_of(light, chances), &mut |calls| {
            // A rejected cluster is shown to the filter with no channel brighter than another.
            let is_pure = purity(calls).at_least(Lanes::splat(LEAST_PURITY));
            judged
                .iter_mut()
                .zip(calls.light)
                .for_each(|(judged, light)| *judged = each(|base| (light[base] - 1.0) * is_pure + 1.0));
            visit(&Calls { light: &judged, ..*calls });
        });
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.0.covers(cycles)
    }
}

/// Where two cycles have different bases, measures how much of one's base shows in the other beyond
/// the two that neither has, and takes that share away.
fn remove_leak(corrected: &mut Corrected, from: usize, to: usize) {
    // The start keeps a cycle of one base, which shows no leak, from being changed.
    let (mut leaked, mut source) = (Lanes::ZERO, Lanes::splat(0.5));
    for block in 0..corrected.light.len() {
        let (light, visible) = (corrected.light.block(block), corrected.visible(block));
        let (theirs, own) = (brightest(&light[from]), brightest(&light[to]));
        let counts = (Lanes::ONE - dot(&theirs, &own)) * visible[from] * visible[to];
        let excess = |light: &Quad| (dot(light, &theirs) * 3.0 + dot(light, &own) - total(light)) * counts;
        leaked += excess(&light[to]);
        source += excess(&light[from]);
    }
    let share = ((leaked.sum() / source.sum()) as f32).clamp(0.0, MOST_LEAK);
    for light in corrected.light.iter_mut() {
        let source = light[from];
        add_scaled(&mut light[to], &source, -share);
    }
}

fn purity(calls: &Calls) -> Lanes {
    let (mut first, mut both) = (Lanes::ZERO, Lanes::splat(1e-6));
    for (light, &visible) in calls.light.iter().zip(calls.visible).take(PURITY_CYCLES) {
        let (top, chosen) = (largest(light), brightest(light));
        first += top * visible;
        both += (top + largest(&each(|base| light[base] * (Lanes::ONE - chosen[base])))) * visible;
    }
    first / both
}
