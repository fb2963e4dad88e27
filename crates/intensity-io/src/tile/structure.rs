//! Read structures, such as `126T7B126T`.

use std::{fmt, ops::Range, str::FromStr};

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::MOST_CYCLES;

/// What a run of cycles reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// `T`: the insert.
    Template,
    /// `B`: a sample's index.
    Barcode,
    /// `M`: a molecule's identifier.
    Molecule,
    /// `S`: nothing of use.
    Skip,
}

const LETTERS: [(char, Role); 4] =
    [('T', Role::Template), ('B', Role::Barcode), ('M', Role::Molecule), ('S', Role::Skip)];

/// Consecutive cycles with one role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// What they read.
    pub role: Role,
    /// Their places among the tile's cycles, from 0.
    pub cycles: Range<usize>,
}

/// The lengths and roles of a run's reads, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadStructure(Vec<(u16, Role)>);

impl ReadStructure {
    /// Leaves out reads of no cycles.
    pub fn new(reads: impl IntoIterator<Item = (usize, Role)>) -> Self {
        let reads = reads.into_iter().filter(|&(length, _)| length > 0);
        Self(reads.map(|(length, role)| (length.try_into().unwrap_or(u16::MAX), role)).collect())
    }

    /// One template read.
    pub fn single(cycles: usize) -> Self {
        Self::new([(cycles, Role::Template)])
    }

    /// The number of cycles.
    pub fn cycles(&self) -> usize {
        self.0.iter().map(|&(length, _)| usize::from(length)).sum()
    }

    /// Each read, in order.
    pub fn segments(&self) -> impl Iterator<Item = Segment> + '_ {
        self.0.iter().filter(|(length, _)| *length > 0).scan(0, |end, &(length, role)| {
            let start = std::mem::replace(end, *end + usize::from(length));
            Some(Segment { role, cycles: start..*end })
        })
    }

    /// The cycles of each read of one role.
    pub fn reads(&self, role: Role) -> impl Iterator<Item = Range<usize>> + '_ {
        self.segments().filter(move |segment| segment.role == role).map(|segment| segment.cycles)
    }

    /// The structure of the cycles whose places `is_kept` accepts.
    pub fn keeping(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        Self::new(
            self.segments().map(|read| (read.cycles.filter(|&cycle| is_kept(cycle)).count(), read.role)),
        )
    }
}

impl FromStr for ReadStructure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_uppercase().replace([' ', ','], "");
        let mut reads = Vec::new();
        for read in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
            let Some(&(letter, role)) = LETTERS.iter().find(|(letter, _)| read.ends_with(*letter)) else {
                bail!("expected lengths that each end in T, B, M or S, such as 126T7B126T");
            };
            let length = read.trim_end_matches(letter).parse::<u16>().ok().filter(|&length| length > 0);
            reads.push((length.with_context(|| format!("'{read}' needs a length from 1 up"))?, role));
        }
        let structure = Self(reads);
        ensure!((1..=MOST_CYCLES).contains(&structure.cycles()), "expected 1 to {MOST_CYCLES} cycles");
        Ok(structure)
    }
}

impl fmt::Display for ReadStructure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&(length, role)| write!(f, "{length}{}", LETTERS[role as usize].0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structures_read_back_and_select() {
        let structure: ReadStructure = "126t 7B126T".parse().unwrap();
        assert_eq!(structure.to_string(), "126T7B126T");
        assert_eq!(structure.reads(Role::Template).collect::<Vec<_>>(), [0..126, 133..259]);
        assert_eq!(structure.keeping(|cycle| (100..130).contains(&cycle)).to_string(), "26T4B");
    }

    #[test]
    fn malformed_structures_are_refused() {
        for text in ["", "T", "10", "0T", "10X", "3000T", "10Té"] {
            assert!(text.parse::<ReadStructure>().is_err(), "{text}");
        }
    }
}
