//! A view of one BAM record (SAM specification, section 4.2).

use super::{Cigar, Op, OpKind, Tag, TagValue, tags::split_field};

/// The bits of FLAG.
pub mod flags {
    /// The template has several reads.
    pub const PAIRED: u16 = 0x1;
    /// The aligner found the pair concordant.
    pub const PROPER_PAIR: u16 = 0x2;
    /// The read is not aligned.
    pub const UNMAPPED: u16 = 0x4;
    /// The mate is not aligned.
    pub const MATE_UNMAPPED: u16 = 0x8;
    /// The stored bases are the reverse complement of those read.
    pub const REVERSE: u16 = 0x10;
    /// The mate is reversed.
    pub const MATE_REVERSE: u16 = 0x20;
    /// The first read of the template.
    pub const FIRST: u16 = 0x40;
    /// The last read of the template.
    pub const LAST: u16 = 0x80;
    /// Another place for a read that has a primary one.
    pub const SECONDARY: u16 = 0x100;
    /// The read failed a quality filter.
    pub const FAILED: u16 = 0x200;
    /// A PCR or optical duplicate.
    pub const DUPLICATE: u16 = 0x400;
    /// A further part of a split alignment.
    pub const SUPPLEMENTARY: u16 = 0x800;
}

/// Where each fixed field starts, counting the leading size.
pub(super) mod offset {
    pub const CONTIG: usize = 4;
    pub const POSITION: usize = 8;
    pub const NAME_BYTES: usize = 12;
    pub const MAPQ: usize = 13;
    pub const CIGAR_OPS: usize = 16;
    pub const FLAGS: usize = 18;
    pub const BASE_COUNT: usize = 20;
    pub const MATE_CONTIG: usize = 24;
    pub const MATE_POSITION: usize = 28;
    pub const TEMPLATE_LENGTH: usize = 32;
    pub const NAME: usize = 36;
}

/// The letters of BAM's four-bit base codes.
pub(super) const NIBBLE_LETTERS: &[u8; 16] = b"=ACMGRSVTWYHKDBN";
pub(super) const MISSING_QUALITY: u8 = 0xff;
/// Holds a CIGAR too long for its own field.
pub(super) const LONG_CIGAR: Tag = *b"CG";

/// A well-formed record, borrowed from a [`Batch`](super::Batch). Positions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a>(pub(super) &'a [u8]);

impl<'a> Record<'a> {
    /// Checks everything that the accessors rely on. `bytes` start with the record's size.
    #[inline]
    pub fn check(bytes: &'a [u8], contigs: usize) -> Result<Self, &'static str> {
        let record = Self(bytes);
        if bytes.len() < offset::NAME || record.tags_start() > bytes.len() {
            return Err("its fields overrun its size");
        }
        if bytes[offset::NAME_BYTES] == 0 || bytes[record.cigar_start() - 1] != 0 {
            return Err("its name is malformed");
        }
        if record.contig().max(record.mate_contig()).is_some_and(|contig| contig >= contigs) {
            return Err("its contig is not in the header");
        }
        let mut fields = record.tag_bytes();
        while !fields.is_empty() {
            split_field(&mut fields).ok_or("a tag is malformed")?;
        }
        record.check_cigar().map(|()| record)
    }

    #[inline]
    pub(super) fn check_cigar(self) -> Result<(), &'static str> {
        let cigar = self.cigar();
        if !cigar.has_known_codes() {
            return Err("its CIGAR has an unknown operation");
        }
        if self.is_mapped() && cigar.len() > 0 && ![0, cigar.read_length()].contains(&self.base_count()) {
            return Err("its CIGAR and its bases differ in length");
        }
        Ok(())
    }

    #[inline]
    fn field<const N: usize>(self, offset: usize) -> [u8; N] {
        *self.0[offset..].first_chunk().expect("the fixed fields are whole")
    }

    #[inline]
    fn index(self, offset: usize) -> Option<usize> {
        usize::try_from(i32::from_le_bytes(self.field(offset))).ok()
    }

    #[inline]
    pub(super) fn cigar_start(self) -> usize {
        offset::NAME + usize::from(self.0[offset::NAME_BYTES])
    }

    #[inline]
    fn bases_start(self) -> usize {
        self.cigar_start() + 4 * usize::from(u16::from_le_bytes(self.field(offset::CIGAR_OPS)))
    }

    #[inline]
    fn qualities_start(self) -> usize {
        self.bases_start() + self.base_count().div_ceil(2)
    }

    #[inline]
    pub(super) fn tags_start(self) -> usize {
        self.qualities_start() + self.base_count()
    }

