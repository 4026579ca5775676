//! Non-negative matrix factorisation, `P ≈ R = T V`, under the Itakura-Saito divergence.
//!
//! Both factors follow one majorisation-minimisation rule (Nakano and others 2010). For `T`:
//!
//! ```text
//! T ← T √( (P / R²) Vᵀ / (1 / R) Vᵀ )
//! ```
//!
//! The factor being updated lies across the lanes and the other is broadcast, so the same kernels
//! serve `V` once `P` is transposed.

use fearless_simd::prelude::*;

use crate::linalg::{Lanes, Load, vectorised};

/// Rows are produced this many at a time, so every count of rows is padded to a multiple.
pub const GROUP: usize = 8;

/// A factor that reaches zero can never grow again.
pub const SMALLEST_FACTOR: f32 = 1e-9;

/// The broadcast factor, in the layouts that both products read in order.
pub struct Fixed {
    bases: usize,
    /// Groups of points x bases.
    by_point_group: Vec<[f32; GROUP]>,
    /// Groups of bases x points.
    by_basis_group: Vec<[f32; GROUP]>,
}

impl Fixed {
    /// `points` must be a multiple of [`GROUP`].
    pub fn new(bases: usize, points: usize) -> Self {
        Self {
            bases,
            by_point_group: vec![[0.0; GROUP]; points / GROUP * bases],
            by_basis_group: vec![[0.0; GROUP]; bases.div_ceil(GROUP) * points],
        }
    }

    fn points(&self) -> usize {
        self.by_point_group.len() / self.bases * GROUP
    }

    /// Takes the factor from groups of sixteen points x bases.
    pub fn set(&mut self, factor: &[Lanes]) {
        let (bases, points) = (self.bases, self.points());
        for (block, factor) in factor.chunks(bases).enumerate() {
            for (basis, lanes) in factor.iter().enumerate() {
                for (half, values) in lanes.0.as_chunks::<GROUP>().0.iter().enumerate() {
                    let group = 2 * block + half;
                    self.by_point_group[group * bases + basis] = *values;
                    let rows = &mut self.by_basis_group[basis / GROUP * points + group * GROUP..];
                    for (row, &value) in rows.iter_mut().zip(values) {
                        row[basis % GROUP] = value;
                    }
                }
            }
        }
    }

    /// Writes `1 / R` at each point, for the other factor `moving`.
    #[inline(always)]
    pub fn inverse_model<S: Simd>(&self, simd: S, moving: &[Lanes], inverse: &mut [Lanes]) {
        let groups = self.by_point_group.chunks_exact(self.bases);
        for (out, fixed) in inverse.as_chunks_mut::<GROUP>().0.iter_mut().zip(groups) {
            let mut model = [0.0.load(simd); GROUP];
            for (moving, fixed) in moving.iter().zip(fixed) {
                let moving = moving.load(simd);
                for (sum, &fixed) in model.iter_mut().zip(fixed) {
                    *sum = moving.mul_add(fixed, *sum);
                }
            }
            for (out, model) in out.iter_mut().zip(model) {
                *out = model.recip().into();
            }
        }
    }

    /// Adds these points' share of the rule's two sums, for each basis.
    #[inline(always)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        powers: &[Lanes],
        inverse: &[Lanes],
        sums: &mut [Sums],
    ) {
        let groups = self.by_basis_group.chunks_exact(self.points());
        for (sums, fixed) in sums.chunks_mut(GROUP).zip(groups) {
            let (mut above, mut below) = ([0.0.load(simd); GROUP], [0.0.load(simd); GROUP]);
            for ((power, inverse), fixed) in powers.iter().zip(inverse).zip(fixed) {
                let inverse = inverse.load(simd);
                let excess = power.load(simd) * inverse * inverse;
                for (k, fixed) in fixed.iter().enumerate() {
                    let fixed = fixed.load(simd);
                    above[k] = excess.mul_add(fixed, above[k]);
                    below[k] = inverse.mul_add(fixed, below[k]);
                }
            }
            for k in 0..GROUP {
                if let Some(sums) = sums.get_mut(k) {
                    sums.above = (sums.above.load(simd) + above[k]).into();
                    sums.below = (sums.below.load(simd) + below[k]).into();
                }
            }
        }
    }
}

/// The rule's numerator and denominator.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub above: Lanes,
    pub below: Lanes,
}

impl Sums {
    pub fn add(&mut self, other: &Self, weight: f32) {
        for (to, from) in [(&mut self.above, &other.above), (&mut self.below, &other.below)] {
            to.0.iter_mut().zip(from.0).for_each(|(to, from)| *to += weight * from);
        }
    }
}

/// Applies the rule. Lanes with empty sums, which are padding, fall to the smallest factor.
pub fn update(factor: &mut [Lanes], sums: &[Sums]) {
    vectorised!(simd => {
        for (factor, sums) in factor.iter_mut().zip(sums) {
            let ratio = sums.above.load(simd) / sums.below.load(simd).max(f32::MIN_POSITIVE);
            *factor = (factor.load(simd) * ratio.sqrt()).max(SMALLEST_FACTOR).into();
        }
    })
}
