//! The command-line conventions of all the tools: shared options, messages and exit codes.

mod exit;
mod generate;
pub mod interrupt;
mod progress;
mod stats;

use std::{
    fmt,
    io::Write,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Result;
use clap::Args;

pub use self::{
    exit::{catch_library_panic, run, usage_error},
    progress::Progress,
    stats::Stats,
};
use crate::io::{Content, Output};

/// The version of every tool.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

const MOST_DEFAULT_THREADS: usize = 8;

static TOOL: OnceLock<String> = OnceLock::new();
static QUIET: AtomicBool = AtomicBool::new(false);

/// The options that every tool and subcommand takes. Flatten it once, at the top level.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Common options")]
pub struct CommonArgs {
    /// Write to FILE, which appears only when whole [default: stdout]
    #[arg(short, long, value_name = "FILE", global = true)]
    pub output: Option<PathBuf>,

    /// Worker threads; results do not depend on it [default: the cores available, at most 8]
    #[arg(short, long, value_name = "N", global = true)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// Seed of every random choice
    #[arg(long, value_name = "S", default_value_t = 0, global = true)]
    pub seed: u64,

    /// Print errors only
    #[arg(long, global = true)]
    pub quiet: bool,

    /// Write statistics as JSON; MultiQC reads it when named *_mqc.json
    #[arg(long, value_name = "FILE", global = true)]
    pub stats: Option<PathBuf>,
}

impl CommonArgs {
    /// The number of worker threads to use.
    pub fn threads(&self) -> usize {
        let available = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.threads.map_or_else(|| available().min(MOST_DEFAULT_THREADS), usize::from)
    }

    /// Opens the tool's main output.
    pub fn create_output(&self, content: Content) -> Result<Output> {
        Output::create(self.output.as_deref(), content)
    }

    /// Whether `-o` names a file that ends in `suffix`, in any letter case.
    pub fn output_ends_with(&self, suffix: &str) -> bool {
        self.output.as_deref().is_some_and(|path| path.to_string_lossy().to_lowercase().ends_with(suffix))
    }

    /// Writes `stats` if `--stats` asked for them. Call it before finishing the main output, so
    /// that a run which fails here does not look whole.
    pub fn write_stats(&self, stats: &Stats) -> Result<()> {
        self.stats.as_deref().map_or(Ok(()), |path: &Path| stats.write(path))
    }
}

/// The name of the running tool.
pub fn tool_name() -> &'static str {
    TOOL.get().map_or("phredline", String::as_str)
}

/// The command as typed, on one line and without tabs, for a header.
pub fn command_line() -> String {
    let words = std::env::args_os().skip(1).map(|word| shell_word(&word.to_string_lossy()));
    let line = std::iter::once(tool_name().to_owned()).chain(words).collect::<Vec<_>>().join(" ");
    line.replace(char::is_control, " ")
}

/// Quotes `word` for a POSIX shell, if it needs that.
pub fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=,+@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

fn print_line(message: fmt::Arguments<'_>) {
    let message = message.to_string().replace(char::is_control, " ");
    // There is nowhere left to report a failure to write to stderr.
    let _ = std::io::stderr().write_all(format!("{}: {message}\n", tool_name()).as_bytes());
}

#[doc(hidden)]
pub fn print_note(message: fmt::Arguments<'_>) {
    if !is_quiet() {
        print_line(message);
    }
}

/// Prints one line on stderr, led by the tool's name, unless `--quiet` was given.
#[macro_export]
macro_rules! note {
    ($($format:tt)*) => { $crate::cli::print_note(format_args!($($format)*)) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_quoted_only_when_a_shell_would_change_them() {
        assert_eq!(shell_word("dir/a_1.bam"), "dir/a_1.bam");
        assert_eq!(shell_word("it's $HOME"), r"'it'\''s $HOME'");
        assert_eq!(shell_word(""), "''");
    }
}
