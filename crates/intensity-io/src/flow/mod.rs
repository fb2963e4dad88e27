//! Flowgrams, the light of 454 and Ion Torrent wells, and the stream that carries them.
//!
//! One kind of nucleotide flows at a time, so a value counts the bases of a homopolymer.

mod slippage;

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use ngs_core::{
    envelope::{self, Kind},
    io::{Input, Output},
    pipeline::Weigh,
};
use serde::{Deserialize, Serialize};

pub use self::slippage::Slippage;

/// The envelope of a flowgram stream, in which each frame is a [`Plate`].
pub const KIND: Kind = Kind { tag: b"flows   ", name: "flowgram stream", version: 1 };
/// The stored value of one base.
pub const UNIT: f32 = 100.0;
/// The most flows in a well, as in SFF.
pub const MOST_FLOWS: usize = u16::MAX as usize;
/// A plate is passed on once it has about this many values.
const PLATE_VALUES: usize = 1 << 18;

/// What the instrument flows, as codes 0 to 3.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// The nucleotide of each flow.
    pub order: Vec<u8>,
    /// The bases that every template starts with.
    pub key: Vec<u8>,
}

/// One bead's light.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Well {
    /// The read's name.
    pub name: String,
    /// The flows that hold the insert, without key, adapter and poor end.
    pub insert: Range<usize>,
    /// The bases of the insert's first flow that still belong to what comes before it.
    pub shared: u8,
    /// Hundredths of a base for each flow, up to the last one that the instrument read a base in.
    pub values: Vec<u16>,
}

/// Some wells of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plate {
    /// What was flowed over them.
    pub recipe: Recipe,
    /// The wells, in the input's order.
    pub wells: Vec<Well>,
}

impl Recipe {
    /// The faultless flowgram of `codes` from flow `first` on, up to its last base or the last flow.
    pub fn lengths(&self, first: usize, codes: &[u8]) -> Vec<u8> {
        let mut rest = codes;
        let flow = |&nucleotide: &u8| {
            let length = rest.iter().take_while(|&&code| code == nucleotide).count();
            (!rest.is_empty()).then(|| {
                rest = &rest[length..];
                length.min(u8::MAX.into()) as u8
            })
        };
        self.order[first..].iter().map_while(flow).collect()
    }

    /// The bases that a flowgram of whole `lengths` spells.
    pub fn spell(&self, lengths: impl IntoIterator<Item = u8>) -> Vec<u8> {
        let mut codes = Vec::with_capacity(self.order.len());
        for (&code, length) in self.order.iter().zip(lengths) {
            // Adding a fixed number and cutting back spares a branch that no CPU could predict.
            let end = codes.len() + usize::from(length);
            codes.extend_from_slice(&[code; 8]);
            codes.resize(end, code);
        }
        codes
    }

    pub(crate) fn wells_per_plate(&self) -> usize {
        PLATE_VALUES / self.order.len().max(64)
    }
}

impl Plate {
    fn check(&self) -> Result<()> {
        let Recipe { order, key } = &self.recipe;
        let flows = order.len();
        ensure!((1..=MOST_FLOWS).contains(&flows), "has {flows} flows; the limits are 1 and {MOST_FLOWS}");
        ensure!(order.iter().chain(key).all(|&code| code < 4), "flows something other than a base");
        self.wells.iter().try_for_each(|Well { name, insert, values, .. }| {
            let fits =
                insert.start <= insert.end && insert.end <= values.len() && values.len() <= order.len();
            ensure!(fits, "the flows of read {name} do not fit its run");
            Ok(())
        })
    }
}

impl Weigh for Plate {
    fn bytes(&self) -> usize {
        self.wells.iter().map(|well| size_of_val(&well.values[..])).sum()
    }
}

/// The plates of a flowgram stream.
pub fn plates(input: Input) -> Result<impl Iterator<Item = Result<Plate>> + Send> {
    let mut frames = envelope::Reader::new(input, KIND)?;
    Ok(std::iter::from_fn(move || {
        let plate = frames.read_value::<Plate>().transpose()?;
        Some(plate.and_then(|plate| plate.check().with_context(|| frames.name().to_owned()).map(|()| plate)))
    }))
}

/// Writes a flowgram stream, and returns the output unfinished, with the number of wells.
pub(crate) fn write(output: Output, plates: impl Iterator<Item = Result<Plate>>) -> Result<(Output, usize)> {
    let (mut frames, mut wells) = (envelope::Writer::new(output, KIND)?, 0);
    for plate in plates {
        let plate = plate?;
        wells += plate.wells.len();
        frames.write_value(&plate)?;
    }
    Ok((frames.finish()?, wells))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faultless_flowgram_spells_its_bases() {
        let recipe = Recipe { order: [3, 0, 1, 2].repeat(4), key: Vec::new() };
        let codes = [3, 1, 1, 0, 2, 2, 2];
        assert_eq!(recipe.lengths(0, &codes), [1, 0, 2, 0, 0, 1, 0, 3]);
        assert_eq!(recipe.spell(recipe.lengths(0, &codes)), codes);
    }
}
