//! Gathers the verdicts at one position into one call.

use ngs_core::dna;

use crate::{
    methods::{Filter, Method, Verdict},
    site::{self, Candidate, Change, Site},
};

/// One ALT allele of a call.
pub struct Alternate<'a> {
    pub site: &'a Site,
    pub candidate: &'a Candidate,
    pub verdict: Verdict,
}

/// One VCF record: at least one allele, all passing or all failing.
pub struct Call<'a>(pub Vec<Alternate<'a>>);

/// The calls at one position, whose `sites` are its bases and its indels. A failing allele never
/// joins a passing record, so one that was given gets a record of its own beside it.
pub fn calls<'a>(sites: &'a [Site], method: &dyn Method) -> impl Iterator<Item = Call<'a>> + use<'a> {
    let judged = sites.iter().flat_map(|site| {
        site.candidates.iter().filter_map(move |candidate| {
            Some(Alternate { site, candidate, verdict: method.judge(site, candidate)? })
        })
    });
    let (passing, mut failing): (Vec<_>, Vec<_>) = judged.partition(|allele| allele.verdict.filter.is_none());
    let is_given = |allele: &Alternate<'_>| allele.candidate.reason.is_given();
    if !passing.is_empty() || failing.iter().any(is_given) {
        failing.retain(is_given);
    }
    [passing, failing].into_iter().filter(|alleles| !alleles.is_empty()).map(Call)
}

impl Call<'_> {
    /// The weakest allele of a passing call, and the strongest of a failing one.
    fn deciding(&self) -> &Verdict {
        let (verdicts, order) =
            (self.0.iter().map(|allele| &allele.verdict), |a: &&Verdict, b: &&Verdict| {
                a.quality.total_cmp(&b.quality)
            });
        let found =
            if self.0[0].verdict.filter.is_none() { verdicts.min_by(order) } else { verdicts.max_by(order) };
        found.expect("a call has an allele")
    }

    pub fn quality(&self) -> f64 {
        self.deciding().quality
    }

    pub fn filter(&self) -> Option<Filter> {
        self.deciding().filter
    }

    /// REF, and each ALT padded to match it.
    pub fn spellings(&self) -> (Vec<u8>, Vec<Vec<u8>>) {
        let anchor = dna::letter(self.0[0].site.context[2]);
        let deletions = self.0.iter().filter_map(|allele| match &allele.candidate.change {
            Change::Indel(indel) if !indel.is_insertion => Some(indel.bases.as_slice()),
            _ => None,
        });
        let tail = deletions.max_by_key(|bases| bases.len()).unwrap_or_default();
        let spell = |allele: &Alternate<'_>| match &allele.candidate.change {
            Change::Base(base) => [&[dna::letter(*base)], tail].concat(),
            Change::Indel(indel) if indel.is_insertion => [&[anchor], &indel.bases[..], tail].concat(),
            Change::Indel(indel) => [&[anchor], &tail[indel.bases.len()..]].concat(),
        };
        ([&[anchor], tail].concat(), self.0.iter().map(spell).collect())
    }

    /// One pool's depth, and the forward and reverse fragments of REF and of each ALT.
    pub fn depths(&self, pool: usize, alleles: &mut Vec<[u32; 2]>) -> u32 {
        let last = self.0[self.0.len() - 1].site;
        alleles.clear();
        alleles.push(site::forward_and_reverse(last.pool(pool), last.reference));
        for allele in &self.0 {
            let own = site::forward_and_reverse(allele.site.pool(pool), allele.candidate.allele);
            // To the indels, a read with another base at their anchor is a reference read.
            if !std::ptr::eq(allele.site, last) {
                alleles[0] = [0, 1].map(|strand| alleles[0][strand].saturating_sub(own[strand]));
            }
            alleles.push(own);
        }
        site::depth(last.pool(pool)).max(alleles.as_flattened().iter().sum())
    }

    /// Each pool's copies of each ALT, where the ploidy is known and the pool has reads.
    ///
    /// Alleles are estimated one at a time, so the counts are trimmed to fit the ploidy. A passing
    /// allele that no single pool is sure of goes to the likeliest.
    pub fn genotypes(&self, ploidies: &[Option<u32>]) -> Vec<Option<Vec<u32>>> {
        let copies_in = |pool: usize| {
            self.0.iter().map(|allele| Some(allele.verdict.pools[pool]?.genotype?.copies)).collect()
        };
        let mut genotypes: Vec<Option<Vec<u32>>> = (0..ploidies.len()).map(copies_in).collect();
        let expected = |allele: usize, pool: usize| {
            self.0[allele].verdict.pools[pool]
                .map_or(0.0, |estimate| estimate.frequency * f64::from(ploidies[pool].unwrap_or(0)))
        };
        let carriers = |genotypes: &[Option<Vec<u32>>], allele: usize| {
            genotypes.iter().flatten().map(|copies| copies[allele]).sum::<u32>()
        };
        for allele in (0..self.0.len()).filter(|_| self.filter().is_none()) {
            let known = (0..ploidies.len()).filter(|&pool| genotypes[pool].is_some());
            if carriers(&genotypes, allele) == 0
                && let Some(pool) = known.max_by(|&a, &b| expected(allele, a).total_cmp(&expected(allele, b)))
                && let Some(copies) = &mut genotypes[pool]
            {
                copies[allele] = 1;
            }
        }
        for pool in 0..ploidies.len() {
            while let Some(copies) =
                genotypes[pool].as_ref().filter(|copies| Some(copies.iter().sum()) > ploidies[pool])
            {
                let surplus = |allele: usize| {
                    (carriers(&genotypes, allele) > 1, f64::from(copies[allele]) - expected(allele, pool))
                };
                let present = (0..copies.len()).filter(|&allele| copies[allele] > 0);
                let allele =
                    present.max_by(|&a, &b| surplus(a).partial_cmp(&surplus(b)).unwrap_or(a.cmp(&b)));
                genotypes[pool]
                    .as_mut()
                    .zip(allele)
                    .into_iter()
                    .for_each(|(copies, allele)| copies[allele] -= 1);
            }
        }
        genotypes
    }
}
