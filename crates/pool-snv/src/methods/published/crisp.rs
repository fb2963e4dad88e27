//! CRISP (Bansal 2010), as its program runs by default: a rare allele must differ between pools
//! more than errors would, and then a frequency fitted by EM must beat "all reference".

use clap::Args;
use ngs_core::seed;
use rand::RngExt;
use statrs::{
    distribution::{ChiSquared, ContinuousCDF},
    function::{factorial::ln_factorial, harmonic::harmonic},
};

use super::{
    Outcome, Test,
    copies::{CopyLikelihoods, Masses},
    share, tails,
};
use crate::{
    methods::Filter,
    model::population::Copies,
    site::{self, Candidate, Change, Class, Site, Strand},
};

/// A pool must have one of these numbers of reads, with its estimated count of chromosomes.
const LEAST_SUPPORT: [(u32, f64); 2] = [(4, 0.2), (3, 0.4)];
/// If the estimated counts add up to at most this a pool, homogeneity must have this p-value.
const RARE: [(f64, f64); 2] = [(0.25, 1e-3), (0.5, 1e-2)];
/// The same for an indel in a repeat of this many units, below this frequency.
const REPEATS: [(usize, f64); 2] = [(4, 0.05), (8, 0.1)];
/// How much better an allele on one strand only may fit: for a weak call, and for a strong one.
const ONE_STRAND_ODDS: [f64; 2] = [2.1e3, 2.6e5];
const STRONG_QUALITY: f64 = 50.0;
const GAP_ERROR: f64 = 0.005;
/// Permutations stop once this many were as uneven as the data.
const ENOUGH_AS_UNEVEN: u32 = 10;
/// With this many reads of the allele a pool, the chi-squared limit replaces permutations.
const MANY_READS: usize = 25;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of --method crisp")]
pub struct Crisp {
    /// Least QUAL of a call
    #[arg(long, value_name = "Q", default_value_t = 20, hide_short_help = true)]
    crisp_min_qual: u16,

    /// The prior of an allele is this times the harmonic number of all the chromosomes
    #[arg(long, value_name = "P", default_value_t = 1e-3, value_parser = share, hide_short_help = true)]
    crisp_heterozygosity: f64,

    /// Most permutations in the test that pools differ
    #[arg(long, value_name = "N", default_value_t = 20_000, hide_short_help = true)]
    crisp_permutations: u32,

    #[arg(skip)]
    seed: u64,
}

/// For each strand class, each pool's reads of the allele and its depth.
type Table = [Vec<(u32, u32)>; 3];

fn table(site: &Site, allele: u8) -> Table {
    let cell = |counts, strand: usize| {
        let [reference, reads] =
            [site.reference, allele].map(|allele| site::by_strand(counts, allele)[strand]);
        (reads, reads + reference)
    };
    std::array::from_fn(|strand| site.pools().map(|counts| cell(counts, strand)).collect())
}

