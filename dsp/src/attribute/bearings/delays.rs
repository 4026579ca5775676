//! The peaks in a histogram of each frame's delay.
//!
//! A room bends a source's phases away from its delay's, so over a whole recording the
//! cross-correlation (Knapp and Carter 1976) shows a loud source twice and close ones once. Within
//! a frame that one source rules, the bends cancel.

use std::f32::consts::FRAC_PI_4;

use realfft::num_complex::Complex32;

use super::{Bearing, Candidate, Vote, poll, transform};
use crate::linalg::rows::{argmax, smoothed};
use crate::linalg::{ComplexLanes, LANES};
use crate::stft::Fft;

const WINDOW_MS: f32 = 64.0;
const STEPS_PER_SAMPLE: usize = 8;
/// Sound crosses a metre in this time.
const LONGEST_SECONDS: f32 = 0.003;
/// A peak is a delay, not chance or a panned source, if it is this high beside the highest and
/// this many steps from zero.
const TELLING: (f32, usize) = (0.015, 3);
/// A peak this high beside the highest is a source.
const CERTAIN: f32 = 0.05;

pub struct FrameDelays {
    step_seconds: f32,
    /// From the earliest delay to the latest: the frames' weights, and the same times their levels.
    weights: Vec<f32>,
    levels: Vec<f32>,
}

impl FrameDelays {
    pub fn new(pair: [&[f32]; 2], sample_rate: u32) -> Self {
        let mut stft = transform(sample_rate, WINDOW_MS).0;
        let (mut votes, mut by_bin) = (Vec::new(), vec![1e-20; stft.size() / 2]);
        poll(pair, &mut stft, |vote| {
            by_bin[vote.bin as usize] += vote.weight.sqrt();
            votes.push(vote);
        });
        // Most of the way to giving every bin the same say.
        by_bin.iter_mut().for_each(|sum: &mut f32| *sum = sum.powf(-0.75));
        let step_seconds = 1.0 / (STEPS_PER_SAMPLE as f32 * sample_rate as f32);
        let reach = (LONGEST_SECONDS / step_seconds) as usize;
        let mut fft = Fft::new(STEPS_PER_SAMPLE * stft.size());
        let mut cross = vec![ComplexLanes::ZERO; by_bin.len().div_ceil(LANES)];
        let [mut weights, mut levels] = [(); 2].map(|()| vec![0.0; 2 * reach + 1]);
        for frame in votes.chunk_by(|a, b| a.frame == b.frame) {
            cross.fill(ComplexLanes::ZERO);
            let (mut total, mut level) = (0.0, 0.0);
            for vote @ &Vote { in_phase, quadrature, .. } in frame {
                let (bin, phase) = (vote.bin as usize, Complex32::new(in_phase, -quadrature));
                let weight = vote.weight.sqrt() * by_bin[bin];
                let unit = phase / (phase.norm_sqr().sqrt() + 1e-9);
                cross[bin / LANES].set(bin % LANES, unit * weight / 2.0);
                (total, level) = (total + weight, level + weight * vote.level);
            }
            let correlation = fft.inverse(&cross);
            correlation.rotate_right(reach);
            let step = argmax(correlation[..=2 * reach].iter().copied());
            let (peak, total) = (correlation[step].max(0.0), total + 1e-20);
            let weight = (peak / total).powi(4) * peak.sqrt();
            weights[step] += weight;
            levels[step] += weight * level / total;
        }
        let [weights, levels] = [weights, levels].map(|row| smoothed(&smoothed(&row, 1), 1));
        Self { step_seconds, weights, levels }
    }

    /// Whether any sound has a delay, as against being in phase or diffuse.
    pub fn are_telling(&self) -> bool {
        let (peaks, zero) = (self.peaks(), self.weights.len() / 2);
        let delayed = peaks.iter().find(|step| step.abs_diff(zero) >= TELLING.1);
        delayed.is_some_and(|&step| self.weights[step] > TELLING.0 * self.weights[peaks[0]])
    }

    /// Strongest first.
    pub fn candidates(&self) -> Vec<Candidate> {
        let peaks = self.peaks();
        let candidate = |&step: &usize| {
            let level = self.levels[step] / self.weights[step];
            let bearing = Bearing {
                pan_radians: FRAC_PI_4 - level.clamp(-1.0, 1.0).asin() / 2.0,
                delay_seconds: (step as f32 - (self.weights.len() / 2) as f32) * self.step_seconds,
            };
            Candidate { bearing, certain: self.weights[step] > CERTAIN * self.weights[peaks[0]] }
        };
        peaks.iter().map(candidate).collect()
    }

    /// Highest first.
    fn peaks(&self) -> Vec<usize> {
        let weights = &self.weights;
        let is_peak = |&i: &usize| weights[i] > weights[i - 1] && weights[i] >= weights[i + 1];
        let mut peaks: Vec<usize> = (1..weights.len() - 1).filter(is_peak).collect();
        peaks.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        peaks
    }
}
