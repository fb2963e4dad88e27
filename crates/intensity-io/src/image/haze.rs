//! Light that is much broader than a spot, such as the glow of a cell.

use multiversion::multiversion;

use super::picture::{in_bands, smooth};

/// The mean light of each square of an image that has `N` values a pixel.
pub struct Haze<const N: usize> {
    levels: Vec<[f32; N]>,
    squares: [usize; 2],
    side: usize,
}

impl<const N: usize> Haze<N> {
    /// Measures `pixels` in squares of `side`, which is no longer than the image's own sides.
    pub fn of(pixels: &[[f32; N]], size: [usize; 2], side: usize, threads: usize) -> Self {
        let squares = size.map(|pixels| pixels / side);
        let mut levels = vec![[0.0; N]; squares[0] * squares[1]];
        in_bands(threads, &mut levels, squares[0], |first, band| {
            for (y, levels) in (first..).zip(band.chunks_mut(squares[0])) {
                let rows = pixels[y * side * size[0]..].chunks(size[0]).take(side);
                rows.for_each(|row| add_row(levels, row, side));
            }
        });
        let levels = smooth(levels.as_flattened(), squares, N, 0.5).as_chunks().0.to_vec();
        Self { levels, squares, side }
    }

    /// Takes the levels, joined linearly, from `pixels` in rows of `width`.
    pub fn subtract(&self, pixels: &mut [[f32; N]], width: usize, threads: usize) {
        let columns = Vec::from_iter((0..width).map(|x| self.between(x, 0)));
        let spread = |row: usize, into: &mut Vec<[f32; N]>| {
            let levels = &self.levels[row * self.squares[0]..];
            into.clear();
            into.extend(columns.iter().map(|&(left, right, part)| {
                let (left, right) = (&levels[left], &levels[right]);
                std::array::from_fn(|layer| left[layer] + part * (right[layer] - left[layer]))
            }));
        };
        in_bands(threads, pixels, width, |first, band| {
            let (mut upper, mut lower, mut current) = (Vec::new(), Vec::new(), None);
            for (y, row) in (first..).zip(band.chunks_mut(width)) {
                let (above, below, part) = self.between(y, 1);
                if current.replace(above) != Some(above) {
                    spread(above, &mut upper);
                    spread(below, &mut lower);
                }
                subtract_row(row.as_flattened_mut(), upper.as_flattened(), lower.as_flattened(), part);
            }
        });
    }

    /// The two squares whose centres a pixel lies between on `axis`, and how far along it is.
    fn between(&self, pixel: usize, axis: usize) -> (usize, usize, f32) {
        let last = self.squares[axis] - 1;
        let at = ((pixel as f32 + 0.5) / self.side as f32 - 0.5).clamp(0.0, last as f32);
        (at as usize, (at as usize + 1).min(last), at.fract())
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add_row<const N: usize>(levels: &mut [[f32; N]], row: &[[f32; N]], side: usize) {
    let share = 1.0 / (side * side) as f32;
    for (level, pixels) in levels.iter_mut().zip(row.chunks_exact(side)) {
        let mut sums = *level;
        for pixel in pixels {
            (0..N).for_each(|layer| sums[layer] += share * pixel[layer]);
        }
        *level = sums;
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn subtract_row(row: &mut [f32], upper: &[f32], lower: &[f32], part: f32) {
    for (value, (upper, lower)) in row.iter_mut().zip(upper.iter().zip(lower)) {
        *value -= upper + part * (lower - upper);
    }
}
