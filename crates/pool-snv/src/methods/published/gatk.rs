//! GATK's UnifiedGenotyper with a ploidy (DePristo et al. 2011): the exact posterior of the total
//! count over all pools. Taking one ALT at a time avoids its enumeration of genotypes.

use clap::Args;
use statrs::function::harmonic::harmonic;

use super::{
    Outcome, Test,
    copies::{CopyLikelihoods, Masses},
    share, tails,
};
use crate::{
    model::population::Copies,
    site::{self, Candidate, Change, Class, Site},
};

/// Its default penalty for opening a gap is Q45.
const GAP_ERROR: f64 = 3.2e-5;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of --method gatk-ug")]
pub struct Gatk {
    /// The prior of an SNV with K copies is this over K
    #[arg(long, value_name = "P", default_value_t = 1e-3, value_parser = share, hide_short_help = true)]
    gatk_heterozygosity: f64,

    /// The same for indels
    #[arg(long, value_name = "P", default_value_t = 1.25e-4, value_parser = share, hide_short_help = true)]
    gatk_indel_heterozygosity: f64,

    /// Least QUAL of a call
    #[arg(long, value_name = "Q", default_value_t = 30, hide_short_help = true)]
    gatk_confidence: u16,
}

impl Test for Gatk {
    fn test(&self, site: &Site, candidate: &Candidate, ploidies: &[Copies]) -> Outcome {
        let is_snv = matches!(candidate.change, Change::Base(_));
        let error = |class: Class| {
            if is_snv {
                (class.stated_error() / 3.0, 1.0 - class.stated_error())
            } else {
                (GAP_ERROR, 1.0 - GAP_ERROR)
            }
        };
        let chromosomes = Copies::total(ploidies) as u64;
        // Binomial weights at any frequency stand in for C(n, k), and keep the numbers in range.
        let tilt = (f64::from(site::support(&site.counts, candidate.allele)) + 0.5)
            / (f64::from(site::depth(&site.counts)) + 1.0);
        let (mut total, mut own, mut copies) = (Masses::zero(), Masses::default(), Vec::new());
        for (counts, ploidy) in site.pools().zip(ploidies) {
            let mut pool =
                CopyLikelihoods::new(counts, [site.reference, candidate.allele], ploidy.steps(), error);
            copies.push(pool.likeliest() as u32);
            pool.times_binomial(tilt, &mut own);
            total = total.convolve(&own);
        }
        let theta = if is_snv { self.gatk_heterozygosity } else { self.gatk_indel_heterozygosity };
        let counts = total.masses.iter().zip(total.first as u64..).filter(|(_, count)| *count > 0);
        let present = counts.map(|(mass, count)| {
            let prior = theta / count as f64;
            (mass * prior).ln() + total.scale - tails::binomial_mass(count, chromosomes, tilt)
        });
        let absent = (1.0 - theta * harmonic(chromosomes)).max(1e-9).ln();
        let all: Vec<f64> = present.chain([absent]).collect();
        let outcome = Outcome::new(absent - tails::log_sum(all.into_iter()), true);
        Outcome { copies: Some(copies), ..outcome }.confident_at(self.gatk_confidence.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{methods::published::options, site::examples::site};

    #[test]
    fn the_posterior_equals_an_enumeration_of_chromosomes() {
        let site = site(22, &[[3, 2, 2, 1], [4, 4, 0, 0]]);
        let outcome = options::<Gatk>(&[]).test(&site, &site.candidates[0], &[Copies::Counted(2); 2]);

        let error = 10_f64.powf(-2.2);
        let pool = |reference: i32, reads: i32, copies: u32| {
            let seen = |share: f64| share * (1.0 - error) + (1.0 - share) * error / 3.0;
            seen(f64::from(copies) / 2.0).powi(reads) * seen(1.0 - f64::from(copies) / 2.0).powi(reference)
        };
        let priors = [1.0 - 1e-3 * 25.0 / 12.0, 1e-3 / 4.0, 1e-3 / 2.0 / 6.0, 1e-3 / 3.0 / 4.0, 1e-3 / 4.0];
        let joint = |set: u32| {
            priors[set.count_ones() as usize]
                * pool(5, 3, (set & 3).count_ones())
                * pool(8, 0, (set >> 2).count_ones())
        };
        let expected = -10.0 * (joint(0) / (0..16).map(joint).sum::<f64>()).log10();
        assert!((outcome.quality - expected).abs() < 1e-3, "{outcome:?} {expected}");
        assert_eq!(outcome.copies, Some(vec![1, 0]));
    }

    #[test]
    fn a_pool_with_only_a_third_allele_has_no_copies() {
        let mut site = site(32, &[[5, 5, 5, 5], [0, 0, 0, 9]]);
        site.counts.last_mut().unwrap().allele = 2;
        let outcome = options::<Gatk>(&[]).test(&site, &site.candidates[0], &[Copies::Counted(2); 2]);
        assert_eq!(outcome.copies, Some(vec![1, 0]));
    }
}
