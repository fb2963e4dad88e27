//! SAM lines to and from BAM records.
//!
//! Going straight between the two spellings is faster than samtools, and accepts what it accepts.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use super::{
    Batch, Header, NewRecord, Op, OpKind, Record, RecordMut, TagValue,
    cigar::LETTERS,
    read::WantedTags,
    record::LONG_CIGAR,
    tags::{integer_fits, width},
};
use crate::{
    phred::TEXT_OFFSET,
    text::{self, push_integer},
};

/// Buffers reused from line to line.
pub(super) struct Parser {
    wanted: WantedTags,
    /// The last line's, which the next one usually shares.
    contig: Option<usize>,
    cigar: Vec<Op>,
    qualities: Vec<u8>,
}

impl Parser {
    pub(super) fn new(wanted: WantedTags) -> Self {
        Self { wanted, contig: None, cigar: Vec::new(), qualities: Vec::new() }
    }

    pub(super) fn parse(&mut self, line: &[u8], header: &Header, batch: &mut Batch) -> Result<()> {
        let mut fields = text::split(line, b'\t');
        let mut fixed: [&[u8]; 11] = [&[]; 11];
        for field in &mut fixed {
            *field = fields.next().context("not a SAM record: it has fewer than 11 fields")?;
        }
        let [name, flag, rname, pos, mapq, cigar, rnext, pnext, tlen, seq, qual] = fixed;
        let find_contig = |name: &[u8]| match name {
            b"*" => Ok(None),
            _ => header.find_contig(name).map(Some).with_context(|| {
                format!("the contig '{}' has no @SQ line in the header", text::excerpt(name))
            }),
        };
        let present = |field| if field == b"*" { &[][..] } else { field };
        if self.contig.is_none_or(|last| header.contigs()[last].name.as_bytes() != rname) {
            self.contig = find_contig(rname)?;
        }
        let contig = self.contig;
        self.parse_cigar(present(cigar)).with_context(|| format!("bad CIGAR '{}'", text::excerpt(cigar)))?;
        self.qualities.clear();
        self.qualities.extend(present(qual).iter().map(|letter| letter.wrapping_sub(TEXT_OFFSET)));
        let highest = self.qualities.iter().copied().fold(0, u8::max);
        ensure!(highest <= b'~' - TEXT_OFFSET, "QUAL has a character that is no quality");
        let mut record = batch.push_new(&NewRecord {
            name,
            flags: integer(flag, "FLAG")?,
            contig,
            position: integer::<usize>(pos, "POS")?.checked_sub(1),
            mapq: integer(mapq, "MAPQ")?,
            cigar: &self.cigar,
            mate_contig: if rnext == b"=" { contig } else { find_contig(rnext)? },
            mate_position: integer::<usize>(pnext, "PNEXT")?.checked_sub(1),
            template_length: integer(tlen, "TLEN")?,
            bases: present(seq),
            qualities: &self.qualities,
        })?;
        // A field that is not shaped like a tag is always looked at: it may be two lines run together.
        let is_skipped = |field: &[u8]| match *field {
            [first, second, b':', _, b':', ..] => !self.wanted.contains([first, second]),
            _ => field.is_empty(),
        };
        for field in fields.filter(|field| !is_skipped(field)) {
            if parse_tag(field, &mut record).is_none() {
                bail!("bad tag '{}'", text::excerpt(field));
            }
        }
        record.check_tags()
    }

    fn parse_cigar(&mut self, cigar: &[u8]) -> Option<()> {
        self.cigar.clear();
        for op in cigar.split_inclusive(|byte| !byte.is_ascii_digit()) {
            let (letter, digits) = op.split_last()?;
            let kind = OpKind::from_code(LETTERS.iter().position(|known| known == letter)?);
            self.cigar.push(Op { kind, len: text::integer(digits)? });
        }
        Some(())
    }
}

#[inline]
fn integer<T: TryFrom<i64>>(field: &[u8], name: &str) -> Result<T> {
    text::integer(field).with_context(|| format!("bad {name} '{}'", text::excerpt(field)))
}

