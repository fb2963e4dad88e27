//! The ways to call bases. A new one is a module with a [`Caller`], and a line in each list below.

mod adaptive;
mod bustard;

use clap::ValueEnum;
use intensity_io::maths::lanes::{LANES, Lanes, Quad};
use serde::{Deserialize, Serialize};

use self::{adaptive::Adaptive, bustard::Bustard};
use crate::{
    call::{Calls, best},
    learn::{
        calibration::Outcome,
        sample::{Example, Sample},
    },
    patch::Patch,
};

/// A trained base caller. Folds, qualities, filters and output are the same for all.
pub trait Caller: Sync {
    /// Learns from a sample, and says how it called each control base without having seen its fold.
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>)
    where
        Self: Sized;

    /// Passes the calls of each block of `patch` to `visit`.
    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls));

    /// Whether a stored caller's parts fit a run of this many cycles, and this many folds.
    fn is_whole(&self, cycles: usize, folds: usize) -> bool;
}

/// What `--method` chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Fits each tile, removes neighbours' light, and weighs the evidence as the control shows best
    #[default]
    Adaptive,
    /// Illumina's: undoes crosstalk, phasing and decay, and takes the brightest channel
    Bustard,
}

/// A caller as a model file holds it. Variants are stored by number, so new ones go last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trained {
    Adaptive(Adaptive),
    Bustard(Bustard),
}

impl Method {
    pub fn learn(self, sample: &mut Sample) -> (Trained, Vec<Outcome>) {
        match self {
            Self::Adaptive => learn(sample, Trained::Adaptive),
            Self::Bustard => learn(sample, Trained::Bustard),
        }
    }
}

impl Trained {
    pub fn caller(&self) -> &dyn Caller {
        match self {
            Self::Adaptive(caller) => caller,
            Self::Bustard(caller) => caller,
        }
    }
}

fn learn<C: Caller>(sample: &mut Sample, store: fn(C) -> Trained) -> (Trained, Vec<Outcome>) {
    let (caller, outcomes) = C::learn(sample);
    (store(caller), outcomes)
}

/// Calls each example by `chances`, which gets a fold and the features of up to eight of its examples.
fn outcomes<const N: usize>(
    examples: &[Example<N>],
    chances: impl Fn(usize, &[Lanes; N]) -> Quad,
) -> Vec<Outcome> {
    let mut outcomes = Vec::with_capacity(examples.len());
    for group in examples.chunk_by(|one, other| one.fold == other.fold).flat_map(|fold| fold.chunks(LANES)) {
        let (codes, doubts) = best(&chances(group[0].fold, &Example::side_by_side(group)), Lanes::ONE);
        outcomes.extend(group.iter().enumerate().map(|(lane, example)| Outcome {
            fold: example.fold,
            cycle: example.cycle,
            doubt: doubts.0[lane],
            is_wrong: codes.0[lane] as u8 != example.truth,
        }));
    }
    outcomes
}
