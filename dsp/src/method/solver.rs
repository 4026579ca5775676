//! The one loop that every method runs, for files and live.

use std::ops::Range;

use rayon::prelude::*;

use crate::cancel::checkpoint;
use crate::linalg::{ComplexLanes, LANES, Lanes, Matrices, without_denormals};
use crate::source::{Band, Shape, SourceModel};
use crate::spatial::Update;
use crate::stft::{Outputs, Spectra, TileSpectra, Weights};

pub struct Solver<'a> {
    spectra: &'a Spectra,
    /// Tiles x channels.
    noise: Vec<Lanes>,
    pub demixing: Matrices,
}

impl<'a> Solver<'a> {
    /// Starts from `demixing`. The spectra must have a frame.
    pub fn new(spectra: &'a Spectra, demixing: Matrices) -> Self {
        Self { spectra, noise: spectra.noise(), demixing }
    }

    pub fn shape(&self) -> Shape {
        Shape::of(self.spectra)
    }

    pub fn outputs(&self, tile: usize) -> Outputs<'_> {
        let spectra = tile_spectra(self.spectra, &self.noise, tile);
        Outputs { spectra, demixing: self.demixing.tile(tile) }
    }

    /// The outputs' covariance in every bin.
    pub fn covariance(&self) -> Matrices {
        let Shape { sources, bins, .. } = self.shape();
        let even = vec![1.0; self.shape().points()];
        let mut copies = vec![ComplexLanes::ZERO; sources.pow(3)];
        let mut covariance = Matrices::identity(sources, bins);
        for (tile, out) in covariance.entries_mut().chunks_mut(sources * sources).enumerate() {
            self.outputs(tile).covariances(Weights::PerFrame(&even), &mut copies);
            out.copy_from_slice(&copies[..out.len()]);
        }
        covariance
    }

    /// Gives every output a mean power of one in every bin, which is where the models start.
    pub fn equalise(&mut self) {
        let (sources, covariance) = (self.shape().sources, self.covariance());
        for (index, row) in self.demixing.entries_mut().chunks_mut(sources).enumerate() {
            let power = covariance.tile(index / sources)[index % sources * (sources + 1)].re;
            let scale = power.0.map(|p| if p.is_normal() { p.sqrt().recip() } else { 1.0 });
            for part in row.iter_mut().flat_map(|entry| [&mut entry.re, &mut entry.im]) {
                (0..LANES).for_each(|lane| part.0[lane] *= scale[lane]);
            }
        }
    }

    /// Fits the model to the outputs as they are.
    pub fn observe(&mut self, model: &mut dyn SourceModel) {
        self.pass(model, None);
    }

    /// One iteration. The model must have observed the present outputs, and will have again.
    pub fn iterate(&mut self, model: &mut dyn SourceModel, update: Update) {
        self.pass(model, Some(update));
    }

    /// One iteration for a real matrix that all bins share, as they must at the start.
    pub fn iterate_tied(&mut self, model: &mut dyn SourceModel, update: Update) {
        let shape = self.shape();
        let mut covariances = vec![ComplexLanes::ZERO; shape.sources.pow(3)];
        let mut sums = vec![0.0; covariances.len()];
        for (mut band, tiles) in model.bands().into_iter().zip(shape.bands()) {
            for tile in tiles {
                self.outputs(tile).covariances(band.weights(tile), &mut covariances);
                for (sum, entry) in sums.iter_mut().zip(&covariances) {
                    *sum += entry.re.0[..shape.lanes_in(tile)]
                        .iter()
                        .map(|&x| f64::from(x))
                        .sum::<f64>();
                }
            }
        }
        for (entry, sum) in covariances.iter_mut().zip(sums) {
            *entry = ComplexLanes {
                re: Lanes::splat((sum / shape.bins as f64) as f32),
                im: Lanes::ZERO,
            };
        }
        let mut shared = self.demixing.tile(0).to_vec();
        update.apply(shape.sources, &covariances, &mut shared);
        self.demixing
            .entries_mut()
            .chunks_mut(shared.len())
            .for_each(|tile| tile.copy_from_slice(&shared));
        self.observe(model);
    }

    /// The negative log-likelihood per bin and frame, up to a constant.
    pub fn cost(&self, model: &dyn SourceModel) -> f64 {
        let Shape { bins, frames, .. } = self.shape();
        let contrast = model.contrast(&|tile| self.outputs(tile));
        (contrast / frames as f64 - self.demixing.log_det_powers().iter().sum::<f64>())
            / bins as f64
    }

    /// Reads each tile from memory once: it is weighed, updated and observed while in the cache.
    fn pass(&mut self, model: &mut dyn SourceModel, update: Option<Update>) {
        let shape = self.shape();
        let (spectra, noise, entries) = (self.spectra, &self.noise, shape.sources.pow(2));
        type Job<'a> = ((Box<dyn Band + 'a>, Range<usize>), &'a mut [ComplexLanes]);
        let run = |((mut band, tiles), matrices): Job| {
            let mut covariances = vec![ComplexLanes::ZERO; shape.sources * entries];
            without_denormals(|| {
                for (tile, demixing) in tiles.zip(matrices.chunks_mut(entries)) {
                    let spectra = tile_spectra(spectra, noise, tile);
                    if let Some(update) = update {
                        let outputs = Outputs { spectra, demixing };
                        outputs.covariances(band.weights(tile), &mut covariances);
                        update.apply(shape.sources, &covariances, demixing);
                    }
                    band.observe(tile, Outputs { spectra, demixing });
                }
            })
        };
        let matrices = self.demixing.entries_mut().chunks_mut(shape.tiles_per_band() * entries);
        let jobs: Vec<Job> = model.bands().into_iter().zip(shape.bands()).zip(matrices).collect();
        jobs.into_par_iter().for_each(run);
        model.conclude();
    }
}

fn tile_spectra<'a>(spectra: &'a Spectra, noise: &'a [Lanes], tile: usize) -> TileSpectra<'a> {
    checkpoint();
    let channels = spectra.channels();
    TileSpectra { frames: spectra.tile(tile), noise: &noise[tile * channels..][..channels] }
}
