//! What the flows around one say about it, as features for a learner.
//!
//! Nothing here names the bases nearby, so that a learner cannot recite the control.

use intensity_io::maths::lanes::{LANES, Lanes};
use multiversion::multiversion;

use super::drift::{Flows, whole};

pub const FEATURES: usize = 32;
/// A flow's place is its number plus this. The places before the first and after the last are dark.
const PAD: usize = 2;
const NOWHERE: usize = 0;
/// Flows further apart than this say nothing about each other.
const REACH: usize = 32;

/// The features of eight flows.
pub type Features = [Lanes; FEATURES];

/// The places of the nearest flows on one side of a flow, or [`NOWHERE`].
#[derive(Clone, Copy, Default)]
struct Nearest {
    same_base: usize,
    lit: usize,
}

/// What the order of the flows ties each of eight to. *Earlier* and *later* are the nearest flows of its
/// base, and *last* and *next* the nearest lit ones. *Off* is a value's distance from a whole number.
#[derive(Default)]
struct Linked {
    code: Lanes,
    earlier_off: Lanes,
    later_off: Lanes,
    earlier_size: Lanes,
    later_size: Lanes,
    /// One if the lit flows around it could not follow each other without a base in it.
    needs_base: Lanes,
    /// One if they could not with one.
    forbids_base: Lanes,
    last_off: Lanes,
    next_off: Lanes,
}

/// The features of each of a well's `blocks`. `order` has the nucleotide of each of its flows.
#[multiversion(targets("x86_64+avx2"))]
pub fn features(order: &[u8], blocks: &[Flows]) -> Vec<Features> {
    let mut values = vec![0.0; blocks.len() * LANES + 2 * PAD];
    for (values, block) in values[PAD..].as_chunks_mut().0.iter_mut().zip(blocks) {
        *values = block.values.0;
    }
    let offs: Vec<f32> = values.iter().map(|&value| 5.0 * (value - whole(value))).collect();
    let sizes: Vec<f32> = values.iter().map(|&value| value.min(4.0) / 2.0).collect();
    let (before, after) =
        (nearest(order, &values, 0..order.len()), nearest(order, &values, (0..order.len()).rev()));

    let mut features = Vec::with_capacity(blocks.len());
    for (block, &Flows { values, levelled, near, far }) in blocks.iter().enumerate() {
        let first = block * LANES + PAD;
        let beside = |all: &[f32], step: isize| {
            Lanes(*all[first.wrapping_add_signed(step)..].first_chunk().expect("the values are padded"))
        };
        let mut linked = Linked::default();
        for (lane, place) in (first..first + LANES).enumerate() {
            let within = |other: usize, or: usize| {
                std::hint::select_unpredictable(
                    (other != NOWHERE) & (other.abs_diff(place) <= REACH),
                    other,
                    or,
                )
            };
            let (earlier, later) =
                (within(before[place].same_base, NOWHERE), within(after[place].same_base, NOWHERE));
            let (last, next) = (within(before[place].lit, place), within(after[place].lit, place));
            // A base is read in the first flow of its kind after the base before it.
            let is_late = |from: usize, to: usize| before[to].same_base >= from;
            linked.code.0[lane] = f32::from(order.get(place - PAD).copied().unwrap_or(0));
            linked.earlier_off.0[lane] = offs[earlier];
            linked.later_off.0[lane] = offs[later];
            linked.earlier_size.0[lane] = sizes[earlier];
            linked.later_size.0[lane] = sizes[later];
            linked.needs_base.0[lane] = f32::from(is_late(last, next));
            linked.forbids_base.0[lane] = f32::from(is_late(last, place) | is_late(place, next));
            linked.last_off.0[lane] = offs[last];
            linked.next_off.0[lane] = offs[next];
        }
        let (floor, flow) =
            (levelled.map(f32::trunc), Lanes::of(|lane| lane as f32) + (block * LANES) as f32);
        let is = |all: Lanes, wanted: f32| all.map(|value| if value == wanted { 1.0 } else { 0.0 });
        features.push([
            Lanes::ONE,
            (levelled - floor - 0.5) * 4.0,
            ((levelled - floor - 0.5) * 10.0).clamp(-2.0, 2.0),
            (values - levelled).clamp(-0.5, 0.5) * 8.0,
            levelled.min(Lanes::splat(10.0)) / 3.0,
            is(floor, 0.0),
            is(floor, 1.0),
            is(floor, 2.0),
            flow.min(Lanes::splat(3000.0)) / 500.0 - 1.0,
            is(linked.code, 0.0),
            is(linked.code, 1.0),
            is(linked.code, 2.0),
            near.background * 10.0,
            far.background * 10.0,
            near.gain * 10.0,
            far.gain * 10.0,
            near.noise * 15.0 - 1.5,
            far.noise * 15.0 - 1.5,
            beside(&offs, -1),
            beside(&offs, 1),
            beside(&offs, -2),
            beside(&offs, 2),
            beside(&sizes, -1),
            beside(&sizes, 1),
            linked.earlier_off,
            linked.later_off,
            linked.earlier_size,
            linked.later_size,
            linked.needs_base,
            linked.forbids_base,
            linked.last_off,
            linked.next_off,
        ]);
    }
    features
}

/// For each place of the padded `values`, what is nearest among the flows that `flows` gives before it.
fn nearest(order: &[u8], values: &[f32], flows: impl Iterator<Item = usize>) -> Vec<Nearest> {
    let mut all = vec![Nearest::default(); values.len()];
    let (mut by_base, mut lit) = ([NOWHERE; 4], NOWHERE);
    for flow in flows {
        let place = flow + PAD;
        all[place] =
            Nearest { same_base: std::mem::replace(&mut by_base[usize::from(order[flow])], place), lit };
        lit = std::hint::select_unpredictable(values[place] >= 0.5, place, lit);
    }
    all
}
