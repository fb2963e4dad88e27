//! Made-up tiles whose true sequences are known.

mod chemistry;
pub mod flows;
mod library;

use std::{io::Write, ops::Range, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use ngs_core::{
    cli::{CommonArgs, usage_error},
    dna,
    io::{Content, Output},
    pipeline,
    reference::Reference,
    seed::{self, Rng},
};
use rand::RngExt;
use rand_distr::StandardNormal;

use self::{
    chemistry::{Chemistry, REACH},
    flows::FlowArgs,
    library::{Library, Molecule},
};
use crate::{
    image::render::{RenderArgs, render},
    maths::neighbours::Grid,
    tile::{CHANNELS, Layout, MOST_CYCLES, ReadStructure, Role, Run, Tile, TileId},
};

/// The first cycle's light from a cluster of median brightness.
const BRIGHTNESS: f32 = 1500.0;
/// The spread of the logarithm of brightness.
const BRIGHTNESS_SPREAD: f32 = 0.25;
/// The side of the square that holds one cluster on average, in pixels.
const SPACING: f32 = 6.0;
/// Image analysis does not tell apart clusters that are closer than this many pixels.
const CLOSEST: f32 = 1.5;

/// The run to make up.
#[derive(Args, Clone, Debug)]
pub struct SimulateArgs {
    /// FASTA to draw fragments from, each contig in proportion to its length
    #[arg(short, long, value_name = "FASTA")]
    reference: PathBuf,

    /// Clusters in all
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..))]
    clusters: u64,

    /// Cycles of each template read
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u16).range(1..=MOST_CYCLES as i64 / 2))]
    cycles: u16,

    /// Read both ends of each fragment
    #[arg(long)]
    paired: bool,

    /// Reads of any kind, in place of --cycles and --paired
    #[arg(long, value_name = "126T7B126T", conflicts_with_all = ["cycles", "paired"])]
    read_structure: Option<ReadStructure>,

    /// Write each template read's true sequence, named by its place among the reads, then its contig,
    /// leftmost position and strand
    #[arg(long, value_name = "FASTA")]
    truth: Option<PathBuf>,

    /// Mean fragment length [default: 350, or twice the read if that is more]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    fragment: Option<u16>,

    /// Share of clusters that are the phiX control
    #[arg(long, value_name = "SHARE", default_value_t = 0.05, value_parser = share)]
    phix: f32,

    /// Sample barcodes for the B reads; a dual index is written as one word
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = barcode)]
    #[arg(default_value = "ACGTTGCA,CATGGTAC,GTACCATG,TGCAACGT")]
    barcodes: Vec<String>,

    /// Most clusters in one tile
    #[arg(long, value_name = "N", default_value_t = 50_000)]
    #[arg(value_parser = value_parser!(u32).range(1..=5_000_000))]
    tile_clusters: u32,

    /// Share of strands that fall a base behind in each cycle
    #[arg(long, value_name = "SHARE", default_value_t = 0.003, value_parser = share)]
    #[arg(help_heading = "Physics")]
    phasing: f32,

    /// Share of strands that run a base ahead in each cycle
    #[arg(long, value_name = "SHARE", default_value_t = 0.002, value_parser = share)]
    #[arg(help_heading = "Physics")]
    prephasing: f32,

    /// Share of the light that is lost in each cycle
    #[arg(long, value_name = "SHARE", default_value_t = 0.004, value_parser = share)]
    #[arg(help_heading = "Physics")]
    decay: f32,

    /// Share of T's dye that stays on for the rest of the read
    #[arg(long, value_name = "SHARE", default_value_t = 0.003, value_parser = share)]
    #[arg(help_heading = "Physics")]
    t_accumulation: f32,

    /// Share of clusters that hold a second, dimmer template
    #[arg(long, value_name = "SHARE", default_value_t = 0.02, value_parser = share)]
    #[arg(help_heading = "Physics")]
    mixed: f32,

    /// Share of the light that is lost in a tile's corners
    #[arg(long, value_name = "SHARE", default_value_t = 0.3, value_parser = share)]
    #[arg(help_heading = "Physics")]
    uneven: f32,

    /// Noise in each channel, as a share of a typical cluster's first light
    #[arg(long, value_name = "SHARE", default_value_t = 0.05, value_parser = share)]
    #[arg(help_heading = "Physics")]
    noise: f32,

    /// Width of a spot as a share of the spacing of clusters; from about 0.15, neighbours spill light
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    #[arg(help_heading = "Physics")]
    spill: f32,

    #[command(flatten)]
    render: RenderArgs,

    #[command(flatten)]
    pub flow: FlowArgs,
}

