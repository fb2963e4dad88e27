//! VCF, bgzipped VCF and BCF output, all from lines of text.

use std::io::Write;

use anyhow::Result;
use clap::ValueEnum;

use super::{Header, bcf};
use crate::{
    bgzf,
    io::{Content, Output},
    pipeline::Workers,
};

/// An output format. bcftools' letters are accepted too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Text
    #[value(alias = "v")]
    Vcf,
    /// Bgzipped text
    #[value(name = "vcf.gz", alias = "z")]
    VcfGz,
    /// Binary
    #[value(alias = "b")]
    Bcf,
}

impl Format {
    /// The format that a file's name suggests; text for stdout.
    pub fn for_path(path: Option<&std::path::Path>) -> Self {
        let suffix = path.and_then(|path| path.extension()).map(|suffix| suffix.to_ascii_lowercase());
        match suffix.as_deref().and_then(|suffix| suffix.to_str()) {
            Some("gz" | "bgz") => Self::VcfGz,
            Some("bcf") => Self::Bcf,
            _ => Self::Vcf,
        }
    }

    /// Whether it may go to a terminal.
    pub fn content(self) -> Content {
        if self == Self::Vcf { Content::Text } else { Content::Binary }
    }
}

/// Writes variants. Unless [`Writer::finish`] is called, the output does not look whole.
pub struct Writer(Sink);

enum Sink {
    Text(Output),
    Compressed(bgzf::Writer<Output>),
    Binary(bgzf::Writer<Output>, Box<bcf::Encoder>),
}

impl Writer {
    /// Writes the header. For BCF it must define every contig, filter and key that records use.
    pub fn new(output: Output, format: Format, header: &Header, workers: &Workers) -> Result<Self> {
        let compress = |output| bgzf::Writer::new(output, bgzf::DEFAULT_LEVEL, workers);
        let mut writer = Self(match format {
            Format::Vcf => Sink::Text(output),
            Format::VcfGz => Sink::Compressed(compress(output)),
            Format::Bcf => {
                let mut output = compress(output);
                let encoder = bcf::Encoder::start(header, &mut output)?;
                return Ok(Self(Sink::Binary(output, Box::new(encoder))));
            }
        });
        writer.write_lines(header.text().as_bytes())?;
        Ok(writer)
    }

    /// Writes whole records, each with its line end.
    pub fn write_lines(&mut self, lines: &[u8]) -> Result<()> {
        match &mut self.0 {
            Sink::Text(output) => output.write_all(lines)?,
            Sink::Compressed(output) => output.write_all(lines)?,
            Sink::Binary(output, encoder) => {
                for line in crate::text::split(lines, b'\n').filter(|line| !line.is_empty()) {
                    output.write_all(encoder.encode(line)?)?;
                }
            }
        }
        Ok(())
    }

    /// Ends the output as a whole one.
    pub fn finish(self) -> Result<()> {
        match self.0 {
            Sink::Text(output) => output.finish(),
            Sink::Compressed(output) | Sink::Binary(output, _) => output.finish()?.finish(),
        }
    }
}
