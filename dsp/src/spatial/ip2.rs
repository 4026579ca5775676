use fearless_simd::prelude::*;

use super::normalise;
use crate::linalg::{Cx, Small};

/// Eigenvalues closer than this share of their mean have no eigenvectors worth the name.
const DISTINCT: f32 = 1e-3;

/// Improves two rows at once, in closed form (Ono 2012).
///
/// For stereo this is the exact minimum. With more channels it visits every pair of rows and finds
/// the exact minimum within their span.
#[inline(always)]
pub fn transform<S: Simd, const N: usize>(simd: S, u: &[Small<S, N>; N]) -> Small<S, N> {
    let mut t = Small::<S, N>::identity(simd);
    for m in 0..N {
        for n in m + 1..N {
            let (upper, lower) = (t.0[m], t.0[n]);
            let first = restrict(&u[m], &upper, &lower);
            let mixes = eigenvectors(first, restrict(&u[n], &upper, &lower));
            for (row, [a, b]) in [m, n].into_iter().zip(mixes) {
                for i in 0..N {
                    t.0[row][i] = (upper[i] * a.conj()).add_product(lower[i], b.conj());
                }
                normalise(&mut t.0[row], &u[row]);
            }
        }
    }
    t
}

/// `[[a, b], [b̄, d]]`, as `[a, b, d]`.
type Hermitian<S> = [Cx<S>; 3];

/// `U` within the span of two rows, scaled so that products of four entries stay in range.
#[inline(always)]
fn restrict<S: Simd, const N: usize>(
    u: &Small<S, N>,
    upper: &[Cx<S>; N],
    lower: &[Cx<S>; N],
) -> Hermitian<S> {
    let (a, d) = (u.form(upper, upper).re, u.form(lower, lower).re);
    let scale = (a + d).recip();
    [Cx::real(a * scale), u.form(upper, lower).scale(scale), Cx::real(d * scale)]
}

/// The eigenvectors of `H = adj(U₂) U₁`, the smaller eigenvalue's first.
///
/// With `g = (h₂₂ − h₁₁) / 2` and `s = √(g² + h₁₂ h₂₁)`, each has two forms. The one in which `g`
/// and `s` do not cancel is taken, since the other is zero when `H` is diagonal.
#[inline(always)]
fn eigenvectors<S: Simd>(
    [a1, b1, d1]: Hermitian<S>,
    [a2, b2, d2]: Hermitian<S>,
) -> [[Cx<S>; 2]; 2] {
    let simd = a1.re.simd;
    let h11 = d2 * a1 - b2 * b1.conj();
    let h12 = d2 * b1 - b2 * d1;
    let h21 = a2 * b1.conj() - b2.conj() * a1;
    let h22 = a2 * d1 - b2.conj() * b1;
    let half = Cx::splat(simd, 0.5);
    let g = (h22 - h11) * half;
    let s = (g * g + h12 * h21).re.max(0.0).sqrt();
    let distinct = s.simd_gt((h11 + h22).re.abs() * (DISTINCT / 2.0)) & s.simd_gt(1e-6 * DISTINCT);
    let (s, in_order) = (Cx::real(s), g.re.simd_ge(0.0));
    let (zero, one) = (Cx::splat(simd, 0.0), Cx::splat(simd, 1.0));
    let forms = [(g + s, h12, one), (-h21, g - s, zero), (h12, s - g, zero), (g + s, h21, one)];
    let mut vectors = [[zero; 2]; 2];
    for (entry, (straight, crossed, unchanged)) in vectors.as_flattened_mut().iter_mut().zip(forms)
    {
        *entry = Cx::select(distinct, Cx::select(in_order, straight, crossed), unchanged);
    }
    vectors
}
