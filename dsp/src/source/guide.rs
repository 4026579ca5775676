//! Variances that are given: those of stems that another window has already found.

use super::{Band, Shape, SourceModel};
use crate::linalg::rows::tile_of;
use crate::linalg::{LANES, Lanes};
use crate::stft::{Grid, Outputs, Weights};

/// The stems' errors are at least this share of all that sounds.
const DEEPEST: f32 = 1e-4;

pub struct Guide {
    shape: Shape,
    /// For each source, a row for each of the solver's frames.
    weights: Vec<Grid>,
    /// For the bins above those of the stems: sources x padded frames.
    broadband: Vec<f32>,
}

impl Guide {
    /// `powers` has a grid for each source, and `frames` picks the rows that the solver has.
    pub fn new(shape: Shape, powers: Vec<Grid>, frames: &[usize]) -> Self {
        let pick = |power: Grid| {
            let rows = frames.iter().filter_map(|&t| power.rows().nth(t.min(power.frames() - 1)));
            Grid { bins: power.bins, values: rows.collect::<Vec<_>>().concat() }
                .smoothed_over_bins(4)
        };
        let variances: Vec<Grid> = powers.into_iter().map(pick).collect();
        let total = variances
            .iter()
            .fold(Grid::zeros_like(&variances[0]), |sum, v| sum.with(v, |a, b| a + b));
        let floored =
            variances.into_iter().map(|v| v.with(&total, |v, total| v + DEEPEST * total + 1e-18));
        let (mut weights, mut broadband) = (Vec::new(), vec![0.0; shape.points()]);
        for (variances, broadband) in floored.zip(broadband.chunks_mut(shape.stride())) {
            for (weight, row) in broadband.iter_mut().zip(variances.rows()) {
                *weight = row.len() as f32 / row[row.len() / 2..].iter().sum::<f32>();
            }
            weights.push(variances.with(&total, |variance, _| variance.recip()));
        }
        Self { shape, weights, broadband }
    }
}

impl SourceModel for Guide {
    fn bands(&mut self) -> Vec<Box<dyn Band + '_>> {
        let guide = &*self;
        self.shape.bands().map(|_| Box::new(Worker { guide, weights: Vec::new() }) as _).collect()
    }

    fn conclude(&mut self) {}

    /// Only ever a start, whose cost is not reported.
    fn contrast<'a>(&self, _: &dyn Fn(usize) -> Outputs<'a>) -> f64 {
        f64::NAN
    }
}

struct Worker<'a> {
    guide: &'a Guide,
    weights: Vec<Lanes>,
}

impl Band for Worker<'_> {
    fn weights(&mut self, tile: usize) -> Weights<'_> {
        let Guide { shape, weights, broadband } = self.guide;
        if (tile + 1) * LANES > weights[0].bins {
            return Weights::PerFrame(broadband);
        }
        self.weights.resize(shape.points(), Lanes::ZERO);
        for (to, grid) in self.weights.chunks_mut(shape.stride()).zip(weights) {
            to.iter_mut().zip(grid.rows()).for_each(|(to, row)| *to = tile_of(row, tile));
        }
        Weights::PerBin(&self.weights)
    }

    fn observe(&mut self, _: usize, _: Outputs) {}
}
