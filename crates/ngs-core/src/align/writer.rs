//! BAM and SAM output.

use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{Batch, Header, sam_text};
use crate::{
    bgzf,
    cli::{CommonArgs, usage_error},
    io::{Content, Output},
    pipeline::Workers,
};

/// An output format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Binary
    Bam,
    /// Text
    Sam,
}

impl Format {
    /// Whether it may go to a terminal.
    pub fn content(self) -> Content {
        if self == Self::Sam { Content::Text } else { Content::Binary }
    }
}

/// The options of a tool that writes alignments.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Alignment output")]
pub struct OutputArgs {
    /// Output format [default: sam if -o ends in .sam, or else bam]
    #[arg(short = 'O', long, value_name = "FORMAT", ignore_case = true)]
    pub output_format: Option<Format>,

    /// Write uncompressed BAM, the fastest form for a pipe
    #[arg(short, long, conflicts_with = "level")]
    pub uncompressed: bool,

    /// BAM compression level [default: 6, or 1 into a pipe]
    #[arg(short, long, value_name = "0-12", value_parser = clap::value_parser!(u8).range(0..=12))]
    pub level: Option<u8>,

    /// Add no @PG line to the header
    #[arg(long = "no-PG")]
    pub no_pg: bool,
}

impl OutputArgs {
    /// The format that was asked for.
    pub fn format(&self, common: &CommonArgs) -> Result<Format> {
        if common.output_ends_with(".cram") {
            return Err(usage_error("CRAM is not written: pipe -u into `samtools view -C -T ref.fa`"));
        }
        Ok(self.output_format.unwrap_or(if common.output_ends_with(".sam") {
            Format::Sam
        } else {
            Format::Bam
        }))
    }

    /// Opens the tool's main output, and writes `header` with this run's `@PG` line.
    pub fn create(&self, common: &CommonArgs, header: Header, workers: &Workers) -> Result<Writer> {
        let format = self.format(common)?;
        self.start(common.create_output(format.content())?, format, header, workers)
    }

    /// Like [`Self::create`], for an output that is already open.
    pub fn start(
        &self,
        output: Output,
        format: Format,
        mut header: Header,
        workers: &Workers,
    ) -> Result<Writer> {
        if !self.no_pg {
            header.push_program();
        }
        let default_level = if output.is_pipe() { 1 } else { bgzf::DEFAULT_LEVEL };
        let level = if self.uncompressed { 0 } else { self.level.unwrap_or(default_level) };
        Writer::new(output, format, level, header, workers)
    }
}

/// Writes alignments. Unless [`Writer::finish`] is called, the output does not look whole.
pub struct Writer(Sink);

enum Sink {
    Bam(bgzf::Writer<Output>),
    Sam { output: Output, header: Header, lines: Vec<u8> },
}

impl Writer {
    /// Writes the header. `level` and `workers` are for BAM's compression.
    pub fn new(
        mut output: Output,
        format: Format,
        level: u8,
        header: Header,
        workers: &Workers,
    ) -> Result<Self> {
        if format == Format::Sam {
            output.write_all(header.text().as_bytes())?;
            return Ok(Self(Sink::Sam { output, header, lines: Vec::new() }));
        }
        let mut bam = bgzf::Writer::new(output, level, workers);
        bam.write_all(&header.to_bam()?)?;
        Ok(Self(Sink::Bam(bam)))
    }

    /// Writes records.
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        match &mut self.0 {
            Sink::Bam(bam) => bam.write_all(batch.as_bytes())?,
            Sink::Sam { output, header, lines } => {
                lines.clear();
                batch.iter().for_each(|record| sam_text::format(record, header, lines));
                output.write_all(lines)?;
            }
        }
        Ok(())
    }

    /// Ends the output as a whole one.
    pub fn finish(self) -> Result<()> {
        match self.0 {
            Sink::Bam(bam) => bam.finish()?.finish(),
            Sink::Sam { output, .. } => output.finish(),
        }
    }
}
