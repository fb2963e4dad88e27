//! The files that hold flowgrams, which make a stream of their own kind.

use anyhow::Result;

use super::{catalog::Source, sff, table};
use crate::flow::{self, Plate};

/// Whether a file that starts with `head` holds flowgrams in a binary format.
pub fn matches(head: &[u8]) -> bool {
    head.starts_with(sff::MAGIC) || flow::KIND.matches(head)
}

type Plates = Box<dyn Iterator<Item = Result<Plate>>>;

/// The plates of all `sources`, in order.
pub fn plates(sources: Vec<Source>) -> impl Iterator<Item = Result<Plate>> {
    sources
        .into_iter()
        .flat_map(|source| open(source).unwrap_or_else(|error| Box::new([Err(error)].into_iter())))
}

fn open(source: Source) -> Result<Plates> {
    let mut input = source.open()?;
    Ok(match input.peek(16)? {
        head if head.starts_with(sff::MAGIC) => Box::new(sff::Reader::new(input)?),
        head if flow::KIND.matches(head) => Box::new(flow::plates(input)?),
        _ => Box::new(table::flows::Reader::new(input)?),
    })
}
