use std::time::Duration;

use super::LONGEST_WINDOW_MS;
use crate::render::Blocks;
use crate::stft::window_samples;

const LOOKAHEAD_SECONDS: f64 = 0.14;
const UPDATE_SECONDS: f64 = 0.5;

/// The engine's lengths at one sample rate, all in samples.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub sample_rate: u32,
    pub blocks: Blocks,
    pub lookahead: usize,
    /// From asking for an update until it is due, in whole periods. The next is asked for then.
    pub update: usize,
    pub longest_window: usize,
}

impl Timing {
    pub fn at(sample_rate: u32) -> Self {
        let (blocks, rate) = (Blocks::at(sample_rate), f64::from(sample_rate));
        Self {
            sample_rate,
            blocks,
            lookahead: (LOOKAHEAD_SECONDS * rate) as usize,
            update: ((UPDATE_SECONDS * rate) as usize).next_multiple_of(blocks.period),
            longest_window: window_samples(sample_rate, LONGEST_WINDOW_MS),
        }
    }

    pub fn latency(self) -> usize {
        self.lookahead + self.blocks.tick
    }

    pub fn longest_filter(self) -> usize {
        self.lookahead + self.longest_window / 2
    }

    pub fn duration(self, samples: usize) -> Duration {
        Duration::from_secs_f64(samples as f64 / f64::from(self.sample_rate))
    }
}
