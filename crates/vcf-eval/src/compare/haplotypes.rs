//! Comparing one sample's records by the sequences that they spell.
//!
//! Three passes, each over what the earlier ones left: whole genotypes are replayed; identical
//! records are paired, even if they contradict their neighbours; and single alleles are replayed,
//! which tells a wrong genotype from a wrong allele.

use std::ops::Range;

use anyhow::Result;
use ngs_core::{allele::Allele, dna, vcf::Record};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::{
    Comparison,
    columns::for_each_copy,
    file_order,
    replay::{self, Candidate, Change, Outcome},
};
use crate::{
    Context,
    cli::Match,
    design::Method,
    read::{Origin, SetAside},
    regions::Strata,
    sort::Placed,
    verdict::{GROUP, Judged, Kind, Label, Score, Side, Spelling, Verdict},
};

pub struct ByHaplotype<'a>(pub &'a Context);

/// One record of the sample.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    contig: u32,
    /// From the leftmost place that any allele can slide to, to the rightmost.
    extent: Range<u32>,
    side: Side,
    caller: u8,
    /// The alleles that the genotype uses.
    changes: SmallVec<[Change; 1]>,
    /// For each copy, in rising order, 0 for the reference or else a change's number from 1.
    genotype: SmallVec<[u8; 8]>,
    score: Option<Score>,
    spelling: Option<Box<Spelling>>,
}

impl Placed for Entry {
    fn start(&self) -> (usize, usize) {
        (self.contig as usize, self.extent.start as usize)
    }

    fn reach(&self) -> usize {
        self.extent.end as usize
    }

    fn file(&self) -> usize {
        file_order(self.side, self.caller.into())
    }
}

/// How a record stands after the passes so far.
#[derive(Clone, Copy)]
struct Standing {
    label: Label,
    /// Records that match each other share it.
    group: Option<usize>,
    is_too_complex: bool,
}

/// The truth and one caller's calls on one contig.
struct Contest<'a, 'c> {
    context: &'c Context,
    contig: usize,
    entries: Vec<&'a Entry>,
    standings: Vec<Standing>,
    groups: usize,
}

impl<'a> Contest<'a, '_> {
    fn base(&self, position: usize) -> u8 {
        self.context.reference.base(self.contig, position)
    }

    fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|&index| self.standings[index].label == Label::Unmatched)
    }

    /// Replays the open records on `ploidy` haplotypes, and gives those that match `label`.
    fn replay(&mut self, ploidy: usize, label: Label) {
        let candidate = |index: usize| {
            let Entry { side, changes, genotype, .. } = self.entries[index];
            let deals = match ploidy {
                1 => (1..=changes.len() as u8).map(|number| smallvec![number]).collect(),
                _ if genotype.len() == 1 => smallvec![smallvec![genotype[0]; ploidy]],
                _ if genotype.len() == ploidy => replay::arrangements(genotype),
                _ => return None,
            };
            Some((index, Candidate { side: *side, changes, deals }))
        };
        let (indexes, candidates): (Vec<_>, Vec<_>) = self.open().filter_map(candidate).unzip();
        let (outcomes, first_group) =
            (replay::search(&candidates, ploidy, |position| self.base(position)), self.groups);
        for (index, outcome) in indexes.into_iter().zip(outcomes) {
            match outcome {
                Outcome::Matched { group } => self.settle(index, label, first_group + group),
                Outcome::TooComplex => self.standings[index].is_too_complex = true,
                Outcome::Unmatched => {}
            }
        }
    }

    fn settle(&mut self, index: usize, label: Label, group: usize) {
        self.standings[index].label = label;
        self.standings[index].group = (label == Label::Matched).then_some(group);
        self.groups = self.groups.max(group + 1);
    }

    fn pair_identical(&mut self) {
        let mut waiting = FxHashMap::<_, [Vec<usize>; 2]>::default();
        for index in self.open() {
            let Entry { side, changes, genotype, .. } = self.entries[index];
            let allele = |&number: &u8| {
                changes.get(usize::from(number).checked_sub(1)?).map(|change| self.normalised(change))
            };
            let mut copies: Vec<_> = genotype.iter().map(allele).collect();
            copies.sort();
            waiting.entry(copies).or_default()[*side as usize].push(index);
        }
        for (truth, call) in waiting.into_values().flat_map(|[truths, calls]| truths.into_iter().zip(calls)) {
            let group = self.groups;
            [truth, call].into_iter().for_each(|index| self.settle(index, Label::Matched, group));
        }
    }

    fn normalised(&self, change: &Change) -> Allele {
        change.leftmost.clone().left_aligned(|position| self.base(position))
    }

    fn strata(&self, entry: &Entry) -> Strata {
        let locate = |change: &Change| {
            let allele = self.normalised(change);
            self.context.regions.locate(self.contig, allele.position..allele.end().max(allele.position + 1))
        };
        entry.changes.iter().map(locate).fold(Strata::default(), Strata::union)
    }

    /// A matched call is scored wherever its truth is, so that no spelling moves it over an edge.
    fn report(&self, caller: usize, judged: &mut Vec<(usize, Judged<'a>)>) {
        let strata: Vec<_> = self.entries.iter().map(|entry| self.strata(entry)).collect();
        let mut groups = vec![(Strata::default(), None::<Option<Score>>); self.groups];
        for ((entry, standing), &own) in self.entries.iter().zip(&self.standings).zip(&strata) {
            let Some((of_truth, weakest)) = standing.group.map(|group| &mut groups[group]) else { continue };
            match entry.side {
                Side::Truth => *of_truth = of_truth.union(own),
                Side::Call if weakest.is_none_or(|weakest| entry.score < weakest) => {
                    *weakest = Some(entry.score)
                }
                Side::Call => {}
            }
        }
        for ((entry, standing), own) in self.entries.iter().zip(&self.standings).zip(strata) {
            let (strata, score) = match (entry.side, standing.group) {
                (Side::Call, Some(group)) => (groups[group].0, entry.score),
                (Side::Truth, Some(group)) => (own, groups[group].1.flatten()),
                (_, None) => (own, entry.score),
            };
            let copies = entry.genotype.iter().filter(|&&number| number > 0).count() as u32;
            let variant = Judged {
                caller,
                side: entry.side,
                contig: self.contig,
                allele: self.normalised(&entry.changes[0]),
                kind: Kind::of(entry.changes.iter().map(|change| &change.leftmost)),
                spelling: entry.spelling.as_deref(),
                strata,
                score,
                is_too_complex: standing.is_too_complex,
                verdicts: smallvec![Verdict {
                    scope: GROUP,
                    label: standing.label,
                    copies,
                    carriers: 0,
                    frequency_error: None
                }],
            };
            judged.push((
                entry.spelling.as_ref().map_or(variant.allele.position, |spelling| spelling.position),
                variant,
            ));
        }
    }
}