fn share(text: &str) -> Result<f32> {
    let share = text.parse()?;
    ensure!((0.0..=1.0).contains(&share), "expected a share from 0 to 1");
    Ok(share)
}

fn barcode(text: &str) -> Result<String> {
    let is_bases = !text.is_empty() && text.bytes().all(|letter| dna::code(letter) != dna::UNKNOWN);
    ensure!(is_bases, "expected only A, C, G and T");
    Ok(text.to_owned())
}

/// Passes each made-up tile to `sink`, and writes the truth if it was asked for.
pub fn simulate(
    args: &SimulateArgs,
    common: &CommonArgs,
    mut sink: impl FnMut(Tile) -> Result<()>,
) -> Result<()> {
    if args.phasing + args.prephasing > 1.0 {
        return Err(usage_error("--phasing and --prephasing add up to more than 1"));
    }
    let reads = vec![(usize::from(args.cycles), Role::Template); 1 + usize::from(args.paired)];
    let structure = args.read_structure.clone().unwrap_or_else(|| ReadStructure::new(reads));
    let reference = Reference::open(&args.reference)?;
    let simulator = Simulator {
        args,
        seed: common.seed,
        library: Library::new(args, &reference, &structure)?,
        chemistry: Chemistry::new(args, structure.cycles()),
        structure,
    };
    let mut truth =
        args.truth.as_deref().map(|path| Output::create(Some(path), Content::Text)).transpose()?;
    let size = args.clusters.div_ceil(args.clusters.div_ceil(args.tile_clusters.into()));
    let tiles =
        (0..args.clusters).step_by(size as usize).map(|start| Ok(start..args.clusters.min(start + size)));
    let make = |clusters: Range<u64>| simulator.tile((clusters.start / size) as u32 + 1, clusters);
    pipeline::run(common.threads(), tiles, make, |(tile, fasta)| {
        truth.iter_mut().try_for_each(|truth| truth.write_all(&fasta))?;
        render(&tile, &args.render, common)?;
        sink(tile)
    })?;
    truth.map_or(Ok(()), Output::finish)
}

struct Simulator<'a> {
    args: &'a SimulateArgs,
    seed: u64,
    structure: ReadStructure,
    library: Library<'a>,
    chemistry: Chemistry,
}

type Light = [f32; CHANNELS];

