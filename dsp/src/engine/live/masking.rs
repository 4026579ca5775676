//! The mask, on the audio thread. It delays the stems by a window, less a tick.

use super::Tick;
use super::timing::Timing;
use crate::linalg::rows::tile_of;
use crate::linalg::{ComplexLanes, LANES, Lanes, Load, vectorised};
use crate::refine::{Mask, Masker, pairs};
use crate::stft::Stft;

/// Sources x microphones.
type Rows<T> = Vec<Vec<Vec<T>>>;

/// Allocates only in `new`.
pub struct Masking {
    stft: Stft,
    masker: Masker,
    /// The last window of each stem. New samples gather in its last quarter.
    stems: Rows<f32>,
    spectra: Rows<ComplexLanes>,
    powers: Vec<Vec<f32>>,
    change: Vec<ComplexLanes>,
    /// Every stem but the last, masked, for the same window.
    masked: Rows<f32>,
    gathered: usize,
}

impl Masking {
    pub fn new(timing: Timing, channels: usize) -> Self {
        let (frames, size) = (timing.mask_frames(), timing.mask_window());
        let spectrum = vec![ComplexLanes::ZERO; frames.bins.div_ceil(LANES)];
        Self {
            stft: Stft::new(size),
            masker: Masker::new(channels, &frames),
            stems: vec![vec![vec![0.0; size]; channels]; channels],
            spectra: vec![vec![spectrum.clone(); channels]; channels],
            powers: vec![vec![0.0; frames.bins]; channels],
            change: spectrum,
            masked: vec![vec![vec![0.0; size]; channels]; channels - 1],
            gathered: 0,
        }
    }

    /// Replaces a tick of every stem but the last, which is then out of step.
    pub fn tick(&mut self, mask: Option<&Mask>, stems: &mut [Tick]) {
        let (size, tick) = (self.stft.size(), stems[0][0].len());
        let hop = size / 4;
        if self.gathered == hop {
            self.gathered = 0;
            self.stems.iter_mut().flatten().for_each(|signal| signal.copy_within(hop.., 0));
        }
        for (window, new) in self.stems.iter_mut().flatten().zip(stems.iter().flatten()) {
            window[size - hop + self.gathered..][..tick].copy_from_slice(new);
        }
        self.gathered += tick;
        if self.gathered == hop {
            self.frame(mask);
        }
        // A finished hop is heard from the tick that finished it, while the next is gathered.
        let heard = self.gathered % hop;
        for (out, masked) in stems.iter_mut().flatten().zip(self.masked.iter().flatten()) {
            out.copy_from_slice(&masked[heard..][..tick]);
        }
    }

    /// Makes the first hop of `masked` the oldest hop of the stems, masked.
    fn frame(&mut self, mask: Option<&Mask>) {
        let (size, hop) = (self.stft.size(), self.stft.size() / 4);
        for (masked, stem) in self.masked.iter_mut().flatten().zip(self.stems.iter().flatten()) {
            masked.copy_within(hop.., 0);
            masked[size - hop..].fill(0.0);
            masked.iter_mut().zip(&stem[..hop]).for_each(|(masked, stem)| *masked += stem);
        }
        let Some(mask) = mask else { return };
        for (signal, spectrum) in self.stems.iter().flatten().zip(self.spectra.iter_mut().flatten())
        {
            self.stft.analyse(signal, size / 2, spectrum);
        }
        for (spectra, power) in self.spectra.iter().zip(&mut self.powers) {
            vectorised!(simd => {
                for (tile, power) in power.chunks_mut(LANES).enumerate() {
                    let mut sum = 0.0.load(simd);
                    for spectrum in spectra {
                        sum += spectrum[tile].load(simd).power();
                    }
                    power.iter_mut().zip(Lanes::from(sum).0).for_each(|(power, sum)| *power = sum);
                }
            });
        }
        let gains = self.masker.next(mask, &self.powers);
        for (source, masked) in self.masked.iter_mut().enumerate() {
            for (mic, masked) in masked.iter_mut().enumerate() {
                self.change.fill(ComplexLanes::ZERO);
                for ((from, to), gains) in pairs(self.stems.len()).zip(gains) {
                    let sign = f32::from(to == source) - f32::from(from == source);
                    if sign != 0.0 {
                        add_share(&mut self.change, &self.spectra[from][mic], gains, sign);
                    }
                }
                self.stft.synthesise(&self.change, size / 2, masked);
            }
        }
    }

    pub fn clear(&mut self) {
        self.stems.iter_mut().chain(&mut self.masked).flatten().for_each(|signal| signal.fill(0.0));
        self.masker.clear();
        self.gathered = 0;
    }
}

fn add_share(to: &mut [ComplexLanes], spectrum: &[ComplexLanes], gains: &[f32], sign: f32) {
    vectorised!(simd => {
        for (tile, (to, from)) in to.iter_mut().zip(spectrum).enumerate() {
            let gain = tile_of(gains, tile).load(simd) * sign;
            *to = to.load(simd).add_scaled(from.load(simd), gain).into();
        }
    })
}
