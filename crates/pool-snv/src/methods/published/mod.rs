//! Five published callers' statistics, on the same counts as the default method.

mod copies;
pub mod crisp;
pub mod gatk;
pub mod lofreq;
pub mod snver;
mod tails;
pub mod varscan;

use std::f64::consts::LN_10;

use super::{Estimate, Filter, Genotype, Method, Verdict};
use crate::{
    model::population::Copies,
    site::{self, Candidate, Count, Site},
};

const HIGHEST_QUALITY: f64 = 9999.0;

/// What a published test concludes.
#[derive(Debug)]
pub struct Outcome {
    pub quality: f64,
    pub filter: Option<Filter>,
    /// Each pool's copies, if the method estimates them.
    pub copies: Option<Vec<u32>>,
}

impl Outcome {
    /// From the natural logarithm of a p-value, or of another chance of being wrong.
    fn new(log_chance: f64, is_significant: bool) -> Self {
        let quality = (-10.0 * log_chance / LN_10).clamp(0.0, HIGHEST_QUALITY);
        Self { quality, filter: (!is_significant).then_some(Filter::LowQual), copies: None }
    }

    /// Fails an allele whose quality is below `least`.
    fn confident_at(self, least: f64) -> Self {
        let is_weak = self.quality < least;
        self.unless(Filter::LowQual, || is_weak)
    }

    /// Fails a significant allele with `filter` if `applies` says so.
    fn unless(self, filter: Filter, applies: impl FnOnce() -> bool) -> Self {
        Self { filter: self.filter.or_else(|| applies().then_some(filter)), ..self }
    }
}

/// One caller's test of an allele. `ploidies` are the pools'.
pub trait Test: Sync {
    fn test(&self, site: &Site, candidate: &Candidate, ploidies: &[Copies]) -> Outcome;
}

/// A test, with the observed share of reads as each pool's frequency.
pub struct Published {
    pub test: Box<dyn Test>,
    pub karyotypes: Vec<Vec<Copies>>,
}

impl Method for Published {
    fn judge(&self, site: &Site, candidate: &Candidate) -> Option<Verdict> {
        let ploidies = &self.karyotypes[site.karyotype];
        let Outcome { quality, filter, copies } = self.test.test(site, candidate, ploidies);
        if filter == Some(Filter::LowQual) && !candidate.reason.is_given() {
            return None;
        }
        let pools = site.pools().zip(ploidies).enumerate().map(|(pool, (counts, ploidy))| {
            let depth = f64::from(Some(site::depth(counts)).filter(|&depth| depth > 0)?);
            let frequency = f64::from(site::support(counts, candidate.allele)) / depth;
            let genotype = match *ploidy {
                Copies::Counted(ploidy) => {
                    let nearest = (frequency * f64::from(ploidy)).round() as u32;
                    Some(Genotype {
                        copies: copies.as_ref().map_or(nearest, |copies| copies[pool]),
                        confidence: None,
                    })
                }
                Copies::Continuous(_) => None,
            };
            Some(Estimate { frequency, interval: wilson_interval(frequency, depth), genotype })
        });
        Some(Verdict { quality, filter, pools: pools.collect() })
    }
}

fn wilson_interval(share: f64, depth: f64) -> [f64; 2] {
    let extra = 1.96_f64.powi(2);
    let half = (extra * (depth * share * (1.0 - share) + extra / 4.0)).sqrt();
    [-half, half].map(|side| ((depth * share + extra / 2.0 + side) / (depth + extra)).clamp(0.0, 1.0))
}

/// The share of an allele's reads on its commoner strand, and the logarithm of Fisher's two-sided
/// p-value for the allele and the reference having the same strands.
fn strand_bias(counts: &[Count], alleles: [u8; 2]) -> (f64, f64) {
    let [[a, b], [c, d]] = alleles.map(|allele| site::forward_and_reverse(counts, allele).map(u64::from));
    let smaller_tail = tails::fisher([[a, b], [c, d]]).min(tails::fisher([[b, a], [d, c]]));
    (c.max(d) as f64 / (c + d).max(1) as f64, (smaller_tail + 2_f64.ln()).min(0.0))
}

/// Parses an option that is a probability or a share.
pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or("expected a number from 0 to 1")
}

/// An option group with its defaults, changed by `arguments`.
#[cfg(test)]
fn options<T: clap::Args>(arguments: &[&str]) -> T {
    let command = T::augment_args(clap::Command::new("test").no_binary_name(true));
    T::from_arg_matches(&command.get_matches_from(arguments)).unwrap()
}
