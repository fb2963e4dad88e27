//! Kinds of allele that arise, and are mistaken, at different rates.

use ngs_core::dna;

use super::errors::share_of_long_gaps;
use crate::site::{Change, Indel, Site};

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
const FIRST_REPEAT: usize = 6;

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

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    /// The kind of a change, and how likely it is beside the usual allele of that kind.
    pub fn of(site: &Site, change: &Change) -> (Self, f64) {
        match change {
            Change::Base(base) if site.is_cpg_transition(*base) => (Self::CPG_TRANSITION, 1.0),
            Change::Base(base) if dna::is_transition(site.reference, *base) => (Self::TRANSITION, 1.0),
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

    /// The kind of a gain or loss of one unit in the repeat that holds `indel`.
    pub fn of_repeat(indel: &Indel, is_gain: bool) -> Self {
        let (first, table) =
            if indel.unit == 1 { (0, &HOMOPOLYMERS[..]) } else { (HOMOPOLYMERS.len(), &TANDEM_REPEATS[..]) };
        let row = table.partition_point(|row| row.0 <= indel.run / indel.unit).max(1) - 1;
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
        self.is_substitution() || self.is_repeat()
    }

    fn repeat_row(self) -> Option<&'static (usize, f64, f64)> {
        HOMOPOLYMERS.iter().chain(&TANDEM_REPEATS).nth(self.0.checked_sub(FIRST_REPEAT)? / 2)
    }

    /// The usual chance of such an allele, as a multiple of the share of bases that vary.
    pub fn usual_variability(self) -> f64 {
        self.repeat_row().map_or_else(|| [0.16, 0.55, 3.0, 0.015, 0.004, 0.04][self.0], |row| row.1)
    }

    /// The usual median of a site's own rate of showing such an allele in error.
    pub fn usual_background(self) -> f64 {
        self.repeat_row().map_or(4e-5, |row| if self.0 % 2 == 1 { row.2 / 2.0 } else { row.2 })
    }
}
