//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use ngs_core::cli::CommonArgs;

use crate::{read::ReadArgs, simulate::SimulateArgs, write::Format};

/// Reads, simulates and inspects sequencer intensities
///
///   intensity-io read run/ | ibis-call > reads.fq
#[derive(Debug, Parser)]
#[command(name = "intensity-io", version, verbatim_doc_comment)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,

    #[command(flatten)]
    pub(crate) common: CommonArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Turn an instrument's files into a tile stream
    ///
    ///   intensity-io read --lanes 1 run/ > run.tiles
    #[command(verbatim_doc_comment)]
    Read(ReadArgs),

    /// Print the lane and number of each tile, to spread work over machines
    ///
    ///   intensity-io list run/ | while read lane tile; do echo --lanes $lane --tiles $tile; done
    #[command(verbatim_doc_comment)]
    List(ReadArgs),

    /// Make up a tile stream from a genome
    ///
    ///   intensity-io simulate -r genome.fa --clusters 20000 --cycles 100 --truth reads.fa | ibis-call
    #[command(verbatim_doc_comment)]
    Simulate(Box<SimulateArgs>),

    /// Print a tile stream as a table that `read` takes back
    ///
    ///   intensity-io read run/ | intensity-io view > table.tsv
    #[command(verbatim_doc_comment)]
    View {
        /// A tile stream [default: stdin]
        input: Option<PathBuf>,
    },

    /// Measure crosstalk, phasing, decay, T accumulation, purity and the light across each tile
    ///
    ///   intensity-io read run/ | intensity-io stats --html qc.html
    #[command(verbatim_doc_comment)]
    Stats {
        /// A tile stream [default: stdin]
        input: Option<PathBuf>,

        /// Draw the measurements
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },

    /// Write a tile stream as Illumina's files, into the folder that -o names
    ///
    ///   intensity-io read table.tsv | intensity-io write --format int -o folder
    #[command(verbatim_doc_comment)]
    Write {
        /// A tile stream [default: stdin]
        input: Option<PathBuf>,

        /// The kind of files
        #[arg(long, value_enum, default_value_t = Format::Cif)]
        format: Format,

        /// Round values with fractions, which CIF cannot hold
        #[arg(long)]
        round: bool,
    },
}
