//! The true length in each flow of the control reads, and folds that share no part of the control.

use std::collections::BTreeSet;

use intensity_io::flow::Recipe;
use ngs_core::{dna::UNKNOWN, pipeline};
use rustc_hash::FxHashMap;

use crate::control::{Control, Label, Step, Window, mask::Pileup};

pub const FOLDS: usize = 4;
/// A first call's chance of a wrong base, which masking weighs against.
const SUBSTITUTION: f32 = 0.003;

/// A well that lies on the control.
pub struct Placed {
    pub well: usize,
    pub window: Window,
    pub fold: usize,
    pub flows: Vec<Known>,
    read: Vec<u8>,
    steps: Vec<Step>,
}

/// A flow whose true length is known.
#[derive(Clone, Copy)]
pub struct Known {
    pub flow: usize,
    pub length: u8,
    /// A bit for each fold with a read over this part of the control. Amplicons repeat their sequence,
    /// so a learner that saw it in any read would be judged too well.
    covering: u8,
}

impl Known {
    pub fn may_teach(self, fold: usize) -> bool {
        self.covering >> fold & 1 == 0
    }
}

/// Places the wells with these `values`, and gives the masked positions too.
pub fn place(
    recipe: &Recipe,
    values: &[Vec<f32>],
    control: &Control,
    threads: usize,
) -> (Vec<Placed>, BTreeSet<u32>) {
    let rounded = |well: usize| values[well].iter().map(|value| (value + 0.5) as u8);
    let place = |well: usize| {
        let read = recipe.spell(rounded(well));
        let window = control.window(&read)?;
        Some(Placed { well, steps: window.align(&read)?, window, read, fold: 0, flows: Vec::new() })
    };
    let wells: Vec<usize> = (0..values.len()).collect();
    let placed = pipeline::map(threads, wells.chunks(64), |wells| {
        wells.iter().copied().filter_map(place).collect::<Vec<_>>()
    });
    let mut placed: Vec<Placed> = placed.into_iter().flatten().collect();
    placed.sort_by_key(|read| {
        read.pairs().nth(read.steps.len() / 3).map(|(_, at)| control.position(&read.window, at))
    });

    let (mut pileup, mut covering, count) =
        (Pileup::default(), FxHashMap::<u32, u8>::default(), placed.len());
    for (rank, read) in placed.iter_mut().enumerate() {
        read.fold = rank * FOLDS / count;
        for (base, at) in read.pairs().filter(|&(_, at)| read.window.codes[at] < UNKNOWN) {
            let (position, is_reverse) = (control.position(&read.window, at), read.window.is_reverse());
            pileup.add(
                Label { position, code: read.window.codes[at], is_reverse },
                read.read[base],
                SUBSTITUTION,
            );
            *covering.entry(position).or_default() |= 1 << read.fold;
        }
    }
    let masked = pileup.masked();
    covering.retain(|position, _| !masked.contains(position));
    for read in &mut placed {
        let flow_of: Vec<usize> = rounded(read.well)
            .enumerate()
            .flat_map(|(flow, length)| std::iter::repeat_n(flow, length.into()))
            .collect();
        read.flows =
            read.known(recipe, &flow_of, |at| covering.get(&control.position(&read.window, at)).copied());
    }
    (placed, masked)
}

impl Placed {
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.steps.iter().filter_map(|&(base, at)| base.zip(at))
    }

    /// Flows the control between homopolymers that start alike in both. A stretch that then ends in
    /// another flow, or holds a masked base, is another template, and not a wrong call.
    fn known(
        &self,
        recipe: &Recipe,
        flow_of: &[usize],
        covering: impl Fn(usize) -> Option<u8>,
    ) -> Vec<Known> {
        let (read, truth) = (&self.read, &self.window.codes);
        let starts = |codes: &[u8], at: usize| at > 0 && codes[at - 1] != codes[at];
        let is_anchor =
            |&(base, at): &(usize, usize)| read[base] == truth[at] && starts(read, base) && starts(truth, at);
        let anchors: Vec<(usize, usize)> = self.pairs().filter(is_anchor).collect();
        let mut known = Vec::new();
        for &[(base, from), (next_base, to)] in anchors.array_windows() {
            let Some(covering) = (from..=to).try_fold(0, |all, at| Some(all | covering(at)?)) else {
                continue;
            };
            let (flows, lengths) =
                (flow_of[base]..flow_of[next_base], recipe.lengths(flow_of[base], &truth[from..=to]));
            let bases: usize = lengths.iter().map(|&length| usize::from(length)).sum();
            if lengths.len() == flows.len() + 1 && bases == to - from + 1 {
                known.extend(flows.zip(lengths).map(|(flow, length)| Known { flow, length, covering }));
            }
        }
        known
    }

    /// Whether each aligned base of another call of this well is wrong. A missed base counts against
    /// the one before it.
    pub fn errors(&self, read: &[u8]) -> Vec<(usize, bool)> {
        let mut errors: Vec<(usize, bool)> = Vec::new();
        for (base, at) in self.window.align(read).unwrap_or_default() {
            match (base, errors.last_mut()) {
                (Some(base), _) => {
                    errors.push((base, at.is_none_or(|at| self.window.codes[at] != read[base])))
                }
                (None, Some(last)) => last.1 = true,
                (None, None) => {}
            }
        }
        errors
    }
}
