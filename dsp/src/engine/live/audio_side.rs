//! The audio thread: a sample's way through the filters, the mask, the guards and the mixer.

use std::array::from_fn;
use std::collections::VecDeque;

use rtrb::Consumer;

use super::cuts::Cuts;
use super::fader::Fader;
use super::gate::Gate;
use super::learner::Learner;
use super::link::{Answer, Learn, Link};
use super::masking::Masking;
use super::mixer::Mixer;
use super::model::Filters;
use super::timing::Timing;
use super::watchdog::Watchdog;
use super::{CHANNELS, Control, Frame, Latency, Pace, Settings, Status, unseparated};
use crate::audio::{Audio, repaired};
use crate::error::Error;
use crate::linalg::without_denormals;
use crate::render::{Convolver, Guard, Renderer};

/// The output dips for twice this while the latency changes.
const DIP_SECONDS: f32 = 0.02;

/// Separates a stereo stream. Make it and drop it off the audio thread; its methods never
/// allocate or lock.
pub struct Engine {
    timing: Timing,
    control: Control,
    link: Link,
    restored: Consumer<Box<Filters>>,
    /// The serial of the newest filters taken, and what the learner last said of itself.
    serial: u64,
    learning: Status,
    convolver: Convolver,
    fader: Fader,
    masking: Masking,
    gate: Gate,
    watchdog: Watchdog,
    cuts: Cuts,
    guard: Guard,
    mixer: Mixer,
    latency: Latency,
    /// The output's level, which dips while the latency changes.
    level: f32,
    /// Nothing has played since the start or the last reset, so changes need no fade.
    fresh: bool,
    /// The input, newest first.
    history: VecDeque<Frame>,
    /// One tick of the input, and source 1's image in the last one.
    input: Vec<Vec<f32>>,
    image: Vec<Vec<f32>>,
    filled: usize,
    peaks: Frame,
}

impl Engine {
    /// Starts from the control's model, and starts the learner, which ends when this is dropped.
    pub fn new(sample_rate: u32, control: &Control) -> Result<Self, Error> {
        Audio::check_format(sample_rate, CHANNELS)?;
        let timing = Timing::at(sample_rate);
        Self::with_learner(timing, control, Learner::new(timing, control, Default::default()))
    }

    pub(super) fn with_learner(
        timing: Timing,
        control: &Control,
        learner: impl Learn,
    ) -> Result<Self, Error> {
        let (filters, restored) = control.attach(timing);
        control.set_heard(filters.serial);
        let tick = vec![vec![0.0; timing.blocks.tick]; CHANNELS];
        Ok(Self {
            timing,
            control: control.clone(),
            link: Link::start(timing, learner)?,
            restored,
            serial: filters.serial,
            learning: Status::Listening,
            convolver: Convolver::new(timing.blocks, CHANNELS, timing.longest_filter()),
            masking: Masking::new(timing),
            gate: Gate::new(timing),
            watchdog: Watchdog::new(timing, filters.tolerance),
            fader: Fader::new(timing.blocks, filters),
            cuts: Cuts::new(timing),
            guard: Guard::new(timing.sample_rate),
            mixer: Mixer::new(timing.sample_rate),
            latency: Latency::default(),
            level: 1.0,
            fresh: true,
            history: vec![[0.0; CHANNELS]; timing.latency(Latency::Full) + 1].into(),
            input: tick.clone(),
            image: tick,
            filled: 0,
            peaks: [0.0; CHANNELS],
        })
    }

    pub fn sample_rate(&self) -> u32 {
        self.timing.sample_rate
    }

    pub fn latency_samples(&self, latency: Latency) -> usize {
        self.timing.latency(latency)
    }

    /// For how long the output can sound after the input has stopped.
    pub fn tail_samples(&self) -> usize {
        self.timing.latency(Latency::Full)
    }

    /// Each source's largest sample since the last call.
    pub fn take_peaks(&mut self) -> [f32; CHANNELS] {
        std::mem::take(&mut self.peaks)
    }

    /// Forgets the audio in flight, as after a seek, and keeps what was learned.
    pub fn reset(&mut self) {
        self.link.restart();
        self.end_fade();
        self.convolver.clear();
        self.guard.clear();
        self.mixer.clear();
        self.clear_stems();
        self.history.iter_mut().for_each(|frame| *frame = [0.0; CHANNELS]);
        self.watchdog = Watchdog::new(self.timing, self.fader.current().tolerance);
        self.cuts = Cuts::new(self.timing);
        (self.filled, self.level, self.fresh) = (0, 1.0, true);
    }

    fn clear_stems(&mut self) {
        for latency in [Latency::Low, Latency::Full] {
            self.fader.renderers(latency).for_each(Renderer::clear);
        }
        self.masking.clear();
        self.gate = Gate::new(self.timing);
        self.image.iter_mut().for_each(|tick| tick.fill(0.0));
    }

