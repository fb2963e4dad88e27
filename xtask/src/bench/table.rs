//! The table that `bench` prints: what each task costs, and beside what.

use anyhow::Result;

use crate::{
    shell::Shell,
    usage::{Usage, measure},
};

/// What a command's cost is set against: a peer, the floor of just decoding the input, or another of ours.
#[derive(Clone)]
pub struct Yardstick {
    name: String,
    usage: Usage,
    is_wall_time: bool,
    /// The highest ratio that meets the target.
    target: Option<f64>,
    /// How much faster two threads must be than one.
    thread_gain: Option<f64>,
    /// The CPU seconds of the floor, if this is not the floor itself.
    floor: Option<f64>,
}

impl Yardstick {
    /// The CPU time of something already timed.
    pub fn new(name: &str, usage: Usage) -> Self {
        Self {
            name: name.to_owned(),
            usage,
            is_wall_time: false,
            target: None,
            thread_gain: None,
            floor: None,
        }
    }

    /// The CPU time of `script`.
    pub fn of(shell: &Shell, name: &str, script: &str) -> Result<Self> {
        Ok(Self::new(name, measure(shell, script)?))
    }

    /// The wall time on one thread, to show what a second gains.
    pub fn one_thread(usage: Usage) -> Self {
        Self { is_wall_time: true, ..Self::new("-t 1 (wall)", usage) }
    }

    /// The same for `times` the work. Its memory is taken to stay as it is.
    pub fn scaled(&self, times: f64) -> Self {
        let usage = Usage { cpu: times * self.usage.cpu, ..self.usage };
        Self { name: format!("{} x {times}", self.name), usage, floor: None, ..self.clone() }
    }

    /// The same, where ours should take at most `ratio` of it.
    pub fn target(&self, ratio: f64) -> Self {
        Self { target: Some(ratio), ..self.clone() }
    }

    /// The same, where ours should be `gain` times as fast on two threads as on one.
    pub fn thread_target(&self, gain: f64) -> Self {
        Self { thread_gain: Some(gain), ..self.clone() }
    }

    /// The same, with the `floor` of its input beside it.
    pub fn above(&self, floor: &Self) -> Self {
        Self { floor: Some(floor.usage.cpu), ..self.clone() }
    }
}

/// Single runs vary by more than the margin of a thread target, so one thread and two take turns.
const TURNS: usize = 5;

/// The rows of the table.
pub struct Bench {
    /// Seeds the large inputs, so that nothing is tuned to them.
    pub seed: u64,
    rows: Vec<(f64, String)>,
    misses: usize,
}

impl Bench {
    pub fn new(seed: u64) -> Self {
        Self { seed, rows: Vec::new(), misses: 0 }
    }

    /// Times `script`, and adds a row.
    pub fn time(&mut self, shell: &Shell, task: &str, script: &str, against: &Yardstick) -> Result<Usage> {
        let usage = measure(shell, script)?;
        self.add(task, usage, against);
        Ok(usage)
    }

    /// Adds a row for `command` on one thread, whose usage it returns, and a row for what a second gains.
    pub fn threads(
        &mut self,
        shell: &Shell,
        task: &str,
        command: &str,
        against: &Yardstick,
    ) -> Result<Usage> {
        let run = |threads| measure(shell, &format!("{command} -t {threads}"));
        let (mut one, mut two) = (run(1)?, run(2)?);
        for _ in 1..against.thread_gain.map_or(1, |_| TURNS) {
            (one, two) = (one.or_better(run(1)?), two.or_better(run(2)?));
        }
        self.add(task, one, against);
        let against = Yardstick { target: against.thread_gain.map(f64::recip), ..Yardstick::one_thread(one) };
        self.add(&format!("{task}, -t 2"), two, &against);
        Ok(one)
    }

    /// Adds a row for something already timed.
    pub fn add(&mut self, task: &str, ours: Usage, against: &Yardstick) {
        let Yardstick { name, usage: theirs, is_wall_time, target, floor, .. } = against;
        let time = |usage: &Usage| if *is_wall_time { usage.wall } else { usage.cpu };
        let (seconds, ratio) = (time(theirs), time(&ours) / time(theirs));
        let is_missed = target.is_some_and(|target| ratio > target);
        let target = target.map(|target| format!("{target:.3}{}", if is_missed { " MISSED" } else { "" }));
        let floor = floor.map(|floor| format!("{floor:.2}"));
        let ([target, floor], Usage { cpu, wall, megabytes }) =
            ([target, floor].map(Option::unwrap_or_default), ours);
        let row = format!(
            "| {task} | {cpu:.2} | {wall:.2} | {megabytes:.0} | {name} | {seconds:.2} | {:.0} | \
             {ratio:.3} | {target} | {floor} |",
            theirs.megabytes
        );
        eprintln!("{row}");
        self.misses += usize::from(is_missed);
        self.rows.push((ratio, row));
    }

    /// Prints the rows, the worst ratio first.
    pub fn print(mut self) {
        self.rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        println!("| task | CPU s | wall s | MB | against | its s | its MB | ratio | target | floor s |");
        println!("|---|--:|--:|--:|---|--:|--:|--:|--:|--:|");
        self.rows.iter().for_each(|(_, row)| println!("{row}"));
        println!(
            "\nSeed {}; {} targets missed. MB is the peak anonymous memory of the largest process. The floor \
             is the CPU time of just decoding the input; where there is no peer, it stands under *against*.",
            self.seed, self.misses
        );
    }
}
