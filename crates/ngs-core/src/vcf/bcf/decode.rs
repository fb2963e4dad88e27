//! BCF records respelled as lines of VCF.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result, bail, ensure};

use super::{CHARACTER, Dictionary, END_OF_FLOATS, FLOAT, MAGIC, MISSING_FLOAT, dictionaries, width};
use crate::{
    io::{Input, LONGEST_LINE, cut_off},
    text::push_integer,
    vcf::Header,
};

pub(in crate::vcf) struct Decoder {
    input: Input,
    contigs: Dictionary,
    keys: Dictionary,
    samples: usize,
    record: Vec<u8>,
    line: Vec<u8>,
    number: u64,
}

/// Values of one type.
#[derive(Clone, Copy)]
struct Vector<'a> {
    kind: u8,
    bytes: &'a [u8],
}

/// Takes a type and a number of values.
fn take_descriptor(bytes: &mut &[u8]) -> Option<(u8, usize)> {
    let descriptor = *bytes.split_off_first()?;
    let count =
        if descriptor >> 4 == 15 { take_integer(bytes)?.try_into().ok()? } else { (descriptor >> 4).into() };
    Some((descriptor & 15, count))
}

fn take_integer(bytes: &mut &[u8]) -> Option<i64> {
    let kind = *bytes.split_off_first()? & 15;
    Vector { kind, bytes: bytes.split_off(..width(kind)?)? }.integers().next()?
}

fn take_vector<'a>(bytes: &mut &'a [u8]) -> Option<Vector<'a>> {
    let (kind, count) = take_descriptor(bytes)?;
    Some(Vector { kind, bytes: bytes.split_off(..count * width(kind)?)? })
}

impl Vector<'_> {
    /// The lowest value of each width means missing, and the next one ends the vector.
    fn integers(self) -> impl Iterator<Item = Option<i64>> {
        let width = width(self.kind).unwrap_or(1).max(1);
        let (spare_bits, lowest) = (64 - 8 * width, -1 << (8 * width - 1));
        let values = self.bytes.chunks_exact(width).map(move |bytes| {
            bytes.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte)) << spare_bits
                >> spare_bits
        });
        values
            .take_while(move |&value| value != lowest + 1)
            .map(move |value| (value != lowest).then_some(value))
    }

    fn format(self, line: &mut Vec<u8>) {
        match self.kind {
            CHARACTER => {
                let text = self.bytes.split(|&byte| byte == 0).next().filter(|text| !text.is_empty());
                line.extend_from_slice(text.unwrap_or(b"."));
            }
            FLOAT => {
                let bits = self.bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
                let values = bits.take_while(|&bits| bits != END_OF_FLOATS);
                join(line, b',', values.map(|bits| (bits != MISSING_FLOAT).then_some(bits)), |line, bits| {
                    write!(line, "{}", f32::from_bits(bits)).expect("writing to memory cannot fail");
                });
            }
            _ => join(line, b',', self.integers(), push_integer),
        }
    }

    fn format_genotype(self, line: &mut Vec<u8>) {
        let start = line.len();
        for code in self.integers().map(|code| code.unwrap_or(0)) {
            if line.len() > start {
                line.push(if code & 1 == 1 { b'|' } else { b'/' });
            }
            if code >> 1 == 0 { line.push(b'.') } else { push_integer(line, (code >> 1) - 1) }
        }
        if line.len() == start {
            line.push(b'.');
        }
    }
}

/// Appends a list, with `.` for a missing item and for an empty list.
fn join<T>(
    line: &mut Vec<u8>,
    separator: u8,
    items: impl Iterator<Item = Option<T>>,
    push: impl Fn(&mut Vec<u8>, T),
) {
    let start = line.len();
    for item in items {
        if line.len() > start {
            line.push(separator);
        }
        match item {
            Some(item) => push(line, item),
            None => line.push(b'.'),
        }
    }
    if line.len() == start {
        line.push(b'.');
    }
}

