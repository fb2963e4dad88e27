//! Qtip's learner: for each kind of alignment, a random forest that regresses on the 0/1 label.

use anyhow::{Result, anyhow};
use ngs_core::pipeline;
use qtip_sim::Kind;
use serde::{Deserialize, Serialize};
use smartcore::{
    ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters},
    linalg::basic::matrix::DenseMatrix,
};

use super::{
    Examples, Fit, Learner, Predictor,
    matrix::Matrix,
    tree::{Cut, Tree, add_trees},
};
use crate::features::{KIND_COLUMN, MAPQ_COLUMN};

const TREES: usize = 30;
const LEAVES: usize = 35;
/// smartcore limits depth, not leaves, so its trees are grown this deep and then cut back.
const DEPTH: u16 = 9;
/// The shares of the features to offer each split; the out-of-bag error picks one.
const FEATURE_SHARES: [f64; 3] = [0.1, 0.25, 0.45];
const LEAST_ROWS: usize = 50;

/// Learns [`Forests`].
pub struct RandomForest {
    /// Qtip leaves the aligner's MAPQ out, which works only when it has the aligner's inner figures.
    pub uses_mapq: bool,
}

/// One forest for each [`Kind`], empty where there was too little to learn from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forests(Vec<Forest>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Forest {
    /// Trees whose values number their leaves, each with its leaves' error rates.
    trees: Vec<(Tree, Vec<f32>)>,
    /// Qtip takes a predicted error of zero for the least one above zero.
    least_error: f32,
}

impl Forests {
    pub(super) fn errors(&self, matrix: &Matrix) -> Vec<f32> {
        let mut errors = vec![1.0; matrix.rows()];
        for (kind, forest) in (0..).zip(&self.0) {
            let (rows, part) = select(matrix, |row| matrix.get(row, KIND_COLUMN) == kind);
            for (row, error) in rows.into_iter().zip(forest.mean(&part, |_, _| true)) {
                errors[row] = error.map_or(1.0, |error| error.max(forest.least_error));
            }
        }
        errors
    }

    pub(super) fn fits(&self, width: usize) -> bool {
        self.0.iter().flat_map(|forest| &forest.trees).all(|(tree, _)| tree.fits(width))
    }
}

impl Forest {
    /// For each row, the mean over the trees that `votes(tree, row)` lets in.
    fn mean(&self, matrix: &Matrix, votes: impl Fn(usize, usize) -> bool) -> Vec<Option<f32>> {
        let mut totals = vec![(0.0, 0.0); matrix.rows()];
        for (number, (tree, rates)) in self.trees.iter().enumerate() {
            let mut leaves = vec![0; matrix.rows()];
            add_trees(std::slice::from_ref(tree), matrix, &mut leaves);
            for (row, (total, leaf)) in totals.iter_mut().zip(leaves).enumerate() {
                if let Some(rate) = rates.get(leaf as usize).filter(|_| votes(number, row)) {
                    *total = (total.0 + rate, total.1 + 1.0);
                }
            }
        }
        totals.into_iter().map(|(sum, trees)| (trees > 0.0).then(|| sum / trees)).collect()
    }
}

impl Learner for RandomForest {
    fn fit(&self, examples: &Examples, seed: u64, threads: usize) -> Result<Fit> {
        let Examples { matrix, labels } = examples;
        let (mut held_out, mut importance) = (vec![None; labels.len()], vec![0.0; matrix.width()]);
        let mut forests = Vec::new();
        for kind in Kind::ALL {
            // Qtip drops a tandem read that comes back as another kind than it was made for.
            let (rows, part) = select(matrix, |row| labels[row].kind == kind && labels[row].made_as == kind);
            let columns = self.informative_columns(&part);
            if rows.len() < LEAST_ROWS || columns.is_empty() {
                forests.push(Forest::default());
                continue;
            }
            let part = Examples { matrix: part, labels: rows.iter().map(|&row| labels[row]).collect() };
            let trials =
                pipeline::map(threads, FEATURE_SHARES, |share| Trial::run(&part, &columns, share, seed));
            let trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
            let best = trials.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).expect("there are shares");
            rows.iter().zip(best.out_of_bag).for_each(|(&row, error)| held_out[row] = error);
            importance.iter_mut().zip(best.gains).for_each(|(sum, gain)| *sum += gain);
            forests.push(best.forest);
        }
        Ok(Fit { predictor: Predictor::Forests(Forests(forests)), held_out, importance })
    }
}

impl RandomForest {
    /// The columns that are neither constant nor a copy of an earlier one.
    fn informative_columns(&self, matrix: &Matrix) -> Vec<usize> {
        let mut kept: Vec<usize> = Vec::new();
        for column in (0..matrix.width()).filter(|&column| self.uses_mapq || column != MAPQ_COLUMN) {
            let varies = matrix.column(column).min() != matrix.column(column).max();
            if varies && !kept.iter().any(|&other| matrix.column(column).eq(matrix.column(other))) {
                kept.push(column);
            }
        }
        kept
    }
}

