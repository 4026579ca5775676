//! The mask at low latency. There is no time for a window, so it has one band and adds no delay.

use std::array::from_fn;

use super::timing::Timing;
use super::{Frame, Split, Tick};
use crate::refine::{Mask, kept_for, linger, pairs};

/// A stem's own level holds for this long, so that the gate does not flutter with its pitch.
const HOLD_SECONDS: f32 = 0.02;

#[derive(Clone, Copy, Default)]
pub struct Gate {
    tick_seconds: f32,
    levels: Frame,
    decays: Frame,
    /// The share of each stem that goes to each other one.
    removed: Split,
}

impl Gate {
    pub fn new(timing: Timing) -> Self {
        Self { tick_seconds: timing.duration(timing.blocks.tick).as_secs_f32(), ..Self::default() }
    }

    pub fn tick(&mut self, mask: Option<&Mask>, stems: &mut [Tick]) {
        let held = (-self.tick_seconds / HOLD_SECONDS).exp();
        for (level, stem) in self.levels.iter_mut().zip(&*stems) {
            *level = stem.iter().flatten().map(|x| x * x).sum::<f32>().max(held * *level);
        }
        let (mut causes, mut leaks) = (self.levels, Split::default());
        linger(&mut causes, &mut self.decays, kept_for(self.tick_seconds));
        for ((a, b), share) in pairs(stems.len()).zip(mask.iter().flat_map(|mask| &mask.overall)) {
            leaks[a][b] = share * causes[b];
        }
        let wanted: Split = from_fn(|a| {
            let all: f32 = leaks[a].iter().sum();
            let share = |leak: f32| leak / all / (1.0 + (self.levels[a] / all).powi(2));
            leaks[a].map(|leak| if leak > 0.0 { share(leak) } else { 0.0 })
        });
        let from = std::mem::replace(&mut self.removed, wanted);
        let (mics, length) = (stems[0].len(), stems[0][0].len());
        for (mic, i) in (0..mics).flat_map(|mic| (0..length).map(move |i| (mic, i))) {
            let way = (i + 1) as f32 / length as f32;
            let before: Frame = from_fn(|n| stems.get(n).map_or(0.0, |stem| stem[mic][i]));
            for (a, b) in pairs(stems.len()) {
                let moved = (from[a][b] + way * (wanted[a][b] - from[a][b])) * before[a];
                stems[a][mic][i] -= moved;
                stems[b][mic][i] += moved;
            }
        }
    }
}
