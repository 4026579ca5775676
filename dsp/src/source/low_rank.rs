//! ILRMA's model: each source's variances are a low-rank non-negative matrix (Kitamura and others
//! 2016).
//!
//! ```text
//! rₙ(f, t) = Σₖ tₙₖ(f) vₙₖ(t)         or, with the partitioning function z,
//! rₙ(f, t) = Σₖ zₙₖ tₖ(f) vₖ(t)
//! ```
//!
//! The contrast is `Σ p / r + log r`. The paper makes a pass over the data for each of `z`, `t` and
//! `v`. Here `v` and `z` in turn minimise one auxiliary function, so one pass serves all three.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::{Band, Shape, SourceModel, log_product};
use crate::linalg::{LANES, Lanes, transpose, vectorised};
use crate::nmf::{self, Fixed, SMALLEST_FACTOR, Sums};
use crate::stft::{Outputs, Weights};

pub struct LowRank {
    shape: Shape,
    bases: usize,
    /// Sources x bases, if the sources share their bases.
    partition: Option<Vec<f32>>,
    /// Tiles x sets x bases. There is a set for each source, or one that all share.
    spectra: Vec<Lanes>,
    /// Sets x blocks of sixteen frames x bases.
    activations: Vec<Lanes>,
    /// Each source's activations, after the partition: sources x blocks x bases.
    heard: Vec<Lanes>,
    /// The same, for broadcasting.
    fixed: Vec<Fixed>,
    /// For each band: sources x blocks x bases.
    sums: Vec<Vec<Sums>>,
}

impl LowRank {
    /// `levels` is each frame's mean power, as sources x padded frames. Starting from it makes the
    /// first iteration as good as one of IVA. With `partition`, `bases` is the total.
    pub fn new(shape: Shape, bases: usize, partition: bool, seed: u64, levels: &[f32]) -> Self {
        let mut rng = Pcg32::seed_from_u64(seed);
        let mut random = move || rng.random_range(0.1..1.0f32);
        let (sets, blocks) = (if partition { 1 } else { shape.sources }, shape.stride() / LANES);
        let spectra = (0..shape.tiles() * sets * bases)
            .map(|_| Lanes(std::array::from_fn(|_| 2.0 * random())))
            .collect();
        let activations = (0..sets * blocks * bases)
            .map(|i| {
                let (block, basis) = (i / bases % blocks, i % bases);
                let source = if partition { basis % shape.sources } else { i / bases / blocks };
                let levels = &levels[source * shape.stride() + block * LANES..];
                let scale = 2.0 * (shape.sources / sets) as f32 / bases as f32;
                Lanes(std::array::from_fn(|t| (scale * levels[t] * random()).max(SMALLEST_FACTOR)))
            })
            .collect();
        let share = |i: usize| if i % bases % shape.sources == i / bases { 1.0 } else { 0.1 };
        let mut model = Self {
            shape,
            bases,
            partition: partition.then(|| (0..shape.sources * bases).map(share).collect()),
            spectra,
            activations,
            heard: Vec::new(),
            fixed: (0..shape.sources).map(|_| Fixed::new(bases, shape.stride())).collect(),
            sums: vec![
                vec![Sums::default(); shape.sources * blocks * bases];
                shape.bands().count()
            ],
        };
        model.fix_activations();
        model
    }

    /// The length of one tile's bases.
    fn tile_len(&self) -> usize {
        self.spectra.len() / self.shape.tiles()
    }

    fn fix_activations(&mut self) {
        self.heard = match &self.partition {
            None => self.activations.clone(),
            Some(partition) => partition
                .chunks(self.bases)
                .flat_map(|shares| self.activations.iter().zip(shares.iter().cycle()))
                .map(|(v, z)| Lanes(v.0.map(|v| v * z)))
                .collect(),
        };
        let sources = self.heard.chunks(self.heard.len() / self.shape.sources);
        self.fixed.iter_mut().zip(sources).for_each(|(fixed, heard)| fixed.set(heard));
    }
}

/// Writes `1 / r` for one tile's bases, as sources x padded frames.
fn inverse_variances(fixed: &[Fixed], bases: usize, spectra: &[Lanes], inverse: &mut [Lanes]) {
    let rows = inverse.chunks_mut(inverse.len() / fixed.len());
    vectorised!(simd => {
        for ((fixed, spectra), row) in fixed.iter().zip(spectra.chunks(bases).cycle()).zip(rows) {
            fixed.inverse_model(simd, spectra, row);
        }
    })
}

/// Updates shared activations `v`, then the partition `z`, from sums of sources x blocks x bases.
fn update_partitioned(v: &mut [Lanes], z: &mut [f32], bases: usize, sums: &[Sums]) {
    let mut pooled = vec![Sums::default(); v.len()];
    for (sums, z) in sums.chunks(v.len()).zip(z.chunks(bases)) {
        for ((pooled, sums), &z) in pooled.iter_mut().zip(sums).zip(z.iter().cycle()) {
            pooled.add(sums, z);
        }
    }
    let before = v.to_vec();
    nmf::update(v, &pooled);
    for (sums, z) in sums.chunks(v.len()).zip(z.chunks_mut(bases)) {
        for (k, z) in z.iter_mut().enumerate() {
            let (mut above, mut below) = (0.0, f32::MIN_POSITIVE);
            for i in (k..v.len()).step_by(bases) {
                for t in 0..LANES {
                    above += sums[i].above.0[t] * before[i].0[t] * (before[i].0[t] / v[i].0[t]);
                    below += sums[i].below.0[t] * v[i].0[t];
                }
            }
            *z = (*z * (above / below).sqrt()).max(SMALLEST_FACTOR);
        }
    }
}