    /// Replaces a block of any length with the output.
    pub fn process(&mut self, block: &mut [&mut [f32]; CHANNELS], settings: &Settings, pace: Pace) {
        let samples = block[0].len().min(block[1].len());
        if samples == 0 {
            return;
        }
        self.mixer.aim(settings);
        if self.fresh {
            self.latency = settings.latency;
        }
        without_denormals(|| {
            for i in 0..samples {
                let frame = self.step(from_fn(|m| repaired(block[m][i])), settings.latency);
                block.iter_mut().zip(frame).for_each(|(channel, sample)| channel[i] = sample);
                if self.filled == self.timing.blocks.tick {
                    self.tick(settings, pace, samples);
                }
            }
        });
        self.control.set_status(match () {
            () if self.watchdog.is_misfit() => Status::Misfit,
            () if settings.hold => Status::Holding,
            () => self.learning,
        });
    }

    #[inline]
    fn step(&mut self, frame: Frame, wanted: Latency) -> Frame {
        self.history.pop_back();
        self.history.push_front(frame);
        let latency = self.timing.latency(self.latency);
        let dry = self.history[latency];
        let wet = self.watchdog.next() * self.cuts.next(self.history[latency - self.cuts.lead()]);
        self.guard.hear(dry[0].abs().max(dry[1].abs()));
        let first = from_fn(|m| {
            let (alone, mut second) = (unseparated(dry)[m], dry[m]);
            let first =
                self.guard.take(alone + wet * (self.image[m][self.filled] - alone), &mut second);
            self.peaks = [self.peaks[0].max(first.abs()), self.peaks[1].max(second.abs())];
            first
        });
        self.filled += 1;
        let step = 1.0 / (DIP_SECONDS * self.timing.sample_rate as f32);
        self.level =
            (self.level + if wanted == self.latency { step } else { -step }).clamp(0.0, 1.0);
        self.mixer.mix(dry, first).map(|sample| self.level * sample)
    }

    fn tick(&mut self, settings: &Settings, pace: Pace, block_samples: usize) {
        if self.level == 0.0 && self.latency != settings.latency {
            self.latency = settings.latency;
            self.clear_stems();
            self.watchdog.duck();
        }
        if self.convolver.starts_period() {
            self.exchange(settings, pace, block_samples);
        }
        (self.filled, self.fresh) = (0, false);
        if settings.hold {
            self.link.mark_gap();
        } else {
            self.link.send(self.history.range(..self.timing.blocks.tick).rev().copied());
        }
        self.read_input(0);
        self.convolver.tick(&self.input, self.fader.renderers(self.latency));
        if self.fader.blend(self.latency, &mut self.image) {
            self.end_fade();
        }
        self.read_input(self.timing.lookahead(self.latency));
        for i in (0..self.timing.blocks.tick).filter(|_| self.cuts.is_open()) {
            self.watchdog.hear(from_fn(|m| self.input[m][i]), from_fn(|m| self.image[m][i]));
        }
        let mask = self.fader.current().mask.as_ref();
        match self.latency {
            Latency::Full => self.masking.tick(mask, &self.input, &mut self.image),
            Latency::Low => self.gate.tick(mask, &self.input, &mut self.image),
        }
    }

    /// The tick that ended `delay` samples ago.
    fn read_input(&mut self, delay: usize) {
        let frames = self.history.range(delay..delay + self.timing.blocks.tick).rev();
        for (i, frame) in frames.enumerate() {
            self.input.iter_mut().zip(frame).for_each(|(input, &sample)| input[i] = sample);
        }
    }

    /// Takes restored filters, or those that are due from the learner, and asks it for the next.
    fn exchange(&mut self, settings: &Settings, pace: Pace, block_samples: usize) {
        while self.can_take()
            && let Ok(filters) = self.restored.pop()
        {
            self.link.restart();
            self.take(filters);
        }
        if settings.hold || !self.can_take() {
            return;
        }
        if let Some(Answer { filters, status }) = self.link.receive(pace, block_samples) {
            self.learning = status;
            filters.into_iter().for_each(|filters| self.take(filters));
        }
        self.link.ask(settings, self.serial, || self.watchdog.take_verdict());
    }

    fn can_take(&self) -> bool {
        !self.fader.is_fading() && self.link.can_retire()
    }

    fn take(&mut self, filters: Box<Filters>) {
        // They were learned before a restore, or have come twice.
        if filters.serial <= self.serial {
            return self.link.retire(filters);
        }
        self.serial = filters.serial;
        self.control.set_heard(self.serial);
        self.fader.begin(filters);
        if self.fresh {
            self.end_fade();
        }
    }

    fn end_fade(&mut self) {
        if let Some(old) = self.fader.finish() {
            self.link.retire(old);
            self.watchdog.acquit(self.fader.current().tolerance);
        }
    }
}
