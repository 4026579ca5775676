//! FastMNMF2's model (Sekiguchi and others 2020): one matrix in each bin makes every source's
//! covariance diagonal, so each output's variance is a sum over the sources' low-rank [`Factors`].
//!
//! ```text
//! yₘ(f, t) = Σₙ gₙₘ rₙ(f, t)
//! ```
//!
//! The contrast is `Σ p / y + log y`. Unlike the paper, `g` and the activations move together, from
//! one pass. Each takes half of an equalising step, so that the cost still cannot rise.

use fearless_simd::prelude::*;

use super::{Band, FactorBand, Factors, Shape, SourceModel, misfit};
use crate::linalg::{Lanes, Load, vectorised};
use crate::nmf::{Slopes, Step, Sums};
use crate::stft::{Outputs, Weights};

pub struct Diagonal {
    pub factors: Factors,
    /// `g`, as sources x outputs, the same in every lane.
    pub gains: Vec<Lanes>,
    /// For each band: the sums of `g`'s rule.
    sums: Vec<Vec<Sums>>,
}

impl Diagonal {
    /// `gains` is sources x outputs.
    pub fn new(factors: Factors, gains: &[f32]) -> Self {
        let sums = vec![vec![Sums::default(); gains.len()]; factors.shape.bands().count()];
        Self { factors, gains: gains.iter().copied().map(Lanes::splat).collect(), sums }
    }
}

impl SourceModel for Diagonal {
    fn bands(&mut self) -> Vec<Box<dyn Band + '_>> {
        let gains = &self.gains[..];
        let parts = self.factors.bands().into_iter().zip(&mut self.sums);
        let worker = |factors, sums| Worker { factors, gains, sums, weighed: None, rows: None };
        parts.map(|(factors, sums)| Box::new(worker(factors, &mut sums[..])) as _).collect()
    }

    fn conclude(&mut self) {
        self.factors.update_activations(Step::Minimise);
        let mut total = vec![Sums::default(); self.gains.len()];
        for band in &mut self.sums {
            for (to, Sums { above, below }) in total.iter_mut().zip(band) {
                let [above, below] = [above, below].map(|x| Lanes::splat(std::mem::take(x).sum()));
                to.add(&Sums { above, below }, 1.0);
            }
        }
        Step::Minimise.update(&mut self.gains, &total);
    }

    fn contrast<'a>(&self, outputs: &dyn Fn(usize) -> Outputs<'a>) -> f64 {
        let mut rows = Rows::new(self.factors.shape, &self.gains);
        let in_tile = |tile| {
            self.factors.variances::<false>(tile, &mut rows.variances);
            rows.mix(&self.gains);
            outputs(tile).store_powers(&mut rows.powers);
            misfit(rows.outputs, tile, &rows.inverse, &rows.powers)
        };
        (0..self.factors.shape.tiles()).map(in_tile).sum()
    }
}

/// One tile's numbers.
struct Rows {
    outputs: Shape,
    /// Sources x padded frames.
    variances: Vec<Lanes>,
    slopes: Slopes,
    /// Outputs x padded frames.
    inverse: Vec<Lanes>,
    powers: Vec<Lanes>,
}

impl Rows {
    fn new(shape: Shape, gains: &[Lanes]) -> Self {
        let outputs = Shape { sources: gains.len() / shape.sources, ..shape };
        let [variances, inverse, powers] =
            [shape, outputs, outputs].map(|shape| vec![Lanes::ZERO; shape.points()]);
        Self { outputs, variances, slopes: Slopes::new(shape.points()), inverse, powers }
    }

    /// From `r` to `1 / y`.
    fn mix(&mut self, gains: &[Lanes]) {
        let (stride, outputs) = (self.outputs.stride(), self.outputs.sources);
        let last = gains.len() / outputs - 1;
        vectorised!(simd => {
            for (m, sums) in self.inverse.chunks_exact_mut(stride).enumerate() {
                for (n, variances) in self.variances.chunks_exact(stride).enumerate() {
                    let gain = gains[n * outputs + m].load(simd);
                    for (to, variance) in sums.iter_mut().zip(variances) {
                        let before = if n == 0 { 0.0.load(simd) } else { to.load(simd) };
                        let sum = gain.mul_add(variance.load(simd), before);
                        *to = if n == last { sum.recip() } else { sum }.into();
                    }
                }
            }
        })
    }

    /// Finds `Σₘ gₙₘ pₘ / yₘ²` and `Σₘ gₙₘ / yₘ`, and adds the tile to the sums for `g`, if given.
    fn find_slopes(&mut self, gains: &[Lanes], tile: usize, mut sums: Option<&mut [Sums]>) {
        let Shape { sources: outputs, frames, .. } = self.outputs;
        let (stride, bins) = (self.outputs.stride(), self.outputs.lanes_in(tile));
        vectorised!(simd => {
            for (i, gain) in gains.iter().enumerate() {
                let (m, gain, zero) = (i % outputs, gain.load(simd), 0.0.load(simd));
                let [own, heard] = [i / outputs, m].map(|row| row * stride..row * stride + frames);
                let slopes = &mut self.slopes;
                let slopes = slopes.above[own.clone()].iter_mut().zip(&mut slopes.below[own.clone()]);
                let heard = self.powers[heard.clone()].iter().zip(&self.inverse[heard]);
                let mut total = [zero; 2];
                for (((above, below), (p, inverse)), r) in slopes.zip(heard).zip(&self.variances[own]) {
                    let (inverse, r) = (inverse.load(simd), r.load(simd));
                    let excess = p.load(simd) * inverse * inverse;
                    let before = if m == 0 { [zero; 2] } else { [above.load(simd), below.load(simd)] };
                    *above = gain.mul_add(excess, before[0]).into();
                    *below = gain.mul_add(inverse, before[1]).into();
                    total = [r.mul_add(excess, total[0]), r.mul_add(inverse, total[1])];
                }
                if let Some(sums) = &mut sums {
                    let mut new = Sums { above: total[0].into(), below: total[1].into() };
                    new.above.0[bins..].fill(0.0);
                    new.below.0[bins..].fill(0.0);
                    sums[i].add(&new, 1.0);
                }
            }
        })
    }
}

struct Worker<'a> {
    factors: FactorBand<'a>,
    gains: &'a [Lanes],
    sums: &'a mut [Sums],
    /// The tile that `rows` was last mixed for.
    weighed: Option<usize>,
    /// Made on the thread that uses them.
    rows: Option<Rows>,
}

impl Band for Worker<'_> {
    fn weights(&mut self, tile: usize) -> Weights<'_> {
        let rows = self.rows.get_or_insert_with(|| Rows::new(self.factors.shape, self.gains));
        if self.weighed.replace(tile) != Some(tile) {
            self.factors.variances::<false>(tile, &mut rows.variances);
            rows.mix(self.gains);
        }
        Weights::PerBin(&rows.inverse)
    }

    fn observe(&mut self, tile: usize, outputs: Outputs) {
        self.weights(tile);
        let Some(rows) = &mut self.rows else { return };
        outputs.store_powers(&mut rows.powers);
        rows.find_slopes(self.gains, tile, None);
        let slopes = [&rows.slopes.above[..], &rows.slopes.below];
        self.factors.update_spectra::<false>(tile, slopes, Step::Equalise);
        self.factors.variances::<false>(tile, &mut rows.variances);
        rows.mix(self.gains);
        rows.find_slopes(self.gains, tile, Some(self.sums));
        self.factors.add_slopes(tile, &rows.slopes);
    }
}
