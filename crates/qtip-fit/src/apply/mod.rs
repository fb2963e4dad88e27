//! Rewrites the MAPQ of every alignment.

mod mates;
mod score;

use anyhow::{Result, ensure};
use ngs_core::{
    align::{Batch, TagValue, Writer},
    cli::{Progress, Stats},
    note, pipeline,
};
use qtip_sim::{Locator, Repeats, aligner::ORIGINAL_MAPQ};

use self::{
    mates::{DistantMates, MATE_MAPQ},
    score::{Scorer, Verdict},
};
use crate::{
    model::{Exemption, Model, Ties},
    source::{Source, chunks},
};

/// What a run did.
#[derive(Debug, Default)]
pub struct Counts {
    records: u64,
    predicted: u64,
    raised: u64,
    lowered: u64,
    kept: [u64; Exemption::ALL.len()],
    mate_tags_removed: u64,
}

/// A model and all that it needs.
pub struct Rewriter<'a> {
    /// None passes the records through.
    pub model: Option<&'a Model>,
    pub locator: &'a Locator<'a>,
    pub repeats: &'a Repeats,
    pub ties: Ties,
    pub threads: usize,
}

impl Rewriter<'_> {
    fn scorer(&self) -> Scorer<'_> {
        Scorer::new(self.model, self.locator, self.repeats, self.ties)
    }

    /// Fails if the input has lost tags that the model's own input had.
    pub fn check_tags(&self, source: &mut Source) -> Result<()> {
        let lost = self.scorer().lost_tags(&source.peek()?)?;
        let (name, tags) =
            (source.name(), self.model.map(|model| model.columns.tags.list(lost)).unwrap_or_default());
        ensure!(lost == 0, "{name}: lacks tags that the model needs ({tags}); train a model on this file");
        Ok(())
    }

    /// Writes all of `source`.
    pub fn run(&self, mut source: Source, writer: &mut Writer) -> Result<Counts> {
        let (scorer, first) = (|| self.scorer(), source.peek()?);
        let are_apart = mates::are_apart(&first, source.header().sort_order() == Some("coordinate"));
        let distant =
            are_apart.then(|| source.scan(|pass| DistantMates::collect(pass, scorer, self.threads)));
        let distant = distant.transpose()?;

        let (mut total, progress) = (Counts::default(), Progress::new("records"));
        let work = |scorer: &mut Scorer<'_>, chunk: Batch| {
            Ok(rewrite(&chunk, &scorer.score(&chunk)?, distant.as_ref()))
        };
        pipeline::run_with(self.threads, chunks(source.into_batches()), scorer, work, |(batch, counts)| {
            progress.add(batch.len());
            total.add(&counts);
            writer.write(&batch)
        })?;
        Ok(total)
    }
}

fn rewrite(chunk: &Batch, verdicts: &[Verdict], distant: Option<&DistantMates>) -> (Batch, Counts) {
    let mut output = Batch::with_capacity(chunk.as_bytes().len() + 8 * chunk.len());
    let (mut counts, mut ends) = (Counts { records: chunk.len() as u64, ..Counts::default() }, None);
    for (record, &verdict) in chunk.iter().zip(verdicts) {
        let mut copy = output.push(record);
        copy.set_mapq(verdict.mapq());
        match verdict {
            Verdict::Other(_) => {}
            Verdict::Kept(_, why) => counts.kept[why as usize] += 1,
            Verdict::Predicted { old, new } => {
                copy.set_tag(ORIGINAL_MAPQ, TagValue::Integer(old.into()));
                counts.predicted += 1;
                counts.raised += u64::from(new > old);
                counts.lowered += u64::from(new < old);
            }
        }
        let Some(mate) = mates::quoted_mate(record) else { continue };
        let near =
            ends.get_or_insert_with(|| mates::ends(chunk)).get(&mate).map(|&index| verdicts[index].mapq());
        match near.or_else(|| distant?.get(mate)) {
            Some(mapq) => copy.set_tag(MATE_MAPQ, TagValue::Integer(mapq.into())),
            // The whole input was searched: the mate is not in it, so its MAPQ has not changed.
            None if distant.is_some() && record.is_primary() => {}
            // No tag is better than one that may be stale.
            None => {
                copy.remove_tags(|tag| tag == MATE_MAPQ);
                counts.mate_tags_removed += 1;
            }
        }
    }
    (output, counts)
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.records += other.records;
        self.predicted += other.predicted;
        self.raised += other.raised;
        self.lowered += other.lowered;
        self.mate_tags_removed += other.mate_tags_removed;
        self.kept.iter_mut().zip(other.kept).for_each(|(total, count)| *total += count);
    }

    pub fn record(&self, stats: &mut Stats) {
        stats.set("records", self.records).set("predicted", self.predicted);
        stats.set("raised", self.raised).set("lowered", self.lowered);
        for (why, count) in Exemption::ALL.into_iter().zip(self.kept) {
            stats.set(why.describe().0, count);
        }
        stats.set("mq_tags_removed", self.mate_tags_removed);
    }

    pub fn tell(&self) {
        let Self { records, predicted, raised, lowered, .. } = self;
        note!(
            "{records} records written; MAPQ predicted for {predicted}, \
             raised for {raised}, lowered for {lowered}"
        );
        for (why, count) in Exemption::ALL.into_iter().zip(self.kept).filter(|(_, count)| *count > 0) {
            note!("MAPQ left alone for {count} alignments {}", why.describe().1);
        }
        if self.mate_tags_removed > 0 {
            note!("MQ removed from {} records whose mate was not found", self.mate_tags_removed);
        }
    }
}
