//! The modes of the paths whose sources move.
//!
//! The filters and the modes are fitted with the gains and the poses held, and then those with the
//! filters held, in turn. From poses that only swing at different rates, that finds the principal
//! components of a path's changes.

use nalgebra::SMatrix;

use super::filters::Tile;
use super::normal::Normal;
use super::regression::{Filter, STEP, lingering, weigh};
use crate::analysis::Take;
use crate::cancel::checkpoint;
use crate::linalg::rows::{quantile, weighted_quantile};
use crate::linalg::{ComplexLanes, Lanes, Load, in_parallel, vectorised};
use crate::model::{Debleed, Evidence, Gain, MODE_TAPS, MODES, Path, Place, Pose};

/// Above 4 kHz a few centimetres are half a wave, and no few modes describe that.
pub const TILES: usize = 20;
const ROUNDS: usize = 7;
/// Only a track's strongest paths are worth it.
const MOST_PATHS: usize = 3;
/// A source that is loud for less than this shows too few poses. Modes would only learn its strokes.
const LEAST_SECONDS: f32 = 3.0;
/// Where fixed filters leave less than this of the bleed, nothing moves.
const STILL: f32 = 0.005;
/// Unless the gain is this far from one for a twelfth of the bleed.
const KEPT_GAIN: f32 = 0.1;
/// A gain that swings by this much is unsteady. That matters only between tracks that swing by less
/// than this, where a reference holds enough of the track's own sound to colour it.
const UNSTEADY: f32 = 1.7;
const CROWDED_DB: f32 = 20.5;
/// The slowest of the first poses turns this far in a step.
const SLOWEST_RADIANS: f32 = 0.017;

pub fn fit(take: &Take, model: &mut Debleed, tiles: &[Tile]) {
    let powers: Vec<Vec<Vec<Lanes>>> =
        in_parallel(tiles, |tile| tile.references.iter().map(|y| lingering(y)).collect());
    let fitted =
        in_parallel(0..model.tracks.len(), |index| fit_track(take, model, index, tiles, &powers));
    let numbers = Vec::from_iter(model.tracks.iter().map(|track| track.track));
    for (track, fitted) in model.tracks.iter_mut().zip(fitted) {
        track.is_still = fitted.is_none();
        for Moving { place, fixed, modes, gains, .. } in fitted.into_iter().flatten() {
            let (path, fixed) =
                (&mut track.paths[place], fixed.into_iter().flat_map(|filter| filter.taps));
            path.filters[model.stages - 1].iter_mut().zip(fixed).for_each(|(to, tap)| *to = tap);
            path.is_unsteady = quantile(&gains, 0.9) > UNSTEADY * quantile(&gains, 0.1)
                && take.swing_db(track.track, numbers[path.from]) < CROWDED_DB;
            path.modes = modes.into_iter().flatten().flat_map(|filter| filter.taps).collect();
        }
    }
}

/// One path, while it is fitted.
struct Moving {
    /// Among the track's paths.
    place: usize,
    /// For each tile.
    fixed: Vec<Filter>,
    modes: Vec<[Filter; MODES]>,
    /// For each step.
    gains: Vec<f32>,
    poses: Vec<Place>,
}

/// One track's errors and their weights, as tiles x steps, and one path's predictions, as steps x tiles.
struct Work {
    errors: Vec<Vec<ComplexLanes>>,
    weights: Vec<Vec<Lanes>>,
    steady: Vec<ComplexLanes>,
    moved: Vec<[ComplexLanes; MODES]>,
}

