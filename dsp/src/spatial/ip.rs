use fearless_simd::Simd;

use super::normalise;
use crate::linalg::{Cx, Small};

/// Improves each row in turn by iterative projection (Ono 2011).
///
/// ```text
/// tₙᴴ ← (T Uₙ)⁻¹ eₙ = Uₙ⁻¹ aₙ,  then  tₙ ← tₙ / √(tₙ Uₙ tₙᴴ)
/// ```
///
/// `aₙ` is column n of `A = T⁻¹`, which follows each new row by the Sherman-Morrison formula.
#[inline(always)]
pub fn transform<S: Simd, const N: usize>(simd: S, u: &[Small<S, N>; N]) -> Small<S, N> {
    let mut t = Small::identity(simd);
    let mut a = Small::<S, N>::identity(simd);
    for n in 0..N {
        let steering = a.column(n);
        let solution = u[n].solve_definite(&steering);
        for i in 0..N {
            t.0[n][i] = solution[i].conj();
        }
        normalise(&mut t.0[n], &u[n]);
        let mut change = a.left_times(&t.0[n]);
        let gain = -change[n].recip();
        change[n] = change[n] - Cx::splat(simd, 1.0);
        for i in 0..N {
            for j in 0..N {
                a.0[i][j] = a.0[i][j].add_product(steering[i] * gain, change[j]);
            }
        }
    }
    t
}
