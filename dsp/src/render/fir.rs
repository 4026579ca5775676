//! From a response per bin to taps (Sunohara, Haruta and Ono 2017).
//!
//! Learning needs a window that outlasts the room. Filtering does not, so the latency is only the
//! part of each filter that looks ahead.

use std::f32::consts::PI;

use super::convolve;
use crate::linalg::{LANES, Matrices};
use crate::stft::Fft;

/// The share of each side of a filter that fades out.
const TAPER: f32 = 0.5;

/// A filter from every input to every output, all delayed by `lookahead` samples.
pub struct Fir {
    pub inputs: usize,
    pub lookahead: usize,
    /// Outputs x inputs.
    pub taps: Vec<Vec<f32>>,
}

impl Fir {
    /// Output `row` is the sum of the inputs through that row of `response`.
    pub fn design(response: &Matrices, fft: &mut Fft, lookahead: usize) -> Self {
        let (inputs, scale) = (response.size(), 1.0 / fft.size() as f32);
        let circular = (0..inputs * inputs).map(|entry| {
            let tiles = 0..response.bins().div_ceil(LANES);
            let spectrum: Vec<_> = tiles.map(|tile| response.tile(tile)[entry]).collect();
            fft.inverse(&spectrum).iter().map(|tap| tap * scale).collect()
        });
        Self::from_circular(circular.collect(), inputs, lookahead, TAPER)
    }

    /// Unwraps taps whose look-ahead is at their end, and fades out `early_taper` of it.
    pub(super) fn from_circular(
        mut taps: Vec<Vec<f32>>,
        inputs: usize,
        lookahead: usize,
        early_taper: f32,
    ) -> Self {
        let after = taps[0].len() / 2;
        let before = lookahead.min(after);
        let fade = |distance: usize, side: usize, taper: f32| {
            let into = distance as f32 / (side + 1) as f32 - (1.0 - taper);
            if into > 0.0 { 0.5 + 0.5 * (PI * into / taper).cos() } else { 1.0 }
        };
        let early = (1..=before).rev().map(|lead| fade(lead, before, early_taper));
        let window: Vec<f32> = early.chain((0..after).map(|lag| fade(lag, after, TAPER))).collect();
        for taps in &mut taps {
            taps.rotate_right(before);
            let faded = taps.iter().zip(&window).map(|(tap, fade)| tap * fade);
            *taps = std::iter::repeat_n(0.0, lookahead - before).chain(faded).collect();
        }
        Self { inputs, lookahead, taps }
    }

    /// What each of the filters makes of whole signals, and last what they all leave.
    pub fn split(
        signals: Vec<Vec<f32>>,
        filters: impl Iterator<Item = Self>,
    ) -> Vec<Vec<Vec<f32>>> {
        super::with_the_rest(filters.map(|fir| convolve(&fir, &signals)).collect(), signals)
    }

    /// The same filters, delayed further until they look `lookahead` samples ahead.
    pub fn delayed_to(&self, lookahead: usize) -> Self {
        let delayed =
            |taps: &Vec<f32>| [&vec![0.0; lookahead - self.lookahead], &taps[..]].concat();
        Self { inputs: self.inputs, lookahead, taps: self.taps.iter().map(delayed).collect() }
    }

    pub fn outputs(&self) -> usize {
        self.taps.len() / self.inputs
    }

    pub fn len(&self) -> usize {
        self.taps[0].len()
    }
}