fn select(matrix: &Matrix, wanted: impl Fn(usize) -> bool) -> (Vec<usize>, Matrix) {
    let rows: Vec<usize> = (0..matrix.rows()).filter(|&row| wanted(row)).collect();
    let mut part = Matrix::with_capacity(matrix.width(), rows.len());
    rows.iter().for_each(|&row| part.push(matrix.row(row)));
    (rows, part)
}

/// A forest at one share of the features.
struct Trial {
    forest: Forest,
    out_of_bag: Vec<Option<f32>>,
    loss: f32,
    gains: Vec<f32>,
}

impl Trial {
    fn run(examples: &Examples, columns: &[usize], share: f64, seed: u64) -> Result<Self> {
        let Examples { matrix, labels } = examples;
        let values = columns.iter().flat_map(|&column| matrix.column(column).map(f32::from)).collect();
        let failed = |cause| anyhow!("the random forest failed: {cause}");
        let x = DenseMatrix::new(matrix.rows(), columns.len(), values, true).map_err(failed)?;
        let y: Vec<f32> = labels.iter().map(|label| f32::from(label.wrong)).collect();
        let weights: Vec<f64> = labels.iter().map(|label| f64::from(label.weight)).collect();
        let parameters = RandomForestRegressorParameters::default()
            .with_n_trees(TREES)
            .with_max_depth(DEPTH)
            .with_m((share * columns.len() as f64).ceil() as usize)
            .with_keep_samples(true)
            .with_seed(seed);
        let fitted = RandomForestRegressor::fit_with_weights(&x, &y, &weights, parameters).map_err(failed)?;
        let Exported { forest_regressor: exported } = serde_json::from_slice(&serde_json::to_vec(&fitted)?)?;

        let mut gains = vec![0.0; matrix.width()];
        let trees = exported.trees.iter().map(|tree| tree.cut_back(columns, &mut gains)).collect();
        let mut forest = Forest { trees, least_error: 0.0 };
        let above_zero = forest.mean(matrix, |_, _| true).into_iter().flatten().filter(|&error| error > 0.0);
        forest.least_error = above_zero.reduce(f32::min).unwrap_or(0.0);
        let mut out_of_bag = forest.mean(matrix, |tree, row| !exported.samples[tree][row]);
        out_of_bag.iter_mut().flatten().for_each(|error| *error = error.max(forest.least_error));
        let losses = out_of_bag
            .iter()
            .zip(labels)
            .filter_map(|(error, label)| Some(label.weight * ((*error)? - f32::from(label.wrong)).powi(2)));
        Ok(Self { loss: losses.sum(), forest, out_of_bag, gains })
    }
}

/// smartcore shows its nodes only through serde. Copying them keeps its layout out of our model files.
#[derive(Deserialize)]
struct Exported {
    forest_regressor: ExportedForest,
}

#[derive(Deserialize)]
struct ExportedForest {
    trees: Vec<ExportedTree>,
    samples: Vec<Vec<bool>>,
}

#[derive(Deserialize)]
struct ExportedTree {
    nodes: Vec<ExportedNode>,
}

#[derive(Deserialize)]
struct ExportedNode {
    output: f32,
    split_feature: usize,
    split_value: Option<f32>,
    /// The product of the sides' sizes and their squared difference: the gain times the node's size.
    split_score: Option<f32>,
    true_child: Option<usize>,
    false_child: Option<usize>,
}

impl ExportedTree {
    /// Keeps the splits that growing best first to [`LEAVES`] leaves would have made.
    fn cut_back(&self, columns: &[usize], gains: &mut [f32]) -> (Tree, Vec<f32>) {
        let (mut leaves, mut cuts) = (vec![&self.nodes[0]], Vec::new());
        while leaves.len() < LEAVES {
            let splits = leaves.iter().enumerate().filter_map(|(leaf, node)| {
                let threshold = node.split_value?.floor() as i16;
                let cut = Cut { leaf, column: columns[node.split_feature], threshold };
                let (left, right) = (node.true_child?, node.false_child?);
                // The node's mean lies between its sides' in proportion to their sizes, which gives the gain.
                let [to_left, to_right] =
                    [left, right].map(|side| (self.nodes[side].output - node.output).abs());
                Some(((node.split_score? * to_left * to_right).sqrt(), cut, left, right))
            });
            let Some((gain, cut, left, right)) = splits.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            gains[cut.column] += gain;
            leaves[cut.leaf] = &self.nodes[left];
            leaves.push(&self.nodes[right]);
            cuts.push(cut);
        }
        (Tree::new(&cuts, 0..leaves.len() as i16), leaves.iter().map(|node| node.output).collect())
    }
}
