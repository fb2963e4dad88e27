//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ngs_core::cli::CommonArgs;

use crate::{methods::Method, write::WriteArgs};

/// Calls bases from intensities, with calibrated qualities
///
///   intensity-io read run/ | ibis-call > reads.fq
///
/// With no model, it trains on the first tiles and their control reads, and then calls every tile.
#[derive(Debug, Parser)]
#[command(name = "ibis-call", version, verbatim_doc_comment)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,

    /// A tile stream from intensity-io [default: stdin]
    pub(crate) input: Option<PathBuf>,

    /// Call with a model from `ibis-call train`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["control", "no_control", "method"])]
    pub(crate) model: Option<PathBuf>,

    /// Write a report: error by cycle, promised against observed quality, masked positions
    #[arg(long, value_name = "FILE", global = true)]
    pub(crate) html: Option<PathBuf>,

    /// Keep the key and the clipped ends of flowgrams
    #[arg(long)]
    pub(crate) no_trim: bool,

    #[command(flatten)]
    pub(crate) train: TrainArgs,

    #[command(flatten)]
    pub(crate) write: WriteArgs,

    #[command(flatten)]
    pub(crate) common: CommonArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Learn a model, so that tiles can be called apart
    ///
    ///   intensity-io read run/ | ibis-call train > run.model
    #[command(verbatim_doc_comment)]
    Train {
        /// A tile stream from intensity-io [default: stdin]
        input: Option<PathBuf>,
    },
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Training")]
pub(crate) struct TrainArgs {
    /// What the control reads come from: FASTA, or a list of barcodes [default: phiX174]
    #[arg(long, value_name = "FILE", global = true, short_alias = 'r', alias = "reference")]
    pub control: Option<PathBuf>,

    /// Train without a control
    #[arg(long, conflicts_with = "control", global = true)]
    pub no_control: bool,

    /// How to call
    #[arg(long, value_enum, default_value_t, global = true)]
    pub method: Method,
}
