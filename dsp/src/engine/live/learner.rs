//! When to learn: listening for two sources, refitting as the memory grows, resting, and waking.

use std::sync::{Arc, Mutex};

use super::link::{Answer, Heard, Learn};
use super::memory::{Cell, Memory};
use super::model::{Filters, Model};
use super::timing::Timing;
use super::training::{has_two_sources, leak_db, train};
use super::watchdog::Verdict;
use super::{CHANNELS, Control, Settings, Status};
use crate::method::{Observer, Options, Report};

/// Until two sources are found, this much of the latest audio is searched for them.
const LISTENING_SECONDS: f32 = 12.0;
/// A refit waits until the memory has grown by this share, and so the work stays in proportion.
const GROWTH: f32 = 0.1;
/// The room has changed once misfit has outweighed fit for this long, and has not after all if fit
/// then outweighs misfit for this long.
const CHANGE_SECONDS: f32 = 1.0;
const RECOVERY_SECONDS: f32 = 3.0;
/// At rest, the leakage is measured on stretches this long. It wakes the learner if it is audible
/// and has risen by this much.
const CHECK_SECONDS: f32 = 10.0;
const AUDIBLE_LEAK_DB: f32 = -28.0;
const DRIFT_DB: f32 = 12.0;

pub struct Learner {
    timing: Timing,
    control: Control,
    report: Arc<Mutex<Report>>,
    /// The serial of the restore that all else goes on from.
    origin: u64,
    model: Option<Arc<Model>>,
    state: State,
}

#[derive(Default)]
struct State {
    cells: u64,
    memory: Memory,
    /// Whether the model tells apart the sources in the memory.
    labelled: bool,
    /// Whether the model came from a project, and not from this memory.
    restored: bool,
    found_two: bool,
    /// The samples stored since the last fit, and that fit's options.
    unfitted: usize,
    options: Option<Options>,
    /// How far misfit outweighs fit, in seconds.
    suspicion: f32,
    /// The memory from before the room seemed to change.
    set_aside: Option<Memory>,
    /// The latest audio, whether it was wanted or not.
    recent: Memory,
    unchecked: usize,
    least_leak_db: Option<f32>,
}

impl Learner {
    /// `report` is kept up to date with the last fit.
    pub fn new(timing: Timing, control: &Control, report: Arc<Mutex<Report>>) -> Self {
        let (origin, model) = control.origin();
        let state =
            State { labelled: model.is_some(), restored: model.is_some(), ..State::default() };
        Self { timing, control: control.clone(), report, origin, model, state }
    }

    fn seconds(&self, samples: usize) -> f32 {
        self.timing.duration(samples).as_secs_f32()
    }

    /// Sets the memory aside when the filters stop fitting, and takes it back if they fit again.
    fn weigh(&mut self, verdict: Verdict) {
        let state = &mut self.state;
        let most = if state.labelled { f32::MAX } else { RECOVERY_SECONDS };
        state.suspicion =
            (state.suspicion + verdict.misfit_seconds - verdict.fit_seconds).clamp(0.0, most);
        if state.labelled && state.suspicion > CHANGE_SECONDS {
            let since = self.timing.samples(state.suspicion);
            let mut recent = std::mem::take(&mut state.recent);
            recent.keep_last(since);
            state.set_aside = Some(std::mem::replace(&mut state.memory, recent));
            (state.labelled, state.suspicion) = (false, RECOVERY_SECONDS);
        } else if let Some(memory) = state.set_aside.take_if(|_| state.suspicion == 0.0) {
            (state.memory, state.labelled, state.unfitted) = (memory, true, 0);
        }
    }

    fn remember(&mut self, cell: Cell, quota: usize) {
        let (state, timing) = (&mut self.state, self.timing);
        if state.memory.knows(&cell) {
            return;
        }
        state.unchecked += cell.samples();
        state.recent.push(cell.clone());
        state.recent.keep_last(timing.samples(CHECK_SECONDS));
        if !state.labelled || state.memory.wants(&cell, quota) {
            state.unfitted += cell.samples();
            state.memory.push(cell);
        }
        if !state.labelled {
            state.memory.keep_last(timing.samples(LISTENING_SECONDS));
        }
    }

