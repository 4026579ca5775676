//! The multichannel Wiener filter for one frame, from a frozen model, for files and live.
//!
//! The model does not say how loud each source is now. So each frame first finds the activations of
//! the model's spectra, with the last frame's variances as one more spectrum. Then each bin's
//! variances are freed from the spectra, and follow the bin, its neighbours and the last frame. The
//! filter takes the mean of those steps: the early ones know the sources, and the late ones the sound.

use fearless_simd::prelude::*;

use super::Wiener;
use crate::linalg::{ComplexLanes, Cx, LANES, Lanes, Load, vectorised};
use crate::nmf::{Slopes, Step, Sums};
use crate::spatial::{Mixture, Wanted};

const ACTIVATION_STEPS: usize = 6;
const FREE_STEPS: usize = 8;
/// The last frame's first activation. Any higher, and a wrong guess would keep itself alive.
const LAST_FRAME_LEVEL: f32 = 0.03;
/// The shares of a free variance that come from the last frame, and from each neighbouring bin.
const FROM_LAST_FRAME: f32 = 0.23;
const FROM_NEIGHBOUR: f32 = 0.25;

/// Allocates only in `new`. All rows of numbers are sources x tiles.
pub struct FrameFilter {
    channels: usize,
    tiles: usize,
    /// Tiles x channels, brought to a mean power of one, so that the level changes nothing.
    observed: Vec<ComplexLanes>,
    /// The frame's mean power before that.
    power: f32,
    /// Sources x (bases, and the last frame), and the sums of their rule.
    activations: Vec<f32>,
    sums: Vec<Sums>,
    variances: Vec<Lanes>,
    slopes: Slopes,
    mean: Vec<Lanes>,
    last: Vec<Lanes>,
    /// Sources x channels x tiles.
    images: Vec<ComplexLanes>,
}

impl FrameFilter {
    /// The calls of [`Self::step`] that a frame takes. None takes longer than a pass over the model.
    pub const STEPS: usize = ACTIVATION_STEPS + FREE_STEPS + 2;

    /// It serves every model of the same shape.
    pub fn new(model: &Wiener) -> Self {
        let (channels, sources) = (model.covariances.channels, model.sources());
        let (tiles, bases) = (model.covariances.bins.div_ceil(LANES), model.bases() + 1);
        let rows = vec![Lanes::ZERO; sources * tiles];
        Self {
            channels,
            tiles,
            observed: vec![ComplexLanes::ZERO; tiles * channels],
            power: 0.0,
            activations: vec![0.0; sources * bases],
            sums: vec![Sums::default(); bases],
            slopes: Slopes::new(rows.len()),
            variances: rows.clone(),
            mean: rows.clone(),
            last: rows,
            images: vec![ComplexLanes::ZERO; sources * channels * tiles],
        }
    }

    /// Takes a channel of the next frame, which `analyse` writes. The last frame's images are lost.
    pub fn hear(&mut self, channel: usize, analyse: impl FnOnce(&mut [ComplexLanes])) {
        let spectrum = &mut self.images[..self.tiles];
        analyse(spectrum);
        let observed = self.observed[channel..].iter_mut().step_by(self.channels);
        observed.zip(spectrum).for_each(|(to, from)| *to = *from);
    }

    /// Does one part of the frame's work. They must be done in order.
    pub fn step(&mut self, model: &Wiener, step: usize) {
        if step == 0 {
            self.start();
            return self.sum_spectra(model);
        }
        let mut mixture = Mixture {
            channels: self.channels,
            sources: model.sources(),
            observed: &self.observed,
            covariances: &model.covariances.entries,
            variances: &self.variances,
        };
        if step == Self::STEPS - 1 {
            mixture.variances = &self.mean;
            mixture.find(Wanted::Images(&mut self.images));
            return self.finish();
        }
        mixture.find(Wanted::Slopes(&mut self.slopes));
        if step <= ACTIVATION_STEPS {
            self.update_activations(model);
            self.sum_spectra(model);
        } else {
            self.follow_bins();
        }
    }

    /// A source's spectrum in a channel, after the last step.
    pub fn image(&self, source: usize, channel: usize) -> &[ComplexLanes] {
        &self.images[(source * self.channels + channel) * self.tiles..][..self.tiles]
    }

