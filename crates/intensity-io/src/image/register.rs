//! Finds how a cycle's images have moved against the first cycle's.

use nalgebra::{Matrix3, Matrix3x2, RowVector2, Vector3};

use super::picture::Picture;

/// The furthest that a cycle may have moved, in pixels.
const FURTHEST: usize = 64;
/// How much further a part of the image may have moved than the whole, by turning or stretching.
const FURTHEST_LOCALLY: usize = 5;
const PARTS: usize = 3;
const MARKS_PER_PART: usize = 400;
/// A match counts if it stands this many deviations above those at other shifts.
const CLEAR_MATCH: f32 = 5.0;

/// An affine map, as the shift at the origin and its change with x and y.
#[derive(Clone, Copy, Debug, Default)]
pub struct Warp(Matrix3x2<f64>);

impl Warp {
    /// How far the point `at` of the first cycle has moved.
    pub fn shift(&self, at: [f32; 2]) -> [f32; 2] {
        let shift = self.0.tr_mul(&Vector3::new(1.0, at[0].into(), at[1].into()));
        [shift.x as f32, shift.y as f32]
    }
}

/// The brightest spots in each part of the first cycle.
pub struct Landmarks {
    parts: Vec<Vec<[usize; 2]>>,
    /// Where each part's marks match the first cycle itself, which is not quite on whole pixels.
    home: Vec<Option<[f32; 2]>>,
}

impl Landmarks {
    pub fn of(channels: &[Picture]) -> Self {
        let all = all_bases(channels);
        let ([width, height], mut parts) = (all.size(), vec![Vec::new(); PARTS * PARTS]);
        for ([x, y], _) in all.peaks(all.quantile(0.9)) {
            let part = &mut parts[y * PARTS / height * PARTS + x * PARTS / width];
            part.extend((part.len() < MARKS_PER_PART).then_some([x, y]));
        }
        let home = parts.iter().map(|marks| best_shift(&matches(&all, marks, [0, 0], 2))).collect();
        Self { parts, home }
    }

    /// The warp of another cycle; none at all if its images show nothing of the first.
    pub fn find(&self, channels: &[Picture]) -> Warp {
        let all = all_bases(channels);
        let marks: Vec<_> = self.parts.iter().flat_map(|marks| marks.iter().take(100)).copied().collect();
        let mut whole = matches(&all, &marks, [0, 0], FURTHEST);
        let broad = whole.smoothed(4.0);
        whole.pixels.iter_mut().zip(broad.pixels).for_each(|(pixel, broad)| *pixel -= broad);
        let spread = (whole.quantile(0.84) - whole.quantile(0.16)) / 2.0;
        // Blurring loses light near the edges, so matches there only seem to stand out.
        let is_inside = |at: &[usize; 2]| at.iter().all(|at| at.abs_diff(FURTHEST) <= FURTHEST - 8);
        let peaks = whole.peaks(whole.quantile(0.5) + CLEAR_MATCH * spread);
        let Some((coarse, _)) = peaks.into_iter().find(|(at, _)| is_inside(at)) else {
            return Warp::default();
        };
        let coarse = coarse.map(|at| at as isize - FURTHEST as isize);

        let (mut gram, mut sums) = (Matrix3::zeros(), Matrix3x2::zeros());
        for (marks, home) in self.parts.iter().zip(&self.home) {
            let found = best_shift(&matches(&all, marks, coarse, FURTHEST_LOCALLY));
            let Some((found, home)) = found.zip(*home) else { continue };
            let count = marks.len() as f64;
            let [x, y] = [0, 1].map(|axis| marks.iter().map(|at| at[axis] as f64).sum::<f64>() / count);
            let place = Vector3::new(1.0, x, y);
            gram += count * place * place.transpose();
            sums += count * place * RowVector2::from([0, 1].map(|axis| f64::from(found[axis] - home[axis])));
        }
        // With marks in few parts, this leaves a plain shift.
        gram += Matrix3::from_diagonal(&Vector3::new(1e-3, 1e4, 1e4));
        let mut warp = gram.try_inverse().unwrap_or_default() * sums;
        (0..2).for_each(|axis| warp[(0, axis)] += coarse[axis] as f64);
        Warp(warp)
    }
}

/// The channels added up, each by its own scale, so that a spot shows whatever its base.
fn all_bases(channels: &[Picture]) -> Picture {
    let mut all = Picture::blank(channels[0].size());
    for channel in channels {
        let weight = 1.0 / channel.quantile(0.998).max(1e-9);
        // The cap keeps a speck of dust from outshining the spots.
        all.pixels.iter_mut().zip(&channel.pixels).for_each(|(sum, pixel)| *sum += (weight * pixel).min(2.0));
    }
    all.smoothed(0.8)
}

/// The light under `marks` at each shift up to `reach` from `centre`.
fn matches(picture: &Picture, marks: &[[usize; 2]], centre: [isize; 2], reach: usize) -> Picture {
    let (side, [width, height]) = (2 * reach + 1, picture.size().map(|side| side as isize));
    let mut sums = Picture::blank([side; 2]);
    for mark in marks {
        let [left, top] = [0, 1].map(|axis| mark[axis] as isize + centre[axis] - reach as isize);
        let (start, skipped) = (left.clamp(0, width) as usize, ((-left).max(0) as usize).min(side));
        for (y, sums) in (top..).zip(sums.pixels.chunks_mut(side)).filter(|(y, _)| (0..height).contains(y)) {
            let pixels = &picture.row(y as usize)[start..];
            sums[skipped..].iter_mut().zip(pixels).for_each(|(sum, pixel)| *sum += pixel);
        }
    }
    sums
}

fn best_shift(matches: &Picture) -> Option<[f32; 2]> {
    let &(peak, _) = matches.peaks(0.0).first()?;
    Some(matches.summit(peak).map(|at| at - (matches.width / 2) as f32))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::{super::render::draw, *};

    #[test]
    fn a_shift_and_a_turn_are_found_to_a_tenth_of_a_pixel() {
        let mut rng = ngs_core::seed::rng(1, "spots", 0);
        let spots: Vec<[f32; 2]> = (0..900).map(|_| [(); 2].map(|()| rng.random_range(0.0..300.0))).collect();
        let moved = |[x, y]: [f32; 2]| [x + 17.3 + 0.004 * y, y - 6.6 - 0.004 * x];
        let picture = |spots: &[[f32; 2]]| [draw([300; 2], 1.1, spots.iter().map(|&at| (at, 100.0)))];
        let later: Vec<_> = spots.iter().copied().map(moved).collect();
        let warp = Landmarks::of(&picture(&spots)).find(&picture(&later));
        for at in [[30.0, 40.0], [150.0, 150.0], [260.0, 250.0]] {
            let (shift, to) = (warp.shift(at), moved(at));
            assert!((0..2).all(|axis| (at[axis] + shift[axis] - to[axis]).abs() < 0.1), "{at:?}: {shift:?}");
        }
    }
}
