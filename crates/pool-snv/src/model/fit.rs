//! Fits the priors to a sample of alleles by expectation-maximisation.
//!
//! The sample holds every allele that stood out, and weighted probes of those that did not. Each
//! estimate is pulled towards its usual value, so that a small input changes little.

use ngs_core::pipeline;

use super::{
    evidence::{ARTEFACTS, Likelihoods, RATES},
    kinds::Kind,
    population::{BANDS, KINSHIPS, RARE_BANDS, Spectrum},
    priors::{
        LINKAGES, MOTIFS, Priors, Traits, USUAL_ARTEFACTS, USUAL_DIVERSITY, USUAL_KINSHIP, USUAL_LINKAGE,
        USUAL_PARALOGS, USUAL_SHARPNESS, background_weights, dot, family,
    },
};

/// An allele private to one pool must stay possible, however alike the pools usually are.
const LEAST_KINSHIP: f64 = 1e-3;
/// Above this, collapsed copies could pass for most of the alleles.
const MOST_PARALOGS: f64 = 0.1;
/// The shapes tried for each family of errors. A heavier tail of substitution errors would look like
/// the spectrum of rare alleles, and in one deep pool could be fitted in their place.
const SHARPNESSES: [&[f64]; 3] = [&[3.5, 5.0, 8.0], &[1.5, 2.0, 3.0, 5.0], &[1.5, 2.0, 2.5, 3.0, 4.0, 6.0]];
/// Medians are tried this many steps of √2 to each side of the usual one.
const MEDIAN_STEPS: i32 = 11;
const EXAMPLES_PER_TASK: usize = 256;

/// One allele of the sample.
pub struct Example {
    pub weight: f64,
    pub traits: Traits,
    pub likelihoods: Likelihoods,
    /// Each band's share under neutral evolution, for the ploidies of its contig.
    pub neutral: [f64; BANDS],
}

/// How many times something happened, out of how many chances.
#[derive(Clone, Copy, Default)]
struct Tally {
    events: f64,
    chances: f64,
}

impl Tally {
    fn add(&mut self, events: f64, chances: f64) {
        self.events += events;
        self.chances += chances;
    }

    /// The rate, pulled towards `usual` as if by `strength` events.
    fn rate(self, usual: f64, strength: f64) -> f64 {
        (self.events + strength) / (self.chances + strength / usual)
    }
}

/// What some examples are expected to be, under the priors so far.
struct Tallies {
    kinds: [Tally; Kind::COUNT],
    artefacts: [[Tally; MOTIFS]; 4],
    bands: [Tally; BANDS],
    paralogs: Tally,
    kinship: [f64; KINSHIPS],
    linkage: [f64; LINKAGES],
}

impl Tallies {
    fn new() -> Self {
        let (artefacts, bands, paralogs, kinship, linkage) = Default::default();
        Self { kinds: [Tally::default(); Kind::COUNT], artefacts, bands, paralogs, kinship, linkage }
    }

    /// `rates` are the example's [`Priors::rates`].
    fn add(&mut self, priors: &Priors, example: &Example, rates: &[f64; RATES.len()]) {
        let Example { weight, traits, likelihoods, neutral } = example;
        let spectrum = priors.spectrum(neutral);
        let posterior = priors.posterior_at(rates, traits, likelihoods, &spectrum);
        let scale = weight / posterior.total();
        let real = posterior.variant * scale;
        self.kinds[traits.kind.0]
            .add(real, if traits.kind.is_probed() { weight * traits.rarity } else { 0.0 });
        self.paralogs.add(posterior.paralog * scale, real);
        if real > 0.5 * weight {
            self.linkage[traits.linkage] += real;
        }
        if traits.kind.is_substitution() {
            for (artefact, mass) in ARTEFACTS.into_iter().zip(posterior.artefacts) {
                let (family, motif) = family(artefact, traits.motifs);
                self.artefacts[family][motif].add(mass * scale, *weight);
            }
        }
        let best = &likelihoods.variant[posterior.best_branch].1;
        let each = real / dot(best, &spectrum).max(f64::MIN_POSITIVE);
        for band in 0..BANDS {
            self.bands[band].chances += real * neutral[band];
            for degree in 0..KINSHIPS {
                let share = best[band][degree] * spectrum[band][degree] * each;
                self.bands[band].events += share;
                self.kinship[degree] += share;
            }
        }
    }

