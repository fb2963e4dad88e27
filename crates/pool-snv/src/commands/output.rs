//! The output file, in any format.

use std::io::Write;

use anyhow::Result;
use clap::{ValueEnum, builder::PossibleValue};
use ngs_core::{
    bgzf,
    cli::CommonArgs,
    io::{Content, Output},
    pipeline::Workers,
    vcf,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    Variants(vcf::Format),
    Sync,
    SyncGz,
}

impl ValueEnum for OutputFormat {
    fn value_variants<'a>() -> &'a [Self] {
        use vcf::Format::{Bcf, Vcf, VcfGz};
        &[Self::Variants(Vcf), Self::Variants(VcfGz), Self::Variants(Bcf), Self::Sync, Self::SyncGz]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Variants(format) => format.to_possible_value(),
            Self::Sync => Some(PossibleValue::new("sync").help("PoPoolation2's counts at every position")),
            Self::SyncGz => Some(PossibleValue::new("sync.gz").help("The same, bgzipped")),
        }
    }
}

impl OutputFormat {
    /// The format that the name given to `-o` suggests.
    pub fn for_output(common: &CommonArgs) -> Self {
        if common.output_ends_with(".sync") {
            Self::Sync
        } else if common.output_ends_with(".sync.gz") {
            Self::SyncGz
        } else {
            Self::Variants(vcf::Format::for_path(common.output.as_deref()))
        }
    }

    pub fn is_sync(self) -> bool {
        matches!(self, Self::Sync | Self::SyncGz)
    }

    pub fn content(self) -> Content {
        match self {
            Self::Variants(format) => format.content(),
            Self::Sync => Content::Text,
            Self::SyncGz => Content::Binary,
        }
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
        Ok(match format {
            OutputFormat::Variants(format) => {
                Self::Variants(vcf::Writer::new(output, format, header, workers)?)
            }
            OutputFormat::Sync => Self::Sync(output),
            OutputFormat::SyncGz => {
                Self::CompressedSync(bgzf::Writer::new(output, bgzf::DEFAULT_LEVEL, workers))
            }
        })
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
