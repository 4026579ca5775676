//! Where an update runs, so that any number of instances leave the host its cores.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};

use thread_priority::{ThreadPriority, set_current_thread_priority};

use super::Pace;
use crate::cancel::Stop;
use crate::linalg::without_denormals;

/// Of 99. Well under a host's threads, but not so low that a busy machine stops it.
const PRIORITY: u8 = 30;

/// The learners of this process that want to work, in the order they came.
static QUEUE: Mutex<VecDeque<Thread>> = Mutex::new(VecDeque::new());

/// Runs `update`, or gives `None` if it is stopped first. In real time it waits its turn, and runs
/// at a low priority. An offline render is waiting for it, so there it does neither.
pub fn work<T: Send>(pace: Pace, stop: &Stop, update: impl FnOnce() -> T + Send) -> Option<T> {
    let polite = pace == Pace::RealTime;
    let _turn = if polite { Some(Turn::wait(stop)?) } else { None };
    // The methods use rayon. A pool of one keeps them off a global pool, which would take all the
    // host's cores and outlive the plugin. It is new each time, as a priority cannot be raised again.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "unbraid-fit".into());
    let run = |thread: rayon::ThreadBuilder| {
        if polite && let Ok(priority) = PRIORITY.try_into() {
            // Where the system refuses, the turns still leave half the cores free.
            let _ = set_current_thread_priority(ThreadPriority::Crossplatform(priority));
        }
        thread.run();
    };
    pool.build_scoped(run, |pool| pool.install(|| stop.run(|| without_denormals(update)))).ok()?
}

/// A place in the queue. Those at its head, one for every two cores, may work.
struct Turn;

impl Turn {
    fn wait(stop: &Stop) -> Option<Self> {
        let places = thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).max(1));
        queue().push_back(thread::current());
        let turn = Self;
        while !queue().iter().take(places).any(is_current) {
            if stop.is_raised() {
                return None;
            }
            thread::park();
        }
        Some(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queue = queue();
        queue.retain(|waiting| !is_current(waiting));
        queue.iter().for_each(Thread::unpark);
    }
}

fn queue() -> MutexGuard<'static, VecDeque<Thread>> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_current(thread: &Thread) -> bool {
    thread.id() == thread::current().id()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use super::*;

    #[test]
    fn in_real_time_sixteen_learners_take_at_most_half_the_cores() {
        let (working, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let update = || {
            most.fetch_max(working.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(5));
            working.fetch_sub(1, Ordering::SeqCst);
        };
        thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| work(Pace::RealTime, &Stop::default(), update).unwrap());
            }
        });
        assert!(most.into_inner() <= (thread::available_parallelism().unwrap().get() / 2).max(1));
    }
}
