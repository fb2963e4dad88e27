//! Kinds of allele that arise, and are mistaken, at different rates.

use super::errors::share_of_long_gaps;
use crate::site::{Candidate, Change, Indel, Site, is_transition};

/// Shortest run of each class of homopolymer, how variable it is beside an average base, and the
/// share of reads that lose a unit. These are only where training starts.
const HOMOPOLYMERS: [(usize, f64, f64); 9] = [
    (5, 0.15, 1e-4),
    (7, 0.5, 7e-4),
    (8, 1.5, 2e-3),
    (9, 3.0, 5e-3),
    (10, 6.0, 0.01),
    (12, 15.0, 0.025),
    (14, 25.0, 0.05),
    (17, 30.0, 0.09),
    (22, 30.0, 0.12),
];
/// The same for longer units, by their number of copies.
const TANDEM_REPEATS: [(usize, f64, f64); 6] =
    [(3, 0.4, 1e-4), (5, 2.0, 4e-4), (7, 8.0, 2e-3), (9, 20.0, 6e-3), (12, 30.0, 0.015), (16, 30.0, 0.04)];
const FIRST_REPEAT: usize = 8;
/// From these lengths, a homopolymer makes errors beside it more common, and much more.
pub const TROUBLING_RUNS: [usize; 2] = [4, 7];
/// The share of a homopolymer's slips that an aligner may spell as one other indel beside it.
const RESPELLED_SLIPS: f64 = 0.25;

/// An index into the tables of the priors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub usize);

impl Kind {
    pub const COUNT: usize = FIRST_REPEAT + 2 * (HOMOPOLYMERS.len() + TANDEM_REPEATS.len());
    const TRANSVERSION: Self = Self(0);
    const TRANSITION: Self = Self(1);
    const CPG_TRANSITION: Self = Self(2);
    const DELETED_BASE: Self = Self(3);
    const INSERTED_BASE: Self = Self(4);
    const LONG_GAP: Self = Self(5);
    /// Substitutions beside a short and a long homopolymer: kinds of error, but not of allele.
    const BESIDE_RUN: [Self; 2] = [Self(6), Self(7)];

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    /// The kind of a change, and how likely it is beside the usual allele of that kind.
    pub fn of(site: &Site, change: &Change) -> (Self, f64) {
        match change {
            Change::Base(base) if site.is_cpg_transition(*base) => (Self::CPG_TRANSITION, 1.0),
            Change::Base(base) if is_transition(site.reference, *base) => (Self::TRANSITION, 1.0),
            Change::Base(_) => (Self::TRANSVERSION, 1.0),
            Change::Indel(indel) if indel.is_in_repeat() => {
                let further = indel.steps().unsigned_abs() as i32 - 1;
                (Self::of_repeat(indel, indel.is_insertion), 0.3_f64.powi(further).max(0.02))
            }
            Change::Indel(indel) => match (indel.bases.len(), indel.is_insertion) {
                (1, false) => (Self::DELETED_BASE, indel.run as f64),
                (1, true) => (Self::INSERTED_BASE, (indel.run + 1) as f64),
                _ => (Self::LONG_GAP, share_of_long_gaps(indel)),
            },
        }
    }

    /// The kind whose errors a candidate of this kind has, and how often beside that kind's own.
    pub fn noise(self, candidate: &Candidate) -> (Self, f64) {
        let trouble = TROUBLING_RUNS.partition_point(|&run| run <= candidate.run_beside);
        match &candidate.change {
            Change::Base(_) if trouble > 0 => (Self::BESIDE_RUN[trouble - 1], 1.0),
            Change::Indel(indel) if trouble > 1 && !self.is_repeat() && indel.bases.len() <= 3 => (
                Self::of_run(1, candidate.run_beside, indel.is_insertion),
                RESPELLED_SLIPS.powi(indel.bases.len() as i32),
            ),
            _ => (self, 1.0),
        }
    }

    /// Kinds of error that share the shape of their distribution: substitutions, those beside a
    /// homopolymer, and repeats. None for those that are too rare to learn.
    pub fn family(self) -> Option<usize> {
        [self.is_substitution(), Self::BESIDE_RUN.contains(&self), self.is_repeat()].iter().position(|&is| is)
    }

    /// The kind of a gain or loss of one unit in the repeat that holds `indel`.
    pub fn of_repeat(indel: &Indel, is_gain: bool) -> Self {
        Self::of_run(indel.unit, indel.run, is_gain)
    }

    fn of_run(unit: usize, run: usize, is_gain: bool) -> Self {
        let (first, table) =
            if unit == 1 { (0, &HOMOPOLYMERS[..]) } else { (HOMOPOLYMERS.len(), &TANDEM_REPEATS[..]) };
        let row = table.partition_point(|row| row.0 <= run / unit).max(1) - 1;
        Self(FIRST_REPEAT + 2 * (first + row) + usize::from(is_gain))
    }

    pub fn is_substitution(self) -> bool {
        self.0 <= Self::CPG_TRANSITION.0
    }

    pub fn is_repeat(self) -> bool {
        self.0 >= FIRST_REPEAT
    }

    /// Whether the training sample holds probes of it. The other kinds could be at every position.
    pub fn is_probed(self) -> bool {
        self.family().is_some()
    }

    fn repeat_row(self) -> Option<&'static (usize, f64, f64)> {
        HOMOPOLYMERS.iter().chain(&TANDEM_REPEATS).nth(self.0.checked_sub(FIRST_REPEAT)? / 2)
    }

    /// The usual chance of such an allele, as a multiple of the share of bases that vary.
    pub fn usual_variability(self) -> f64 {
        self.repeat_row().map_or_else(|| [0.16, 0.55, 3.0, 0.015, 0.004, 0.04, 0.3, 0.3][self.0], |row| row.1)
    }

    /// The usual median of a site's own rate of showing such an allele in error.
    pub fn usual_background(self) -> f64 {
        let plain = if self == Self::BESIDE_RUN[1] {
            1e-3
        } else if self == Self::BESIDE_RUN[0] {
            2e-4
        } else {
            4e-5
        };
        self.repeat_row().map_or(plain, |row| if self.0 % 2 == 1 { row.2 / 2.0 } else { row.2 })
    }
}
