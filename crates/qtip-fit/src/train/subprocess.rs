//! Runs the user's aligner on the tandem reads, through pipes.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{cli::interrupt::on_interrupt, io::Input};
use qtip_sim::Simulator;

use super::Tandem;

/// The last lines of the aligner's stderr are shown if it fails.
const LINES_SHOWN: usize = 6;
const LONGEST_LINE: u64 = 400;
/// How long an aligner whose output is unusable gets to end by itself and say why.
const GRACE: Duration = Duration::from_secs(2);

/// Feeds the reads of `simulator` to the shell command `aligner`, and its output to `read`.
pub fn align(
    aligner: &str,
    simulator: &Simulator<'_>,
    read: impl FnOnce(Input) -> Result<Tandem>,
) -> Result<Tandem> {
    let mut command = Command::new("sh");
    command.args(["-c", aligner]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, every process of a pipeline can be ended together.
    let mut child = command.process_group(0).spawn().context("cannot start a shell for the aligner")?;
    let group = child.id() as i32;
    let _cleanup = on_interrupt(move || end_group(group));
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), stderr) = pipes.expect("all three were asked for");

    thread::scope(|scope| {
        let feeder = scope.spawn(move || simulator.write(&mut stdin, 1));
        let listener = scope.spawn(move || last_lines(stderr));
        let tandem = read(Input::from_reader("the aligner's output", stdout));
        let deadline = Instant::now() + GRACE;
        while tandem.is_err() && Instant::now() < deadline && matches!(child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(5));
        }
        let status = if tandem.is_ok() { child.wait().map(Some) } else { child.try_wait() };
        end_group(group);
        child.wait()?;
        let (fed, said) = (feeder.join().expect("no panic"), listener.join().expect("no panic"));
        let said = if said.is_empty() { said } else { format!("; it said: {said}") };

        // An aligner that only lost its reader did not cause the fault.
        let lost_reader = |status: &std::process::ExitStatus| {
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

fn end_group(group: i32) {
    // SAFETY: sending a signal touches no memory. The group is the one that `align` made.
    unsafe { libc::killpg(group, libc::SIGKILL) };
}

fn last_lines(stream: impl io::Read) -> String {
    let (mut stream, mut lines, mut line) = (BufReader::new(stream), VecDeque::new(), Vec::new());
    while stream.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0) {
        if !line.trim_ascii().is_empty() {
            lines.push_back(String::from_utf8_lossy(line.trim_ascii()).into_owned());
            lines.drain(..lines.len().saturating_sub(LINES_SHOWN));
        }
        line.clear();
    }
    Vec::from(lines).join(" | ")
}
