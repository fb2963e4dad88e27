//! The default method: the posterior probability of an allele against every kind of error.

use ngs_core::phred;

use super::{Filter, Method, Verdict};
use crate::{
    model::{
        Model, estimate,
        evidence::{ARTEFACTS, Artefact, Branch, Evidence, Grids},
        population::{Copies, Population, Spectrum},
        priors::Posterior,
    },
    site::{self, Candidate, Change, Site},
};

/// Beyond this, what the model leaves out matters more than what it computes.
const HIGHEST_QUALITY: f64 = 100.0;
/// Reads fix a haplotype but not how it is split into alleles. Where aligners have a choice, this is
/// roughly the chance that they split it otherwise than its history did.
const MISSPELLED: f64 = 0.05;
/// An allele that fails is still listed if it has this chance of being real.
const LISTED_CHANCE: f64 = 0.2;

pub struct Joint {
    model: Model,
    /// For each karyotype, with the weights of its spectrum.
    populations: Vec<(Population, Spectrum)>,
    grids: Grids,
    min_quality: f64,
}

impl Joint {
    pub fn new(model: Model, karyotypes: &[Vec<Copies>], min_quality: f64) -> Self {
        let populations = karyotypes.iter().map(|copies| {
            let population = Population::new(copies, model.imbalance);
            let spectrum = model.priors.spectrum(&population.neutral);
            (population, spectrum)
        });
        Self { populations: populations.collect(), model, grids: Grids::default(), min_quality }
    }

    fn estimates(
        &self,
        site: &Site,
        evidence: &Evidence,
        branch: &Branch,
        passes: bool,
    ) -> Vec<Option<super::Estimate>> {
        let (population, spectrum) = &self.populations[site.karyotype];
        let (frequencies, mut terms) = (population.posterior(&branch.joint, spectrum), Vec::new());
        let each = population.pools.iter().enumerate().map(|(pool, levels)| {
            let has_reads = site::depth(site.pool(pool)) > 0;
            if !has_reads && (!passes || matches!(levels.copies, Copies::Continuous(_) | Copies::Counted(0)))
            {
                return None;
            }
            terms.clear();
            evidence.push_pool_terms(pool, branch.rate, &mut terms);
            Some(match levels.copies {
                Copies::Continuous(_) => estimate::continuous(&terms, branch.peaks[pool]),
                Copies::Counted(_) => {
                    let curve = branch.curve(pool);
                    let priors = frequencies.given_others(levels, curve, passes);
                    let estimate = estimate::counted(levels, &priors, curve, &terms, self.model.imbalance);
                    // The other pools bound the frequency of one without reads, but give it no genotype.
                    super::Estimate { genotype: estimate.genotype.filter(|_| has_reads), ..estimate }
                }
            })
        });
        each.collect()
    }
}

/// Names the likeliest explanation other than a real allele.
fn likeliest_error(posterior: &Posterior, misspelled: f64, change: &Change) -> Filter {
    let shared = if matches!(change, Change::Indel(indel) if indel.is_in_repeat()) {
        Filter::Stutter
    } else {
        Filter::SharedError
    };
    let artefacts = ARTEFACTS.iter().zip(posterior.artefacts).map(|(artefact, mass)| match artefact {
        Artefact::Strand(_) | Artefact::LowQuality(_) => (Filter::StrandBias, mass),
        Artefact::SuspectOnStrand(_) | Artefact::Suspect => (Filter::Misaligned, mass),
    });
    let (ordinary, raised) = posterior.background.split_at(2);
    let others = [
        (shared, raised.iter().sum()),
        (Filter::Paralog, posterior.paralog),
        (Filter::Misaligned, misspelled),
        (Filter::LowQual, ordinary.iter().sum()),
    ];
    artefacts.chain(others).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Filter::LowQual, |(filter, _)| filter)
}

impl Method for Joint {
    fn judge(&self, site: &Site, candidate: &Candidate) -> Option<Verdict> {
        let (population, spectrum) = &self.populations[site.karyotype];
        let evidence = Evidence::new(site, candidate, &self.model.errors, self.model.mate_stutter);
        let (likelihoods, branches) = evidence.weigh(population, &self.grids);
        let traits = self.model.priors.traits(site, candidate, population.chromosomes);
        let posterior = self.model.priors.posterior(&traits, &likelihoods, spectrum);

        let misspelled = if candidate.is_respellable { MISSPELLED * posterior.variant } else { 0.0 };
        let quality =
            phred::from_error((posterior.against() + misspelled) / posterior.total()).min(HIGHEST_QUALITY);
        let passes = quality >= self.min_quality;
        let beats_ordinary_errors = posterior.variant > likelihoods.background[0];
        let is_listed = beats_ordinary_errors || posterior.variant >= LISTED_CHANCE * posterior.total();
        (passes || is_listed || candidate.reason.is_given()).then(|| Verdict {
            quality,
            filter: (!passes).then(|| likeliest_error(&posterior, misspelled, &candidate.change)),
            pools: self.estimates(site, &evidence, &branches[posterior.best_branch], passes),
        })
    }
}
