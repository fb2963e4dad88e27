//! Finding the most records of truth and calls that spell the same haplotypes.
//!
//! Records are taken from left to right. Each is left out, or dealt onto its side's haplotypes in
//! every possible way. A path dies at the first base where its two sides differ, and paths that
//! reach the same state merge, so away from variants only one is left.

use std::cell::LazyCell;

use ngs_core::allele::{Allele, Bases};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::verdict::Side;

/// With more paths than this, the records nearby are too complex to search.
const MOST_PATHS: usize = 20_000;
/// A search that gave up starts again after a stretch this long without records.
const RESTART_GAP: usize = 10;
/// A side that has spelled this many bases more than the other is checked against what lies ahead.
const LONG_SURPLUS: usize = 16;

/// An allele, and how far right of its leftmost place the record's padding lets it move to avoid
/// another record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub leftmost: Allele,
    play: u32,
}

impl Change {
    pub fn new(position: usize, reference: &[u8], alternate: &[u8]) -> Self {
        let mut leftmost = Allele::trimmed(position, reference, alternate);
        let rightmost = leftmost.position;
        let in_record = |at: usize| {
            at.checked_sub(position).map_or(b'N', |offset| reference[offset].to_ascii_uppercase())
        };
        leftmost = leftmost.left_aligned(in_record);
        Self { play: (rightmost - leftmost.position) as u32, leftmost }
    }

    fn rightmost(&self) -> (usize, usize) {
        (self.leftmost.position + self.play as usize, self.leftmost.end() + self.play as usize)
    }
}

/// For each haplotype, 0 to leave it alone or else a change's number from 1.
pub type Deal = SmallVec<[u8; 8]>;

/// A record that may be matched.
pub struct Candidate<'a> {
    pub side: Side,
    pub changes: &'a [Change],
    pub deals: SmallVec<[Deal; 2]>,
}

/// Every different order of a genotype's copies.
pub fn arrangements(genotype: &[u8]) -> SmallVec<[Deal; 2]> {
    if let [first, second] = *genotype {
        let orders = [[second, first], [first, second]];
        return orders
            .iter()
            .take(1 + usize::from(first != second))
            .map(|order| Deal::from_slice(order))
            .collect();
    }
    let mut deals: SmallVec<[Deal; 2]> = smallvec![Deal::new()];
    for &copy in genotype {
        let mut longer = SmallVec::<[Deal; 2]>::new();
        for (deal, place) in deals.iter().flat_map(|deal| (0..=deal.len()).map(move |place| (deal, place))) {
            let mut deal = deal.clone();
            deal.insert(place, copy);
            if !longer.contains(&deal) {
                longer.push(deal);
            }
        }
        deals = longer;
    }
    deals
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Records of one group together spell the same sequences on both sides.
    Matched {
        group: usize,
    },
    Unmatched,
    TooComplex,
}

/// For each side, where the reference is sure to be spelled as it is.
struct Quiet([Vec<(usize, usize)>; 2]);

impl Quiet {
    /// Lists changes by their rightmost place, each with the leftmost of it and of all that follow.
    fn new(candidates: &[Candidate<'_>]) -> Self {
        Self([Side::Truth, Side::Call].map(|side| {
            let changes =
                candidates.iter().filter(|candidate| candidate.side == side).flat_map(|it| it.changes);
            let mut places: Vec<_> =
                changes.map(|change| (change.rightmost().0, change.leftmost.position)).collect();
            places.sort_unstable();
            for index in (1..places.len()).rev() {
                places[index - 1].1 = places[index - 1].1.min(places[index].1);
            }
            places
        }))
    }

    /// No change can apply to a side that has reached `cursor` before this position.
    fn until(&self, side: usize, cursor: usize) -> usize {
        let places = &self.0[side];
        places.get(places.partition_point(|place| place.0 < cursor)).map_or(usize::MAX, |place| place.1)
    }
}

/// One haplotype as the two sides spell it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Strand {
    /// For each side, the reference position that it has reached.
    cursors: [usize; 2],
    /// The bases that `leader` has spelled and the other side has not.
    surplus: Bases,
    leader: usize,
}

