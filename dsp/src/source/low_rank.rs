//! ILRMA's model (Kitamura and others 2016): each output's variances `r` are low-rank [`Factors`].
//!
//! The contrast is `Σ p / r + log r`.

use super::{Band, FactorBand, Factors, SourceModel, misfit};
use crate::linalg::Lanes;
use crate::nmf::Step;
use crate::stft::{Outputs, Weights};

pub struct LowRank(pub Factors);

impl SourceModel for LowRank {
    fn bands(&mut self) -> Vec<Box<dyn Band + '_>> {
        let worker =
            |factors| Worker { factors, weighed: None, inverse: Vec::new(), powers: Vec::new() };
        self.0.bands().into_iter().map(|factors| Box::new(worker(factors)) as _).collect()
    }

    fn factors(&self) -> Option<&Factors> {
        Some(&self.0)
    }

    fn conclude(&mut self) {
        self.0.update_activations(Step::Minimise);
    }

    fn contrast<'a>(&self, outputs: &dyn Fn(usize) -> Outputs<'a>) -> f64 {
        let shape = self.0.shape;
        let [mut inverse, mut powers] = [(); 2].map(|()| vec![Lanes::ZERO; shape.points()]);
        let in_tile = |tile| {
            self.0.variances::<true>(tile, &mut inverse);
            outputs(tile).store_powers(&mut powers);
            misfit(shape, tile, &inverse, &powers)
        };
        (0..shape.tiles()).map(in_tile).sum()
    }
}

struct Worker<'a> {
    factors: FactorBand<'a>,
    /// The tile that `inverse` was last computed for.
    weighed: Option<usize>,
    inverse: Vec<Lanes>,
    powers: Vec<Lanes>,
}

impl Band for Worker<'_> {
    fn weights(&mut self, tile: usize) -> Weights<'_> {
        if self.weighed.replace(tile) != Some(tile) {
            self.inverse.resize(self.factors.shape.points(), Lanes::ZERO);
            self.factors.variances::<true>(tile, &mut self.inverse);
        }
        Weights::PerBin(&self.inverse)
    }

    fn observe(&mut self, tile: usize, outputs: Outputs) {
        self.weights(tile);
        self.powers.resize(self.inverse.len(), Lanes::ZERO);
        outputs.store_powers(&mut self.powers);
        self.factors.update_spectra::<true>(tile, [&self.powers, &self.inverse], Step::Minimise);
        self.factors.add_powers(tile, &self.powers);
    }
}

#[cfg(test)]
mod tests;
