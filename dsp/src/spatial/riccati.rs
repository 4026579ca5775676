//! The update of a full-rank spatial covariance (Sawada and others 2013).

use nalgebra::{DMatrix, Matrix2};
use realfft::num_complex::Complex64;

use super::Covariances;
use crate::linalg::Lanes;
use crate::linalg::hermitian::{entry, pack};

/// Rounding can take a nearly singular `H` past singular, from where it would never return.
const LEAST_EIGENVALUE: f64 = 3e-7;
/// A source that fades out of a bin stops here, well inside single precision.
const TRACES: std::ops::Range<f64> = 1e-20..1e20;

/// Replaces each of a tile's `H` by the solution `G` of the algebraic Riccati equation
///
/// ```text
/// G A G = H B H,  with  A = Σ v X⁻¹  and  B = Σ v y yᴴ
/// ```
///
/// `moments` holds `A` and `B` for each source. Unlike in the paper they are loaded as `H` is in
/// the model, which keeps the step monotone. A bin without a solution keeps its matrix.
pub fn improve_covariances(size: usize, moments: &[Lanes], matrices: &mut [Lanes], lanes: usize) {
    let moments = Covariances::loaded(moments, size);
    for (h, moments) in matrices.chunks_mut(size * size).zip(moments.chunks(2 * size * size)) {
        let (a, b) = moments.split_at(size * size);
        for lane in 0..lanes {
            let at = |matrix: &[Lanes], i, j| entry(matrix, size, lane, i, j);
            if size == 2 {
                let g = in_closed_form([a, b, h].map(|m| Matrix2::from_fn(|i, j| at(m, i, j))));
                keep(h, size, lane, |i, j| g[(i, j)]);
            } else if let Some(g) =
                by_eigenvectors([a, b, h].map(|m| DMatrix::from_fn(size, size, |i, j| at(m, i, j))))
            {
                keep(h, size, lane, |i, j| g[(i, j)]);
            }
        }
    }
}

fn keep(h: &mut [Lanes], size: usize, lane: usize, g: impl Fn(usize, usize) -> Complex64) {
    let trace: f64 = (0..size).map(|i| g(i, i).re).sum();
    if TRACES.contains(&trace) {
        pack(h, size, lane, |i, j| g(i, j) + f64::from(i == j) * LEAST_EIGENVALUE * trace);
    }
}

/// For two channels, with `C = H B H` and `s = √(det A det C)`:
///
/// ```text
/// G = (C + s A⁻¹) / √(tr(A C) + 2 s)
/// ```
fn in_closed_form([a, b, h]: [Matrix2<Complex64>; 3]) -> Matrix2<Complex64> {
    let det = |m: &Matrix2<Complex64>| m.m11.re * m.m22.re - m.m21.norm_sqr();
    let (c, s) = (h * b * h, (det(&a) * det(&b)).sqrt() * det(&h).abs());
    let adjugate = Matrix2::new(a.m22, -a.m12, -a.m21, a.m11);
    (c + adjugate.scale(s / det(&a))).scale(((a * c).trace().re + 2.0 * s).sqrt().recip())
}

/// With `A = L Lᴴ`: `G = L⁻ᴴ √(Lᴴ C L) L⁻¹`.
fn by_eigenvectors([a, b, h]: [DMatrix<Complex64>; 3]) -> Option<DMatrix<Complex64>> {
    let lower = a.cholesky()?.unpack();
    let half = h * &lower;
    let mut eigen = (half.ad_mul(&b) * half).try_symmetric_eigen(1e-14, 200)?;
    eigen.eigenvalues.apply(|value| *value = value.max(0.0).sqrt());
    eigen.eigenvectors = lower.ad_solve_lower_triangular(&eigen.eigenvectors)?;
    Some(eigen.recompose())
}
