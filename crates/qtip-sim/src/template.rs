//! A read with its bases left out: the strand, qualities and edits to give a tandem read.

use std::ops::Range;

use ngs_core::{
    align::{Op, OpKind, Record, Tag, flags},
    dna, seed,
};
use rand::RngExt;

use crate::{
    aligner,
    genome::Genome,
    placement::{Comparer, Placement},
};

/// The quality of a base that has none; bowtie2 gives FASTA reads the same.
pub const ASSUMED_QUALITY: u8 = 40;
const HIGHEST_QUALITY: u8 = 93;

/// One aligned read. Everything is in the order of the forward strand.
#[derive(Clone, Debug)]
pub struct End {
    pub placement: Placement,
    pub reverse: bool,
    /// The contig, position and strand of the mate, if it is on a primary contig.
    pub mate: Option<(usize, i64, bool)>,
    pub tags: Vec<Tag>,
    ops: Vec<Op>,
    /// The offsets of mismatches, and whether each is an `N`.
    mismatches: Vec<(u32, bool)>,
    qualities: Vec<u8>,
}

impl End {
    pub fn new(
        genome: &Genome,
        record: Record<'_>,
        placement: Placement,
        mate_contig: Option<usize>,
        comparer: &mut Comparer,
    ) -> Self {
        let offsets = comparer.mismatches(genome, record, &placement).to_vec();
        let mate = mate_contig.zip(record.mate_position()).filter(|_| !record.has(flags::MATE_UNMAPPED));
        Self {
            placement,
            reverse: record.has(flags::REVERSE),
            mate: mate.map(|(contig, position)| (contig, position as i64, record.has(flags::MATE_REVERSE))),
            tags: record
                .tags()
                .filter(|&(tag, value)| aligner::is_usable(tag, value))
                .map(|(tag, _)| tag)
                .collect(),
            ops: record.cigar().collect(),
            mismatches: offsets.into_iter().map(|at| (at as u32, comparer.bases()[at] == b'N')).collect(),
            qualities: record
                .qualities()
                .map_or_else(|| vec![ASSUMED_QUALITY; record.base_count()], Vec::from),
        }
    }

    /// A copy of this end where its mate lies, to stand in for a mate that the input lacks.
    pub fn stand_in(&self) -> Self {
        let mut mate = self.clone();
        if let Some((contig, position, reverse)) = self.mate {
            let start = position - self.placement.clips[0] as i64;
            mate.placement.contig = contig;
            mate.placement.range = start..start + (self.placement.range.end - self.placement.range.start);
            mate.reverse = reverse;
        }
        mate
    }

    /// The part of the reference that is aligned to, without the clips.
    pub fn aligned(&self) -> Range<i64> {
        let Placement { range, clips, .. } = &self.placement;
        range.start + clips[0] as i64..range.end - clips[1] as i64
    }

    /// The share of its bases that are gaps or mismatches of good quality.
    pub fn divergence(&self) -> f32 {
        const GOOD_QUALITY: u8 = 20;
        let is_good =
            |&&(at, is_unknown): &&(u32, bool)| !is_unknown && self.qualities[at as usize] >= GOOD_QUALITY;
        let gaps = self.ops.iter().filter(|op| matches!(op.kind, OpKind::Insertion | OpKind::Deletion));
        (self.mismatches.iter().filter(is_good).count() + gaps.count()) as f32 / self.qualities.len() as f32
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.qualities.len() + size_of_val(&*self.ops) + size_of_val(&*self.mismatches)
    }

    /// Appends the read that these edits make of the genome from `start` on. False if it is mostly gap.
    pub fn copy(
        &self,
        genome: &Genome,
        contig: usize,
        start: i64,
        rng: &mut seed::Rng,
        read: &mut Vec<u8>,
    ) -> bool {
        let (mut position, mut unknown, mut piece) = (start, 0, Vec::new());
        for &Op { kind, len } in &self.ops {
            if kind.is_aligned() || kind == OpKind::SoftClip {
                genome.fetch(contig, position..position + len as i64, &mut piece);
                unknown +=
                    if kind.is_aligned() { piece.iter().filter(|&&base| base == b'N').count() } else { 0 };
                read.extend(piece.iter().map(|&base| if base == b'N' { random_base(rng) } else { base }));
            } else if kind == OpKind::Insertion {
                read.extend((0..len).map(|_| random_base(rng)));
            }
            position += if kind.consumes_reference() || kind == OpKind::SoftClip { len as i64 } else { 0 };
        }
        for &(at, is_unknown) in &self.mismatches {
            let base = &mut read[at as usize];
            *base =
                if is_unknown { b'N' } else { dna::letter((dna::code(*base) + rng.random_range(1..4)) % 4) };
        }
        unknown * 10 <= read.len()
    }

    /// A read of this length from nowhere.
    pub fn random_read(&self, rng: &mut seed::Rng) -> Vec<u8> {
        self.qualities.iter().map(|_| random_base(rng)).collect()
    }

    /// The qualities as FASTQ spells them, in the order that they were sequenced.
    pub fn quality_text(&self) -> Vec<u8> {
        let letter = |quality: &u8| quality.min(&HIGHEST_QUALITY) + ngs_core::phred::TEXT_OFFSET;
        let letters = self.qualities.iter().map(letter);
        if self.reverse { letters.rev().collect() } else { letters.collect() }
    }
}

fn random_base(rng: &mut seed::Rng) -> u8 {
    dna::letter(rng.random_range(0..4))
}

/// A read, or the aligned ends of a pair.
pub type Template = [Option<End>; 2];
