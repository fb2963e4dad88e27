//! The ways to call bases. A new one is a module with a [`Caller`], and a line in each list below.

mod adaptive;
mod alta_cyclic;
mod bustard;
mod generative;
mod ibis;
mod parts;
mod rolexa;
mod serial;

use clap::ValueEnum;
use intensity_io::maths::lanes::{LANES, Lanes, Quad};
use serde::{Deserialize, Serialize};

use self::{
    adaptive::Adaptive,
    alta_cyclic::AltaCyclic,
    bustard::Bustard,
    generative::{AYB, BAYESCALL, Generative, NAIVE_BAYESCALL, SERAPHIM},
    ibis::Ibis,
    rolexa::Rolexa,
    serial::{Bing, Swift},
};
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
    /// Learns from a sample, and says how it called each known base without having seen its fold.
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
    /// A grid search for phasing, crosstalk by cycle, and an SVM a cycle on four values
    AltaCyclic,
    /// Crosstalk by cycle, binomial dephasing, a Lowess of the light, a Gaussian mixture
    Rolexa,
    /// Serial corrections; mixed clusters fail the filter
    Swift,
    /// A generative model by cycle, with decay and residue, fitted without labels
    Bayescall,
    /// BayesCall's model, decoded one base at a time
    NaiveBayescall,
    /// A parametric model with each cluster's amplification
    Seraphim,
    /// An SVM a cycle on the raw previous, current and next cycle
    Ibis,
    /// Ibis with a closer solution and calibrated decision values
    Freeibis,
    /// A linear model of all cycles with noise covariance, fitted without labels
    Ayb,
    /// Crosstalk and phasing corrections; with `intensity-io read --pixels`, calls each pixel
    Bing,
    /// For flowgrams, 454's: scales by the key, undoes slippage, and rounds with a prior
    #[value(name = "454")]
    Roche,
    /// For flowgrams: the prior and the values of each length as the control shows them
    Pyrobayes,
}

/// A caller as a model file holds it. Variants are stored by number, so new ones go last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trained {
    Adaptive(Adaptive),
    Bustard(Bustard),
    AltaCyclic(AltaCyclic),
    Rolexa(Rolexa),
    Swift(Swift),
    Bayescall(Generative<BAYESCALL>),
    NaiveBayescall(Generative<NAIVE_BAYESCALL>),
    Seraphim(Generative<SERAPHIM>),
    Ibis(Ibis<false>),
    Freeibis(Ibis<true>),
    Ayb(Generative<AYB>),
    Bing(Bing),
}

impl Method {
    /// Whether it calls flowgrams only.
    pub fn is_for_flowgrams(self) -> bool {
        matches!(self, Self::Roche | Self::Pyrobayes)
    }

    pub(crate) fn learn(self, sample: &mut Sample) -> (Trained, Vec<Outcome>) {
        match self {
            Self::Adaptive => learn(sample, Trained::Adaptive),
            Self::Bustard => learn(sample, Trained::Bustard),
            Self::AltaCyclic => learn(sample, Trained::AltaCyclic),
            Self::Rolexa => learn(sample, Trained::Rolexa),
            Self::Swift => learn(sample, Trained::Swift),
            Self::Bayescall => learn(sample, Trained::Bayescall),
            Self::NaiveBayescall => learn(sample, Trained::NaiveBayescall),
            Self::Seraphim => learn(sample, Trained::Seraphim),
            Self::Ibis => learn(sample, Trained::Ibis),
            Self::Freeibis => learn(sample, Trained::Freeibis),
            Self::Ayb => learn(sample, Trained::Ayb),
            Self::Bing => learn(sample, Trained::Bing),
            Self::Roche | Self::Pyrobayes => unreachable!("refused for tiles before training"),
        }
    }
}

impl Trained {
    pub fn caller(&self) -> &dyn Caller {
        match self {
            Self::Adaptive(caller) => caller,
            Self::Bustard(caller) => caller,
            Self::AltaCyclic(caller) => caller,
            Self::Rolexa(caller) => caller,
            Self::Swift(caller) => caller,
            Self::Bayescall(caller) => caller,
            Self::NaiveBayescall(caller) => caller,
            Self::Seraphim(caller) => caller,
            Self::Ibis(caller) => caller,
            Self::Freeibis(caller) => caller,
            Self::Ayb(caller) => caller,
            Self::Bing(caller) => caller,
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
