//! A patch in the middle of being called.

use std::ops::Range;

use intensity_io::{
    maths::lanes::{DARK, Lanes, Quad, brightest, each},
    optics::{Blocks, Correction, Optics},
};
use multiversion::multiversion;
use ngs_core::seed::Rng;

use super::{
    Decoded,
    block::Block,
    decode::Decoder,
    emission::{self, Emission, Examples},
    plant::{self, Planted},
    spill::{Spill, Spot},
};
use crate::patch::Patch;

/// The mean misfit of a usual cluster: under four, since it is taken to the nearest bases.
const USUAL_MISFIT: f32 = 3.5;

/// The corrected light of a patch, and all that is believed about it so far.
pub struct Work {
    pub emissions: Vec<Emission>,
    reads: Vec<Range<usize>>,
    light: Blocks,
    visible: Vec<Lanes>,
    chances: Blocks,
    noisiness: Vec<Lanes>,
    precisions: Vec<f32>,
    spill: Option<Spill>,
    has_spill: bool,
    block: Block,
}

impl Work {
    /// Corrects the raw `light`, and calls the brightest channel.
    pub fn new(patch: &Patch, light: Blocks, optics: &Optics, emissions: Vec<Emission>) -> Self {
        let (blocks, cycles) = (light.len(), light.cycles());
        let mut work = Self {
            precisions: precisions(&emissions),
            emissions,
            reads: optics.reads.iter().map(|read| read.cycles.clone()).collect(),
            light,
            visible: bytemuck::zeroed_vec(blocks * cycles),
            chances: Blocks::new(blocks, cycles),
            noisiness: vec![Lanes::ONE; blocks],
            spill: Spill::new(patch),
            has_spill: false,
            block: Block::new(cycles),
        };
        let mut correction = Correction::new(optics);
        for index in 0..blocks {
            let visible = &mut work.visible[index * cycles..][..cycles];
            correction.apply(work.light.block(index), work.block.lights_mut(), visible);
            work.light.block_mut(index).copy_from_slice(work.block.lights());
            work.call_first(index);
        }
        work
    }

    /// Plants bases in each block's light and in what it spills, and starts the calls afresh.
    pub fn plant(&mut self, round: usize, rng: &mut Rng) -> Vec<Vec<Planted>> {
        let (blocks, mut lost) = (0..self.light.len(), Blocks::new(self.light.len(), self.light.cycles()));
        let exchange = |index| {
            self.load(index);
            plant::exchange(&self.block, self.chances.block(index), index + round, lost.block_mut(index), rng)
        };
        let planted = blocks.clone().map(exchange).collect();
        if let Some(spill) = &mut self.spill {
            blocks.clone().for_each(|index| spill.set_signal(index, lost.block(index)));
        }
        for index in blocks.clone() {
            self.load(index);
            let left = self.block.lights().iter().zip(lost.block(index));
            for (light, (left, lost)) in self.light.block_mut(index).iter_mut().zip(left) {
                *light = each(|base| left[base] - lost[base]);
            }
        }
        for index in blocks {
            self.block.lights_mut().copy_from_slice(self.light.block(index));
            self.call_first(index);
        }
        planted
    }

    pub fn has_spill(&self) -> bool {
        self.has_spill
    }

    pub fn set_spot(&mut self, spot: &Spot) {
        self.has_spill = self.spill.as_mut().is_some_and(|spill| spill.set_spot(spot));
    }

    /// The shape of the spot as the calls so far show it.
    pub fn spot(&mut self) -> Spot {
        self.spill.as_mut().map(|spill| spill.fit(&self.light)).unwrap_or_default()
    }

    /// Fits the emissions to the calls of a sample of `blocks`.
    pub fn fit_emissions(&mut self, prior: &[Emission], blocks: usize) {
        let mut examples: Vec<_> = prior.iter().map(|_| Examples::with_capacity(blocks)).collect();
        let mut calls = vec![DARK; prior.len()];
        for index in self.light.sample(blocks) {
            self.load(index);
            // Fitting to the chances instead would take their doubt for weak light.
            call_brightest(self.chances.block(index), &self.block.visible, &mut calls);
            self.block.set_chances(&calls);
            emission::add_examples(&self.block, &calls, self.noisiness[index], &mut examples);
        }
        self.emissions = emission::fit(&examples, &self.reads, prior);
        self.precisions = precisions(&self.emissions);
    }

