//! CIGAR operations.

/// The letters of the operations, in the order of their BAM codes.
pub(super) const LETTERS: &[u8; 9] = b"MIDNSHP=X";

/// What an operation does. The order is that of the BAM codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum OpKind {
    /// `M`
    Match,
    /// `I`
    Insertion,
    /// `D`
    Deletion,
    /// `N`
    Skip,
    /// `S`
    SoftClip,
    /// `H`
    HardClip,
    /// `P`
    Pad,
    /// `=`
    Equal,
    /// `X`
    Differ,
}

impl OpKind {
    /// The kind with this BAM code, which is at most 8.
    #[inline]
    pub(super) fn from_code(code: usize) -> Self {
        use OpKind::*;
        [Match, Insertion, Deletion, Skip, SoftClip, HardClip, Pad, Equal, Differ][code.min(8)]
    }

    /// Whether it pairs read bases with reference bases: `M`, `=` or `X`.
    #[inline]
    pub fn is_aligned(self) -> bool {
        matches!(self, Self::Match | Self::Equal | Self::Differ)
    }

    /// Whether it moves along the stored bases.
    #[inline]
    pub fn consumes_read(self) -> bool {
        self.is_aligned() || matches!(self, Self::Insertion | Self::SoftClip)
    }

    /// Whether it moves along the reference.
    #[inline]
    pub fn consumes_reference(self) -> bool {
        self.is_aligned() || matches!(self, Self::Deletion | Self::Skip)
    }

    /// Whether it is a soft or hard clip.
    #[inline]
    pub fn is_clip(self) -> bool {
        matches!(self, Self::SoftClip | Self::HardClip)
    }
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    /// What it does.
    pub kind: OpKind,
    /// For how many bases; under 2^28.
    pub len: usize,
}

impl Op {
    /// The longest operation that BAM can hold.
    pub(super) const LONGEST: usize = (1 << 28) - 1;

    #[inline]
    fn from_bytes(bytes: &[u8; 4]) -> Self {
        let packed = u32::from_le_bytes(*bytes) as usize;
        Self { kind: OpKind::from_code(packed & 15), len: packed >> 4 }
    }

    pub(super) fn to_bytes(self) -> [u8; 4] {
        ((self.len as u32) << 4 | self.kind as u32).to_le_bytes()
    }
}

/// A record's operations; an iterator from either end.
#[derive(Clone, Debug)]
pub struct Cigar<'a>(std::slice::Iter<'a, [u8; 4]>);

impl<'a> Cigar<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0.iter())
    }

    pub(super) fn has_known_codes(&self) -> bool {
        self.0.clone().all(|bytes| usize::from(bytes[0] & 15) < LETTERS.len())
    }

    /// The number of reference bases covered.
    #[inline]
    pub fn reference_span(self) -> usize {
        self.filter(|op| op.kind.consumes_reference()).map(|op| op.len).sum()
    }

    /// The number of stored bases covered.
    #[inline]
    pub fn read_length(self) -> usize {
        self.filter(|op| op.kind.consumes_read()).map(|op| op.len).sum()
    }

    /// The bases clipped, softly or hard, at the left and at the right.
    pub fn clips(mut self) -> (usize, usize) {
        let left = self.by_ref().take_while(|op| op.kind.is_clip()).map(|op| op.len).sum();
        (left, self.rev().take_while(|op| op.kind.is_clip()).map(|op| op.len).sum())
    }
}

impl Iterator for Cigar<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        self.0.next().map(Op::from_bytes)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for Cigar<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Op> {
        self.0.next_back().map(Op::from_bytes)
    }
}

impl ExactSizeIterator for Cigar<'_> {}
