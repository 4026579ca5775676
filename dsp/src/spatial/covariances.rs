//! Where each source is heard from: a full-rank spatial covariance in every bin.

use realfft::num_complex::Complex64;

use crate::linalg::hermitian::{entry, pack, trace};
use crate::linalg::{LANES, Lanes};

/// Every source is taken to have this share of its power in each channel on its own. No sum of
/// such covariances is too ill-conditioned to invert in single precision.
pub(super) const LOADING: f32 = 3e-5;

/// Holds `H`. The model's covariances are `R = H + ε tr(H) I`.
#[derive(Clone, Debug, PartialEq)]
pub struct Covariances {
    pub channels: usize,
    pub sources: usize,
    pub bins: usize,
    /// Tiles x sources x packed matrices.
    pub entries: Vec<Lanes>,
}

impl Covariances {
    /// `entry` takes a bin, a source, a row and a column. Padding repeats the last bin.
    pub fn from_fn(
        channels: usize,
        sources: usize,
        bins: usize,
        entry: impl Fn(usize, usize, usize, usize) -> Complex64,
    ) -> Self {
        let mut entries = vec![Lanes::ZERO; bins.div_ceil(LANES) * sources * channels * channels];
        for (index, matrix) in entries.chunks_mut(channels * channels).enumerate() {
            for lane in 0..LANES {
                let bin = (index / sources * LANES + lane).min(bins - 1);
                pack(matrix, channels, lane, |i, j| entry(bin, index % sources, i, j));
            }
        }
        Self { channels, sources, bins, entries }
    }

    pub fn tile_len(&self) -> usize {
        self.sources * self.channels * self.channels
    }

    pub fn tile(&self, tile: usize) -> &[Lanes] {
        &self.entries[tile * self.tile_len()..][..self.tile_len()]
    }

    pub fn get(&self, bin: usize, source: usize, row: usize, column: usize) -> Complex64 {
        let matrix = &self.tile(bin / LANES)[source * self.channels * self.channels..];
        entry(matrix, self.channels, bin % LANES, row, column)
    }

    /// Gives every matrix a trace of one. Returns what they had, as tiles x sources.
    pub fn normalise(&mut self) -> Vec<Lanes> {
        let size = self.channels;
        let normalise = |matrix: &mut [Lanes]| {
            let trace = trace(matrix, size);
            for entry in matrix {
                entry.0.iter_mut().zip(trace.0).for_each(|(entry, trace)| *entry /= trace);
            }
            trace
        };
        self.entries.chunks_mut(size * size).map(normalise).collect()
    }

    /// Gives every source the same trace: `levels`, which has a number for each bin of each tile.
    pub fn set_levels(&mut self, levels: &[Lanes]) {
        self.normalise();
        let tile_len = self.tile_len();
        for (tile, level) in self.entries.chunks_mut(tile_len).zip(levels) {
            for entry in tile {
                entry.0.iter_mut().zip(level.0).for_each(|(entry, level)| *entry *= level);
            }
        }
    }

    /// Each with `share` of both its neighbours added, and a trace of one.
    pub fn smoothed(&self, share: f64) -> Self {
        let mut smooth = Self::from_fn(self.channels, self.sources, self.bins, |bin, n, i, j| {
            let around = [bin.saturating_sub(1), (bin + 1).min(self.bins - 1)];
            around
                .iter()
                .fold(self.get(bin, n, i, j), |sum, &near| sum + self.get(near, n, i, j) * share)
        });
        smooth.normalise();
        smooth
    }

    /// `M + ε tr(M) I` for each of a run of packed matrices.
    pub fn loaded(matrices: &[Lanes], size: usize) -> Vec<Lanes> {
        let mut loaded = matrices.to_vec();
        for matrix in loaded.chunks_mut(size * size) {
            let trace = trace(matrix, size);
            for entry in matrix.iter_mut().step_by(size + 1) {
                entry.0.iter_mut().zip(trace.0).for_each(|(x, trace)| *x += LOADING * trace);
            }
        }
        loaded
    }
}
