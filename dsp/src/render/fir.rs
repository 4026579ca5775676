//! From a response per bin to taps (Sunohara, Haruta and Ono 2017).
//!
//! Learning needs a window that outlasts the room. Filtering does not, so the latency is only the
//! part of each filter that looks ahead.

use std::f32::consts::PI;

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
        let (size, inputs) = (fft.size(), response.size());
        let (before, after) = (lookahead.min(size / 2), size / 2);
        let fade = |distance: usize, side: usize| {
            let into = (distance as f32 / (side + 1) as f32 - (1.0 - TAPER)) / TAPER;
            (if into > 0.0 { 0.5 + 0.5 * (PI * into).cos() } else { 1.0 }) / size as f32
        };
        let window: Vec<f32> = (1..=before)
            .rev()
            .map(|lead| fade(lead, before))
            .chain((0..after).map(|lag| fade(lag, after)))
            .collect();
        let taps = (0..inputs * inputs).map(|entry| {
            let tiles = 0..response.bins().div_ceil(LANES);
            let spectrum: Vec<_> = tiles.map(|tile| response.tile(tile)[entry]).collect();
            let circular = fft.inverse(&spectrum);
            circular.rotate_right(before);
            let mut taps = vec![0.0; lookahead - before];
            taps.extend(circular.iter().zip(&window).map(|(tap, fade)| tap * fade));
            taps
        });
        Self { inputs, lookahead, taps: taps.collect() }
    }

    /// Passes input `channel` to output `channel`, and nothing else.
    pub fn only(channel: usize, inputs: usize, lookahead: usize) -> Self {
        let mut taps = vec![vec![0.0; lookahead + 1]; inputs * inputs];
        taps[channel * inputs + channel][lookahead] = 1.0;
        Self { inputs, lookahead, taps }
    }

    pub fn outputs(&self) -> usize {
        self.taps.len() / self.inputs
    }

    pub fn len(&self) -> usize {
        self.taps[0].len()
    }
}
