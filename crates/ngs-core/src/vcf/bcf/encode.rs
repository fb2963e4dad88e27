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
        Ok(Self { contigs, keys, info_types, format_types, bytes: Vec::new() })
    }

    pub(in crate::vcf) fn encode(&mut self, line: &[u8]) -> Result<&[u8]> {
        let encoded = self.encode_record(&Record::parse(line)?);
        encoded.with_context(|| format!("'{}' does not fit the BCF header", text::excerpt(line)))?;
        Ok(&self.bytes)
    }

    fn encode_record(&mut self, record: &Record<'_>) -> Option<()> {
        let Self { contigs, keys, info_types, format_types, bytes } = self;
        let samples = record.sample_columns().count();
        let (info, format) = (list(record.info, b';'), list(record.format, b':'));
        bytes.clear();
        bytes.extend([0; 8]);
        let fixed = [
            contigs.number(record.contig)? as u32,
            record.position.try_into().ok()?,
            record.reference.len() as u32,
            list(record.quality, b',').next().map_or(Some(MISSING_FLOAT), float_bits)?,
            ((1 + record.each_alternate().count()) << 16 | info.clone().count()) as u32,
            (format.clone().count() << 24 | samples) as u32,
        ];
        bytes.extend(fixed.into_iter().flat_map(u32::to_le_bytes));
        let id = if record.id == b"." { &[] } else { record.id };
        for text in [id, record.reference].into_iter().chain(record.each_alternate()) {
            push_values(bytes, Type::Text, &[text])?;
        }
        let filters = list(record.filter, b';').map(|name| keys.number(name).map(Some));
        push_integers(bytes, &[filters.collect::<Option<_>>()?]);
        for field in info {
            let mut parts = field.splitn(2, |&byte| byte == b'=');
            let key = parts.next()?;
            push_integers(bytes, &[vec![Some(keys.number(key)?)]]);
            match parts.next() {
                Some(value) => push_values(bytes, *info_types.get(key)?, &[value])?,
                None => bytes.push(0),
            }
        }
        let shared_end = bytes.len();
        for key in format {
            push_integers(bytes, &[vec![Some(keys.number(key)?)]]);
            let cells: Vec<_> = record.sample_values(key).map(|cell| cell.unwrap_or(b".")).collect();
            push_values(bytes, *format_types.get(key)?, &cells)?;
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

/// Appends one cell for each sample, padded to the longest.
fn push_values(bytes: &mut Vec<u8>, kind: Type, cells: &[&[u8]]) -> Option<()> {
    fn parse_rows<T>(cells: &[&[u8]], parse: impl Fn(&[u8]) -> Option<T>) -> Option<Vec<Vec<T>>> {
        cells.iter().map(|cell| cell.split(|&byte| byte == b',').map(&parse).collect()).collect()
    }
    match kind {
        Type::Text => push_padded(bytes, CHARACTER, cells, 0, u32::from),
        Type::Float => push_padded(bytes, FLOAT, &parse_rows(cells, float_bits)?, END_OF_FLOATS, |bits| bits),
        Type::Integer => {
            let integer = |value: &[u8]| {
                if value == b"." { Some(None) } else { text::integer::<i32>(value).map(|n| Some(n.into())) }
            };
            push_integers(bytes, &parse_rows(cells, integer)?);
        }
        Type::Genotype => {
            let codes = |cell: &&[u8]| {
                let marks =
                    cell.iter().filter(|byte| b"/|".contains(byte)).map(|&mark| i64::from(mark == b'|'));
                let copies = genotype_alleles(cell).zip(std::iter::once(0).chain(marks));
                copies
                    .map(|(allele, phased)| Some(allele.map_or(0, |n| (n as i64 + 1) << 1) | phased))
                    .collect()
            };
            push_integers(bytes, &Vec::from_iter(cells.iter().map(codes)));
        }
    }
    Some(())
}

/// Uses the narrowest type; the lowest eight values of each are reserved.
fn push_integers(bytes: &mut Vec<u8>, rows: &[Vec<Option<i64>>]) {
    let fits =
        |lowest: i64| rows.iter().flatten().flatten().all(|value| (lowest + 8..-lowest).contains(value));
    let types = [(1, i8::MIN.into()), (2, i16::MIN.into())];
    let (kind, lowest) = types.into_iter().find(|&(_, lowest)| fits(lowest)).unwrap_or((3, i32::MIN.into()));
    push_padded(bytes, kind, rows, (lowest + 1) as u32, |value| value.unwrap_or(lowest) as u32);
}

fn push_padded<T: Copy>(
    bytes: &mut Vec<u8>,
    kind: u8,
    rows: &[impl AsRef<[T]>],
    end: u32,
    bits: impl Fn(T) -> u32,
) {
    let count = rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0);
    bytes.push((count.min(15) as u8) << 4 | kind);
    if count >= 15 {
        push_integers(bytes, &[vec![Some(count as i64)]]);
    }
    let width = width(kind).unwrap_or(0);
    for row in rows {
        for value in row.as_ref().iter().map(|&value| bits(value)).chain(std::iter::repeat(end)).take(count) {
            bytes.extend_from_slice(&value.to_le_bytes()[..width]);
        }
    }
}
