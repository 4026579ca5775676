//! Projection back (Murata, Ikeda and Ziehe 2001): each source as every microphone hears it.

use crate::linalg::{ComplexLanes, LANES, Matrices, vectorised};

/// With `A = W⁻¹`, source n's image is `aₙ wₙ x`. The images sum to `x` whatever the scale of `W`.
pub struct Projection<'a> {
    pub demixing: &'a Matrices,
    pub mixing: Matrices,
}

impl<'a> Projection<'a> {
    pub fn new(demixing: &'a Matrices) -> Self {
        Self { demixing, mixing: demixing.inverse() }
    }

    /// The matrices `aₙ wₙ` for `bins` bins. Above those of `W`, source n is left as microphone n.
    pub fn image(&self, source: usize, bins: usize) -> Matrices {
        let size = self.demixing.size();
        let mut image = Matrices::identity(size, bins);
        let learned = self.demixing.bins().div_ceil(LANES);
        vectorised!(simd => {
            for (tile, out) in image.entries_mut().chunks_mut(size * size).enumerate() {
                for (index, entry) in out.iter_mut().enumerate() {
                    let (row, column) = (index / size, index % size);
                    if tile < learned {
                        let a = self.mixing.tile(tile)[row * size + source].load(simd);
                        let w = self.demixing.tile(tile)[source * size + column].load(simd);
                        *entry = (a * w).into();
                    } else if row != source {
                        *entry = ComplexLanes::ZERO;
                    }
                }
            }
        });
        image
    }
}
