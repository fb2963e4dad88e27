//! Parallel work whose results keep the order of the input.
//!
//! [`run`] is a tool's main loop. [`Workers`] and [`Backlog`] serve readers and writers, which are
//! driven by their caller and so cannot own a loop.

mod backlog;

use std::{collections::VecDeque, thread};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

pub use self::backlog::{Backlog, Workers};

/// Reading waits once this much is in flight, provided that every worker has a job.
const BYTES_IN_FLIGHT: usize = 16 << 20;
const JOBS_PER_WORKER: usize = 4;
/// The most slight items in one job.
const BUNDLE: usize = 64;

/// An item whose size counts against the pipeline's memory.
pub trait Weigh {
    /// Roughly the bytes that the item holds.
    fn bytes(&self) -> usize;

    /// Whether it is so little work that handing it to a worker alone would cost as much.
    fn is_slight(&self) -> bool {
        false
    }
}

impl<T> Weigh for Vec<T> {
    fn bytes(&self) -> usize {
        size_of_val(self.as_slice())
    }
}

/// A range is a cheap description of work, such as the clusters to simulate.
impl<T> Weigh for std::ops::Range<T> {
    fn bytes(&self) -> usize {
        0
    }
}

/// Passes each item of `source` through `work` on `threads` workers, then to `sink` in order.
///
/// The source has a thread of its own, and the sink runs on the caller's; with one thread, or a
/// source known to have one item, no other is started. The first error in input order is the one returned.
pub fn run<I: Weigh + Send, O: Send>(
    threads: usize,
    source: impl Iterator<Item = Result<I>> + Send,
    work: impl Fn(I) -> Result<O> + Sync,
    sink: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    run_with(threads, source, || (), |(), item| work(item), sink)
}

/// Like [`run`], with scratch space that each worker makes once and reuses.
pub fn run_with<I: Weigh + Send, O: Send, Scratch>(
    threads: usize,
    mut source: impl Iterator<Item = Result<I>> + Send,
    new_scratch: impl Fn() -> Scratch + Sync,
    work: impl Fn(&mut Scratch, I) -> Result<O> + Sync,
    mut sink: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    // Starting threads costs more than a small job does.
    let threads = threads.min(source.size_hint().1.unwrap_or(usize::MAX));
    if threads <= 1 {
        let mut scratch = new_scratch();
        return source.try_for_each(|item| sink(work(&mut scratch, item?)?));
    }
    thread::scope(|scope| {
        let (job_sender, jobs) = unbounded::<Job<I, O>>();
        let (ticket_sender, tickets) = unbounded();
        let (done_sender, done) = unbounded();
        for _ in 0..threads {
            let (jobs, new_scratch, work) = (jobs.clone(), &new_scratch, &work);
            scope.spawn(move || {
                let mut scratch = new_scratch();
                for (items, reply) in jobs {
                    let results = items.into_iter().map(|item| work(&mut scratch, item?));
                    // Nobody waits for the reply once an earlier item has failed.
                    let _ = reply.send(results.collect());
                }
            });
        }
        scope.spawn(move || feed(source, threads, &job_sender, &ticket_sender, &done));
        for ticket in tickets {
            ticket.recv()?.into_iter().try_for_each(|result| sink(result?))?;
            let _ = done_sender.send(());
        }
        Ok(())
    })
}

type Job<I, O> = (Vec<Result<I>>, Sender<Vec<Result<O>>>);

/// Returns at the end of the source, at its first error, or when the sink has stopped.
fn feed<I: Weigh, O>(
    source: impl Iterator<Item = Result<I>>,
    threads: usize,
    jobs: &Sender<Job<I, O>>,
    tickets: &Sender<Receiver<Vec<Result<O>>>>,
    done: &Receiver<()>,
) -> Option<()> {
    let mut sizes = VecDeque::new();
    for items in bundles(source) {
        let size: Option<usize> = items.iter().map(|item| item.as_ref().ok().map(Weigh::bytes)).sum();
        let (reply, ticket) = bounded(1);
        tickets.send(ticket).ok()?;
        jobs.send((items, reply)).ok()?;
        sizes.push_back(size?);
        while sizes.len() >= threads * JOBS_PER_WORKER
            || (sizes.len() > threads && sizes.iter().sum::<usize>() > BYTES_IN_FLIGHT)
        {
            done.recv().ok()?;
            sizes.pop_front();
        }
    }
    Some(())
}

