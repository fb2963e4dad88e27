//! Learns a model from a sample of the input.

use ngs_core::pipeline;

use super::{
    Model,
    errors::{ErrorCounts, ErrorRates},
    evidence::{Evidence, Grids, paired_rate},
    fit::{self, Example},
    population::{Copies, Population},
    priors::{DepthModel, Priors},
};
use crate::site::{self, Candidate, Change, Reason, Site, Strand};

/// Spreads of the individuals' amounts of DNA, as coefficients of variation, to choose from.
const IMBALANCES: [f64; 4] = [0.2, 0.35, 0.55, 0.85];
/// Bounds the work of choosing, in alleles times pools.
const IMBALANCE_EFFORT: usize = 1500;
/// Rounds of EM before and after the imbalance is chosen. How much pools differ converges slowly.
const ROUNDS: [usize; 2] = [6, 24];
const ALLELES_PER_TASK: usize = 128;

/// What training looks at.
pub struct Sample<'a> {
    /// Sites that stood out, and probes.
    pub sites: Vec<&'a Site>,
    pub errors: &'a ErrorCounts,
    /// The covered positions that it was drawn from.
    pub positions: f64,
    pub pool_names: &'a [String],
    pub karyotypes: &'a [Vec<Copies>],
    /// Whether depth is even enough to reveal collapsed copies.
    pub is_shotgun: bool,
}

type Allele<'a> = (&'a Site, &'a Candidate);

pub fn train(sample: &Sample<'_>, threads: usize) -> Model {
    let alleles =
        sample.sites.iter().flat_map(|&site| site.candidates.iter().map(move |candidate| (site, candidate)));
    let alleles: Vec<Allele<'_>> =
        alleles.filter(|(_, candidate)| candidate.reason != Reason::Given { is_seen: false }).collect();
    let mut model = Model {
        errors: ErrorRates::fit(sample.errors, sample.pool_names),
        priors: Priors::usual(sample.is_shotgun.then(|| depth_model(&alleles, sample.karyotypes)).flatten()),
        imbalance: IMBALANCES[1],
        mate_stutter: 0.3,
        chromosomes: Copies::total(&sample.karyotypes[0]),
    };
    let mut examples = weigh(&model, &alleles, sample.karyotypes, threads);
    fit::improve(&mut model.priors, &examples, sample.positions, ROUNDS[0], threads);

    let real: Vec<f64> = examples.iter().map(|example| chance_of_variant(&model.priors, example)).collect();
    model.mate_stutter = mate_stutter(&alleles, &real);
    model.imbalance = imbalance(&model, &alleles, &real, sample.karyotypes, threads);
    examples = weigh(&model, &alleles, sample.karyotypes, threads);
    fit::improve(&mut model.priors, &examples, sample.positions, ROUNDS[1], threads);
    model
}

fn weight(candidate: &Candidate) -> f64 {
    if let Reason::Probe(weight) = candidate.reason { weight.into() } else { 1.0 }
}

fn chance_of_variant(priors: &Priors, example: &Example) -> f64 {
    let posterior =
        priors.posterior(&example.traits, &example.likelihoods, &priors.spectrum(&example.neutral));
    posterior.variant / posterior.total()
}

fn weigh(model: &Model, alleles: &[Allele<'_>], karyotypes: &[Vec<Copies>], threads: usize) -> Vec<Example> {
    let populations: Vec<_> =
        karyotypes.iter().map(|copies| Population::new(copies, model.imbalance)).collect();
    let grids = Grids::default();
    let example = |&(site, candidate): &Allele<'_>| {
        let population = &populations[site.karyotype];
        let evidence = Evidence::new(site, candidate, &model.errors, model.mate_stutter);
        Example {
            weight: weight(candidate),
            traits: model.priors.traits(site, candidate, population.chromosomes),
            likelihoods: evidence.weigh(population, &grids).0,
            neutral: population.neutral,
        }
    };
    let tasks = pipeline::map(threads, alleles.chunks(ALLELES_PER_TASK), |task| {
        task.iter().map(example).collect::<Vec<_>>()
    });
    tasks.into_iter().flatten().collect()
}

/// The median and spread of depth where the reads are, from the probes of substitutions.
fn depth_model(alleles: &[Allele<'_>], karyotypes: &[Vec<Copies>]) -> Option<DepthModel> {
    let is_probe = |candidate: &Candidate| {
        matches!((candidate.reason, &candidate.change), (Reason::Probe(_), Change::Base(_)))
    };
    let probes = alleles.iter().filter(|(_, candidate)| is_probe(candidate)).map(|(site, candidate)| {
        let depth = f64::from(site::depth(&site.counts));
        (((depth + 0.5) / Copies::total(&karyotypes[site.karyotype])).ln(), depth * weight(candidate))
    });
    let mut probes: Vec<(f64, f64)> = probes.collect();
    let median = weighted_median(&mut probes)?;
    probes.iter_mut().for_each(|probe| probe.0 = (probe.0 - median).abs());
    Some(DepthModel { median, deviation: (1.48 * weighted_median(&mut probes)?).max(0.04) })
}

fn weighted_median(values: &mut [(f64, f64)]) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = values.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    middle.map(|(value, _)| *value)
}

/// How often both mates show a false indel, beside single reads: near 1 if PCR made the error.
fn mate_stutter(alleles: &[Allele<'_>], real: &[f64]) -> f64 {
    let (mut seen, mut expected) = (1.0, 2.0);
    for ((site, candidate), _) in alleles.iter().zip(real).filter(|(_, real)| **real < 0.1) {
        if matches!(&candidate.change, Change::Indel(indel) if indel.is_in_repeat()) {
            let paired = site.counts.iter().filter(|count| count.class.strand() == Strand::Both);
            let paired = f64::from(paired.map(|count| count.fragments).sum::<u32>());
            let (slips, by_chance) =
                (paired * site.single_read_share(candidate.allele), paired_rate(site, candidate.allele, 0.0));
            seen += f64::from(site::by_strand(&site.counts, candidate.allele)[Strand::Both as usize])
                - slips * by_chance;
            expected += slips * (1.0 - by_chance);
        }
    }
    (seen / expected).clamp(0.03, 1.0)
}

/// The imbalance under which the surest substitutions are most likely.
fn imbalance(
    model: &Model,
    alleles: &[Allele<'_>],
    real: &[f64],
    karyotypes: &[Vec<Copies>],
    threads: usize,
) -> f64 {
    let sure = alleles
        .iter()
        .zip(real)
        .filter(|((_, candidate), real)| **real > 0.9 && matches!(candidate.change, Change::Base(_)));
    let sure: Vec<_> = sure.map(|(allele, _)| *allele).collect();
    let stride = (sure.len() * karyotypes[0].len()).div_ceil(IMBALANCE_EFFORT).max(1);
    let sure: Vec<_> = sure.into_iter().step_by(stride).collect();
    let scores = pipeline::map(threads, IMBALANCES, |imbalance| {
        let examples = weigh(&Model { imbalance, ..model.clone() }, &sure, karyotypes, 1);
        let each = examples.iter().map(|Example { traits, likelihoods, neutral, .. }| {
            model.priors.posterior(traits, likelihoods, &model.priors.spectrum(neutral)).total().ln()
                + likelihoods.scale
        });
        (each.sum::<f64>() - 4.0 * (imbalance / IMBALANCES[1]).ln().powi(2), imbalance)
    });
    scores.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(IMBALANCES[1], |(_, imbalance)| imbalance)
}
