//! What a script costs.

use std::{
    fs,
    io::{Read, Seek},
    process::Stdio,
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

use crate::shell::{Shell, failure};

/// A quick script is run again, up to this long in all, and its fastest run counts.
const REPEAT_FOR: Duration = Duration::from_secs(2);
const MOST_RUNS: usize = 5;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// User and system seconds of all its processes.
    pub cpu: f64,
    pub wall: f64,
    /// The peak anonymous memory of its largest process; mapped files do not count.
    pub megabytes: f64,
}

impl Usage {
    /// The shorter times of two runs, and the higher peak of memory.
    pub fn or_better(self, other: Self) -> Self {
        let Self { cpu, wall, megabytes } = other;
        Self { cpu: cpu.min(self.cpu), wall: wall.min(self.wall), megabytes: megabytes.max(self.megabytes) }
    }
}

/// Runs `script`, whose stdout is discarded. It must be safe to run again.
pub fn measure(shell: &Shell, script: &str) -> Result<Usage> {
    let (start, mut best) = (Instant::now(), measure_once(shell, script)?);
    for _ in (1..MOST_RUNS).take_while(|_| start.elapsed() < REPEAT_FOR) {
        best = best.or_better(measure_once(shell, script)?);
    }
    Ok(best)
}

/// Like [`measure`], with a single run.
pub fn measure_once(shell: &Shell, script: &str) -> Result<Usage> {
    let mut log = tempfile::tempfile()?;
    let (cpu_before, start) = (children_cpu(), Instant::now());
    let mut child = shell.command(script).stdout(Stdio::null()).stderr(log.try_clone()?).spawn()?;
    let (process, (running, ended)) = (child.id(), mpsc::channel::<()>());
    let watcher = std::thread::spawn(move || {
        let mut peak = 0;
        while ended.recv_timeout(Duration::from_millis(10)) == Err(mpsc::RecvTimeoutError::Timeout) {
            peak = peak.max(largest_kilobytes(process));
        }
        peak
    });
    let status = child.wait()?;
    let (cpu, wall) = (children_cpu() - cpu_before, start.elapsed().as_secs_f64());
    drop(running);
    if !status.success() {
        let mut stderr = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut stderr))?;
        bail!(failure(script, status, &stderr));
    }
    Ok(Usage { cpu, wall, megabytes: watcher.join().unwrap_or(0) as f64 / 1024.0 })
}

fn children_cpu() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// Of a process and its descendants; 0 where there is no `/proc`.
fn largest_kilobytes(process: u32) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let status = read("status");
    let own = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok());
    let children = read(&format!("task/{process}/children"));
    children.split_whitespace().flat_map(str::parse).map(largest_kilobytes).fold(own.unwrap_or(0), u64::max)
}
