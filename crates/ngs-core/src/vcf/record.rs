//! A view of one line of VCF.

use anyhow::{Context, Result, ensure};

use crate::text;

/// A record's columns, as the file spells them.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    line: &'a [u8],
    /// CHROM.
    pub contig: &'a [u8],
    /// POS, counting from 0. A telomere, which VCF puts at 0, is at 0 too.
    pub position: usize,
    /// REF.
    pub reference: &'a [u8],
    /// ALT, commas and all.
    pub alternates: &'a [u8],
    /// QUAL.
    pub quality: &'a [u8],
    /// FILTER.
    pub filter: &'a [u8],
    pub(super) id: &'a [u8],
    pub(super) info: &'a [u8],
    pub(super) format: &'a [u8],
    samples: Option<&'a [u8]>,
}

impl<'a> Record<'a> {
    /// Splits a line, given without its line end.
    pub fn parse(line: &'a [u8]) -> Result<Self> {
        let mut fields = text::split(line, b'\t');
        // As in bcftools, the columns after ALT may be left out.
        let mut fixed: [&[u8]; 8] = [b"."; 8];
        let columns = fixed.iter_mut().zip(&mut fields).map(|(column, field)| *column = field).count();
        ensure!(columns >= 5, "not a VCF record: it has {columns} tab-separated columns");
        let format = fields.next().unwrap_or_default();
        let used = fixed.iter().map(|field| field.len() + 1).sum::<usize>() + format.len() + 1;
        let [contig, position, id, reference, alternates, quality, filter, info] = fixed;
        let number: usize =
            text::integer(position).with_context(|| format!("bad POS '{}'", text::excerpt(position)))?;
        let (position, samples) = (number.saturating_sub(1), line.get(used..));
        Ok(Self { line, contig, position, id, reference, alternates, quality, filter, info, format, samples })
    }

    /// The whole line, without its line end.
    pub fn line(&self) -> &'a [u8] {
        self.line
    }

    /// Each ALT allele; none if ALT is `.`.
    pub fn each_alternate(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let count = if self.alternates == b"." { 0 } else { usize::MAX };
        self.alternates.split(|&byte| byte == b',').take(count)
    }

    /// Whether FILTER is `PASS` or missing.
    pub fn passes(&self) -> bool {
        matches!(self.filter, b"" | b".") || self.filter.eq_ignore_ascii_case(b"PASS")
    }

    /// The value of an INFO key; empty for a flag.
    pub fn info(&self, key: &[u8]) -> Option<&'a [u8]> {
        self.info.split(|&byte| byte == b';').find_map(|field| match field.strip_prefix(key)? {
            [] => Some(&[][..]),
            rest => rest.strip_prefix(b"="),
        })
    }

    /// Each sample's whole column.
    pub fn sample_columns(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.samples.into_iter().flat_map(|samples| text::split(samples, b'\t'))
    }

    /// The keys of FORMAT, in the order of each sample's values.
    pub fn format_keys(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.format.split(|&byte| byte == b':')
    }

    /// Each sample's value for a FORMAT key; none where it is left out.
    pub fn sample_values(&self, key: &[u8]) -> impl Iterator<Item = Option<&'a [u8]>> + use<'a> {
        let index = self.format_keys().position(|listed| listed == key);
        self.sample_columns().map(move |column| column.split(|&byte| byte == b':').nth(index?))
    }
}

/// The allele number of each copy in a GT value; none for a missing or malformed one.
pub fn genotype_alleles(genotype: &[u8]) -> impl Iterator<Item = Option<usize>> + Clone + '_ {
    // VCF 4.4 may mark the first copy's phase too.
    let copies = genotype.strip_prefix(b"|").or_else(|| genotype.strip_prefix(b"/")).unwrap_or(genotype);
    copies.split(|&byte| byte == b'/' || byte == b'|').map(|copy| match copy {
        [digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
        _ => text::integer(copy),
    })
}