impl Simulator<'_> {
    fn tile(&self, number: u32, clusters: Range<u64>) -> Result<(Tile, Vec<u8>)> {
        let mut rng = seed::rng(self.seed, "tile", number.into());
        let (count, cycles) = ((clusters.end - clusters.start) as usize, self.structure.cycles());
        let side = SPACING * (count as f32).sqrt();
        let positions = scatter(count, side, &mut rng);
        let (mut light, mut fasta) = (vec![[0.0; CHANNELS]; count * cycles], Vec::new());
        for ((cluster, light), position) in clusters.zip(light.chunks_mut(cycles)).zip(&positions) {
            let off_centre: f32 = position.iter().map(|at| 2.0 * (at / side - 0.5).powi(2)).sum();
            let spread = (BRIGHTNESS_SPREAD * rng.sample::<f32, _>(StandardNormal)).exp();
            let brightness = BRIGHTNESS * spread * (1.0 - self.args.uneven * off_centre);
            let second = if rng.random::<f32>() < self.args.mixed { rng.random_range(0.1..0.5) } else { 0.0 };
            let truth = self.args.truth.is_some().then_some((cluster, &mut fasta));
            self.shine(&self.library.draw(&mut rng)?, brightness * (1.0 - second), &mut rng, light, truth)?;
            if second > 0.0 {
                self.shine(&self.library.draw(&mut rng)?, brightness * second, &mut rng, light, None)?;
            }
        }
        if self.args.spill > 0.0 {
            light = spill(&light, &positions, self.args.spill * SPACING);
        }
        for value in light.as_flattened_mut() {
            // Half the variance at a typical peak is the camera's; the rest grows with the light.
            let noise = self.args.noise * BRIGHTNESS * (1.0 + *value / BRIGHTNESS).sqrt();
            let noisy = *value + noise * rng.sample::<f32, _>(StandardNormal);
            *value = f32::from((noisy + 0.5_f32.copysign(noisy)) as i16);
        }
        let layout = Layout {
            run: Run::new("simulated", self.seed as u32, "none"),
            structure: self.structure.clone(),
            positions: Some(positions),
            ..Layout::plain(TileId { lane: 1, tile: number }, count, cycles)
        };
        Ok((Tile::from_rows(layout, light.as_flattened()), fasta))
    }

    /// Adds one molecule's light over all reads, and its records to the truth of that cluster.
    fn shine(
        &self,
        molecule: &Molecule,
        brightness: f32,
        rng: &mut Rng,
        light: &mut [Light],
        mut truth: Option<(u64, &mut Vec<u8>)>,
    ) -> Result<()> {
        for segment in self.structure.segments() {
            let earlier = self.structure.reads(segment.role).take_while(|read| *read != segment.cycles);
            let (nth, before) = earlier.fold((0, 0), |(nth, before), read| (nth + 1, before + read.len()));
            let cycles = segment.cycles.len();
            let mut codes = vec![0; cycles + REACH];
            self.library.read(molecule, segment.role, nth, before, rng, &mut codes);
            self.chemistry.add_light(&codes, brightness, &mut light[segment.cycles]);
            if let Some((cluster, fasta)) = truth.as_mut().filter(|_| segment.role == Role::Template) {
                let place = *cluster * self.structure.reads(Role::Template).count() as u64 + nth as u64 + 1;
                writeln!(fasta, ">{place} {}", self.library.origin(molecule, nth, cycles))?;
                fasta.extend(codes[..cycles].iter().map(|&code| dna::letter(code)).chain([b'\n']));
            }
        }
        Ok(())
    }
}

/// Random positions in hundredths of a pixel, none closer than image analysis could tell apart.
fn scatter(count: usize, side: f32, rng: &mut Rng) -> Vec<[f32; 2]> {
    let mut positions = Vec::new();
    while positions.len() < count {
        positions.resize_with(count + count / 4, || {
            [(); 2].map(|()| (rng.random::<f32>() * side * 100.0).round() / 100.0)
        });
        let grid = Grid::new(&positions, CLOSEST);
        let is_clear = |&index: &usize| {
            grid.around(index).all(|(other, squared)| other > index || squared >= CLOSEST.powi(2))
        };
        positions = (0..positions.len()).filter(is_clear).take(count).map(|index| positions[index]).collect();
    }
    positions
}

/// Each cluster's light with that of its neighbours, through a Gaussian spot of deviation `width`.
fn spill(light: &[Light], positions: &[[f32; 2]], width: f32) -> Vec<Light> {
    let (grid, cycles) = (Grid::new(positions, 3.5 * width), light.len() / positions.len());
    let mut seen = light.to_vec();
    for (cluster, seen) in seen.chunks_mut(cycles).enumerate() {
        for (other, squared) in grid.around(cluster) {
            let share = (-0.5 * squared / width.powi(2)).exp();
            let theirs = light[other * cycles..][..cycles].as_flattened();
            seen.as_flattened_mut().iter_mut().zip(theirs).for_each(|(seen, theirs)| *seen += share * theirs);
        }
    }
    seen
}
