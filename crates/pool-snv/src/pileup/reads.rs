//! A window's reads, digested once: where they align, how they differ and which are mates.

use std::{borrow::Cow, ops::Range};

use anyhow::Result;
use ngs_core::{
    align::{OpKind, Record, flags},
    allele::Allele,
    dna, seed,
};
use rustc_hash::FxHashMap;

use super::{LONGEST_INDEL, Setup, sequence::Sequence, within_reach};
use crate::read::windows::Window;

/// The quality of bases that have none; their real error rate is learned.
const ASSUMED_QUALITY: u8 = 25;

/// BAM's code for `=`, which stands for the reference's base.
const SAME: u8 = 0;
const CODE_OF_NIBBLE: [u8; 16] = [4, 0, 1, 4, 2, 4, 4, 4, 3, 4, 4, 4, 4, 4, 4, 4];
pub const NO_MATE: u32 = u32::MAX;

/// Read bases aligned without a gap.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub start: u32,
    pub end: u32,
    /// Of its first base, in the read.
    pub offset: u32,
    /// Whether the reference before it is deleted rather than skipped.
    pub follows_deletion: bool,
    /// Whether the gap before it, and the gap after it, is one that other reads confirm.
    pub is_confirmed: [bool; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Mismatch {
    pub position: u32,
    pub read: u32,
    pub base: u8,
    pub quality: u8,
    /// Whether many reads share it, so that it says nothing against this one.
    pub is_common: bool,
}

/// An indel as one read's alignment has it, moved left.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub allele: Allele,
    pub read: u32,
    /// The index of the block that follows it.
    block: u32,
}

pub struct Read<'a> {
    /// The record's own bases, unless they had `=`.
    packed: Cow<'a, [u8]>,
    qualities: &'a [u8],
    pub span: Range<u32>,
    /// The span without primers.
    pub usable: Range<u32>,
    /// Its first block, kept here because most reads have no other.
    pub first: Block,
    blocks: Range<u32>,
    mismatches: Range<u32>,
    /// The index of a mate that overlaps it.
    pub mate: u32,
    pub length: u32,
    pub pool: u16,
    pub mapq: u8,
    pub is_reverse: bool,
    /// Whether it has an entry in [`Reads::masks`].
    pub is_masked: bool,
}

impl Read<'_> {
    /// The code of a stored base.
    #[inline]
    pub fn base(&self, offset: usize) -> u8 {
        CODE_OF_NIBBLE[usize::from(self.nibble(offset))]
    }

    #[inline]
    fn nibble(&self, offset: usize) -> u8 {
        self.packed[offset / 2] >> (4 - 4 * (offset % 2)) & 15
    }

    /// Replaces each `=` in `blocks` with the reference's base.
    #[cold]
    fn spell_out(&mut self, blocks: &[Block], sequence: &Sequence) {
        for block in blocks {
            for (position, offset) in (block.start as usize..block.end as usize).zip(block.offset as usize..)
            {
                if self.nibble(offset) == SAME {
                    let nibble = (sequence.word(position) >> 60) as u8;
                    self.packed.to_mut()[offset / 2] |= nibble << (4 - 4 * (offset % 2));
                }
            }
        }
    }

    #[inline]
    pub fn quality(&self, offset: usize) -> u8 {
        self.qualities.get(offset).copied().unwrap_or(ASSUMED_QUALITY)
    }
}

/// The reads of a window, in order of start.
#[derive(Default)]
pub struct Reads<'a> {
    pub reads: Vec<Read<'a>>,
    blocks: Vec<Block>,
    /// Those within reach of the window, read after read.
    pub mismatches: Vec<Mismatch>,
    /// Those within reach of the window, by allele.
    pub gaps: Vec<Gap>,
    /// Positions of a read that are misaligned around an indel, by read.
    pub masks: Vec<(u32, Range<u32>)>,
}

