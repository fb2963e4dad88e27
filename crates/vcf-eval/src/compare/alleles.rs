//! Comparing by allele: a pool's haplotypes cannot be known, so each SNV and indel stands alone.

use anyhow::Result;
use ngs_core::{allele::Allele, dna, sheet::DEFAULT_PLOIDY, vcf::Record};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Comparison,
    columns::{Cell, cells, of_alternate},
    file_order,
};
use crate::{
    Context,
    read::{Origin, SetAside},
    sort::Placed,
    verdict::{GROUP, Judged, Kind, Label, Score, Side, Verdict},
};

pub struct ByAllele<'a>(pub &'a Context);

/// One normalised allele of one record.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    contig: u32,
    allele: Allele,
    claim: Claim,
}

#[derive(Clone, Serialize, Deserialize)]
enum Claim {
    /// True, of nobody in particular.
    Listed,
    /// True of these samples, in this many copies.
    Carried(SmallVec<[(u32, u32); 2]>),
    Called {
        caller: usize,
        score: Option<Score>,
        pools: Vec<PoolCall>,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct PoolCall {
    scope: usize,
    is_present: bool,
    frequency: Option<f64>,
}

impl Placed for Entry {
    fn start(&self) -> (usize, usize) {
        (self.contig as usize, self.allele.position)
    }

    /// Past its anchor, so that annotated lines stay in order from batch to batch.
    fn reach(&self) -> usize {
        self.allele.end() + 1
    }

    fn file(&self) -> usize {
        if let Claim::Called { caller, .. } = self.claim { file_order(Side::Call, caller) } else { 0 }
    }
}

/// What one side says of one allele in one scope.
#[derive(Clone, Copy, Default)]
struct Holding {
    is_present: bool,
    copies: u32,
    carriers: u32,
    frequency: Option<f64>,
}

impl ByAllele<'_> {
    fn truth_claim(&self, cells: &[Cell<'_>], origin: Origin<'_>, number: usize) -> Option<Claim> {
        let design = &self.0.design;
        let mut carriers = SmallVec::new();
        for column in origin.columns {
            let Some(sample) = column.stands_for else { return Some(Claim::Listed) };
            // A truth with no genotypes is another call set, whose columns are pools.
            let ploidy = design.scopes_of_sample[sample]
                .get(1)
                .map_or(DEFAULT_PLOIDY, |&scope| design.scopes[scope].ploidy);
            let copies =
                column.index.and_then(|index| cells.get(index)).map_or(1, |cell| cell.copies(number, ploidy));
            carriers.extend((copies > 0).then_some((sample as u32, copies)));
        }
        let is_ungenotyped = cells.iter().all(|cell| cell.called == 0) && cells.len() == origin.columns.len();
        (!carriers.is_empty() || (is_ungenotyped && !cells.is_empty())).then_some(Claim::Carried(carriers))
    }

    fn call_claim(
        &self,
        record: &Record<'_>,
        cells: &[Cell<'_>],
        origin: Origin<'_>,
        number: usize,
    ) -> Result<Option<Claim>> {
        let cell_of = |index: Option<usize>| cells.get(index?);
        let in_use = || origin.columns.iter().filter_map(|column| cell_of(column.index));
        let is_subset = origin.columns.len() < cells.len();
        let is_called = if in_use().any(|cell| cell.called > 0) {
            in_use().any(|cell| cell.called > 0 && cell.copies(number, 0) > 0)
        } else {
            !is_subset || in_use().any(|cell| cell.copies(number, u32::MAX) > 0)
        };
        if !is_called {
            return Ok(None);
        }
        let pools = origin.columns.iter().filter_map(|column| {
            let scope = column.stands_for?;
            let ploidy = self.0.design.scopes[scope].ploidy;
            Some(match cell_of(column.index) {
                Some(cell) => PoolCall {
                    scope,
                    is_present: cell.copies(number, ploidy) > 0,
                    frequency: cell.frequency(number, ploidy),
                },
                None => {
                    PoolCall { scope, is_present: true, frequency: of_alternate(record.info(b"AF"), number) }
                }
            })
        });
        let score =
            self.0.scoring.read(record, Some(number), origin.columns[0].index.filter(|_| is_subset))?;
        Ok(Some(Claim::Called { caller: origin.caller, score, pools: pools.collect() }))
    }

    /// How one side's allele fares in a scope, given what both sides hold in every scope.
    fn verdict(&self, side: Side, scope: usize, truth: &[Holding], calls: &[Holding]) -> Verdict {
        let (ours, theirs) = if side == Side::Truth { (truth, calls) } else { (calls, truth) };
        let label = match (ours[scope].is_present, theirs[scope].is_present) {
            (true, true) => Label::Matched,
            (true, false) => Label::Unmatched,
            (false, _) => Label::Absent,
        };
        let Holding { copies, carriers, .. } = truth[scope];
        let called = calls[scope].frequency.filter(|_| side == Side::Truth && truth[GROUP].copies > 0);
        let actual = f64::from(copies) / f64::from(self.0.design.scopes[scope].ploidy);
        Verdict { scope, label, copies, carriers, frequency_error: called.map(|called| called - actual) }
    }

    /// The truth in each scope. `copies` is scratch space.
    fn gather_truth(&self, claims: &[&Entry], truth: &mut [Holding], copies: &mut Vec<(u32, u32)>) {
        truth.fill(Holding::default());
        copies.clear();
        for entry in claims {
            match &entry.claim {
                Claim::Listed => truth.iter_mut().for_each(|scope| scope.is_present = true),
                Claim::Carried(carriers) => {
                    truth[GROUP].is_present = true;
                    copies.extend(carriers);
                }
                Claim::Called { .. } => {}
            }
        }
        copies.sort_unstable();
        for of_sample in copies.chunk_by(|a, b| a.0 == b.0) {
            for &scope in &self.0.design.scopes_of_sample[of_sample[0].0 as usize] {
                truth[scope].is_present = true;
                truth[scope].carriers += 1;
                truth[scope].copies += of_sample.iter().map(|carrier| carrier.1).sum::<u32>();
            }
        }
    }
}

/// One caller's calls in each scope, and its best score.
fn gather_calls(claims: &[&Entry], wanted: usize, calls: &mut [Holding]) -> Option<Score> {
    calls.fill(Holding::default());
    let mut best = None;
    for entry in claims {
        let Claim::Called { caller, score, pools } = &entry.claim else { continue };
        if *caller == wanted {
            (calls[GROUP].is_present, best) = (true, Score::best(best, *score));
            for pool in pools {
                let held = &mut calls[pool.scope];
                held.is_present |= pool.is_present;
                held.frequency =
                    pool.frequency.map(|more| more + held.frequency.unwrap_or(0.0)).or(held.frequency);
            }
        }
    }
    best
}

impl Comparison for ByAllele<'_> {
    type Entry = Entry;

    fn read(
        &self,
        record: &Record<'_>,
        origin: Origin<'_>,
        entries: &mut Vec<Entry>,
    ) -> Result<Option<SetAside>> {
        let (cells, mut set_aside) = (cells(record, origin.samples)?, Some(SetAside::NoVariant));
        // Only in a file that has no genotypes at all does a missing one leave the allele standing.
        if origin.has_genotypes && cells.iter().all(Cell::is_no_call) {
            return Ok(set_aside);
        }
        let base = |position| self.0.reference.base(origin.contig, position);
        for (number, alternate) in (1..).zip(record.each_alternate()) {
            let claim = match origin.side {
                Side::Truth if origin.columns.is_empty() => None,
                Side::Truth => self.truth_claim(&cells, origin, number),
                Side::Call => self.call_claim(record, &cells, origin, number)?,
            };
            let Some(claim) = claim.filter(|_| !alternate.contains(&b'*')) else { continue };
            if alternate.is_empty() || alternate.iter().any(|&letter| dna::code(letter) == dna::UNKNOWN) {
                set_aside = set_aside.and(Some(SetAside::Symbolic));
                continue;
            }
            for allele in Allele::primitives(record.position, record.reference, alternate, base) {
                entries.push(Entry { contig: origin.contig as u32, allele, claim: claim.clone() });
                set_aside = None;
            }
        }
        Ok(set_aside)
    }

    fn judge<'a>(&self, entries: &'a [Entry]) -> Vec<Judged<'a>> {
        let design = &self.0.design;
        let mut sorted: Vec<_> = entries.iter().collect();
        sorted.sort_by_key(|entry| (entry.contig, &entry.allele));
        let (mut judged, mut scratch) = (Vec::with_capacity(entries.len()), Vec::new());
        let [mut truth, mut calls] = [(); 2].map(|()| vec![Holding::default(); design.scopes.len()]);
        for claims in sorted.chunk_by(|a, b| (a.contig, &a.allele) == (b.contig, &b.allele)) {
            let (contig, allele) = (claims[0].contig as usize, &claims[0].allele);
            let strata = self.0.regions.locate(contig, allele.position..allele.position + 1);
            self.gather_truth(claims, &mut truth, &mut scratch);
            for (caller, scopes) in design.scopes_of_caller.iter().enumerate() {
                let score = gather_calls(claims, caller, &mut calls);
                let sides = [(Side::Truth, truth[GROUP]), (Side::Call, calls[GROUP])];
                for (side, _) in sides.into_iter().filter(|(_, group)| group.is_present) {
                    judged.push(Judged {
                        caller,
                        side,
                        contig,
                        allele: allele.clone(),
                        kind: Kind::of([allele]),
                        spelling: None,
                        strata,
                        score,
                        is_too_complex: false,
                        verdicts: scopes
                            .iter()
                            .map(|&scope| self.verdict(side, scope, &truth, &calls))
                            .collect(),
                    });
                }
            }
        }
        judged
    }
}
