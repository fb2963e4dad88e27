//! Calls 454 and Ion Torrent flowgrams: correct the values, call each flow's length, trim, write.

mod context;
mod correct;
mod densities;
mod drift;
mod label;
mod methods;
mod model;
mod perceptron;

use anyhow::{Context, Result, ensure};
use intensity_io::flow::{self, Plate, Recipe, Well};
use ngs_core::{
    cli::{Progress, usage_error},
    io::{Content, Input},
    pipeline::{self, Weigh},
};

use self::model::Model;
use crate::{
    call::Flags,
    cli::Cli,
    control::Control,
    methods::Method,
    report::Tally,
    write::{NamedRead, Writer},
};

/// Training looks at the first wells, up to about this many bytes of values.
const TRAINING_BYTES: usize = 4 << 20;
/// 454's filter for mixed wells: over 5% of the flows lie between the peaks of none and one base.
const AMBIGUOUS: std::ops::Range<f32> = 0.5..0.7;
const MOST_AMBIGUOUS: f32 = 0.05;

/// Runs the command on a flowgram stream.
pub fn run(cli: &Cli, input: Input) -> Result<()> {
    if ![Method::Adaptive, Method::Roche, Method::Pyrobayes].contains(&cli.train.method) {
        return Err(usage_error("flowgrams take the default method, 454 or pyrobayes"));
    }
    if cli.write.needs_chances() {
        return Err(usage_error("--probabilities, --iupac and --codebook are for tiles, not flowgrams"));
    }
    let name = input.name().to_owned();
    let (mut plates, mut first) = (flow::plates(input)?, Vec::new());
    let model = match &cli.model {
        Some(path) => Model::load(path)?,
        None => {
            while first.iter().map(Plate::bytes).sum::<usize>() < TRAINING_BYTES {
                let Some(plate) = plates.next() else { break };
                first.push(plate?);
            }
            train(cli, &first).context(name)?
        }
    };
    if cli.command.is_some() {
        plates.try_for_each(|plate| plate.map(drop))?;
        crate::report(cli, &model.training, &Tally::default())?;
        return model.save(cli.common.create_output(Content::Binary)?);
    }

    let mut writer = Writer::for_named_reads(&cli.write, &cli.common)?;
    let spike_in = model.spike_in.clone().map(Control::from_spike_in);
    let (progress, mut tally) = (Progress::new("wells"), Tally::default());
    let call_plate = |Plate { recipe, wells }| {
        let call = |well| call(&model, &recipe, well, spike_in.as_ref(), !cli.no_trim);
        Ok(wells.into_iter().map(call).collect())
    };
    let plates = first.into_iter().map(Ok).chain(plates);
    pipeline::run(cli.common.threads(), plates, call_plate, |reads: Vec<NamedRead>| {
        progress.add(reads.len());
        reads.iter().try_for_each(|read| {
            tally.add_read(read.flags, &read.qualities);
            writer.add_named(read)
        })
    })?;
    drop(progress);
    crate::finish(cli, &model.training, &tally, "wells", writer)
}

fn train(cli: &Cli, plates: &[Plate]) -> Result<Model> {
    let recipe = &plates.first().context("holds no wells to train on")?.recipe;
    let alike = plates.iter().filter(|plate| plate.recipe == *recipe);
    let wells: Vec<&Well> = alike.flat_map(|plate| &plate.wells).collect();
    ensure!(!wells.is_empty(), "holds no wells to train on");
    let control = crate::open_control(cli)?;
    let model = Model::train(recipe, &wells, cli.train.method, control.as_ref(), &cli.common);
    crate::tell_training(control, &model.training);
    Ok(model)
}

fn call(model: &Model, recipe: &Recipe, well: Well, spike_in: Option<&Control>, trims: bool) -> NamedRead {
    let (values, read, qualities) = model.call(recipe, &well);
    let insert = &values[well.insert.clone()];
    let ambiguous = insert.iter().filter(|value| AMBIGUOUS.contains(value)).count();
    let flags = Flags {
        has_passed: read.codes.starts_with(&recipe.key)
            && (ambiguous as f32) < MOST_AMBIGUOUS * insert.len() as f32,
        is_control: spike_in.and_then(|control| control.window(&read.codes)).is_some(),
    };
    let end = read.starts[well.insert.end];
    let start = (read.starts[well.insert.start] + usize::from(well.shared)).min(end);
    let kept = if trims { start..end } else { 0..read.codes.len() };
    NamedRead {
        name: well.name,
        flags,
        codes: read.codes[kept.clone()].to_vec(),
        qualities: qualities[kept].to_vec(),
    }
}
