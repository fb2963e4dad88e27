//! The tile stream: for each tile a frame with its layout, then a frame a cycle.

use std::path::Path;

use anyhow::{Context, Result, bail};
use ngs_core::{
    envelope::{self, Kind},
    io::{Input, Output},
};
use serde::{Deserialize, Serialize};

use crate::tile::{CHANNELS, Cycle, Encoding, Layout, Tile, Values};

/// The envelope of a tile stream.
pub const KIND: Kind = Kind { tag: b"tiles   ", name: "tile stream", version: 1 };

/// What opens each frame. Variants are stored by number, so new ones go last.
#[derive(Serialize, Deserialize)]
enum Frame<L> {
    /// Starts a tile.
    Layout(L),
    /// The cycle's values follow, in the same frame.
    Cycle { number: u16, encoding: Encoding },
}

/// Writes tiles. Without [`Writer::finish`] the stream does not look whole.
pub struct Writer(envelope::Writer<Output>);

impl Writer {
    /// Starts a stream.
    pub fn new(output: Output) -> Result<Self> {
        envelope::Writer::new(output, KIND).map(Self)
    }

    /// Writes one tile.
    pub fn write(&mut self, tile: &Tile) -> Result<()> {
        self.0.write_value(&Frame::Layout(&tile.layout))?;
        tile.cycles.iter().try_for_each(|Cycle { number, values }| {
            let head = Frame::<()>::Cycle { number: *number, encoding: values.encoding() };
            self.0.write_frame(&[&envelope::encode(&head)?, values.as_bytes()])
        })
    }

    /// Ends the stream as a whole one.
    pub fn finish(self) -> Result<()> {
        self.0.finish()?.finish()
    }
}

/// An iterator over the tiles of a stream.
pub struct Reader {
    frames: envelope::Reader,
    payload: Vec<u8>,
}

impl Reader {
    /// Opens `path`, or stdin when it is absent or `-`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Self::new(Input::open(path)?)
    }

    /// Checks that `input` is a tile stream.
    pub fn new(input: Input) -> Result<Self> {
        Ok(Self { frames: envelope::Reader::new(input, KIND)?, payload: Vec::new() })
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        self.frames.name()
    }

    fn read_tile(&mut self) -> Result<Option<Tile>> {
        if !self.frames.read_frame(&mut self.payload)? {
            return Ok(None);
        }
        let layout = decode_layout(&self.payload).with_context(|| self.name().to_owned())?;
        let mut cycles = Vec::new();
        while cycles.len() < layout.structure.cycles() {
            if !self.frames.read_frame(&mut self.payload)? {
                bail!("{}: {} lacks its last cycles", self.name(), layout.id);
            }
            let cycle = decode_cycle(&self.payload, layout.clusters);
            cycles.push(cycle.with_context(|| format!("{}: {}", self.name(), layout.id))?);
        }
        Ok(Some(Tile { layout, cycles }))
    }
}

impl Iterator for Reader {
    type Item = Result<Tile>;

    fn next(&mut self) -> Option<Result<Tile>> {
        self.read_tile().transpose()
    }
}

fn decode_layout(payload: &[u8]) -> Result<Layout> {
    let (Frame::<Layout>::Layout(layout), _) = envelope::decode(payload)? else {
        bail!("a cycle stands where a tile should start");
    };
    layout.check().with_context(|| layout.id)?;
    Ok(layout)
}

fn decode_cycle(payload: &[u8], clusters: usize) -> Result<Cycle> {
    let (Frame::<Layout>::Cycle { number, encoding }, bytes) = envelope::decode(payload)? else {
        bail!("lacks its last cycles");
    };
    Ok(Cycle { number, values: Values::from_bytes(encoding, bytes, clusters * CHANNELS)? })
}
