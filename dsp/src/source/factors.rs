//! Each source's variances as a low-rank non-negative matrix, for ILRMA and multichannel NMF.
//!
//! ```text
//! rₙ(f, t) = Σₖ tₙₖ(f) vₙₖ(t)         or, with the partitioning function z,
//! rₙ(f, t) = Σₖ zₙₖ tₖ(f) vₖ(t)
//! ```
//!
//! The papers make a pass over the data for each of `z`, `t` and `v`. Here `v` and `z` in turn
//! lower one auxiliary function, so one pass serves all three.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::Shape;
use crate::linalg::{LANES, Lanes, transpose, vectorised};
use crate::nmf::{Fixed, SMALLEST_FACTOR, Slopes, Step, Sums};

pub struct Factors {
    pub shape: Shape,
    pub bases: usize,
    /// Sources x bases, if the sources share their bases.
    partition: Option<Vec<f32>>,
    /// Tiles x sets x bases. There is a set for each source, or one that all share.
    pub(super) spectra: Vec<Lanes>,
    /// Sets x blocks of sixteen frames x bases.
    activations: Vec<Lanes>,
    /// Each source's activations, after the partition: sources x blocks x bases.
    pub(super) heard: Vec<Lanes>,
    /// The same, for broadcasting.
    fixed: Vec<Fixed>,
    /// For each band: sources x blocks x bases.
    sums: Vec<Vec<Sums>>,
}

