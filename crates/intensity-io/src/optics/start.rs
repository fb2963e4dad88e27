//! A first guess at the optics, from the directions in which the light of early cycles points.

use nalgebra::{Matrix4, Vector4};

use super::{Blocks, Dephasing, Optics, Response};
use crate::{
    maths::{lanes::LANES, quantile},
    tile::ReadStructure,
};

/// The first cycles have the least dephasing, and this many show every base even in one amplicon.
const EARLY_CYCLES: usize = 24;
const SAMPLED_BLOCKS: usize = 32;
const ROUNDS: usize = 8;

type Point = Vector4<f32>;

impl Optics {
    /// Crosstalk and background that are good enough for first calls, and no dephasing.
    pub(super) fn guess(light: &Blocks, structure: &ReadStructure) -> Self {
        let points = early_points(light);
        let by_channel = |points: &[Point], share| {
            Point::from_fn(|channel, _| {
                quantile(&mut points.iter().map(|p| p[channel]).collect::<Vec<_>>(), share)
            })
        };
        let offset = by_channel(&points, 0.1);
        let points: Vec<Point> = points.iter().map(|point| point - offset).collect();
        // Channels may differ in gain. One that no base lights must not be blown up to match the rest.
        let peaks = by_channel(&points, 0.95);
        let gains = peaks.map(|peak| peak.max(0.2 * peaks.max()).max(f32::MIN_POSITIVE));
        let points: Vec<Point> = points.iter().map(|point| point.component_div(&gains)).collect();
        let dyes = (Matrix4::from_diagonal(&gains) * dyes_of(&points)).into();
        let response = Response { dyes, offset: offset.into(), has_signal: true };
        let in_step = |cycles| Dephasing { cycles, phasing: 0.0, prephasing: 0.0, t_accumulation: 0.0 };
        Self {
            reads: structure.segments().map(|segment| in_step(segment.cycles)).collect(),
            cycles: vec![response; light.cycles()],
        }
    }
}

fn early_points(light: &Blocks) -> Vec<Point> {
    let lanes = light.sample(SAMPLED_BLOCKS).flat_map(|block| (0..LANES).map(move |lane| (block, lane)));
    let points = lanes.flat_map(|(block, lane)| {
        let points =
            light.block(block).iter().map(move |quad| Point::from_fn(|channel, _| quad[channel].0[lane]));
        points.filter(|point| *point != Point::zeros()).take(EARLY_CYCLES)
    });
    points.collect()
}

/// Groups points by direction, starting from the four axes. A dye is the mean of its group.
fn dyes_of(points: &[Point]) -> Matrix4<f32> {
    let mut dyes = Matrix4::identity();
    for _ in 0..ROUNDS {
        let directions = Matrix4::from_columns(&[0, 1, 2, 3].map(|dye| dyes.column(dye).normalize()));
        let (mut sums, mut counts) = (Matrix4::identity(), [1.0; 4]);
        for point in points {
            let dye = directions.tr_mul(point).imax();
            sums.set_column(dye, &(sums.column(dye) + point));
            counts[dye] += 1.0;
        }
        dyes = Matrix4::from_fn(|channel, dye| sums[(channel, dye)] / counts[dye]);
    }
    dyes
}