    fn merged(mut self, mut other: Self) -> Self {
        self.numbers().zip(other.numbers()).for_each(|(sum, number)| *sum += *number);
        self
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let Self { kinds, artefacts, bands, paralogs, kinship, linkage } = self;
        let tallies = kinds.iter_mut().chain(artefacts.as_flattened_mut()).chain(bands).chain([paralogs]);
        tallies.flat_map(|Tally { events, chances }| [events, chances]).chain(kinship).chain(linkage)
    }
}

/// Improves `priors`. The sample was drawn from this many `positions`.
pub fn improve(priors: &mut Priors, examples: &[Example], positions: f64, rounds: usize, threads: usize) {
    fit_backgrounds(priors, examples);
    let examples: Vec<_> = examples.iter().map(|example| (example, priors.rates(&example.traits))).collect();
    for _ in 0..rounds {
        let parts = pipeline::map(threads, examples.chunks(EXAMPLES_PER_TASK), |examples| {
            let mut tallies = Tallies::new();
            examples.iter().for_each(|(example, rates)| tallies.add(priors, example, rates));
            tallies
        });
        fit_chances(priors, parts.into_iter().fold(Tallies::new(), Tallies::merged), positions);
    }
}

fn fit_chances(priors: &mut Priors, tallies: Tallies, positions: f64) {
    let Tallies { mut kinds, artefacts, bands, paralogs, kinship, linkage } = tallies;
    Kind::all().filter(|kind| !kind.is_probed()).for_each(|kind| kinds[kind.0].chances = positions);
    let overall = |is_substitution: bool| {
        let mut tally = Tally::default();
        for kind in Kind::all().filter(|kind| kind.is_substitution() == is_substitution) {
            tally.add(kinds[kind.0].events, kinds[kind.0].chances * kind.usual_variability());
        }
        tally
    };
    let diversity = overall(true).rate(USUAL_DIVERSITY, 3.0);
    let gap_diversity = overall(false).rate(diversity, 3.0);
    for kind in Kind::all() {
        let usual = kind.usual_variability() * if kind.is_substitution() { diversity } else { gap_diversity };
        priors.variant[kind.0] = kinds[kind.0].rate(usual.min(0.3), 2.0).min(0.4);
    }
    for ((chances, tallies), usual) in priors.artefacts.iter_mut().zip(artefacts).zip(USUAL_ARTEFACTS) {
        let mut all = Tally::default();
        tallies.iter().for_each(|tally| all.add(tally.events, tally.chances));
        *chances = tallies.map(|tally| tally.rate(all.rate(usual, 2.0), 2.0).min(0.2));
    }
    // Rare alleles are confounded with errors, so the data move their bands less.
    priors.bands =
        std::array::from_fn(|band| bands[band].rate(1.0, if band < RARE_BANDS { 30.0 } else { 3.0 }));
    priors.kinship = shares(kinship, USUAL_KINSHIP, 2.0).map(|share| share.max(LEAST_KINSHIP));
    priors.linkage = shares(linkage, USUAL_LINKAGE, 30.0);
    priors.paralogs = paralogs.rate(USUAL_PARALOGS, 3.0).min(MOST_PARALOGS);
}

fn shares<const N: usize>(counts: [f64; N], usual: [f64; N], strength: f64) -> [f64; N] {
    let total = counts.iter().sum::<f64>() + strength;
    std::array::from_fn(|index| (counts[index] + strength * usual[index]) / total)
}

