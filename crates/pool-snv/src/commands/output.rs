//! The output file, in any format.

use std::io::Write;

use anyhow::Result;
use ngs_core::{
    bgzf,
    cli::CommonArgs,
    io::{Content, Output},
    pipeline::Workers,
    vcf,
};

use crate::cli::OutputFormat;

impl OutputFormat {
    /// The format that the name given to `-o` suggests.
    pub fn for_output(common: &CommonArgs) -> Self {
        match vcf::Format::for_path(common.output.as_deref()) {
            _ if common.output_ends_with(".sync") => Self::Sync,
            _ if common.output_ends_with(".sync.gz") => Self::SyncGz,
            vcf::Format::Vcf => Self::Vcf,
            vcf::Format::VcfGz => Self::VcfGz,
            vcf::Format::Bcf => Self::Bcf,
        }
    }

    pub fn is_sync(self) -> bool {
        matches!(self, Self::Sync | Self::SyncGz)
    }

    pub fn content(self) -> Content {
        if matches!(self, Self::Vcf | Self::Sync) { Content::Text } else { Content::Binary }
    }
}

/// Takes whole lines of text.
pub enum Sink {
    Variants(vcf::Writer),
    Sync(Output),
    CompressedSync(bgzf::Writer<Output>),
}

impl Sink {
    pub fn new(
        output: Output,
        format: OutputFormat,
        header: &vcf::Header,
        workers: &Workers,
    ) -> Result<Self> {
        let format = match format {
            OutputFormat::Sync => return Ok(Self::Sync(output)),
            OutputFormat::SyncGz => {
                return Ok(Self::CompressedSync(bgzf::Writer::new(output, bgzf::DEFAULT_LEVEL, workers)));
            }
            OutputFormat::Vcf => vcf::Format::Vcf,
            OutputFormat::VcfGz => vcf::Format::VcfGz,
            OutputFormat::Bcf => vcf::Format::Bcf,
        };
        Ok(Self::Variants(vcf::Writer::new(output, format, header, workers)?))
    }

    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        match self {
            Self::Variants(writer) => writer.write_lines(lines),
            Self::Sync(output) => Ok(output.write_all(lines)?),
            Self::CompressedSync(output) => Ok(output.write_all(lines)?),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Variants(writer) => writer.finish(),
            Self::Sync(output) => output.finish(),
            Self::CompressedSync(output) => output.finish()?.finish(),
        }
    }
}
