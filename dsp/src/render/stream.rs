//! The frame filter on a stream, at a fixed latency and an even load.
//!
//! The latency need not be the window. A frame is analysed with a window that rises slowly and
//! falls fast, and only its newest part is heard (Mauler and Martin 2007). What is left of the
//! latency after that part is the time that the frame's work is spread over.

use std::f32::consts::FRAC_PI_2;

use super::{FrameFilter, Wiener};
use crate::linalg::rows::{add_products, combine};
use crate::stft::Fft;

/// In samples.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    pub window: usize,
    /// The newest part of the window: at least two hops, and at most the latency.
    pub heard: usize,
    /// Whole ticks.
    pub hop: usize,
    pub tick: usize,
    pub latency: usize,
}

/// Allocates only in `new`.
pub struct FrameStream {
    framing: Framing,
    fft: Fft,
    analysis: Vec<f32>,
    synthesis: Vec<f32>,
    filter: FrameFilter,
    /// Each channel's last frame, and then the hop that is being gathered.
    inputs: Vec<Vec<f32>>,
    /// Every source but the last x channels: the latency's worth of samples up to that frame's end.
    outputs: Vec<Vec<f32>>,
    gathered: usize,
}

impl FrameStream {
    /// `filter` must have room for `sources`.
    pub fn new(framing: Framing, filter: FrameFilter, channels: usize, sources: usize) -> Self {
        let Framing { window, heard, hop, latency, .. } = framing;
        let rise = |i: usize, length: usize| {
            let fall = heard as f32 / 2.0;
            let at = i as f32 + 0.5;
            (FRAC_PI_2 * (at / (length as f32 - fall)).min((length as f32 - at) / fall)).sin()
        };
        let product: Vec<f32> = (0..heard).map(|i| rise(i, heard).powi(2)).collect();
        let overlap = |i: usize| product[i % hop..].iter().step_by(hop).sum::<f32>();
        let analysis: Vec<f32> = (0..window).map(|i| rise(i, window)).collect();
        let undo = |i| product[i] / overlap(i) / analysis[window - heard + i] / window as f32;
        Self {
            framing,
            fft: Fft::new(window),
            synthesis: (0..heard).map(undo).collect(),
            analysis,
            filter,
            inputs: vec![vec![0.0; window + hop]; channels],
            outputs: vec![vec![0.0; latency]; (sources - 1) * channels],
            gathered: 0,
        }
    }

    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// Takes a tick of every channel, and does a tick's share of the last frame's work.
    pub fn tick(&mut self, model: Option<&Wiener>, input: &[Vec<f32>]) {
        let Framing { window, heard, hop, tick, latency } = self.framing;
        for (signal, new) in self.inputs.iter_mut().zip(input) {
            signal[window + self.gathered..][..tick].copy_from_slice(new);
        }
        self.gathered = (self.gathered + tick) % hop;
        if self.gathered == 0 {
            self.inputs.iter_mut().for_each(|signal| signal.copy_within(hop.., 0));
            for signal in &mut self.outputs {
                signal.copy_within(hop.., 0);
                signal[latency - hop..].fill(0.0);
            }
        }
        let (turn, turns) = (self.gathered / tick, ((latency - heard) / tick + 1).min(hop / tick));
        if let Some(model) = model.filter(|_| turn < turns) {
            let jobs = self.inputs.len() + FrameFilter::STEPS + self.outputs.len();
            (turn * jobs / turns..(turn + 1) * jobs / turns).for_each(|job| self.work(model, job));
        }
    }

    fn work(&mut self, model: &Wiener, job: usize) {
        let (Framing { window, heard, latency, .. }, channels) = (self.framing, self.inputs.len());
        if let Some(signal) = self.inputs.get(job) {
            self.fft.input().copy_from_slice(&signal[..window]);
            combine(self.fft.input(), &self.analysis, |x, weight| x * weight);
            return self.filter.hear(job, |spectrum| self.fft.forward(spectrum));
        }
        let Some(index) = job.checked_sub(channels + FrameFilter::STEPS) else {
            return self.filter.step(model, job - channels);
        };
        if index / channels + 1 < model.sources() {
            let frame = self.fft.inverse(self.filter.image(index / channels, index % channels));
            let output = &mut self.outputs[index][latency - heard..];
            add_products(output, &frame[window - heard..], &self.synthesis);
        }
    }

    /// A sample of the next tick of a source's image. The last source is what the others leave.
    #[inline]
    pub fn output(&self, source: usize, channel: usize, sample: usize) -> f32 {
        self.outputs[source * self.inputs.len() + channel][self.gathered + sample]
    }

    pub fn clear(&mut self) {
        self.inputs.iter_mut().chain(&mut self.outputs).for_each(|signal| signal.fill(0.0));
        self.filter.clear();
        self.gathered = 0;
    }
}
