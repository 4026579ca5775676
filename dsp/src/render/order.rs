//! Which source goes on which output.

use realfft::num_complex::Complex32;

use super::Projection;
use crate::linalg::Matrices;
use crate::stft::Fft;

/// A source is nearest a microphone if it is this much louder there than the others are.
const NEAREST_DB: f32 = 2.0;
/// Sound crosses 1.7 m in this time: further than any array is wide.
const LONGEST_DELAY_SECONDS: f32 = 0.005;
const DELAY_STEPS_PER_SAMPLE: usize = 8;

/// The rows of `W` in order: source n is the one nearest microphone n, else left to right.
///
/// `covariance` is that of the outputs, and `size` the window's.
pub fn source_order(
    projection: &Projection,
    covariance: &Matrices,
    size: usize,
    sample_rate: u32,
) -> Vec<usize> {
    let levels = levels_db(projection, covariance);
    let sources = levels.len();
    let nearest = best_assignment(&levels);
    let margin = |a: usize, b: usize| {
        let (m, n) = (&levels[nearest[a]], &levels[nearest[b]]);
        (m[a] - m[b] + n[b] - n[a]) / 2.0
    };
    if (0..sources).all(|a| (0..a).all(|b| margin(a, b) > NEAREST_DB)) {
        return nearest;
    }
    let mut fft = Fft::new(size * DELAY_STEPS_PER_SAMPLE);
    let reach = (LONGEST_DELAY_SECONDS * sample_rate as f32) as usize * DELAY_STEPS_PER_SAMPLE;
    // In a panned mix all delays are zero, and the levels decide.
    let place = |n: usize| {
        let lag = lag_at_last_microphone(&projection.mixing, n, &mut fft, reach);
        (-lag as f32) + (levels[n][sources - 1] - levels[n][0]).atan() / 4.0
    };
    let mut places: Vec<_> = (0..sources).map(place).zip(0..).collect();
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.into_iter().map(|(_, source)| source).collect()
}

/// Each source's energy at each microphone.
fn levels_db(projection: &Projection, covariance: &Matrices) -> Vec<Vec<f32>> {
    let (mixing, size) = (&projection.mixing, covariance.size());
    let level = |n, m| {
        let energy = |bin| mixing.get(bin, m, n).norm_sqr() * covariance.get(bin, n, n).re;
        10.0 * ((0..mixing.bins()).map(energy).sum::<f32>() + f32::MIN_POSITIVE).log10()
    };
    (0..size).map(|n| (0..size).map(|m| level(n, m)).collect()).collect()
}

/// The peak of the phase transform's cross-correlation (Knapp and Carter 1976), in steps of `fft`.
fn lag_at_last_microphone(mixing: &Matrices, source: usize, fft: &mut Fft, reach: usize) -> isize {
    let phase = |bin| {
        let cross = mixing.get(bin, mixing.size() - 1, source) * mixing.get(bin, 0, source).conj();
        if cross.norm().is_normal() { cross / cross.norm() } else { Complex32::ZERO }
    };
    let phases: Vec<_> = (0..mixing.bins()).map(phase).collect();
    let tiles = phases.chunks(crate::linalg::LANES).map(crate::linalg::ComplexLanes::gather);
    let correlation = fft.inverse(&tiles.collect::<Vec<_>>());
    let (size, reach) = (correlation.len() as isize, reach.min(correlation.len() / 2) as isize);
    let height = |lag: &isize| correlation[lag.rem_euclid(size) as usize].abs();
    (-reach..=reach).max_by(|a, b| height(a).total_cmp(&height(b))).unwrap_or(0)
}

/// The row for each column that gives the highest total score, by dynamic programming on subsets.
pub fn best_assignment(scores: &[Vec<f32>]) -> Vec<usize> {
    let size = scores.len();
    let mut best = vec![(0.0, 0); 1 << size];
    for used in 1..best.len() {
        let column = used.count_ones() as usize - 1;
        let options = (0..size).filter(|row| used & 1 << row != 0);
        let totals = options.map(|row| (best[used ^ 1 << row].0 + scores[row][column], row));
        best[used] = totals.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    }
    let (mut rows, mut used) = (vec![0; size], best.len() - 1);
    for row in rows.iter_mut().rev() {
        *row = best[used].1;
        used ^= 1 << *row;
    }
    rows
}
