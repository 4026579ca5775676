//! What the learner knows, in a form that does not depend on the sample rate.

use realfft::num_complex::Complex32;

use super::timing::{LONGEST_WINDOW_MS, Timing};
use super::watchdog::Tolerance;
use super::{CHANNELS, Latency};
use crate::error::Error;
use crate::linalg::Matrices;
use crate::refine::Mask;
use crate::render::{Fir, Renderer};
use crate::stft::Fft;

/// The bins of the response that share one covariance.
pub const BINS_PER_CELL: usize = 4;
/// No fit comes near this gain, so a saved model that has it is damaged.
const MOST_GAIN: f32 = 1e6;

/// Learned filters. The fields are public so that a plugin can save them.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub bin_hz: f32,
    /// For each bin from 0 Hz up, the 2 x 2 matrix that turns the input into source 1's image: its
    /// rows in turn, as real and imaginary parts. Higher bins are left alone.
    pub response: Vec<[f32; 8]>,
    /// For every four bins, how much an error matters: a positive definite `[[a, b], [b̄, d]]`,
    /// as `a`, `d` and the two parts of `b`.
    pub weight: Vec<[f32; 4]>,
    pub mask_bin_hz: f32,
    /// For each of the mask's bins, if there is one: the share of source 2 that may be in stem 1,
    /// the same the other way, and the bin's weight in a sum over the frame.
    pub mask: Vec<[f32; 3]>,
    /// The two shares over all bins.
    pub mask_overall: [f32; CHANNELS],
    pub moving: bool,
    /// How far the watchdog's measure of misfit swings on the audio that it was learned from.
    pub slack: f32,
    /// The mean power of that audio.
    pub power: f32,
    /// How much of each source it was learned from.
    pub heard_seconds: [f32; CHANNELS],
}

/// A model made ready for the audio thread, at both latencies.
pub struct Filters {
    low: Renderer,
    full: Renderer,
    pub mask: Option<Mask>,
    pub tolerance: Tolerance,
    /// Tells [`super::Control`] which model is being heard.
    pub serial: u64,
}

impl Model {
    /// Refuses values that no learner would have given.
    pub fn check(&self) -> Result<(), Error> {
        let definite = |&[a, d, re, im]: &[f32; 4]| {
            a > 0.0 && (a * d).is_finite() && a * d > re * re + im * im
        };
        let faults = [
            ("bin spacing", (700.0 / LONGEST_WINDOW_MS..=6000.0).contains(&self.bin_hz)),
            (
                "response",
                !self.response.is_empty()
                    && self.response.as_flattened().iter().all(|x| x.abs() < MOST_GAIN),
            ),
            (
                "weight",
                self.weight.len() == self.response.len().div_ceil(BINS_PER_CELL)
                    && self.weight.iter().all(definite),
            ),
            (
                "mask",
                self.mask_bin_hz >= 1.0
                    && self.mask_overall.iter().all(|x| (0.0..=1.0).contains(x))
                    && self.mask.iter().all(|&[a, b, even]| {
                        [a, b, even / 1e12].iter().all(|x| (0.0..=1.0).contains(x))
                    }),
            ),
            ("slack", (0.0..1e4).contains(&self.slack)),
            ("power", (0.0..f32::MAX).contains(&self.power)),
            ("length", self.heard_seconds.iter().all(|seconds| (0.0..1e4).contains(seconds))),
        ];
        faults
            .iter()
            .find(|(_, sound)| !sound)
            .map_or(Ok(()), |&(part, _)| Err(Error::DamagedModel(part)))
    }

    /// Source 1's matrix at a bin, which may lie above those that were learned.
    pub(super) fn response_at(&self, bin: usize, row: usize, column: usize) -> Complex32 {
        let entry = |parts: &[f32; 8]| {
            Complex32::new(parts[4 * row + 2 * column], parts[4 * row + 2 * column + 1])
        };
        self.response.get(bin).map_or(f32::from(row + column == 0).into(), entry)
    }

    pub(super) fn weight_at(&self, bin: usize, row: usize, column: usize) -> Complex32 {
        let [a, d, re, im] = self.weight[(bin / BINS_PER_CELL).min(self.weight.len() - 1)];
        [[a.into(), Complex32::new(re, im)], [Complex32::new(re, -im), d.into()]][row][column]
    }

    /// The response at a rate, and the transform whose bins are the model's own.
    pub(super) fn response_for(&self, sample_rate: u32) -> (Matrices, Fft) {
        let half = ((sample_rate as f32 / self.bin_hz / 2.0).round() as usize).max(1);
        (
            Matrices::from_fn(CHANNELS, half + 1, |bin, i, j| self.response_at(bin, i, j)),
            Fft::new(2 * half),
        )
    }

    fn mask_for(&self, timing: Timing) -> Option<Mask> {
        let frames = timing.mask_frames();
        let row = |part: usize| {
            let nearest = |bin: usize| {
                self.mask.get((bin as f32 * frames.bin_hz / self.mask_bin_hz).round() as usize)
            };
            (0..frames.bins).map(|bin| nearest(bin).map_or(0.0, |parts| parts[part])).collect()
        };
        (!self.mask.is_empty()).then(|| Mask {
            leaks: vec![row(0), row(1)],
            overall: self.mask_overall.to_vec(),
            evenness: row(2),
        })
    }
}

impl Filters {
    /// With no model, source n is microphone n.
    pub fn new(model: Option<&Model>, timing: Timing, serial: u64) -> Box<Self> {
        let [short, long] = [Latency::Low, Latency::Full].map(|latency| timing.lookahead(latency));
        let (low, full) = match model {
            None => (Fir::only(0, CHANNELS, short), None),
            Some(model) => {
                let (response, mut fft) = model.response_for(timing.sample_rate);
                let weight = Matrices::from_fn(CHANNELS, response.bins(), |bin, i, j| {
                    model.weight_at(bin, i, j)
                });
                let mut fit = |lookahead| Fir::fit(&response, &weight, &mut fft, lookahead);
                // For sources that move, the further taps would only fit where they have been.
                (fit(short), (!model.moving).then(|| fit(long)))
            }
        };
        Box::new(Self {
            low: Renderer::new(&low, timing.blocks),
            full: Renderer::new(&full.unwrap_or_else(|| low.delayed_to(long)), timing.blocks),
            mask: model.and_then(|model| model.mask_for(timing)),
            tolerance: model
                .map(|&Model { slack, power, ref mask, .. }| Tolerance {
                    slack,
                    power,
                    in_turns: !mask.is_empty(),
                })
                .unwrap_or_default(),
            serial,
        })
    }

    pub fn renderer(&mut self, latency: Latency) -> &mut Renderer {
        match latency {
            Latency::Low => &mut self.low,
            Latency::Full => &mut self.full,
        }
    }
}
