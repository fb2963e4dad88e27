//! Reads, simulates and inspects sequencer intensities, and owns the tile stream that carries them.

mod cli;
pub mod flow;
mod image;
pub mod maths;
pub mod optics;
pub mod phix;
mod read;
mod simulate;
mod stats;
pub mod stream;
pub mod tile;
mod write;

use std::{io::Write, path::Path};

use anyhow::Result;
use ngs_core::{
    cli::{CommonArgs, Progress, Stats, usage_error},
    io::{Content, Input, Output},
    note,
};

pub use self::cli::Cli;
use self::{cli::Command, tile::Tile};

/// Runs the command.
pub fn run(cli: Cli) -> Result<()> {
    let common = &cli.common;
    match cli.command {
        Command::Read(args) => match args.catalog()? {
            found if found.flowgrams.is_empty() => {
                write_stream(common, |sink| read::read(&args, found, common.threads(), sink))
            }
            found => {
                let plates = read::flowgrams::plates(found.flowgrams);
                finish_flowgrams(common, flow::write(common.create_output(Content::Binary)?, plates)?)
            }
        },
        Command::Simulate(args) => match args.flow.flows {
            None => write_stream(common, |sink| simulate::simulate(&args, common, sink)),
            Some(flows) => finish_flowgrams(common, simulate::flows::simulate(&args, flows.into(), common)?),
        },
        Command::List(args) => {
            let (ids, mut output) = (read::list(&args)?, common.create_output(Content::Text)?);
            ids.iter().try_for_each(|id| writeln!(output, "{}\t{}", id.lane, id.tile))?;
            common.write_stats(Stats::default().set("tiles", ids.len()))?;
            output.finish()
        }
        Command::View { input } => view(common, input.as_deref()),
        Command::Stats { input, html } => measure(common, input.as_deref(), html.as_deref()),
        Command::Write { input, format, round } => {
            let path = common.output.as_deref().ok_or_else(|| usage_error("name a folder with -o"))?;
            fill_folder(common, input.as_deref(), write::Folder::new(path, format, round))
        }
    }
}

fn view(common: &CommonArgs, input: Option<&Path>) -> Result<()> {
    let mut input = Input::open(input)?.decompressed()?;
    let mut output = common.create_output(Content::Text)?;
    if flow::KIND.matches(input.peek(16)?) {
        let wells = write::view_flowgrams(flow::plates(input)?, &mut output)?;
        return finish_flowgrams(common, (output, wells));
    }
    let mut tally = Tally::new();
    let tiles = stream::Reader::new(input)?.map(|tile| tile.inspect(|tile| tally.add(tile)));
    write::view_tiles(tiles, common.threads(), &mut output)?;
    tally.report(common)?;
    output.finish()
}

fn fill_folder(common: &CommonArgs, input: Option<&Path>, mut folder: write::Folder) -> Result<()> {
    let mut tally = Tally::new();
    for tile in stream::Reader::open(input)? {
        folder.write(&tile.inspect(|tile| tally.add(tile))?, common.threads())?;
    }
    tally.report(common)?;
    folder.finish()
}

fn measure(common: &CommonArgs, input: Option<&Path>, html: Option<&Path>) -> Result<()> {
    let run = stats::RunStats::of(stream::Reader::open(input)?, common.threads())?;
    let (mut output, mut summary) = (common.create_output(Content::Text)?, Stats::default());
    stats::write_table(&run, &mut output)?;
    html.iter().try_for_each(|path| stats::write_html(&run, path))?;
    summary
        .set("tiles", run.tiles.len())
        .set("clusters", run.tiles.iter().map(|tile| tile.clusters).sum::<usize>())
        .set("phasing", run.mean(|read| read.phasing))
        .set("prephasing", run.mean(|read| read.prephasing))
        .set("decay", run.mean(|read| read.decay))
        .set("t_accumulation", run.mean(|read| read.t_accumulation))
        .set("purity", run.mean(|read| read.purity));
    common.write_stats(summary.detail("tiles", &run.tiles)?)?;
    output.finish()
}

fn write_stream(
    common: &CommonArgs,
    produce: impl FnOnce(&mut dyn FnMut(Tile) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut writer = stream::Writer::new(common.create_output(Content::Binary)?)?;
    let mut tally = Tally::new();
    produce(&mut |tile| {
        tally.add(&tile);
        writer.write(&tile)
    })?;
    tally.report(common)?;
    writer.finish()
}

fn finish_flowgrams(common: &CommonArgs, (output, wells): (Output, usize)) -> Result<()> {
    note!("{wells} flowgrams");
    common.write_stats(Stats::default().set("wells", wells))?;
    output.finish()
}

/// What has passed through.
struct Tally {
    progress: Progress,
    tiles: usize,
    clusters: usize,
    cycles: usize,
}

impl Tally {
    fn new() -> Self {
        Self { progress: Progress::new("clusters"), tiles: 0, clusters: 0, cycles: 0 }
    }

    fn add(&mut self, tile: &Tile) {
        self.progress.add(tile.layout.clusters);
        self.tiles += 1;
        self.clusters += tile.layout.clusters;
        self.cycles = self.cycles.max(tile.cycles.len());
    }

    fn report(self, common: &CommonArgs) -> Result<()> {
        let Self { progress, tiles, clusters, cycles } = self;
        drop(progress);
        note!("{clusters} clusters of {cycles} cycles in {tiles} tile{}", if tiles == 1 { "" } else { "s" });
        common
            .write_stats(Stats::default().set("tiles", tiles).set("clusters", clusters).set("cycles", cycles))
    }
}
