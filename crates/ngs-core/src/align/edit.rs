//! Making and changing records.

use std::ops::Range;

use anyhow::{Error, Result, ensure};
use wide::{i16x8, u8x16};

use super::{
    Op, OpKind, Record, Tag, TagValue, flags,
    record::{LONG_CIGAR, MISSING_QUALITY, NIBBLE_LETTERS, offset},
    tags::split_field,
};

const LONGEST_NAME: usize = 254;

/// The fields of a record to be made. Positions count from 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct NewRecord<'a> {
    /// QNAME.
    pub name: &'a [u8],
    /// FLAG.
    pub flags: u16,
    /// The index of RNAME in the header.
    pub contig: Option<usize>,
    /// POS.
    pub position: Option<usize>,
    /// MAPQ.
    pub mapq: u8,
    /// CIGAR.
    pub cigar: &'a [Op],
    /// The index of RNEXT in the header.
    pub mate_contig: Option<usize>,
    /// PNEXT.
    pub mate_position: Option<usize>,
    /// TLEN.
    pub template_length: i32,
    /// Letters, in either case.
    pub bases: &'a [u8],
    /// Phred values without an offset; empty if unknown.
    pub qualities: &'a [u8],
}

impl NewRecord<'_> {
    pub(super) fn encode<'b>(&self, bytes: &'b mut Vec<u8>) -> Result<RecordMut<'b>> {
        let (mut read_length, mut span, mut longest) = (0, 0, 0);
        for op in self.cigar {
            read_length += if op.kind.consumes_read() { op.len } else { 0 };
            span += if op.kind.consumes_reference() { op.len } else { 0 };
            longest = op.len.max(longest);
        }
        let (base_count, is_unmapped) = (self.bases.len(), self.flags & flags::UNMAPPED != 0);
        ensure!((1..=LONGEST_NAME).contains(&self.name.len()), "a read's name must have 1 to 254 bytes");
        ensure!([0, base_count].contains(&self.qualities.len()), "its bases and qualities differ in length");
        ensure!(
            is_unmapped || self.cigar.is_empty() || [0, read_length].contains(&base_count),
            "its CIGAR and its bases differ in length"
        );
        ensure!(longest <= Op::LONGEST, "a CIGAR operation is too long for BAM");
        let last_position = self.position.max(self.mate_position).unwrap_or(0);
        ensure!(last_position < i32::MAX as usize, "its position is too large for BAM");

        let placeholder =
            [Op { kind: OpKind::SoftClip, len: base_count }, Op { kind: OpKind::Skip, len: span }];
        let is_long = self.cigar.len() > usize::from(u16::MAX);
        let cigar = if is_long { &placeholder } else { self.cigar };
        let index = |value: Option<usize>| value.map_or(u32::MAX, |value| value as u32);
        let covered = if is_unmapped { 1 } else { span.max(1) };
        let bin = index_bin(self.position.map(|start| start..start + covered));
        let fixed = [
            0,
            index(self.contig),
            index(self.position),
            u32::from(bin) << 16 | u32::from(self.mapq) << 8 | (self.name.len() as u32 + 1),
            u32::from(self.flags) << 16 | cigar.len() as u32,
            base_count as u32,
            index(self.mate_contig),
            index(self.mate_position),
            self.template_length as u32,
        ];

        let start = bytes.len();
        bytes.extend_from_slice(fixed.map(u32::to_le_bytes).as_flattened());
        bytes.extend_from_slice(self.name);
        bytes.push(0);
        cigar.iter().for_each(|op| bytes.extend(op.to_bytes()));
        pack_bases(self.bases, bytes);
        bytes.extend_from_slice(self.qualities);
        bytes.resize(bytes.len() + base_count - self.qualities.len(), MISSING_QUALITY);

        let mut record = RecordMut { bytes, start };
        record.update_size();
        if is_long {
            let ops: Vec<u8> = self.cigar.iter().flat_map(|op| op.to_bytes()).collect();
            record.push_tag(LONG_CIGAR, TagValue::Array(b'I', &ops));
        }
        Ok(record)
    }
}

/// Appends letters two to a byte.
#[inline]
fn pack_bases(letters: &[u8], bytes: &mut Vec<u8>) {
    let (chunks, rest) = letters.as_chunks::<16>();
    let by_table = |letters: &[u8], bytes: &mut Vec<u8>| {
        let (pairs, odd) = letters.as_chunks();
        bytes.extend(pairs.iter().map(|&[first, second]| nibble(first) << 4 | nibble(second)));
        bytes.extend(odd.iter().map(|&last| nibble(last) << 4));
    };
    for chunk in chunks {
        let code = |letter: u8, code: u8| {
            u8x16::from_array(*chunk).simd_eq(u8x16::splat(letter)) & u8x16::splat(code)
        };
        let codes = code(b'A', 1) | code(b'C', 2) | code(b'G', 4) | code(b'T', 8);
        if codes.simd_eq(u8x16::ZERO).any() {
            by_table(chunk, bytes);
            continue;
        }
        let pairs: i16x8 = bytemuck::cast(codes);
        let packed = (pairs << 4 | pairs >> 8) & i16x8::splat(0xff);
        bytes.extend_from_slice(&u8x16::narrow_i16x8(packed, packed).to_array()[..8]);
    }
    by_table(rest, bytes);
}

