//! Plain rows of numbers, one for each bin or frame.

use fearless_simd::prelude::*;

use super::{LANES, Lanes, Load, Real, vectorised};
use crate::cancel::checkpoint;

/// `Σ aᵢ bᵢ`
pub fn inner(a: &[f32], b: &[f32]) -> f32 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<LANES>(), b[..length].as_chunks());
    vectorised!(simd => {
        let mut sum = 0.0.load(simd);
        for (a, b) in a.iter().zip(b) {
            sum = Real::load_array_ref(simd, a).mul_add(Real::load_array_ref(simd, b), sum);
        }
        sum.reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
    })
}

/// `Σ xᵢ²`, for a signal of any length and level.
pub fn energy(signal: &[f32]) -> f64 {
    let mut sums = [0.0; LANES];
    vectorised!(_simd => for part in signal.chunks(LANES) {
        sums.iter_mut().zip(part).for_each(|(sum, &x)| *sum += f64::from(x).powi(2));
    });
    sums.iter().sum()
}

/// `toᵢ ← f(toᵢ, aᵢ)`, compiled for this CPU's vectors.
#[inline]
pub fn combine(to: &mut [f32], a: &[f32], f: impl Fn(f32, f32) -> f32) {
    vectorised!(_simd => to.iter_mut().zip(a).for_each(|(to, &a)| *to = f(*to, a)))
}

/// `toᵢ ← toᵢ + aᵢ bᵢ`
pub fn add_products(to: &mut [f32], a: &[f32], b: &[f32]) {
    vectorised!(_simd => to.iter_mut().zip(a).zip(b).for_each(|((to, a), b)| *to += a * b))
}

/// Each value's mean with up to `reach` neighbours on either side.
pub fn smoothed(row: &[f32], reach: usize) -> Vec<f32> {
    checkpoint();
    // Runs of doubling length, since a running sum would lose a quiet value after a loud one.
    let (length, mut width) = (row.len(), 2 * reach + 1);
    let mut runs = [&vec![0.0; reach], row, &vec![0.0; reach]].concat();
    let (mut sums, mut longer, mut run, mut done) = (vec![0.0; length], Vec::new(), 1, 0);
    while width > 0 {
        if width & 1 == 1 {
            combine(&mut sums, &runs[done..], |sum, run| sum + run);
            done += run;
        }
        width >>= 1;
        if width > 0 {
            longer.clone_from(&runs);
            combine(&mut longer, &runs[run..], |a, b| a + b);
            std::mem::swap(&mut runs, &mut longer);
            run *= 2;
        }
    }
    let full = 1.0 / (2 * reach + 1) as f32;
    sums.iter_mut().for_each(|sum| *sum *= full);
    let ends = (0..reach.min(length)).chain(length.saturating_sub(reach).max(reach)..length);
    for i in ends {
        sums[i] /= full * ((i + reach + 1).min(length) - i.saturating_sub(reach)) as f32;
    }
    sums
}

/// At each place, the value of this rank among the rows', from the least up.
pub fn ranked(rows: &[&[f32]], rank: usize) -> Vec<f32> {
    let (length, mut least) = (rows[0].len(), vec![Lanes::ZERO; rank + 1]);
    let mut ranked = Vec::with_capacity(length + LANES);
    vectorised!(simd => {
        for tile in 0..length.div_ceil(LANES) {
            least.fill(Lanes::splat(f32::INFINITY));
            for (seen, row) in rows.iter().enumerate() {
                let mut new = tile_of(row, tile).load(simd);
                for kept in least.iter_mut().take(seen + 1) {
                    let old = kept.load(simd);
                    (*kept, new) = (old.min(new).into(), old.max(new));
                }
            }
            ranked.extend_from_slice(&least[rank].0);
        }
    });
    ranked.truncate(length);
    ranked
}

/// At each place, the highest level that a run of `span` values through it stays above: the
/// morphological opening. A run's values are `stride` apart.
pub fn held(values: &[f32], stride: usize, span: usize) -> Vec<f32> {
    let span = span.clamp(1, values.len() / stride);
    let mut least = values[..values.len() - (span - 1) * stride].to_vec();
    (1..span).for_each(|i| combine(&mut least, &values[i * stride..], f32::min));
    let mut held = vec![0.0; values.len()];
    (0..span).for_each(|i| combine(&mut held[i * stride..], &least, f32::max));
    held
}

