//! What a demixing matrix makes of one tile: the two sums over frames that every method needs.
//!
//! With `x` the microphones, `W` the matrix and `σ` the assumed noise, the outputs are `y = W x`
//! and their outer product is `R = y yᴴ + W diag(σ²) Wᴴ`. Working on outputs, not on cached
//! products of the microphones, keeps a source 80 dB down exact in single precision.

// Indices mirror the equations, and constant bounds let the loops unroll.
#![allow(clippy::needless_range_loop)]

use fearless_simd::prelude::*;

use super::TileSpectra;
use crate::linalg::{
    ComplexLanes, Cx, LANES, Lanes, Load, Real, Small, dot, vectorised, with_channels,
};

/// Frames whose outputs are held in the first-level cache at once.
const CHUNK: usize = 32;

/// The row length of arrays of sources x frames: whole vectors, so that they can be transposed.
pub fn padded(frames: usize) -> usize {
    frames.next_multiple_of(LANES)
}

/// The inverse variances `φ` of one tile, as sources x padded frames.
#[derive(Clone, Copy)]
pub enum Weights<'a> {
    PerFrame(&'a [f32]),
    PerBin(&'a [Lanes]),
}

#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    pub spectra: TileSpectra<'a>,
    pub demixing: &'a [ComplexLanes],
}

impl Outputs<'_> {
    pub fn sources(&self) -> usize {
        self.spectra.noise.len()
    }

    /// Writes the diagonal of `R`, as sources x padded frames.
    pub fn store_powers(&self, powers: &mut [Lanes]) {
        with_channels!(self.sources(), N => {
            vectorised!(simd => self.powers::<_, N, false>(simd, powers))
        })
    }

    /// Adds the diagonal of `R` to sources x padded frames.
    pub fn add_powers(&self, powers: &mut [Lanes]) {
        with_channels!(self.sources(), N => {
            vectorised!(simd => self.powers::<_, N, true>(simd, powers))
        })
    }

    /// Writes `Uₙ = mean(φₙ R)` over the frames, as sources x rows x columns.
    pub fn covariances(&self, weights: Weights, out: &mut [ComplexLanes]) {
        with_channels!(self.sources(), N => match weights {
            Weights::PerFrame(w) => vectorised!(simd => self.weigh::<_, _, N>(simd, w, out)),
            Weights::PerBin(w) => vectorised!(simd => self.weigh::<_, _, N>(simd, w, out)),
        })
    }

    #[inline(always)]
    fn powers<S: Simd, const N: usize, const ADD: bool>(&self, simd: S, powers: &mut [Lanes]) {
        let w = Small::<S, N>::load(simd, self.demixing);
        let noise = self.noise(simd, &w);
        let (frames, _) = self.spectra.frames.as_chunks::<N>();
        let stride = padded(frames.len());
        for (t, frame) in frames.iter().enumerate() {
            let y = demix(simd, &w, frame);
            for n in 0..N {
                let to = &mut powers[n * stride + t];
                let floor = if ADD { noise.0[n][n].re + to.load(simd) } else { noise.0[n][n].re };
                *to = y[n].re.mul_add(y[n].re, y[n].im.mul_add(y[n].im, floor)).into();
            }
        }
    }

    #[inline(always)]
    fn weigh<S: Simd, W: Load, const N: usize>(
        &self,
        simd: S,
        weights: &[W],
        out: &mut [ComplexLanes],
    ) {
        let w = Small::<S, N>::load(simd, self.demixing);
        let (frames, _) = self.spectra.frames.as_chunks::<N>();
        let stride = padded(frames.len());
        let zero = 0.0.load(simd);
        let mut u = [Small::<S, N>::zero(simd); N];
        let mut totals = [zero; N];
        let mut held = [w.0[0]; CHUNK];
        for (index, chunk) in frames.chunks(CHUNK).enumerate() {
            let held = &mut held[..chunk.len()];
            let phi: [&[W]; N] =
                std::array::from_fn(|n| &weights[n * stride + index * CHUNK..][..held.len()]);
            let mut diagonals: [[Real<S>; N]; N] = [[zero; N]; N];
            for (t, (y, frame)) in held.iter_mut().zip(chunk).enumerate() {
                *y = demix(simd, &w, frame);
                for n in 0..N {
                    let weight = phi[n][t].load(simd);
                    totals[n] += weight;
                    for i in 0..N {
                        diagonals[n][i] = y[i].power().mul_add(weight, diagonals[n][i]);
                    }
                }
            }
            for i in 0..N {
                for n in 0..N {
                    u[n].0[i][i].re += diagonals[n][i];
                }
                for j in 0..i {
                    let mut sums = [Cx::real(zero); N];
                    for (t, y) in held.iter().enumerate() {
                        let product = y[i] * y[j].conj();
                        for n in 0..N {
                            sums[n] = sums[n].add_scaled(product, phi[n][t].load(simd));
                        }
                    }
                    for n in 0..N {
                        u[n].0[i][j] = u[n].0[i][j] + sums[n];
                    }
                }
            }
        }
        let noise = self.noise(simd, &w);
        let mean = (1.0 / frames.len() as f32).load(simd);
        for n in 0..N {
            for i in 0..N {
                for j in 0..=i {
                    let entry = u[n].0[i][j].add_scaled(noise.0[i][j], totals[n]).scale(mean);
                    out[(n * N + j) * N + i] = entry.conj().into();
                    out[(n * N + i) * N + j] = entry.into();
                }
            }
        }
    }

    /// The lower triangle of `W diag(σ²) Wᴴ`.
    #[inline(always)]
    fn noise<S: Simd, const N: usize>(&self, simd: S, w: &Small<S, N>) -> Small<S, N> {
        let mut product = Small::zero(simd);
        for m in 0..N {
            let amplitude = self.spectra.noise[m].load(simd);
            for i in 0..N {
                let scaled = w.0[i][m].scale(amplitude);
                product.0[i][i].re += scaled.power();
                for j in 0..i {
                    let other = w.0[j][m].scale(amplitude).conj();
                    product.0[i][j] = product.0[i][j].add_product(scaled, other);
                }
            }
        }
        product
    }
}

#[inline(always)]
fn demix<S: Simd, const N: usize>(
    simd: S,
    w: &Small<S, N>,
    frame: &[ComplexLanes; N],
) -> [Cx<S>; N] {
    let (mut x, mut y) = (w.0[0], w.0[0]);
    for m in 0..N {
        x[m] = frame[m].load(simd);
    }
    for n in 0..N {
        y[n] = dot(&w.0[n], &x);
    }
    y
}
