//! All that is learned from flowgrams, and its file.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, ensure};
use intensity_io::flow::{Recipe, Slippage, Well};
use ngs_core::{
    cli::CommonArgs,
    envelope::{self, Kind},
    io::Output,
    pipeline, seed,
};
use serde::{Deserialize, Serialize};

use super::{
    correct,
    densities::Densities,
    drift,
    label::{self, FOLDS, Placed},
    methods::{self, Caller, Read},
};
use crate::{
    control::Control,
    learn::{
        calibration::{Calibration, Outcome},
        sample::Found,
    },
    methods::Method,
    report::Training,
};

const KIND: Kind = Kind { tag: b"ibisflow", name: "flowgram model", version: 1 };

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub slippage: Slippage,
    by_key: bool,
    folds: Vec<Fold>,
    /// The fold of each control read of the training, by the hash of its name.
    fold_of: BTreeMap<u64, u8>,
    /// The control's bases, for flagging its reads.
    pub spike_in: Option<Vec<u8>>,
    pub training: Training,
}

/// A caller and its qualities, from the other folds.
#[derive(Serialize, Deserialize)]
struct Fold {
    caller: Caller,
    /// For the bases up to the instrument's clip, and for those after it, which are wrong far more often.
    calibrations: [Calibration; 2],
}

impl Model {
    pub fn train(
        recipe: &Recipe,
        wells: &[&Well],
        method: Method,
        control: Option<&Control>,
        common: &CommonArgs,
    ) -> Self {
        let (threads, by_key) = (common.threads(), method == Method::Roche);
        let slippage = correct::estimate(recipe, wells.iter().copied());
        let values = wells
            .iter()
            .map(|well| correct::in_step(recipe, slippage, &correct::scaled(recipe, well, by_key)));
        let values: Vec<Vec<f32>> = values.collect();
        let (mut placed, masked) =
            control.map(|control| label::place(recipe, &values, control, threads)).unwrap_or_default();
        for read in &mut placed {
            // Beyond the clip, the flows that can be labelled at all are no fair sample.
            read.flows.retain(|known| known.flow < wells[read.well].insert.end);
        }
        let masked = control.map(|control| control.locate(&masked)).unwrap_or_default();
        let found = Found { clusters: wells.len(), control_reads: placed.len(), masked };
        if !found.has_control() {
            placed.clear();
        }

        let callers = callers(recipe, wells, &values, &placed, method, common);
        let judged =
            pipeline::map(threads, placed.chunks(64), |reads| judge(&callers, recipe, wells, &values, reads));
        let [outcomes, clipped] =
            [0, 1].map(|part| judged.iter().flat_map(|both| &both[part]).copied().collect::<Vec<_>>());
        let calibrate = |outcomes: &[Outcome], fold| match outcomes.is_empty() {
            true => Calibration::unchecked(),
            false => Calibration::fit(outcomes.iter().filter(|outcome| outcome.fold != fold)),
        };
        let calibrations: Vec<Calibration> =
            (0..callers.len()).map(|fold| calibrate(&outcomes, fold)).collect();
        let longest = outcomes.iter().map(|outcome| outcome.cycle + 1).max().unwrap_or(0);
        let training = Training::new(found, &outcomes, &calibrations, longest);
        let fold = |(fold, (caller, kept))| Fold { caller, calibrations: [kept, calibrate(&clipped, fold)] };
        Self {
            slippage,
            by_key,
            training,
            folds: callers.into_iter().zip(calibrations).enumerate().map(fold).collect(),
            fold_of: placed.iter().map(|read| (hash(wells[read.well]), read.fold as u8)).collect(),
            spike_in: control.and_then(Control::spike_in),
        }
    }

    /// A well's corrected values, its bases, and their qualities.
    pub fn call(&self, recipe: &Recipe, well: &Well) -> (Vec<f32>, Read, Vec<u8>) {
        let hash = hash(well);
        let fold = self.fold_of.get(&hash).map_or(hash, |&fold| fold.into());
        let Fold { caller, calibrations } = &self.folds[(fold % self.folds.len() as u64) as usize];
        let values = correct::in_step(recipe, self.slippage, &correct::scaled(recipe, well, self.by_key));
        let read = caller.call(recipe, &values);
        let clip = read.starts[well.insert.end];
        let quality = |(base, &doubt): (usize, &f32)| calibrations[usize::from(base >= clip)].quality(doubt);
        let qualities = read.doubts.iter().enumerate().map(quality).collect();
        (values, read, qualities)
    }

    pub fn save(&self, output: Output) -> Result<()> {
        envelope::save(output, KIND, self)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let model: Self = envelope::load(path, KIND)?;
        let fits =
            |fold: &Fold| fold.caller.is_whole() && fold.calibrations.iter().all(Calibration::is_whole);
        let is_whole = !model.folds.is_empty() && model.folds.iter().all(fits) && model.training.is_whole();
        ensure!(is_whole, "{}: corrupt: the model's parts do not fit together", path.display());
        Ok(model)
    }
}

/// How the bases of control `reads` turn out, up to the instrument's clip and after it.
fn judge(
    callers: &[Caller],
    recipe: &Recipe,
    wells: &[&Well],
    values: &[Vec<f32>],
    reads: &[Placed],
) -> [Vec<Outcome>; 2] {
    let mut outcomes = [Vec::new(), Vec::new()];
    for read in reads {
        let Read { codes, doubts, starts } = callers[read.fold].call(recipe, &values[read.well]);
        let clip = starts[wells[read.well].insert.end];
        for (cycle, is_wrong) in read.errors(&codes) {
            let outcome = Outcome { fold: read.fold, cycle, doubt: doubts[cycle], is_wrong };
            outcomes[usize::from(cycle >= clip)].push(outcome);
        }
    }
    outcomes
}

fn hash(well: &Well) -> u64 {
    seed::hash(0, well.name.as_bytes())
}

/// A caller for each fold; just one if there are no control reads.
fn callers(
    recipe: &Recipe,
    wells: &[&Well],
    values: &[Vec<f32>],
    placed: &[Placed],
    method: Method,
    common: &CommonArgs,
) -> Vec<Caller> {
    let folds = 0..if placed.is_empty() { 1 } else { FOLDS };
    let inserts = || wells.iter().zip(values).map(|(well, values)| (well.insert.clone(), &values[..]));
    let unclipped = || inserts().flat_map(|(insert, values)| &values[insert]).copied();
    match method {
        Method::Roche => vec![Caller::Roche(Densities::normal(unclipped())); folds.len()],
        Method::Pyrobayes => folds.map(|fold| Caller::pyrobayes(values, placed, fold, unclipped())).collect(),
        _ => {
            let densities = Densities::fitted(inserts().flat_map(|(insert, values)| {
                let blocks = drift::level(values);
                insert.map(move |flow| drift::levelled(&blocks, flow))
            }));
            let lessons =
                methods::lessons(recipe, values, placed, &densities, &mut seed::rng(common.seed, "flows", 0));
            let train = |fold| {
                Caller::context(&densities, &lessons, fold, &mut seed::rng(common.seed, "fold", fold as u64))
            };
            pipeline::map(common.threads(), folds, train)
        }
    }
}
