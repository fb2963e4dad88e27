//! Background work for a reader or writer, collected in the order it was handed out.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

type Task = Box<dyn FnOnce() + Send>;

/// Threads that any number of readers and writers share. They end with the last clone.
#[derive(Clone)]
pub struct Workers {
    /// Absent with one thread, when the caller does the work.
    tasks: Option<Sender<Task>>,
    depth: usize,
}

impl Workers {
    /// Starts `threads` workers, or none if that is one.
    pub fn new(threads: usize) -> Self {
        if threads <= 1 {
            return Self { tasks: None, depth: 1 };
        }
        let (sender, tasks) = unbounded::<Task>();
        for tasks in std::iter::repeat_n(tasks, threads) {
            std::thread::spawn(move || tasks.into_iter().for_each(|task| task()));
        }
        Self { tasks: Some(sender), depth: 2 * threads }
    }

    /// The same workers for one of `streams` streams, which together keep them busy.
    pub fn shared_by(&self, streams: usize) -> Self {
        Self { tasks: self.tasks.clone(), depth: self.depth.div_ceil(streams.max(1)) }
    }
}

/// One stream's tasks in flight.
pub struct Backlog<T> {
    workers: Workers,
    pending: VecDeque<Pending<T>>,
}

enum Pending<T> {
    Deferred(Box<dyn FnOnce() -> T + Send>),
    Running(Receiver<T>),
}

impl<T: Send + 'static> Backlog<T> {
    /// An empty backlog.
    pub fn new(workers: &Workers) -> Self {
        Self { workers: workers.clone(), pending: VecDeque::new() }
    }

    /// Whether a result should be collected before another task is handed out.
    pub fn is_full(&self) -> bool {
        self.pending.len() >= self.workers.depth
    }

    /// Hands out a task.
    pub fn push(&mut self, task: impl FnOnce() -> T + Send + 'static) {
        self.pending.push_back(match &self.workers.tasks {
            None => Pending::Deferred(Box::new(task)),
            Some(tasks) => {
                let (reply, ticket) = bounded(1);
                // The workers outlive every sender, and a dropped backlog wants no reply.
                let _ = tasks.send(Box::new(move || drop(reply.send(task()))));
                Pending::Running(ticket)
            }
        });
    }

    /// Waits for the oldest task's result.
    pub fn pop(&mut self) -> Option<T> {
        Some(match self.pending.pop_front()? {
            Pending::Deferred(task) => task(),
            Pending::Running(ticket) => ticket.recv().expect("a worker panicked"),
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
        if self.workers.tasks.is_some() {
            top_up(self);
        }
        result
    }
}
