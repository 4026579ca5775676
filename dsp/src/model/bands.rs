//! The bands that the mask works in: single bins in the bass, and half a semitone above.

use std::ops::Range;

use crate::linalg::{ComplexLanes, LANES, Lanes, vectorised};

/// A band is one bin wider for each so many bins below it.
const BINS_PER_WIDTH: usize = 32;

/// Allocates only in `new`.
#[derive(Clone)]
pub struct Bands {
    ranges: Vec<Range<usize>>,
    /// In bins.
    pub widths: Vec<f32>,
    bins: Vec<f32>,
}

impl Bands {
    pub fn new(bins: usize) -> Self {
        let (mut ranges, mut start) = (Vec::new(), 0);
        while start < bins {
            let end = bins.min(start + (start / BINS_PER_WIDTH).max(1));
            ranges.push(start..end);
            start = end;
        }
        let widths = ranges.iter().map(|range| range.len() as f32).collect();
        Self { ranges, widths, bins: vec![0.0; bins.next_multiple_of(LANES)] }
    }

    pub fn count(&self) -> usize {
        self.ranges.len()
    }

    pub fn tiles(&self) -> usize {
        self.bins.len() / LANES
    }

    /// How many lie below a bin.
    pub fn below(&self, bin: usize) -> usize {
        self.ranges.partition_point(|range| range.end <= bin)
    }

    /// The mean power of each band's bins.
    pub fn measure(&mut self, spectrum: &[ComplexLanes], powers: &mut [f32]) {
        vectorised!(simd => for (power, tile) in self.bins.as_chunks_mut().0.iter_mut().zip(spectrum) {
            *power = Lanes::from(tile.load(simd).power()).0;
        });
        for ((power, range), width) in powers.iter_mut().zip(&self.ranges).zip(&self.widths) {
            *power = self.bins[range.clone()].iter().sum::<f32>() / width;
        }
    }

    /// Tiles in which each bin has its band's value.
    pub fn spread(&mut self, values: &[f32]) -> &[[f32; LANES]] {
        for (value, range) in values.iter().zip(&self.ranges) {
            self.bins[range.clone()].fill(*value);
        }
        self.bins.as_chunks().0
    }
}
