//! What a sample's column says of one ALT allele, however the caller spells it.

use anyhow::{Result, ensure};
use ngs_core::{
    text,
    vcf::{Record, genotype_alleles},
};
use smallvec::SmallVec;

use crate::score::parse_share;

/// The fields of one column that bear on an allele's presence and frequency.
#[derive(Clone, Default)]
pub struct Cell<'a> {
    /// The called copies' allele numbers; missing ones are left out.
    pub genotype: SmallVec<[u32; 4]>,
    has_genotype_field: bool,
    counts: Option<&'a [u8]>,
    frequencies: Option<&'a [u8]>,
    depths: Option<&'a [u8]>,
}

/// The cell of every sample column of `record`.
pub fn cells<'a>(record: &Record<'a>) -> Result<Vec<Cell<'a>>> {
    let mut cells = vec![Cell::default(); record.sample_columns().count()];
    let mut fill = |key: &[u8], set: fn(&mut Cell<'a>, Option<&'a [u8]>)| {
        if record.has_format(key) {
            let values = record.sample_values(key).map(|value| value.filter(|value| *value != b"."));
            cells.iter_mut().zip(values).for_each(|(cell, value)| set(cell, value));
        }
    };
    fill(b"AC", |cell, value| cell.counts = value);
    fill(b"FREQ", |cell, value| cell.frequencies = value);
    fill(b"AF", |cell, value| cell.frequencies = value);
    fill(b"AD", |cell, value| cell.depths = value);
    if record.has_format(b"GT") {
        for (cell, value) in cells.iter_mut().zip(record.sample_values(b"GT")) {
            cell.genotype = parse_genotype(value.unwrap_or(b"."), record)?.into_iter().flatten().collect();
            cell.has_genotype_field = true;
        }
    }
    Ok(cells)
}

/// The allele number of each copy; none where it is missing.
pub fn parse_genotype(genotype: &[u8], record: &Record<'_>) -> Result<SmallVec<[Option<u32>; 4]>> {
    let is_well_formed = genotype.iter().all(|byte| byte.is_ascii_digit() || b"./|".contains(byte));
    ensure!(is_well_formed, "bad GT '{}'", text::excerpt(genotype));
    let check = |copy: Option<usize>| {
        let exists =
            copy.is_none_or(|number| number == 0 || record.each_alternate().nth(number - 1).is_some());
        ensure!(exists, "GT '{}' names an allele that ALT lacks", text::excerpt(genotype));
        Ok(copy.map(|number| number as u32))
    };
    genotype_alleles(genotype).map(check).collect()
}

/// Item `number` (from 1) of a list with one value for each ALT.
pub fn of_alternate(list: Option<&[u8]>, number: usize) -> Option<f64> {
    parse_share(list?.split(|&byte| byte == b',').nth(number - 1)?).filter(|value| value.is_finite())
}

impl Cell<'_> {
    /// The copies of ALT `number` (from 1) among `ploidy`: from GT, AC or the frequency, whichever
    /// comes first. With none of those fields, a listed allele is there.
    pub fn copies(&self, number: usize, ploidy: u32) -> u32 {
        if !self.genotype.is_empty() {
            return self.genotype.iter().filter(|&&copy| copy as usize == number).count() as u32;
        }
        let from_frequency = || Some(of_alternate(self.frequencies, number)? * f64::from(ploidy));
        let copies = of_alternate(self.counts, number).or_else(from_frequency);
        copies.map_or(u32::from(!self.has_genotype_field), |copies| copies.round() as u32)
    }

    /// The frequency of ALT `number`: from AF, a pool's GT or AC, AD, or a diploid GT, in that order.
    pub fn frequency(&self, number: usize, ploidy: u32) -> Option<f64> {
        let dosage = || f64::from(self.copies(number, ploidy)) / self.genotype.len() as f64;
        let from_depths = || {
            let depths =
                self.depths?.split(|&byte| byte == b',').map(|depth| text::parse(depth).unwrap_or(0.0));
            Some(depths.clone().nth(number)? / depths.sum::<f64>()).filter(|share| share.is_finite())
        };
        of_alternate(self.frequencies, number)
            .or_else(|| (self.genotype.len() > 2).then(dosage))
            .or_else(|| Some(of_alternate(self.counts, number)? / f64::from(ploidy)))
            .or_else(from_depths)
            .or_else(|| (!self.genotype.is_empty()).then(dosage))
    }
}
