//! How common each explanation of an allele is, and so how probable it is at one site.

use ngs_core::dna;
use serde::{Deserialize, Serialize};

use super::{
    evidence::{ARTEFACTS, Artefact, Likelihoods, RATES},
    kinds::Kind,
    population::{BANDS, KINSHIPS, Spectrum},
};
use crate::site::{self, Candidate, Change, Indel, Site, Strand};

/// The share of bases that vary, until it is learned.
pub const USUAL_DIVERSITY: f64 = 0.004;
pub const USUAL_KINSHIP: [f64; KINSHIPS] = [0.7, 0.15, 0.15];
pub const USUAL_SHARPNESS: [f64; 3] = [4.0, 2.0, 2.5];
/// How a slip is respelled depends much on the flanks.
const RESPELLED_SHARPNESS: f64 = 1.5;
pub const USUAL_PARALOGS: f64 = 0.02;
/// Upper edges of the bins of [`Candidate::linked_mismatches`].
const LINKAGE_EDGES: [f32; LINKAGES - 1] = [0.3, 0.8, 1.6];
pub const LINKAGES: usize = 4;
pub const USUAL_LINKAGE: [f64; LINKAGES] = [0.75, 0.15, 0.07, 0.03];
const PARALOG_LINKAGE: [f64; LINKAGES] = [0.05, 0.2, 0.35, 0.4];
/// What was read before an artefact: GG or not, times the wrong base itself or not.
pub const MOTIFS: usize = 4;
/// The usual chance of each family of artefact at an allele, in the order of [`family`].
pub const USUAL_ARTEFACTS: [f64; 4] = [1e-4, 1e-3, 2e-4, 2e-4];
/// An indel's chance of each artefact, beside its usual chance of being real.
const INDEL_ARTEFACTS: f64 = 0.03;

/// The spread of depth over positions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DepthModel {
    /// Of the logarithm of fragments per chromosome.
    pub median: f64,
    pub deviation: f64,
}

impl DepthModel {
    fn density(self, log_depth: f64) -> f64 {
        let (offset, wide) = (log_depth - self.median, 0.6_f64.max(2.0 * self.deviation));
        let usual = (-0.5 * (offset / self.deviation).powi(2)).exp() * 0.4 / self.deviation;
        0.96 * usual + 0.04 * 0.32 / wide / (1.0 + (offset / wide).powi(2))
    }

    /// How much better depth fits a collapsed copy than a real allele.
    ///
    /// METHOD: a copy adds its reads to the usual depth, while an allele takes a share of it. A copy
    /// is believed only where depth is in excess, since nothing else tells it from an allele that
    /// is equally common in every pool.
    fn paralog_odds(self, total: f64, without_allele: f64) -> f64 {
        let excess = (total.ln() - self.median) / self.deviation;
        self.density(without_allele.ln()) / self.density(total.ln()) * (2.0 * (excess - 2.0)).exp().min(1.0)
    }
}

/// Everything learned about how common the explanations are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Priors {
    /// The chance that an allele is real, by [`Kind`].
    pub variant: Vec<f64>,
    /// The median of a site's own error rate, by [`Kind`].
    pub background: Vec<f64>,
    /// The shape of that distribution, by [`Kind::family`]; higher is narrower.
    pub sharpness: [f64; 3],
    /// The excess of each band of frequency over neutral evolution.
    pub bands: [f64; BANDS],
    pub kinship: [f64; KINSHIPS],
    pub artefacts: [[f64; MOTIFS]; 4],
    /// Differences between collapsed copies, per real allele.
    pub paralogs: f64,
    /// The distribution of linked mismatches at real alleles.
    pub linkage: [f64; LINKAGES],
    /// None where depth says nothing about copies, as in amplicons.
    pub depth: Option<DepthModel>,
}

/// What the priors need to know of an allele.
#[derive(Clone, Debug)]
pub struct Traits {
    pub kind: Kind,
    /// Its chance beside that of the usual allele of its kind.
    pub rarity: f64,
    /// The kind whose errors it has.
    pub noise: Kind,
    /// Its median background beside that kind's.
    pub slippage: f64,
    /// On the forward and the reverse strand.
    pub motifs: [usize; 2],
    pub linkage: usize,
    paralog_odds: f64,
}

/// Unnormalised posterior probabilities of the explanations.
#[derive(Clone, Debug)]
pub struct Posterior {
    pub background: [f64; RATES.len()],
    pub artefacts: [f64; ARTEFACTS.len()],
    pub paralog: f64,
    pub variant: f64,
    /// The entry of [`Likelihoods::variant`] that contributes most.
    pub best_branch: usize,
}

