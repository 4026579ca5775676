//! Where a source is, as a few numbers that scale a path's modes.
//!
//! A head that moves by `d` turns every echo's phase in proportion, so to first order the path is
//! `a + Σⱼ dⱼ aⱼ`. Once the modes `aⱼ` are known, one frame's bins are enough to find the `dⱼ`, even
//! while the track's owner speaks.

use fearless_simd::prelude::*;
use nalgebra::{SMatrix, SVector};

use crate::linalg::{ComplexLanes, Lanes, Load};

/// Two ways to lean, one to turn, and one for what is not linear in those.
pub const MODES: usize = 4;
/// The share of a pose that is left a frame later: it is forgotten in about a second.
const KEPT: f32 = 0.98;

/// Each of its numbers has a variance of one.
pub type Place = SVector<f32, MODES>;
type Square = SMatrix<f32, MODES, MODES>;

/// A frame's normal equations for a step of the pose: `Σ φ Re(b̄ᵢ bⱼ)` and `Σ φ Re(b̄ᵢ e)`.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    matrix: Square,
    vector: Place,
}

impl Evidence {
    /// From each tile's predictions `b`, error `e` and weights `φ`.
    #[inline(always)]
    pub fn of<'a, S: Simd>(
        simd: S,
        tiles: impl Iterator<Item = (&'a [ComplexLanes; MODES], &'a ComplexLanes, &'a Lanes)>,
    ) -> Self {
        let mut sums = [[0.0.load(simd); MODES + 1]; MODES];
        for (predictions, error, weight) in tiles {
            for (i, sums) in sums.iter_mut().enumerate() {
                let own = predictions[i].load(simd).scale(weight.load(simd));
                for j in (0..i + 1).chain([MODES]) {
                    let other = predictions.get(j).unwrap_or(error).load(simd);
                    sums[j] = own.re.mul_add(other.re, own.im.mul_add(other.im, sums[j]));
                }
            }
        }
        let mut evidence = Self::default();
        for (i, sums) in sums.iter().enumerate() {
            for (j, sum) in sums[..=i].iter().enumerate() {
                let sum = sum.reduce_sum();
                (evidence.matrix[(i, j)], evidence.matrix[(j, i)]) = (sum, sum);
            }
            evidence.vector[i] = sums[MODES].reduce_sum();
        }
        evidence
    }
}

/// A Kalman filter.
#[derive(Clone)]
pub struct Pose {
    pub mean: Place,
    covariance: Square,
}

impl Default for Pose {
    fn default() -> Self {
        Self { mean: Place::zeros(), covariance: Square::identity() }
    }
}

impl Pose {
    /// Moves on by some frames, to one whose error under the pose `from` gave the evidence.
    pub fn advance(&mut self, frames: usize, evidence: &Evidence, from: &Place) {
        let kept = KEPT.powi(frames as i32);
        self.mean *= kept;
        self.covariance = self.covariance * kept * kept + Square::identity() * (1.0 - kept * kept);
        let inverse = |matrix: Square| matrix.cholesky().map(|factor| factor.inverse());
        if let Some(known) = inverse(self.covariance).and_then(|old| inverse(old + evidence.matrix))
        {
            self.mean += known * (evidence.vector + evidence.matrix * (from - self.mean));
            self.covariance = known;
        }
    }

    /// `error ← error + Σⱼ stepⱼ bⱼ`
    #[inline(always)]
    pub fn shift<S: Simd>(
        simd: S,
        error: &mut ComplexLanes,
        predictions: &[ComplexLanes; MODES],
        step: &Place,
    ) {
        let mut sum = error.load(simd);
        for (prediction, step) in predictions.iter().zip(step) {
            sum = sum.add_scaled(prediction.load(simd), step.load(simd));
        }
        *error = sum.into();
    }
}
