//! The default method's statistics. Nothing here knows of reads or files.

pub mod curve;
pub mod errors;
pub mod estimate;
pub mod evidence;
mod fit;
mod kinds;
pub mod population;
pub mod priors;
pub mod train;

use serde::{Deserialize, Serialize};

use self::{errors::ErrorRates, kinds::Kind, priors::Priors};

/// All that is learned from the input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub errors: ErrorRates,
    pub priors: Priors,
    /// The coefficient of variation of the individuals' amounts of DNA.
    pub imbalance: f64,
    /// The share of slippage that both mates of a fragment show.
    pub mate_stutter: f64,
    /// In all the pools that it was learned from, on most contigs.
    pub chromosomes: f64,
}

/// What a user may want to know of a model.
#[derive(Serialize)]
pub struct Overview {
    imbalance: f64,
    mate_stutter: f64,
    priors: Priors,
}

impl Model {
    pub fn overview(&self) -> Overview {
        Overview { imbalance: self.imbalance, mate_stutter: self.mate_stutter, priors: self.priors.clone() }
    }

    /// Whether the tables of a stored model have the sizes that the code indexes.
    pub fn is_whole(&self) -> bool {
        self.errors.is_whole()
            && [&self.priors.variant, &self.priors.background].iter().all(|table| table.len() == Kind::COUNT)
    }
}
