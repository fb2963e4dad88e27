//! Alta-Cyclic: a grid search for the dephasing under which support vector machines call the control
//! best, with crosstalk by cycle and a machine a cycle on the four corrected values.

use intensity_io::{
    maths::lanes::{DARK, Lanes, Quad, each},
    optics::{Correction, Crosstalk, Optics},
};
use serde::{Deserialize, Serialize};

use super::{
    Caller,
    bustard::chances_of,
    parts::{
        self,
        svm::{Case, Machines, Svm},
    },
};
use crate::{
    call::Calls,
    learn::{
        calibration::Outcome,
        sample::{Example, Sample},
    },
    patch::Patch,
};

/// The grid, as multiples of the phasing and the prephasing that are estimated without labels.
const FACTORS: [f32; 3] = [1.0, 0.75, 1.25];
const POINTS: usize = FACTORS.len() * FACTORS.len();
/// The search tries every so many cycles.
const SEARCH_STEP: usize = 5;
const ROUNDS: usize = 32;

type Labelled = Example<{ 4 * POINTS }>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AltaCyclic {
    /// For each fold, the optics at its point of the grid.
    optics: Vec<Optics>,
    machines: Machines,
}

impl Caller for AltaCyclic {
    fn learn(sample: &mut Sample) -> (Self, Vec<Outcome>) {
        let estimated = parts::estimate(sample, Crosstalk::ByCycle);
        let grid: [Optics; POINTS] = std::array::from_fn(|point| {
            let mut optics = estimated.clone();
            for read in &mut optics.reads {
                read.phasing *= FACTORS[point / FACTORS.len()];
                read.prephasing *= FACTORS[point % FACTORS.len()];
            }
            optics
        });
        let examples = sample.examples(|patch, observe| {
            let (raw, mut corrections) = (patch.light(), grid.each_ref().map(Correction::new));
            let (mut lights, mut chances) =
                (vec![vec![DARK; raw.cycles()]; POINTS], vec![DARK; raw.cycles()]);
            let mut visible = vec![Lanes::ZERO; raw.cycles()];
            for block in 0..raw.len() {
                for (correction, light) in corrections.iter_mut().zip(&mut lights) {
                    correction.apply(raw.block(block), light, &mut visible);
                }
                chances_of(&lights[0], &mut chances);
                let calls = Calls { block, chances: &chances, light: &lights[0], visible: &visible };
                observe(&calls, &|cycle| each(|feature| lights[feature / 4][cycle][feature % 4]));
            }
        });
        let examples: Vec<Labelled> = examples.unwrap_or_default();
        let errors: Vec<Vec<usize>> = (0..POINTS).map(|point| errors_at(point, sample, &examples)).collect();
        let best = |fold: usize| (0..POINTS).min_by_key(|&point| errors[point][fold]).unwrap_or(0);
        let points: Vec<usize> = (0..sample.folds).map(best).collect();
        let machines = Machines::train(sample, 0..sample.folds, &examples, |fold, examples| {
            train(points[fold], examples)
        });
        let outcomes = machines.outcomes(&examples, |example| at(points[example.fold], example));
        (Self { optics: points.iter().map(|&point| grid[point].clone()).collect(), machines }, outcomes)
    }

    fn call(&self, patch: &Patch, visit: &mut dyn FnMut(&Calls)) {
        let (raw, mut corrections) =
            (patch.light(), self.optics.iter().map(Correction::new).collect::<Vec<_>>());
        let (mut light, mut chances): (Vec<Quad>, _) = (vec![DARK; raw.cycles()], vec![DARK; raw.cycles()]);
        let mut visible = vec![Lanes::ZERO; raw.cycles()];
        for (block, &fold) in patch.folds.iter().enumerate() {
            corrections[fold].apply(raw.block(block), &mut light, &mut visible);
            chances_of(&light, &mut chances);
            for (cycle, chances) in chances.iter_mut().enumerate() {
                *chances = self.machines.get(fold, cycle).map_or(*chances, |svm| svm.chances(&light[cycle]));
            }
            visit(&Calls { block, chances: &chances, light: &light, visible: &visible });
        }
    }

    fn is_whole(&self, cycles: usize, folds: usize) -> bool {
        self.optics.len() == folds && self.optics.iter().all(|optics| optics.covers(cycles))
    }
}

fn at(point: usize, example: &Labelled) -> &[f32] {
    &example.features[4 * point..][..4]
}

fn train(point: usize, examples: &[&Labelled]) -> Option<Svm> {
    let cases: Vec<Case> = examples.iter().map(|example| (at(point, example), example.truth)).collect();
    Svm::train(&cases, ROUNDS)
}

/// For each fold, the bases of the other folds that machines trained at this point get wrong.
fn errors_at(point: usize, sample: &Sample, examples: &[Labelled]) -> Vec<usize> {
    let machines = Machines::train(sample, 0..sample.folds, examples, |_, examples| {
        examples
            .first()
            .filter(|example| example.cycle % SEARCH_STEP == 0)
            .and_then(|_| train(point, examples))
    });
    let is_wrong = |fold: usize, example: &Labelled| {
        let scores = machines.get(fold, example.cycle).map(|svm| svm.scores(at(point, example)));
        scores.is_some_and(|scores| scores.iter().any(|&score| score > scores[usize::from(example.truth)]))
    };
    let errors =
        |fold| examples.iter().filter(|example| example.fold != fold && is_wrong(fold, example)).count();
    (0..sample.folds).map(errors).collect()
}
