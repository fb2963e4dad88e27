//! What a camera would see of a tile.

use std::{
    io::{Cursor, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use ngs_core::{
    cli::CommonArgs,
    dna,
    io::{Content, Output},
    pipeline, seed,
};
use rand::RngExt;
use rand_distr::StandardNormal;
use tiff::encoder::{TiffEncoder, colortype::Gray16};

use super::{
    picture::Picture,
    stack::{Footprint, Stack},
};
use crate::{maths::neighbours::bounds, tile::Tile};

/// The background at the left edge; it doubles towards the right.
const BACKGROUND: f32 = 400.0;
/// The variance of a pixel for each unit of its light.
const SHOT_NOISE: f32 = 3.0;
/// The furthest that the stage strays in a cycle, in pixels.
const STRAY: f32 = 2.5;

/// The options for rendering.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Images")]
pub struct RenderArgs {
    /// Also write a TIFF for each tile, cycle and channel into this folder
    #[arg(long, value_name = "DIR")]
    images: Option<PathBuf>,

    /// Deviation of a spot in the images; clusters lie 6 pixels apart on average
    #[arg(long, value_name = "PIXELS", default_value_t = 1.1, value_parser = spot_width)]
    spot_width: f32,
}

fn spot_width(text: &str) -> Result<f32> {
    let width = text.parse()?;
    ensure!((0.5..=4.0).contains(&width), "expected 0.5 to 4");
    Ok(width)
}

/// Writes the images of `tile`, if they were asked for. The first cycle shows the tile's positions.
pub fn render(tile: &Tile, args: &RenderArgs, common: &CommonArgs) -> Result<()> {
    let Some((folder, positions)) = args.images.as_ref().zip(tile.layout.positions.as_ref()) else {
        return Ok(());
    };
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let size = bounds(positions)[1].map(|far| (far as usize + 2).max(16));
    let written = pipeline::map(common.threads(), 0..tile.cycles.len(), |cycle| {
        let mut rng = seed::rng(common.seed, "image", u64::from(tile.layout.id.tile) << 16 | cycle as u64);
        let shift = [(); 2].map(|()| if cycle == 0 { 0.0 } else { rng.random_range(-STRAY..STRAY) });
        dna::BASES.iter().enumerate().try_for_each(|(channel, &base)| {
            let spots = positions.iter().enumerate().map(|(cluster, at)| {
                ([at[0] + shift[0], at[1] + shift[1]], tile.light(cycle, cluster)[channel].max(0.0))
            });
            let expose = |(pixel, light): (usize, f32)| {
                let light = light + BACKGROUND * (1.0 + (pixel % size[0]) as f32 / size[0] as f32);
                (light + (SHOT_NOISE * light).sqrt() * rng.sample::<f32, _>(StandardNormal)) as u16
            };
            let picture = draw(size, args.spot_width, spots);
            let pixels: Vec<u16> = picture.pixels.into_iter().enumerate().map(expose).collect();
            let name = format!("tile{}_cycle{:03}_{}.tif", tile.layout.id.tile, cycle + 1, char::from(base));
            write_tiff(&folder.join(name), size, &pixels)
        })
    });
    written.into_iter().collect()
}

/// Gaussian spots, each with its centre and height, on black.
pub(super) fn draw(size: [usize; 2], width: f32, spots: impl Iterator<Item = ([f32; 2], f32)>) -> Picture {
    let mut stack = Stack::<1>::dark(size, 1);
    spots.for_each(|(centre, height)| stack.add(&Footprint::new(centre, width, size), &[height], 1.0));
    Picture { width: size[0], pixels: stack.pixels.into_flattened() }
}

fn write_tiff(path: &Path, [width, height]: [usize; 2], pixels: &[u16]) -> Result<()> {
    let mut bytes = Cursor::new(Vec::new());
    TiffEncoder::new(&mut bytes)?.write_image::<Gray16>(width as u32, height as u32, pixels)?;
    let mut output = Output::create(Some(path), Content::Binary)?;
    output.write_all(bytes.get_ref())?;
    output.finish()
}
