//! Training alone, and the model file.

use std::path::Path;

use anyhow::{Result, ensure};
use ngs_core::{cli::CommonArgs, envelope, io::Content, note, pipeline::Workers};
use serde::{Deserialize, Serialize};

use super::{
    open::{self, Opened, Required},
    report::{Report, describe_mode},
    sample::{Reach, Strata},
};
use crate::{
    cli::{InputArgs, MethodName},
    model::{Model, population::Copies},
    pileup::Setup,
    read::windows::Bounds,
};

const MODEL_FILE: envelope::Kind = envelope::Kind { tag: b"poolsnv ", name: "pool-snv model", version: 1 };

/// What a model file holds. A new kind of model is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored {
    Joint(Model),
}

/// Learns a model from an even sample of the whole input, and writes it.
pub fn train(args: &InputArgs, common: &CommonArgs) -> Result<()> {
    let Opened { setup, mut windows, .. } = open::open(
        args,
        MethodName::Joint,
        &Required::Nothing,
        Bounds::for_pools,
        &Workers::new(common.threads()),
    )?;
    let output = common.create_output(Content::Binary)?;
    note!("{}", describe_mode(&setup));
    let mut report = Report::new(&setup);
    let strata = Strata::gather(&mut windows, &setup, Reach::Throughout, common, &mut report)?;
    ensure!(windows.counts.used > 0, "the input has no usable reads to learn from");
    let model = strata.train(&setup, args.primers.is_some(), common.threads());
    common.write_stats(report.into_stats(&setup, windows.counts)?.detail("model", &model.overview())?)?;
    note!("learned from a sample drawn from {} reads", windows.counts.used);
    envelope::save(output, MODEL_FILE, &Stored::Joint(model))
}

/// Reads a model, and fits it to the pools of this run.
pub fn load_model(path: &Path, setup: &Setup) -> Result<Model> {
    let Stored::Joint(mut model) = envelope::load(path, MODEL_FILE)?;
    ensure!(model.is_whole(), "{}: the model's tables have the wrong sizes", path.display());
    let names = setup.pools.names();
    let has_same_pools =
        model.errors.has_pools(&names) && model.chromosomes == Copies::total(&setup.karyotypes.sets[0]);
    if !has_same_pools && model.priors.depth.take().is_some() {
        note!("{}: is of other pools or ploidies, so depth cannot reveal paralogs", path.display());
    }
    model.errors = model.errors.for_pools(&names);
    Ok(model)
}
