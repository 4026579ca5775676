//! Stopping a fit from outside, within milliseconds, wherever it is.
//!
//! Long loops call [`checkpoint`], which unwinds once the thread's [`Stop`] is raised. That keeps
//! cancellation out of every kernel's signature. Nothing that the audio thread runs calls it.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local!(static OBEYED: OnceCell<Stop> = const { OnceCell::new() });

#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

struct Stopped;

impl Stop {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Runs `work`, or gives `None` if it is stopped. The thread obeys this from then on.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        OBEYED.with(|obeyed| drop(obeyed.set(self.clone())));
        match catch_unwind(AssertUnwindSafe(work)) {
            Err(cause) if !cause.is::<Stopped>() => resume_unwind(cause),
            result => result.ok(),
        }
    }
}

#[inline]
pub fn checkpoint() {
    if OBEYED.with(|obeyed| obeyed.get().is_some_and(Stop::is_raised)) {
        resume_unwind(Box::new(Stopped));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_ends_at_the_first_checkpoint_after_the_stop() {
        let (stop, mut steps) = (Stop::default(), 0);
        let work = || {
            for _ in 0..10 {
                checkpoint();
                steps += 1;
                if steps == 3 {
                    stop.raise();
                }
            }
        };
        assert_eq!(
            std::thread::scope(|scope| scope.spawn(|| stop.run(work)).join().unwrap()),
            None
        );
        assert_eq!(steps, 3);
    }
}
