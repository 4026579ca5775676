//! One filter in one tile, and the weights of the frames that it is fitted to.

use fearless_simd::prelude::*;

use super::normal::Normal;
use crate::linalg::{ComplexLanes, Cx, Lanes, Load, across_lanes, vectorised};
use crate::model::{AHEAD, Cleaning, Path};

/// Frames overlap by three quarters, so every other one tells all there is.
pub const STEP: usize = 2;
/// Silence around a reference's frames, so that no filter reaches past them at any lag.
pub const MARGIN: usize = 64;
/// Before anything is known: the direct tap's variance as a share of the path's balance, and each
/// further tap's as a share of the last.
const FIRST_VARIANCE: f32 = 0.02;
const FIRST_DECAY: f32 = 0.6;
/// The share of a source's power that is still in the room a frame later.
const LINGERING: f32 = 0.6;
/// Even every other frame overlaps, so each counts for only this much.
const FRAME_WEIGHT: f32 = 0.8;
/// No frame is trusted to be cleaner than this share of the other sources.
const CLEANEST: f32 = 1e-4;

#[derive(Clone)]
pub struct Filter {
    /// From the latest frame back.
    pub taps: Vec<ComplexLanes>,
    variances: Vec<f32>,
}

impl Filter {
    pub fn new(taps: usize, balance: f32) -> Self {
        let variance =
            |tap: usize| FIRST_VARIANCE * balance * FIRST_DECAY.powi(tap.abs_diff(AHEAD) as i32);
        Self { taps: vec![ComplexLanes::ZERO; taps], variances: (0..taps).map(variance).collect() }
    }

    /// Solves for the filter, whose output may be scaled in each frame, and updates the error.
    pub fn improve(
        &mut self,
        normal: &mut Normal,
        error: &mut [ComplexLanes],
        weights: &[Lanes],
        scales: Option<&[f32]>,
        reference: &[ComplexLanes],
        path: &Path,
    ) {
        normal.gather(error, weights, scales, reference, late(path));
        let step = normal.solve(&mut self.taps, &mut self.variances, path.balance);
        accumulate::<STEP>(error.iter_mut(), reference, path, step, 1.0, |t| {
            -scales.map_or(1.0, |scales| scales[t])
        });
    }

    /// Takes its output in every `HOP`th frame from `left`.
    pub fn subtract<const HOP: usize>(
        &self,
        left: &mut [ComplexLanes],
        reference: &[ComplexLanes],
        path: &Path,
    ) {
        accumulate::<HOP>(left.iter_mut(), reference, path, &self.taps, 1.0, |_| -1.0);
    }

    /// Writes its output in every [`STEP`]th frame.
    pub fn predict<'a>(
        &self,
        outputs: impl Iterator<Item = &'a mut ComplexLanes>,
        reference: &[ComplexLanes],
        path: &Path,
    ) {
        accumulate::<STEP>(outputs, reference, path, &self.taps, 0.0, |_| 1.0);
    }
}

/// Frame t of a reference, plus this and less a tap's number, is what that tap is applied to.
fn late(path: &Path) -> usize {
    MARGIN + AHEAD - path.lag_frames
}

/// `outputₜ ← kept · outputₜ + scaleₜ Σₗ tapsₗ referenceₜ₋ₗ`
fn accumulate<'a, const HOP: usize>(
    outputs: impl Iterator<Item = &'a mut ComplexLanes>,
    reference: &[ComplexLanes],
    path: &Path,
    taps: &[ComplexLanes],
    kept: f32,
    scale: impl Fn(usize) -> f32,
) {
    let windows = reference[late(path) + 1 - taps.len()..].windows(taps.len()).step_by(HOP);
    vectorised!(simd => for (t, (output, window)) in outputs.zip(windows).enumerate() {
        let mut sums = [Cx::splat(simd, 0.0); 2];
        for (taps, window) in taps.as_chunks::<2>().0.iter().zip(window.as_chunks::<2>().0.iter().rev()) {
            sums[0] = sums[0].add_product(taps[0].load(simd), window[1].load(simd));
            sums[1] = sums[1].add_product(taps[1].load(simd), window[0].load(simd));
        }
        *output = output.load(simd).scale(kept.load(simd)).add_scaled(sums[0] + sums[1], scale(t).load(simd)).into();
    })
}

/// Each frame's power, or what lingers of the frames before it.
pub fn lingering(signal: &[ComplexLanes]) -> Vec<Lanes> {
    vectorised!(simd => {
        let (mut held, mut powers) = (0.0.load(simd), Vec::with_capacity(signal.len()));
        for value in signal {
            held = (held * LINGERING).max(across_lanes(value.load(simd).power()));
            powers.push(held.into());
        }
        powers
    })
}

/// The inverse of the error's power, falling to nothing where that is as loud as the other sources
/// are in their references, whose [`lingering`] powers are given.
pub fn weigh(
    weights: &mut [Lanes],
    error: &[ComplexLanes],
    track: &Cleaning,
    powers: &[Vec<Lanes>],
    open: &[bool],
) {
    vectorised!(simd => for (i, weight) in weights.iter_mut().enumerate() {
        let mut others = 1e-20.load(simd);
        for path in track.cancelled() {
            others = powers[path.from][MARGIN + STEP * i - path.lag_frames].load(simd).mul_add(path.balance, others);
        }
        let mut own = 0.0.load(simd);
        for near in [i.saturating_sub(1), i, (i + 1).min(error.len() - 1)] {
            own += error[near].load(simd).power();
        }
        let own = across_lanes(own * (1.0 / 3.0)) + 1e-20;
        let share = (1.0.load(simd) - own / others).max(0.0);
        let variance = own + (others * CLEANEST).min(own) + 1e-12;
        *weight = (share * share * (FRAME_WEIGHT * f32::from(open[STEP * i])) / variance).into();
    })
}
