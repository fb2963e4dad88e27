//! VarScan 2 (Koboldt et al. 2012): thresholds on each pool's counts, then Fisher's test against a
//! fixed error rate.

use clap::Args;

use super::{Outcome, Test, share, strand_bias, tails};
use crate::{
    methods::Filter,
    model::population::Copies,
    site::{self, Candidate, Site},
};

const READS_PER_ERROR: u64 = 1000;
/// An allele is strand-biased with this share on one strand, if the reference is not.
const ONE_STRAND: f64 = 0.9;
const STRAND_SIGNIFICANCE: f64 = 0.01;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of --method varscan")]
pub struct Varscan {
    /// Least share of a pool's reads; for rare alleles use half of one over the ploidy
    #[arg(long, value_name = "F", default_value_t = 0.2, value_parser = share, hide_short_help = true)]
    varscan_min_frequency: f64,

    /// Significance level
    #[arg(long, value_name = "P", default_value_t = 0.01, value_parser = share, hide_short_help = true)]
    varscan_significance: f64,

    /// Least depth of a pool
    #[arg(long, value_name = "N", default_value_t = 8, hide_short_help = true)]
    varscan_min_depth: u64,

    /// Least reads of the allele in a pool
    #[arg(long, value_name = "N", default_value_t = 2, hide_short_help = true)]
    varscan_min_reads: u64,
}

impl Test for Varscan {
    fn test(&self, site: &Site, candidate: &Candidate, _: &[Copies]) -> Outcome {
        let alleles = [site.reference, candidate.allele];
        let log_p_values = site.pools().filter_map(|counts| {
            let [reference, reads] = alleles.map(|allele| u64::from(site::support(counts, allele)));
            let (depth, both) = (u64::from(site::depth(counts)), reference + reads);
            let is_frequent =
                reads >= self.varscan_min_reads && reads as f64 >= self.varscan_min_frequency * depth as f64;
            let errors = both / READS_PER_ERROR;
            (depth >= self.varscan_min_depth && is_frequent)
                .then(|| tails::fisher([[reads, reference], [errors, both - errors]]))
        });
        let log_p = log_p_values.fold(0.0, f64::min);
        Outcome::new(log_p, log_p < self.varscan_significance.ln()).unless(Filter::StrandBias, || {
            let (lopsidedness, log_p) = strand_bias(&site.counts, alleles);
            let reference_lopsidedness = strand_bias(&site.counts, [candidate.allele, site.reference]).0;
            lopsidedness > ONE_STRAND
                && reference_lopsidedness <= ONE_STRAND
                && log_p < STRAND_SIGNIFICANCE.ln()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{methods::published::options, site::examples::site};

    #[test]
    fn the_quality_is_the_hypergeometric_probability() {
        let varscan: Varscan = options(&[]);
        let test = |pools: &[[u32; 4]]| varscan.test(&site(32, pools), &site(32, pools).candidates[0], &[]);
        // C(20, 8) / C(40, 8) = 125970 / 76904685.
        let eight = test(&[[6, 6, 4, 4]]);
        assert!((eight.quality - 27.857).abs() < 0.001 && eight.filter.is_none());
        assert_eq!(test(&[[45, 45, 5, 5]]).filter, Some(Filter::LowQual));
        assert_eq!(test(&[[20, 20, 20, 0]]).filter, Some(Filter::StrandBias));
        assert_eq!(test(&[[40, 0, 20, 0]]).filter, None);
    }
}
