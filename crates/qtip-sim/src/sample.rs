//! Samples templates from the input in bounded memory.
//!
//! The sample is the reads whose names have the lowest hashes. So it is the same in any order of the
//! input, and both ends of a pair are caught however far apart they come.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use anyhow::Result;
use ngs_core::{
    align::{Batch, Tag},
    cli::Progress,
    pipeline, seed,
};

use crate::{
    origin::MOST_TAGS,
    placement::{Comparer, Kind, Locator, end_of},
    template::{End, Template},
};

const MOST_TEMPLATES: usize = 30_000;
/// Long reads fill this before they reach that number.
const MOST_BYTES: usize = 32 << 20;

/// The templates of an input.
#[derive(Default)]
pub struct Sample {
    /// The records read.
    pub records: u64,
    /// The alignments of each [`Kind`] that could have been templates.
    pub alignments: [u64; 4],
    /// The bases of those alignments.
    pub bases: u64,
    reservoirs: [Reservoir; 4],
}

#[derive(Default)]
struct Reservoir {
    templates: BTreeMap<u64, Template>,
    bytes: usize,
}

impl Reservoir {
    /// Adds an end unless its key is above `limit`, and lowers that when it must make room.
    fn add(&mut self, key: u64, which: usize, end: End, limit: &AtomicU64) {
        if key > limit.load(Relaxed) {
            return;
        }
        let slot = &mut self.templates.entry(key).or_default()[which];
        if slot.is_none() {
            self.bytes += slot.insert(end).bytes();
        }
        while self.templates.len() > MOST_TEMPLATES || (self.bytes > MOST_BYTES && self.templates.len() > 1) {
            let (key, template) = self.templates.pop_last().expect("it is not empty");
            self.bytes -= template.iter().flatten().map(End::bytes).sum::<usize>();
            limit.store(key - 1, Relaxed);
        }
    }
}

impl Sample {
    /// Reads all of `batches`.
    pub fn of(
        batches: impl Iterator<Item = Result<Batch>> + Send,
        locator: &Locator<'_>,
        seed: u64,
        threads: usize,
    ) -> Result<Self> {
        // Workers may see a limit late, which costs them a template that is then turned away.
        let limits = [u64::MAX; 4].map(AtomicU64::new);
        let pick = |comparer: &mut Comparer, batch: Batch| {
            let (mut counts, mut bases, mut picked) = ([0; 4], 0, Vec::new());
            for record in batch.iter() {
                let Some(placement) = locator.place(record)? else { continue };
                let kind = Kind::of(record);
                counts[kind as usize] += 1;
                bases += record.base_count() as u64;
                // Single reads need no mate, so they may as well have lost their names.
                let salt = if kind == Kind::Unpaired { placement.range.start as u64 } else { 0 };
                let key = seed::hash(seed ^ salt, record.name());
                if key <= limits[kind as usize].load(Relaxed) {
                    let mate_contig = record.mate_contig().and_then(|index| locator.contig(index).ok()?);
                    let end = End::new(locator.genome(), record, placement, mate_contig, comparer);
                    picked.push((kind as usize, key, end_of(record), end));
                }
            }
            Ok((batch.len(), counts, bases, picked))
        };
        let (mut sample, progress) = (Self::default(), Progress::new("records sampled"));
        pipeline::run_with(threads, batches, Comparer::default, pick, |(records, counts, bases, picked)| {
            progress.add(records);
            sample.records += records as u64;
            sample.bases += bases;
            sample.alignments.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            for (kind, key, which, end) in picked {
                sample.reservoirs[kind].add(key, which, end, &limits[kind]);
            }
            Ok(())
        })?;
        Ok(sample)
    }

    /// Whether the input had no usable alignment.
    pub fn is_empty(&self) -> bool {
        self.alignments == [0; 4]
    }

    /// The usable tags that the templates have.
    pub(crate) fn tags(&self) -> Vec<Tag> {
        let templates = self.reservoirs.iter().flat_map(|reservoir| reservoir.templates.values());
        let mut tags = BTreeSet::new();
        tags.extend(templates.flatten().flatten().flat_map(|end| &end.tags));
        tags.into_iter().take(MOST_TAGS).collect()
    }

    /// The templates of each [`Kind`]. A pair whose other end was aligned has both.
    pub(crate) fn into_templates(self) -> [Vec<Template>; 4] {
        let mut lists = self.reservoirs.map(|reservoir| Vec::from_iter(reservoir.templates.into_values()));
        for kind in [Kind::Concordant, Kind::Discordant] {
            for template in &mut lists[kind as usize] {
                if let [Some(end), missing @ None] | [missing @ None, Some(end)] = template {
                    *missing = Some(end.stand_in());
                }
            }
        }
        lists
    }
}
