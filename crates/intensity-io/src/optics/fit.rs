//! Estimates optics by turns: call the brightest corrected channel, then regress the light on the calls.

use multiversion::multiversion;
use nalgebra::{DMatrix, Matrix4, Vector4};

use super::{Blocks, Correction, Optics, Response, dephasing::Band, seen};
use crate::{
    maths::{
        lanes::{DARK, Lanes, Quad, brightest, dot, each, scaled, total},
        quantile,
        regression::Moments,
    },
    tile::ReadStructure,
};

const SAMPLED_BLOCKS: usize = 128;
const ROUNDS: usize = 10;
/// A cycle's own crosstalk weighs as much as its read's when it has this many clusters of each base.
const POOLED_WEIGHT: f64 = 100.0;
/// A cycle with less than this share of the light of those around it has no signal.
const DIMMEST: f32 = 0.15;
const MOST_DEPHASING: f32 = 0.1;

/// Whether crosstalk may change during a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crosstalk {
    /// One matrix a read, and one gain a cycle.
    Fixed,
    /// Each cycle departs from that as far as its clusters show.
    ByCycle,
}

/// The dyes that the calls predict, a constant, and the light.
type Row = [Lanes; 9];

impl Optics {
    /// Estimates the optics from a sample of the raw `light`.
    pub fn estimate(light: &Blocks, structure: &ReadStructure, crosstalk: Crosstalk) -> Self {
        (0..ROUNDS).fold(Self::guess(light, structure), |optics, round| {
            optics.refined(light, if round < ROUNDS - 2 { Crosstalk::Fixed } else { crosstalk })
        })
    }

    /// One round of estimation, from the calls that these optics give.
    pub fn refined(&self, light: &Blocks, crosstalk: Crosstalk) -> Self {
        let (mut correction, cycles) = (Correction::new(self), light.cycles());
        let blurs: Vec<Band> = self.reads.iter().map(|read| read.blur()).collect();
        let mut block = Calls {
            corrected: vec![DARK; cycles],
            visible: vec![Lanes::ZERO; cycles],
            dyes: vec![DARK; cycles],
        };
        let mut rows: Vec<Vec<Row>> = vec![Vec::with_capacity(SAMPLED_BLOCKS); cycles];
        let mut steps = vec![[[Lanes::ZERO; 6]; 5]; self.reads.len()];
        for raw in light.sample(SAMPLED_BLOCKS).map(|block| light.block(block)) {
            correction.apply(raw, &mut block.corrected, &mut block.visible);
            predict(self, &blurs, raw, &mut block, &mut rows);
            add_dephasing(self, &correction.dyes, &block, &mut steps);
        }
        let moments: Vec<Moments> = rows.iter().map(|rows| Moments::of(rows)).collect();
        let mut refined = self.clone();
        for (read, sums) in refined.reads.iter_mut().zip(steps) {
            let sums = Moments(DMatrix::from_fn(6, 6, |row, column| {
                sums.get(row).map_or(0.0, |row| row[column].sum())
            }));
            let step = sums.solve(&DMatrix::zeros(5, 1), |_| 10.0);
            let rates = [&mut read.phasing, &mut read.prephasing, &mut read.t_accumulation];
            for (rate, step) in rates.into_iter().zip(&step) {
                *rate = (*rate + *step as f32).clamp(0.0, MOST_DEPHASING);
            }
            fit_responses(&moments[read.cycles.clone()], &mut refined.cycles[read.cycles.clone()], crosstalk);
        }
        refined.set_unit(&moments);
        refined
    }

    /// Makes the mean brightness one.
    fn set_unit(&mut self, moments: &[Moments]) {
        let sum = |row: usize| moments.iter().map(|moments| moments.0[(row, 4)]).sum::<f64>();
        let unit = ((0..4).map(sum).sum::<f64>() / sum(4)) as f32;
        if unit.is_normal() && unit > 0.0 {
            self.cycles
                .iter_mut()
                .flat_map(|cycle| cycle.dyes.as_flattened_mut())
                .for_each(|light| *light *= unit);
        }
    }
}

struct Calls {
    corrected: Vec<Quad>,
    visible: Vec<Lanes>,
    /// What the calls should have shown, before T's dye accumulates.
    dyes: Vec<Quad>,
}

/// Calls one block, and adds a row to each cycle's regression.
#[multiversion(targets("x86_64+avx2"))]
fn predict(optics: &Optics, blurs: &[Band], raw: &[Quad], block: &mut Calls, rows: &mut [Vec<Row>]) {
    let Calls { corrected, visible, dyes } = block;
    let (mut light, mut count) = (Lanes::ZERO, Lanes::splat(1e-3));
    for (quad, &visible) in corrected.iter_mut().zip(visible.iter()) {
        let call = brightest(quad);
        light += dot(quad, &call) * visible;
        count += visible;
        *quad = each(|base| (call[base] - 0.25) * visible + 0.25);
    }
    let brightness = (light / count).max(Lanes::ZERO);
    // A speck of dust can be brighter than all the clusters together.
    let weight = Lanes::ONE / (brightness * 0.5).max(Lanes::ONE);
    for (read, blur) in optics.reads.iter().zip(blurs) {
        blur.apply(&corrected[read.cycles.clone()], &mut dyes[read.cycles.clone()]);
        let mut stuck = Lanes::ZERO;
        for cycle in read.cycles.clone() {
            dyes[cycle] = scaled(&dyes[cycle], brightness);
            let ([a, c, g, t], raw) = (dyes[cycle], &raw[cycle]);
            let (row, seen) =
                ([a, c, g, t + stuck, Lanes::ONE, raw[0], raw[1], raw[2], raw[3]], seen(raw) * weight);
            rows[cycle].push(each(|column| row[column] * seen));
            stuck += t * read.t_accumulation;
            visible[cycle] *= weight * weight;
        }
    }
}

