//! How probable the reads at a site are under each explanation of an allele.

use std::ops::Range;

use super::{
    curve::{self, Grid, Peak, Term},
    errors::ErrorRates,
    kinds::TROUBLING_RUNS,
    population::{Joint, Population, Spectrum},
};
use crate::site::{self, Candidate, Change, Class, Site, Strand};

/// Rates at which a site may show the allele in error, on top of the ordinary rate.
pub const RATES: [f64; 14] =
    [0.0, 2.5e-4, 5e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016, 0.032, 0.064, 0.12, 0.22, 0.38, 0.65];
/// The relative spread of the real rates that each of those stands for.
const RATE_SPREAD: f64 = 0.3;
/// How often an artefact has each of those rates.
const ARTEFACT_RATES: [f64; RATES.len()] =
    [0.0, 0.0, 0.0, 0.0, 0.06, 0.1, 0.14, 0.16, 0.16, 0.15, 0.12, 0.07, 0.03, 0.01];
/// Shares of the reads that a collapsed copy may bring, and how often; one whole copy brings half.
const PARALOG_SHARES: [(f64, f64); 11] = [
    (0.04, 0.04),
    (0.08, 0.05),
    (0.13, 0.06),
    (0.19, 0.07),
    (0.26, 0.08),
    (0.34, 0.13),
    (0.42, 0.17),
    (0.5, 0.25),
    (0.58, 0.06),
    (0.67, 0.06),
    (0.78, 0.03),
];
/// The least chance that a read of the allele shows something else, as mapping errors ensure.
const LEAST_MISS: [f32; 2] = [0.002, 0.01];
/// An artefact can be told from an allele only if this share of the reads is outside its reach.
const LEAST_CONTROL: f32 = 0.05;

/// Errors that afflict only some of the reads at a site, alike in all pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Artefact {
    Strand(Strand),
    LowQuality(Strand),
    SuspectOnStrand(Strand),
    Suspect,
}

pub const ARTEFACTS: [Artefact; 7] = [
    Artefact::Strand(Strand::Forward),
    Artefact::Strand(Strand::Reverse),
    Artefact::LowQuality(Strand::Forward),
    Artefact::LowQuality(Strand::Reverse),
    Artefact::SuspectOnStrand(Strand::Forward),
    Artefact::SuspectOnStrand(Strand::Reverse),
    Artefact::Suspect,
];

impl Artefact {
    fn afflicts(self, class: Class) -> bool {
        match self {
            Self::Strand(strand) => class.strand() == strand,
            Self::LowQuality(strand) => class.strand() == strand && class.is_low_quality(),
            Self::SuspectOnStrand(strand) => class.strand() == strand && class.is_suspect(),
            Self::Suspect => class.is_suspect(),
        }
    }
}

/// The likelihood of each explanation, all in one arbitrary unit.
#[derive(Clone, Debug)]
pub struct Likelihoods {
    /// No allele, and errors at each of [`RATES`] in every pool and on both strands.
    pub background: [f64; RATES.len()],
    pub artefacts: [f64; ARTEFACTS.len()],
    /// The same share in every pool; depth is not yet considered.
    pub paralog: f64,
    /// A real allele, over a range of background rates.
    pub variant: Vec<(Range<usize>, Spectrum)>,
    /// The logarithm of the unit.
    pub scale: f64,
}

/// The pools' likelihoods for a real allele over one background rate.
pub struct Branch {
    pub rate: f32,
    pub peaks: Vec<Peak>,
    curves: Vec<f32>,
    ends: Vec<usize>,
    pub joint: Joint,
}

impl Branch {
    /// The likelihood of each level of one pool.
    pub fn curve(&self, pool: usize) -> &[f32] {
        &self.curves[self.ends[pool]..self.ends[pool + 1]]
    }
}

/// The grids that every site shares.
#[derive(Debug)]
pub struct Grids {
    rates: Grid,
    paralog: Grid,
}

impl Default for Grids {
    fn default() -> Self {
        Self {
            rates: Grid::new(RATES.map(|rate| (rate, (RATE_SPREAD * rate * (1.0 - rate)).powi(2)))),
            paralog: Grid::new(PARALOG_SHARES.map(|(share, _)| (share, (0.3 * share).min(0.04).powi(2)))),
        }
    }
}

/// Fragments of the allele that have one chance of being errors.
#[derive(Clone, Copy)]
struct Support {
    class: Class,
    count: f32,
    error: f32,
}

/// One pool's fragments that show anything but the allele, of high and of low quality.
#[derive(Clone, Copy, Default)]
struct Rest {
    counts: [f32; 2],
    /// Those that both mates saw.
    paired: f32,
}

/// How often agreeing mates show a false indel, beside single reads: `shared` of the slips are the
/// template's, and the rest coincide by chance.
pub fn paired_rate(site: &Site, allele: u8, shared: f64) -> f64 {
    let share = site.single_read_share(allele);
    shared + (1.0 - shared) * (share / (share.powi(2) + (1.0 - share).powi(2))).min(1.0)
}

