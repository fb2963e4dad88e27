//! Background work for a reader or writer, collected in the order it was handed out.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

type Task = Box<dyn FnOnce() + Send>;

/// With fewer short tasks in flight, a core idles whenever their stream's thread is not scheduled at once.
const FEWEST_SHORT_TASKS: usize = 16;

/// Threads that any number of readers and writers share. They end with the last clone.
#[derive(Clone)]
pub struct Workers {
    /// Absent with one thread, when the caller does the work.
    queue: Option<(Sender<Task>, Receiver<Task>)>,
    threads: usize,
    streams: usize,
}

impl Workers {
    /// Starts one worker fewer than `threads`, since a caller that waits for a result works too.
    pub fn new(threads: usize) -> Self {
        let queue = (threads > 1).then(unbounded::<Task>);
        if let Some((_, tasks)) = &queue {
            for tasks in std::iter::repeat_n(tasks.clone(), threads - 1) {
                std::thread::spawn(move || tasks.into_iter().for_each(|task| task()));
            }
        }
        Self { queue, threads, streams: 1 }
    }

    /// The same workers for one of `streams` streams, which together keep them busy.
    pub fn shared_by(&self, streams: usize) -> Self {
        Self { streams: self.streams * streams.max(1), ..self.clone() }
    }

    /// Runs the oldest task that no worker has taken; false if there is none.
    fn help(&self) -> bool {
        self.queue.as_ref().and_then(|(_, tasks)| tasks.try_recv().ok()).map(|task| task()).is_some()
    }
}

/// One stream's tasks in flight.
pub struct Backlog<T> {
    workers: Workers,
    /// The tasks to have in flight at first, and at most.
    depths: [usize; 2],
    collected: usize,
    pending: VecDeque<Pending<T>>,
}

enum Pending<T> {
    Deferred(Box<dyn FnOnce() -> T + Send>),
    Running(Receiver<T>),
}

impl<T: Send + 'static> Backlog<T> {
    /// An empty backlog.
    pub fn new(workers: &Workers) -> Self {
        Self::of_at_least(workers, 0)
    }

    /// An empty backlog for tasks of under a millisecond, whose results are small.
    pub fn of_short_tasks(workers: &Workers) -> Self {
        Self::of_at_least(workers, FEWEST_SHORT_TASKS)
    }

    fn of_at_least(workers: &Workers, tasks: usize) -> Self {
        let in_all = [2 * workers.threads, tasks.max(2 * workers.threads)];
        let depths =
            in_all.map(|count| if workers.queue.is_some() { count.div_ceil(workers.streams) } else { 1 });
        Self { workers: workers.clone(), depths, collected: 0, pending: VecDeque::new() }
    }

    /// Whether a result should be collected before another task is handed out.
    pub fn is_full(&self) -> bool {
        // It deepens slowly, since a reader that jumps elsewhere wastes what it has read ahead.
        self.pending.len() >= self.depths[1].min(self.depths[0] + self.collected / 8)
    }

    /// Hands out a task.
    pub fn push(&mut self, task: impl FnOnce() -> T + Send + 'static) {
        self.pending.push_back(match &self.workers.queue {
            None => Pending::Deferred(Box::new(task)),
            Some((tasks, _)) => {
                let (reply, ticket) = bounded(1);
                // The workers outlive every sender, and a dropped backlog wants no reply.
                let _ = tasks.send(Box::new(move || drop(reply.send(task()))));
                Pending::Running(ticket)
            }
        });
    }

    /// The oldest task's result. Until it is ready, the caller runs tasks too.
    pub fn pop(&mut self) -> Option<T> {
        self.collected += 1;
        Some(match self.pending.pop_front()? {
            Pending::Deferred(task) => task(),
            Pending::Running(ticket) => {
                while ticket.is_empty() && self.workers.help() {}
                ticket.recv().expect("a worker panicked")
            }
        })
    }

    /// The next result of a stream of tasks, with later ones left running. `next_task` is asked for
    /// tasks while there is room, and must keep giving `None` once it has.
    pub fn pull<Task: FnOnce() -> T + Send + 'static>(
        &mut self,
        mut next_task: impl FnMut() -> Option<Task>,
    ) -> Option<T> {
        let mut top_up = |backlog: &mut Self| {
            while !backlog.is_full() {
                let Some(task) = next_task() else { break };
                backlog.push(task);
            }
        };
        top_up(self);
        let result = self.pop();
        if self.workers.queue.is_some() {
            top_up(self);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn reading_ahead_grows_with_what_has_been_read() {
        let (mut backlog, mut numbers) = (Backlog::of_short_tasks(&Workers::new(2)), 0..1000_usize);
        let pull = |read: usize| {
            assert_eq!(backlog.pull(|| numbers.next().map(|number| move || number)), Some(read - 1));
            numbers.start - read
        };
        let ahead: Vec<usize> = (1..=200).map(pull).collect();
        assert_eq!([ahead[0], ahead[199]], [4, FEWEST_SHORT_TASKS]);
    }

    #[test]
    fn a_waiting_caller_is_the_last_worker() {
        let (mut backlog, all_three) = (Backlog::new(&Workers::new(3)), Arc::new(Barrier::new(3)));
        for (number, all_three) in std::iter::repeat_n(all_three, 3).enumerate() {
            backlog.push(move || (all_three.wait(), number).1);
        }
        assert!(std::iter::from_fn(|| backlog.pop()).eq(0..3));
    }
}
