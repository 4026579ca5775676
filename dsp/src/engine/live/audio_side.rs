//! Everything that runs on the audio thread.

use std::collections::VecDeque;

use super::fader::Fader;
use super::learner::Learner;
use super::link::{Learn, Link};
use super::mixer::Mixer;
use super::timing::Timing;
use super::{CHANNELS, Frame, Pace, Settings};
use crate::audio::{Audio, repaired};
use crate::error::Error;
use crate::linalg::without_denormals;
use crate::render::{Convolver, Fir, Guard, Renderer};

/// Separates a stereo stream. Make it and drop it off the audio thread; its methods never
/// allocate or lock.
pub struct Engine {
    timing: Timing,
    link: Link,
    convolver: Convolver,
    fader: Fader,
    guard: Guard,
    mixer: Mixer,
    /// The tick being gathered, and source 1's image in the last tick.
    input: Vec<Vec<f32>>,
    image: Vec<Vec<f32>>,
    filled: usize,
    /// The input, delayed by the latency.
    dry: VecDeque<Frame>,
    peaks: Frame,
}

impl Engine {
    /// Starts the learner thread, which ends when the engine is dropped.
    pub fn new(sample_rate: u32) -> Result<Self, Error> {
        Audio::check_format(sample_rate, CHANNELS)?;
        let timing = Timing::at(sample_rate);
        Self::with_learner(timing, Learner::new(timing, Default::default()))
    }

    pub(super) fn with_learner(timing: Timing, learner: impl Learn) -> Result<Self, Error> {
        let unseparated = Renderer::new(&Fir::only(0, CHANNELS, timing.lookahead), timing.blocks);
        Ok(Self {
            timing,
            link: Link::start(timing, learner)?,
            convolver: Convolver::new(timing.blocks, CHANNELS, timing.longest_filter()),
            fader: Fader::new(timing.blocks, Box::new(unseparated)),
            guard: Guard::new(timing.sample_rate),
            mixer: Mixer::new(timing.sample_rate),
            input: vec![vec![0.0; timing.blocks.tick]; CHANNELS],
            image: vec![vec![0.0; timing.blocks.tick]; CHANNELS],
            filled: 0,
            dry: vec![[0.0; CHANNELS]; timing.latency()].into(),
            peaks: [0.0; CHANNELS],
        })
    }

    pub fn sample_rate(&self) -> u32 {
        self.timing.sample_rate
    }

    pub fn latency_samples(&self) -> usize {
        self.timing.latency()
    }

    /// For how long the output can sound after the input has stopped.
    pub fn tail_samples(&self) -> usize {
        self.timing.longest_filter() + self.timing.blocks.tick
    }

    /// Each source's largest sample since the last call.
    pub fn take_peaks(&mut self) -> [f32; CHANNELS] {
        std::mem::take(&mut self.peaks)
    }

    /// Forgets the audio in flight, as after a seek, and keeps what was learned.
    pub fn reset(&mut self) {
        self.link.mark_gap();
        self.convolver.clear();
        self.fader.renderers().for_each(Renderer::clear);
        self.guard.clear();
        self.mixer.clear();
        self.input.iter_mut().chain(&mut self.image).for_each(|tick| tick.fill(0.0));
        self.dry.iter_mut().for_each(|frame| *frame = [0.0; CHANNELS]);
    }

    /// Replaces a block of any length with the output.
    pub fn process(&mut self, block: &mut [&mut [f32]; CHANNELS], settings: &Settings, pace: Pace) {
        let targets = Mixer::targets(settings.listen);
        let samples = block[0].len().min(block[1].len());
        without_denormals(|| {
            for i in 0..samples {
                let (dry, first) = self.step(std::array::from_fn(|m| repaired(block[m][i])));
                for (channel, sample) in block.iter_mut().zip(self.mixer.mix(&targets, dry, first))
                {
                    channel[i] = sample;
                }
                if self.filled == self.timing.blocks.tick {
                    self.tick(settings, pace, samples);
                }
            }
        })
    }

    /// Takes a frame in, and gives out the delayed input and source 1's part of it.
    #[inline]
    fn step(&mut self, frame: Frame) -> (Frame, Frame) {
        let dry = self.dry.pop_front().unwrap_or_default();
        self.dry.push_back(frame);
        self.guard.hear(dry[0].abs().max(dry[1].abs()));
        let first = std::array::from_fn(|m| {
            self.input[m][self.filled] = frame[m];
            let mut second = dry[m];
            let first = self.guard.take(self.image[m][self.filled], &mut second);
            self.peaks = [self.peaks[0].max(first.abs()), self.peaks[1].max(second.abs())];
            first
        });
        self.filled += 1;
        (dry, first)
    }

    fn tick(&mut self, settings: &Settings, pace: Pace, block_samples: usize) {
        if self.convolver.starts_period()
            && let Some(renderer) = self.link.exchange(&settings.options, pace, block_samples)
        {
            self.fader.begin(renderer);
        }
        self.link
            .send(self.input[0].iter().zip(&self.input[1]).map(|(&left, &right)| [left, right]));
        self.convolver.tick(&self.input, self.fader.renderers());
        if let Some(spent) = self.fader.blend(&mut self.image) {
            self.link.retire(spent);
        }
        self.filled = 0;
    }
}