impl Decoder {
    pub(in crate::vcf) fn open(input: Input) -> Result<(Header, Self)> {
        let (contigs, keys) = Default::default();
        let mut decoder =
            Self { input, contigs, keys, samples: 0, record: Vec::new(), line: Vec::new(), number: 0 };
        let length = u32::from_le_bytes(decoder.read(MAGIC.len() as u64 + 5)?[5..].try_into()?);
        let mut header = Header::default();
        let text = String::from_utf8_lossy(decoder.read(length.into())?);
        ensure!(text.trim_end_matches('\0').lines().any(|line| header.take_line(line)), "has no #CHROM line");
        (decoder.contigs, decoder.keys) = dictionaries(&header);
        decoder.samples = header.samples().len();
        Ok((header, decoder))
    }

    pub(in crate::vcf) fn line(&self) -> &[u8] {
        &self.line
    }

    pub(in crate::vcf) fn number(&self) -> u64 {
        self.number
    }

    pub(in crate::vcf) fn advance(&mut self) -> Result<bool> {
        self.number += 1;
        if self.input.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let sizes = self.read(8)?.as_chunks().0;
        let [shared, of_samples] = [sizes[0], sizes[1]].map(u32::from_le_bytes);
        self.read(u64::from(shared) + u64::from(of_samples))?;
        self.line.clear();
        self.format(shared as usize).context("malformed BCF record")?;
        Ok(true)
    }

    fn read(&mut self, count: u64) -> Result<&[u8]> {
        ensure!(count <= LONGEST_LINE, "claims more than the limit of 256 MB");
        self.record.clear();
        if (self.input.by_ref().take(count).read_to_end(&mut self.record)? as u64) < count {
            bail!(cut_off("inside the BCF data"));
        }
        Ok(&self.record)
    }

    fn format(&mut self, shared_bytes: usize) -> Option<()> {
        let (line, (mut shared, mut of_samples)) = (&mut self.line, self.record.split_at(shared_bytes));
        let &[contig, position, _, quality, site_counts, sample_counts] =
            shared.split_off(..24)?.as_chunks().0
        else {
            return None;
        };
        let [site_counts, sample_counts] =
            [site_counts, sample_counts].map(|n| u32::from_le_bytes(n) as usize);
        line.extend_from_slice(self.contigs.name(i32::from_le_bytes(contig).into())?);
        line.push(b'\t');
        push_integer(line, i64::from(i32::from_le_bytes(position)) + 1);
        let alleles = site_counts >> 16;
        for index in 0..=alleles {
            line.push(if index <= 2 { b'\t' } else { b',' });
            take_vector(&mut shared)?.format(line);
        }
        line.extend_from_slice(&b"\t.\t.\t"[2 * alleles.min(2)..]);
        Vector { kind: FLOAT, bytes: &quality }.format(line);
        line.push(b'\t');
        let filters = take_vector(&mut shared)?.integers().map(|number| self.keys.name(number?));
        join(line, b';', filters, Vec::extend_from_slice);

        let take_field = |_| Some((self.keys.name(take_integer(&mut shared)?)?, take_vector(&mut shared)?));
        let info: Vec<_> = (0..site_counts & 0xffff).map(take_field).collect::<Option<_>>()?;
        line.push(b'\t');
        join(line, b';', info.into_iter().map(Some), |line, (key, values)| {
            line.extend_from_slice(key);
            if !values.bytes.is_empty() {
                line.push(b'=');
                values.format(line);
            }
        });

        // Empty fields take no bytes, so the record's own size does not bound this.
        let samples = Some(sample_counts & 0xff_ffff).filter(|&samples| samples <= self.samples)?;
        let take_field = |_| {
            let key = self.keys.name(take_integer(&mut of_samples)?)?;
            let (kind, count) = take_descriptor(&mut of_samples)?;
            let stride = count * width(kind)?;
            Some((key, kind, stride, of_samples.split_off(..stride * samples)?))
        };
        let fields: Vec<_> = (0..sample_counts >> 24).map(take_field).collect::<Option<_>>()?;
        if samples > 0 {
            line.push(b'\t');
            join(line, b':', fields.iter().map(|field| Some(field.0)), Vec::extend_from_slice);
        }
        for sample in 0..samples {
            line.push(b'\t');
            join(line, b':', fields.iter().map(Some), |line, &(key, kind, stride, bytes)| {
                let values = Vector { kind, bytes: &bytes[sample * stride..][..stride] };
                if key == b"GT" && kind != CHARACTER {
                    values.format_genotype(line)
                } else {
                    values.format(line)
                }
            });
        }
        Some(())
    }
}
