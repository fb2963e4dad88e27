//! Calls as VCF text.

use std::io::Write;

use ngs_core::{phred, pool::Pool, reference::Contig, text::push_integer, vcf::Header};

use super::call::Call;
use crate::methods::{Estimate, Filter};

/// `GT` spells out the copies up to this ploidy.
const MOST_SPELLED: u32 = 64;
const HIGHEST_COUNT_QUALITY: u8 = 99;

const INFO: [(&str, &str, &str, &str); 3] = [
    ("DP", "1", "Integer", "Fragments in all pools; overlapping mates count once"),
    ("AF", "A", "Float", "Mean of the pools' AF, weighted by ploidy where all are known"),
    ("AQ", "A", "Float", "QUAL of each allele"),
];
const FORMAT: [(&str, &str, &str, &str); 10] = [
    ("GT", "1", "String", "Likeliest copies of each allele, where the ploidy is known and at most 64"),
    ("DP", "1", "Integer", "Fragments; overlapping mates count once"),
    ("AD", "R", "Integer", "Fragments observed with each allele"),
    ("ADF", "R", "Integer", "AD on the forward strand, with half of the fragments read on both"),
    ("ADR", "R", "Integer", "AD on the reverse strand, with half of the fragments read on both"),
    ("AF", "A", "Float", "Estimated frequency in the pool"),
    ("AFL", "A", "Float", "Lower end of the 95% interval of AF"),
    ("AFH", "A", "Float", "Upper end of the 95% interval of AF"),
    ("AC", "A", "Integer", "Likeliest number of the pool's chromosomes with the allele"),
    ("ACQ", "A", "Integer", "Phred-scaled probability that AC is not exactly right"),
];

/// `mode` says how frequencies are estimated.
pub fn header(contigs: &[Contig], pools: &[Pool], method: &str, mode: &str) -> Header {
    let mut header = Header::new(contigs, pools.iter().map(|pool| pool.name.clone()).collect());
    header.push_provenance();
    header.push(&format!("##pool_snv_method={method}"));
    header.push(&format!("##pool_snv_frequencies={mode}"));
    pools.iter().for_each(|pool| pool.add_to_variants(&mut header));
    for (filter, description) in Filter::ALL {
        header.push(&format!("##FILTER=<ID={filter:?},Description=\"{description}\">"));
    }
    for (key, fields) in [("INFO", &INFO[..]), ("FORMAT", &FORMAT)] {
        for (id, number, kind, description) in fields {
            header.push(&format!(
                "##{key}=<ID={id},Number={number},Type={kind},Description=\"{description}\">"
            ));
        }
    }
    header
}

/// Appends the record of `call`.
pub fn push_record(line: &mut Vec<u8>, contig: &str, call: &Call<'_>, ploidies: &[Option<u32>]) {
    let (reference, alternates) = call.spellings();
    line.extend(contig.bytes());
    line.push(b'\t');
    push_integer(line, call.0[0].site.position + 1);
    line.extend(b"\t.\t");
    line.extend(reference);
    push_list(line, b'\t', alternates, |line, letters| line.extend(letters));
    push_list(line, b'\t', [call.quality()], push_quality);
    match call.filter() {
        Some(filter) => write!(line, "\t{filter:?}").expect("writing to memory cannot fail"),
        None => line.extend(b"\tPASS"),
    }

    let (has_counts, are_all_known) = (ploidies.iter().any(Option::is_some), !ploidies.contains(&None));
    let (mut columns, mut alleles, mut total_depth) = (Vec::new(), Vec::new(), 0);
    let (mut sums, mut total_weight) = (vec![0.0; call.0.len()], 0.0);
    for (pool, genotype) in call.genotypes(ploidies).iter().enumerate() {
        push_genotype(&mut columns, genotype.as_deref(), ploidies[pool]);
        let depth = call.depths(pool, &mut alleles);
        total_depth += u64::from(depth);
        push_list(&mut columns, b':', [depth], push_integer);
        push_list(
            &mut columns,
            b':',
            alleles.iter().map(|[forward, reverse]| forward + reverse),
            push_integer,
        );
        for strand in [0, 1] {
            push_list(&mut columns, b':', alleles.iter().map(|strands| strands[strand]), push_integer);
        }
        let estimates = estimates(call, pool);
        let parts: [fn(&Estimate) -> f64; 3] = [|it| it.frequency, |it| it.interval[0], |it| it.interval[1]];
        for part in parts {
            push_list(
                &mut columns,
                b':',
                estimates.iter().map(|estimate| estimate.as_ref().map(part)),
                or_missing(push_share),
            );
        }
        if has_counts {
            let copies = |allele: usize| genotype.as_ref().map(|copies| copies[allele]);
            push_list(&mut columns, b':', (0..estimates.len()).map(copies), or_missing(push_integer));
            let qualities = estimates
                .iter()
                .enumerate()
                .map(|(allele, estimate)| count_quality((*estimate)?, copies(allele)?));
            push_list(&mut columns, b':', qualities, or_missing(push_integer));
        }
        if estimates.iter().any(Option::is_some) {
            let weight = ploidies[pool].filter(|_| are_all_known).map_or(1.0, f64::from);
            sums.iter_mut()
                .zip(estimates)
                .for_each(|(sum, estimate)| *sum += weight * estimate.map_or(0.0, |it| it.frequency));
            total_weight += weight;
        }
    }
    line.extend(b"\tDP=");
    push_integer(line, total_depth);
    line.extend(b";AF");
    push_list(
        line,
        b'=',
        sums.iter().map(|sum| (total_weight > 0.0).then(|| sum / total_weight)),
        or_missing(push_share),
    );
    line.extend(b";AQ");
    push_list(line, b'=', call.0.iter().map(|allele| allele.verdict.quality), push_quality);
    line.extend(b"\tGT:DP:AD:ADF:ADR:AF:AFL:AFH");
    line.extend(if has_counts { &b":AC:ACQ"[..] } else { b"" });
    line.extend(columns);
    line.push(b'\n');
}

