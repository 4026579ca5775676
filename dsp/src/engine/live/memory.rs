//! The frames that the learner remembers.

use super::{CHANNELS, Frame};
use crate::linalg::ComplexLanes;
use crate::stft::{Spectra, Stft, learned_bins};

const MEMORY_SECONDS: usize = 30;

pub struct Memory {
    stft: Stft,
    /// The input from the start of the next frame on.
    unread: [Vec<f32>; CHANNELS],
    pub spectra: Spectra,
    capacity: usize,
    /// All frames ever stored.
    pub stored: usize,
}

impl Memory {
    pub fn new(window_samples: usize, sample_rate: u32) -> Self {
        let capacity = MEMORY_SECONDS * sample_rate as usize / (window_samples / 4);
        let bins = learned_bins(window_samples, sample_rate);
        Self {
            stft: Stft::new(window_samples),
            unread: Default::default(),
            spectra: Spectra::with_capacity(CHANNELS, bins, capacity),
            capacity,
            stored: 0,
        }
    }

    pub fn window_samples(&self) -> usize {
        self.stft.size()
    }

    /// No frame spans a gap in the audio: the jump would be heard as a sound.
    pub fn hear(&mut self, frames: &[Frame], follows: bool) {
        for (channel, unread) in self.unread.iter_mut().enumerate() {
            if !follows {
                unread.clear();
            }
            unread.extend(frames.iter().map(|frame| frame[channel]));
        }
        let (size, tiles) = (self.stft.size(), self.spectra.tile_count());
        let mut frame = vec![ComplexLanes::ZERO; CHANNELS * tiles];
        let mut start = 0;
        while start + size <= self.unread[0].len() {
            let signals = self.unread.each_ref().map(|unread| &unread[start..start + size]);
            // Digital silence teaches nothing, and must not push out what does.
            if signals.iter().any(|signal| signal.iter().any(|&sample| sample != 0.0)) {
                for (signal, spectrum) in signals.iter().zip(frame.chunks_mut(tiles)) {
                    self.stft.analyse(signal, size / 2, spectrum);
                }
                self.spectra.put(self.stored % self.capacity, &frame);
                self.stored += 1;
            }
            start += size / 4;
        }
        self.unread.iter_mut().for_each(|unread| drop(unread.drain(..start)));
    }
}
