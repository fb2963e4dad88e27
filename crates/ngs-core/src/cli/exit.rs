//! The one place where a tool starts and ends.

use std::{
    cell::Cell,
    fmt, io, panic,
    process::ExitCode,
    sync::{Once, atomic::Ordering},
};

use anyhow::{Error, Result, anyhow};
use clap::Parser;

use super::{QUIET, TOOL, generate, print_line};

const BAD_INPUT: u8 = 1;
const BAD_USAGE: u8 = 2;
/// What a shell reports for a process ended by SIGPIPE.
const CLOSED_PIPE: u8 = 141;

#[derive(Debug)]
struct UsageError(String);

impl fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// An error in the command line rather than in the data; the tool exits with 2.
pub fn usage_error(message: impl fmt::Display) -> Error {
    Error::new(UsageError(message.to_string()))
}

/// Parses the command line, runs `tool`, and turns its result into a message and an exit code.
pub fn run<Cli: Parser>(tool: impl FnOnce(Cli) -> Result<()>) -> ExitCode {
    let mut command = generate::with_option(Cli::command());
    TOOL.get_or_init(|| command.get_name().to_owned());
    let result = generate::if_asked(&command).unwrap_or_else(|| {
        let matches = command.get_matches_mut();
        QUIET.store(matches!(matches.try_get_one("quiet"), Ok(Some(&true))), Ordering::Relaxed);
        tool(Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit()))
    });

    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.chain().any(is_closed_output) {
        return ExitCode::from(CLOSED_PIPE);
    }
    print_line(format_args!("error: {error:#}"));
    let is_usage = error.chain().any(|cause| cause.is::<UsageError>());
    ExitCode::from(if is_usage { BAD_USAGE } else { BAD_INPUT })
}

/// A broken pipe to a child process is a fault to report; only one from an `Output` is not.
fn is_closed_output(cause: &(dyn std::error::Error + 'static)) -> bool {
    let inner = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
    inner.is_some_and(|inner| inner.is::<crate::io::ReaderLeft>())
}

thread_local! {
    static EXPECTS_PANIC: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library's decoder that panics on some malformed input, and makes that an error.
pub fn catch_library_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !EXPECTS_PANIC.get() {
                report(info);
            }
        }));
    });
    let before = EXPECTS_PANIC.replace(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(decode));
    EXPECTS_PANIC.set(before);
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        Err(anyhow!("malformed data ({text})"))
    })
}