/// The lanes of successive tiles, as one row.
pub fn flatten<'a>(tiles: impl Iterator<Item = &'a Lanes>, length: usize) -> Vec<f32> {
    let mut row = vec![0.0; length];
    fill(&mut row, tiles);
    row
}

/// From tiles x rows to rows.
pub fn by_row(tiles: &[Vec<Lanes>], length: usize) -> Vec<Vec<f32>> {
    (0..tiles[0].len()).map(|row| flatten(tiles.iter().map(|tile| &tile[row]), length)).collect()
}

/// [`flatten`], into a row that is there.
#[inline(always)]
pub fn fill<'a>(row: &mut [f32], mut tiles: impl Iterator<Item = &'a Lanes>) {
    let (whole, rest) = row.as_chunks_mut::<LANES>();
    whole.iter_mut().zip(&mut tiles).for_each(|(to, tile)| *to = tile.0);
    tiles.take(1).for_each(|tile| rest.copy_from_slice(&tile.0[..rest.len()]));
}

/// One tile of a row; zero past its end.
#[inline(always)]
pub fn tile_of(row: &[f32], tile: usize) -> Lanes {
    let rest = row.get(tile * LANES..).unwrap_or_default();
    match rest.first_chunk() {
        Some(all) => Lanes(*all),
        None => Lanes(std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0))),
    }
}

/// Writes as much of one tile of a row as there is.
#[inline(always)]
pub fn set_tile(row: &mut [f32], tile: usize, lanes: Lanes) {
    let rest = &mut row[tile * LANES..];
    match rest.first_chunk_mut() {
        Some(all) => *all = lanes.0,
        None => rest.copy_from_slice(&lanes.0[..rest.len()]),
    }
}

/// The index of the largest value, the first of equals.
pub fn argmax(values: impl IntoIterator<Item = f32>) -> usize {
    values.into_iter().enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |best| best.0)
}

/// The value that a share of them lie under. There must be some.
pub fn quantile(values: &[f32], share: f32) -> f32 {
    let rank = ((share * values.len() as f32) as usize).min(values.len() - 1);
    *values.to_vec().select_nth_unstable_by(rank, f32::total_cmp).1
}

/// The value that a share of the weight lies under, among values with their weights.
pub fn weighted_quantile(points: &mut [(f32, f32)], share: f32) -> Option<f32> {
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut wanted = share * points.iter().map(|point| point.1).sum::<f32>();
    let found = points.iter().find(|point| {
        wanted -= point.1;
        wanted <= 0.0
    });
    found.or(points.last()).map(|point| point.0)
}

pub fn decibels(power_ratio: f32) -> f32 {
    10.0 * power_ratio.max(1e-20).log10()
}

/// `Σ log` of up to sixteen values, with two logarithms: eight `f32` multiply within an `f64`.
pub fn log_product(values: &[f32]) -> f64 {
    values.chunks(8).map(|part| part.iter().map(|&v| f64::from(v)).product::<f64>().ln()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_and_held_levels_match_known_answers() {
        let rows = [[5.0, 1.0], [2.0, 9.0], [7.0, 4.0], [3.0, 3.0]];
        assert_eq!(ranked(&rows.each_ref().map(|row| &row[..]), 1), [3.0, 3.0]);
        assert_eq!(held(rows.as_flattened(), 2, 2), [2.0, 1.0, 2.0, 4.0, 3.0, 4.0, 3.0, 3.0]);
    }

    #[test]
    fn smoothing_matches_a_plain_mean_over_any_range_of_levels() {
        let row: Vec<f32> = (0..37).map(|i| 10f32.powi(9 - i / 2)).collect();
        for reach in [0, 1, 4, 7, 30, 100] {
            for (i, mean) in smoothed(&row, reach).iter().enumerate() {
                let near = &row[i.saturating_sub(reach)..row.len().min(i + reach + 1)];
                let plain = near.iter().map(|&x| f64::from(x)).sum::<f64>() / near.len() as f64;
                assert!((f64::from(*mean) / plain - 1.0).abs() < 1e-5, "{reach}, {i}");
            }
        }
    }
}
