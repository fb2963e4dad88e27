//! `stats`: what the instrument did to the light of each tile.

mod report;

use anyhow::Result;
use ngs_core::pipeline;
use serde::Serialize;

pub use self::report::{write_html, write_table};
use crate::{
    maths::{
        lanes::{DARK, LANES, Lanes, largest},
        neighbours::bounds,
    },
    optics::{Blocks, Correction, Crosstalk, Optics, chastity},
    tile::Tile,
};

const SAMPLED_CLUSTERS: usize = 4_096;
/// The map of light has this many cells a side.
const CELLS: usize = 8;

/// The measurements of one tile.
#[derive(Serialize)]
pub struct TileStats {
    lane: u32,
    tile: u32,
    pub clusters: usize,
    reads: Vec<ReadStats>,
    /// For each cycle, the mean share of the brightest corrected channel in the brightest two.
    purity: Vec<f32>,
    /// For each cycle, each channel's mean raw light.
    light: Vec<[f32; 4]>,
    /// Mean brightness against the tile's, by rising y and then x; empty without positions.
    map: Vec<Vec<f64>>,
}

/// The measurements of one read of a tile. Rates are shares a cycle.
#[derive(Serialize)]
pub struct ReadStats {
    cycles: usize,
    dark_cycles: usize,
    pub phasing: f32,
    pub prephasing: f32,
    pub decay: f32,
    pub t_accumulation: f32,
    pub purity: f32,
    /// For each dye, its light in each channel over that in its own.
    crosstalk: [[f32; 4]; 4],
}

/// The measurements of a run, and some raw light of its first tile to draw.
#[derive(Default)]
pub struct RunStats {
    pub tiles: Vec<TileStats>,
    points: Vec<[f32; 4]>,
}

impl RunStats {
    /// Measures each tile that has clusters.
    pub fn of(tiles: impl Iterator<Item = Result<Tile>> + Send, threads: usize) -> Result<Self> {
        let mut run = Self::default();
        let measure =
            |tile: Tile| Ok((tile.layout.clusters > 0).then(|| (measure(&tile), early_points(&tile))));
        pipeline::run(threads, tiles, measure, |measured| {
            if let Some((stats, points)) = measured {
                run.points.extend(points.into_iter().filter(|_| run.tiles.is_empty()));
                run.tiles.push(stats);
            }
            Ok(())
        })?;
        Ok(run)
    }

    /// The mean of a figure over the first read of every tile.
    pub fn mean(&self, figure: fn(&ReadStats) -> f32) -> f64 {
        mean(self.tiles.iter().map(|tile| figure(&tile.reads[0]))).into()
    }
}

fn sample(tile: &Tile, count: usize) -> impl Iterator<Item = usize> {
    let (all, count) = (tile.layout.clusters, count.min(tile.layout.clusters));
    (0..count).map(move |nth| nth * all / count)
}

fn early_points(tile: &Tile) -> Vec<[f32; 4]> {
    (0..tile.cycles.len().min(5))
        .flat_map(|cycle| sample(tile, 300).map(move |at| tile.light(cycle, at)))
        .collect()
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0.0_f32), |(sum, count), value| (sum + value, count + 1.0));
    sum / count.max(1.0)
}

fn measure(tile: &Tile) -> TileStats {
    let clusters: Vec<u32> = sample(tile, SAMPLED_CLUSTERS).map(|cluster| cluster as u32).collect();
    let (raw, cycles) = (Blocks::gather(tile, &clusters), tile.cycles.len());
    let optics = Optics::estimate(&raw, &tile.layout.structure, Crosstalk::Fixed);
    let (mut correction, mut corrected, mut visible) =
        (Correction::new(&optics), vec![DARK; cycles], vec![Lanes::ZERO; cycles]);
    // For each cycle, the summed purity and the number of clusters seen.
    let mut purity = vec![[0.0; 2]; cycles];
    let (mut light, mut brightness) = (vec![[0.0; 4]; cycles], Vec::new());
    for block in (0..raw.len()).map(|block| raw.block(block)) {
        correction.apply(block, &mut corrected, &mut visible);
        let (mut sum, mut count) = (Lanes::ZERO, Lanes::splat(1e-6));
        for cycle in 0..cycles {
            purity[cycle][0] += (chastity(&corrected[cycle]) * visible[cycle]).sum();
            purity[cycle][1] += visible[cycle].sum();
            (0..4).for_each(|at| light[cycle][at] += block[cycle][at].sum() as f32 / clusters.len() as f32);
            sum += largest(&corrected[cycle]) * visible[cycle];
            count += visible[cycle];
        }
        brightness.extend::<[f32; LANES]>((sum / count).0);
    }
    let purity: Vec<f32> = purity.iter().map(|[sum, count]| (sum / count.max(1.0)) as f32).collect();
    let map = tile.layout.positions.as_ref().map(|all| {
        let positions: Vec<[f32; 2]> = clusters.iter().map(|&cluster| all[cluster as usize]).collect();
        map_of(&positions, &brightness[..clusters.len()])
    });
    TileStats {
        lane: tile.layout.id.lane,
        tile: tile.layout.id.tile,
        clusters: tile.layout.clusters,
        reads: (0..optics.reads.len()).map(|read| measure_read(&optics, read, &purity)).collect(),
        purity,
        light,
        map: map.unwrap_or_default(),
    }
}

fn measure_read(optics: &Optics, read: usize, purity: &[f32]) -> ReadStats {
    let read = &optics.reads[read];
    let lit: Vec<usize> = read.cycles.clone().filter(|&cycle| optics.cycles[cycle].has_signal).collect();
    // Decay is the slope of the logarithm of the light.
    let logarithm =
        |cycle: usize| optics.cycles[cycle].dyes.as_flattened().iter().sum::<f32>().max(1e-9).ln();
    let middle = mean(lit.iter().map(|&cycle| cycle as f32));
    let moment =
        |other: &dyn Fn(usize) -> f32| mean(lit.iter().map(|&cycle| (cycle as f32 - middle) * other(cycle)));
    let slope = moment(&logarithm) / moment(&|cycle| cycle as f32).max(1e-9);
    let dyes = optics.cycles[read.cycles.start].dyes;
    ReadStats {
        cycles: read.cycles.len(),
        dark_cycles: read.cycles.len() - lit.len(),
        phasing: read.phasing,
        prephasing: read.prephasing,
        decay: 1.0 - slope.exp(),
        t_accumulation: read.t_accumulation,
        purity: mean(lit.iter().map(|&cycle| purity[cycle])),
        crosstalk: std::array::from_fn(|dye| dyes[dye].map(|light| light / dyes[dye][dye])),
    }
}

fn map_of(positions: &[[f32; 2]], brightness: &[f32]) -> Vec<Vec<f64>> {
    let ([low, high], usual) = (bounds(positions), mean(brightness.iter().copied()));
    let mut cells = [[[0.0; 2]; CELLS]; CELLS];
    for (at, &brightness) in positions.iter().zip(brightness) {
        let [x, y] = [0, 1].map(|axis| {
            (((at[axis] - low[axis]) / (high[axis] - low[axis]) * CELLS as f32) as usize).min(CELLS - 1)
        });
        cells[y][x] = [cells[y][x][0] + brightness / usual, cells[y][x][1] + 1.0];
    }
    cells.iter().map(|row| row.iter().map(|[sum, count]| f64::from(sum / count)).collect()).collect()
}
