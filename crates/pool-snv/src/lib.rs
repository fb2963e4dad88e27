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
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_heaps(cli.common.threads());
    match &cli.command {
        Some(cli::Command::Train(input)) => commands::train(input, &cli.common),
        None => commands::call(&cli.input, &cli.call, &cli.common),
    }
}

/// glibc gives each thread a heap, which stays as large as its largest window needed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn share_heaps(threads: usize) {
    const FEW: usize = 4;
    if threads > FEW {
        // SAFETY: the call only sets a limit of the allocator, under the allocator's own lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, (threads / 2).max(FEW) as i32) };
    }
}
