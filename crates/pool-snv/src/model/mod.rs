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

    /// Whether the tables of a stored model have the sizes that the code indexes, and hold rates.
    pub fn is_whole(&self) -> bool {
        let Priors { variant, background, sharpness, bands, kinship, artefacts, paralogs, linkage, depth } =
            &self.priors;
        let rates = [variant, background, &sharpness[..], bands, kinship, artefacts.as_flattened(), linkage];
        let mut rates = rates.into_iter().flatten().chain([paralogs, &self.imbalance]);
        self.errors.is_whole()
            && [variant, background].iter().all(|table| table.len() == Kind::COUNT)
            && rates.all(|rate| (0.0..1e12).contains(rate))
            && (0.0..=1.0).contains(&self.mate_stutter)
            && depth.is_none_or(|depth| depth.median.is_finite() && depth.deviation >= 0.0)
    }
}

#[cfg(test)]
mod tests {
    use ngs_core::envelope;

    use super::*;

    #[test]
    fn a_stored_model_whose_numbers_are_no_rates_is_not_whole() {
        // The envelope's head, the frame's length and the variant's number come first.
        let stored = &include_bytes!("../../../../fixtures/pools/v1.model")[33..];
        let (model, _) = envelope::decode::<Model>(stored).unwrap();
        assert!(model.is_whole());
        assert!(!Model { imbalance: f64::NAN, ..model }.is_whole());
        // The sign of the first error rate, which follows the length of its table.
        let mut negative = stored.to_vec();
        negative[4] |= 0x80;
        assert!(!envelope::decode::<Model>(&negative).unwrap().0.is_whole());
    }
}
