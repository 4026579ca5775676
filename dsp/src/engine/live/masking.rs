//! The mask, on the audio thread. It delays source 1's image by a window, less a tick.

use std::array::from_fn;

use super::CHANNELS;
use super::timing::Timing;
use crate::linalg::rows::tile_of;
use crate::linalg::{ComplexLanes, LANES, Lanes, Load, vectorised};
use crate::refine::{Mask, Masker};
use crate::stft::Stft;

type Channels<T> = [Vec<T>; CHANNELS];

/// Allocates only in `new`.
pub struct Masking {
    stft: Stft,
    masker: Masker,
    /// The last window of each stem. New samples gather in its last quarter.
    stems: [Channels<f32>; CHANNELS],
    spectra: [Channels<ComplexLanes>; CHANNELS],
    powers: Channels<f32>,
    /// What the mask adds to source 1, for the same window.
    changes: Channels<f32>,
    gathered: usize,
}

impl Masking {
    pub fn new(timing: Timing) -> Self {
        let (frames, size) = (timing.mask_frames(), timing.mask_window());
        let rows = |length| from_fn(|_| vec![0.0; length]);
        Self {
            stft: Stft::new(size),
            masker: Masker::new(CHANNELS, &frames),
            stems: from_fn(|_| rows(size)),
            spectra: from_fn(|_| {
                from_fn(|_| vec![ComplexLanes::ZERO; frames.bins.div_ceil(LANES)])
            }),
            powers: rows(frames.bins),
            changes: rows(size),
            gathered: 0,
        }
    }

    /// Takes a tick of the input and of source 1's image in it, and replaces the image.
    pub fn tick(&mut self, mask: Option<&Mask>, dry: &[Vec<f32>], image: &mut [Vec<f32>]) {
        let (size, tick) = (self.stft.size(), image[0].len());
        let hop = size / 4;
        if self.gathered == hop {
            self.gathered = 0;
            for signal in self.stems.iter_mut().flatten() {
                signal.copy_within(hop.., 0);
            }
        }
        let start = size - hop + self.gathered;
        for (mic, (dry, image)) in dry.iter().zip(&*image).enumerate() {
            self.stems[0][mic][start..][..tick].copy_from_slice(image);
            for ((second, dry), first) in self.stems[1][mic][start..].iter_mut().zip(dry).zip(image)
            {
                *second = dry - first;
            }
        }
        self.gathered += tick;
        if self.gathered == hop {
            self.frame(mask);
        }
        // A finished hop is heard from the tick that finished it, while the next is gathered.
        let heard = self.gathered % hop;
        for (image, change) in image.iter_mut().zip(&self.changes) {
            image.copy_from_slice(&change[heard..][..tick]);
        }
    }

    /// Makes the first hop of `changes` the oldest hop of source 1, masked.
    fn frame(&mut self, mask: Option<&Mask>) {
        let (size, hop) = (self.stft.size(), self.stft.size() / 4);
        for (change, first) in self.changes.iter_mut().zip(&self.stems[0]) {
            change.copy_within(hop.., 0);
            change[size - hop..].fill(0.0);
            change.iter_mut().zip(&first[..hop]).for_each(|(change, first)| *change += first);
        }
        let Some(mask) = mask else { return };
        for ((stem, spectra), power) in
            self.stems.iter().zip(&mut self.spectra).zip(&mut self.powers)
        {
            stem.iter()
                .zip(&mut *spectra)
                .for_each(|(x, spectrum)| self.stft.analyse(x, size / 2, spectrum));
            vectorised!(simd => {
                for ((power, left), right) in power.chunks_mut(LANES).zip(&spectra[0]).zip(&spectra[1]) {
                    let sum = Lanes::from(left.load(simd).power() + right.load(simd).power());
                    power.iter_mut().zip(sum.0).for_each(|(power, sum)| *power = sum);
                }
            });
        }
        let (gains, [first, second]) = (self.masker.next(mask, &self.powers), &mut self.spectra);
        for ((first, second), change) in first.iter_mut().zip(&*second).zip(&mut self.changes) {
            vectorised!(simd => {
                for (tile, (first, second)) in first.iter_mut().zip(second).enumerate() {
                    let lost = first.load(simd).scale(tile_of(&gains[0], tile).load(simd));
                    *first = (-lost).add_scaled(second.load(simd), tile_of(&gains[1], tile).load(simd)).into();
                }
            });
            self.stft.synthesise(first, size / 2, change);
        }
    }

    pub fn clear(&mut self) {
        self.stems
            .iter_mut()
            .flatten()
            .chain(&mut self.changes)
            .for_each(|signal| signal.fill(0.0));
        self.masker.clear();
        self.gathered = 0;
    }
}
