//! From a method's chances to the bases, qualities and flags of each cluster.

use std::sync::Arc;

use intensity_io::{
    maths::lanes::{LANES, Lanes, Quad, brightest, dot, each},
    optics::chastity,
    tile::{Role, Tile},
};
use multiversion::multiversion;
use ngs_core::{dna::UNKNOWN, phred};

use crate::{
    control::{Control, Placer},
    learn::calibration::{Calibration, STEPS, STEPS_A_PHRED},
    model::Model,
    patch::{Area, Patch},
};

/// Illumina's filter: a cluster fails if, in more than one of its first 25 cycles, its brightest
/// channel has under 60% of the light of its brightest two.
const FILTER_CYCLES: usize = 25;
const LEAST_CHASTITY: f32 = 0.6;

/// What a method makes of one block, cycle by cycle.
pub struct Calls<'a> {
    pub block: usize,
    pub chances: &'a [Quad],
    /// The corrected intensities, which the purity filter judges.
    pub light: &'a [Quad],
    /// Zero where there was no signal, and else one.
    pub visible: &'a [Lanes],
}

/// What is known of a cluster besides its bases.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub has_passed: bool,
    pub is_control: bool,
}

/// The called clusters of one area, in no particular order.
pub struct Called {
    pub tile: Arc<Tile>,
    pub ends_tile: bool,
    /// Each one's place in the tile.
    pub clusters: Vec<(u32, Flags)>,
    /// For each, a code for every cycle and then a quality for every cycle.
    rows: Vec<u8>,
    /// For each, the chances in every cycle, if they were asked for.
    chances: Vec<[f32; 4]>,
}

impl Called {
    /// The chances of the `nth` cluster's bases, scaled to agree with its qualities.
    pub fn chances(&self, nth: usize) -> &[[f32; 4]] {
        self.chances.chunks(self.tile.cycles.len()).nth(nth).unwrap_or_default()
    }

    /// The codes and qualities of the `nth` cluster.
    pub fn row(&self, nth: usize) -> (&[u8], &[u8]) {
        let cycles = self.tile.cycles.len();
        self.rows[2 * nth * cycles..][..2 * cycles].split_at(cycles)
    }
}

/// The code of the likeliest base, or [`UNKNOWN`] where nothing was seen, and the chance that it is wrong.
#[inline(always)]
pub fn best(chances: &Quad, visible: Lanes) -> (Lanes, Lanes) {
    let chosen = brightest(chances);
    let code = (dot(&chosen, &[0.0, 1.0, 2.0, 3.0]) - f32::from(UNKNOWN)) * visible + f32::from(UNKNOWN);
    (code, dot(chances, &each::<4>(|base| Lanes::ONE - chosen[base])))
}

/// Calls an area. Clusters that lie on `spike_in` are flagged.
pub fn call(model: &Model, spike_in: Option<&Control>, area: &Area, keeps_chances: bool) -> Called {
    let (patch, layout) = (Patch::new(area, model.calibrations.len()), &area.tile.layout);
    let cycles = area.tile.cycles.len();
    let (mut clusters, mut rows) =
        (Vec::with_capacity(area.len()), Vec::with_capacity(2 * cycles * area.len()));
    let (mut placer, mut graded) = (spike_in.map(Placer::new), vec![[[0; LANES]; 2]; cycles]);
    let mut chances = Vec::new();
    let errors: [f32; 64] = std::array::from_fn(|quality| phred::to_error(quality as f64) as f32);
    let filtered = layout.structure.reads(Role::Template).next().unwrap_or(0..cycles);
    model.method.caller().call(&patch, &mut |calls| {
        grade(calls, &mut graded);
        let impure = impure_cycles(&calls.light[filtered.clone()], &calls.visible[filtered.clone()]);
        let calibration: &Calibration = &model.calibrations[patch.folds[calls.block]];
        for lane in patch.own_lanes(calls.block) {
            let (cluster, start) = (patch.clusters[calls.block * LANES + lane], rows.len());
            rows.extend(graded.iter().map(|[codes, _]| codes[lane] as u8));
            rows.extend(graded.iter().map(|[_, steps]| calibration.at(steps[lane] as usize)));
            if keeps_chances {
                let (codes, qualities) = rows[start..].split_at(cycles);
                for ((own, &code), &quality) in calls.chances.iter().zip(codes).zip(qualities) {
                    let own = std::array::from_fn(|base| own[base].0[lane]);
                    chances.push(calibrated(own, code, errors[usize::from(quality)]));
                }
            }
            let is_control = placer.as_mut().is_some_and(|placer| {
                layout.structure.reads(Role::Template).any(|read| {
                    let chances = &calls.chances[read.clone()];
                    placer.is_control(&rows[start..][read], |cycle, code| {
                        chances[cycle][usize::from(code)].0[lane]
                    })
                })
            });
            let has_passed = layout.passed.as_ref().map_or(impure.0[lane] < 2.0, |all| all[cluster as usize]);
            clusters.push((cluster, Flags { has_passed, is_control }));
        }
    });
    Called { tile: area.tile.clone(), ends_tile: area.is_last, clusters, rows, chances }
}

/// Shares the `error` of the base `code` among the others, as the method's `own` chances do.
fn calibrated(own: [f32; 4], code: u8, error: f32) -> [f32; 4] {
    if code == UNKNOWN {
        return [0.25; 4];
    }
    let others: [f32; 4] =
        std::array::from_fn(|base| if base == usize::from(code) { 0.0 } else { own[base].max(1e-9) });
    let mut chances = others.map(|chance| error * chance / others.iter().sum::<f32>());
    chances[usize::from(code)] = 1.0 - error;
    chances
}

/// For each cycle, the codes and the steps of the calibration's scale.
#[multiversion(targets("x86_64+avx2"))]
fn grade(calls: &Calls, graded: &mut [[[u32; LANES]; 2]]) {
    const STEPS_A_BIT: f32 = 10.0 * std::f32::consts::LOG10_2 * STEPS_A_PHRED;
    for ((chances, &visible), graded) in calls.chances.iter().zip(calls.visible).zip(graded) {
        let (codes, doubt) = best(chances, visible);
        let steps = ((doubt + 1e-9).log2() * -STEPS_A_BIT * visible).clamp(0.0, (STEPS - 1) as f32);
        *graded = [codes.nearest(), (steps - 0.499).nearest()];
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn impure_cycles(light: &[Quad], visible: &[Lanes]) -> Lanes {
    let (mut impure, mut seen) = (Lanes::ZERO, Lanes::ZERO);
    for (light, &visible) in light.iter().zip(visible).take(FILTER_CYCLES) {
        impure += Lanes::splat(LEAST_CHASTITY).at_least(chastity(light)) * visible;
        seen += visible;
    }
    // A cycle that failed for the whole tile does not count against a cluster, but never being seen does.
    impure + Lanes::ZERO.at_least(seen) * 2.0
}
