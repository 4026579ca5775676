//! From a fit to a model that is safe on audio it has not heard.

use nalgebra::Matrix2;
use realfft::num_complex::Complex32;

use super::CHANNELS;
use super::model::{BINS_PER_CELL, Model};
use crate::linalg::rows::smoothed;
use crate::render::Projection;

type Matrix = Matrix2<Complex32>;

/// Sound that has not been heard yet is expected to be like the sound this far around each bin,
/// and counts for this much audio. For it, the response is "leave it alone".
const UNHEARD_REACH_HZ: f32 = 100.0;
const UNHEARD_SECONDS: f32 = 0.04;
/// Some of it may come from any direction.
const ANY_DIRECTION: f32 = 0.004;
/// No error counts for less than this share of one in the sound around it.
const LEAST_WEIGHT: f32 = 1e-4;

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
    let scale = Matrix::new(gains[0].into(), 0.0.into(), 0.0.into(), gains[1].into());
    // One matrix for all bins has heard all that it needs to.
    let tied = projection.demixing.tile(0) == projection.demixing.tile(1);
    let unheard = (!tied).then_some(UNHEARD_SECONDS / heard_seconds);
    let (bins, image) = (projection.mixing.bins(), projection.image(0));
    let bin_hz = sample_rate as f32 / projection.window_samples as f32;
    let covariance = |bin: usize| {
        let a = Matrix::from_fn(|m, i| {
            projection.mixing.get(bin, m, i) * projection.powers[i][bin].sqrt()
        });
        a * a.adjoint()
    };
    let heard: Vec<Matrix> = (0..bins).map(covariance).collect();
    let around = [0, 1, 2, 3].map(|part| {
        smoothed(
            &heard.iter().map(|r| pack(r)[part]).collect::<Vec<_>>(),
            (UNHEARD_REACH_HZ / bin_hz) as usize,
        )
    });
    let floor = 1e-7 * around[0].iter().chain(&around[1]).sum::<f32>() / bins as f32 + 1e-20;
    let unscale = scale.try_inverse().unwrap_or(Matrix::identity());
    let evened = unscale * (scale.m11 * scale.m22).sqrt();
    let alone = Matrix::from_fn(|i, j| f32::from(i == j && projection.owners[i] == 0).into());
    let (mut response, mut weight) =
        (Vec::with_capacity(bins), vec![Matrix::zeros(); bins.div_ceil(BINS_PER_CELL)]);

    for (bin, heard) in heard.iter().enumerate() {
        let [a, d, re, im] = around.each_ref().map(|part| part[bin]);
        let level = a + d + floor;
        let near = Matrix::new(a.into(), Complex32::new(re, im), Complex32::new(re, -im), d.into());
        let prior = (near.unscale(level) + Matrix::identity().scale(ANY_DIRECTION))
            .scale(unheard.unwrap_or(0.0));
        let all = heard.unscale(level) + prior;
        let wanted = Matrix::from_fn(|row, column| image.get(bin, row, column));
        let inverse = unheard.and_then(|_| all.try_inverse());
        let g = unscale
            * inverse.map_or(wanted, |inverse| wanted + (alone - wanted) * prior * inverse)
            * scale;
        response
            .push([g.m11.re, g.m11.im, g.m12.re, g.m12.im, g.m21.re, g.m21.im, g.m22.re, g.m22.im]);
        let loaded = all + Matrix::identity().scale(LEAST_WEIGHT * (1.0 + all.trace().re));
        // Halfway to white, so that the quiet octaves are not given up for the loud ones.
        weight[bin / BINS_PER_CELL] += (evened * loaded * evened).scale(level.sqrt());
    }
    let weight = weight.iter().map(pack).collect();
    Model {
        bin_hz,
        response,
        weight,
        mask_bin_hz: 1.0,
        mask: Vec::new(),
        mask_overall: [0.0; CHANNELS],
        moving: false,
        slack: 0.0,
        power: 0.0,
        heard_seconds: [0.0; CHANNELS],
    }
}

fn pack(hermitian: &Matrix) -> [f32; 4] {
    [hermitian.m11.re, hermitian.m22.re, hermitian.m12.re, hermitian.m12.im]
}

/// How much two models' stems would differ, on the sound that the first has heard.
pub fn distance(model: &Model, other: &Model) -> f32 {
    let at = |bin: usize| {
        let nearest = (bin as f32 * model.bin_hz / other.bin_hz).round() as usize;
        let change =
            Matrix::from_fn(|i, j| model.response_at(bin, i, j) - other.response_at(nearest, i, j));
        (change * Matrix::from_fn(|i, j| model.weight_at(bin, i, j)) * change.adjoint()).trace().re
    };
    (0..model.response.len()).map(at).sum()
}
