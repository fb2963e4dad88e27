//! What the flows around one say about it: the well's drifting background, gain and noise.

use intensity_io::flow::Recipe;

pub const FEATURES: usize = 32;
/// How much of a flow's weight reaches the next, for a near and a far view.
const MEMORIES: [f32; 2] = [0.85, 0.98];

/// Neighbours show the drift with noise of their own, so only this share of it is taken away.
const TRUST: f32 = 0.5;

/// The mean errors of the other flows near one.
#[derive(Clone, Copy)]
struct Drift {
    background: f32,
    gain: f32,
    noise: f32,
}

/// A well's values, and what surrounds each.
pub struct Context<'a> {
    order: &'a [u8],
    values: &'a [f32],
    drifts: [Vec<Drift>; 2],
}

fn whole(value: f32) -> f32 {
    f32::from((value + 0.5) as u8)
}

impl<'a> Context<'a> {
    pub fn new(recipe: &'a Recipe, values: &'a [f32]) -> Self {
        Self {
            order: &recipe.order[..values.len()],
            values,
            drifts: MEMORIES.map(|memory| drifts(values, memory)),
        }
    }

    /// A flow's value without the background and gain of those around it.
    pub fn levelled(&self, flow: usize) -> f32 {
        let (value, [near, far]) = (self.values[flow], [0, 1].map(|view| self.drifts[view][flow]));
        let (background, gain) = ((near.background + far.background) / 2.0, (near.gain + far.gain) / 2.0);
        (value - TRUST * (background * (1.0 - value).max(0.0) + gain * value)).max(0.0)
    }

    /// Nothing here names the bases nearby, so that a learner cannot recite the control.
    pub fn features(&self, flow: usize) -> [f32; FEATURES] {
        let (value, levelled, code) = (self.values[flow], self.levelled(flow), self.order[flow]);
        let at = |flow: Option<usize>| flow.and_then(|flow| self.values.get(flow)).copied().unwrap_or(0.0);
        let off = |flow: Option<usize>| 5.0 * (at(flow) - whole(at(flow)));
        let size = |flow: Option<usize>| at(flow).min(4.0) / 2.0;
        let (before, after) = ((0..flow).rev().take(32), (flow + 1..self.values.len()).take(32));
        let is_same = |other: &usize| self.order[*other] == code;
        let [earlier, later] = [before.clone().find(is_same), after.clone().find(is_same)];
        let is_lit = |other: &usize| self.values[*other] >= 0.5;
        let (last, next) =
            (before.clone().find(is_lit).unwrap_or(flow), after.clone().find(is_lit).unwrap_or(flow));
        // A base is read in the first flow of its kind after the base before it.
        let is_late = |from: usize, to: usize| self.order[from..to].contains(&self.order[to]);
        let [near, far] = [0, 1].map(|view| self.drifts[view][flow]);
        let is = |holds: bool| f32::from(u8::from(holds));
        let floor = levelled as u8;
        [
            1.0,
            4.0 * (levelled.fract() - 0.5),
            (10.0 * (levelled.fract() - 0.5)).clamp(-2.0, 2.0),
            8.0 * (value - levelled).clamp(-0.5, 0.5),
            levelled.min(10.0) / 3.0,
            is(floor == 0),
            is(floor == 1),
            is(floor == 2),
            flow.min(3000) as f32 / 500.0 - 1.0,
            is(code == 0),
            is(code == 1),
            is(code == 2),
            10.0 * near.background,
            10.0 * far.background,
            10.0 * near.gain,
            10.0 * far.gain,
            15.0 * near.noise - 1.5,
            15.0 * far.noise - 1.5,
            off(flow.checked_sub(1)),
            off(Some(flow + 1)),
            off(flow.checked_sub(2)),
            off(Some(flow + 2)),
            size(flow.checked_sub(1)),
            size(Some(flow + 1)),
            off(earlier),
            off(later),
            size(earlier),
            size(later),
            is(is_late(last, next)),
            is(is_late(last, flow) || is_late(flow, next)),
            off(Some(last)),
            off(Some(next)),
        ]
    }
}

fn drifts(values: &[f32], memory: f32) -> Vec<Drift> {
    let mut around = vec![[0.0; 6]; values.len()];
    for is_backwards in [false, true] {
        let mut sums = [0.0; 6];
        for step in 0..values.len() {
            let flow = if is_backwards { values.len() - 1 - step } else { step };
            let bases = whole(values[flow]);
            let (off, is_empty) =
                ((values[flow] - bases).clamp(-0.5, 0.5), f32::from(u8::from(bases == 0.0)));
            let terms = [off * is_empty, is_empty, off * (1.0 - is_empty), bases, off * off, 1.0];
            for term in 0..6 {
                around[flow][term] += sums[term];
                // The small addition keeps a long dark stretch from decaying into slow subnormal numbers.
                sums[term] = memory * sums[term] + terms[term] + 1e-9;
            }
        }
    }
    let drift = |[background, empty, gain, bases, squares, flows]: [f32; 6]| Drift {
        background: background / (empty + 1.0),
        gain: gain / (bases + 1.0),
        noise: (squares / (flows + 0.1)).sqrt(),
    };
    around.into_iter().map(drift).collect()
}
