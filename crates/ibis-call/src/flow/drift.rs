//! A well's drifting background, gain and noise, as the flows around each one show them.

use intensity_io::maths::lanes::{LANES, Lanes};
use multiversion::multiversion;

/// How much of a flow's weight reaches the next, for a near and a far view.
const MEMORIES: [f32; 2] = [0.85, 0.98];
/// Neighbours show the drift with noise of their own, so only this share of it is taken away.
const TRUST: f32 = 0.5;

/// The mean errors of the other flows near each of eight.
#[derive(Clone, Copy)]
pub struct Drift {
    pub background: Lanes,
    pub gain: Lanes,
    pub noise: Lanes,
}

/// Eight consecutive flows, one in each lane.
pub struct Flows {
    pub values: Lanes,
    /// The values without the background and gain of those around them.
    pub levelled: Lanes,
    pub near: Drift,
    pub far: Drift,
}

/// The nearest whole number of bases.
#[inline(always)]
pub fn whole(value: f32) -> f32 {
    f32::from((value + 0.5) as u8)
}

/// The levelled value of one flow.
pub fn levelled(blocks: &[Flows], flow: usize) -> f32 {
    blocks[flow / LANES].levelled.0[flow % LANES]
}

/// A well's `values` in blocks; the last is filled with zeros.
#[multiversion(targets("x86_64+avx2"))]
pub fn level(values: &[f32]) -> Vec<Flows> {
    let terms: Vec<Lanes> = values.iter().map(|&value| terms(value)).collect();
    let mut around = vec![[Lanes::ZERO; 2]; values.len().next_multiple_of(LANES)];
    let (mut before, mut after) = ([Lanes::ZERO; 2], [Lanes::ZERO; 2]);
    for (forwards, backwards) in (0..values.len()).zip((0..values.len()).rev()) {
        pass(&mut before, terms[forwards], &mut around[forwards]);
        pass(&mut after, terms[backwards], &mut around[backwards]);
    }
    let mut blocks = Vec::with_capacity(around.len() / LANES);
    for (around, own) in around.as_chunks().0.iter().zip(values.chunks(LANES)) {
        let values = Lanes::of(|lane| own.get(lane).copied().unwrap_or(0.0));
        let (near, far) = (drift(around, 0), drift(around, 1));
        let (background, gain) = ((near.background + far.background) / 2.0, (near.gain + far.gain) / 2.0);
        let stray = background * (Lanes::ONE - values).max(Lanes::ZERO) + gain * values;
        blocks.push(Flows { values, levelled: (values - stray * TRUST).max(Lanes::ZERO), near, far });
    }
    blocks
}

/// What one flow adds to the sums above and below the line in background, gain and noise.
#[inline(always)]
fn terms(value: f32) -> Lanes {
    let bases = whole(value);
    let (off, is_empty) = ((value - bases).clamp(-0.5, 0.5), 1.0 - bases.min(1.0));
    Lanes([off * is_empty, is_empty, off * (1.0 - is_empty), bases, off * off, 1.0, 0.0, 0.0])
}

/// Adds the fading `sums` of one direction to a flow's, and then that flow's `terms` to them.
#[inline(always)]
fn pass(sums: &mut [Lanes; 2], terms: Lanes, around: &mut [Lanes; 2]) {
    for view in 0..2 {
        around[view] += sums[view];
        // The small addition keeps a long dark stretch from decaying into slow subnormal numbers.
        sums[view] = sums[view] * MEMORIES[view] + terms + 1e-9;
    }
}

#[inline(always)]
fn drift(around: &[[Lanes; 2]; LANES], view: usize) -> Drift {
    let sum = |term: usize| Lanes::of(|lane| around[lane][view].0[term]);
    Drift {
        background: sum(0) / (sum(1) + 1.0),
        gain: sum(2) / (sum(3) + 1.0),
        noise: (sum(4) / (sum(5) + 0.1)).map(f32::sqrt),
    }
}
