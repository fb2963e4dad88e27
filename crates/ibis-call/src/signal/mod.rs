//! A model of the light that needs no known sequence: fitted to a patch's own calls, which it then improves.

mod block;
mod decode;
mod emission;
mod plant;
mod spill;
mod work;

use intensity_io::{
    maths::lanes::{Lanes, Quad},
    optics::{Blocks, Crosstalk, Optics},
};
use ngs_core::seed::Rng;
use serde::{Deserialize, Serialize};

pub use self::plant::{Planted, ROUNDS};
use self::{block::Block, emission::Emission, spill::Spot, work::Work};
use crate::patch::Patch;

/// A patch whose optics move this far at the first look is unlike the model's, and is learned afresh.
const FOREIGN: f32 = 0.12;
const LEARNING_PASSES: usize = 5;
/// The blocks that the emissions are fitted to when learning, and when adapting to a patch.
const LEARNING_BLOCKS: usize = 384;
const ADAPTING_BLOCKS: usize = 128;

/// Where the estimates of every patch start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    optics: Optics,
    emissions: Vec<Emission>,
    spot: Spot,
}

/// One block after the last pass.
pub struct Decoded<'a> {
    pub index: usize,
    pub block: &'a Block,
    /// The light before the neighbours' was taken out.
    pub crowded: &'a [Quad],
    pub chances: &'a [Quad],
    pub misfits: &'a [Lanes],
    pub noisiness: Lanes,
    /// The logarithm of each cycle's variance, and its place in its read.
    pub cycles: &'a [(f32, usize)],
}

impl Signal {
    /// Learns from one patch.
    pub fn learn(patch: &Patch) -> Self {
        let light = patch.light();
        let optics = Optics::estimate(&light, &patch.tile.layout.structure, Crosstalk::ByCycle);
        let prior = vec![Emission::default(); light.cycles()];
        let mut work = Work::new(patch, light, &optics, prior.clone());
        let mut spot = Spot::default();
        for _ in 0..LEARNING_PASSES {
            spot = work.spot();
            work.set_spot(&spot);
            work.fit_emissions(&prior, LEARNING_BLOCKS);
            work.improve();
        }
        Self { emissions: work.emissions, optics, spot }
    }

    /// Whether a stored model's parts fit a run of this many cycles.
    pub fn is_whole(&self, cycles: usize) -> bool {
        self.optics.covers(cycles) && self.emissions.len() == cycles
    }

    /// Adapts to a patch and calls it, passing each block to `visit`.
    pub fn decode(&self, patch: &Patch, visit: impl FnMut(Decoded)) {
        let light = patch.light();
        if !patch.can_adapt() {
            return self.decode_with(&self.optics, patch, light, visit);
        }
        let optics = self.optics.refined(&light, Crosstalk::ByCycle);
        if self.optics.distance(&optics) < FOREIGN {
            return self.decode_with(&optics, patch, light, visit);
        }
        let own = Self::learn(patch);
        own.decode_with(&own.optics, patch, light, visit);
    }

    /// Plants one round's bases in the patch that it learned from, and calls that.
    pub fn decode_planted(
        &self,
        patch: &Patch,
        round: usize,
        rng: &mut Rng,
        mut visit: impl FnMut(&[Planted], Decoded),
    ) {
        let mut work = Work::new(patch, patch.light(), &self.optics, self.emissions.clone());
        self.settle(&mut work, patch);
        work.improve();
        let planted = work.plant(round, rng);
        self.settle(&mut work, patch);
        work.finish(|decoded| visit(&planted[decoded.index], decoded));
    }

    fn decode_with(&self, optics: &Optics, patch: &Patch, light: Blocks, visit: impl FnMut(Decoded)) {
        let mut work = Work::new(patch, light, optics, self.emissions.clone());
        self.settle(&mut work, patch);
        work.finish(visit);
    }

    /// Every pass but the last.
    fn settle(&self, work: &mut Work, patch: &Patch) {
        work.set_spot(&self.spot);
        work.improve();
        if patch.can_adapt() {
            // Calls that have not settled make pairs look more varied than they are.
            let mut spot = work.spot();
            spot.variety = self.spot.variety;
            work.set_spot(&spot);
            work.fit_emissions(&self.emissions, ADAPTING_BLOCKS);
        }
        if work.has_spill() {
            work.improve();
        }
    }
}
