//! Rolexa: crosstalk by cycle, binomial dephasing, a Lowess of the light, and a Gaussian mixture a cycle.

use intensity_io::{
    maths::lanes::{LANES, Lanes, largest, scaled},
    optics::{Crosstalk, Optics},
};
use serde::{Deserialize, Serialize};

use super::{
    Caller,
    parts::{self, Corrected, lowess, mixture::Mixture},
};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, sample::Sample},
    patch::Patch,
};

const FITTED_BLOCKS: usize = 400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rolexa(Optics);

impl Caller for Rolexa {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        parts::judged(Self(parts::estimate(sample, Crosstalk::ByCycle)), sample)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let raw = patch.light();
        let mut optics = parts::adapted(&self.0, patch, &raw, Crosstalk::ByCycle);
        // In a binomial, a strand either extends or does not.
        optics.reads.iter_mut().for_each(|read| (read.prephasing, read.t_accumulation) = (0.0, 0.0));
        let mut corrected = Corrected::new(&optics, &raw);
        even_out(patch, &mut corrected);
        let fit = |cycle: usize| {
            let blocks = raw
                .sample(FITTED_BLOCKS)
                .map(|block| (corrected.light.block(block)[cycle], corrected.visible(block)[cycle]));
            Mixture::fit(&blocks.collect::<Vec<_>>())
        };
        let mixtures: Vec<Mixture> = (0..raw.cycles()).map(fit).collect();
        corrected.visit(
            |_, light, chances| {
                chances
                    .iter_mut()
                    .zip(light.iter().zip(&mixtures))
                    .for_each(|(chances, (light, mixture))| *chances = mixture.chances(light));
            },
            visit,
        );
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.0.covers(cycles)
    }
}

/// Divides each cluster's light by the brightness of its part of the tile.
fn even_out(patch: &Patch, corrected: &mut Corrected) {
    let Some(all) = &patch.tile.layout.positions else { return };
    let position = |cluster: &u32| all.get(*cluster as usize).copied();
    let Some(any) = patch.clusters.iter().find_map(position) else { return };
    let positions: Vec<[f32; 2]> =
        patch.clusters.iter().map(|cluster| position(cluster).unwrap_or(any)).collect();
    let (mut brightness, mut weights) = (Vec::new(), Vec::new());
    for block in 0..corrected.light.len() {
        let cycles = corrected.light.block(block).iter().zip(corrected.visible(block));
        let (sum, count) = cycles.fold((Lanes::ZERO, Lanes::ZERO), |(sum, count), (light, &seen)| {
            (sum + largest(light) * seen, count + seen)
        });
        brightness.extend((sum / (count + 1e-3)).min(Lanes::splat(5.0)).0);
        weights.extend(count.min(Lanes::ONE).0);
    }
    let surface = lowess::surface(&positions, &brightness, &weights);
    for (light, &level) in corrected.light.iter_mut().zip(surface.as_chunks::<LANES>().0) {
        light
            .iter_mut()
            .for_each(|light| *light = scaled(light, Lanes::ONE / Lanes(level).max(Lanes::splat(0.1))));
    }
}
