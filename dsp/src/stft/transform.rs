//! Windowed frames.

use std::{f32::consts::TAU, sync::Arc};

use super::Fft;
use crate::linalg::{ComplexLanes, LANES};

/// The power of two nearest to a duration.
pub fn window_samples(sample_rate: u32, window_ms: f32) -> usize {
    const SHORTEST_LOG2: f32 = 6.0;
    1 << (sample_rate as f32 * window_ms / 1000.0).log2().round().max(SHORTEST_LOG2) as u32
}

/// The nearest of 2ⁿ, 5 × 2ⁿ and 3 × 2ⁿ, for work whose duration must be much the same at any rate.
pub fn close_window_samples(sample_rate: u32, window_ms: f32) -> usize {
    let wanted = (sample_rate as f32 * window_ms / 1000.0).max(32.0) as usize;
    let sizes = [4, 5, 6, 8].map(|units| units << (wanted.ilog2() - 2));
    sizes.into_iter().min_by_key(|size: &usize| size.abs_diff(wanted)).unwrap_or(wanted)
}

/// Nothing above this is heard, so nothing above it is separated.
const HIGHEST_HZ: usize = 24_000;

/// The bins of a window that are learned: all of them, or whole tiles up to [`HIGHEST_HZ`].
pub fn learned_bins(window_samples: usize, sample_rate: u32) -> usize {
    let heard = window_samples * HIGHEST_HZ / sample_rate as usize + 1;
    heard.next_multiple_of(LANES).min(window_samples / 2 + 1)
}

/// Windowed frames, scaled so that white noise has the same power in a bin as in a sample.
#[derive(Clone)]
pub struct Stft {
    fft: Fft,
    window: Arc<[f32]>,
    /// What a frame is weighted by when it is added back.
    dual: Arc<[f32]>,
}

impl Stft {
    /// With a Hann window.
    pub fn new(size: usize) -> Self {
        let scale = (0.375 * size as f32).sqrt().recip();
        let hann = |i| scale * (0.5 - 0.5 * (TAU * i as f32 / size as f32).cos());
        let window: Arc<[f32]> = (0..size).map(hann).collect();
        Self { fft: Fft::new(size), dual: window.iter().map(|w| 0.25 * w).collect(), window }
    }

    /// For filters that run along each bin's frames. Those cannot undo what a window lets in from
    /// over two bins away, and this Kaiser window lets in a tenth of what Hann's does.
    pub fn for_subbands(size: usize) -> Self {
        const BETA: f32 = 6.0;
        let kaiser = |i: usize| {
            let quarter_square = BETA * BETA * (i * (size - i)) as f32 / (size * size) as f32;
            (1..20).rev().fold(1.0, |sum, k| 1.0 + sum * quarter_square / (k * k) as f32)
        };
        let scale = (0..size).map(|i| kaiser(i).powi(2)).sum::<f32>().sqrt().recip();
        let window: Arc<[f32]> = (0..size).map(|i| scale * kaiser(i)).collect();
        let overlap = |i: usize| {
            window[i % (size / 4)..].iter().step_by(size / 4).map(|w| w * w).sum::<f32>()
        };
        let dual = (0..size).map(|i| window[i] / (size as f32 * overlap(i))).collect();
        Self { fft: Fft::new(size), window, dual }
    }

    pub fn size(&self) -> usize {
        self.window.len()
    }

    /// The frame centred on sample `centre` of a signal that is silent beyond its ends.
    pub fn analyse(&mut self, signal: &[f32], centre: usize, spectrum: &mut [ComplexLanes]) {
        let (skipped, start) = self.overlap(centre);
        let signal = signal.get(start..).unwrap_or_default();
        let frame = self.fft.input();
        frame.fill(0.0);
        for ((to, x), w) in frame[skipped..].iter_mut().zip(signal).zip(&self.window[skipped..]) {
            *to = x * w;
        }
        self.fft.forward(spectrum);
    }

    /// Adds a frame to `signal`. Frames a quarter of the size apart add up to the analysed signal.
    pub fn synthesise(&mut self, spectrum: &[ComplexLanes], centre: usize, signal: &mut [f32]) {
        let (skipped, start) = self.overlap(centre);
        let signal = signal.get_mut(start..).unwrap_or_default();
        let frame = &self.fft.inverse(spectrum)[skipped..];
        for ((to, x), w) in signal.iter_mut().zip(frame).zip(&self.dual[skipped..]) {
            *to += x * w;
        }
    }

    /// Where a frame and the signal start to overlap, in the frame and in the signal.
    fn overlap(&self, centre: usize) -> (usize, usize) {
        let half = self.size() / 2;
        (half.saturating_sub(centre), centre.saturating_sub(half))
    }
}

#[cfg(test)]
mod tests {
    use realfft::num_complex::Complex64;
    use unbraid_synth::{difference_db, noise};

    use super::*;

    #[test]
    fn frame_matches_f64_reference() {
        let (signal, mut spectrum) = (noise(100, 1), [ComplexLanes::ZERO; 3]);
        Stft::new(64).analyse(&signal, 50, &mut spectrum);
        for bin in 0..=32 {
            let term = |i: usize| {
                let angle = std::f64::consts::TAU * i as f64 / 64.0;
                let sample = f64::from(signal[18 + i]) * (0.5 - 0.5 * angle.cos()) / 24f64.sqrt();
                Complex64::from_polar(sample, -angle * bin as f64)
            };
            let (plain, fast) =
                ((0..64).map(term).sum::<Complex64>(), spectrum[bin / 16].get(bin % 16));
            assert!((plain - Complex64::new(fast.re.into(), fast.im.into())).norm() < 1e-5);
        }
    }

    #[test]
    fn synthesis_undoes_analysis() {
        let (signal, mut stft) = (noise(1000, 2), Stft::new(64));
        let (mut rebuilt, mut spectrum) = (vec![0.0; 1000], [ComplexLanes::ZERO; 3]);
        for centre in (0..1032).step_by(16) {
            stft.analyse(&signal, centre, &mut spectrum);
            stft.synthesise(&spectrum, centre, &mut rebuilt);
        }
        assert!(
            difference_db(&vec![signal[16..].to_vec()], &vec![rebuilt[16..].to_vec()]) < -120.0
        );
    }
}
