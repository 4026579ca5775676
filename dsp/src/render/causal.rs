//! The best filters that look only a little ahead.
//!
//! Cutting off the taps that look further loses much of the separation. Instead each output's
//! filters `g` are fitted to the wanted response `t` by least squares,
//!
//! ```text
//! Σ_f (g − t) Q (g − t)ᴴ
//! ```
//!
//! where `Q` is the input's covariance, so that the other taps make up for the missing ones where
//! there is sound. It is solved by conjugate gradients, with `Q⁻¹` as the preconditioner.

use super::Fir;
use crate::cancel::checkpoint;
use crate::linalg::rows::{combine, inner};
use crate::linalg::{ComplexLanes, Cx, Matrices, vectorised};
use crate::stft::Fft;

/// More steps change the stems by under 0.1 dB.
const STEPS: usize = 12;

/// For each input, circular taps: those that look ahead are at the end.
type Taps = Vec<Vec<f32>>;

impl Fir {
    /// `weight` is `Q`, which must be positive definite in every bin.
    pub fn fit(response: &Matrices, weight: &Matrices, fft: &mut Fft, lookahead: usize) -> Self {
        let (inputs, inverse) = (response.size(), weight.inverse());
        let mut space = Space { before: lookahead.min(fft.size() / 2), fft };
        let mut taps = Vec::new();
        for output in 0..inputs {
            let entry = |input| {
                (0..space.fft.tiles())
                    .map(|tile| response.tile(tile)[output * inputs + input])
                    .collect()
            };
            let wanted: Vec<Vec<ComplexLanes>> = (0..inputs).map(entry).collect();
            let mut fitted = space.allowed(&wanted);
            let cut: Taps = wanted.iter().map(|spectrum| space.taps(spectrum, false)).collect();
            let mut residual = space.apply(&cut, weight);
            let (mut direction, mut last) = (Taps::new(), f32::INFINITY);
            for _ in 0..STEPS {
                let mut next = space.apply(&residual, &inverse);
                let size = dot(&residual, &next);
                add(&mut next, &direction, size / last);
                let image = space.apply(&next, weight);
                let length = size / dot(&next, &image);
                // It has converged as far as single precision goes.
                if !(length.is_finite() && length > 0.0) {
                    break;
                }
                add(&mut fitted, &next, length);
                add(&mut residual, &image, -length);
                (direction, last) = (next, size);
            }
            taps.extend(fitted);
        }
        Self::from_circular(taps, inputs, lookahead, 0.0)
    }
}

/// The filters whose taps run from `before` samples ahead to half the window behind.
struct Space<'a> {
    fft: &'a mut Fft,
    before: usize,
}

impl Space<'_> {
    /// The taps that are allowed, or those that are not.
    fn taps(&mut self, spectrum: &[ComplexLanes], allowed: bool) -> Vec<f32> {
        let size = self.fft.size();
        let (circular, mut taps) = (self.fft.inverse(spectrum), vec![0.0; size]);
        let ends = [0, size / 2, size - self.before, size];
        for part in (0..3).filter(|&part| (part != 1) == allowed) {
            let range = ends[part]..ends[part + 1];
            combine(&mut taps[range.clone()], &circular[range], |_, tap| tap * (1.0 / size as f32));
        }
        taps
    }

    fn allowed(&mut self, spectra: &[Vec<ComplexLanes>]) -> Taps {
        spectra.iter().map(|spectrum| self.taps(spectrum, true)).collect()
    }

    fn apply(&mut self, taps: &Taps, matrices: &Matrices) -> Taps {
        checkpoint();
        let spectrum = |taps: &Vec<f32>| {
            let mut spectrum = vec![ComplexLanes::ZERO; self.fft.tiles()];
            self.fft.input().copy_from_slice(taps);
            self.fft.forward(&mut spectrum);
            spectrum
        };
        let spectra: Vec<_> = taps.iter().map(spectrum).collect();
        self.allowed(&times(&spectra, matrices))
    }
}

/// A row vector in every bin, times that bin's matrix.
fn times(row: &[Vec<ComplexLanes>], matrices: &Matrices) -> Vec<Vec<ComplexLanes>> {
    let mut product = row.to_vec();
    vectorised!(simd => {
        for (column, tiles) in product.iter_mut().enumerate() {
            for (tile, out) in tiles.iter_mut().enumerate() {
                let mut sum = Cx::splat(simd, 0.0);
                for (entry, matrix_row) in row.iter().zip(matrices.tile(tile).chunks(row.len())) {
                    sum = sum.add_product(entry[tile].load(simd), matrix_row[column].load(simd));
                }
                *out = sum.into();
            }
        }
    });
    product
}

fn add(to: &mut Taps, other: &Taps, factor: f32) {
    to.iter_mut().zip(other).for_each(|(to, other)| combine(to, other, |a, b| a + factor * b));
}

fn dot(a: &Taps, b: &Taps) -> f32 {
    a.iter().zip(b).map(|(a, b)| inner(a, b)).sum()
}
