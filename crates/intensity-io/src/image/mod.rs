//! From a picture of each cycle and channel to a tile: level, register, find spots, measure them.

mod detect;
mod files;
mod haze;
mod picture;
mod register;
pub mod render;
mod stack;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ngs_core::pipeline;

pub use self::files::{Field, ImageArgs};
use self::{picture::Picture, register::Landmarks, stack::Stack};
use crate::tile::{CHANNELS, Cycle, Layout, Tile, Values, check_size};

/// Spots are found in this many first cycles; two neighbours agree in all of them once in 4,096.
const FINDING_CYCLES: usize = 6;

/// Measures every spot of one field of view in every cycle.
pub fn read(field: &Field, args: &ImageArgs, threads: usize) -> Result<Tile> {
    check_size(0, field.cycles.len())?;
    let load = |cycle: usize, threads: usize| -> Result<Vec<Picture>> {
        let level = |path: &PathBuf| Ok(Picture::read(path)?.levelled());
        pipeline::map(threads, &field.cycles[cycle].1, level).into_iter().collect()
    };
    let first = load(0, threads)?;
    let size = first[0].size();
    let same_size = |cycle: usize, pictures: &[Picture]| {
        pictures.iter().zip(&field.cycles[cycle].1).try_for_each(|(picture, path)| {
            let ([width, height], path) = (picture.size(), path.display());
            ensure!([width, height] == size, "{path}: is {width} by {height} pixels, unlike the first image");
            Ok(())
        })
    };
    same_size(0, &first)?;
    let landmarks = Landmarks::of(&first);
    let registered = |cycle: usize| -> Result<Vec<Picture>> {
        if cycle == 0 {
            return Ok(first.clone());
        }
        let pictures = load(cycle, 1)?;
        same_size(cycle, &pictures)?;
        let warp = landmarks.find(&pictures);
        Ok(pictures.iter().map(|picture| picture.warped(&warp)).collect())
    };

    let finding = field.cycles.len().min(FINDING_CYCLES);
    let early = pipeline::map(threads, 0..finding, registered).into_iter().collect::<Result<Vec<_>>>()?;
    let find = if args.pixels { detect::lit_pixels } else { detect::spots };
    let spots = find(&early.iter().flatten().collect::<Vec<_>>(), threads);
    let clusters = spots.positions.len();
    check_size(clusters, field.cycles.len())?;
    ensure!(clusters > 0, "{}: found no spots in this field", field.cycles[0].1[0].display());
    let footprints = if args.pixels { Vec::new() } else { spots.footprints(size) };
    let mut early = early.into_iter();
    let jobs = (0..field.cycles.len()).map(move |cycle| (cycle, early.next()));
    let measured = pipeline::map(threads, jobs, |(cycle, pictures)| {
        let pictures = pictures.map_or_else(|| registered(cycle), Ok)?;
        let stack = Stack::<CHANNELS>::of(pictures.iter().map(|picture| (picture, 1.0)), 1);
        let light = match args.pixels {
            true => spots
                .positions
                .iter()
                .map(|&[x, y]| stack.pixels[y as usize * size[0] + x as usize])
                .collect(),
            false => stack.measure(&footprints, spots.width),
        };
        let values = (0..CHANNELS).flat_map(|channel| light.iter().map(move |spot| spot[channel]));
        Ok(Cycle { number: field.cycles[cycle].0, values: Values::F32(values.collect()) })
    });
    let positions = spots.positions.iter().map(|at| at.map(|at| (at * 100.0).round() / 100.0)).collect();
    let layout = Layout { positions: Some(positions), ..Layout::plain(field.id, clusters, measured.len()) };
    Ok(Tile { layout, cycles: measured.into_iter().collect::<Result<_>>()? })
}