#[inline]
fn nibble(letter: u8) -> u8 {
    const NIBBLES: [u8; 256] = {
        let (mut nibbles, mut code) = ([15; 256], 0);
        while code < 16 {
            nibbles[NIBBLE_LETTERS[code] as usize] = code as u8;
            nibbles[NIBBLE_LETTERS[code].to_ascii_lowercase() as usize] = code as u8;
            code += 1;
        }
        nibbles
    };
    NIBBLES[usize::from(letter)]
}

/// The BAI bin of a span (SAM specification, section 5.3).
fn index_bin(span: Option<Range<usize>>) -> u16 {
    const UNPLACED: u16 = 4680;
    let Some(Range { start, end }) = span else { return UNPLACED };
    let levels = [(14, 4681), (17, 585), (20, 73), (23, 9), (26, 1)];
    let level = levels.into_iter().find(|(shift, _)| start >> shift == (end - 1) >> shift);
    level.map_or(0, |(shift, first_bin)| (first_bin + (start >> shift)) as u16)
}

/// The last record of a [`Batch`](super::Batch), open for changes.
pub struct RecordMut<'a> {
    pub(super) bytes: &'a mut Vec<u8>,
    pub(super) start: usize,
}

impl RecordMut<'_> {
    /// The record as it now stands.
    #[inline]
    pub fn get(&self) -> Record<'_> {
        Record(&self.bytes[self.start..])
    }

    /// Sets MAPQ.
    #[inline]
    pub fn set_mapq(&mut self, mapq: u8) {
        self.bytes[self.start + offset::MAPQ] = mapq;
    }

    /// Sets QNAME, cut to BAM's limit of 254 bytes.
    pub fn set_name(&mut self, name: &[u8]) {
        let name = &name[..name.len().min(LONGEST_NAME)];
        self.replace(offset::NAME..self.get().cigar_start() - 1, name);
        self.bytes[self.start + offset::NAME_BYTES] = name.len() as u8 + 1;
    }

    /// Appends a tag that the record does not have yet. An integer must fit 32 bits.
    #[inline]
    pub fn push_tag(&mut self, tag: Tag, value: TagValue<'_>) {
        self.bytes.extend(tag);
        value.encode(self.bytes);
        self.update_size();
    }

    /// Appends whole, well-formed fields as BAM spells them.
    #[inline]
    pub(super) fn push_fields(&mut self, fields: &[u8]) {
        self.bytes.extend_from_slice(fields);
        self.update_size();
    }

    /// Checks the tags that a reader added from its input, since `CG` can stand in for the CIGAR.
    #[inline]
    pub(super) fn check_tags(&self) -> Result<()> {
        let record = self.get();
        if record.may_have_long_cigar() { record.check_cigar().map_err(Error::msg) } else { Ok(()) }
    }

    /// Replaces a tag where it stands, or else appends it.
    pub fn set_tag(&mut self, tag: Tag, value: TagValue<'_>) {
        let (old, end) = (self.find_tag(tag), self.bytes.len());
        self.push_tag(tag, value);
        if let Some(old) = old {
            let new_bytes = self.bytes.len() - end;
            self.bytes[self.start + old.end..].rotate_right(new_bytes);
            self.replace(old, &[]);
        }
    }

    /// Removes the tags for which `is_unwanted` is true.
    pub fn remove_tags(&mut self, is_unwanted: impl Fn(Tag) -> bool) {
        let mut kept_end = self.start + self.get().tags_start();
        let mut next = kept_end;
        while let Some(field) = split_field(&mut &self.bytes[next..]) {
            let (tag, length) = ([field[0], field[1]], field.len());
            if !is_unwanted(tag) {
                if kept_end != next {
                    self.bytes.copy_within(next..next + length, kept_end);
                }
                kept_end += length;
            }
            next += length;
        }
        self.bytes.truncate(kept_end);
        self.update_size();
    }

    fn find_tag(&self, tag: Tag) -> Option<Range<usize>> {
        let record = self.get();
        let mut fields = record.tag_bytes();
        let field = std::iter::from_fn(|| split_field(&mut fields)).find(|field| field[..2] == tag)?;
        let end = record.as_bytes().len() - fields.len();
        Some(end - field.len()..end)
    }

    /// Puts `new` in place of the bytes `old`, counted from the record's start.
    fn replace(&mut self, old: Range<usize>, new: &[u8]) {
        let (from, rest) = (self.start + old.start, self.start + old.end..self.bytes.len());
        let length = from + new.len() + rest.len();
        self.bytes.resize(length.max(rest.end), 0);
        self.bytes.copy_within(rest, from + new.len());
        self.bytes[from..from + new.len()].copy_from_slice(new);
        self.bytes.truncate(length);
        self.update_size();
    }

    #[inline]
    fn update_size(&mut self) {
        let size = (self.bytes.len() - self.start - 4) as u32;
        self.bytes[self.start..self.start + 4].copy_from_slice(&size.to_le_bytes());
    }
}