/// An allele's likelihood as a linear function of the weights of the background rates.
struct Profile {
    weight: f64,
    /// Its slippage, in steps of √2.
    shift: i32,
    by_rate: [f64; RATES.len()],
    elsewhere: f64,
}

impl Profile {
    fn new(priors: &Priors, example: &Example, spectrum: &Spectrum) -> Self {
        let Example { weight, traits, likelihoods, .. } = example;
        let posterior = priors.posterior(traits, likelihoods, spectrum);
        let chance = priors.chance_of_variant(traits);
        let mut by_rate = likelihoods.background.map(|likelihood| (1.0 - chance) * likelihood);
        for (levels, likelihoods) in &likelihoods.variant {
            let mass = chance * dot(likelihoods, spectrum);
            by_rate[levels.clone()].iter_mut().for_each(|sum| *sum += mass);
        }
        let elsewhere = posterior.paralog + posterior.artefacts.iter().sum::<f64>() + f64::MIN_POSITIVE;
        let shift = ((2.0 * traits.slippage.log2()).round() as i32).clamp(-MEDIAN_STEPS, MEDIAN_STEPS);
        Self { weight: *weight, shift, by_rate, elsewhere }
    }
}

/// Picks each kind's median, and the sharpness that kinds share, from a grid.
fn fit_backgrounds(priors: &mut Priors, examples: &[Example]) {
    let mut profiles: Vec<Vec<Profile>> = Kind::all().map(|_| Vec::new()).collect();
    // Longer slips are derived from those of one unit, and would only blur them.
    for example in
        examples.iter().filter(|example| example.traits.kind.is_probed() && example.traits.rarity == 1.0)
    {
        profiles[example.traits.noise.0].push(Profile::new(
            priors,
            example,
            &priors.spectrum(&example.neutral),
        ));
    }
    for (family, usual) in USUAL_SHARPNESS.into_iter().enumerate() {
        let kinds = || Kind::all().filter(|kind| kind.family() == Some(family));
        let fits = SHARPNESSES[family].iter().map(|&sharpness| {
            let medians: Vec<_> =
                kinds().map(|kind| best_median(kind, &profiles[kind.0], sharpness)).collect();
            let surprise = 2.0 * (sharpness / usual).ln().powi(2);
            (medians.iter().map(|(_, score)| score).sum::<f64>() - surprise, sharpness, medians)
        });
        let (_, sharpness, medians) = fits.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the grid is not empty");
        priors.sharpness[family] = sharpness;
        kinds().zip(medians).for_each(|(kind, (median, _))| priors.background[kind.0] = median);
    }
}

/// The median with the highest posterior, and the logarithm of that, by climbing from the usual one.
fn best_median(kind: Kind, profiles: &[Profile], sharpness: f64) -> (f64, f64) {
    let median = |step: i32| (kind.usual_background() * 2_f64.powf(f64::from(step) / 2.0)).min(0.3);
    let weights: Vec<_> = (-2 * MEDIAN_STEPS..=2 * MEDIAN_STEPS)
        .map(|step| background_weights(kind, median(step), sharpness))
        .collect();
    let score = |step: i32| {
        let each = profiles.iter().map(|profile| {
            let weights = &weights[(step + profile.shift + 2 * MEDIAN_STEPS) as usize];
            let likelihood: f64 =
                weights.iter().zip(profile.by_rate).map(|(weight, likelihood)| weight * likelihood).sum();
            profile.weight * (likelihood + profile.elsewhere).ln()
        });
        each.sum::<f64>() - f64::from(step * step) / 24.0
    };
    let mut best = (0, score(0));
    for direction in [1, -1] {
        for step in (1..=MEDIAN_STEPS).map(|distance| direction * distance) {
            match score(step) {
                higher if higher > best.1 => best = (step, higher),
                _ => break,
            }
        }
    }
    (median(best.0), best.1)
}