    #[inline]
    pub(super) fn tag_bytes(self) -> &'a [u8] {
        &self.0[self.tags_start()..]
    }

    /// The record as it stands in a BAM file, with its leading size.
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// QNAME.
    #[inline]
    pub fn name(self) -> &'a [u8] {
        &self.0[offset::NAME..self.cigar_start() - 1]
    }

    /// FLAG; see [`flags`].
    #[inline]
    pub fn flags(self) -> u16 {
        u16::from_le_bytes(self.field(offset::FLAGS))
    }

    /// Whether any of these flags is set.
    #[inline]
    pub fn has(self, flags: u16) -> bool {
        self.flags() & flags != 0
    }

    /// Whether it is flagged as aligned and has a contig and a position.
    #[inline]
    pub fn is_mapped(self) -> bool {
        !self.has(flags::UNMAPPED) && self.contig().is_some() && self.index(offset::POSITION).is_some()
    }

    /// Whether it is neither secondary nor supplementary.
    #[inline]
    pub fn is_primary(self) -> bool {
        !self.has(flags::SECONDARY | flags::SUPPLEMENTARY)
    }

    /// The index of RNAME in the header.
    #[inline]
    pub fn contig(self) -> Option<usize> {
        self.index(offset::CONTIG)
    }

    /// The first aligned reference position.
    #[inline]
    pub fn position(self) -> Option<usize> {
        self.index(offset::POSITION)
    }

    /// The reference positions covered; at least one if it has a position, as in an index.
    #[inline]
    pub fn span(self) -> Option<std::ops::Range<usize>> {
        let length = if self.has(flags::UNMAPPED) { 0 } else { self.cigar().reference_span() };
        self.position().map(|start| start..start + length.max(1))
    }

    /// A key that rises through a coordinate-sorted file, unplaced reads last.
    #[inline]
    pub fn sort_key(self) -> u64 {
        let position = self.position().map_or(0, |position| position as u64 + 1);
        self.contig().map_or(u64::MAX, |contig| (contig as u64) << 32 | position)
    }

    /// MAPQ; 255 means unknown.
    #[inline]
    pub fn mapq(self) -> u8 {
        self.0[offset::MAPQ]
    }

    /// The index of RNEXT in the header.
    #[inline]
    pub fn mate_contig(self) -> Option<usize> {
        self.index(offset::MATE_CONTIG)
    }

    /// The mate's first aligned position.
    #[inline]
    pub fn mate_position(self) -> Option<usize> {
        self.index(offset::MATE_POSITION)
    }

    /// TLEN.
    #[inline]
    pub fn template_length(self) -> i32 {
        i32::from_le_bytes(self.field(offset::TEMPLATE_LENGTH))
    }

    /// The CIGAR, taken from the `CG` tag if it is too long for its field. For a mapped record with
    /// bases and a CIGAR, the two agree in length.
    #[inline]
    pub fn cigar(self) -> Cigar<'a> {
        let long = self.may_have_long_cigar().then(|| self.long_cigar()).flatten();
        Cigar::new(long.unwrap_or(&self.0[self.cigar_start()..self.bases_start()]))
    }

    /// The stand-in for a long CIGAR has two operations.
    #[inline]
    pub(super) fn may_have_long_cigar(self) -> bool {
        u16::from_le_bytes(self.field(offset::CIGAR_OPS)) == 2
    }

    pub(super) fn long_cigar(self) -> Option<&'a [u8]> {
        let placeholder = Op { kind: OpKind::SoftClip, len: self.base_count() };
        if Cigar::new(&self.0[self.cigar_start()..self.bases_start()]).next()? != placeholder {
            return None;
        }
        if let TagValue::Array(b'I', ops) = self.tag(LONG_CIGAR)? { Some(ops) } else { None }
    }

    /// The number of stored bases; 0 if SEQ is `*`.
    #[inline]
    pub fn base_count(self) -> usize {
        u32::from_le_bytes(self.field(offset::BASE_COUNT)) as usize
    }

    /// The bases two to a byte, high half first, as indices into `=ACMGRSVTWYHKDBN`.
    #[inline]
    pub fn packed_bases(self) -> &'a [u8] {
        &self.0[self.bases_start()..self.qualities_start()]
    }

    /// Appends the bases as upper-case letters. `=` stands for the reference's base.
    pub fn append_bases(self, letters: &mut Vec<u8>) {
        const PAIRS: [[u8; 2]; 256] = {
            let (mut pairs, mut byte) = ([[0; 2]; 256], 0);
            while byte < 256 {
                pairs[byte] = [NIBBLE_LETTERS[byte >> 4], NIBBLE_LETTERS[byte & 15]];
                byte += 1;
            }
            pairs
        };
        let (start, packed) = (letters.len(), self.packed_bases());
        letters.resize(start + 2 * packed.len(), 0);
        for (pair, &byte) in letters[start..].as_chunks_mut().0.iter_mut().zip(packed) {
            *pair = PAIRS[usize::from(byte)];
        }
        letters.truncate(start + self.base_count());
    }

    /// Phred qualities, without an offset; none if QUAL is `*`.
    #[inline]
    pub fn qualities(self) -> Option<&'a [u8]> {
        let qualities = &self.0[self.qualities_start()..self.tags_start()];
        (*qualities.first()? != MISSING_QUALITY).then_some(qualities)
    }

    /// Every tag, in order.
    #[inline]
    pub fn tags(self) -> impl Iterator<Item = (Tag, TagValue<'a>)> {
        let mut fields = self.tag_bytes();
        std::iter::from_fn(move || {
            let field = split_field(&mut fields)?;
            Some(([field[0], field[1]], TagValue::of_field(field)?))
        })
    }

    /// The value of one tag.
    #[inline]
    pub fn tag(self, tag: Tag) -> Option<TagValue<'a>> {
        let mut fields = self.tag_bytes();
        let mut each = std::iter::from_fn(|| split_field(&mut fields));
        TagValue::of_field(each.find(|field| field[..2] == tag)?)
    }
}
