//! All that training learns, and its file.

use std::{path::Path, sync::Arc};

use anyhow::{Result, ensure};
use intensity_io::tile::{ReadStructure, Tile};
use ngs_core::{
    envelope::{self, Kind},
    io::Output,
};
use serde::{Deserialize, Serialize};

use crate::{
    control::Control,
    learn::{
        calibration::{Calibration, HIGHEST_PLANTED},
        sample::Sample,
    },
    methods::{Method, Trained},
    report::Training,
};

const KIND: Kind = Kind { tag: b"ibismodl", name: "base-calling model", version: 1 };

/// What a model file holds. Variants are stored by number, so new ones go last.
#[derive(Serialize, Deserialize)]
enum Stored<M> {
    /// For runs with four channels a cycle.
    Cycles(M),
}

/// A trained caller with its qualities.
#[derive(Serialize, Deserialize)]
pub struct Model {
    pub structure: ReadStructure,
    pub method: Trained,
    /// For each fold, one fitted to the others.
    pub calibrations: Vec<Calibration>,
    /// The control's bases, for flagging its clusters.
    pub spike_in: Option<Vec<u8>>,
    pub training: Training,
}

impl Model {
    /// `tiles` share one read structure, and hold at least one cluster.
    pub fn train(
        tiles: &[Arc<Tile>],
        method: Method,
        control: Option<&Control>,
        threads: usize,
        seed: u64,
    ) -> Self {
        let mut sample = Sample::new(tiles, control, threads, seed);
        let (method, outcomes) = method.learn(&mut sample);
        let (has_control, folds) = (sample.found.has_control(), sample.folds);
        let calibrations = if outcomes.is_empty() {
            vec![Calibration::unchecked().backed_by(sample.found.clusters * tiles[0].cycles.len()); folds]
        } else if has_control {
            let without = |fold| Calibration::fit(outcomes.iter().filter(|outcome| outcome.fold != fold));
            (0..folds).map(without).collect()
        } else {
            // Planted bases are not the ones that will be called, so every fold may count.
            vec![Calibration::fit(outcomes.iter()).at_most(HIGHEST_PLANTED); folds]
        };
        let structure = tiles[0].layout.structure.clone();
        let of_control = if has_control { &outcomes[..] } else { &[] };
        let training = Training::new(sample.found, of_control, &calibrations, structure.cycles());
        Self { structure, method, calibrations, spike_in: control.and_then(Control::spike_in), training }
    }

    pub fn save(&self, output: Output) -> Result<()> {
        envelope::save(output, KIND, &Stored::Cycles(self))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let Stored::<Self>::Cycles(model) = envelope::load(path, KIND)?;
        let folds = model.calibrations.len();
        let is_whole = folds > 0
            && model.method.caller().is_whole(model.structure.cycles(), folds)
            && model.calibrations.iter().all(Calibration::is_whole)
            && model.training.is_whole();
        ensure!(is_whole, "{}: corrupt: the model's parts do not fit together", path.display());
        Ok(model)
    }
}