impl Posterior {
    pub fn against(&self) -> f64 {
        self.background.iter().chain(&self.artefacts).sum::<f64>() + self.paralog
    }

    pub fn total(&self) -> f64 {
        (self.against() + self.variant).max(f64::MIN_POSITIVE)
    }
}

/// The row and column of [`Priors::artefacts`] for an artefact.
pub fn family(artefact: Artefact, motifs: [usize; 2]) -> (usize, usize) {
    let motif = |strand| motifs[usize::from(strand == Strand::Reverse)];
    match artefact {
        Artefact::Strand(strand) => (0, motif(strand)),
        Artefact::LowQuality(strand) => (1, motif(strand)),
        Artefact::SuspectOnStrand(strand) => (2, motif(strand)),
        Artefact::Suspect => (3, 0),
    }
}

fn motif(earlier: u8, previous: u8, wrong: u8) -> usize {
    2 * usize::from([earlier, previous] == [dna::code(b'G'); 2]) + usize::from(previous == wrong)
}

/// The probability of each of [`RATES`], with a tail that falls as the power `sharpness`.
///
/// METHOD: every repeat slips, so its rate is log-logistic around the median. Most other sites
/// add nothing to the ordinary rate, so theirs is a Lomax distribution, whose mode is zero.
pub fn background_weights(kind: Kind, median: f64, sharpness: f64) -> [f64; RATES.len()] {
    let power = |base: f64| base.sqrt().powi((2.0 * sharpness) as i32);
    let at_median = 2_f64.powf(1.0 / sharpness) - 1.0;
    let mut at_least = 1.0;
    std::array::from_fn(|level| {
        let beyond = RATES.get(level + 1).map_or(0.0, |&next| {
            let edge = (RATES[level].max(next / 2.0) * next).sqrt() / median;
            1.0 / if kind.is_repeat() { 1.0 + power(edge) } else { power(1.0 + at_median * edge) }
        });
        std::mem::replace(&mut at_least, beyond) - beyond
    })
}

impl Priors {
    /// What is believed before any training.
    pub fn usual(depth: Option<DepthModel>) -> Self {
        Self {
            variant: Kind::all().map(|kind| USUAL_DIVERSITY * kind.usual_variability()).collect(),
            background: Kind::all().map(Kind::usual_background).collect(),
            sharpness: USUAL_SHARPNESS,
            bands: [1.0; BANDS],
            kinship: USUAL_KINSHIP,
            artefacts: USUAL_ARTEFACTS.map(|chance| [chance; MOTIFS]),
            paralogs: USUAL_PARALOGS,
            linkage: USUAL_LINKAGE,
            depth,
        }
    }

    /// `chromosomes` is the total over the pools.
    pub fn traits(&self, site: &Site, candidate: &Candidate, chromosomes: f64) -> Traits {
        let (kind, rarity) = Kind::of(site, &candidate.change);
        let (noise, share) = kind.noise(candidate);
        let [far_left, left, _, right, far_right] = site.context;
        let (motifs, slippage) = match &candidate.change {
            Change::Base(base) => {
                ([motif(far_left, left, *base), motif(far_right ^ 3, right ^ 3, base ^ 3)], 1.0)
            }
            Change::Indel(indel) if kind.is_repeat() => {
                ([0; 2], self.slippage(site, indel) / self.background[kind.0])
            }
            Change::Indel(_) => ([0; 2], share * rarity.min(1.0).sqrt()),
        };
        let depth = f64::from(site::depth(&site.counts));
        let without_allele = depth - f64::from(site::support(&site.counts, candidate.allele));
        let odds = |model: DepthModel| {
            model.paralog_odds((depth + 0.5) / chromosomes, (without_allele + 0.5) / chromosomes)
        };
        let linkage = LINKAGE_EDGES.partition_point(|&edge| edge < candidate.linked_mismatches);
        Traits { kind, noise, rarity, slippage, motifs, linkage, paralog_odds: self.depth.map_or(0.0, odds) }
    }

