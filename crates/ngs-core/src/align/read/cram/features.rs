//! Rebuilding a read from how it differs from the reference (specification, section 10.6).

use super::{
    codec::within_limit,
    cursor::{Decoded, check},
    encoding::Streams,
    genome::Window,
    scheme::Scheme,
};
use crate::{
    align::{Op, OpKind, record::MISSING_QUALITY},
    dna,
    text::push_integer,
};

/// What htslib and htsjdk give the other bases of a read that kept only some qualities.
const UNSTATED_QUALITY: u8 = 30;
const MISPLACED: &str = "a difference lies outside its read";

/// One read; its buffers are reused.
#[derive(Default)]
pub(super) struct Read {
    pub cigar: Vec<Op>,
    pub bases: Vec<u8>,
    /// Those that came with its differences; empty if none did.
    pub qualities: Vec<u8>,
    /// The reference position after its last.
    pub end: usize,
}

impl Read {
    /// Starts an empty read at `position`.
    #[inline]
    pub fn reset(&mut self, position: usize) {
        self.cigar.clear();
        self.bases.clear();
        self.qualities.clear();
        self.end = position;
    }

    /// Reads the differences of a read of `length` bases, and returns how many there were. A length of 0
    /// means that only they tell it.
    pub fn decode(
        &mut self,
        length: usize,
        scheme: &Scheme,
        streams: &mut Streams<'_>,
        reference: &mut Window<'_>,
    ) -> Decoded<usize> {
        let (series, mut place) = (&scheme.series, 0);
        let (count, last_place) = (within_limit(streams.count(&series.features)?)?, length.checked_sub(1));
        for _ in 0..count {
            let code = streams.byte(&series.feature_code)?;
            place += streams.count(&series.feature_step)?;
            let at = within_limit(place.checked_sub(1).ok_or(MISPLACED)?)?;
            check(last_place.is_none_or(|last| at <= last + 1), MISPLACED)?;
            self.match_up_to(at, reference);
            match code {
                b'X' => {
                    let choices = scheme.substitutions[usize::from(dna::code(reference.get(self.end, 1)[0]))];
                    let base = choices[usize::from(streams.byte(&series.substitution)? & 3)];
                    self.bases.push(base);
                    self.push_op(OpKind::Match, 1);
                }
                b'B' => {
                    self.push_bases(OpKind::Match, &[streams.byte(&series.base)?]);
                    self.set_qualities(at, &[streams.byte(&series.quality)?], length)?;
                }
                b'b' => self.push_bases(OpKind::Match, streams.array(&series.bases)?),
                b'I' => self.push_bases(OpKind::Insertion, streams.array(&series.insertion)?),
                b'i' => self.push_bases(OpKind::Insertion, &[streams.byte(&series.base)?]),
                b'S' => self.push_bases(OpKind::SoftClip, streams.array(&series.soft_clip)?),
                b'D' => self.push_op(OpKind::Deletion, streams.count(&series.deletion)?),
                b'N' => self.push_op(OpKind::Skip, streams.count(&series.skip)?),
                b'P' => self.push_op(OpKind::Pad, streams.count(&series.pad)?),
                b'H' => self.push_op(OpKind::HardClip, streams.count(&series.hard_clip)?),
                b'Q' => self.set_qualities(at, &[streams.byte(&series.quality)?], length)?,
                b'q' => self.set_qualities(at, streams.array(&series.qualities)?, length)?,
                _ => return Err("a difference is of an unknown kind"),
            }
            within_limit(self.bases.len() + size_of_val(self.cigar.as_slice()))?;
        }
        self.match_up_to(length, reference);
        check(length == 0 || self.bases.len() == length, MISPLACED).map(|()| count)
    }

    #[inline]
    fn match_up_to(&mut self, place: usize, reference: &mut Window<'_>) {
        if place > self.bases.len() {
            self.push_bases(OpKind::Match, reference.get(self.end, place - self.bases.len()));
        }
    }

    #[inline]
    fn push_bases(&mut self, kind: OpKind, bases: &[u8]) {
        self.bases.extend_from_slice(bases);
        self.push_op(kind, bases.len());
    }

    #[inline]
    fn push_op(&mut self, kind: OpKind, len: usize) {
        self.end += if kind.consumes_reference() { len } else { 0 };
        match self.cigar.last_mut() {
            Some(last) if last.kind == kind => last.len += len,
            _ if len > 0 => self.cigar.push(Op { kind, len }),
            _ => {}
        }
    }

    fn set_qualities(&mut self, at: usize, qualities: &[u8], length: usize) -> Decoded<()> {
        if length > 0 {
            if self.qualities.first().is_none_or(|&first| first == MISSING_QUALITY) {
                self.qualities = vec![UNSTATED_QUALITY; length];
            }
            self.qualities.get_mut(at..at + qualities.len()).ok_or(MISPLACED)?.copy_from_slice(qualities);
        }
        Ok(())
    }

    /// Replaces `text` with MD and returns NM, for a read at `position`. As in samtools, `N` matches
    /// nothing, and what lies past the contig's end does not count.
    pub fn edits(
        &self,
        mut position: usize,
        contig_length: usize,
        reference: &mut Window<'_>,
        text: &mut Vec<u8>,
    ) -> usize {
        let (mut bases, mut matches, mut edits) = (self.bases.as_slice(), 0, 0);
        text.clear();
        for &Op { kind, len } in &self.cigar {
            let on_contig = len.min(contig_length.saturating_sub(position));
            match kind {
                OpKind::Match => {
                    let (expected, mut from) = (reference.get(position, on_contig), 0);
                    while let Some(run) = first_mismatch(&bases[from..on_contig], &expected[from..]) {
                        push_integer(text, std::mem::take(&mut matches) + run);
                        text.push(expected[from + run]);
                        (from, edits) = (from + run + 1, edits + 1);
                    }
                    matches += on_contig - from;
                }
                OpKind::Deletion if on_contig > 0 => {
                    push_integer(text, std::mem::take(&mut matches));
                    text.push(b'^');
                    text.extend_from_slice(reference.get(position, on_contig));
                    edits += on_contig;
                }
                OpKind::Insertion => edits += len,
                _ => {}
            }
            bases = &bases[if kind.consumes_read() { len } else { 0 }..];
            position += if kind.consumes_reference() { len } else { 0 };
        }
        push_integer(text, matches);
        edits
    }
}

#[inline]
fn first_mismatch(bases: &[u8], expected: &[u8]) -> Option<usize> {
    let differs = |(&base, &expected): (&u8, &u8)| (base != expected) | (expected == b'N');
    // Without an early exit, a chunk is compared in one vector.
    let chunks = bases.as_chunks::<16>().0.iter().zip(expected.as_chunks::<16>().0);
    let clean = chunks.take_while(|(a, b)| !a.iter().zip(*b).fold(false, |any, pair| any | differs(pair)));
    let start = 16 * clean.count();
    bases[start..].iter().zip(&expected[start..]).position(differs).map(|run| start + run)
}
