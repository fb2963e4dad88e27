//! A model of the light that needs no known sequence: fitted to a patch's own calls, which it then improves.

mod block;
mod decode;
mod emission;
mod spill;

use std::ops::Range;

use intensity_io::{
    maths::lanes::{Lanes, Quad, brightest, each},
    optics::{Blocks, Correction, Crosstalk, Optics},
};
use serde::{Deserialize, Serialize};

use self::{
    block::Block,
    decode::Decoder,
    emission::{Emission, Examples},
    spill::Spill,
    spill::Spot,
};
use crate::patch::Patch;

/// Where the estimates of every patch start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    pub optics: Optics,
    emissions: Vec<Emission>,
    pub spot: Spot,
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
        for _ in 0..6 {
            spot = work.fit_spot();
            work.fit_emissions(&prior);
            work.pass(|_| ());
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
        let adapts = patch.can_adapt();
        let optics = (0..if adapts { 2 } else { 0 })
            .fold(self.optics.clone(), |optics, _| optics.refined(&light, Crosstalk::ByCycle));
        let mut work = Work::new(patch, light, &optics, self.emissions.clone());
        work.set_spot(&self.spot);
        for _ in 1..3 {
            work.pass(|_| ());
            if adapts {
                work.fit_spot();
                work.fit_emissions(&self.emissions);
            }
        }
        work.pass(visit);
    }
}

/// A patch in the middle of being called.
struct Work {
    reads: Vec<Range<usize>>,
    light: Blocks,
    visible: Vec<Lanes>,
    chances: Blocks,
    noisiness: Vec<Lanes>,
    emissions: Vec<Emission>,
    precisions: Vec<f32>,
    spill: Option<Spill>,
    has_spill: bool,
    block: Block,
}

impl Work {
    /// Corrects the raw `light`, and calls the brightest channel.
    fn new(patch: &Patch, light: Blocks, optics: &Optics, emissions: Vec<Emission>) -> Self {
        let (blocks, cycles) = (light.len(), light.cycles());
        let mut work = Self {
            reads: optics.reads.iter().map(|read| read.cycles.clone()).collect(),
            light,
            visible: vec![Lanes::ZERO; blocks * cycles],
            chances: Blocks::new(blocks, cycles),
            noisiness: vec![Lanes::ONE; blocks],
            precisions: precisions(&emissions),
            emissions,
            spill: Spill::new(patch),
            has_spill: false,
            block: Block::new(cycles),
        };
        let mut correction = Correction::new(optics);
        for index in 0..blocks {
            let (corrected, visible) =
                (work.block.light_mut(), &mut work.visible[index * cycles..][..cycles]);
            correction.apply(work.light.block(index), corrected, visible);
            work.light.block_mut(index).copy_from_slice(corrected);
            for ((chances, light), &visible) in
                work.chances.block_mut(index).iter_mut().zip(&*corrected).zip(&*visible)
            {
                let call = brightest(light);
                *chances = each(|base| (call[base] - 0.25) * visible + 0.25);
            }
            if work.spill.is_some() {
                work.load(index);
                work.spill.iter_mut().for_each(|spill| spill.set_signal(index, work.block.signals()));
            }
        }
        work
    }

    fn set_spot(&mut self, spot: &Spot) {
        self.has_spill = self.spill.as_mut().is_some_and(|spill| spill.set_spot(spot));
    }

    fn fit_spot(&mut self) -> Spot {
        let spot = self.spill.as_ref().map(|spill| spill.fit(&self.light)).unwrap_or_default();
        self.set_spot(&spot);
        spot
    }

    fn fit_emissions(&mut self, prior: &[Emission]) {
        let mut examples = vec![Examples::default(); self.light.cycles()];
        for index in self.light.sample(256) {
            self.load(index);
            emission::add_examples(
                &self.block,
                self.chances.block(index),
                self.noisiness[index],
                &mut examples,
            );
        }
        self.emissions = emission::fit(&examples, &self.reads, prior);
        self.precisions = precisions(&self.emissions);
    }

    /// Fills the working block with the light of block `index`, less its neighbours'.
    fn load(&mut self, index: usize) {
        let cycles = self.light.cycles();
        self.block.light_mut().copy_from_slice(self.light.block(index));
        self.block.visible.copy_from_slice(&self.visible[index * cycles..][..cycles]);
        if let Some(spill) = self.spill.as_mut().filter(|_| self.has_spill) {
            spill.subtract(index, self.block.light_mut());
        }
        self.block.explain(self.chances.block(index), &self.precisions);
    }

    /// Calls every block again.
    fn pass(&mut self, mut visit: impl FnMut(Decoded)) {
        let mut decoder = Decoder::new(&self.emissions);
        let places = self.reads.iter().flat_map(|read| 0..read.len());
        let cycles: Vec<_> =
            self.emissions.iter().map(|emission| emission.variance().log2()).zip(places).collect();
        for index in 0..self.light.len() {
            self.load(index);
            let chances = self.chances.block_mut(index);
            decoder.decode(&self.block, self.noisiness[index], chances);
            self.block.explain(chances, &self.precisions);
            if let Some(spill) = &mut self.spill {
                spill.set_signal(index, self.block.signals());
            }
            let sum = |values: &[Lanes]| values.iter().fold(Lanes::ZERO, |sum, &value| sum + value);
            let (misfit, count) = (sum(&decoder.misfits) * 0.25, sum(&self.block.visible));
            let noisiness = (misfit + 4.0) / (count + 4.0) * 1.15;
            self.noisiness[index] = noisiness;
            visit(Decoded {
                index,
                block: &self.block,
                chances,
                misfits: &decoder.misfits,
                noisiness,
                crowded: self.light.block(index),
                cycles: &cycles,
            });
        }
    }
}

/// How much each cycle says about a cluster's brightness; one on average.
fn precisions(emissions: &[Emission]) -> Vec<f32> {
    let precisions = emissions.iter().map(|emission| 1.0 / (emission.variance() + 0.01));
    let mean = precisions.clone().sum::<f32>() / emissions.len() as f32;
    precisions.map(|precision| precision / mean).collect()
}