impl<'a> Reads<'a> {
    pub fn new(window: &'a Window, sequence: &Sequence, setup: &Setup) -> Result<Self> {
        let (near, copies) = (within_reach(&window.span), setup.karyotypes.on(window.contig));
        let mut all = Self { reads: Vec::with_capacity(window.most_reads()), ..Self::default() };
        let mut waiting_for_mate = FxHashMap::default();
        let mut longest = 0;
        for (input, span, record) in window.reads() {
            let pool = setup.pools.of(input, record)?;
            if copies[usize::from(pool)].steps() == 0 {
                continue;
            }
            let usable = setup.primers.as_ref().map_or(span.clone(), |primers| {
                let usable = primers.unprimed(window.contig, record, span.start as usize..span.end as usize);
                usable.start as u32..usable.end as u32
            });
            let mut read = Read {
                packed: record.packed_bases().into(),
                qualities: record.qualities().unwrap_or_default(),
                first: Block {
                    start: span.start,
                    end: span.start,
                    offset: 0,
                    follows_deletion: false,
                    is_confirmed: [false; 2],
                },
                span,
                usable,
                blocks: 0..0,
                mismatches: 0..0,
                mate: NO_MATE,
                length: record.base_count() as u32,
                pool,
                mapq: record.mapq(),
                is_reverse: record.has(flags::REVERSE),
                is_masked: false,
            };
            all.walk_cigar(&mut read, record, sequence, &near);
            longest = longest.max(read.span.len());
            all.pair(&mut read, record, longest, &mut waiting_for_mate);
            all.reads.push(read);
        }
        all.gaps.sort_unstable();
        Ok(all)
    }