impl Strand {
    fn spell(&mut self, side: usize, base: u8) -> Option<()> {
        if self.surplus.is_empty() || self.leader == side {
            self.leader = side;
            self.surplus.push(base);
        } else if self.surplus.remove(0) != base {
            return None;
        } else if self.surplus.is_empty() {
            self.leader = 0;
        }
        Some(())
    }

    fn is_level(&self) -> bool {
        self.surplus.is_empty() && self.cursors[0] == self.cursors[1]
    }

    /// Spells the reference on both sides up to `position`.
    fn advance(&mut self, position: usize, base: &impl Fn(usize) -> u8) -> Option<()> {
        while self.cursors[0].min(self.cursors[1]) < position {
            if self.is_level() {
                self.cursors = [position; 2];
                break;
            }
            let side = usize::from(self.cursors[1] < self.cursors[0]);
            let letter = base(self.cursors[side]);
            // An indel would slide through any length of N, and past the contig's end.
            if letter == b'N' && self.cursors[0] == self.cursors[1] {
                return None;
            }
            self.spell(side, letter)?;
            self.cursors[side] += 1;
        }
        Some(())
    }

    /// Whether the side that is behind can never spell the surplus. After a long deletion on one side,
    /// this ends a path long before the other side gets there, splitting it at every record on the way.
    fn is_doomed(
        &self,
        quiet: &LazyCell<Quiet, impl FnOnce() -> Quiet>,
        base: &impl Fn(usize) -> u8,
    ) -> bool {
        let (behind, cursor) = (1 - self.leader, self.cursors[1 - self.leader]);
        self.surplus.len() >= LONG_SURPLUS
            && (cursor..quiet.until(behind, cursor))
                .zip(&self.surplus)
                .any(|(at, &spelled)| base(at) != spelled)
    }

