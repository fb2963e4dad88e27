//! What a sample's column says of one ALT allele, however the caller spells it.

use anyhow::{Result, ensure};
use ngs_core::{
    text,
    vcf::{Record, genotype_alleles},
};
use smallvec::SmallVec;

use crate::score::parse_share;

/// The fields of one column that bear on an allele's presence and frequency.
#[derive(Default)]
pub struct Cell<'a> {
    /// The copies that GT names; missing ones are left out.
    pub called: u32,
    /// How many of those are each ALT, up to the last that any is.
    alternates: SmallVec<[u32; 4]>,
    has_genotype_field: bool,
    counts: Option<&'a [u8]>,
    frequencies: Option<&'a [u8]>,
    depths: Option<&'a [u8]>,
}

/// The cells of the first `samples` columns of `record`.
pub fn cells<'a>(record: &Record<'a>, samples: usize) -> Result<Vec<Cell<'a>>> {
    let place = |key: &[u8]| record.format_keys().position(|listed| listed == key);
    let places = [place(b"GT"), place(b"AC"), place(b"AF").or_else(|| place(b"FREQ")), place(b"AD")];
    let used = places.iter().flatten().max().map_or(0, |last| last + 1);
    let (alternates, mut values) = (record.each_alternate().count(), Vec::with_capacity(used));
    let mut cells = Vec::with_capacity(samples);
    for column in record.sample_columns().take(samples) {
        values.clear();
        values.extend(column.split(|&byte| byte == b':').take(used));
        let [genotype, counts, frequencies, depths] =
            places.map(|place| values.get(place?).copied().filter(|value| *value != b"."));
        let has_genotype_field = places[0].is_some();
        let mut cell = Cell { has_genotype_field, counts, frequencies, depths, ..Cell::default() };
        if let Some(genotype) = genotype {
            for_each_copy(genotype, alternates, |copy| copy.into_iter().for_each(|number| cell.add(number)))?;
        }
        cells.push(cell);
    }
    Ok(cells)
}

/// Visits the allele number of each copy, which is none where it is missing. ALT has `alternates`.
pub fn for_each_copy(genotype: &[u8], alternates: usize, mut visit: impl FnMut(Option<usize>)) -> Result<()> {
    let is_well_formed = genotype.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'/' | b'|'));
    ensure!(is_well_formed, "bad GT '{}'", text::excerpt(genotype));
    for copy in genotype_alleles(genotype) {
        ensure!(copy <= Some(alternates), "GT '{}' names an allele that ALT lacks", text::excerpt(genotype));
        visit(copy);
    }
    Ok(())
}

/// Item `number` (from 1) of a list with one value for each ALT.
pub fn of_alternate(list: Option<&[u8]>, number: usize) -> Option<f64> {
    parse_share(list?.split(|&byte| byte == b',').nth(number - 1)?).filter(|value| value.is_finite())
}

impl Cell<'_> {
    fn add(&mut self, number: usize) {
        self.called += 1;
        if number > 0 {
            self.alternates.resize(self.alternates.len().max(number), 0);
            self.alternates[number - 1] += 1;
        }
    }

    /// Whether its genotype is missing, and no count or frequency stands in for it.
    pub fn is_no_call(&self) -> bool {
        self.has_genotype_field && self.called == 0 && self.counts.or(self.frequencies).is_none()
    }

    /// The copies of ALT `number` (from 1) among `ploidy`: from GT, AC or the frequency, whichever
    /// comes first. With none of those fields, a listed allele is there.
    pub fn copies(&self, number: usize, ploidy: u32) -> u32 {
        if self.called > 0 {
            return self.alternates.get(number - 1).copied().unwrap_or(0);
        }
        let from_frequency = || Some(of_alternate(self.frequencies, number)? * f64::from(ploidy));
        let copies = of_alternate(self.counts, number).or_else(from_frequency);
        copies.map_or(u32::from(!self.has_genotype_field), |copies| copies.round() as u32)
    }

    /// The frequency of ALT `number`: from AF, a pool's GT or AC, AD, or a diploid GT, in that order.
    pub fn frequency(&self, number: usize, ploidy: u32) -> Option<f64> {
        let dosage = || f64::from(self.copies(number, ploidy)) / f64::from(self.called);
        let from_depths = || {
            let depths =
                self.depths?.split(|&byte| byte == b',').map(|depth| text::parse(depth).unwrap_or(0.0));
            Some(depths.clone().nth(number)? / depths.sum::<f64>()).filter(|share| share.is_finite())
        };
        of_alternate(self.frequencies, number)
            .or_else(|| (self.called > 2).then(dosage))
            .or_else(|| Some(of_alternate(self.counts, number)? / f64::from(ploidy)))
            .or_else(from_depths)
            .or_else(|| (self.called > 0).then(dosage))
    }
}
