//! The mask at low latency. There is no time for a window, so it has one band and adds no delay.

use super::timing::Timing;
use super::{CHANNELS, Frame};
use crate::refine::{Mask, kept_for, linger};

/// A stem's own level holds for this long, so that the gate does not flutter with its pitch.
const HOLD_SECONDS: f32 = 0.02;

#[derive(Clone, Copy)]
pub struct Gate {
    tick_seconds: f32,
    levels: Frame,
    decays: Frame,
    /// The share of each stem that goes to the other.
    removed: Frame,
}

impl Gate {
    pub fn new(timing: Timing) -> Self {
        let tick_seconds = timing.duration(timing.blocks.tick).as_secs_f32();
        Self {
            tick_seconds,
            levels: [0.0; CHANNELS],
            decays: [0.0; CHANNELS],
            removed: [0.0; CHANNELS],
        }
    }

    /// Takes a tick of the input and of source 1's image in it, and changes the image.
    pub fn tick(&mut self, mask: Option<&Mask>, dry: &[Vec<f32>], image: &mut [Vec<f32>]) {
        let mut causes = [0.0; CHANNELS];
        for (dry, first) in dry.iter().flatten().zip(image.iter().flatten()) {
            causes = [causes[0] + first * first, causes[1] + (dry - first).powi(2)];
        }
        let held = (-self.tick_seconds / HOLD_SECONDS).exp();
        self.levels = std::array::from_fn(|n| causes[n].max(held * self.levels[n]));
        causes = self.levels;
        linger(&mut causes, &mut self.decays, kept_for(self.tick_seconds));
        let wanted: Frame = std::array::from_fn(|n| {
            let leak = mask.map_or(0.0, |mask| mask.overall[n]) * causes[1 - n];
            if leak > 0.0 { 1.0 / (1.0 + (self.levels[n] / leak).powi(2)) } else { 0.0 }
        });
        let from = std::mem::replace(&mut self.removed, wanted);
        for (dry, image) in dry.iter().zip(image) {
            for (i, (first, sample)) in image.iter_mut().zip(dry).enumerate() {
                let way = (i + 1) as f32 / dry.len() as f32;
                let removed = |n: usize| from[n] + way * (wanted[n] - from[n]);
                *first += removed(1) * (sample - *first) - removed(0) * *first;
            }
        }
    }
}