/// `None` if the track is still.
fn fit_track(
    take: &Take,
    model: &Debleed,
    index: usize,
    tiles: &[Tile],
    powers: &[Vec<Vec<Lanes>>],
) -> Option<Vec<Moving>> {
    let (track, steps) = (&model.tracks[index], take.frames().div_ceil(STEP));
    let paths = track.cancelled().iter().enumerate().take(MOST_PATHS);
    let paths = paths
        .filter(|(_, path)| take.sounding_seconds(model.tracks[path.from].track) > LEAST_SECONDS);
    let swing = |t: usize| {
        Place::from_fn(|j, _| {
            1.4 * (t as f32 * SLOWEST_RADIANS * (1.0 + 0.618 * j as f32) + j as f32).sin()
        })
    };
    let start = |(place, path): (usize, &Path)| Moving {
        place,
        fixed: tiles.iter().map(|tile| tile.filters[index][place].clone()).collect(),
        modes: no_modes(path, tiles.len()),
        gains: vec![1.0; steps],
        poses: (0..steps).map(swing).collect(),
    };
    let mut moving: Vec<Moving> = paths.map(start).collect();
    if moving.is_empty() || tiles.is_empty() {
        return Some(Vec::new());
    }
    let mut work = Work {
        errors: tiles.iter().map(|tile| tile.errors[index].clone()).collect(),
        weights: vec![vec![Lanes::ZERO; steps]; tiles.len()],
        steady: vec![ComplexLanes::ZERO; steps * tiles.len()],
        moved: vec![[ComplexLanes::ZERO; MODES]; steps * tiles.len()],
    };
    for round in 0..ROUNDS {
        for ((weights, error), powers) in work.weights.iter_mut().zip(&work.errors).zip(powers) {
            weigh(weights, error, track, powers, take.open(track.track));
        }
        if round == 0
            && work.left_share(take, track.track) < STILL
            && moving
                .iter()
                .all(|moving| moving.keeps_its_gain(&mut work, tiles, &track.paths[moving.place]))
        {
            return None;
        }
        for moving in &mut moving {
            let (path, is_last) = (&track.paths[moving.place], round + 1 == ROUNDS);
            moving.fit_filters(&mut work, tiles, path, round > 0 && round % 2 == 0, !is_last);
            if !is_last {
                moving.follow(&mut work, path, round == 0);
            }
        }
    }
    Some(moving)
}

fn no_modes(path: &Path, tiles: usize) -> Vec<[Filter; MODES]> {
    vec![std::array::from_fn(|_| Filter::new(MODE_TAPS, 0.3 * path.balance)); tiles]
}

impl Work {
    /// The error's energy over the track's, in the points that count.
    fn left_share(&self, take: &Take, track: usize) -> f32 {
        vectorised!(simd => {
            let mut sums = [1e-20.load(simd); 2];
            for (tile, (errors, weights)) in self.errors.iter().zip(&self.weights).enumerate() {
                let dry = take.spectra.tile(tile)[track..].iter().step_by(STEP * take.tracks());
                for ((error, weight), dry) in errors.iter().zip(weights).zip(dry) {
                    let (power, weight) = (error.load(simd).power(), weight.load(simd));
                    sums[0] += power * weight;
                    sums[1] += dry.load(simd).power() * weight;
                }
            }
            Lanes::from(sums[0]).sum() / Lanes::from(sums[1]).sum()
        })
    }
}

impl Moving {
    /// A filter can fit one half of a take exactly, and miss that a knob was turned in the other.
    fn keeps_its_gain(&self, work: &mut Work, tiles: &[Tile], path: &Path) -> bool {
        let Work { errors, weights, steady, .. } = work;
        for (index, (tile, fixed)) in tiles.iter().zip(&self.fixed).enumerate() {
            fixed.predict(
                steady[index..].iter_mut().step_by(tiles.len()),
                &tile.references[path.from],
                path,
            );
        }
        let (mut gain, mut changes) = (Gain::default(), Vec::new());
        vectorised!(simd => for (t, steady) in steady.chunks(tiles.len()).enumerate() {
            gain.advance(simd, steady.iter().zip(&*errors).zip(&*weights).map(|((b, e), w)| (b, &e[t], &w[t])), 1.0);
            let mut energy = 0.0.load(simd);
            for prediction in steady {
                energy += prediction.load(simd).power();
            }
            changes.push(((gain.mean - 1.0).abs(), gain.mean.max(1.0).powi(2) * Lanes::from(energy).sum()));
        });
        weighted_quantile(&mut changes, 0.92).is_some_and(|change| change < KEPT_GAIN)
    }

