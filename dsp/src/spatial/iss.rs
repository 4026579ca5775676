use fearless_simd::Simd;

use super::normalise;
use crate::linalg::Small;

/// Steers each source out of the others in turn (Scheibler and Ono 2020).
///
/// ```text
/// tₙ ← tₙ − (tₙ Uₙ tₖᴴ / tₖ Uₙ tₖᴴ) tₖ  for n ≠ k,  then  tₖ ← tₖ / √(tₖ Uₖ tₖᴴ)
/// ```
///
/// The paper revisits the frames for each k. The covariances give the same sums in one pass.
#[inline(always)]
pub fn transform<S: Simd, const N: usize>(simd: S, u: &[Small<S, N>; N]) -> Small<S, N> {
    let mut t = Small::<S, N>::identity(simd);
    for k in 0..N {
        for n in (0..N).filter(|&n| n != k) {
            let mut steered = t.0[k];
            normalise(&mut steered, &u[n]);
            let share = -u[n].form(&t.0[n], &steered);
            for i in 0..N {
                t.0[n][i] = t.0[n][i].add_product(share, steered[i]);
            }
        }
        normalise(&mut t.0[k], &u[k]);
    }
    t
}