    fn start(&mut self) {
        /// After a sudden drop, the last frame counts as no louder than this.
        const MOST_DROP: f32 = 1e4;
        vectorised!(simd => {
            let mut sum = 0.0.load(simd);
            for x in &self.observed {
                sum += x.load(simd).power();
            }
            let power = sum.reduce_sum() / (self.tiles * LANES) as f32 + 1e-30;
            let (gain, drop) = (power.sqrt().recip(), (self.power / power).min(MOST_DROP));
            for x in &mut self.observed {
                *x = x.load(simd).scale(gain.load(simd)).into();
            }
            for last in &mut self.last {
                *last = (last.load(simd) * drop).into();
            }
            self.power = power;
        });
        self.activations.fill(1.0);
        self.activations
            .chunks_mut(self.sums.len())
            .for_each(|h| h[h.len() - 1] = LAST_FRAME_LEVEL);
        self.mean.fill(Lanes::ZERO);
    }

    fn sum_spectra(&mut self, model: &Wiener) {
        let (bases, sources) = (self.sums.len() - 1, model.sources());
        vectorised!(simd => {
            for (tile, spectra) in model.spectra.chunks_exact(sources * bases).enumerate() {
                let activations = self.activations.chunks_exact(bases + 1);
                for (n, (spectra, levels)) in spectra.chunks_exact(bases).zip(activations).enumerate() {
                    let point = n * self.tiles + tile;
                    let mut sum = self.last[point].load(simd) * levels[bases];
                    for (spectrum, &level) in spectra.iter().zip(levels) {
                        sum = spectrum.load(simd).mul_add(level, sum);
                    }
                    self.variances[point] = sum.into();
                }
            }
        })
    }

    fn update_activations(&mut self, model: &Wiener) {
        let (bases, sources) = (self.sums.len() - 1, model.sources());
        vectorised!(simd => {
            for (n, activations) in self.activations.chunks_exact_mut(bases + 1).enumerate() {
                self.sums.fill(Sums::default());
                let (own, last) = self.sums.split_at_mut(bases);
                for (tile, spectra) in model.spectra.chunks_exact(bases).skip(n).step_by(sources).enumerate() {
                    let point = n * self.tiles + tile;
                    let slopes = [self.slopes.above[point].load(simd), self.slopes.below[point].load(simd)];
                    for (sums, spectrum) in own.iter_mut().zip(spectra) {
                        sums.add_slopes(slopes, spectrum.load(simd));
                    }
                    last[0].add_slopes(slopes, self.last[point].load(simd));
                }
                for (level, Sums { above, below }) in activations.iter_mut().zip(&self.sums) {
                    let [above, below] = [above.load(simd).reduce_sum(), below.load(simd).reduce_sum()];
                    *level = Step::Equalise.take(level.load(simd), above.load(simd), below.load(simd))[0];
                }
            }
        })
    }

    fn follow_bins(&mut self) {
        let Slopes { above: moved, below } = &mut self.slopes;
        vectorised!(simd => {
            for (point, (moved, below)) in moved.iter_mut().zip(&*below).enumerate() {
                let variance = self.variances[point].load(simd);
                let own = Step::Equalise.take(variance, moved.load(simd), below.load(simd));
                *moved = (self.last[point].load(simd) - own).mul_add(FROM_LAST_FRAME, own).into();
            }
            for (point, (variance, mean)) in self.variances.iter_mut().zip(&mut self.mean).enumerate() {
                let (tile, here) = (point % self.tiles, moved[point].load(simd));
                let lower = if tile == 0 { 0.0.load(simd) } else { moved[point - 1].load(simd) };
                let upper = if tile + 1 == self.tiles { 0.0.load(simd) } else { moved[point + 1].load(simd) };
                let around = lower.slide::<{ LANES - 1 }>(here) + here.slide::<1>(upper);
                let smooth = around.mul_add(FROM_NEIGHBOUR, here * (1.0 - 2.0 * FROM_NEIGHBOUR));
                *variance = smooth.into();
                *mean = smooth.mul_add(1.0 / FREE_STEPS as f32, mean.load(simd)).into();
            }
        })
    }

    fn finish(&mut self) {
        std::mem::swap(&mut self.last, &mut self.mean);
        vectorised!(simd => {
            let (gain, zero) = (self.power.sqrt().load(simd), ComplexLanes::ZERO.load(simd));
            for image in &mut self.images {
                let scaled = image.load(simd).scale(gain);
                *image = Cx::select(scaled.power().is_finite(), scaled, zero).into();
            }
        })
    }
}
