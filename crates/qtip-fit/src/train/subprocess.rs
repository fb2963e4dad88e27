//! Runs the user's aligner on the tandem reads, through pipes.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{
    cli::interrupt::{OnInterrupt, on_interrupt},
    io::Input,
};
use qtip_sim::Simulator;

use super::Tandem;

/// The last lines of the aligner's stderr are shown if it fails.
const LINES_SHOWN: usize = 6;
const LONGEST_LINE: u64 = 400;
/// How long an aligner whose output is unusable gets to end by itself and say why.
const GRACE: Duration = Duration::from_secs(2);

/// An input that has been arriving for this long is worth a trial of the aligner's command.
const TRIAL_AFTER: Duration = Duration::from_secs(10);

/// A shell command in a process group of its own, so that every process of a pipeline ends together.
struct Running {
    child: Child,
    _cleanup: OnInterrupt,
}

impl Running {
    fn start(aligner: &str) -> Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        let mut command = Command::new("sh");
        command.args(["-c", aligner]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Registered first, so that a signal that comes meanwhile waits for the group's number.
        let group = Arc::new(Mutex::new(None));
        let known = Arc::clone(&group);
        let _cleanup = on_interrupt(move || known.lock().into_iter().flat_map(|id| *id).for_each(end_group));
        let mut group = group.lock().expect("nothing panics while holding it");
        let mut child = command.process_group(0).spawn().context("cannot start a shell for the aligner")?;
        *group = Some(child.id());
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("all three were asked for");
        Ok((Self { child, _cleanup }, stdin, stdout, stderr))
    }

    /// Ends it after [`GRACE`], and returns its status if it had ended by itself.
    fn end_soon(&mut self) -> Result<Option<ExitStatus>> {
        let deadline = Instant::now() + GRACE;
        while Instant::now() < deadline && matches!(self.child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(5));
        }
        let status = self.child.try_wait();
        end_group(self.child.id());
        self.child.wait()?;
        Ok(status?)
    }
}

/// Passes `batches` on. If they take long, it tries the aligner's command once on the way, so that a typing
/// mistake does not wait for hours of input.
pub fn with_trial<T>(
    aligner: &str,
    batches: impl Iterator<Item = Result<T>>,
) -> impl Iterator<Item = Result<T>> {
    let mut due = Some(Instant::now() + TRIAL_AFTER);
    batches.map(move |batch| {
        if due.take_if(|due| Instant::now() >= *due).is_some() {
            try_without_reads(aligner)?;
        }
        batch
    })
}

/// A sound aligner waits for its reads; one that cannot find its index or parse its options fails at once.
fn try_without_reads(aligner: &str) -> Result<()> {
    let (mut running, _stdin, _stdout, stderr) = Running::start(aligner)?;
    let listener = thread::spawn(move || last_lines(stderr));
    match running.end_soon()?.filter(|status| !status.success()) {
        Some(status) => bail!("the aligner failed ({status}){}", listener.join().expect("no panic")),
        None => Ok(()),
    }
}

/// Feeds the reads of `simulator` to the shell command `aligner`, and its output to `read`.
pub fn align(
    aligner: &str,
    simulator: &Simulator<'_>,
    read: impl FnOnce(Input) -> Result<Tandem>,
) -> Result<Tandem> {
    let (mut running, mut stdin, stdout, stderr) = Running::start(aligner)?;
    thread::scope(|scope| {
        let feeder = scope.spawn(move || simulator.write(&mut stdin, 1));
        let listener = scope.spawn(move || last_lines(stderr));
        let tandem = read(Input::from_reader("the aligner's output", stdout));
        if tandem.is_ok() {
            running.child.wait()?;
        }
        let status = running.end_soon();
        let (fed, said) = (feeder.join().expect("no panic"), listener.join().expect("no panic"));

        // An aligner that only lost its reader did not cause the fault.
        let lost_reader = |status: &ExitStatus| {
            status.signal() == Some(libc::SIGPIPE) || status.code() == Some(128 + libc::SIGPIPE)
        };
        let failure = status?.filter(|status| !(status.success() || tandem.is_err() && lost_reader(status)));
        let tandem = match (tandem, failure) {
            (Ok(_), Some(status)) => bail!("the aligner failed ({status}){said}"),
            (Err(error), Some(status)) => bail!("the aligner failed ({status}){said}; {error:#}"),
            (tandem, None) => tandem?,
        };
        let Ok(fed) = fed else {
            bail!("the aligner did not read the tandem reads from stdin, which most spell as `-`{said}")
        };
        // Aligners may leave out the reads that they cannot place, but few tandem reads are such.
        let fed: u64 = fed.iter().sum();
        ensure!(2 * tandem.reads >= fed, "the aligner returned {} of {fed} tandem reads{said}", tandem.reads);
        Ok(tandem)
    })
}

fn end_group(group: u32) {
    // SAFETY: sending a signal touches no memory. The group is the one that `Running::start` made.
    unsafe { libc::killpg(group as i32, libc::SIGKILL) };
}

/// The end of a message: what the aligner last said, if anything.
fn last_lines(stream: impl io::Read) -> String {
    let (mut stream, mut lines, mut line) = (BufReader::new(stream), VecDeque::new(), Vec::new());
    while stream.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0) {
        if !line.trim_ascii().is_empty() {
            lines.push_back(String::from_utf8_lossy(line.trim_ascii()).into_owned());
            lines.drain(..lines.len().saturating_sub(LINES_SHOWN));
        }
        line.clear();
    }
    if lines.is_empty() { String::new() } else { format!("; it said: {}", Vec::from(lines).join(" | ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_refuses_a_command_that_fails_before_it_reads() {
        let error = try_without_reads("echo no index >&2; exit 3").unwrap_err().to_string();
        assert!(error.contains("exit status: 3") && error.ends_with("it said: no index"), "{error}");
        // Some aligners fail on an empty input, so the trial must not end its input.
        assert!(try_without_reads("cat; exit 1").is_ok());
    }
}