    /// Calls every block again, each with its neighbours' newest calls, and refits each pair's spill.
    pub fn improve(&mut self) {
        let (mut decoder, mut unexplained) = (Decoder::new(&self.emissions), vec![DARK; self.light.cycles()]);
        for index in 0..self.light.len() {
            self.call(index, &mut decoder);
            if let Some(spill) = self.spill.as_mut().filter(|spill| spill.has_variety()) {
                self.block.unexplained(&mut unexplained);
                spill.fit_pairs(index, &unexplained);
            }
        }
    }

    /// Calls every block for the last time.
    pub fn finish(mut self, mut visit: impl FnMut(Decoded)) {
        let mut decoder = Decoder::new(&self.emissions);
        let places = self.reads.iter().flat_map(|read| 0..read.len());
        let cycles: Vec<_> =
            self.emissions.iter().map(|emission| emission.variance().log2()).zip(places).collect();
        for index in 0..self.light.len() {
            self.call(index, &mut decoder);
            visit(Decoded {
                index,
                block: &self.block,
                crowded: self.light.block(index),
                chances: self.chances.block(index),
                misfits: &decoder.misfits,
                noisiness: self.noisiness[index],
                cycles: &cycles,
            });
        }
    }

    /// Calls the brightest channel of block `index`, whose light the working block holds.
    fn call_first(&mut self, index: usize) {
        let (block, cycles) = (&mut self.block, self.light.cycles());
        block.visible.copy_from_slice(&self.visible[index * cycles..][..cycles]);
        call_brightest(block.lights(), &block.visible, self.chances.block_mut(index));
        self.noisiness[index] = Lanes::ONE;
        if let Some(spill) = &mut self.spill {
            block.explain(self.chances.block(index), &self.precisions);
            spill.set_signal(index, block.signals());
        }
    }

    fn call(&mut self, index: usize, decoder: &mut Decoder) {
        self.load(index);
        let chances = self.chances.block_mut(index);
        decoder.decode(&self.block, self.noisiness[index], chances);
        self.block.set_chances(chances);
        if let Some(spill) = &mut self.spill {
            spill.set_signal(index, self.block.signals());
        }
        // Every cluster starts with a few cycles' worth of the usual noise.
        let sum = |values: &[Lanes], each: f32| {
            values.iter().fold(Lanes::splat(4.0 * each), |sum, &value| sum + value) / each
        };
        self.noisiness[index] = sum(&decoder.misfits, USUAL_MISFIT) / sum(&self.block.visible, 1.0);
    }

    /// Fills the working block with the light of block `index`, less its neighbours'.
    fn load(&mut self, index: usize) {
        let (light, cycles) = (self.light.block(index), self.light.cycles());
        match self.spill.as_mut().filter(|_| self.has_spill) {
            Some(spill) => spill.subtract(index, light, self.block.lights_mut()),
            None => self.block.lights_mut().copy_from_slice(light),
        }
        self.block.visible.copy_from_slice(&self.visible[index * cycles..][..cycles]);
        self.block.explain(self.chances.block(index), &self.precisions);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn call_brightest(light: &[Quad], visible: &[Lanes], chances: &mut [Quad]) {
    for ((chances, light), &visible) in chances.iter_mut().zip(light).zip(visible) {
        let call = brightest(light);
        *chances = each(|base| (call[base] - 0.25) * visible + 0.25);
    }
}

/// How much each cycle says about a cluster's brightness; one on average.
fn precisions(emissions: &[Emission]) -> Vec<f32> {
    let precisions = emissions.iter().map(|emission| 1.0 / (emission.variance() + 0.01));
    let mean = precisions.clone().sum::<f32>() / emissions.len() as f32;
    precisions.map(|precision| precision / mean).collect()
}