impl SourceModel for LowRank {
    fn bands(&mut self) -> Vec<Box<dyn Band + '_>> {
        let (shape, bases, tile_len) = (self.shape, self.bases, self.tile_len());
        let (heard, fixed) = (&self.heard[..], &self.fixed[..]);
        let parts = self.spectra.chunks_mut(shape.tiles_per_band() * tile_len).zip(&mut self.sums);
        let worker = |spectra, sums| Worker {
            shape,
            bases,
            tile_len,
            heard,
            fixed,
            spectra,
            sums,
            weighed: None,
            inverse: Vec::new(),
            powers: Vec::new(),
            fixed_spectra: Fixed::new(bases, LANES),
        };
        parts.map(|(spectra, sums)| Box::new(worker(spectra, &mut sums[..])) as _).collect()
    }

    fn conclude(&mut self) {
        let mut total = vec![Sums::default(); self.heard.len()];
        for band in &mut self.sums {
            total.iter_mut().zip(band).for_each(|(to, from)| to.add(&std::mem::take(from), 1.0));
        }
        match &mut self.partition {
            None => nmf::update(&mut self.activations, &total),
            Some(z) => update_partitioned(&mut self.activations, z, self.bases, &total),
        }
        self.fix_activations();
    }

    fn contrast<'a>(&self, outputs: &dyn Fn(usize) -> Outputs<'a>) -> f64 {
        let mut inverse = vec![Lanes::ZERO; self.shape.points()];
        let mut powers = inverse.clone();
        let mut sum = 0.0;
        for (tile, spectra) in self.spectra.chunks(self.tile_len()).enumerate() {
            inverse_variances(&self.fixed, self.bases, spectra, &mut inverse);
            outputs(tile).store_powers(&mut powers);
            for i in self.shape.real_points() {
                let inverse = &inverse[i].0[..self.shape.lanes_in(tile)];
                let fit: f32 = inverse.iter().zip(powers[i].0).map(|(w, p)| w * p).sum();
                sum += f64::from(fit) - log_product(inverse);
            }
        }
        sum
    }
}

struct Worker<'a> {
    shape: Shape,
    bases: usize,
    tile_len: usize,
    heard: &'a [Lanes],
    fixed: &'a [Fixed],
    spectra: &'a mut [Lanes],
    sums: &'a mut [Sums],
    /// The tile that `inverse` was last computed for.
    weighed: Option<usize>,
    inverse: Vec<Lanes>,
    powers: Vec<Lanes>,
    fixed_spectra: Fixed,
}

impl Worker<'_> {
    fn spectra_of(&self, tile: usize) -> std::ops::Range<usize> {
        let start = tile % self.shape.tiles_per_band() * self.tile_len;
        start..start + self.tile_len
    }

    fn update_spectra(&mut self, tile: usize) {
        let (shape, bases) = (self.shape, self.bases);
        let mut sums = vec![Sums::default(); self.tile_len];
        vectorised!(simd => {
            for (n, fixed) in self.fixed.iter().enumerate() {
                let row = n * shape.stride()..n * shape.stride() + shape.frames;
                let sums = &mut sums[n * bases % self.tile_len..][..bases];
                fixed.accumulate(simd, &self.powers[row.clone()], &self.inverse[row], sums);
            }
        });
        let range = self.spectra_of(tile);
        nmf::update(&mut self.spectra[range], &sums);
    }

    fn accumulate_activations(&mut self, tile: usize) {
        let (bases, bins) = (self.bases, self.shape.lanes_in(tile));
        let per_source = self.heard.len() / self.shape.sources;
        let spectra = self.spectra[self.spectra_of(tile)].chunks(bases).cycle();
        let activations = self.heard.chunks(per_source).zip(self.sums.chunks_mut(per_source));
        let sources = self.powers.chunks(self.shape.stride()).zip(spectra).zip(activations);
        let fixed = &mut self.fixed_spectra;
        vectorised!(simd => {
            let mut inverse = [Lanes::ZERO; LANES];
            for ((powers, spectra), (heard, sums)) in sources {
                fixed.set(spectra);
                let blocks = heard.chunks_exact(bases).zip(sums.chunks_exact_mut(bases));
                for (powers, (heard, sums)) in powers.as_chunks::<LANES>().0.iter().zip(blocks) {
                    fixed.inverse_model(simd, heard, &mut inverse);
                    fixed.accumulate(simd, &transpose(simd, powers)[..bins], &inverse, sums);
                }
            }
        })
    }
}

impl Band for Worker<'_> {
    fn weights(&mut self, tile: usize) -> Weights<'_> {
        if self.weighed.replace(tile) != Some(tile) {
            self.inverse.resize(self.shape.points(), Lanes::ZERO);
            let spectra = &self.spectra[self.spectra_of(tile)];
            inverse_variances(self.fixed, self.bases, spectra, &mut self.inverse);
        }
        Weights::PerBin(&self.inverse)
    }

    fn observe(&mut self, tile: usize, outputs: Outputs) {
        self.weights(tile);
        self.powers.resize(self.shape.points(), Lanes::ZERO);
        outputs.store_powers(&mut self.powers);
        self.update_spectra(tile);
        self.accumulate_activations(tile);
    }
}

#[cfg(test)]
mod tests;