impl Comparison for ByHaplotype<'_> {
    type Entry = Entry;

    fn read(
        &self,
        record: &Record<'_>,
        origin: Origin<'_>,
        entries: &mut Vec<Entry>,
    ) -> Result<Option<SetAside>> {
        let column = origin.columns[0].index;
        let text = column.and_then(|index| record.sample_values(b"GT").nth(index)?).unwrap_or(b".");
        let (mut changes, mut genotype) = (SmallVec::<[Change; 1]>::new(), SmallVec::<[u8; 8]>::new());
        let mut copies = SmallVec::<[Option<usize>; 4]>::new();
        for_each_copy(text, record.each_alternate().count(), |copy| copies.push(copy))?;
        for copy in copies {
            let alternate = copy.and_then(|number| record.each_alternate().nth(number.checked_sub(1)?));
            // `*` stands for another record's deletion, and changes nothing itself.
            let alternate = alternate
                .filter(|bases| !bases.contains(&b'*') && !bases.eq_ignore_ascii_case(record.reference));
            let Some(alternate) = alternate else {
                genotype.push(0);
                continue;
            };
            if alternate.is_empty()
                || !alternate.iter().all(|letter| dna::canonical(*letter) == letter.to_ascii_uppercase())
            {
                return Ok(Some(SetAside::Symbolic));
            }
            let change = Change::new(record.position, record.reference, alternate);
            let known = changes.iter().position(|known| *known == change).unwrap_or_else(|| {
                changes.push(change);
                changes.len() - 1
            });
            genotype.push(
                u8::try_from(known + 1).map_err(|_| anyhow::anyhow!("GT has over 255 different alleles"))?,
            );
        }
        if changes.is_empty() {
            return Ok(Some(SetAside::NoVariant));
        }
        genotype.sort_unstable();

        let base = |position| self.0.reference.base(origin.contig, position);
        let mut extent = record.position..record.position + record.reference.len();
        for Change { leftmost, .. } in &changes {
            extent.start = extent.start.min(leftmost.clone().left_aligned(base).position);
            extent.end = extent.end.max(leftmost.end() + leftmost.right_slack(base));
        }
        let spelling = || Spelling {
            position: record.position,
            reference: record.reference.to_vec(),
            alternates: record.alternates.to_vec(),
            genotype: text.to_vec(),
        };
        entries.push(Entry {
            contig: origin.contig as u32,
            extent: extent.start.try_into()?..extent.end.try_into()?,
            side: origin.side,
            caller: origin.caller as u8,
            changes,
            genotype,
            score: if origin.side == Side::Call { self.0.scoring.read(record, None, column)? } else { None },
            spelling: self.0.annotates.then(|| Box::new(spelling())),
        });
        Ok(None)
    }

    fn judge<'a>(&self, entries: &'a [Entry]) -> Vec<Judged<'a>> {
        let Method::Haplotypes { matching, ploidy } = self.0.design.method else {
            unreachable!("chosen by the method")
        };
        let mut judged = Vec::with_capacity(entries.len());
        for of_contig in entries.chunk_by(|a, b| a.contig == b.contig) {
            for caller in 0..self.0.design.callers.len() {
                let takes_part =
                    |entry: &&Entry| entry.side == Side::Truth || usize::from(entry.caller) == caller;
                let entries: Vec<_> = of_contig.iter().filter(takes_part).collect();
                let standings = vec![
                    Standing { label: Label::Unmatched, group: None, is_too_complex: false };
                    entries.len()
                ];
                let mut contest = Contest {
                    context: self.0,
                    contig: of_contig[0].contig as usize,
                    entries,
                    standings,
                    groups: 0,
                };
                contest.replay(ploidy, Label::Matched);
                contest.pair_identical();
                contest
                    .replay(1, if matching == Match::Allele { Label::Matched } else { Label::WrongGenotype });
                contest.report(caller, &mut judged);
            }
        }
        judged.sort_by_cached_key(|(position, variant)| (variant.contig, *position));
        judged.into_iter().map(|(_, variant)| variant).collect()
    }
}
