//! Where a record lies in the genome, and how it differs from it.

use std::ops::Range;

use anyhow::Result;
use ngs_core::align::{Header, OpKind, Record, flags};
use serde::{Deserialize, Serialize};

use crate::genome::Genome;

/// The kinds of alignment that Qtip tells apart. Model files number them, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A single read.
    Unpaired,
    /// An end of a proper pair.
    Concordant,
    /// An end of a pair whose ends both aligned, but not as a proper pair.
    Discordant,
    /// An end of a pair of which only one aligned.
    OneEnd,
}

impl Kind {
    /// Every kind, in the order of its number.
    pub const ALL: [Self; 4] = [Self::Unpaired, Self::Concordant, Self::Discordant, Self::OneEnd];

    /// The kind that a record's flags claim. Both ends of a pair have the same.
    #[inline]
    pub fn of(record: Record<'_>) -> Self {
        if !record.has(flags::PAIRED) {
            Self::Unpaired
        } else if record.has(flags::UNMAPPED | flags::MATE_UNMAPPED) {
            Self::OneEnd
        } else if record.has(flags::PROPER_PAIR) {
            Self::Concordant
        } else {
            Self::Discordant
        }
    }

    /// A word for messages and statistics.
    pub fn name(self) -> &'static str {
        ["unpaired", "concordant", "discordant", "one_end"][self as usize]
    }
}

/// Which end of its pair a record is: 0 for the first or a single read, 1 for the second.
#[inline]
pub fn end_of(record: Record<'_>) -> usize {
    usize::from(record.has(flags::PAIRED) && record.has(flags::LAST))
}

/// An alignment to the primary assembly.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The number of the primary contig.
    pub contig: usize,
    /// What the read covers with its soft clips undone, which may reach beyond the contig.
    pub range: Range<i64>,
    /// The soft-clipped bases at the left and at the right.
    pub clips: [usize; 2],
}

/// Translates the contigs of one file's header.
pub struct Locator<'a> {
    genome: &'a Genome,
    source: String,
    /// For each of the header's contigs, its number if it is primary, or its name if the reference lacks it.
    contigs: Vec<Result<Option<usize>, String>>,
}

impl<'a> Locator<'a> {
    /// Checks the header of the file `source` against the genome.
    pub fn new(genome: &'a Genome, source: &str, header: &Header) -> Result<Self> {
        let found = genome.reference().locate(source, header.contigs())?;
        let contigs = found.into_iter().zip(header.contigs()).map(|(index, contig)| match index {
            Some(index) => Ok(genome.number_of(index)),
            None if !crate::genome::is_primary(&contig.name) => Ok(None),
            None => Err(contig.name.clone()),
        });
        Ok(Self { genome, source: source.to_owned(), contigs: contigs.collect() })
    }

    /// The genome.
    pub fn genome(&self) -> &'a Genome {
        self.genome
    }

    /// The number of the header's contig `index`, if it is primary.
    #[inline]
    pub fn contig(&self, index: usize) -> Result<Option<usize>> {
        match &self.contigs[index] {
            Ok(number) => Ok(*number),
            Err(name) => Err(self.genome.reference().missing(&self.source, name)),
        }
    }

    /// Where a record lies, if it is a primary alignment, with its bases, to a primary contig.
    #[inline]
    pub fn place(&self, record: Record<'_>) -> Result<Option<Placement>> {
        let (Some(index), Some(position)) = (record.contig(), record.position()) else { return Ok(None) };
        if !record.is_mapped() || !record.is_primary() || record.base_count() == 0 {
            return Ok(None);
        }
        let Some(contig) = self.contig(index)? else { return Ok(None) };
        let (mut span, mut clips) = (0, [0; 2]);
        for op in record.cigar() {
            if op.kind == OpKind::SoftClip {
                clips[usize::from(span > 0)] += op.len;
            } else if op.kind.consumes_reference() {
                span += op.len;
            }
        }
        let range = position as i64 - clips[0] as i64..(position + span + clips[1]) as i64;
        Ok((span > 0).then_some(Placement { contig, range, clips }))
    }
}

/// Compares reads with the reference, so that no `MD` tag is needed.
#[derive(Default)]
pub struct Comparer {
    bases: Vec<u8>,
    reference: Vec<u8>,
    mismatches: Vec<usize>,
}

impl Comparer {
    /// The offsets of the read's bases that differ from the reference. Clipped bases are compared as if the
    /// alignment went on, which tells an adapter from a few errors near the end.
    #[inline]
    pub fn mismatches(&mut self, genome: &Genome, record: Record<'_>, placement: &Placement) -> &[usize] {
        self.bases.clear();
        self.mismatches.clear();
        record.append_bases(&mut self.bases);
        let (mut offset, mut position) = (0, placement.range.start);
        for op in record.cigar() {
            if op.kind.is_aligned() || op.kind == OpKind::SoftClip {
                genome.fetch(placement.contig, position..position + op.len as i64, &mut self.reference);
                differences(
                    &self.bases[offset..offset + op.len],
                    &self.reference,
                    offset,
                    &mut self.mismatches,
                );
            }
            offset += if op.kind.consumes_read() { op.len } else { 0 };
            position +=
                if op.kind.consumes_reference() || op.kind == OpKind::SoftClip { op.len as i64 } else { 0 };
        }
        &self.mismatches
    }

    /// The letters of the read last compared.
    pub fn bases(&self) -> &[u8] {
        &self.bases
    }
}

#[inline]
fn differences(read: &[u8], reference: &[u8], offset: usize, found: &mut Vec<usize>) {
    const STRIDE: usize = 8;
    let mut compare = |range: Range<usize>| {
        found.extend(range.filter(|&at| read[at] != reference[at] && read[at] != b'=').map(|at| offset + at));
    };
    let words = read.as_chunks::<STRIDE>().0.iter().zip(reference.as_chunks::<STRIDE>().0);
    for (word, _) in words.enumerate().filter(|(_, (ours, theirs))| ours != theirs) {
        compare(word * STRIDE..(word + 1) * STRIDE);
    }
    compare(read.len() / STRIDE * STRIDE..read.len());
}
