//! Grows one tree on gradient histograms, best leaf first.

use super::matrix::Matrix;
use super::tree::Cut;

const BINS: usize = 64;
/// A leaf needs this much curvature, which is about the number of wrong alignments expected in it.
const LEAST_CURVATURE: f32 = 0.01;
/// A cut must gain this much. Which of several equal places is right is noise, and fitting that gains less.
const LEAST_GAIN: f32 = 5.0;
/// Pulls the values of leaves with little evidence towards zero.
const RIDGE: f32 = 0.5;

/// The gradient and curvature of the loss, for a row or summed over rows.
pub type Slope = [f32; 2];

/// A matrix with each value replaced by the number of its bin, row by row.
pub struct Binned {
    /// For each column, the largest value in each bin but the last.
    edges: Vec<Vec<i16>>,
    bins: Vec<u8>,
}

impl Binned {
    pub fn new(matrix: &Matrix) -> Self {
        let width = matrix.width();
        let mut bins = vec![0; width * matrix.rows()];
        let slot = |value: i16| (i32::from(value) - i32::from(i16::MIN)) as usize;
        let edges = (0..width).map(|column| {
            let mut counts = vec![0u32; 1 << 16];
            matrix.column(column).for_each(|value| counts[slot(value)] += 1);
            let edges = edges(&counts);
            for (value, row) in matrix.column(column).zip(bins.chunks_exact_mut(width)) {
                row[column] = edges.partition_point(|&edge| edge < value) as u8;
            }
            edges
        });
        Self { edges: edges.collect(), bins }
    }

    /// The columns that have more than one value.
    pub fn varying_columns(&self) -> Vec<usize> {
        (0..self.edges.len()).filter(|&column| !self.edges[column].is_empty()).collect()
    }

    fn row(&self, row: u32) -> &[u8] {
        &self.bins[row as usize * self.edges.len()..][..self.edges.len()]
    }
}

/// Bin edges from the count of each `i16`. Values weigh by a low power of their count, because the rare
/// ones are where the wrong alignments are.
fn edges(counts: &[u32]) -> Vec<i16> {
    let seen = (i16::MIN..=i16::MAX).zip(counts).filter(|(_, count)| **count > 0);
    let values: Vec<(i16, f64)> = seen.map(|(value, &count)| (value, f64::from(count).powf(0.3))).collect();
    let mut left: f64 = values.iter().map(|(_, weight)| weight).sum();
    let (mut edges, mut filled) = (Vec::new(), 0.0);
    for (n, pair) in values.windows(2).enumerate() {
        filled += pair[0].1;
        let free = BINS - edges.len();
        if free > 1 && (values.len() - n <= free || filled + pair[1].1 / 2.0 >= left / free as f64) {
            edges.push(pair[0].0);
            left -= std::mem::take(&mut filled);
        }
    }
    edges
}

/// A tree as grown: its cuts, what each gained, and the Newton step of each leaf.
pub struct Grown {
    pub cuts: Vec<Cut>,
    pub gains: Vec<f32>,
    pub steps: Vec<f32>,
}

struct Leaf {
    rows: Vec<(u32, Slope)>,
    histogram: Vec<[Slope; BINS]>,
    total: Slope,
    /// The gain, column and last left bin of the best cut.
    best: Option<(f32, usize, u8)>,
}

/// Grows a tree of at most `leaves` leaves on `rows`, cutting only the given `columns`.
pub fn grow(binned: &Binned, rows: Vec<(u32, Slope)>, columns: &[usize], leaves: usize) -> Grown {
    let histogram_of = |rows: &[(u32, Slope)]| {
        let mut histogram = vec![[[0.0; 2]; BINS]; columns.len()];
        for &(row, slope) in rows {
            let bins = binned.row(row);
            for (cells, &column) in histogram.iter_mut().zip(columns) {
                let cell = &mut cells[usize::from(bins[column]) % BINS];
                *cell = add(*cell, slope);
            }
        }
        histogram
    };
    let leaf_of = |rows: Vec<(u32, Slope)>, histogram: Vec<[Slope; BINS]>| {
        let total = histogram[0].into_iter().fold([0.0; 2], add);
        let cuts = histogram.iter().zip(columns).filter_map(|(cells, &column)| {
            best_cut(&cells[..binned.edges[column].len()], total).map(|(gain, bin)| (gain, column, bin))
        });
        let best = cuts.max_by(|a, b| a.0.total_cmp(&b.0));
        Leaf { rows, histogram, total, best }
    };

    let histogram = histogram_of(&rows);
    let mut grown = vec![leaf_of(rows, histogram)];
    let (mut cuts, mut gains) = (Vec::new(), Vec::new());
    while grown.len() < leaves {
        let candidates = grown.iter().enumerate().filter_map(|(n, leaf)| Some((n, leaf.best?)));
        let Some((leaf, (gain, column, bin))) = candidates.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else {
            break;
        };
        cuts.push(Cut { leaf, column, threshold: binned.edges[column][usize::from(bin)] });
        gains.push(gain);

        let (left, right): (Vec<_>, Vec<_>) =
            grown[leaf].rows.iter().partition(|(row, _)| binned.row(*row)[column] <= bin);
        // The larger side's histogram is what the smaller leaves of the parent's.
        let left_is_smaller = left.len() <= right.len();
        let smaller = histogram_of(if left_is_smaller { &left } else { &right });
        let mut larger = std::mem::take(&mut grown[leaf].histogram);
        for (cell, &part) in larger.as_flattened_mut().iter_mut().zip(smaller.as_flattened()) {
            *cell = subtract(*cell, part);
        }
        let (left_histogram, right_histogram) =
            if left_is_smaller { (smaller, larger) } else { (larger, smaller) };
        grown[leaf] = leaf_of(left, left_histogram);
        grown.push(leaf_of(right, right_histogram));
    }
    let steps = grown.iter().map(|leaf| -leaf.total[0] / (leaf.total[1].max(0.0) + RIDGE)).collect();
    Grown { cuts, gains, steps }
}

/// The gain and the last left bin of the best cut, given every bin but the last.
fn best_cut(cells: &[Slope], total: Slope) -> Option<(f32, u8)> {
    let merit = |[gradient, curvature]: Slope| gradient * gradient / (curvature + RIDGE);
    let (mut left, mut best) = ([0.0; 2], (merit(total) + LEAST_GAIN, None));
    for (bin, &cell) in cells.iter().enumerate() {
        left = add(left, cell);
        let right = subtract(total, left);
        if left[1].min(right[1]) >= LEAST_CURVATURE && merit(left) + merit(right) > best.0 {
            best = (merit(left) + merit(right), Some(bin as u8));
        }
    }
    Some((best.0 - merit(total), best.1?))
}

#[inline(always)]
fn add(a: Slope, b: Slope) -> Slope {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn subtract(a: Slope, b: Slope) -> Slope {
    [a[0] - b[0], a[1] - b[1]]
}
