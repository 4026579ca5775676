//! The normal equations of one filter, in each bin of a tile.

// Indices mirror the equations.
#![allow(clippy::needless_range_loop)]

use fearless_simd::prelude::*;

use super::regression::STEP;
use crate::linalg::{ComplexLanes, Cx, Lanes, Load, vectorised};
use crate::model::MOST_TAPS;

/// So that they stay in the nearest cache.
const FRAMES_AT_ONCE: usize = 48;
/// Neighbouring frames overlap, so the matrix is nearly singular. This much of its diagonal damps
/// each step, and the next step makes up for it.
const DAMPING: f32 = 1e-4;
/// A variance that no data bear on stays as it was, with the weight of this many bins.
const INERTIA: f32 = 0.1;

pub struct Normal {
    taps: usize,
    /// `Gᵢⱼ = Σₜ φₜ ȳₜ₋ᵢ yₜ₋ⱼ` for `j ≤ i`, row by row, and then its Cholesky factor.
    matrix: Vec<ComplexLanes>,
    /// `Σₜ φₜ ȳₜ₋ᵢ eₜ`, and then the step.
    vector: Vec<ComplexLanes>,
    column: Vec<ComplexLanes>,
    products: Vec<ComplexLanes>,
    scaled: Vec<Lanes>,
}

impl Normal {
    /// `taps` is a multiple of [`STEP`].
    pub fn new(taps: usize) -> Self {
        let zeros = |count| vec![ComplexLanes::ZERO; count];
        Self {
            taps,
            matrix: zeros(taps * taps),
            vector: zeros(taps),
            column: zeros(taps),
            scaled: vec![Lanes::ZERO; FRAMES_AT_ONCE],
            products: zeros(STEP * FRAMES_AT_ONCE + taps),
        }
    }

    /// For the error `e` and its weights `φ` in every [`STEP`]th frame, and `yₜ = reference[late + t]`.
    /// The filter's output may be scaled in each of those frames.
    pub fn gather(
        &mut self,
        error: &[ComplexLanes],
        weights: &[Lanes],
        scales: Option<&[f32]>,
        reference: &[ComplexLanes],
        late: usize,
    ) {
        let Self { taps, matrix, vector, products, scaled, .. } = self;
        let taps = *taps;
        matrix.fill(ComplexLanes::ZERO);
        vector.fill(ComplexLanes::ZERO);
        let parts = error.chunks(FRAMES_AT_ONCE).zip(weights.chunks(FRAMES_AT_ONCE));
        vectorised!(simd => for (part, (error, weights)) in parts.enumerate() {
            // Place u of these is frame u − taps of the part.
            let (start, length) = (late + STEP * FRAMES_AT_ONCE * part - taps, STEP * weights.len() + taps);
            let now = &reference[start..][..length];
            let scale = |t: usize| scales.map_or(1.0, |scales| scales[FRAMES_AT_ONCE * part + t]);
            let scaled = &mut scaled[..weights.len()];
            for (t, (scaled, weight)) in scaled.iter_mut().zip(weights).enumerate() {
                *scaled = (weight.load(simd) * (scale(t) * scale(t))).into();
            }
            // A diagonal's entries share their products, and only the weights move.
            for apart in 0..taps {
                let earlier = &reference[start - apart..][apart..length];
                for (product, (now, earlier)) in products[apart..].iter_mut().zip(now[apart..].iter().zip(earlier)) {
                    *product = (now.load(simd) * earlier.load(simd).conj()).into();
                }
                for j in (0..taps - apart).step_by(STEP) {
                    let mut sums = [Cx::splat(simd, 0.0); STEP];
                    for (weight, products) in scaled.iter().zip(products[taps + 1 - j - STEP..].as_chunks::<STEP>().0) {
                        for k in 0..STEP {
                            sums[k] = sums[k].add_scaled(products[STEP - 1 - k].load(simd), weight.load(simd));
                        }
                    }
                    for k in 0..STEP.min(taps - apart - j) {
                        let entry = &mut matrix[(j + k + apart) * taps + j + k];
                        *entry = (entry.load(simd) + sums[k]).into();
                    }
                }
            }
            for (t, (product, (error, weight))) in products.iter_mut().zip(error.iter().zip(weights)).enumerate() {
                *product = error.load(simd).scale(weight.load(simd) * scale(t)).into();
            }
            for i in (0..taps).step_by(STEP) {
                let mut sums = [Cx::splat(simd, 0.0); STEP];
                for (error, frames) in products[..error.len()].iter().zip(now[taps + 1 - i - STEP..].as_chunks::<STEP>().0) {
                    for k in 0..STEP {
                        sums[k] = sums[k].add_product(error.load(simd), frames[STEP - 1 - k].load(simd).conj());
                    }
                }
                for k in 0..STEP {
                    vector[i + k] = (vector[i + k].load(simd) + sums[k]).into();
                }
            }
        })
    }