/// Adds to the normal equations of a Gauss-Newton step in each read's three rates. Two more
/// unknowns, the scale and T's level, take up what the crosstalk's own fit has yet to.
#[multiversion(targets("x86_64+avx2"))]
fn add_dephasing(optics: &Optics, shown: &[Quad], block: &Calls, steps: &mut [[[Lanes; 6]; 5]]) {
    let dyes = &block.dyes;
    for (read, sums) in optics.reads.iter().zip(steps) {
        let mut earlier_t = Lanes::ZERO;
        for cycle in read.cycles.start..read.cycles.end - 1 {
            let (now, age) = (&dyes[cycle], (cycle - read.cycles.start + 1) as f32);
            let before = if cycle > read.cycles.start { &dyes[cycle - 1] } else { &DARK };
            let columns: [Quad; 6] = [
                centred(&each(|dye| (before[dye] - now[dye]) * age)),
                centred(&each(|dye| (dyes[cycle + 1][dye] - now[dye]) * age)),
                centred(&[Lanes::ZERO, Lanes::ZERO, Lanes::ZERO, earlier_t]),
                centred(&scaled(now, Lanes::splat(age))),
                centred(&[Lanes::ZERO, Lanes::ZERO, Lanes::ZERO, total(now)]),
                each(|dye| shown[cycle][dye] - now[dye]),
            ];
            for (sums, row) in sums.iter_mut().zip(&columns) {
                for (sum, column) in sums.iter_mut().zip(&columns) {
                    *sum += dot(row, column) * block.visible[cycle];
                }
            }
            earlier_t += now[3];
        }
    }
}

/// Light that all four channels share, as from neighbours, says nothing of dephasing.
#[inline(always)]
fn centred(quad: &Quad) -> Quad {
    let mean = total(quad) * 0.25;
    each(|dye| quad[dye] - mean)
}

/// Fits one read's crosstalk and background, each cycle's gain, and then each cycle's departures.
fn fit_responses(moments: &[Moments], responses: &mut [Response], crosstalk: Crosstalk) {
    let as_weights = |response: &Response| {
        DMatrix::from_fn(5, 4, |row, channel| {
            f64::from(response.dyes.get(row).unwrap_or(&response.offset)[channel])
        })
    };
    let with_signal = || responses.iter().filter(|response| response.has_signal);
    let count = with_signal().count();
    let mut pooled = match count {
        0 => as_weights(&responses[0]),
        _ => with_signal().map(as_weights).sum::<DMatrix<f64>>() / count as f64,
    };
    let mut gains = Vec::new();
    for _ in 0..2 {
        gains = gains_of(moments, &pooled);
        let mut sums = DMatrix::zeros(9, 9);
        for (moments, gain) in moments.iter().zip(&gains) {
            let Some(gain) = *gain else { continue };
            let scale = |index: usize| if index < 4 { gain } else { 1.0 };
            sums += moments.0.map_with_location(|row, column, sum| sum * scale(row) * scale(column));
        }
        pooled = Moments(sums).solve(&pooled, |_| 1.0);
    }
    for ((response, moments), gain) in responses.iter_mut().zip(moments).zip(gains) {
        let mut weights = pooled.clone();
        weights.rows_mut(0, 4).scale_mut(gain.unwrap_or(1.0));
        if crosstalk == Crosstalk::ByCycle && gain.is_some() {
            weights = moments.solve(&weights, |_| POOLED_WEIGHT);
        }
        let row = |row: usize| std::array::from_fn(|channel| weights[(row, channel)] as f32);
        *response = Response { dyes: std::array::from_fn(row), offset: row(4), has_signal: gain.is_some() };
    }
}

/// Each cycle's total light against what `pooled` predicts, which wrong calls hardly change; none
/// for a cycle with no signal.
fn gains_of(moments: &[Moments], pooled: &DMatrix<f64>) -> Vec<Option<f64>> {
    let inverse = Matrix4::from_fn(|dye, channel| pooled[(dye, channel)]).try_inverse().unwrap_or_default();
    let to_total: Vector4<f64> = inverse.column_sum();
    let gain = |Moments(sums): &Moments| {
        let by_dyes = |column: usize| sums.view((0, column), (4, 1)).sum();
        let light = Vector4::from_fn(|channel, _| by_dyes(5 + channel) - pooled[(4, channel)] * by_dyes(4));
        (light.dot(&to_total) / sums.view((0, 0), (4, 4)).sum().max(1e-9)) as f32
    };
    let gains: Vec<f32> = moments.iter().map(gain).collect();
    let judge = |(cycle, &gain): (usize, &f32)| {
        let usual = quantile(&mut gains[cycle.saturating_sub(5)..gains.len().min(cycle + 6)].to_vec(), 0.75);
        (gain > DIMMEST * usual.max(DIMMEST)).then_some(f64::from(gain))
    };
    gains.iter().enumerate().map(judge).collect()
}
