//! Which of two tracks hears a sound first.

use super::levels::HIGHEST_HZ;
use super::take::{BIN_HZ, Take};
use crate::linalg::rows::argmax;
use crate::linalg::{ComplexLanes, Cx, LANES, Real, vectorised};
use crate::stft::Fft;
use fearless_simd::prelude::*;

const STEPS: usize = 4096;
/// In standard deviations: what chance does not reach at any lag.
const CONVINCING: f32 = 8.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Delay {
    pub seconds: f32,
    /// 1 for an exact copy.
    pub coherence: f32,
}

/// Only the phase, or nothing in silence.
#[inline(always)]
pub fn phase<S: Simd>(value: Cx<S>) -> Cx<S> {
    let size: Real<S> = (value.power() + 1e-30).sqrt();
    value.scale(size.recip())
}

/// How much later `second` hears what sounds in some frames, by the peak of the cross-correlation
/// with only the phases kept (Knapp and Carter 1976). `None` if chance could have made that peak.
pub fn delay(take: &Take, first: usize, second: usize, frames: &[usize]) -> Option<Delay> {
    let (spectra, tracks) = (&take.spectra, take.tracks());
    let tiles = spectra.bins().min((HIGHEST_HZ / BIN_HZ) as usize) / LANES;
    let mut cross = vec![ComplexLanes::ZERO; tiles];
    vectorised!(simd => for (tile, cross) in cross.iter_mut().enumerate() {
        let mut sum = Cx::splat(simd, 0.0);
        for frame in frames {
            let frame = &spectra.tile(tile)[frame * tracks..];
            sum = sum.add_product(phase(frame[second].load(simd)), phase(frame[first].load(simd)).conj());
        }
        *cross = sum.into();
    });
    let (mut fft, terms) = (Fft::new(STEPS), (2 * tiles * LANES * frames.len()) as f32);
    let correlation = fft.inverse(&cross);
    correlation.rotate_right(STEPS / 2);
    let peak = argmax(correlation.iter().map(|value| value.abs()));
    let seconds = (peak as f32 - (STEPS / 2) as f32) / (STEPS as f32 * BIN_HZ);
    let height = correlation[peak].abs();
    (height > CONVINCING * terms.sqrt()).then_some(Delay { seconds, coherence: height / terms })
}