    /// Moves the filter to the solution under its taps' variances, and learns those anew, up to
    /// `most`. Returns the step.
    pub fn solve(
        &mut self,
        filter: &mut [ComplexLanes],
        variances: &mut [f32],
        most: f32,
    ) -> &[ComplexLanes] {
        let Self { taps, matrix, vector, column, .. } = self;
        let taps = *taps;
        vectorised!(simd => {
            let zero = Cx::splat(simd, 0.0);
            // The factor's diagonal is kept as its inverse.
            for i in 0..taps {
                for j in 0..=i {
                    let mut entry = matrix[i * taps + j].load(simd);
                    let mut sum = zero;
                    for k in 0..j {
                        sum = sum.add_product(matrix[i * taps + k].load(simd), matrix[j * taps + k].load(simd).conj());
                    }
                    matrix[i * taps + j] = if j < i {
                        (entry - sum).scale(matrix[j * taps + j].re.load(simd)).into()
                    } else {
                        let least = entry.re * DAMPING + variances[i].recip();
                        entry.re = (entry.re - sum.re).max(0.0) + least;
                        Cx::real(entry.re.sqrt().recip()).into()
                    };
                }
                let prior = filter[i].load(simd).scale((-variances[i].recip()).load(simd));
                vector[i] = (vector[i].load(simd) + prior).into();
            }
            forward(simd, matrix, vector, 0);
            for i in (0..taps).rev() {
                let mut sum = vector[i].load(simd);
                for k in i + 1..taps {
                    sum = sum.add_product(-matrix[k * taps + i].load(simd).conj(), vector[k].load(simd));
                }
                let step = sum.scale(matrix[i * taps + i].re.load(simd));
                (vector[i], filter[i]) = (step.into(), (filter[i].load(simd) + step).into());
            }
            // A variance is a tap's power over how far the data, and not the variance, decided it.
            let mut sums = [[0.0f32; 2]; MOST_TAPS];
            for i in 0..taps {
                column.fill(ComplexLanes::ZERO);
                column[i].re = Lanes::splat(1.0);
                forward(simd, matrix, column, i);
                let mut unknown = 0.0.load(simd);
                for entry in &column[i..] {
                    unknown += entry.load(simd).power();
                }
                let decided = (1.0.load(simd) - unknown / variances[i]).max(0.0).reduce_sum();
                sums[i] = [filter[i].load(simd).power().reduce_sum(), decided];
            }
            for i in 0..taps {
                let [before, after] = [i.saturating_sub(1), (i + 1).min(taps - 1)];
                let [power, decided] = [0, 1].map(|k| sums[i][k] + 0.5 * (sums[before][k] + sums[after][k]));
                variances[i] = ((power + INERTIA * variances[i]) / (decided + INERTIA)).max(1e-9 * most).min(most);
            }
        });
        &self.vector
    }
}

/// `vector ← L⁻¹ vector`, for one that is zero before `first`.
#[inline(always)]
fn forward<S: Simd>(simd: S, factor: &[ComplexLanes], vector: &mut [ComplexLanes], first: usize) {
    let size = vector.len();
    for i in first..size {
        let mut sum = vector[i].load(simd);
        for k in first..i {
            sum = sum.add_product(-factor[i * size + k].load(simd), vector[k].load(simd));
        }
        vector[i] = sum.scale(factor[i * size + i].re.load(simd)).into();
    }
}