    fn apply(&mut self, side: usize, change: &Change, base: &impl Fn(usize) -> u8) -> Option<()> {
        let Allele { position, deleted, inserted } = &change.leftmost;
        let shift = self.cursors[side].saturating_sub(*position);
        if shift > change.play as usize {
            return None;
        }
        (self.cursors[side]..*position).try_for_each(|at| self.spell(side, base(at)))?;
        (0..inserted.len())
            .try_for_each(|index| self.spell(side, inserted[(index + shift) % inserted.len()]))?;
        self.cursors[side] = position + shift + deleted;
        Some(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    /// Sorted, because phase is ignored.
    strands: SmallVec<[Strand; 2]>,
    /// Whether each side has a record in the group that is still open.
    is_open: [bool; 2],
}

#[derive(Clone)]
struct Path {
    state: State,
    records: usize,
    /// How far its groups are from pairing records one to one; it breaks ties.
    imbalance: usize,
    open_balance: isize,
    /// Its last step.
    history: Option<usize>,
}

struct Step {
    candidate: usize,
    opens_group: bool,
    previous: Option<usize>,
}

impl Path {
    /// Spells up to `position`, and closes the open group if the sides have come level.
    fn advance(&mut self, position: usize, base: &impl Fn(usize) -> u8) -> Option<()> {
        let State { strands, is_open } = &mut self.state;
        strands.iter_mut().try_for_each(|strand| strand.advance(position, base))?;
        strands.sort_unstable();
        if strands.iter().all(|strand| strand.is_level() && strand.cursors[0] <= position) {
            // Records that only cancel each other match nothing.
            if is_open[0] != is_open[1] {
                return None;
            }
            *is_open = [false; 2];
            self.imbalance += std::mem::take(&mut self.open_balance).unsigned_abs();
        }
        Some(())
    }

    fn is_closed(&self) -> bool {
        self.state.is_open == [false; 2]
    }

    fn taking(&self, candidate: &Candidate<'_>, deal: &Deal, base: &impl Fn(usize) -> u8) -> Option<Self> {
        let (mut path, side) = (self.clone(), candidate.side as usize);
        for (strand, &number) in path.state.strands.iter_mut().zip(deal).filter(|(_, number)| **number > 0) {
            strand.apply(side, &candidate.changes[usize::from(number) - 1], base)?;
        }
        path.state.is_open[side] = true;
        path.records += 1;
        path.open_balance += if candidate.side == Side::Truth { 1 } else { -1 };
        Some(path)
    }
}

/// Advances every path, and keeps the best of those in each state.
fn advance_all(paths: &mut Vec<Path>, position: usize, base: &impl Fn(usize) -> u8) {
    paths.retain_mut(|path| path.advance(position, base).is_some());
    let merit =
        |path: &Path| (std::cmp::Reverse(path.records), path.imbalance + path.open_balance.unsigned_abs());
    paths.sort_by(|a, b| a.state.cmp(&b.state).then_with(|| merit(a).cmp(&merit(b))));
    paths.dedup_by(|worse, better| worse.state == better.state);
}

/// The outcome for each candidate. They are of one contig, whose bases `base` gives.
pub fn search(candidates: &[Candidate<'_>], ploidy: usize, base: impl Fn(usize) -> u8) -> Vec<Outcome> {
    // Taken by their rightmost places, records can each take the leftmost that is still free.
    let mut order: Vec<_> = (0..candidates.len()).collect();
    order.sort_by_cached_key(|&index| candidates[index].changes.iter().map(Change::rightmost).min());
    let changes = |rank: usize| candidates[order[rank]].changes.iter();
    // No record from each rank on touches a position before this.
    let mut frontier = vec![usize::MAX; order.len() + 1];
    for rank in (0..order.len()).rev() {
        frontier[rank] =
            changes(rank).map(|change| change.leftmost.position).fold(frontier[rank + 1], usize::min);
    }

    let quiet = LazyCell::new(|| Quiet::new(candidates));
    let state = State { strands: smallvec![Strand::default(); ploidy], is_open: [false; 2] };
    let mut paths = vec![Path { state, records: 0, imbalance: 0, open_balance: 0, history: None }];
    let (mut steps, mut outcomes) = (Vec::new(), vec![Outcome::Unmatched; candidates.len()]);
    let (mut rank, mut settled_rank, mut reached) = (0, 0, 0);
    while rank < order.len() {
        advance_all(&mut paths, frontier[rank], &base);
        paths.retain(|path| !path.state.strands.iter().any(|strand| strand.is_doomed(&quiet, &base)));
        if paths.len() == 1 {
            settled_rank = rank;
        }
        let gives_up = paths.len() > MOST_PATHS;
        if gives_up {
            // Leaving out every record is always possible, so a closed path exists.
            paths.retain(Path::is_closed);
            order[settled_rank..rank].iter().for_each(|&index| outcomes[index] = Outcome::TooComplex);
        }
        while gives_up && frontier[rank] < reached + RESTART_GAP {
            outcomes[order[rank]] = Outcome::TooComplex;
            reached = changes(rank).map(|change| change.rightmost().1).fold(reached, usize::max);
            rank += 1;
        }
        if gives_up {
            continue;
        }
        let candidate = &candidates[order[rank]];
        for parent in 0..paths.len() {
            let (opens_group, previous) = (paths[parent].is_closed(), paths[parent].history);
            // While the haplotypes are alike, it makes no difference which gets which allele.
            let deals = if opens_group && ploidy > 1 { &candidate.deals[..1] } else { &candidate.deals };
            steps.push(Step { candidate: order[rank], opens_group, previous });
            for deal in deals {
                let child = paths[parent].taking(candidate, deal, &base);
                paths.extend(child.map(|child| Path { history: Some(steps.len() - 1), ..child }));
            }
        }
        reached = changes(rank).map(|change| change.rightmost().1).fold(reached, usize::max);
        rank += 1;
    }
    advance_all(&mut paths, usize::MAX, &base);

    let mut group = 0;
    let last = paths.first().and_then(|best| best.history);
    for step in std::iter::successors(last, |&step| steps[step].previous).map(|step| &steps[step]) {
        outcomes[step.candidate] = Outcome::Matched { group };
        group += usize::from(step.opens_group);
    }
    outcomes
}
