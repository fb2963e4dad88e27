//! The default method: a model of the light that adapts to each patch, then a learner trained on the control.

use intensity_io::maths::lanes::{DARK, Lanes, Quad, each, largest, scaled, total};
use multiversion::multiversion;
use ngs_core::{pipeline, seed};
use serde::{Deserialize, Serialize};

use super::{Caller, outcomes};
use crate::{
    call::Calls,
    learn::{
        calibration::Outcome,
        network::{CLUES, FEATURES, Features, LOG_SCALE, Network, Scope},
        sample::{Example, MOST_EXAMPLES_A_PATCH, Sample},
    },
    patch::Patch,
    signal::{Decoded, Planted, ROUNDS, Signal},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adaptive {
    signal: Signal,
    /// For each fold, one trained on the others. A stored model may have none.
    networks: Vec<Network>,
}

impl Caller for Adaptive {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        let signal = Signal::learn(&sample.patches[0]);
        let examples = sample.examples(|patch, observe| {
            signal.decode(patch, |decoded| {
                let cluster = Cluster::of(&decoded);
                observe(&calls(&decoded, decoded.chances), &|cycle| {
                    features_of_one(&decoded, &cluster, cycle)
                });
            });
        });
        let (examples, scope) = match examples {
            Some(of_control) => (of_control, Scope::Calls),
            // Planted light is too unlike real light to say which base is best.
            None => (planted_examples(&signal, sample), Scope::Doubt),
        };
        let networks = pipeline::map(sample.threads, 0..sample.folds, |fold| {
            let others = examples.iter().filter(|example| example.fold != fold);
            Network::train(others, scope, &mut seed::rng(sample.seed, "network", fold as u64))
        });
        let outcomes = outcomes(&examples, |fold, features| networks[fold].chances(features));
        (Self { signal, networks }, outcomes)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let mut chances = vec![DARK; patch.tile.cycles.len()];
        self.signal.decode(patch, |decoded| match self.networks.get(patch.folds[decoded.index]) {
            None => visit(&calls(&decoded, decoded.chances)),
            Some(network) => {
                reweigh(network, &decoded, &mut chances);
                visit(&calls(&decoded, &chances));
            }
        });
    }

    fn is_whole(&self, cycles: usize, folds: usize) -> bool {
        self.signal.is_whole(cycles)
            && [0, folds].contains(&self.networks.len())
            && self.networks.iter().all(Network::is_whole)
    }
}

/// Stands in for a control.
fn planted_examples(signal: &Signal, sample: &Sample) -> Vec<Example<FEATURES>> {
    let (patch, mut examples) = (&sample.patches[0], Vec::new());
    let in_a_round = (patch.clusters.len() * patch.tile.cycles.len()).div_ceil(ROUNDS);
    for round in 0..MOST_EXAMPLES_A_PATCH.div_ceil(in_a_round).min(ROUNDS) {
        let mut rng = seed::rng(sample.seed, "plant", round as u64);
        signal.decode_planted(patch, round, &mut rng, |planted, decoded| {
            if examples.len() >= MOST_EXAMPLES_A_PATCH {
                return;
            }
            let (cluster, fold) = (Cluster::of(&decoded), patch.folds[decoded.index]);
            for &Planted { cycle, codes } in planted {
                let features = features_of_one(&decoded, &cluster, cycle);
                let Lanes(visible) = decoded.block.visible[cycle];
                for lane in patch.own_lanes(decoded.index).filter(|&lane| visible[lane] > 0.0) {
                    let features = features.map(|feature| feature.0[lane]);
                    examples.push(Example { features, truth: codes[lane], fold, cycle });
                }
            }
        });
    }
    examples
}

fn calls<'a>(decoded: &'a Decoded, chances: &'a [Quad]) -> Calls<'a> {
    Calls { block: decoded.index, chances, light: decoded.block.lights(), visible: &decoded.block.visible }
}

#[multiversion(targets("x86_64+avx2"))]
fn reweigh(network: &Network, decoded: &Decoded, chances: &mut [Quad]) {
    let cluster = Cluster::of(decoded);
    for (cycle, chances) in chances.iter_mut().enumerate() {
        *chances = network.chances(&features(decoded, &cluster, cycle));
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn features_of_one(decoded: &Decoded, cluster: &Cluster, cycle: usize) -> Features {
    features(decoded, cluster, cycle)
}

/// The circumstances that hold for all of a cluster's cycles, each scaled to about one.
struct Cluster {
    brightness: Lanes,
    noisiness: Lanes,
    doubt: Lanes,
    crowding: Lanes,
}

impl Cluster {
    #[inline(always)]
    fn of(decoded: &Decoded) -> Self {
        let (block, mut doubt, mut spilt, mut count) =
            (decoded.block, Lanes::ZERO, Lanes::ZERO, Lanes::splat(1e-3));
        for (cycle, &visible) in block.visible.iter().enumerate() {
            doubt += (Lanes::ONE - largest(&decoded.chances[cycle])) * visible;
            spilt += (total(&decoded.crowded[cycle]) - total(block.light(cycle, 0))) * visible;
            count += visible;
        }
        Self {
            brightness: block.mean_brightness.log2().clamp(-3.0, 3.0),
            noisiness: decoded.noisiness.log2().clamp(-3.0, 3.0),
            doubt: (doubt / count + 0.002).log2() * 0.5 + 3.0,
            crowding: (spilt / (count * block.mean_brightness)).clamp(0.0, 4.0),
        }
    }
}

#[inline(always)]
fn log(chance: Lanes) -> Lanes {
    (chance + 1e-9).log2() * (1.0 / LOG_SCALE)
}

#[inline(always)]
fn features(decoded: &Decoded, cluster: &Cluster, cycle: usize) -> Features {
    let (block, chances) = (decoded.block, &decoded.chances[cycle]);
    let unit = Lanes::ONE / block.brightness[cycle];
    let logs = [log(chances[0]), log(chances[1]), log(chances[2]), log(chances[3])];
    let light = block.light(cycle, 0);
    let spilt = each(|base| decoded.crowded[cycle][base] - light[base]);
    let mut features = [Lanes::ONE; FEATURES];
    let (clues, circumstances) = features.split_at_mut(4 * CLUES);
    let clues: &mut [Quad] = clues.as_chunks_mut().0;
    clues[0] = logs;
    let lights = [
        light,
        block.light(cycle, -1),
        block.light(cycle, 1),
        block.signal(cycle, -1),
        block.signal(cycle, 1),
        &block.background[cycle],
        &spilt,
    ];
    for (clue, light) in clues[1..].iter_mut().zip(lights) {
        let relative = scaled(light, unit);
        *clue = each(|base| relative[base].clamp(-2.0, 4.0));
    }
    clues[8] = each(|base| logs[base].max(Lanes::splat(-0.75)));
    let (variance, place) = decoded.cycles[cycle];
    circumstances[..9].copy_from_slice(&[
        cluster.brightness,
        cluster.noisiness,
        cluster.doubt,
        cluster.crowding,
        Lanes::splat(0.5 * variance + 2.5),
        Lanes::splat(2.0 * place as f32 / decoded.cycles.len() as f32 - 1.0),
        (decoded.misfits[cycle] + 1.0).log2() * 0.5 - 1.0,
        largest(&clues[1]) * 2.0 - 2.0,
        total(&clues[1]) - 1.0,
    ]);
    features
}
