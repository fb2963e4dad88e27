//! SNVer (Wei et al. 2011): a binomial-binomial test that a pool's frequency exceeds a threshold,
//! with pools combined by Simes's rule.

use clap::Args;

use super::{Outcome, Test, share, tails};
use crate::{
    model::population::Copies,
    site::{self, Candidate, Site},
};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of --method snver")]
pub struct Snver {
    /// The population frequency to exceed; above 0 it needs a ploidy
    #[arg(long, value_name = "F", default_value_t = 0.0, value_parser = share, hide_short_help = true)]
    snver_threshold: f64,

    /// The chance that a read shows the other allele
    #[arg(long, value_name = "E", default_value_t = 0.01, value_parser = share, hide_short_help = true)]
    snver_error: f64,

    /// Significance level, after Bonferroni's correction
    #[arg(long, value_name = "P", default_value_t = 0.05, value_parser = share, hide_short_help = true)]
    snver_significance: f64,

    /// Tests to correct for [default: one a base of the reference, or of --targets]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), hide_short_help = true)]
    snver_tests: Option<u64>,
}

impl Snver {
    /// Corrects for testing this many bases, unless told otherwise.
    pub fn over(self, bases: u64) -> Self {
        Self { snver_tests: self.snver_tests.or(Some(bases)), ..self }
    }

    pub fn needs_ploidy(&self) -> bool {
        self.snver_threshold > 0.0
    }

    /// At least `reads` of `depth`, with the pool's count drawn at the threshold frequency.
    fn log_p_value(&self, reads: u64, depth: u64, ploidy: u64) -> f64 {
        let counts = (0..=if self.snver_threshold > 0.0 { ploidy } else { 0 }).map(|count| {
            let (share, error) = (count as f64 / ploidy as f64, self.snver_error);
            let prior = tails::binomial_mass(count, ploidy, self.snver_threshold);
            prior + tails::binomial(reads, depth, share * (1.0 - error) + (1.0 - share) * error)
        });
        tails::log_sum(counts.collect::<Vec<_>>().into_iter()).min(0.0)
    }
}

impl Test for Snver {
    fn test(&self, site: &Site, candidate: &Candidate, ploidies: &[Copies]) -> Outcome {
        let pools =
            site.pools().zip(ploidies).filter(|(counts, _)| !counts.is_empty()).map(|(counts, ploidy)| {
                let [reference, reads] = [site.reference, candidate.allele]
                    .map(|allele| site::forward_and_reverse(counts, allele));
                let strand = |strand: usize| {
                    self.log_p_value(
                        reads[strand].into(),
                        (reads[strand] + reference[strand]).into(),
                        ploidy.steps().into(),
                    )
                };
                // Fisher's method for two p-values.
                let product = (strand(0) + strand(1)).max(f64::MIN);
                product + (1.0 - product).ln()
            });
        let mut log_p_values: Vec<f64> = pools.collect();
        log_p_values.sort_by(f64::total_cmp);
        let ranked = log_p_values
            .iter()
            .zip(1..)
            .map(|(log_p, rank)| log_p + (log_p_values.len() as f64 / f64::from(rank)).ln());
        let log_p = ranked.fold(0.0, f64::min);
        Outcome::new(log_p, log_p < (self.snver_significance / self.snver_tests.unwrap_or(1) as f64).ln())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{methods::published::options, site::examples::site};

    #[test]
    fn strands_and_pools_are_combined() {
        let site = site(32, &[[0, 0, 2, 2], [9, 9, 0, 0]]);
        let quality = |arguments: &[&str]| {
            options::<Snver>(arguments).test(&site, &site.candidates[0], &[Copies::Counted(1); 2]).quality
        };
        // Each strand has p = 0.01², so the pool has 1e-8 × (1 - ln 1e-8), which Simes's rule doubles.
        assert!((quality(&[]) - 64.107).abs() < 0.001);
        // With a threshold, each has p = 0.9 × 0.01² + 0.1 × 0.99² = 0.0981.
        assert!((quality(&["--snver-threshold", "0.1"]) - 9.641).abs() < 0.001);
    }
}
