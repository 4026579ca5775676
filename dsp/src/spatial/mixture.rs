//! The full-rank model of a mixture (Duong, Vincent and Gribonval 2010; Sawada and others 2013).
//!
//! At each point the microphones `x` are a Gaussian with the covariance `X = Σₙ vₙ Rₙ + σ² I`, for
//! the sources' variances `v` and spatial covariances `R`. With `y = X⁻¹ x`, the cost is
//! `xᴴ y + log det X`, and all that the methods need follows from `X⁻¹` and `y`.

use fearless_simd::prelude::*;

use crate::linalg::hermitian::{Hermitian, Packed};
use crate::linalg::rows::log_product;
use crate::linalg::{ComplexLanes, Cx, Lanes, Load, vectorised, with_channels};
use crate::nmf::Slopes;

/// `σ²`, for audio at a mean power of one. It bounds the cost where there is no sound.
const NOISE: f32 = 1e-10;

/// A run of points: one tile's frames, or one frame's tiles.
pub struct Mixture<'a> {
    pub channels: usize,
    pub sources: usize,
    /// Points x channels.
    pub observed: &'a [ComplexLanes],
    /// Sources x packed matrices: once, or for each point.
    pub covariances: &'a [Lanes],
    /// Sources x points, whose rows may be padded.
    pub variances: &'a [Lanes],
}

pub enum Wanted<'a> {
    /// `yᴴ Rₙ y` and `tr(X⁻¹ Rₙ)`, laid out as the variances.
    Slopes(&'a mut Slopes),
    /// Adds `Σ vₙ X⁻¹` and `Σ vₙ y yᴴ` to sources x 2 x packed matrices.
    Moments(&'a mut [Lanes]),
    /// Adds the cost in so many lanes.
    Cost { lanes: usize, sum: &'a mut f64 },
    /// The multichannel Wiener filter's `vₙ Rₙ y`, as sources x channels x points.
    Images(&'a mut [ComplexLanes]),
}

impl Mixture<'_> {
    pub fn find(&self, wanted: Wanted) {
        with_channels!(self.channels, M => vectorised!(simd => self.run::<_, M>(simd, wanted)))
    }

    #[inline(always)]
    fn run<S: Simd, const M: usize>(&self, simd: S, mut wanted: Wanted) {
        let (observed, sources) = (self.observed.as_chunks::<M>().0, self.sources);
        let all: &[Packed<M>] = self.covariances.as_chunks().0.as_chunks().0;
        let step = if all.len() == sources { 0 } else { sources };
        let stride = self.variances.len() / sources;
        for (point, observed) in observed.iter().enumerate() {
            let covariances = &all[point * step..][..sources];
            let mut model = Hermitian::<S, M>::diagonal(simd, NOISE);
            for (n, covariance) in covariances.iter().enumerate() {
                model.add_scaled(covariance, self.variances[n * stride + point].load(simd));
            }
            let mut x = [Cx::splat(simd, 0.0); M];
            for m in 0..M {
                x[m] = observed[m].load(simd);
            }
            let (inverse, pivots) = model.invert();
            let y = inverse.times(&x);
            let outer = Hermitian::outer(&y);
            match &mut wanted {
                Wanted::Slopes(Slopes { above, below }) => {
                    for (n, covariance) in covariances.iter().enumerate() {
                        above[n * stride + point] = outer.trace_with(covariance).into();
                        below[n * stride + point] = inverse.trace_with(covariance).into();
                    }
                }
                Wanted::Moments(sums) => {
                    let sums: &mut [Packed<M>] = sums.as_chunks_mut().0.as_chunks_mut().0;
                    for (n, [first, second]) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                        let variance = self.variances[n * stride + point].load(simd);
                        inverse.add_to(first, variance);
                        outer.add_to(second, variance);
                    }
                }
                Wanted::Cost { lanes, sum } => {
                    for m in 0..M {
                        **sum += cost((x[m].conj() * y[m]).re.into(), pivots[m].into(), *lanes);
                    }
                }
                Wanted::Images(images) => {
                    let points = images.len() / (sources * M);
                    for (n, covariance) in covariances.iter().enumerate() {
                        let mut own = Hermitian::<S, M>::diagonal(simd, 0.0);
                        own.add_scaled(covariance, self.variances[n * stride + point].load(simd));
                        for (m, &image) in own.times(&y).iter().enumerate() {
                            images[(n * M + m) * points + point] = image.into();
                        }
                    }
                }
            }
        }
    }
}

#[inline(never)]
fn cost(fit: Lanes, pivots: Lanes, lanes: usize) -> f64 {
    f64::from(fit.0[..lanes].iter().sum::<f32>()) + log_product(&pivots.0[..lanes])
}