/// The reads at a site, as for or against one allele.
pub struct Evidence {
    support: Vec<Support>,
    /// Where each pool's support ends, after a leading zero.
    ends: Vec<usize>,
    rests: Vec<Rest>,
    /// The same over all pools, for the classes that have any.
    rest_by_class: Vec<(Class, f32)>,
    is_indel: bool,
    /// Whether a high background is likely enough to try every rate of it beneath an allele.
    is_slippery: bool,
    /// The background's rate in agreeing mates over its rate in single reads.
    paired_rate: f32,
}

impl Evidence {
    /// `mate_stutter` is the share of slippage that both mates of a fragment show.
    pub fn new(site: &Site, candidate: &Candidate, errors: &ErrorRates, mate_stutter: f64) -> Self {
        let context = [site.context[1], site.context[2], site.context[3]];
        let gap_error = match &candidate.change {
            Change::Indel(indel) => Some(errors.indel(indel) as f32),
            Change::Base(_) => None,
        };
        let mut evidence = Self {
            support: Vec::with_capacity(32),
            ends: vec![0],
            rests: Vec::with_capacity(site.ends.len()),
            rest_by_class: Vec::new(),
            is_indel: gap_error.is_some(),
            is_slippery: gap_error.is_some() || candidate.run_beside >= TROUBLING_RUNS[1],
            paired_rate: if gap_error.is_some() {
                paired_rate(site, candidate.allele, mate_stutter) as f32
            } else {
                1.0
            },
        };
        let mut by_class = [0.0; Class::COUNT];
        for (pool, counts) in site.pools().enumerate() {
            let mut rest = Rest::default();
            for &site::Count { allele, class, fragments } in counts {
                let count = fragments as f32;
                if allele == candidate.allele {
                    let error = match gap_error {
                        Some(error) => error * evidence.exposure(class),
                        None => errors.substitution(pool, class, context, allele),
                    };
                    evidence.support.push(Support { class, count, error });
                } else {
                    rest.counts[usize::from(class.quality() < 20)] += count;
                    rest.paired += if class.strand() == Strand::Both { count } else { 0.0 };
                    by_class[class.index()] += count;
                }
            }
            evidence.rests.push(rest);
            evidence.ends.push(evidence.support.len());
        }
        evidence.rest_by_class.extend(Class::all().zip(by_class).filter(|(_, count)| *count > 0.0));
        evidence
    }

    fn exposure(&self, class: Class) -> f32 {
        if class.strand() == Strand::Both { self.paired_rate } else { 1.0 }
    }

    /// The chance that a read of the allele shows something else, by high and low quality.
    fn misses(&self, rate: f32) -> [f32; 2] {
        let least = LEAST_MISS[usize::from(self.is_indel)] + rate;
        [least, least + 0.03]
    }

    /// Appends one pool's terms for the allele's share, over a background `rate`.
    pub fn push_pool_terms(&self, pool: usize, rate: f32, terms: &mut Vec<Term>) {
        let misses = self.misses(rate.min(0.25));
        for support in &self.support[self.ends[pool]..self.ends[pool + 1]] {
            let error = support.error + rate * self.exposure(support.class) * (1.0 - support.error);
            terms.push(Term { count: support.count, slope: (1.0 - misses[0]) / error - 1.0 });
        }
        let rest = &self.rests[pool];
        let total = (rest.counts[0] + rest.counts[1]).max(1.0);
        let lost = rate * (1.0 - rest.paired / total * (1.0 - self.paired_rate));
        for (&count, miss) in rest.counts.iter().zip(misses).filter(|(count, _)| **count > 0.0) {
            terms.push(Term { count, slope: miss / (1.0 - lost) - 1.0 });
        }
    }

    /// The terms for an extra rate of error, to which each class is exposed as `exposure` says.
    fn error_terms(&self, exposure: impl Fn(Class) -> f32, terms: &mut Vec<Term>) {
        terms.clear();
        for support in &self.support {
            let exposure = exposure(support.class);
            if exposure > 0.0 {
                terms.push(Term { count: support.count, slope: exposure * (1.0 / support.error - 1.0) });
            }
        }
        let [mut single, mut paired] = [Term { count: 0.0, slope: 0.0 }; 2];
        for &(class, count) in &self.rest_by_class {
            let (term, exposure) =
                (if class.strand() == Strand::Both { &mut paired } else { &mut single }, exposure(class));
            if exposure > 0.0 {
                *term = Term { count: term.count + count, slope: -0.999 * exposure };
            }
        }
        terms.extend([single, paired].into_iter().filter(|term| term.count > 0.0));
    }