/// Runs of slight items, each with the item that ends it.
fn bundles<I: Weigh>(source: impl Iterator<Item = Result<I>>) -> impl Iterator<Item = Vec<Result<I>>> {
    let mut source = source.fuse();
    std::iter::from_fn(move || {
        let mut items = vec![source.next()?];
        while items.len() < BUNDLE
            && matches!(items.last(), Some(Ok(last)) if last.is_slight())
            && let Some(item) = source.next()
        {
            items.push(item);
        }
        Some(items)
    })
}

/// Maps `items` on `threads` workers and keeps their order. Make each item a sizeable piece of work.
pub fn map<I: Send, O: Send>(
    threads: usize,
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    work: impl Fn(I) -> O + Sync,
) -> Vec<O> {
    struct Weightless<I>(I);
    impl<I> Weigh for Weightless<I> {
        fn bytes(&self) -> usize {
            0
        }
    }
    let mut results = Vec::new();
    let source = items.into_iter().map(|item| Ok(Weightless(item)));
    let collect = |result| {
        results.push(result);
        Ok(())
    };
    run(threads, source, |item| Ok(work(item.0)), collect).expect("no stage returns an error");
    results
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use anyhow::bail;

    use super::*;

    #[test]
    fn order_is_kept_at_any_thread_count() {
        for threads in 1..6 {
            let uneven = |n: u64| {
                thread::sleep(std::time::Duration::from_micros(n % 7 * 50));
                n
            };
            assert_eq!(map(threads, 0..200, uneven), Vec::from_iter(0..200));
        }
    }

    #[test]
    fn one_item_starts_no_thread() {
        assert_eq!(map(4, [()], |()| thread::current().id()), [thread::current().id()]);
    }

    #[test]
    fn the_first_error_stops_an_endless_source() {
        let source = (0..).map(|n| Ok(n..n));
        let work =
            |item: std::ops::Range<u64>| if item.start < 50 { Ok(()) } else { bail!("at {}", item.start) };
        assert_eq!(run(3, source, work, Ok).unwrap_err().to_string(), "at 50");
    }

    #[test]
    fn slight_items_share_a_worker_and_come_out_up_to_an_error() {
        struct Slight(usize);
        impl Weigh for Slight {
            fn bytes(&self) -> usize {
                0
            }
            fn is_slight(&self) -> bool {
                true
            }
        }
        let source = (0..).map(|n| if n < 3 * BUNDLE + 5 { Ok(Slight(n)) } else { bail!("cut off") });
        let mut seen = Vec::new();
        let keep = |result| {
            seen.push(result);
            Ok(())
        };
        let error = run(3, source, |item| Ok((item.0, thread::current().id())), keep).unwrap_err();
        assert_eq!(error.to_string(), "cut off");
        assert!(seen.iter().map(|result| result.0).eq(0..3 * BUNDLE + 5));
        assert!(seen.chunks(BUNDLE).all(|bundle| bundle.iter().all(|result| result.1 == bundle[0].1)));
    }

    #[test]
    fn large_items_are_not_read_far_ahead() {
        let read = AtomicUsize::new(0);
        let source = (0..20).map(|_| {
            read.fetch_add(1, Ordering::SeqCst);
            Ok(vec![0_u8; BYTES_IN_FLIGHT])
        });
        let mut written = 0;
        let sink = |()| {
            thread::sleep(std::time::Duration::from_millis(2));
            assert!(read.load(Ordering::SeqCst) - written <= 3);
            written += 1;
            Ok(())
        };
        run(2, source, |_| Ok(()), sink).unwrap();
    }
}
