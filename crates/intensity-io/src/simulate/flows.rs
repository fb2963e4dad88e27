//! Made-up flowgrams.

use std::io::Write;

use anyhow::Result;
use clap::{Args, value_parser};
use ngs_core::{
    cli::CommonArgs,
    dna,
    io::{Content, Output},
    reference::Reference,
    seed::{self, Rng},
};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{SimulateArgs, library::Library, share};
use crate::{
    flow::{self, Plate, Recipe, Slippage, UNIT, Well},
    tile::{ReadStructure, Role},
};

/// TACG, as in a 454 Titanium run.
const ORDER: [u8; 4] = [3, 0, 1, 2];
/// TCAG.
const KEY: [u8; 4] = [3, 1, 0, 2];
/// How much of a well's drifting background remains from one flow to the next.
const DRIFT_MEMORY: f32 = 0.97;

/// The options for flowgrams.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Flowgrams")]
pub struct FlowArgs {
    /// Make up flowgrams of N flows, in place of tiles; --clusters counts wells
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(16..=4000))]
    #[arg(conflicts_with_all = ["cycles", "paired", "read_structure", "images"])]
    pub flows: Option<u16>,

    /// Share of strands that fail to extend in a flow
    #[arg(long, value_name = "SHARE", default_value_t = 0.001, value_parser = share)]
    incomplete_extension: f32,

    /// Share of strands that extend with what is left of the previous flow
    #[arg(long, value_name = "SHARE", default_value_t = 0.002, value_parser = share)]
    carry_forward: f32,
}

/// Writes a flowgram stream and the truth, and returns what [`flow::write`] does.
pub fn simulate(args: &SimulateArgs, flows: usize, common: &CommonArgs) -> Result<(Output, usize)> {
    let reference = Reference::open(&args.reference)?;
    let recipe = Recipe { order: ORDER.into_iter().cycle().take(flows).collect(), key: KEY.to_vec() };
    let library = Library::new(args, &reference, &ReadStructure::single(flows))?;
    let simulator = Simulator { args, library, recipe };
    let mut truth =
        args.truth.as_deref().map(|path| Output::create(Some(path), Content::Text)).transpose()?;
    let size = simulator.recipe.wells_per_plate();
    let plates = (0..args.clusters).step_by(size).map(|start| {
        let wells = (start..args.clusters.min(start + size as u64)).map(|index| {
            simulator.well(index + 1, &mut seed::rng(common.seed, "well", index), truth.as_mut())
        });
        Ok(Plate { recipe: simulator.recipe.clone(), wells: wells.collect::<Result<_>>()? })
    });
    let written = flow::write(common.create_output(Content::Binary)?, plates)?;
    truth.map_or(Ok(()), Output::finish)?;
    Ok(written)
}

struct Simulator<'a> {
    args: &'a SimulateArgs,
    library: Library<'a>,
    recipe: Recipe,
}

impl Simulator<'_> {
    fn well(&self, number: u64, rng: &mut Rng, truth: Option<&mut Output>) -> Result<Well> {
        let (mut light, codes, origin) = self.template(rng)?;
        if rng.random::<f32>() < self.args.mixed {
            let (second, other) = (rng.random_range(0.1..0.5), self.template(rng)?.0);
            light.iter_mut().zip(other).for_each(|(light, other)| *light += second * (other - *light));
        }
        if let Some(truth) = truth {
            let letters: String = codes.iter().map(|&code| char::from(dna::letter(code))).collect();
            writeln!(truth, ">{number} {origin}\n{letters}")?;
        }
        let mut normal = || self.args.noise * rng.sample::<f32, _>(StandardNormal);
        let (gain, mut drift, flows) = (1.0 + 0.5 * normal(), 0.0, light.len());
        let measure = |(flow, &bases): (usize, &f32)| {
            let wear = 1.0 + flow as f32 / flows as f32;
            drift = DRIFT_MEMORY * drift + 0.3 * normal();
            let noise = wear * (drift + (1.0 + 0.3 * bases) * normal());
            (UNIT * (gain * bases + 0.08 * (-bases).exp() + noise)).round() as u16
        };
        let values = light.iter().enumerate().map(measure).collect();
        let insert = self.recipe.lengths(0, &KEY).len() - 1..flows;
        Ok(Well { name: number.to_string(), insert, shared: 1, values })
    }

    /// A fresh template's light, the bases that the flows reach, and where the insert is from.
    fn template(&self, rng: &mut Rng) -> Result<(Vec<f32>, Vec<u8>, String)> {
        let (molecule, flows) = (self.library.draw(rng)?, self.recipe.order.len());
        let mut codes = [&KEY[..], &vec![0; flows + 16]].concat();
        self.library.read(&molecule, Role::Template, 0, 0, rng, &mut codes[KEY.len()..]);
        let FlowArgs { incomplete_extension, carry_forward, .. } = self.args.flow;
        let light = Slippage { incomplete_extension, carry_forward }.light(&self.recipe, &codes, flows);
        let codes = self.recipe.spell(self.recipe.lengths(0, &codes));
        let origin = self.library.origin(&molecule, 0, codes.len() - KEY.len());
        Ok((light, codes, origin))
    }
}
