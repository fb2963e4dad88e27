//! The methods that fit a model of the light to each tile without labels: AYB, BayesCall and Seraphim.

use intensity_io::optics::{Crosstalk, Optics};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{
    Caller,
    parts::{
        self, Corrected,
        chain::Search,
        linear::{self, Evidence, Linear, inverse, pooled, repeated},
    },
};
use crate::{
    call::Calls,
    learn::{calibration::Outcome, sample::Sample},
    patch::Patch,
};

pub const AYB: u8 = 0;
pub const BAYESCALL: u8 = 1;
pub const NAIVE_BAYESCALL: u8 = 2;
pub const SERAPHIM: u8 = 3;

/// What the optics expect counts for this many clusters.
const EXPECTED_CLUSTERS: f64 = 100.0;
/// In AYB, the bases this many cycles before and after one may show in it beyond what the optics expect.
const AYB_REACH: (usize, usize) = (4, 2);

/// `FORM` is one of the constants above.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generative<const FORM: u8>(Optics);

impl<const FORM: u8> Generative<FORM> {
    const CROSSTALK: Crosstalk = if FORM == SERAPHIM { Crosstalk::Fixed } else { Crosstalk::ByCycle };
}

impl<const FORM: u8> Caller for Generative<FORM> {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        parts::judged(Self(parts::estimate(sample, Self::CROSSTALK)), sample)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let raw = patch.light();
        let optics = parts::adapted(&self.0, patch, &raw, Self::CROSSTALK);
        let (fit, rounds): (fn(&Evidence) -> Linear, _) = match FORM {
            AYB => (ayb, 4),
            SERAPHIM => (seraphim, 1),
            _ => (bayescall, 3),
        };
        let corrected = Corrected::new(&optics, &raw);
        let search = if FORM == NAIVE_BAYESCALL { Search::Greedy } else { Search::Full };
        let chances = linear::chances(&optics, &raw, &corrected, fit, rounds, search);
        corrected.visit(|block, _, into| into.copy_from_slice(chances.block(block)), visit);
    }

    fn is_whole(&self, cycles: usize, _: usize) -> bool {
        self.0.covers(cycles)
    }
}

/// The optics' few parameters, each cluster's amplification and background, and one covariance.
fn seraphim(evidence: &Evidence) -> Linear {
    let (noise, cycles) = (evidence.noise(evidence.expected), evidence.blur.nrows());
    let every_cycle = DMatrix::from_fn(4 * cycles, 4, |row, channel| f64::from(row % 4 == channel));
    let background = every_cycle.transpose() * &noise * &every_cycle / (cycles * cycles) as f64;
    let shared = &every_cycle * &background * every_cycle.transpose();
    let own = pooled(&noise) - background * (1.0 - 1.0 / cycles as f64);
    Linear { weights: evidence.expected.clone(), precision: inverse(repeated(&own, cycles) + shared) }
}

/// Any linear function of the bases nearby, and noise that is correlated between all cycles.
fn ayb(evidence: &Evidence) -> Linear {
    let (mut weights, cycles) = (evidence.expected.clone(), evidence.blur.nrows());
    let unexplained = &evidence.light_by_bases - &weights * &evidence.bases;
    for cycle in 0..cycles {
        let near = 4 * cycle.saturating_sub(AYB_REACH.0)..4 * cycles.min(cycle + AYB_REACH.1 + 1);
        let columns: Vec<usize> = near.chain([4 * cycles]).collect();
        let gram = evidence.bases.select_rows(&columns).select_columns(&columns);
        let steps = unexplained.rows(4 * cycle, 4).select_columns(&columns) * leaning(gram);
        for (&column, step) in columns.iter().zip(steps.column_iter()) {
            (0..4).for_each(|channel| weights[(4 * cycle + channel, column)] += step[channel]);
        }
    }
    // With fewer clusters than values in a read, their own covariance would be singular.
    let (noise, trust) =
        (evidence.noise(&weights), evidence.clusters() / (evidence.clusters() + 4.0 * cycles as f64));
    let precision = inverse(repeated(&pooled(&noise), cycles) * (1.0 - trust) + noise * trust);
    Linear { weights, precision }
}

/// For each cycle its own crosstalk and gain, covariance, and residue of the last cycle's light.
fn bayescall(evidence: &Evidence) -> Linear {
    let (cycles, width) = (evidence.blur.nrows(), evidence.light.nrows());
    let (mut weights, mut washing) = (evidence.expected.clone(), DMatrix::identity(width, width));
    let before = evidence.noise(&weights);
    let unexplained = &evidence.light_by_bases - &weights * &evidence.bases;
    for cycle in 0..cycles {
        // A column for each dye and one for the offset, since nalgebra is slow on short columns.
        let dyes = DMatrix::from_fn(width + 1, 5, |base, dye| match (dye, base == width) {
            (4, true) => 1.0,
            (_, false) if dye == base % 4 => evidence.blur[(cycle, base / 4)],
            _ => 0.0,
        });
        let step = unexplained.rows(4 * cycle, 4) * &dyes * leaning(dyes.tr_mul(&(&evidence.bases * &dyes)));
        let refitted = weights.rows(4 * cycle, 4) + step * dyes.transpose();
        weights.rows_mut(4 * cycle, 4).copy_from(&refitted);
        if let Some(last) = cycle.checked_sub(1) {
            // The residue of the signal is part of the response by now; this is that of the noise.
            let shared = |other: usize| before.view((4 * other, 4 * last), (4, 4)).trace();
            let residue = (shared(cycle) / shared(last).max(1e-12)).clamp(0.0, 0.9);
            washing.view_mut((4 * cycle, 4 * last), (4, 4)).fill_diagonal(-residue);
        }
    }
    let noise = &washing * evidence.noise(&weights) * washing.transpose();
    let (usual, trust) = (pooled(&noise), evidence.clusters() / (evidence.clusters() + EXPECTED_CLUSTERS));
    let mut precision = DMatrix::zeros(width, width);
    for at in (0..width).step_by(4) {
        let own = noise.view((at, at), (4, 4)) * trust + &usual * (1.0 - trust);
        precision.view_mut((at, at), (4, 4)).copy_from(&inverse(own));
    }
    Linear { weights, precision: washing.transpose() * precision * washing }
}

/// The inverse of `gram` for a regression that leans towards no change.
fn leaning(gram: DMatrix<f64>) -> DMatrix<f64> {
    inverse(DMatrix::identity(gram.nrows(), gram.nrows()) * EXPECTED_CLUSTERS + gram)
}