    #[inline]
    pub fn blocks<'b>(&'b self, read: &'b Read<'_>) -> &'b [Block] {
        if read.blocks.is_empty() {
            std::slice::from_ref(&read.first)
        } else {
            &self.blocks[read.blocks.start as usize..read.blocks.end as usize]
        }
    }

    /// The indexes of the gaps that are `allele`, which are in order of read.
    pub fn gaps_of(&self, allele: &Allele) -> Range<usize> {
        let first = self.gaps.partition_point(|gap| gap.allele < *allele);
        first..first + self.gaps[first..].partition_point(|gap| gap.allele == *allele)
    }

    /// Stops suspecting the bases next to the gaps that are `allele`.
    pub fn confirm(&mut self, allele: &Allele) {
        for &Gap { read, block, .. } in &self.gaps[self.gaps_of(allele)] {
            self.blocks[block as usize - 1].is_confirmed[1] = true;
            self.blocks[block as usize].is_confirmed[0] = true;
            let read = &mut self.reads[read as usize];
            read.first = self.blocks[read.blocks.start as usize];
        }
    }

    /// Hides the positions of each of `masks` from its read.
    pub fn mask(&mut self, masks: Vec<(u32, Range<u32>)>) {
        self.masks = masks;
        self.masks.sort_by_key(|mask| mask.0);
        self.masks.iter().for_each(|mask| self.reads[mask.0 as usize].is_masked = true);
    }

    /// A read's mismatches in `span`.
    #[inline]
    pub fn mismatches_in(&self, read: &Read<'_>, span: Range<u32>) -> impl Iterator<Item = &Mismatch> {
        let all = &self.mismatches[read.mismatches.start as usize..read.mismatches.end as usize];
        let first =
            if all.len() > 8 { all.partition_point(|mismatch| mismatch.position < span.start) } else { 0 };
        all[first..]
            .iter()
            .take_while(move |mismatch| mismatch.position < span.end)
            .filter(move |mismatch| mismatch.position >= span.start)
    }

    #[inline]
    fn walk_cigar(
        &mut self,
        read: &mut Read<'_>,
        record: Record<'_>,
        sequence: &Sequence,
        near: &Range<usize>,
    ) {
        let (first_block, first_mismatch) = (self.blocks.len(), self.mismatches.len());
        let (mut position, mut offset) = (read.span.start as usize, 0);
        let (mut previous, mut gap) = (OpKind::HardClip, None);
        let mut has_same = false;
        for op in record.cigar().filter(|op| op.len > 0 && op.kind != OpKind::Pad) {
            if position >= read.span.end as usize {
                break;
            }
            if op.kind.is_aligned() {
                let end = (position + op.len).min(read.span.end as usize);
                match self.blocks.last_mut() {
                    Some(block) if previous.is_aligned() => block.end = end as u32,
                    _ => self.blocks.push(Block {
                        start: position as u32,
                        end: end as u32,
                        offset: offset as u32,
                        follows_deletion: previous == OpKind::Deletion,
                        is_confirmed: [false; 2],
                    }),
                }
                let from = position.max(near.start);
                has_same |=
                    self.find_mismatches(read, sequence, from..end.min(near.end), offset + from - position);
                if let Some(allele) = gap.take() {
                    self.add_gap(read, allele, sequence, near);
                }
            } else if matches!(op.kind, OpKind::Insertion | OpKind::Deletion)
                && previous.is_aligned()
                && op.len <= LONGEST_INDEL
            {
                let (deleted, inserted) = if op.kind == OpKind::Deletion { (op.len, 0) } else { (0, op.len) };
                gap = Some(Allele {
                    position,
                    deleted,
                    inserted: (offset..offset + inserted).map(|at| dna::letter(read.base(at))).collect(),
                });
            } else {
                gap = None;
            }
            position += if op.kind.consumes_reference() { op.len } else { 0 };
            offset += if op.kind.consumes_read() { op.len } else { 0 };
            previous = op.kind;
        }
        if has_same {
            read.spell_out(&self.blocks[first_block..], sequence);
        }
        read.first = self.blocks.get(first_block).copied().unwrap_or(read.first);
        if self.blocks.len() > first_block + 1 {
            read.blocks = first_block as u32..self.blocks.len() as u32;
        } else {
            self.blocks.truncate(first_block);
        }
        read.mismatches = first_mismatch as u32..self.mismatches.len() as u32;
    }

    /// Compares the bases from `offset` on with `span` of the reference, sixteen at a time.
    /// True if any of them is `=`.
    #[inline]
    fn find_mismatches(
        &mut self,
        read: &Read<'_>,
        sequence: &Sequence,
        span: Range<usize>,
        mut offset: usize,
    ) -> bool {
        let (packed, mut position, mut has_same) = (&*read.packed, span.start, false);
        while position < span.end {
            let (bytes, skipped) = (&packed[offset / 2..], offset % 2);
            let word = match (bytes.first_chunk(), packed.last_chunk()) {
                (Some(&chunk), _) => u64::from_be_bytes(chunk),
                (None, Some(&chunk)) => u64::from_be_bytes(chunk) << (64 - 8 * bytes.len()),
                (None, None) => bytes.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
            };
            let count = (16 - skipped).min(span.end - position);
            let mut differences =
                ((word << (4 * skipped)) ^ sequence.word(position)) & u64::MAX << (64 - 4 * count);
            while differences != 0 {
                let index = differences.leading_zeros() as usize / 4;
                differences &= !(15 << (60 - 4 * index));
                let base = read.base(offset + index);
                has_same |= read.nibble(offset + index) == SAME;
                if base < dna::UNKNOWN && sequence.letter(position + index) != b'N' {
                    let (position, quality) = ((position + index) as u32, read.quality(offset + index));
                    self.mismatches.push(Mismatch {
                        position,
                        read: self.reads.len() as u32,
                        base,
                        quality,
                        is_common: false,
                    });
                }
            }
            (position, offset) = (position + count, offset + count);
        }
        has_same
    }

    /// Keeps a gap only if the read goes on to the left of its repeat, and so shows its true length.
    fn add_gap(&mut self, read: &Read<'_>, allele: Allele, sequence: &Sequence, near: &Range<usize>) {
        let stated = allele.position;
        let allele = allele.left_aligned(|position| sequence.letter(position));
        let mut letters =
            (allele.position.saturating_sub(1)..allele.end()).map(|position| sequence.letter(position));
        let is_anchored =
            allele.position > read.usable.start as usize && allele.position < read.usable.end as usize;
        if is_anchored
            && near.contains(&(allele.position - 1))
            && stated - allele.position <= LONGEST_INDEL
            && !allele.inserted.contains(&b'N')
            && letters.all(|letter| letter != b'N')
        {
            self.gaps.push(Gap {
                allele,
                read: self.reads.len() as u32,
                block: self.blocks.len() as u32 - 1,
            });
        }
    }

    /// Links `read` with a mate that overlaps it. This is the only use of read names.
    #[inline]
    fn pair(
        &mut self,
        read: &mut Read<'_>,
        record: Record<'_>,
        longest: usize,
        waiting: &mut FxHashMap<u64, u32>,
    ) {
        let (start, is_paired) =
            (read.span.start as usize, record.has(flags::PAIRED) && !record.has(flags::MATE_UNMAPPED));
        let Some(mate) =
            record.mate_position().filter(|_| is_paired && record.mate_contig() == record.contig())
        else {
            return;
        };
        if mate >= read.span.end as usize || mate + longest <= start {
            return;
        }
        let key = seed::hash((start + mate) as u64 | u64::from(read.pool) << 40, record.name());
        if mate <= start
            && let Some(index) = waiting.remove(&key)
        {
            read.mate = index;
            self.reads[index as usize].mate = self.reads.len() as u32;
        } else if mate >= start {
            waiting.insert(key, self.reads.len() as u32);
        }
    }
}
