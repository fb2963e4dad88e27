//! Gives each record of a batch its MAPQ.

use anyhow::Result;
use ngs_core::align::Batch;
use qtip_sim::{Locator, Repeats};

use crate::{
    features::{Extractor, TagSet},
    learn::Matrix,
    model::{Exemption, Model, Ties},
};

const WARMED_TOGETHER: usize = 64;

/// What becomes of a record's MAPQ.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// It is not a primary alignment to a primary contig.
    Other(u8),
    /// It gets the aligner's value.
    Kept(u8, Exemption),
    /// The model decided.
    Predicted { old: u8, new: u8 },
}

impl Verdict {
    #[inline]
    pub fn mapq(self) -> u8 {
        match self {
            Self::Other(mapq) | Self::Kept(mapq, _) | Self::Predicted { new: mapq, .. } => mapq,
        }
    }
}

/// A model at work on one thread.
pub struct Scorer<'a> {
    /// A model, unless the input had nothing to train one on.
    working: Option<(&'a Model, Extractor<'a>)>,
    ties: Ties,
}

impl<'a> Scorer<'a> {
    pub fn new(model: Option<&'a Model>, locator: &'a Locator<'a>, repeats: &'a Repeats, ties: Ties) -> Self {
        Self { working: model.map(|model| (model, Extractor::new(&model.columns, locator, repeats))), ties }
    }

    /// One verdict for each record.
    pub fn score(&mut self, batch: &Batch) -> Result<Vec<Verdict>> {
        let Some((model, extractor)) = &mut self.working else {
            return Ok(batch.iter().map(|record| Verdict::Other(record.mapq())).collect());
        };
        let mut matrix = Matrix::with_capacity(model.columns.names().len(), batch.len());
        let mut verdicts = Vec::with_capacity(batch.len());
        let mut ahead = batch.iter();
        for (index, record) in batch.iter().enumerate() {
            if index % WARMED_TOGETHER == 0 {
                extractor.warm(ahead.by_ref().take(WARMED_TOGETHER));
            }
            verdicts.push(match extractor.extract(record)? {
                None => Verdict::Other(record.mapq()),
                Some((facts, row)) => match model.scope.exemption(&facts) {
                    // The other parts' SA tags hold the present value, whoever wrote it.
                    Some(why) if facts.is_split => Verdict::Kept(record.mapq(), why),
                    Some(why) => Verdict::Kept(facts.mapq, why),
                    None => {
                        matrix.push(row.iter().copied());
                        Verdict::Predicted { old: facts.mapq, new: 0 }
                    }
                },
            });
        }
        let mut errors = model.predictor.errors(&matrix).into_iter();
        for verdict in &mut verdicts {
            if let Verdict::Predicted { old, new } = verdict {
                *new =
                    self.ties.apply(*old, model.scale.mapq(errors.next().expect("one for each row"), *old));
            }
        }
        Ok(verdicts)
    }

    /// The tags that the model needs and that no record of `batch` has, though enough of them should.
    pub fn lost_tags(&mut self, batch: &Batch) -> Result<TagSet> {
        const ENOUGH: usize = 20;
        let Some((model, extractor)) = &mut self.working else { return Ok(0) };
        let (mut missing, mut present, mut lacking) = (0, 0, 0);
        for record in batch.iter() {
            let Some((facts, _)) = extractor.extract(record)? else { continue };
            present |= facts.tags;
            if model.scope.exemption(&facts) == Some(Exemption::Tags) {
                missing |= model.scope.missing_tags(&facts);
                lacking += 1;
            }
        }
        Ok(if lacking >= ENOUGH { missing & !present } else { 0 })
    }
}
