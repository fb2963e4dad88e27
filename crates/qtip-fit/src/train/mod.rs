//! From tandem alignments to a checked model.

mod check;
mod examples;
mod subprocess;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use ngs_core::{cli::Stats, note};
use qtip_sim::{Genome, Kind, aligner::EXTRA_FIGURES};

use self::check::{Check, Trial};
pub use self::{
    examples::Tandem,
    subprocess::{align, with_trial},
};
use crate::{
    features::{Basis, Facts, TagSet},
    learn::{Boosting, Label, Learner, RandomForest},
    model::{Model, Scope},
};

/// A way to learn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Boosted trees that know the repeats of the reference
    #[default]
    Boosted,
    /// Qtip's random forest, on the figures of `bowtie2 --mapq-extra` if they are there
    Qtip,
}

impl Method {
    pub fn basis(self) -> Basis {
        if self == Self::Qtip { Basis::Published } else { Basis::Repeats }
    }

    fn learner(self, tandem: &Tandem) -> Box<dyn Learner> {
        let extra = tandem.columns.tags.bit(EXTRA_FIGURES);
        match self {
            Self::Boosted => Box::new(Boosting),
            Self::Qtip => {
                Box::new(RandomForest { uses_mapq: tandem.facts.iter().all(|facts| facts.tags & extra == 0) })
            }
        }
    }
}

/// Learns, checks the result on held-out reads, and reports in `stats` and on stderr.
pub fn train(
    mut tandem: Tandem,
    method: Method,
    genome: &Genome,
    seed: u64,
    threads: usize,
    stats: &mut Stats,
) -> Result<Model> {
    check_plausible(&tandem, genome)?;
    discount_made_kinds(&mut tandem.examples.labels);
    let fit = method.learner(&tandem).fit(&tandem.examples, seed, threads)?;
    let Tandem { aligner, columns, examples, facts, reads } = tandem;

    let trials = fit.held_out.iter().zip(&examples.labels).zip(&facts);
    let trials = trials
        .filter_map(|((error, &label), facts)| Some(Trial { error: (*error)?, old: facts.mapq, label }));
    let check = Check::of(trials.collect());
    let wrong = examples.labels.iter().filter(|label| label.wrong).count();
    stats.set("tandem_reads", reads).set("tandem_aligned", facts.len()).set("tandem_wrong", wrong);
    stats.set("held_out_rca_pct", check.rca).set("held_out_rce_pct", check.rce);
    stats.set("beats_aligner", check.kinds.contains(&true));
    let seen = format!("{} tandem alignments, {wrong} of them wrong", facts.len());
    match check.rca.zip(check.rce).filter(|_| check.kinds.contains(&true)) {
        Some((rca, rce)) => {
            note!("learnt from {seen}; on held-out reads RCA is {rca:+.1}% and RCE {rce:+.1}%")
        }
        None => note!("the model cannot be shown to beat {aligner} on {seen}, so it leaves MAPQ alone"),
    }

    let total = fit.importance.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    let model = Model {
        reference: genome.fingerprint(),
        aligner,
        columns,
        predictor: fit.predictor,
        scale: check.scale,
        scope: scope(&facts, check.kinds),
        importance: fit.importance.iter().map(|gain| gain / total).collect(),
    };
    stats.detail("importance", &model.ranked_features())?;
    Ok(model)
}

/// An aligner's index can have the right names and lengths and yet other bases. Then the reads that it is
/// sure of are wrong, or nothing aligns.
fn check_plausible(tandem: &Tandem, genome: &Genome) -> Result<()> {
    const ENOUGH: usize = 1000;
    let right = tandem.examples.labels.iter().filter(|label| !label.wrong).count();
    let sure =
        tandem.examples.labels.iter().zip(&tandem.facts).filter(|(_, facts)| (30..255).contains(&facts.mapq));
    let (sure, sure_wrong) = (sure.clone().count(), sure.filter(|(label, _)| label.wrong).count());
    ensure!(
        ((tandem.reads as usize) < ENOUGH || right > 0) && (sure < ENOUGH || 2 * sure_wrong < sure),
        "the tandem reads do not align to their origins: the aligner's index is not of {}",
        genome.reference().name()
    );
    Ok(())
}

/// Many of an input's improper pairs are proper pairs that the aligner got wrong, and the proper tandem
/// pairs bring those about again. Pairs made improper on purpose stand only for the rest.
fn discount_made_kinds(labels: &mut [Label]) {
    const LEAST_SHARE: f32 = 0.05;
    for kind in [Kind::Discordant, Kind::OneEnd] {
        let weight = |wanted: &dyn Fn(&Label) -> bool| -> f32 {
            labels.iter().filter(|label| wanted(label)).map(|label| label.weight).sum()
        };
        let arisen = weight(&|label| label.kind == kind && label.made_as == Kind::Concordant);
        let share = (1.0 - arisen / weight(&|label| label.made_as == kind)).max(LEAST_SHARE);
        labels.iter_mut().filter(|label| label.made_as == kind).for_each(|label| label.weight *= share);
    }
}

fn scope(facts: &[Facts], kinds: [bool; 4]) -> Scope {
    /// With fewer alignments than this at a MAPQ, a tag that they all have may be chance.
    const ENOUGH: usize = 200;
    let mut by_mapq = [(0, TagSet::MAX); 256];
    for facts in facts {
        let (count, tags) = &mut by_mapq[usize::from(facts.mapq)];
        (*count, *tags) = (*count + 1, *tags & facts.tags);
    }
    let everywhere = facts.iter().map(|facts| facts.tags).reduce(|a, b| a & b).unwrap_or(0);
    let lengths = || facts.iter().map(|facts| facts.length as u64);
    let (shortest, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
    Scope {
        kinds: kinds.to_vec(),
        lengths: shortest - shortest / 10..=longest + longest / 10,
        tags: by_mapq.iter().map(|&(count, tags)| if count >= ENOUGH { tags } else { everywhere }).collect(),
    }
}
