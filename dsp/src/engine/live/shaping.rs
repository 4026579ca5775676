//! From a fit to a model that is safe on audio it has not heard.

use nalgebra::SMatrix;
use realfft::num_complex::{Complex32, Complex64};

use super::model::{BINS_PER_CELL, Model, unpacked};
use crate::cancel::checkpoint;
use crate::linalg::rows::smoothed;
use crate::linalg::with_channels;
use crate::render::Projection;

type Matrix<const K: usize> = SMatrix<Complex64, K, K>;

/// Sound that has not been heard yet is expected to be like the sound this far around each bin,
/// and counts for this much audio. For it, the response is "leave it alone".
const UNHEARD_REACH_HZ: f32 = 100.0;
const UNHEARD_SECONDS: f32 = 0.04;
/// Some of it may come from any direction.
const ANY_DIRECTION: f64 = 0.004;
/// No error counts for less than this share of one in the sound around it.
const LEAST_WEIGHT: f64 = 1e-4;

/// Holds the response `G` near "leave it alone", `D`, wherever little has been heard:
///
/// ```text
/// (G R + D Λ) (R + Λ)⁻¹
/// ```
///
/// `R` is the bin's covariance, and `Λ` that of the sound not yet heard. `gains` are those that
/// the channels were given for the fit.
pub fn shape(
    projection: &Projection,
    sample_rate: u32,
    gains: &[f32],
    heard_seconds: f32,
) -> Model {
    let bin_hz = sample_rate as f32 / projection.window_samples as f32;
    let (response, weight) = with_channels!(gains.len(), K => {
        shape_for::<K>(projection, bin_hz, gains, heard_seconds)
    }; 2 3 4);
    Model { channels: (0..gains.len()).collect(), bin_hz, response, weight, ..Model::default() }
}

fn shape_for<const K: usize>(
    projection: &Projection,
    bin_hz: f32,
    gains: &[f32],
    heard_seconds: f32,
) -> (Vec<f32>, Vec<f32>) {
    // One matrix for all bins has heard all that it needs to.
    let tied = projection.demixing.tile(0) == projection.demixing.tile(1);
    let unheard = if tied { 0.0 } else { f64::from(UNHEARD_SECONDS / heard_seconds) };
    let bins = projection.mixing.bins();
    let images: Vec<_> = (0..K - 1).map(|n| projection.image(n)).collect();
    let covariance = |bin: usize| {
        let a =
            matrix::<K>(|m, i| projection.mixing.get(bin, m, i) * projection.powers[i][bin].sqrt());
        a * a.adjoint()
    };
    let heard: Vec<_> = (0..bins).map(covariance).collect();
    let around = |entry: usize| {
        let row: Vec<_> = heard.iter().map(|r| packed(r, entry)).collect();
        smoothed(&row, (UNHEARD_REACH_HZ / bin_hz) as usize)
    };
    let around: Vec<_> = (0..K * K).map(around).collect();
    let floor = 1e-7 * heard.iter().map(|r| r.trace().re).sum::<f64>() / bins as f64 + 1e-20;
    let mean_gain = gains.iter().map(|&gain| f64::from(gain)).product::<f64>().powf(1.0 / K as f64);
    let (gains, identity): ([f64; K], _) =
        (std::array::from_fn(|m| f64::from(gains[m]) / mean_gain), Matrix::<K>::identity());
    let mut response = Vec::with_capacity(bins * 2 * (K - 1) * K * K);
    let mut weight = vec![Matrix::<K>::zeros(); bins.div_ceil(BINS_PER_CELL)];

    for (bin, heard) in heard.iter().enumerate() {
        checkpoint();
        let near = matrix::<K>(|i, j| unpacked(K, i, j, |entry| around[entry][bin]));
        let level = near.trace().re + floor;
        let prior = (near.unscale(level) + identity.scale(ANY_DIRECTION)).scale(unheard);
        let all = heard.unscale(level) + prior;
        let pull =
            all.try_inverse().filter(|_| !tied).map_or(Matrix::zeros(), |inverse| prior * inverse);
        for (source, image) in images.iter().enumerate() {
            let alone =
                matrix::<K>(|i, j| f32::from(i == j && projection.owners[i] == source).into());
            let wanted = matrix::<K>(|i, j| image.get(bin, i, j));
            let held = wanted + (alone - wanted) * pull;
            let entries = (0..K * K).map(|e| held[(e / K, e % K)] * (gains[e % K] / gains[e / K]));
            response.extend(entries.flat_map(|entry| [entry.re as f32, entry.im as f32]));
        }
        let loaded = all + identity.scale(LEAST_WEIGHT * (1.0 + all.trace().re));
        // Halfway to white, so that the quiet octaves are not given up for the loud ones.
        weight[bin / BINS_PER_CELL] +=
            loaded.map_with_location(|i, j, x| x * (level.sqrt() / (gains[i] * gains[j])));
    }
    (response, weight.iter().flat_map(|cell| (0..K * K).map(|entry| packed(cell, entry))).collect())
}

fn matrix<const K: usize>(entry: impl Fn(usize, usize) -> Complex32) -> Matrix<K> {
    Matrix::from_fn(|i, j| {
        let Complex32 { re, im } = entry(i, j);
        Complex64::new(re.into(), im.into())
    })
}

/// A number of a Hermitian matrix, as [`Model::weight`] stores it.
fn packed<const K: usize>(hermitian: &Matrix<K>, entry: usize) -> f32 {
    let (row, column) = (entry / K, entry % K);
    (if row > column { hermitian[(row, column)].im } else { hermitian[(row, column)].re }) as f32
}

/// How much a stem of one model would differ from a stem of another, on the sound that the first
/// has heard.
pub fn distance((model, source): (&Model, usize), (other, its_source): (&Model, usize)) -> f32 {
    with_channels!(model.channels.len(), K => {
        let at = |bin: usize| {
            let nearest = (bin as f32 * model.bin_hz / other.bin_hz).round() as usize;
            let change = matrix::<K>(|i, j| {
                model.response_at(source, bin, i, j) - other.response_at(its_source, nearest, i, j)
            });
            (change * matrix::<K>(|i, j| model.weight_at(bin, i, j)) * change.adjoint()).trace().re
        };
        (0..model.bins()).step_by(BINS_PER_CELL).map(at).sum::<f64>() as f32
    }; 2 3 4)
}
