//! Primer bases, which copy the primer and not the sample.

use std::{ops::Range, path::Path};

use anyhow::Result;
use ngs_core::{
    align::{Record, flags},
    io::Input,
    reference::Contig,
    region::{Targets, for_each_bed_row},
};

/// How far outside its primer an alignment may begin, when adapter bases match by chance.
const SLACK: usize = 5;

/// The primers at the left and at the right ends of amplicons.
#[derive(Default)]
pub struct Primers {
    left: Targets,
    right: Targets,
}

impl Primers {
    /// A primer's side is taken from the BED's strand column; without one it may be either.
    pub fn read(path: &Path, contigs: &[Contig]) -> Result<Self> {
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for_each_bed_row(Input::open_path(path)?, contigs, |row| {
            let strand = row.rest.get(2).map_or("", String::as_str);
            left.extend((strand != "-").then(|| (row.contig, row.span.clone())));
            right.extend((strand != "+").then_some((row.contig, row.span)));
        })?;
        anyhow::ensure!(!left.is_empty() || !right.is_empty(), "{}: has no primers", path.display());
        Ok(Self { left: left.into_iter().collect(), right: right.into_iter().collect() })
    }

    /// The part of a read's `span` outside the primers that its fragment begins and ends in. A
    /// primer that the fragment runs through belongs to another amplicon, and is not masked.
    pub fn unprimed(&self, contig: usize, record: Record<'_>, span: Range<usize>) -> Range<usize> {
        let (mut fragment, length) = (span.clone(), record.template_length().unsigned_abs() as usize);
        if let Some(mate) = record.mate_position().filter(|_| record.has(flags::PROPER_PAIR) && length > 0) {
            if record.has(flags::REVERSE) {
                fragment.start = mate;
            } else {
                fragment.end = span.start + length;
            }
        }
        let masked_to = |start: usize| {
            self.left.overlapping(contig, start..start + SLACK + 1).next().map_or(start, |primer| primer.end)
        };
        let masked_from = |end: usize| {
            self.right
                .overlapping(contig, end.saturating_sub(SLACK + 1)..end)
                .last()
                .map_or(end, |primer| primer.start)
        };
        span.start.max(masked_to(fragment.start))..span.end.min(masked_from(fragment.end))
    }
}