    /// People shift in their seats long before the filters do harm. Then learning starts over
    /// from the latest audio, while the old filters play on.
    fn check_for_drift(&mut self) {
        let (state, timing) = (&mut self.state, self.timing);
        let Some(model) =
            self.model.as_ref().filter(|_| state.unchecked >= timing.samples(CHECK_SECONDS))
        else {
            return;
        };
        state.unchecked = 0;
        let leak = leak_db(model, &state.recent.signals(timing.sample_rate), timing.sample_rate);
        let least = state.least_leak_db.get_or_insert(leak);
        *least = least.min(leak);
        if leak > AUDIBLE_LEAK_DB.max(*least + DRIFT_DB) {
            (state.memory, state.labelled) = (std::mem::take(&mut state.recent), false);
        }
    }

    /// Whether the memory knows every source as well as a restored model does.
    fn can_match_model(&self, quota: usize) -> bool {
        let Some(model) =
            self.model.as_ref().filter(|_| self.state.labelled && self.state.restored)
        else {
            return true;
        };
        let heard = self.state.memory.heard();
        (0..CHANNELS).all(|n| heard[n] >= quota.min(self.timing.samples(model.heard_seconds[n])))
    }

    fn refit(&mut self, options: &Options, stop: &mut dyn Observer) -> Option<Box<Filters>> {
        let state = &mut self.state;
        state.unfitted = 0;
        let previous = self.model.as_deref().filter(|_| state.labelled);
        let signals = state.memory.signals(self.timing.sample_rate);
        if !state.labelled && !state.found_two {
            // The first word of a second source is too little to fit, so the fit waits a turn.
            state.found_two = has_two_sources(signals, self.timing.sample_rate);
            state.unfitted = usize::from(state.found_two) * state.memory.samples();
            return None;
        }
        state.found_two = false;
        let trained = train(signals, self.timing, options, previous, stop);
        state.options = Some(*options);
        let (mut model, stems, report) = trained?;
        state.memory.relabel(&stems);
        drop(stems);
        (state.labelled, state.restored, state.set_aside) = (true, false, None);
        (state.suspicion, state.least_leak_db, state.unchecked) = (0.0, None, 0);
        model.heard_seconds = state.memory.heard().map(|samples| self.seconds(samples));
        self.report.lock().into_iter().for_each(|mut last| last.clone_from(&report));
        let model = Arc::new(model);
        let serial = self.control.offer(model.clone(), self.origin)?;
        Some(Filters::new(Some(self.model.insert(model)), self.timing, serial))
    }
}

impl Learn for Learner {
    fn update(&mut self, heard: Heard, settings: &Settings, stop: &mut dyn Observer) -> Answer {
        if self.control.origin().0 != self.origin {
            *self = Self::new(self.timing, &self.control, self.report.clone());
        }
        if heard.serial < self.origin {
            // This audio predates the restore. The filters go again in case the mailbox was full.
            let filters = Some(Filters::new(self.model.as_deref(), self.timing, self.origin));
            return Answer { filters, status: Status::Listening };
        }
        self.weigh(heard.verdict);
        self.state.cells += 1;
        let quota = self.timing.samples(settings.memory_seconds.clamp(5.0, 60.0));
        let cell = Cell::new(
            heard.frames,
            heard.follows,
            heard.verdict.energies,
            self.state.cells,
            self.timing,
        );
        cell.into_iter().for_each(|cell| self.remember(cell, quota));

        let enough = |model: &Arc<Model>| {
            model.heard_seconds.iter().all(|&seconds| {
                self.timing.samples(seconds) as f32 >= (1.0 - GROWTH) * quota as f32
            })
        };
        let full = self.state.memory.samples() >= CHANNELS * quota && self.state.unfitted == 0;
        let rested = self.state.labelled && (full || self.model.as_ref().is_some_and(enough));
        let changed = *self.state.options.get_or_insert(settings.options) != settings.options
            && self.state.labelled;
        let grown = self.state.unfitted as f32 > GROWTH * self.state.memory.samples() as f32
            || self.state.unfitted > 0 && self.state.memory.samples() >= CHANNELS * quota;
        let mut filters = None;
        if (changed || grown && !rested) && self.can_match_model(quota) {
            filters = self.refit(&settings.options, stop);
        } else if self.state.labelled {
            self.check_for_drift();
        }
        let status = match (self.state.labelled, rested && filters.is_none()) {
            (false, _) => Status::Listening,
            (true, false) => Status::Learning,
            (true, true) => Status::Resting,
        };
        Answer { filters, status }
    }
}
