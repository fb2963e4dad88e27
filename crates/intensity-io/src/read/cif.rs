//! Illumina's cluster intensity files: a 13-byte header, then values by cycle, channel and cluster.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::io::{Input, cut_off};

use crate::tile::{CHANNELS, Cycle, Encoding, Values, check_size};

pub const MAGIC: &[u8] = b"CIF\x01";
const HEADER_BYTES: usize = 13;

/// What a file says that it holds.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub first_cycle: usize,
    pub cycles: usize,
    pub clusters: usize,
    value_bytes: usize,
}

impl Header {
    /// Reads the header without consuming it.
    pub fn peek(input: &mut Input) -> Result<Self> {
        Self::parse(input.peek(HEADER_BYTES)?).with_context(|| input.name().to_owned())
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let [b'C', b'I', b'F', version, value_bytes, f0, f1, c0, c1, n0, n1, n2, n3] = *bytes else {
            ensure!(MAGIC.starts_with(&bytes[..bytes.len().min(3)]), "is not a CIF file");
            bail!(cut_off("inside the header"));
        };
        ensure!(version == 1, "is CIF version {version}; only version 1 is known");
        ensure!([1, 2, 4].contains(&value_bytes), "has values of {value_bytes} bytes, not 1, 2 or 4");
        let header = Self {
            first_cycle: u16::from_le_bytes([f0, f1]).max(1).into(),
            cycles: u16::from_le_bytes([c0, c1]).into(),
            clusters: u32::from_le_bytes([n0, n1, n2, n3]) as usize,
            value_bytes: value_bytes.into(),
        };
        check_size(header.clusters, header.cycles)?;
        check_size(header.clusters, header.first_cycle + header.cycles - 1)?;
        Ok(header)
    }
}

/// Reads the cycles whose numbers `is_wanted` accepts.
pub fn read(mut input: Input, is_wanted: impl Fn(usize) -> bool) -> Result<Vec<Cycle>> {
    let header = Header::peek(&mut input)?;
    read_cycles(&mut input, header, is_wanted).with_context(|| input.name().to_owned())
}

fn read_cycles(input: &mut Input, header: Header, is_wanted: impl Fn(usize) -> bool) -> Result<Vec<Cycle>> {
    input.consume(HEADER_BYTES);
    let encoding = match header.value_bytes {
        1 => Encoding::I8,
        2 => Encoding::I16,
        _ => Encoding::I32,
    };
    let count = header.clusters * CHANNELS;
    let (mut bytes, mut cycles) = (Vec::new(), Vec::new());
    for number in header.first_cycle..header.first_cycle + header.cycles {
        bytes.clear();
        let length = count * header.value_bytes;
        let read = input.by_ref().take(length as u64).read_to_end(&mut bytes)?;
        ensure!(read == length, cut_off(format_args!("inside cycle {number}")));
        if is_wanted(number) {
            cycles
                .push(Cycle { number: number as u16, values: Values::from_bytes(encoding, &bytes, count)? });
        }
    }
    ensure!(input.fill_buf()?.is_empty(), "is longer than its header says");
    Ok(cycles)
}