    /// The median rate at which the other lengths of a repeat slip to that of `indel`.
    fn slippage(&self, site: &Site, indel: &Indel) -> f64 {
        let rate = |steps: isize| {
            let one = self.background[Kind::of_repeat(indel, steps > 0).0];
            one * (1.5 * one).clamp(0.05, 0.5).powi(steps.unsigned_abs() as i32 - 1)
        };
        let reference = f64::from(site::support(&site.counts, site.reference)) + 1.0;
        let (mut slipped, mut total) = (reference * rate(indel.steps()), reference);
        for other in &site.candidates {
            if let Change::Indel(length) = &other.change
                && length.bases[..length.unit] == indel.bases[..indel.unit]
                && length.steps() != indel.steps()
            {
                let fragments = f64::from(site::support(&site.counts, other.allele));
                slipped += fragments * rate(indel.steps() - length.steps());
                total += fragments;
            }
        }
        (slipped / total).max(1e-5)
    }

    /// The weight of each band and kinship, given each band's share under neutral evolution.
    pub fn spectrum(&self, neutral: &[f64; BANDS]) -> Spectrum {
        let total: f64 = neutral.iter().zip(self.bands).map(|(share, excess)| share * excess).sum();
        std::array::from_fn(|band| {
            self.kinship.map(|kinship| kinship * neutral[band] * self.bands[band] / total)
        })
    }

    pub fn chance_of_variant(&self, traits: &Traits) -> f64 {
        (self.variant[traits.kind.0] * traits.rarity).min(0.5)
    }

    fn sharpness_of(&self, traits: &Traits) -> f64 {
        match traits.noise.family() {
            Some(family) if traits.kind.is_probed() => self.sharpness[family],
            Some(_) => RESPELLED_SHARPNESS,
            None => USUAL_SHARPNESS[0],
        }
    }

    /// The chance of each background rate of errors.
    pub fn rates(&self, traits: &Traits) -> [f64; RATES.len()] {
        let median = self.background[traits.noise.0] * traits.slippage;
        background_weights(traits.noise, median, self.sharpness_of(traits))
    }

    /// `spectrum` comes from [`Self::spectrum`].
    pub fn posterior(&self, traits: &Traits, likelihoods: &Likelihoods, spectrum: &Spectrum) -> Posterior {
        self.posterior_at(&self.rates(traits), traits, likelihoods, spectrum)
    }

    /// The same, with [`Self::rates`] already worked out.
    pub fn posterior_at(
        &self,
        rates: &[f64; RATES.len()],
        traits: &Traits,
        likelihoods: &Likelihoods,
        spectrum: &Spectrum,
    ) -> Posterior {
        let (kind, chance) = (traits.kind, self.chance_of_variant(traits));
        let (mut variant, mut best) = (0.0, (0, 0.0));
        for (branch, (levels, likelihoods)) in likelihoods.variant.iter().enumerate() {
            let mass = chance * rates[levels.clone()].iter().sum::<f64>() * dot(likelihoods, spectrum);
            variant += mass;
            best = if mass > best.1 { (branch, mass) } else { best };
        }
        let artefact_chance = |artefact| {
            let (family, motif) = family(artefact, traits.motifs);
            if kind.is_substitution() {
                self.artefacts[family][motif]
            } else {
                INDEL_ARTEFACTS * USUAL_DIVERSITY * kind.usual_variability() * traits.rarity
            }
        };
        let linkage = PARALOG_LINKAGE[traits.linkage] / self.linkage[traits.linkage];
        Posterior {
            background: std::array::from_fn(|level| {
                (1.0 - chance) * rates[level] * likelihoods.background[level]
            }),
            artefacts: std::array::from_fn(|index| {
                artefact_chance(ARTEFACTS[index]) * likelihoods.artefacts[index]
            }),
            paralog: chance * self.paralogs * linkage * traits.paralog_odds * likelihoods.paralog,
            variant,
            best_branch: best.0,
        }
    }
}

pub fn dot(left: &Spectrum, right: &Spectrum) -> f64 {
    left.as_flattened().iter().zip(right.as_flattened()).map(|(left, right)| left * right).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn background_weights_are_a_distribution_around_the_median() {
        let weights = background_weights(Kind(Kind::COUNT - 1), 0.016, 3.0);
        assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert!(weights[7] > 0.45 && (weights[6] - weights[8]).abs() < 1e-9);
    }

    #[test]
    fn only_excess_depth_speaks_for_a_paralog() {
        let model = DepthModel { median: 10_f64.ln(), deviation: 0.1 };
        assert!(model.paralog_odds(20.0, 10.0) > 100.0);
        assert!(model.paralog_odds(10.0, 5.0) < 1e-3);
    }
}
