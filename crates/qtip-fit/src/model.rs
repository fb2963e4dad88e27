//! A trained model: what it predicts, where it may be used, and its file.

use std::{ops::RangeInclusive, path::Path};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use ngs_core::{envelope, io::Output, phred};
use qtip_sim::{Genome, aligner::Aligner};
use serde::{Deserialize, Serialize};

use crate::{
    features::{Columns, Facts, TagSet},
    learn::Predictor,
};

const KIND: envelope::Kind = envelope::Kind { tag: b"mapq    ", name: "MAPQ model", version: 1 };

/// The highest MAPQ that a prediction gets.
pub const HIGHEST_MAPQ: u8 = 60;
/// The MAPQ that stands for none.
pub const UNKNOWN_MAPQ: u8 = 255;
/// The MAPQ of an even chance.
const EVEN_CHANCE: u8 = 3;

/// What a read with two equal best places gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Ties {
    /// No more than the aligner gave it, and `-q 1` keeps the same reads as before
    Keep,
    /// 0, so that `-q 1` means "no ties" even for aligners that give them 1 or 3
    Zero,
    /// The true chance: 3 for two places, less for more
    Calibrated,
}

impl Ties {
    /// Applies the rule to the calibrated MAPQ `new`.
    #[inline]
    pub fn apply(self, old: u8, new: u8) -> u8 {
        match self {
            Self::Keep | Self::Zero if old == 0 => 0,
            Self::Keep if new <= EVEN_CHANCE => new.clamp(1, old),
            Self::Zero if new <= EVEN_CHANCE => 0,
            _ => new,
        }
    }
}

/// Turns predicted errors into MAPQs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scale {
    /// Below this predicted error, the tandem reads cannot tell the error rate from zero.
    pub sure_below: f32,
}

impl Scale {
    /// The MAPQ for an alignment that the aligner gave `old`.
    #[inline]
    pub fn mapq(self, error: f32, old: u8) -> u8 {
        let predicted = (hedged(phred::from_error(error.into())).round() as u8).min(HIGHEST_MAPQ);
        if error < self.sure_below && old != UNKNOWN_MAPQ { predicted.max(old) } else { predicted }
    }
}

/// Small error rates rest on a handful of tandem errors, and real reads fail in ways that tandem
/// reads do not. So the predicted error is doubled from MAPQ 30 up, and gradually from 20.
#[inline]
fn hedged(quality: f64) -> f64 {
    quality - 3.0 * ((quality - 20.0) / 10.0).clamp(0.0, 1.0)
}

/// Why an alignment keeps the aligner's MAPQ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exemption {
    Unproven,
    Split,
    Length,
    Tags,
}

impl Exemption {
    pub const ALL: [Self; 4] = [Self::Unproven, Self::Split, Self::Length, Self::Tags];

    /// A key for statistics, and words for a message.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Unproven => ("kept_unproven", "of a kind where the model did not beat the aligner"),
            Self::Split => ("kept_split", "of split reads"),
            Self::Length => ("kept_length", "of lengths that the model was not trained on"),
            Self::Tags => ("kept_tags", "without tags that the model needs"),
        }
    }
}

/// The alignments that the tandem reads speak for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    /// For each `Kind`, whether the model passed its check.
    pub kinds: Vec<bool>,
    pub lengths: RangeInclusive<u64>,
    /// For each of the aligner's MAPQs, the tags that it always writes with it.
    pub tags: Vec<TagSet>,
}

impl Scope {
    /// The tags that an alignment should have and lacks.
    #[inline]
    pub fn missing_tags(&self, facts: &Facts) -> TagSet {
        self.tags.get(usize::from(facts.mapq)).map_or(0, |expected| expected & !facts.tags)
    }

    /// Why the model must not be used on an alignment, if it must not.
    #[inline]
    pub fn exemption(&self, facts: &Facts) -> Option<Exemption> {
        if self.kinds.get(facts.kind as usize) != Some(&true) {
            Some(Exemption::Unproven)
        } else if facts.is_split {
            // No tandem read is chimeric. Leaving all parts alone also keeps every SA tag true.
            Some(Exemption::Split)
        } else if !self.lengths.contains(&(facts.length as u64)) {
            Some(Exemption::Length)
        } else {
            (self.missing_tags(facts) != 0).then_some(Exemption::Tags)
        }
    }
}

/// Everything that `qtip-fit train` learns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub reference: u64,
    pub aligner: Aligner,
    pub columns: Columns,
    pub predictor: Predictor,
    pub scale: Scale,
    pub scope: Scope,
    /// For each column, its share of the loss that training removed.
    pub importance: Vec<f32>,
}

impl Model {
    pub fn save(&self, output: Output) -> Result<()> {
        envelope::save(output, KIND, self)
    }

    /// Reads a model, and checks that it was trained on `genome`.
    pub fn load(path: &Path, genome: Option<&Genome>) -> Result<Self> {
        let model: Self = envelope::load(path, KIND)?;
        let is_sound = model.columns.tags.is_sound() && model.predictor.fits(model.columns.names().len());
        ensure!(is_sound, "{}: corrupt: the model's parts do not fit together", path.display());
        if let Some(genome) = genome.filter(|genome| genome.fingerprint() != model.reference) {
            bail!("{}: was trained on another reference than {}", path.display(), genome.reference().name());
        }
        Ok(model)
    }

    /// The features that matter, with their shares, the greatest first.
    pub fn ranked_features(&self) -> Vec<(String, f32)> {
        let mut ranked: Vec<_> =
            self.columns.names().into_iter().zip(self.importance.iter().copied()).collect();
        ranked.retain(|(_, share)| *share > 0.0);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_treats_ties_as_it_says() {
        let cases = [(0, 3), (0, 9), (1, 3), (3, 0), (60, 2), (5, 20)];
        let under = |ties: Ties| cases.map(|(old, new)| ties.apply(old, new));
        assert_eq!(under(Ties::Keep), [0, 0, 1, 1, 2, 20]);
        assert_eq!(under(Ties::Zero), [0, 0, 0, 0, 0, 20]);
        assert_eq!(under(Ties::Calibrated), [3, 9, 3, 0, 2, 20]);
    }
}
