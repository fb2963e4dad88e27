//! The clusters that a model is trained on, and the labelled examples among them.

use std::sync::Arc;

use intensity_io::{
    maths::lanes::{Lanes, Quad},
    tile::{Role, Tile},
};
use ngs_core::{dna::UNKNOWN, pipeline};
use serde::{Deserialize, Serialize};

use crate::{
    call::{Calls, best},
    control::{Control, Label, Placer, mask::Pileup},
    patch::{Area, Patch},
};

/// Training looks at about this many bases.
const BASES: usize = 5_000_000;
/// With fewer control reads a method trains itself.
pub const FEWEST_READS: usize = 50;
/// More labels than this from one patch teach nothing new, as when the whole sample is the control.
pub const MOST_EXAMPLES_A_PATCH: usize = 150_000;
/// Below this many clusters labels are scarce, and more folds leave each learner more of them.
const FEW_CLUSTERS: usize = 2_000;

/// What a method learns from.
pub struct Sample<'a> {
    /// The largest first.
    pub patches: Vec<Patch>,
    pub folds: usize,
    pub threads: usize,
    pub seed: u64,
    control: Option<&'a Control>,
    /// What [`Self::examples`] found.
    pub found: Found,
}

/// What the search for control reads found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Found {
    pub clusters: usize,
    pub control_reads: usize,
    /// Contigs, and positions from 1.
    pub masked: Vec<(String, usize)>,
}

impl Found {
    /// Whether there are enough control reads to train on.
    pub fn has_control(&self) -> bool {
        self.control_reads >= FEWEST_READS
    }
}

/// One known base, of a control read or planted.
pub struct Example<const N: usize> {
    pub features: [f32; N],
    pub truth: u8,
    pub fold: usize,
    pub cycle: usize,
}

impl<const N: usize> Example<N> {
    /// The features of up to eight examples, one in each lane.
    pub fn side_by_side<'a>(examples: impl IntoIterator<Item = &'a Self>) -> [Lanes; N] {
        let mut features = [Lanes::ZERO; N];
        for (lane, example) in examples.into_iter().enumerate() {
            features.iter_mut().zip(&example.features).for_each(|(to, &from)| to.0[lane] = from);
        }
        features
    }
}

/// An example, with the label and the first call that decide whether its position is masked.
type Candidate<const N: usize> = (Example<N>, Label, u8, f32);

/// Receives a block's first calls, and a way to get the features of any of its cycles.
pub type Observer<'a, const N: usize> = dyn FnMut(&Calls, &dyn Fn(usize) -> [Lanes; N]) + 'a;

/// Whether `tiles` are enough to train on.
pub fn is_enough(tiles: &[Arc<Tile>]) -> bool {
    tiles.iter().map(|tile| tile.layout.clusters * tile.cycles.len()).sum::<usize>() >= BASES
}

impl<'a> Sample<'a> {
    /// Takes patches evenly from `tiles`.
    pub fn new(tiles: &[Arc<Tile>], control: Option<&'a Control>, threads: usize, seed: u64) -> Self {
        let areas: Vec<Area> = tiles.iter().cloned().flat_map(Area::split).collect();
        let bases: usize = areas.iter().map(|area| area.len() * area.tile.cycles.len()).sum();
        let count = (areas.len() * BASES).div_ceil(bases.max(1)).min(areas.len());
        let mut areas: Vec<&Area> =
            (0..count).map(|nth| &areas[(2 * nth + 1) * areas.len() / (2 * count)]).collect();
        areas.sort_by_key(|area| std::cmp::Reverse(area.len()));
        let clusters = areas.iter().map(|area| area.len()).sum();
        let folds = if clusters < FEW_CLUSTERS { 10 } else { 3 };
        let patches = areas.into_iter().map(|area| Patch::new(area, folds)).collect();
        Self { patches, folds, threads, seed, control, found: Found { clusters, ..Found::default() } }
    }

    /// Finds the control reads among the first calls that `call` makes of each patch, and gives their
    /// bases outside masked positions. None if there are too few.
    pub fn examples<const N: usize>(
        &mut self,
        call: impl Fn(&Patch, &mut Observer<N>) + Sync,
    ) -> Option<Vec<Example<N>>> {
        let control = self.control?;
        let bases = self.found.clusters * self.patches[0].tile.cycles.len();
        let by_patch = pipeline::map(self.threads, &self.patches, |patch| {
            let (mut placer, mut reads, mut candidates) =
                (Placer::for_training(control, bases), 0, Vec::new());
            call(patch, &mut |calls, features| {
                if candidates.len() < MOST_EXAMPLES_A_PATCH {
                    reads += label_block(patch, calls, features, &mut placer, &mut candidates);
                }
            });
            (reads, candidates)
        });
        self.found.control_reads = by_patch.iter().map(|(reads, _)| reads).sum();
        if !self.found.has_control() {
            return None;
        }
        let mut pileup = Pileup::default();
        for &(_, label, called, doubt) in by_patch.iter().flat_map(|(_, candidates)| candidates) {
            pileup.add(label, called, doubt);
        }
        let masked = pileup.masked();
        self.found.masked = control.locate(&masked);
        let candidates = by_patch.into_iter().flat_map(|(_, candidates)| candidates);
        let unmasked = candidates.filter(|(_, label, ..)| !masked.contains(&label.position));
        Some(unmasked.map(|(example, ..)| example).collect())
    }
}

/// Adds the bases of a block's control reads, and counts those reads.
fn label_block<const N: usize>(
    patch: &Patch,
    calls: &Calls,
    features: &dyn Fn(usize) -> [Lanes; N],
    placer: &mut Placer,
    candidates: &mut Vec<Candidate<N>>,
) -> usize {
    let mut reads = 0;
    for cycles in patch.tile.layout.structure.reads(Role::Template) {
        let chances: &[Quad] = &calls.chances[cycles.clone()];
        let called: Vec<(Lanes, Lanes)> =
            cycles.clone().map(|cycle| best(&calls.chances[cycle], calls.visible[cycle])).collect();
        let mut by_cycle = Vec::new();
        for lane in patch.own_lanes(calls.block) {
            let read: Vec<u8> = called.iter().map(|(code, _)| code.0[lane] as u8).collect();
            let Some(labels) = placer.place(&read, |cycle, code| chances[cycle][usize::from(code)].0[lane])
            else {
                continue;
            };
            reads += 1;
            if by_cycle.is_empty() {
                by_cycle.extend(cycles.clone().map(features));
            }
            let known = labels.iter().enumerate().filter(|&(at, label)| label.code.max(read[at]) < UNKNOWN);
            candidates.extend(known.map(|(at, &label)| {
                let features = by_cycle[at].map(|feature| feature.0[lane]);
                let example = Example {
                    features,
                    truth: label.code,
                    fold: patch.folds[calls.block],
                    cycle: cycles.start + at,
                };
                (example, label, read[at], called[at].1.0[lane])
            }));
        }
    }
    reads
}