fn parse_tag(field: &[u8], record: &mut RecordMut<'_>) -> Option<()> {
    let (&[first, second, b':', kind, b':'], value) = field.split_first_chunk()? else { return None };
    let mut elements = Vec::new();
    let value = match (kind, value) {
        (b'A', &[character]) => TagValue::Character(character),
        (b'i', _) => TagValue::Integer(
            text::integer(value).filter(|&n| integer_fits(b'i', n) || integer_fits(b'I', n))?,
        ),
        (b'f', _) => TagValue::Float(text::parse(value)?),
        (b'Z', _) if !value.contains(&0) => TagValue::Text(value),
        (b'H', _) if !value.contains(&0) => TagValue::Hex(value),
        (b'B', &[kind, ref list @ ..]) => {
            let width = width(kind)?;
            for element in text::split(list, b',').skip(1) {
                if kind == b'f' {
                    elements.extend(text::parse::<f32>(element)?.to_le_bytes());
                } else {
                    let element: i64 = text::integer(element).filter(|&n| integer_fits(kind, n))?;
                    elements.extend_from_slice(&element.to_le_bytes()[..width]);
                }
            }
            TagValue::Array(kind, &elements)
        }
        _ => return None,
    };
    record.push_tag([first, second], value);
    Some(())
}

/// Appends a record as a line of SAM.
pub(super) fn format(record: Record<'_>, header: &Header, line: &mut Vec<u8>) {
    let contig = |index: Option<usize>| index.map_or("*", |index| &header.contigs()[index].name).as_bytes();
    let one_based = |position: Option<usize>| position.map_or(0, |position| position as i64 + 1);
    let push_number = |line: &mut Vec<u8>, number: i64| {
        line.push(b'\t');
        push_integer(line, number);
    };
    let push_field = |line: &mut Vec<u8>, fill: &dyn Fn(&mut Vec<u8>)| {
        line.push(b'\t');
        let start = line.len();
        fill(line);
        if line.len() == start {
            line.push(b'*');
        }
    };

    line.extend_from_slice(record.name());
    push_number(line, record.flags().into());
    push_field(line, &|line| line.extend_from_slice(contig(record.contig())));
    push_number(line, one_based(record.position()));
    push_number(line, record.mapq().into());
    push_field(line, &|line| {
        for op in record.cigar() {
            push_integer(line, op.len);
            line.push(LETTERS[op.kind as usize]);
        }
    });
    let is_same_contig = record.contig().is_some() && record.contig() == record.mate_contig();
    let mate_contig = if is_same_contig { b"=" } else { contig(record.mate_contig()) };
    push_field(line, &|line| line.extend_from_slice(mate_contig));
    push_number(line, one_based(record.mate_position()));
    push_number(line, record.template_length().into());
    push_field(line, &|line| record.append_bases(line));
    let qualities = record.qualities().unwrap_or_default();
    push_field(line, &|line| line.extend(qualities.iter().map(|quality| quality.wrapping_add(TEXT_OFFSET))));

    for (tag, value) in record.tags().filter(|&(tag, _)| tag != LONG_CIGAR || record.long_cigar().is_none()) {
        let kind = match value {
            TagValue::Character(_) => b'A',
            TagValue::Integer(_) => b'i',
            TagValue::Float(_) => b'f',
            TagValue::Text(_) => b'Z',
            TagValue::Hex(_) => b'H',
            TagValue::Array(..) => b'B',
        };
        line.extend([b'\t', tag[0], tag[1], b':', kind, b':']);
        format_value(value, line);
    }
    line.push(b'\n');
}

fn format_value(value: TagValue<'_>, line: &mut Vec<u8>) {
    match value {
        TagValue::Character(character) => line.push(character),
        TagValue::Integer(number) => push_integer(line, number),
        TagValue::Float(number) if number != 0.0 && !(1e-5..1e9).contains(&number.abs()) => {
            write!(line, "{number:e}").expect("writing to memory cannot fail");
        }
        TagValue::Float(number) => write!(line, "{number}").expect("writing to memory cannot fail"),
        TagValue::Text(text) | TagValue::Hex(text) => line.extend_from_slice(text),
        TagValue::Array(kind, bytes) => {
            line.push(kind);
            let elements = bytes.chunks_exact(width(kind).unwrap_or(1));
            for element in elements.filter_map(|bytes| TagValue::scalar(kind, bytes)) {
                line.push(b',');
                format_value(element, line);
            }
        }
    }
}
