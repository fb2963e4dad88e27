//! The corrections and learners that the published methods are composed of.

pub mod chain;
pub mod linear;
pub mod lowess;
pub mod mixture;
pub mod svm;

use intensity_io::{
    maths::lanes::{DARK, Lanes, Quad},
    optics::{Blocks, Correction, Crosstalk, Optics},
};

use super::{Caller, outcomes};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, sample::Sample},
    patch::Patch,
};

/// Optics from the largest patch of a sample.
pub fn estimate(sample: &Sample, crosstalk: Crosstalk) -> Optics {
    let patch = &sample.patches[0];
    Optics::estimate(&patch.light(), &patch.tile.layout.structure, crosstalk)
}

/// `optics` as they fit this patch, if it is large enough to tell.
pub fn adapted(optics: &Optics, patch: &Patch, raw: &Blocks, crosstalk: Crosstalk) -> Optics {
    if patch.can_adapt() { optics.refined(raw, crosstalk) } else { optics.clone() }
}

/// How a caller that takes no labels does on the control, for its qualities.
pub fn judged<C: Caller>(caller: C, sample: &mut Sample) -> (C, Vec<Outcome>) {
    let examples = sample.examples(|patch, observe| {
        caller.call(patch, &mut |calls| observe(calls, &|cycle| calls.chances[cycle]))
    });
    (caller, outcomes(&examples.unwrap_or_default(), |_, chances| *chances))
}

/// A patch's light with the optics undone.
pub struct Corrected {
    pub light: Blocks,
    visible: Vec<Lanes>,
}

impl Corrected {
    pub fn new(optics: &Optics, raw: &Blocks) -> Self {
        let (mut light, mut correction) = (Blocks::new(raw.len(), raw.cycles()), Correction::new(optics));
        let mut visible = vec![Lanes::ZERO; raw.len() * raw.cycles()];
        for (block, (light, visible)) in light.iter_mut().zip(visible.chunks_mut(raw.cycles())).enumerate() {
            correction.apply(raw.block(block), light, visible);
        }
        Self { light, visible }
    }

    pub fn visible(&self, block: usize) -> &[Lanes] {
        &self.visible[block * self.light.cycles()..][..self.light.cycles()]
    }

    /// Passes each block to `visit`, with the chances that `score` makes of its light.
    pub fn visit(&self, mut score: impl FnMut(usize, &[Quad], &mut [Quad]), visit: &mut dyn FnMut(&Calls)) {
        let mut chances = vec![DARK; self.light.cycles()];
        for block in 0..self.light.len() {
            let light = self.light.block(block);
            score(block, light, &mut chances);
            visit(&Calls { block, chances: &chances, light, visible: self.visible(block) });
        }
    }
}