    fn fit_filters(
        &mut self,
        work: &mut Work,
        tiles: &[Tile],
        path: &Path,
        with_fixed: bool,
        predicts: bool,
    ) {
        let (mut long, mut short) = (Normal::new(self.fixed[0].taps.len()), Normal::new(MODE_TAPS));
        let scales: [Vec<f32>; MODES] =
            std::array::from_fn(|j| self.poses.iter().map(|pose| pose[j]).collect());
        for (index, tile) in tiles.iter().enumerate() {
            checkpoint();
            let (reference, error, weights) =
                (&tile.references[path.from], &mut work.errors[index], &work.weights[index]);
            if with_fixed {
                self.fixed[index].improve(
                    &mut long,
                    error,
                    weights,
                    Some(&self.gains),
                    reference,
                    path,
                );
            }
            for (mode, scales) in self.modes[index].iter_mut().zip(&scales) {
                mode.improve(&mut short, error, weights, Some(scales), reference, path);
            }
            if predicts {
                self.fixed[index].predict(
                    work.steady[index..].iter_mut().step_by(tiles.len()),
                    reference,
                    path,
                );
                for (j, mode) in self.modes[index].iter().enumerate() {
                    mode.predict(
                        work.moved[index..].iter_mut().step_by(tiles.len()).map(|all| &mut all[j]),
                        reference,
                        path,
                    );
                }
            }
        }
    }

    /// Finds the gains and the poses as the renderer will. The first poses are only a start, from
    /// which the modes are fitted anew.
    fn follow(&mut self, work: &mut Work, path: &Path, is_first: bool) {
        let Work { errors, weights, steady, moved } = work;
        let (mut gain, mut pose, tiles) = (Gain::default(), Pose::default(), errors.len());
        vectorised!(simd => for (t, (steady, moved)) in steady.chunks(tiles).zip(moved.chunks(tiles)).enumerate() {
            gain.advance(simd, steady.iter().zip(&*errors).zip(&*weights).map(|((b, e), w)| (b, &e[t], &w[t])), self.gains[t]);
            for (error, b) in errors.iter_mut().zip(steady) {
                error[t] = error[t].load(simd).add_scaled(b.load(simd), (self.gains[t] - gain.mean).load(simd)).into();
            }
            let each = moved.iter().zip(&*errors).zip(&*weights);
            pose.advance(STEP, &Evidence::of(simd, each.map(|((b, e), w)| (b, &e[t], &w[t]))), &self.poses[t]);
            let step = if is_first { self.poses[t] } else { self.poses[t] - pose.mean };
            for (error, moved) in errors.iter_mut().zip(moved) {
                Pose::shift(simd, &mut error[t], moved, &step);
            }
            (self.gains[t], self.poses[t]) = (gain.mean, pose.mean);
        });
        if is_first {
            whiten(&mut self.poses);
            self.modes = no_modes(path, tiles);
        }
    }
}

/// Makes the numbers uncorrelated, with a variance of one, so that each mode can be fitted alone.
fn whiten(poses: &mut [Place]) {
    let sum: SMatrix<f32, MODES, MODES> = poses.iter().map(|pose| pose * pose.transpose()).sum();
    let covariance = sum / poses.len() as f32;
    let loaded = covariance + SMatrix::identity() * (1e-4 * covariance.trace() + 1e-20);
    if let Some(factor) = loaded.cholesky() {
        poses.iter_mut().for_each(|pose| _ = factor.l_dirty().solve_lower_triangular_mut(pose));
    }
}
