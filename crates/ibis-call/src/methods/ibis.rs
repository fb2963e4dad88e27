//! Ibis and freeIbis: a support vector machine a cycle, on the raw light of that cycle and the two
//! beside it. Cycles that the control does not teach, such as those of an index, are called as by Bustard.

use std::collections::BTreeSet;

use intensity_io::{
    maths::lanes::{LANES, Lanes, Quad, each},
    optics::{Crosstalk, Optics},
};
use ngs_core::seed;
use serde::{Deserialize, Serialize};

use super::{
    Caller,
    bustard::chances_of,
    parts::{
        self, Corrected,
        svm::{Case, Machines, Svm},
    },
};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, sample::Sample},
    patch::Patch,
};

const FEATURES: usize = 12;

/// With `IS_FREE`, the solver runs longer and each cycle's decision values are calibrated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ibis<const IS_FREE: bool> {
    optics: Optics,
    /// After those of the folds come machines that learned from all of them.
    machines: Machines,
    folds: usize,
    /// The sorted marks of the clusters that were learned from, which only their fold's machines may call.
    taught_by: Vec<u32>,
}

impl<const IS_FREE: bool> Caller for Ibis<IS_FREE> {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        let optics = parts::estimate(sample, Crosstalk::Fixed);
        let examples = sample.examples(|patch, observe| {
            let raw = patch.light();
            Corrected::new(&optics, &raw).visit(
                |_, light, chances| chances_of(light, chances),
                &mut |calls| {
                    let marks = Lanes(marks(patch, calls.block).map(|mark| mark as f32));
                    observe(calls, &|cycle| -> [Lanes; FEATURES + 1] {
                        let features = features(&optics, raw.block(calls.block), cycle);
                        each(|feature| features.get(feature).copied().unwrap_or(marks))
                    });
                },
            );
        });
        let examples = examples.unwrap_or_default();
        let machines = Machines::train(sample, 0..sample.folds + 1, &examples, |_, examples| {
            let cases: Vec<Case> =
                examples.iter().map(|example| (&example.features[..FEATURES], example.truth)).collect();
            let svm = Svm::train(&cases, if IS_FREE { 96 } else { 64 })?;
            Some(if IS_FREE { svm.calibrated(&cases) } else { svm })
        });
        let outcomes = machines.outcomes(&examples, |example| &example.features[..FEATURES]);
        let taught_by: BTreeSet<u32> =
            examples.iter().map(|example| example.features[FEATURES] as u32).collect();
        (Self { optics, machines, folds: sample.folds, taught_by: taught_by.into_iter().collect() }, outcomes)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let raw = patch.light();
        let score = |block: usize, light: &[Quad], chances: &mut [Quad]| {
            chances_of(light, chances);
            let has_taught =
                Lanes(marks(patch, block).map(|mark| f32::from(self.taught_by.binary_search(&mark).is_ok())));
            for (cycle, chances) in chances.iter_mut().enumerate() {
                let features = features(&self.optics, raw.block(block), cycle);
                let by = |fold| self.machines.get(fold, cycle).map_or(*chances, |svm| svm.chances(&features));
                let (own, all) = (by(patch.folds[block]), by(self.folds));
                *chances = each(|base| own[base] * has_taught + all[base] * (Lanes::ONE - has_taught));
            }
        };
        Corrected::new(&self.optics, &raw).visit(score, visit);
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.optics.covers(cycles)
    }
}

fn features(optics: &Optics, raw: &[Quad], cycle: usize) -> [Lanes; FEATURES] {
    let mut features = [Lanes::ZERO; FEATURES];
    for read in optics.reads.iter().filter(|read| read.cycles.contains(&cycle)) {
        for (features, near) in features.chunks_mut(4).zip([cycle.wrapping_sub(1), cycle, cycle + 1]) {
            if read.cycles.contains(&near) {
                features.copy_from_slice(&raw[near]);
            }
        }
    }
    features
}

/// Tells the clusters of a block apart by 24 bits, which an example can carry as a feature.
fn marks(patch: &Patch, block: usize) -> [u32; LANES] {
    let id = patch.tile.layout.id;
    let tile = u64::from(id.lane) << 32 | u64::from(id.tile);
    std::array::from_fn(|lane| {
        (seed::hash(tile, &patch.clusters[block * LANES + lane].to_le_bytes()) >> 40) as u32
    })
}
