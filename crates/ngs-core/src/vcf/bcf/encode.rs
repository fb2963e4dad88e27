//! Lines of VCF respelled as BCF records.

use std::io::Write;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::{CHARACTER, Dictionary, END_OF_FLOATS, FLOAT, MAGIC, MISSING_FLOAT, dictionaries, width};
use crate::{
    text,
    vcf::{Header, Record, genotype_alleles, structured_field},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Integer,
    Float,
    Text,
    Genotype,
}

type Types = FxHashMap<Vec<u8>, Type>;

pub(in crate::vcf) struct Encoder {
    contigs: Dictionary,
    keys: Dictionary,
    info_types: Types,
    format_types: Types,
    bytes: Vec<u8>,
    rows: Rows,
}

impl Encoder {
    /// Writes the header.
    pub(in crate::vcf) fn start(header: &Header, output: &mut impl Write) -> Result<Self> {
        let text = header.text() + "\0";
        output.write_all(
            &[MAGIC, &[2][..], &u32::try_from(text.len())?.to_le_bytes(), text.as_bytes()].concat(),
        )?;
        let typed = |definition| {
            let id = structured_field(definition, "ID")?;
            let kind = match structured_field(definition, "Type")? {
                "Integer" => Type::Integer,
                "Float" => Type::Float,
                _ if id == "GT" => Type::Genotype,
                _ => Type::Text,
            };
            Some((id.into(), kind))
        };
        let [info_types, format_types] =
            ["INFO", "FORMAT"].map(|key| header.values(key).filter_map(typed).collect());
        let (contigs, keys) = dictionaries(header);
        Ok(Self { contigs, keys, info_types, format_types, bytes: Vec::new(), rows: Rows::default() })
    }

    pub(in crate::vcf) fn encode(&mut self, line: &[u8]) -> Result<&[u8]> {
        let encoded = self.encode_record(&Record::parse(line)?);
        encoded.with_context(|| format!("'{}' does not fit the BCF header", text::excerpt(line)))?;
        Ok(&self.bytes)
    }

    fn encode_record(&mut self, record: &Record<'_>) -> Option<()> {
        let Self { contigs, keys, info_types, format_types, bytes, rows } = self;
        let mut samples: Vec<_> =
            record.sample_columns().map(|cell| cell.split(|&byte| byte == b':')).collect();
        let (info, format) = (list(record.info, b';'), list(record.format, b':'));
        bytes.clear();
        bytes.extend([0; 8]);
        let fixed = [
            contigs.number(record.contig)? as u32,
            record.position.try_into().ok()?,
            record.reference.len() as u32,
            list(record.quality, b',').next().map_or(Some(MISSING_FLOAT), float_bits)?,
            ((1 + record.each_alternate().count()) << 16 | info.clone().count()) as u32,
            (format.clone().count() << 24 | samples.len()) as u32,
        ];
        bytes.extend(fixed.into_iter().flat_map(u32::to_le_bytes));
        let id = if record.id == b"." { &[] } else { record.id };
        for text in [id, record.reference].into_iter().chain(record.each_alternate()) {
            rows.push_values(bytes, Type::Text, [text])?;
        }
        rows.fill([record.filter], |names| list(names, b';').map(|name| keys.number(name).map(Some)))?;
        rows.push_integers(bytes);
        for field in info {
            let mut parts = field.splitn(2, |&byte| byte == b'=');
            let key = parts.next()?;
            push_integer(bytes, keys.number(key)?);
            match parts.next() {
                Some(value) => rows.push_values(bytes, *info_types.get(key)?, [value])?,
                None => bytes.push(0),
            }
        }
        let shared_end = bytes.len();
        for key in format {
            push_integer(bytes, keys.number(key)?);
            let cells = samples.iter_mut().map(|values| values.next().unwrap_or(b"."));
            rows.push_values(bytes, *format_types.get(key)?, cells)?;
        }
        let sizes = [shared_end - 8, bytes.len() - shared_end].map(|size| (size as u32).to_le_bytes());
        bytes[..8].copy_from_slice(sizes.as_flattened());
        Some(())
    }
}

