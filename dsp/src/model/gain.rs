//! A path's gain, which a compressor or a turned knob changes.

use fearless_simd::prelude::*;

use crate::linalg::{ComplexLanes, Lanes, Load};

/// Neighbouring bins and frames are alike, so they tell this many times less than their number.
const REDUNDANCY: f32 = 5.0;
/// What the gain's variance grows by in a frame, unless the gain is seen to jump.
const WANDER: f32 = 1e-6;
/// The share of an unsteady gain that is left a frame later.
const DOUBTED: f32 = 0.92;
const HIGHEST: f32 = 8.0;

/// A Kalman filter that lets go of what it knew when a frame contradicts it. So a steady path is
/// not disturbed by the owner's sound, and a changing one is followed within a frame.
#[derive(Clone, Copy)]
pub struct Gain {
    pub mean: f32,
    variance: f32,
}

impl Default for Gain {
    fn default() -> Self {
        Self { mean: 1.0, variance: 0.0 }
    }
}

impl Gain {
    /// Lets an unsteady gain sink until a frame shows it again. A compressor turns a track down
    /// while its owner speaks, which also hides the path, and too little gain can do no harm.
    pub fn doubt(&mut self) {
        self.variance += ((1.0 - DOUBTED) * self.mean).powi(2);
        self.mean *= DOUBTED;
    }

    /// Takes in a frame: each tile's prediction `b`, its error `e` under the gain `from`, and its
    /// weights `φ`. The frame alone would move that gain by `Σ φ Re(e b̄) / Σ φ |b|²`.
    #[inline(always)]
    pub fn advance<'a, S: Simd>(
        &mut self,
        simd: S,
        tiles: impl Iterator<Item = (&'a ComplexLanes, &'a ComplexLanes, &'a Lanes)>,
        from: f32,
    ) {
        let (mut along, mut size) = (0.0.load(simd), 0.0.load(simd));
        for (prediction, error, weight) in tiles {
            let (b, weight) = (prediction.load(simd), weight.load(simd));
            along = (error.load(simd) * b.conj()).re.mul_add(weight, along);
            size = b.power().mul_add(weight, size);
        }
        let size = size.reduce_sum() + 1e-3;
        let (change, noise) = (along.reduce_sum() / size + from - self.mean, REDUNDANCY / size);
        let variance = (self.variance + WANDER).max(change * change - noise);
        self.mean = (self.mean + change * variance / (variance + noise)).clamp(0.0, HIGHEST);
        self.variance = variance * noise / (variance + noise);
    }
}
