//! Calls SNVs and short indels in pooled samples.
//!
//! Data moves one way. `read` cuts sorted alignments into windows, `pileup` turns each into the
//! counts of a few sites, `methods` judge those (the default one with `model`), and `write` spells
//! the result. `commands` joins them.

mod cli;
mod commands;
mod methods;
mod model;
mod pileup;
mod read;
mod site;
mod write;

use anyhow::Result;

pub use self::cli::Cli;

/// Runs the command.
pub fn run(cli: Cli) -> Result<()> {
    match &cli.command {
        Some(cli::Command::Train(input)) => commands::train(input, &cli.common),
        None => commands::call(&cli.input, &cli.call, &cli.common),
    }
}
