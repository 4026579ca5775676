//! Hermitian matrices, packed in as many real numbers as they have entries.
//!
//! Below the diagonal stand the real parts of the entries there, and mirrored above it their
//! imaginary parts. Sums of such matrices, and traces of their products, are then plain loops.

// Indices mirror the equations, and constant bounds let the loops unroll.
#![allow(clippy::needless_range_loop)]

use fearless_simd::prelude::*;
use realfft::num_complex::Complex64;

use super::{Cx, Lanes, Load, Real};

/// One lane's entry of a packed matrix.
pub fn entry(packed: &[Lanes], size: usize, lane: usize, row: usize, column: usize) -> Complex64 {
    let (i, j) = (row.max(column), row.min(column));
    let sign = f64::from(i8::from(row > column) - i8::from(row < column));
    let [re, im] = [i * size + j, j * size + i].map(|at| f64::from(packed[at].0[lane]));
    Complex64::new(re, sign * im)
}

/// Writes one lane of a packed matrix. `entry` takes a row and a column.
pub fn pack(
    packed: &mut [Lanes],
    size: usize,
    lane: usize,
    entry: impl Fn(usize, usize) -> Complex64,
) {
    for i in 0..size {
        for j in 0..=i {
            let value = entry(i, j);
            packed[j * size + i].0[lane] = value.im as f32;
            packed[i * size + j].0[lane] = value.re as f32;
        }
    }
}

pub fn trace(packed: &[Lanes], size: usize) -> Lanes {
    let diagonal = || packed[..size * size].iter().step_by(size + 1);
    Lanes(std::array::from_fn(|lane| diagonal().map(|entry| entry.0[lane]).sum()))
}

/// One tile's packed matrices, held in registers.
#[derive(Clone, Copy)]
pub struct Hermitian<S: Simd, const N: usize>([[Real<S>; N]; N]);

/// The same in memory.
pub type Packed<const N: usize> = [[Lanes; N]; N];

impl<S: Simd, const N: usize> Hermitian<S, N> {
    #[inline(always)]
    pub fn diagonal(simd: S, value: f32) -> Self {
        let mut matrix = [[0.0.load(simd); N]; N];
        for i in 0..N {
            matrix[i][i] = value.load(simd);
        }
        Self(matrix)
    }

    /// `y yᴴ`
    #[inline(always)]
    pub fn outer(y: &[Cx<S>; N]) -> Self {
        let mut matrix = [[y[0].re; N]; N];
        for i in 0..N {
            matrix[i][i] = y[i].power();
            for j in 0..i {
                let product = y[i] * y[j].conj();
                (matrix[i][j], matrix[j][i]) = (product.re, product.im);
            }
        }
        Self(matrix)
    }

    /// `self ← self + other · factor`
    #[inline(always)]
    pub fn add_scaled(&mut self, other: &Packed<N>, factor: Real<S>) {
        for (to, from) in self.0.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
            *to = from.load(factor.simd).mul_add(factor, *to);
        }
    }

    /// `sum ← sum + self · factor`
    #[inline(always)]
    pub fn add_to(&self, sum: &mut Packed<N>, factor: Real<S>) {
        for (to, from) in sum.as_flattened_mut().iter_mut().zip(self.0.as_flattened()) {
            *to = from.mul_add(factor, to.load(factor.simd)).into();
        }
    }

    /// `tr(self · other)`
    #[inline(always)]
    pub fn trace_with(&self, other: &Packed<N>) -> Real<S> {
        let simd = self.0[0][0].simd;
        let mut sums = [0.0.load(simd); 2];
        for i in 0..N {
            for j in 0..N {
                let sum = &mut sums[usize::from(i != j)];
                *sum = self.0[i][j].mul_add(other[i][j].load(simd), *sum);
            }
        }
        sums[1].mul_add(2.0, sums[0])
    }

    #[inline(always)]
    fn get(&self, i: usize, j: usize) -> Cx<S> {
        if i > j {
            Cx { re: self.0[i][j], im: self.0[j][i] }
        } else {
            Cx { re: self.0[j][i], im: -self.0[i][j] }
        }
    }

    #[inline(always)]
    fn set(&mut self, i: usize, j: usize, value: Cx<S>) {
        if i > j {
            (self.0[i][j], self.0[j][i]) = (value.re, value.im);
        } else {
            (self.0[j][i], self.0[i][j]) = (value.re, -value.im);
        }
    }

    #[inline(always)]
    pub fn times(&self, x: &[Cx<S>; N]) -> [Cx<S>; N] {
        let mut y = *x;
        for i in 0..N {
            y[i] = x[i].scale(self.0[i][i]);
            for j in 0..N {
                if j != i {
                    y[i] = y[i].add_product(self.get(i, j), x[j]);
                }
            }
        }
        y
    }

    /// The inverse of a positive definite matrix, and the pivots, whose product is its determinant.
    ///
    /// Sweeping each row in turn leaves the negated inverse, and keeps the matrix Hermitian.
    #[inline(always)]
    pub fn invert(mut self) -> (Self, [Real<S>; N]) {
        let mut pivots = self.0[0];
        for k in 0..N {
            pivots[k] = self.0[k][k];
            let inverse = pivots[k].recip();
            for i in (0..N).rev() {
                if i == k {
                    continue;
                }
                let factor = self.get(i, k).scale(inverse);
                self.0[i][i] -= (factor * self.get(k, i)).re;
                for j in 0..i {
                    if j != k {
                        self.set(i, j, self.get(i, j).add_product(-factor, self.get(k, j)));
                    }
                }
                self.set(i, k, factor);
            }
            self.0[k][k] = -inverse;
        }
        for entry in self.0.as_flattened_mut() {
            *entry = -*entry;
        }
        (self, pivots)
    }
}
