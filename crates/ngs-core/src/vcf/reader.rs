//! One reader for VCF and BCF, compressed or not, told apart by their content.

use std::{fmt::Display, path::Path};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use super::{Header, Record, bcf};
use crate::{
    io::{Input, Lines},
    pipeline::Workers,
};

/// Reads records one at a time.
pub struct Reader {
    name: String,
    header: Header,
    source: Source,
}

enum Source {
    Text(Lines),
    Binary(bcf::Decoder),
}

impl Reader {
    /// Opens `path`, or stdin when it is absent or `-`.
    pub fn open(path: Option<&Path>, workers: &Workers) -> Result<Self> {
        Self::new(Input::open(path)?, workers)
    }

    /// Reads the header of `input`.
    pub fn new(input: Input, workers: &Workers) -> Result<Self> {
        let mut input = input.decompressed_by(workers)?;
        let name = input.name().to_owned();
        ensure!(!input.peek(1)?.is_empty(), "{name}: is empty, where VCF or BCF was expected");
        if input.peek(bcf::MAGIC.len())? == bcf::MAGIC {
            let (header, decoder) = bcf::Decoder::open(input).with_context(|| name.clone())?;
            return Ok(Self { name, header, source: Source::Binary(decoder) });
        }
        let starts_like_vcf = matches!(input.peek(1)?, b"#" | b"\xef" | b"\n" | b"\r");
        ensure!(starts_like_vcf, "{name}: is not VCF or BCF: it has no header");
        let (mut lines, mut header) = (Lines::new(input), Header::default());
        while lines.advance()? {
            if lines.line().first().is_some_and(|&first| first != b'#') {
                return Err(lines.error("a record comes before the #CHROM line"));
            } else if header.take_line(&String::from_utf8_lossy(lines.line())) {
                return Ok(Self { name, header, source: Source::Text(lines) });
            }
        }
        bail!("{name}: cut off before the #CHROM line")
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Moves to the next record; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        match &mut self.source {
            Source::Binary(decoder) => decoder.advance().map_err(|error| error.context(self.place())),
            Source::Text(lines) => {
                while lines.advance()? {
                    if !lines.line().trim_ascii().is_empty() && !lines.line().starts_with(b"#") {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }

    /// The current record.
    pub fn record(&self) -> Result<Record<'_>> {
        let line = match &self.source {
            Source::Text(lines) => lines.line(),
            Source::Binary(decoder) => decoder.line(),
        };
        Record::parse(line).with_context(|| self.place())
    }

    /// The input's name and the current record's place, for a message.
    pub fn place(&self) -> String {
        match &self.source {
            Source::Text(lines) => lines.place(),
            Source::Binary(decoder) => format!("{}: record {}", self.name, decoder.number()),
        }
    }

    /// An error at the current record.
    pub fn error(&self, cause: impl Display) -> Error {
        anyhow!("{}: {cause}", self.place())
    }
}
