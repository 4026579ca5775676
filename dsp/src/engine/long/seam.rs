//! Where one model hands over to the next.
//!
//! Good filters leave a ten-thousandth of the bleed, so a twentieth of a second under the wrong ones
//! is as much error as five minutes under the right. The right ones leave the microphones emptier:
//! the seam goes where the sum of the logarithms of what is left, in every frame and bin, is least.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::Timeline;
use super::model::Model;
use crate::engine::timeline::stretch_of;
use crate::linalg::rows::argmax;
use crate::method::Recording;
use crate::refine::Frames;
use crate::stft::{Spectrogram, window_samples};

const WINDOW_MS: f32 = 32.0;
const FADE_SECONDS: f32 = 0.02;
/// The audio on each side that a splice is judged by.
const CONTEXT_SECONDS: f32 = 1.0;
/// A splice is looked for in steps of this many windows, then in ever finer ones.
const FIRST_STEP: usize = 2;
const STEPS_EACH_WAY: i64 = 6;
/// Each place that is tried is rendered, which with more microphones takes longer than it is worth.
const MOST_SPLICED: usize = 4;
/// What is this far under a microphone's mean power in its bin counts as nothing.
const FLOOR: f32 = 1e-4;

#[derive(Clone, Copy)]
pub struct Seam {
    pub at: i64,
    /// Two takes were joined here, so neither side's filters may hear the other side.
    pub is_splice: bool,
}

impl Seam {
    pub fn splice(at: i64) -> Self {
        Self { at, is_splice: true }
    }

    /// The best place in `zone` to go from the first model to the second.
    pub fn find(
        timeline: &Timeline,
        models: [Option<&Model>; 2],
        zone: Range<i64>,
    ) -> io::Result<Self> {
        if zone.is_empty() {
            return Ok(Self { at: zone.start, is_splice: false });
        }
        let sample_rate = timeline.sample_rate();
        let margin = (2.0 * CONTEXT_SECONDS * sample_rate as f32) as i64;
        let signals = Cow::Owned(timeline.read(zone.start - margin..zone.end + margin)?);
        let recording = Recording { signals, sample_rate };
        let (probe, reduction) = (recording.probe(), recording.reduction() as i64);
        let judge = Judge::new(&probe, models);
        let rough =
            judge.crossing(margin / reduction..(margin + zone.end - zone.start) / reduction);

        if timeline.microphones() > MOST_SPLICED {
            return Ok(Self { at: zone.start - margin + rough * reduction, is_splice: false });
        }
        let mut step = (FIRST_STEP * judge.window) as i64;
        let mut best = (judge.cost_around(rough, rough, true), rough);
        while step > 0 {
            let places = (-STEPS_EACH_WAY..=STEPS_EACH_WAY).map(|i| best.1 + i * step);
            let costs = places.collect::<Vec<_>>().into_par_iter();
            let costs = costs.map(|at| (judge.cost_around(rough, at, true), at));
            best = costs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or(best);
            step /= STEPS_EACH_WAY + 2;
        }
        let is_splice = best.0 < judge.cost_around(rough, rough, false);
        let at = if is_splice { best.1 } else { rough };
        Ok(Self { at: zone.start - margin + at * reduction, is_splice })
    }

    /// The audio that the filters between this seam and the next may hear.
    pub fn bound(&self, next: &Self) -> Range<i64> {
        let limit = |seam: &Self, open| if seam.is_splice { seam.at } else { open };
        limit(self, i64::MIN)..limit(next, i64::MAX)
    }

    /// The samples over which the earlier model fades out.
    pub fn fade(&self, sample_rate: u32) -> Range<i64> {
        self.at..self.at + (FADE_SECONDS * sample_rate as f32) as i64
    }
}

/// Starts `block` with a cross-fade from `earlier`.
pub fn fade_from(earlier: &[Vec<f32>], block: &mut [Vec<f32>]) {
    for (earlier, later) in earlier.iter().zip(block) {
        for (i, (later, sample)) in later.iter_mut().zip(earlier).enumerate() {
            *later = sample + (*later - sample) * i as f32 / earlier.len() as f32;
        }
    }
}

struct Judge<'a> {
    probe: &'a Recording<'a>,
    models: [Option<&'a Model>; 2],
    frames: Frames,
    window: usize,
    /// For each microphone and bin.
    floors: Vec<Vec<f32>>,
}

impl<'a> Judge<'a> {
    fn new(probe: &'a Recording, models: [Option<&'a Model>; 2]) -> Self {
        let frames = Frames::new(probe.sample_rate, WINDOW_MS);
        let floor = |signal: &Vec<f32>| {
            let means = Spectrogram::power(&[frames.analyse(signal)]).mean_over_time();
            means.iter().map(|mean| FLOOR * mean + 1e-30).collect()
        };
        let floors = probe.signals.iter().map(floor).collect();
        Self { probe, models, window: window_samples(probe.sample_rate, WINDOW_MS), frames, floors }
    }

    /// How much is left in each frame.
    fn costs(&self, signals: &[Vec<f32>]) -> Vec<f32> {
        let mut costs = Vec::new();
        for (signal, floors) in signals.iter().zip(&self.floors) {
            let power = Spectrogram::power(&[self.frames.analyse(signal)]);
            let logs = power.with_row(floors, |power, floor| (1.0 + power / floor).ln());
            costs.resize(logs.frames(), 0.0);
            costs
                .iter_mut()
                .zip(logs.rows())
                .for_each(|(sum, row)| *sum += row.iter().sum::<f32>());
        }
        costs
    }

    /// The sample in `zone` up to which the first model has done best.
    fn crossing(&self, zone: Range<i64>) -> i64 {
        let [first, second] = self.models.map(|model| {
            self.costs(&Model::sketch(model, self.probe.signals.to_vec(), self.probe.sample_rate))
        });
        let hop = self.window / 4;
        let frames = zone.start as usize / hop..=zone.end as usize / hop;
        let leads = frames.clone().scan(0.0, |lead, t| {
            *lead += second[t] - first[t];
            Some(*lead)
        });
        ((frames.start() + argmax(leads)) * hop) as i64
    }

    /// How much is left around `centre` with the seam at a sample near it.
    fn cost_around(&self, centre: i64, at: i64, is_splice: bool) -> f32 {
        let context = (CONTEXT_SECONDS * self.probe.sample_rate as f32) as i64;
        let (start, end) = (centre - context * 3 / 2, centre + context * 3 / 2);
        let heard = if is_splice { [start..at, at..end] } else { [start..end, start..end] };
        let kept = [centre - context..at, at..centre + context];
        let mut joined = vec![Vec::new(); self.floors.len()];
        for ((model, heard), kept) in self.models.into_iter().zip(heard).zip(kept) {
            let signals =
                self.probe.signals.iter().map(|x| stretch_of(x, 0, heard.clone())).collect();
            for (joined, own) in
                joined.iter_mut().zip(Model::sketch(model, signals, self.probe.sample_rate))
            {
                joined.extend(stretch_of(&own, heard.start, kept.clone()));
            }
        }
        self.costs(&joined).iter().sum()
    }
}
