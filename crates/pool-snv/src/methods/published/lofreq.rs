//! LoFreq (Wilm et al. 2012): could each pool's own errors give this many reads of the allele?

use clap::Args;
use ngs_core::phred;

use super::{Outcome, Test, share, strand_bias, tails};
use crate::{
    methods::Filter,
    model::population::Copies,
    site::{self, Candidate, Change, Class, Count, Indel, Site},
};

/// An allele is strand-biased only with this share of its reads on one strand.
const ONE_STRAND: f64 = 0.85;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of --method lofreq")]
pub struct Lofreq {
    /// Significance level, after Bonferroni's correction
    #[arg(long, value_name = "P", default_value_t = 0.01, value_parser = share, hide_short_help = true)]
    lofreq_significance: f64,

    /// Tests to correct for [default: three a base of the reference, or of --targets]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), hide_short_help = true)]
    lofreq_tests: Option<u64>,

    /// Least depth of a pool
    #[arg(long, value_name = "N", default_value_t = 10, hide_short_help = true)]
    lofreq_min_depth: u32,

    /// Level of the strand test
    #[arg(long, value_name = "P", default_value_t = 1e-5, value_parser = share, hide_short_help = true)]
    lofreq_strand_significance: f64,
}

impl Lofreq {
    /// Corrects for testing this many bases, unless told otherwise.
    pub fn over(self, bases: u64) -> Self {
        Self { lofreq_tests: self.lofreq_tests.or(Some(3 * bases)), ..self }
    }
}

/// A gap quality that falls with the length of the homopolymer, as `lofreq indelqual` gives.
fn gap_error(indel: &Indel) -> f64 {
    let run = if indel.unit == 1 { indel.run as f64 } else { 1.0 };
    phred::to_error((44.0 - 17.0 * (run / 4.0).ln()).clamp(21.0, 44.0))
}

fn log_p_value(counts: &[Count], candidate: &Candidate) -> f64 {
    let groups: Vec<(u32, f64)> = match &candidate.change {
        Change::Indel(indel) => vec![(site::depth(counts), gap_error(indel))],
        Change::Base(_) => {
            let mut by_class = [0; Class::COUNT];
            counts.iter().for_each(|count| by_class[count.class.index()] += count.fragments);
            Class::all()
                .zip(by_class)
                .filter(|(_, count)| *count > 0)
                .map(|(class, count)| (count, class.stated_error()))
                .collect()
        }
    };
    tails::poisson_binomial(site::support(counts, candidate.allele) as usize, &groups)
}

impl Test for Lofreq {
    fn test(&self, site: &Site, candidate: &Candidate, _: &[Copies]) -> Outcome {
        let level = (self.lofreq_significance / self.lofreq_tests.unwrap_or(1) as f64).ln();
        let outcomes =
            site.pools().filter(|counts| site::depth(counts) >= self.lofreq_min_depth).map(|counts| {
                let log_p = log_p_value(counts, candidate);
                Outcome::new(log_p, log_p < level).unless(Filter::StrandBias, || {
                    let (lopsidedness, log_p) = strand_bias(counts, [site.reference, candidate.allele]);
                    lopsidedness > ONE_STRAND && log_p < self.lofreq_strand_significance.ln()
                })
            });
        let best = outcomes
            .max_by(|a, b| a.filter.is_none().cmp(&b.filter.is_none()).then(a.quality.total_cmp(&b.quality)));
        best.unwrap_or_else(|| Outcome::new(0.0, false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{methods::published::options, site::examples::site};

    #[test]
    fn the_quality_is_the_binomial_tail_of_the_best_pool() {
        let lofreq: Lofreq = options(&["--lofreq-tests", "30000"]);
        let test = |pools: &[[u32; 4]]| lofreq.test(&site(32, pools), &site(32, pools).candidates[0], &[]);
        // P(X >= 5) for 100 trials at 10^-3.2 is 7.163e-9, and P(X >= 4) is 5.921e-7.
        let five = test(&[[50, 50, 0, 0], [48, 47, 3, 2]]);
        assert!((five.quality - 81.45).abs() < 0.01 && five.filter.is_none(), "{five:?}");
        assert_eq!(test(&[[48, 48, 2, 2]]).filter, Some(Filter::LowQual));
        assert_eq!(test(&[[100, 100, 40, 0]]).filter, Some(Filter::StrandBias));
    }
}