/// The items of a column; none if it is `.`.
fn list(column: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> + Clone {
    column.split(move |&byte| byte == separator).filter(move |item| !item.is_empty() && column != b".")
}

fn float_bits(value: &[u8]) -> Option<u32> {
    if value == b"." { Some(MISSING_FLOAT) } else { text::parse(value).map(f32::to_bits) }
}

/// The values of one field, a row for each sample. Floats and characters are held as their bits.
#[derive(Default)]
struct Rows {
    values: Vec<Option<i64>>,
    lengths: Vec<usize>,
}

impl Rows {
    /// Replaces the rows with those that `parse` makes of `cells`; none if it fails on a value.
    fn fill<'a, Row: Iterator<Item = Option<Option<i64>>>>(
        &mut self,
        cells: impl IntoIterator<Item = &'a [u8]>,
        parse: impl Fn(&'a [u8]) -> Row,
    ) -> Option<()> {
        self.values.clear();
        self.lengths.clear();
        for cell in cells {
            let before = self.values.len();
            for value in parse(cell) {
                self.values.push(value?);
            }
            self.lengths.push(self.values.len() - before);
        }
        Some(())
    }

    /// Appends one cell for each sample.
    fn push_values<'a>(
        &mut self,
        bytes: &mut Vec<u8>,
        kind: Type,
        cells: impl IntoIterator<Item = &'a [u8]>,
    ) -> Option<()> {
        let items = |cell: &'a [u8]| cell.split(|&byte| byte == b',');
        match kind {
            Type::Text => {
                self.fill(cells, |cell| cell.iter().map(|&letter| Some(Some(letter.into()))))?;
                self.push_padded(bytes, CHARACTER, 0, 0);
            }
            Type::Float => {
                self.fill(cells, |cell| items(cell).map(|item| Some(Some(float_bits(item)?.into()))))?;
                self.push_padded(bytes, FLOAT, MISSING_FLOAT.into(), END_OF_FLOATS.into());
            }
            Type::Integer => {
                let integer = |item: &[u8]| match item {
                    b"." => Some(None),
                    _ => text::integer::<i32>(item).map(|value| Some(value.into())),
                };
                self.fill(cells, |cell| items(cell).map(integer))?;
                self.push_integers(bytes);
            }
            Type::Genotype => {
                self.fill(cells, |cell| genotype_codes(cell).map(|code| Some(Some(code))))?;
                self.push_integers(bytes);
            }
        }
        Some(())
    }

    fn push_integers(&self, bytes: &mut Vec<u8>) {
        let (kind, lowest) = narrowest_type(self.values.iter().flatten().copied());
        self.push_padded(bytes, kind, lowest, lowest + 1);
    }

    /// Appends the type and the rows, each padded with `end` to the longest.
    fn push_padded(&self, bytes: &mut Vec<u8>, kind: u8, missing: i64, end: i64) {
        let count = self.lengths.iter().copied().max().unwrap_or(0);
        bytes.push((count.min(15) as u8) << 4 | kind);
        if count >= 15 {
            push_integer(bytes, count as i64);
        }
        let mut values = self.values.iter().map(|value| value.unwrap_or(missing));
        for &length in &self.lengths {
            let row = values.by_ref().take(length).chain(std::iter::repeat_n(end, count - length));
            row.for_each(|value| push_bits(bytes, kind, value));
        }
    }
}

/// Each copy's allele number from 1, or 0 if it is missing, and in the lowest bit whether it is phased.
fn genotype_codes(cell: &[u8]) -> impl Iterator<Item = i64> {
    let marks = cell.iter().filter(|byte| b"/|".contains(byte)).map(|&mark| i64::from(mark == b'|'));
    let copies = genotype_alleles(cell).zip(std::iter::once(0).chain(marks));
    copies.map(|(allele, phased)| allele.map_or(0, |number| (number as i64 + 1) << 1) | phased)
}

/// The integer type that holds `values`, and its lowest value. The lowest eight are reserved.
fn narrowest_type(values: impl Iterator<Item = i64> + Clone) -> (u8, i64) {
    let fits = |lowest: i64| values.clone().all(|value| (lowest + 8..-lowest).contains(&value));
    let types = [(1, i8::MIN.into()), (2, i16::MIN.into())];
    types.into_iter().find(|&(_, lowest)| fits(lowest)).unwrap_or((3, i32::MIN.into()))
}

/// Appends one integer with its type.
fn push_integer(bytes: &mut Vec<u8>, value: i64) {
    let (kind, _) = narrowest_type(std::iter::once(value));
    bytes.push(1 << 4 | kind);
    push_bits(bytes, kind, value);
}

#[inline]
fn push_bits(bytes: &mut Vec<u8>, kind: u8, value: i64) {
    match width(kind) {
        Some(1) => bytes.push(value as u8),
        Some(2) => bytes.extend((value as u16).to_le_bytes()),
        _ => bytes.extend((value as u32).to_le_bytes()),
    }
}