/// One pool's estimates, scaled down if its alleles would add up to more than all of it.
fn estimates(call: &Call<'_>, pool: usize) -> Vec<Option<Estimate>> {
    let mut estimates: Vec<_> = call.0.iter().map(|allele| allele.verdict.pools[pool]).collect();
    let total = estimates.iter().flatten().map(|estimate| estimate.frequency).sum::<f64>().max(1.0);
    for estimate in estimates.iter_mut().flatten() {
        estimate.frequency /= total;
        estimate.interval[0] = estimate.interval[0].min(estimate.frequency);
    }
    estimates
}

/// A count that had to be changed from the likeliest has no better than even odds.
fn count_quality(estimate: Estimate, copies: u32) -> Option<u8> {
    let genotype = estimate.genotype?;
    let wrong =
        if genotype.copies == copies { 1.0 - genotype.confidence? } else { genotype.confidence?.max(0.5) };
    Some(phred::rounded(wrong.max(0.0), HIGHEST_COUNT_QUALITY))
}

fn push_genotype(line: &mut Vec<u8>, copies: Option<&[u32]>, ploidy: Option<u32>) {
    line.push(b'\t');
    let Some((copies, ploidy)) = copies.zip(ploidy).filter(|(_, ploidy)| *ploidy <= MOST_SPELLED) else {
        return line.push(b'.');
    };
    let reference = ploidy - copies.iter().sum::<u32>();
    for (allele, &count) in [reference].iter().chain(copies).enumerate() {
        for _ in 0..count {
            push_integer(line, allele);
            line.push(b'/');
        }
    }
    line.pop();
}

/// Appends `lead`, then the items with commas between them.
fn push_list<T>(
    line: &mut Vec<u8>,
    lead: u8,
    items: impl IntoIterator<Item = T>,
    push: impl Fn(&mut Vec<u8>, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        line.push(if index == 0 { lead } else { b',' });
        push(line, item);
    }
}

fn or_missing<T>(push: impl Fn(&mut Vec<u8>, T)) -> impl Fn(&mut Vec<u8>, Option<T>) {
    move |line, value| match value {
        Some(value) => push(line, value),
        None => line.push(b'.'),
    }
}

fn push_share(line: &mut Vec<u8>, share: f64) {
    push_decimal(line, share, if share < 0.01 { 5 } else { 4 });
}

fn push_quality(line: &mut Vec<u8>, quality: f64) {
    push_decimal(line, quality, 1);
}

/// Appends a number that is not negative, rounded to `places` and without trailing zeros.
fn push_decimal(line: &mut Vec<u8>, value: f64, places: u32) {
    let mut unit = 10_u64.pow(places);
    let mut rest = (value * unit as f64 + 0.5) as u64;
    push_integer(line, rest / unit);
    rest %= unit;
    line.extend((rest > 0).then_some(b'.'));
    while rest > 0 {
        unit /= 10;
        line.push(b'0' + (rest / unit) as u8);
        rest %= unit;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_short_and_keep_small_values() {
        let mut line = Vec::new();
        push_list(&mut line, b':', [0.0, 1.0, 0.0625, 0.99996, 0.001234, 0.5], push_share);
        assert_eq!(line, b":0,1,0.0625,1,0.00123,0.5");
    }
}