impl Factors {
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
        let partition = partition.then(|| (0..shape.sources * bases).map(share).collect());
        Self::from_parts(shape, partition, spectra, activations)
    }

    /// Starts from `spectra`, as tiles x sources x bases, all sounding in every frame.
    pub fn from_spectra(shape: Shape, spectra: Vec<Lanes>) -> Self {
        let activations = spectra.len() / shape.tiles() * shape.stride() / LANES;
        Self::from_parts(shape, None, spectra, vec![Lanes::splat(1.0); activations])
    }

    fn from_parts(
        shape: Shape,
        partition: Option<Vec<f32>>,
        spectra: Vec<Lanes>,
        activations: Vec<Lanes>,
    ) -> Self {
        let sets = if partition.is_some() { 1 } else { shape.sources };
        let bases = spectra.len() / shape.tiles() / sets;
        let sums = vec![Sums::default(); shape.points() / LANES * bases];
        let mut factors = Self {
            shape,
            bases,
            partition,
            spectra,
            activations,
            heard: Vec::new(),
            fixed: (0..shape.sources).map(|_| Fixed::new(bases, shape.stride())).collect(),
            sums: vec![sums; shape.bands().count()],
        };
        factors.fix_activations();
        factors
    }

    /// Starts a pass: one independent part for each of [`Shape::bands`].
    pub fn bands(&mut self) -> Vec<FactorBand<'_>> {
        let (shape, bases, tile_len) = (self.shape, self.bases, self.tile_len());
        let (heard, fixed) = (&self.heard[..], &self.fixed[..]);
        let band = |spectra, sums| {
            let fixed_spectra = Fixed::new(bases, LANES);
            FactorBand { shape, bases, tile_len, heard, fixed, spectra, sums, fixed_spectra }
        };
        let parts = self.spectra.chunks_mut(shape.tiles_per_band() * tile_len).zip(&mut self.sums);
        parts.map(|(spectra, sums)| band(spectra, &mut sums[..])).collect()
    }

    /// Ends a pass in which every tile was added to the activations' sums.
    pub fn update_activations(&mut self, step: Step) {
        let mut total = vec![Sums::default(); self.heard.len()];
        for band in &mut self.sums {
            total.iter_mut().zip(band).for_each(|(to, from)| to.add(&std::mem::take(from), 1.0));
        }
        match &mut self.partition {
            None => step.update(&mut self.activations, &total),
            Some(z) => update_partitioned(&mut self.activations, z, self.bases, &total, step),
        }
        self.fix_activations();
    }

    /// Writes a tile's `r` or `1 / r`, as sources x padded frames.
    pub fn variances<const INVERSE: bool>(&self, tile: usize, out: &mut [Lanes]) {
        let spectra = &self.spectra[tile * self.tile_len()..][..self.tile_len()];
        variances::<INVERSE>(&self.fixed, self.bases, spectra, out);
    }

    /// What each basis adds to its source's mean variance, as tiles x sources x bases.
    pub fn mean_spectra(&self) -> Vec<Lanes> {
        let Shape { sources, frames, .. } = self.shape;
        let mean = |i: usize| {
            let blocks = self.heard[i / self.bases * self.heard.len() / sources..].iter();
            let levels = blocks.skip(i % self.bases).step_by(self.bases).flat_map(|block| block.0);
            levels.take(frames).sum::<f32>() / frames as f32
        };
        let means: Vec<f32> = (0..sources * self.bases).map(mean).collect();
        let tiles = self.spectra.chunks(self.tile_len());
        let pairs = tiles.flat_map(|tile| tile.iter().cycle().zip(&means));
        pairs.map(|(spectrum, mean)| Lanes(spectrum.0.map(|t| t * mean))).collect()
    }

    /// The length of one tile's bases.
    pub(super) fn tile_len(&self) -> usize {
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

fn variances<const INVERSE: bool>(
    fixed: &[Fixed],
    bases: usize,
    spectra: &[Lanes],
    out: &mut [Lanes],
) {
    let rows = out.chunks_mut(out.len() / fixed.len());
    vectorised!(simd => {
        for ((fixed, spectra), row) in fixed.iter().zip(spectra.chunks(bases).cycle()).zip(rows) {
            fixed.model::<_, INVERSE>(simd, spectra, row);
        }
    })
}

/// Updates shared activations `v`, then the partition `z`, from sums of sources x blocks x bases.
fn update_partitioned(v: &mut [Lanes], z: &mut [f32], bases: usize, sums: &[Sums], step: Step) {
    let mut pooled = vec![Sums::default(); v.len()];
    for (sums, z) in sums.chunks(v.len()).zip(z.chunks(bases)) {
        for ((pooled, sums), &z) in pooled.iter_mut().zip(sums).zip(z.iter().cycle()) {
            pooled.add(sums, z);
        }
    }
    let before = v.to_vec();
    step.update(v, &pooled);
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

/// The factors of a range of tiles, for one pass. All rows are sources x padded frames.
pub struct FactorBand<'a> {
    pub shape: Shape,
    bases: usize,
    tile_len: usize,
    heard: &'a [Lanes],
    fixed: &'a [Fixed],
    spectra: &'a mut [Lanes],
    sums: &'a mut [Sums],
    fixed_spectra: Fixed,
}

impl FactorBand<'_> {
    fn spectra_of(&self, tile: usize) -> Range<usize> {
        let start = tile % self.shape.tiles_per_band() * self.tile_len;
        start..start + self.tile_len
    }

    /// As [`Factors::variances`].
    pub fn variances<const INVERSE: bool>(&self, tile: usize, out: &mut [Lanes]) {
        variances::<INVERSE>(self.fixed, self.bases, &self.spectra[self.spectra_of(tile)], out);
    }

    /// `rows` are those of [`Fixed::accumulate`].
    pub fn update_spectra<const POWERS: bool>(
        &mut self,
        tile: usize,
        [first, second]: [&[Lanes]; 2],
        step: Step,
    ) {
        let (shape, bases) = (self.shape, self.bases);
        let mut sums = vec![Sums::default(); self.tile_len];
        vectorised!(simd => {
            for (n, fixed) in self.fixed.iter().enumerate() {
                let row = n * shape.stride()..n * shape.stride() + shape.frames;
                let sums = &mut sums[n * bases % self.tile_len..][..bases];
                fixed.accumulate::<_, POWERS>(simd, [&first[row.clone()], &second[row]], sums);
            }
        });
        let range = self.spectra_of(tile);
        step.update(&mut self.spectra[range], &sums);
    }

    /// Adds a tile to the activations' sums, for variances that are to fit `powers`.
    pub fn add_powers(&mut self, tile: usize, powers: &[Lanes]) {
        self.add::<true>(tile, powers, powers);
    }

    /// The same, for any cost.
    pub fn add_slopes(&mut self, tile: usize, slopes: &Slopes) {
        self.add::<false>(tile, &slopes.above, &slopes.below);
    }

    fn add<const POWERS: bool>(&mut self, tile: usize, first: &[Lanes], second: &[Lanes]) {
        let (bases, bins) = (self.bases, self.shape.lanes_in(tile));
        let (blocks, range) = (self.shape.stride() / LANES, self.spectra_of(tile));
        let (first, second) = (first.as_chunks::<LANES>().0, second.as_chunks::<LANES>().0);
        let spectra = self.spectra[range].chunks(bases).cycle().take(self.shape.sources);
        let fixed = &mut self.fixed_spectra;
        vectorised!(simd => {
            let mut below = [Lanes::ZERO; LANES];
            for (n, spectra) in spectra.enumerate() {
                fixed.set(spectra);
                for block in n * blocks..(n + 1) * blocks {
                    let own = block * bases..(block + 1) * bases;
                    if POWERS {
                        fixed.model::<_, true>(simd, &self.heard[own.clone()], &mut below);
                    } else {
                        below = transpose(simd, &second[block]);
                    }
                    let rows = [&transpose(simd, &first[block])[..bins], &below];
                    fixed.accumulate::<_, POWERS>(simd, rows, &mut self.sums[own]);
                }
            }
        })
    }
}
