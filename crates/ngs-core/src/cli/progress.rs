//! A running count with a rate, shown only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts units of work on stderr, and clears its line when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// `unit` is a plural noun, such as "reads".
    pub fn new(unit: &'static str) -> Self {
        if super::is_quiet() {
            return Self(ProgressBar::hidden());
        }
        let style = ProgressStyle::with_template("{prefix}: {human_pos} {msg} in {elapsed} ({per_sec:0})")
            .expect("the template is constant");
        let bar = ProgressBar::no_length().with_style(style).with_prefix(super::tool_name());
        Self(bar.with_message(unit).with_finish(ProgressFinish::AndClear))
    }

    /// Adds finished units. Call it once a batch, not once a record.
    pub fn add(&self, units: usize) {
        self.0.inc(units as u64);
    }
}
