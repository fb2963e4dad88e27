//! Learners of the probability that an alignment is wrong. They know nothing of files or alignments.

pub mod boost;
mod forest;
mod grow;
mod matrix;
mod tree;

use anyhow::Result;
use qtip_sim::Kind;
use serde::{Deserialize, Serialize};

pub use self::{boost::Boosting, forest::RandomForest, matrix::Matrix};

/// What is known of a tandem alignment besides its features.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub wrong: bool,
    /// The inverse of the rate at which such reads were simulated.
    pub weight: f32,
    /// The two ends of a pair share it, and are held out together.
    pub group: u32,
    pub kind: Kind,
    pub made_as: Kind,
}

/// Rows of features, with one label each.
pub struct Examples {
    pub matrix: Matrix,
    pub labels: Vec<Label>,
}

/// What a learner returns.
pub struct Fit {
    pub predictor: Predictor,
    /// For each example, the error predicted without it; none if the learner did not use it.
    pub held_out: Vec<Option<f32>>,
    /// For each column, the loss that its splits removed.
    pub importance: Vec<f32>,
}

/// A method of learning.
pub trait Learner {
    /// Learns from `examples`. The result does not depend on `threads`.
    fn fit(&self, examples: &Examples, seed: u64, threads: usize) -> Result<Fit>;
}

/// What was learnt. Model files number the variants, so new ones go last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Predictor {
    Boosted(boost::Boosted),
    Forests(forest::Forests),
}

impl Predictor {
    /// The probability that each row is wrong.
    pub fn errors(&self, matrix: &Matrix) -> Vec<f32> {
        match self {
            Self::Boosted(boosted) => boosted.errors(matrix),
            Self::Forests(forests) => forests.errors(matrix),
        }
    }

    /// Whether it can be evaluated on rows of `width` columns.
    pub fn fits(&self, width: usize) -> bool {
        match self {
            Self::Boosted(boosted) => boosted.fits(width),
            Self::Forests(forests) => forests.fits(width),
        }
    }
}
