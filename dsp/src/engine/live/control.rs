//! The engine as other threads see it. The audio thread touches only the atomics here.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rtrb::{Consumer, Producer, RingBuffer};

use super::model::{Filters, Model};
use super::timing::Timing;
use crate::error::Error;

/// Restored filters that can wait for the audio thread. Past that, the learner hands them over.
pub const MAILBOX: usize = 4;

/// What the engine is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has not yet heard two sources, and leaves the audio alone.
    Listening,
    Learning,
    /// It has heard enough, and the filters will not change while they fit.
    Resting,
    Holding,
    /// The filters no longer fit, so the audio is left alone.
    Misfit,
}

/// Holds what was learned. It outlives engines, so a change of sample rate forgets nothing.
#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// The serial of the filters that the audio thread last took.
    heard: AtomicU64,
    status: AtomicU8,
}

#[derive(Default)]
struct State {
    /// The model that is being heard, and a newer one that may not be yet.
    current: Option<Arc<Model>>,
    offered: Option<Arc<Model>>,
    /// Counts models, and is that of the newest.
    serial: u64,
    /// The serial of the last restore.
    restored: u64,
    mailbox: Option<(Timing, Producer<Box<Filters>>)>,
}

impl Control {
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        if self.0.heard.load(Ordering::Relaxed) == state.serial && state.offered.is_some() {
            state.current = state.offered.take();
        }
        state
    }

    /// The model that is being heard, if anything has been learned.
    pub fn model(&self) -> Option<Arc<Model>> {
        self.state().current.clone()
    }

    /// Replaces all that was learned, from the next block on.
    pub fn restore(&self, model: Model) -> Result<(), Error> {
        model.check()?;
        self.replace(Some(Arc::new(model)));
        Ok(())
    }

    /// Forgets all that was learned, from the next block on.
    pub fn relearn(&self) {
        self.replace(None);
    }

    pub fn status(&self) -> Status {
        use Status::*;
        [Listening, Learning, Resting, Holding, Misfit]
            [usize::from(self.0.status.load(Ordering::Relaxed))]
    }

    fn replace(&self, model: Option<Arc<Model>>) {
        let state = &mut *self.state();
        state.serial += 1;
        (state.current, state.offered, state.restored) = (model, None, state.serial);
        if let Some((timing, mailbox)) = &mut state.mailbox {
            let _ = mailbox.push(Filters::new(state.current.as_deref(), *timing, state.serial));
        }
    }

    /// For a new engine: its first filters, and where later restored ones arrive.
    pub(super) fn attach(&self, timing: Timing) -> (Box<Filters>, Consumer<Box<Filters>>) {
        let (mut state, (mailbox, arrivals)) = (self.state(), RingBuffer::new(MAILBOX));
        (state.mailbox, state.offered) = (Some((timing, mailbox)), None);
        (Filters::new(state.current.as_deref(), timing, state.serial), arrivals)
    }

    /// The serial of the last restore, and the model to go on from.
    pub(super) fn origin(&self) -> (u64, Option<Arc<Model>>) {
        let state = self.state();
        (state.restored, state.current.clone())
    }

    /// Gives a new model its serial, unless a restore has come since `origin`.
    pub(super) fn offer(&self, model: Arc<Model>, origin: u64) -> Option<u64> {
        let mut state = self.state();
        (state.restored == origin).then(|| {
            (state.offered, state.serial) = (Some(model), state.serial + 1);
            state.serial
        })
    }

    pub(super) fn set_heard(&self, serial: u64) {
        self.0.heard.store(serial, Ordering::Relaxed);
    }

    pub(super) fn set_status(&self, status: Status) {
        self.0.status.store(status as u8, Ordering::Relaxed);
    }
}
