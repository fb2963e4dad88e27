//! Calls bases from intensities, with calibrated qualities.
//!
//! A tile is cut into patches (`patch`), a method (`methods`) gives each base's chances, `call` turns
//! them into bases and qualities, and `write` puts the clusters back in order.

mod call;
mod cli;
mod codebook;
mod control;
mod flow;
mod learn;
mod methods;
mod model;
mod patch;
mod report;
mod signal;
mod write;

use std::sync::Arc;

use anyhow::{Result, ensure};
use intensity_io::{
    stream,
    tile::{ReadStructure, Role, Tile},
};
use ngs_core::{
    cli::{Progress, usage_error},
    io::{Content, Input},
    note, pipeline,
};

pub use self::{cli::Cli, methods::Method};
use self::{
    cli::Command,
    control::Control,
    learn::sample::{self, FEWEST_READS},
    model::Model,
    patch::Area,
    report::{Tally, Training},
};

/// Runs the command.
pub fn run(cli: Cli) -> Result<()> {
    if cli.command.is_some() && cli.model.is_some() {
        return Err(usage_error("`train` makes a model, and takes none"));
    }
    if cli.command.is_some() && cli.input.is_some() {
        return Err(usage_error("name the input after `train`, not before it"));
    }
    cli.write.check(&cli.common)?;
    let path = cli.command.as_ref().map_or(&cli.input, |Command::Train { input }| input);
    let mut input = Input::open(path.as_deref())?.decompressed()?;
    if intensity_io::flow::KIND.matches(input.peek(16)?) {
        return flow::run(&cli, input);
    }
    if cli.train.method.is_for_flowgrams() {
        return Err(usage_error("454 and pyrobayes call flowgrams, not tiles"));
    }
    if cli.command.is_some() {
        let (mut tiles, output) = (Tiles::open(input, None)?, cli.common.create_output(Content::Binary)?);
        let (model, _) = train(&cli, &mut tiles)?;
        // Reading on notices a stream that is cut off, and lets the stage before this one finish.
        tiles.try_for_each(|tile| tile.map(drop))?;
        report(&cli, &model.training, &Tally::default())?;
        return model.save(output);
    }
    let model = cli.model.as_deref().map(Model::load).transpose()?;
    let mut tiles = Tiles::open(input, model.as_ref().map(|model| model.structure.clone()))?;
    let (model, first) = match model {
        Some(model) => (model, Vec::new()),
        None => train(&cli, &mut tiles)?,
    };
    call_all(&cli, &model, first.into_iter().map(Ok).chain(tiles))
}

/// Trains on the first tiles, and returns them too.
fn train(cli: &Cli, tiles: &mut Tiles) -> Result<(Model, Vec<Arc<Tile>>)> {
    let control = open_control(cli)?;
    let mut first = Vec::new();
    while !sample::is_enough(&first) {
        let Some(tile) = tiles.next() else { break };
        first.push(tile?);
    }
    ensure!(!first.is_empty(), "{}: holds no clusters to train on", tiles.reader.name());
    let model =
        Model::train(&first, cli.train.method, control.as_ref(), cli.common.threads(), cli.common.seed);
    tell_training(control, &model.training);
    Ok((model, first))
}

fn open_control(cli: &Cli) -> Result<Option<Control>> {
    match &cli.train.control {
        Some(path) => Control::open(path).map(Some),
        None => (!cli.train.no_control).then(Control::phix).transpose(),
    }
}

fn tell_training(control: Option<Control>, training: &Training) {
    let found = &training.found;
    let (reads, masked) = (found.control_reads, found.masked.len());
    let unchecked = "trained itself, and its qualities are not checked against known sequence";
    match (control, training.error_percent()) {
        (Some(Control { name, .. }), Some(error)) => {
            let outcome = format!("{error:.2}% of their bases wrong, {masked} positions masked");
            note!("trained on {reads} reads of {name}: {outcome}");
        }
        (Some(Control { name, .. }), None) => {
            note!("found {reads} reads of {name}, under {FEWEST_READS}: {unchecked}")
        }
        (None, _) => note!("no control: {unchecked}"),
    }
}

fn call_all(cli: &Cli, model: &Model, tiles: impl Iterator<Item = Result<Arc<Tile>>> + Send) -> Result<()> {
    let mut writer = write::Writer::new(&cli.write, &cli.common, &model.structure)?;
    let spike_in = model.spike_in.clone().map(Control::from_spike_in);
    let areas = tiles.flat_map(|tile| match tile {
        Ok(tile) => Area::split(tile).into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    let (progress, mut tally) = (Progress::new("clusters"), Tally::default());
    let call = |area| Ok(call::call(model, spike_in.as_ref(), &area, cli.write.needs_chances()));
    pipeline::run(cli.common.threads(), areas, call, |called| {
        progress.add(called.clusters.len());
        tally.add(&called, cli.html.is_some() || cli.common.stats.is_some());
        writer.add(called)
    })?;
    drop(progress);
    finish(cli, &model.training, &tally, "clusters", writer)
}

/// Says what was called, in `units`, and ends the output.
fn finish(cli: &Cli, training: &Training, tally: &Tally, units: &str, writer: write::Writer) -> Result<()> {
    let (Tally { clusters, failed, control, .. }, dropped) = (tally, writer.dropped);
    note!("called {clusters} {units}: {failed} fail the filter, {control} are control, {dropped} left out");
    report(cli, training, tally)?;
    writer.finish()
}

fn report(cli: &Cli, training: &Training, tally: &Tally) -> Result<()> {
    cli.common.write_stats(&report::stats(training, tally)?)?;
    cli.html.iter().try_for_each(|path| report::write_html(path, training, tally))
}

/// The tiles that hold clusters, which must all have one read structure.
struct Tiles {
    reader: stream::Reader,
    structure: Option<ReadStructure>,
}

impl Tiles {
    fn open(input: Input, structure: Option<ReadStructure>) -> Result<Self> {
        Ok(Self { reader: stream::Reader::new(input)?, structure })
    }

    fn check(&mut self, tile: Tile) -> Result<Arc<Tile>> {
        let (name, id, found) = (self.reader.name(), tile.layout.id, &tile.layout.structure);
        let expected = self.structure.get_or_insert_with(|| found.clone());
        ensure!(found == expected, "{name}: {id} has the reads {found}, but the model is for {expected}");
        ensure!(found.reads(Role::Template).next().is_some(), "{name}: {id} has no template read in {found}");
        Ok(Arc::new(tile))
    }
}

impl Iterator for Tiles {
    type Item = Result<Arc<Tile>>;

    fn next(&mut self) -> Option<Self::Item> {
        let tile = self.reader.find(|tile| tile.as_ref().map_or(true, |tile| tile.layout.clusters > 0))?;
        Some(tile.and_then(|tile| self.check(tile)))
    }
}
