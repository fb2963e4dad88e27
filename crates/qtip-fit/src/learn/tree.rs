//! Regression trees in a form that needs no branch and no table look-up to evaluate.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::matrix::{LANES, Matrix};

/// Every row starts with the value `first`, and each split in turn moves some rows to a new value. The
/// leaves' values are distinct, so a row's value also says which leaf it is in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tree {
    first: i16,
    splits: Vec<Split>,
}

/// Rows that have the value `from`, and more than `threshold` in `column`, get the value `to`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Split {
    column: u16,
    threshold: i16,
    from: i16,
    to: i16,
}

/// How a tree grew: cut `n` moves the rows of `leaf` above `threshold` to the new leaf `n + 1`.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub leaf: usize,
    pub column: usize,
    pub threshold: i16,
}

impl Tree {
    /// The tree made by `cuts`, with one value for each leaf. Equal values are moved apart by the least step.
    pub fn new(cuts: &[Cut], values: impl IntoIterator<Item = i16>) -> Self {
        let mut distinct = Vec::new();
        for value in values {
            let mut nearby = (0..).flat_map(|step| [value.saturating_add(step), value.saturating_sub(step)]);
            distinct.push(nearby.find(|value| !distinct.contains(value)).expect("few leaves"));
        }
        let split = |(cut, &to): (&Cut, _)| Split {
            column: cut.column as u16,
            threshold: cut.threshold,
            from: distinct[cut.leaf],
            to,
        };
        Self { first: distinct[0], splits: cuts.iter().zip(&distinct[1..]).map(split).collect() }
    }

    /// Whether the tree reads only the first `width` columns.
    pub fn fits(&self, width: usize) -> bool {
        self.splits.iter().all(|split| usize::from(split.column) < width)
    }
}

/// Adds the values of all `trees` for each row of `matrix` to `sums`.
#[multiversion(targets("x86_64+avx2", "aarch64+neon"))]
pub fn add_trees(trees: &[Tree], matrix: &Matrix, sums: &mut [i32]) {
    for (block, sums) in matrix.blocks().zip(sums.chunks_mut(LANES)) {
        let mut totals = [0i32; LANES];
        for tree in trees {
            let mut values = [tree.first; LANES];
            for &Split { column, threshold, from, to } in &tree.splits {
                let column = &block[usize::from(column)];
                for lane in 0..LANES {
                    let moves = (values[lane] == from) & (column[lane] > threshold);
                    values[lane] ^= -i16::from(moves) & (from ^ to);
                }
            }
            for lane in 0..LANES {
                totals[lane] = totals[lane].wrapping_add(i32::from(values[lane]));
            }
        }
        sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum = sum.wrapping_add(total));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_with_equal_values_stay_apart() {
        let cuts = [Cut { leaf: 0, column: 0, threshold: 5 }, Cut { leaf: 1, column: 1, threshold: -1 }];
        let tree = Tree::new(&cuts, [100, 100, -40]);
        let mut matrix = Matrix::with_capacity(2, 90);
        [[5, 0], [6, -1], [6, 0]].repeat(30).into_iter().for_each(|row| matrix.push(row));
        let mut sums = vec![1000; 90];
        add_trees(&[tree], &matrix, &mut sums);
        assert_eq!(sums, [1100, 1101, 960].repeat(30));
    }
}