    fn branch(&self, population: &Population, rate: f32, offset: f64, terms: &mut Vec<Term>) -> Branch {
        let pools = population.pools.len();
        let size = population.pools.iter().map(|levels| levels.ranges.len()).sum();
        let (mut peaks, mut curves, mut ends) = (Vec::with_capacity(pools), vec![0.0; size], vec![0]);
        for (pool, levels) in population.pools.iter().enumerate() {
            terms.clear();
            if levels.copies.steps() > 0 {
                self.push_pool_terms(pool, rate, terms);
            }
            peaks.push(curve::evaluate(terms, &levels.grid, &mut curves[ends[pool]..]));
            ends.push(ends[pool] + levels.ranges.len());
        }
        let mut joint = population.combine(ends.windows(2).map(|ends| &curves[ends[0]..ends[1]]));
        joint.scale += offset + peaks.iter().map(|peak| peak.height).sum::<f64>();
        Branch { rate, peaks, curves, ends, joint }
    }

    /// The background rates worth trying beneath a real allele, each with the rates it stands for.
    fn backgrounds(&self, clean: &Branch, depth: f64, overall: f64) -> (Range<usize>, Range<usize>) {
        let below = |limit: f64| RATES.partition_point(|&rate| rate <= limit).max(1);
        if self.is_slippery {
            let noticeable = below(0.7 / depth);
            return (0..noticeable, noticeable..below(1.5 * overall + 6.0 / depth).min(RATES.len() - 1));
        }
        let mut shares: Vec<f64> = clean.peaks.iter().map(|peak| peak.share).collect();
        shares.sort_by(f64::total_cmp);
        let (usual, top) = (shares[(shares.len() - 1) / 2], shares[shares.len() - 1]);
        let level = below(1.4 * usual) - 1;
        if usual < 0.04 && usual < top / 2.0 && RATES[level] * depth >= 6.0 {
            (0..level, level..level + 1)
        } else {
            (0..below(top / 2.0), 0..0)
        }
    }

    /// Weighs every explanation. The branches match [`Likelihoods::variant`].
    pub fn weigh(&self, population: &Population, grids: &Grids) -> (Likelihoods, Vec<Branch>) {
        let mut terms = Vec::with_capacity(self.support.len() + 2 * self.rests.len());
        let mut relative = [0.0; RATES.len()];
        let dot = |values: &[f32], weights: &[f64]| {
            values.iter().zip(weights).map(|(&v, w)| f64::from(v) * w).sum::<f64>()
        };
        let total = |terms: &[Term]| terms.iter().map(|term| term.count).sum::<f32>();

        let mut shared = Vec::with_capacity(terms.capacity());
        self.error_terms(|class| self.exposure(class), &mut shared);
        let shared_peak = curve::evaluate(&shared, &grids.rates, &mut relative);
        let background = relative.map(f64::from);
        let depth = total(&shared).max(1.0);

        let artefacts = ARTEFACTS.map(|artefact| {
            self.error_terms(|class| artefact.afflicts(class).into(), &mut terms);
            if total(&terms) > (1.0 - LEAST_CONTROL) * depth {
                return (0.0, 0.0);
            }
            let peak = curve::evaluate(&terms, &grids.rates, &mut relative);
            (peak.height, dot(&relative, &ARTEFACT_RATES))
        });

        terms.clear();
        (0..self.rests.len()).for_each(|pool| self.push_pool_terms(pool, 0.0, &mut terms));
        let paralog_peak = curve::evaluate(&terms, &grids.paralog, &mut relative);
        let paralog = dot(&relative, &PARALOG_SHARES.map(|(_, weight)| weight));

        let clean = self.branch(population, 0.0, 0.0, &mut terms);
        let (like_clean, further) = self.backgrounds(&clean, depth.into(), shared_peak.share);
        let (mut ranges, mut branches) = (vec![like_clean], vec![clean]);
        for level in further {
            // The rate is known no better beneath an allele than without one.
            let effect = 1.0 + f64::from(depth) * RATE_SPREAD.powi(2) * RATES[level] * (1.0 - RATES[level]);
            let offset = curve::height(&shared, RATES[level]) - 0.5 * effect.ln();
            branches.push(self.branch(population, RATES[level] as f32, offset, &mut terms));
            ranges.push(level..level + 1);
        }

        let heights =
            branches.iter().map(|branch| branch.joint.scale).chain(artefacts.map(|(height, _)| height));
        let scale = heights.fold(shared_peak.height.max(paralog_peak.height), f64::max);
        let rescale = |height: f64| (height - scale).exp();
        let spectra = branches.iter().map(|branch| {
            let factor = rescale(branch.joint.scale);
            population.spectrum(&branch.joint).map(|band| band.map(|likelihood| likelihood * factor))
        });
        let background_factor = rescale(shared_peak.height);
        let likelihoods = Likelihoods {
            background: background.map(|likelihood| likelihood * background_factor),
            artefacts: artefacts.map(|(height, likelihood)| likelihood * rescale(height)),
            paralog: paralog * rescale(paralog_peak.height),
            variant: ranges.into_iter().zip(spectra).collect(),
            scale,
        };
        (likelihoods, branches)
    }
}