impl Crisp {
    pub fn seeded(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether the allele's reads are spread over the pools more unevenly than by chance, at `level`.
    fn pools_differ(&self, table: &Table, level: f64, position: usize) -> bool {
        let pools = table[0].len();
        let (mut seen, mut expected) = (vec![0; pools], vec![0.0; pools]);
        for cells in table {
            let (reads, depth) = cells.iter().fold((0, 0), |sum, cell| (sum.0 + cell.0, sum.1 + cell.1));
            for (pool, cell) in cells.iter().enumerate() {
                seen[pool] += cell.0;
                expected[pool] += f64::from(reads) * f64::from(cell.1) / f64::from(depth.max(1));
            }
        }
        if seen.iter().sum::<u32>() as usize >= MANY_READS * pools {
            let each = seen
                .iter()
                .zip(&expected)
                .map(|(&seen, expected)| (f64::from(seen) - expected).powi(2) / expected.max(1e-9));
            return ChiSquared::new(pools as f64 - 1.0).is_ok_and(|chi| chi.sf(each.sum()) < level);
        }
        // Unevenness is the negative logarithm of a table's chance, but for a constant.
        let logs: Vec<f64> = expected.iter().map(|expected| expected.max(1e-9).ln()).collect();
        let of_pool = |pool: usize, count: u32| ln_factorial(count.into()) - f64::from(count) * logs[pool];
        let observed = seen.iter().enumerate().map(|(pool, &count)| of_pool(pool, count)).sum::<f64>() - 1e-9;
        let strands = table.each_ref().map(|cells| {
            let reads: u32 = cells.iter().map(|cell| cell.0).sum();
            let owners =
                cells.iter().zip(0..).flat_map(|(cell, pool)| std::iter::repeat_n(pool, cell.1 as usize));
            (reads, if reads > 0 { owners.collect() } else { Vec::<u16>::new() })
        });
        let (mut rng, mut drawn) = (seed::rng(self.seed, "crisp", position as u64), Vec::new());
        let rounds = self.crisp_permutations.min((f64::from(ENOUGH_AS_UNEVEN) / level) as u32);
        let mut as_uneven = 0;
        seen.fill(0);
        (0..rounds).all(|_| {
            for (reads, owners) in &strands {
                let draw = |_| usize::from(owners[rng.random_range(0..owners.len() as u32) as usize]);
                drawn.extend((0..*reads).map(draw));
            }
            drawn.iter().for_each(|&pool| seen[pool] += 1);
            let each = drawn.drain(..).map(|pool| of_pool(pool, std::mem::take(&mut seen[pool])));
            as_uneven += u32::from(each.sum::<f64>() >= observed);
            f64::from(as_uneven) < level * f64::from(rounds)
        })
    }

    /// Whether the counts alone make the allele worth fitting.
    fn passes_gate(&self, site: &Site, candidate: &Candidate, ploidies: &[Copies]) -> bool {
        let pools = site.pools().zip(ploidies).map(|(counts, ploidy)| {
            let reads = site::support(counts, candidate.allele);
            (reads, f64::from(ploidy.steps()) * f64::from(reads) / f64::from(site::depth(counts).max(1)))
        });
        if !pools
            .clone()
            .any(|(reads, copies)| LEAST_SUPPORT.iter().any(|least| reads >= least.0 && copies >= least.1))
        {
            return false;
        }
        let copies: f64 = pools.map(|(_, copies)| copies).sum();
        let frequency = copies / Copies::total(ploidies);
        let units = if let Change::Indel(indel) = &candidate.change { indel.run / indel.unit } else { 0 };
        let slips = REPEATS.iter().any(|repeat| units >= repeat.0 && frequency < repeat.1);
        let rare = RARE.iter().find(|rare| copies <= rare.0 * ploidies.len() as f64).map(|rare| rare.1);
        let level = slips.then_some(RARE[0].1).or(rare).filter(|_| ploidies.len() > 1);
        level.is_none_or(|level| self.pools_differ(&table(site, candidate.allele), level, site.position))
    }
}

/// Fits the population frequency. Gives the log odds against zero, and each pool's likeliest count.
fn fit(mut pools: Vec<CopyLikelihoods>, mut frequency: f64) -> (f64, Vec<u32>) {
    let chromosomes = pools.iter().map(|pool| pool.ploidy).sum::<usize>() as f64;
    let (mut odds, mut joint) = (f64::NEG_INFINITY, Masses::default());
    for _ in 0..30 {
        let (mut next_odds, mut expected) = (0.0, 0.0);
        for pool in &mut pools {
            pool.times_binomial(frequency, &mut joint);
            let (total, mean) = joint.total_and_mean();
            next_odds += total;
            expected += mean;
        }
        frequency = (expected / chromosomes).clamp(1e-9, 1.0 - 1e-9);
        if next_odds - std::mem::replace(&mut odds, next_odds) < 1e-3 {
            break;
        }
    }
    (odds, pools.iter().map(|pool| pool.mode as u32).collect())
}

impl Test for Crisp {
    fn test(&self, site: &Site, candidate: &Candidate, ploidies: &[Copies]) -> Outcome {
        if !self.passes_gate(site, candidate, ploidies) {
            return Outcome::new(0.0, false);
        }
        let error = |class: Class| {
            let error =
                if matches!(candidate.change, Change::Base(_)) { class.stated_error() } else { GAP_ERROR };
            (error, 1.0 - error)
        };
        let alleles = [site.reference, candidate.allele];
        let observed = f64::from(site::support(&site.counts, candidate.allele))
            / (f64::from(site::depth(&site.counts)) + 0.5);
        // Reads of other strands are left out, which is to say that they are all reference.
        let fit_on = |strand: Option<Strand>| {
            let pools = site.pools().zip(ploidies).map(|(counts, ploidy)| {
                let on_strand =
                    counts.iter().filter(|count| strand.is_none_or(|strand| count.class.strand() == strand));
                CopyLikelihoods::new(on_strand, alleles, ploidy.steps(), error)
            });
            fit(pools.collect(), observed)
        };
        let (odds, copies) = fit_on(None);
        let prior = (self.crisp_heterozygosity * harmonic(Copies::total(ploidies) as u64)).min(0.5);
        let log_chance = -tails::log_sum([0.0, odds + (prior / (1.0 - prior)).ln()].into_iter());
        let outcome = Outcome { copies: Some(copies), ..Outcome::new(log_chance, true) };
        let allowed = ONE_STRAND_ODDS[usize::from(outcome.quality >= STRONG_QUALITY)];
        outcome.confident_at(self.crisp_min_qual.into()).unless(Filter::StrandBias, || {
            [Strand::Forward, Strand::Reverse]
                .iter()
                .any(|&strand| (fit_on(Some(strand)).0 - odds).exp() / 2.0 >= allowed)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{methods::published::options, site::examples::site};

    #[test]
    fn permutations_find_the_exact_p_value() {
        // Six reads all in one of four equal pools: 4 × (1/4)^6 = 0.00098.
        let site = site(32, &[[47, 47, 3, 3], [50, 50, 0, 0], [50, 50, 0, 0], [50, 50, 0, 0]]);
        let differ = |level| options::<Crisp>(&[]).pools_differ(&table(&site, 1), level, 0);
        assert!(differ(0.005) && !differ(0.0003));
    }

    #[test]
    fn the_odds_are_those_of_the_best_frequency() {
        let site = site(22, &[[0, 0, 2, 2], [50, 50, 0, 0]]);
        let outcome = options::<Crisp>(&[]).test(&site, &site.candidates[0], &[Copies::Counted(1); 2]);
        // One haploid pool has it and one does not: the odds are ((1 - e) / e)^4 × 1/2 × 1/2,
        // and those of the prior 0.0015 / 0.9985.
        assert!((outcome.quality - 53.64).abs() < 0.01, "{outcome:?}");
        assert_eq!(outcome.copies, Some(vec![1, 0]));
    }
}
