//! A smooth surface through values scattered over a tile, by locally weighted planes.

use intensity_io::maths::neighbours::bounds;
use nalgebra::{Matrix3, Vector3};

/// Planes are fitted at this many knots a side, and joined linearly.
const KNOTS: usize = 7;
/// The reach of the weights, as a share of each side.
const SPAN: f32 = 0.4;

/// The surface at each of `positions`. Values with no weight are not fitted.
pub fn surface(positions: &[[f32; 2]], values: &[f32], weights: &[f32]) -> Vec<f32> {
    let [low, high] = bounds(positions);
    let within =
        |at: &[f32; 2]| [0, 1].map(|axis| (at[axis] - low[axis]) / (high[axis] - low[axis]).max(1e-6));
    let places: Vec<[f32; 2]> = positions.iter().map(within).collect();
    let mean = values.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f32>()
        / weights.iter().sum::<f32>().max(1e-6);
    let height = |knot: [usize; 2]| {
        // Where clusters are few, the plane leans towards the level mean.
        let (mut gram, mut sums) = (Matrix3::from_diagonal(&Vector3::new(10.0, 0.1, 0.1)), Vector3::zeros());
        for ((place, value), weight) in places.iter().zip(values).zip(weights) {
            let [x, y] = [0, 1].map(|axis| place[axis] - knot[axis] as f32 / (KNOTS - 1) as f32);
            let weight = weight * (1.0 - ((x * x + y * y).sqrt() / SPAN).powi(3)).max(0.0).powi(3);
            let terms = Vector3::new(1.0, x, y);
            gram += weight * terms * terms.transpose();
            sums += weight * (value - mean) * terms;
        }
        mean + (gram.try_inverse().unwrap_or_default() * sums).x
    };
    let heights: [[f32; KNOTS]; KNOTS] = std::array::from_fn(|x| std::array::from_fn(|y| height([x, y])));
    let between = |place: &[f32; 2]| {
        let [x, y] = place.map(|at| (at * (KNOTS - 1) as f32).min(KNOTS as f32 - 1.001));
        let along = |column: &[f32; KNOTS]| {
            column[y as usize] * (1.0 - y.fract()) + column[y as usize + 1] * y.fract()
        };
        along(&heights[x as usize]) * (1.0 - x.fract()) + along(&heights[x as usize + 1]) * x.fract()
    };
    places.iter().map(between).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dim_corners_are_recovered_from_noisy_values() {
        let positions: Vec<[f32; 2]> = (0..10_000).map(|n| [(n % 100) as f32, (n / 100) as f32]).collect();
        let light = |at: &[f32; 2]| 1.0 - 1e-4 * ((at[0] - 50.0).powi(2) + (at[1] - 50.0).powi(2));
        let values: Vec<f32> = positions
            .iter()
            .zip([0.3, -0.3, 0.0].iter().cycle())
            .map(|(at, noise)| light(at) + noise)
            .collect();
        let found = surface(&positions, &values, &[1.0; 10_000]);
        assert!(positions.iter().zip(found).all(|(at, found)| (found - light(at)).abs() < 0.06));
    }
}
