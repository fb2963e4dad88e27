//! Positions where the control on the flow cell differs from its reference.

use std::collections::BTreeSet;

use ngs_core::dna::UNKNOWN;
use rustc_hash::FxHashMap;

use super::Label;

/// A position is masked when more than this share of its reads agree on another base.
const SHARE: f64 = 0.1;
/// At low depth a share says little, so the reads' own doubts must also fail to explain them this well.
const CHANCE: f64 = 1e-4;

/// The calls at each position.
#[derive(Default)]
pub struct Pileup(FxHashMap<u32, Column>);

#[derive(Default)]
struct Column {
    depth: u32,
    /// Of the calls that differ from the reference, by their base on the forward strand.
    others: [u32; 4],
    /// The errors that the calls' own doubts promise.
    doubt: f32,
}

impl Pileup {
    pub fn add(&mut self, label: Label, called: u8, doubt: f32) {
        let column = self.0.entry(label.position).or_default();
        column.depth += 1;
        column.doubt += doubt;
        if called != label.code && called < UNKNOWN {
            column.others[usize::from(if label.is_reverse { 3 - called } else { called })] += 1;
        }
    }

    pub fn masked(&self) -> BTreeSet<u32> {
        let sum =
            |value: fn(&Column) -> u32| self.0.values().map(|column| f64::from(value(column))).sum::<f64>();
        let usual = sum(|column| column.others.iter().sum()) / sum(|column| column.depth).max(1.0);
        let differs = |column: &Column| {
            let (agreeing, depth) = (column.others.into_iter().max().unwrap_or(0), f64::from(column.depth));
            let expected = (usual * depth).max(column.doubt.into()) / 3.0;
            let poisson =
                (1..=agreeing).map(|count| (expected / f64::from(count)).ln()).sum::<f64>() - expected;
            agreeing >= 2 && f64::from(agreeing) > (SHARE * depth).max(expected) && poisson < CHANCE.ln()
        };
        self.0.iter().filter(|(_, column)| differs(column)).map(|(&position, _)| position).collect()
    }
}
