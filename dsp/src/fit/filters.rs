//! The filters that cancel each track's bleed, fitted one tile at a time.
//!
//! A track `x` is regressed on the recent frames of each other source's reference `y`:
//!
//! ```text
//! a = argmin Σₜ φₜ |xₜ − Σₗ aₗ yₜ₋ₗ|² + Σₗ |aₗ|² / pₗ
//! ```
//!
//! `φ` is the inverse of the track's own power, and zero wherever its owner is the louder, so that
//! its own sound is never taken for bleed. Each tap's variance `p` is learned from the tile's bins
//! (MacKay 1992), which shrinks to nothing the taps and the paths that only chance supports.
//! The references hold bleed too, so what each stage leaves of them is the next one's references.

use super::normal::Normal;
use super::regression::{Filter, MARGIN, STEP, lingering, weigh};
use crate::analysis::Take;
use crate::cancel::checkpoint;
use crate::linalg::{ComplexLanes, Lanes, in_parallel};
use crate::model::{Cleaning, Debleed};

/// Each stage weighs the frames and solves this many times.
pub const ROUNDS: usize = 2;

/// What the last stage has of one tile, for each track.
pub struct Tile {
    /// With [`MARGIN`]s.
    pub references: Vec<Vec<ComplexLanes>>,
    /// In every [`STEP`]th frame.
    pub errors: Vec<Vec<ComplexLanes>>,
    /// For each path.
    pub filters: Vec<Vec<Filter>>,
}

/// Fills in the filters of the paths that have room for them. Returns so many of the lowest tiles.
pub fn fit(take: &Take, model: &mut Debleed, lowest: usize) -> Vec<Tile> {
    let fitted = in_parallel(0..take.spectra.tile_count(), |index| {
        let (taps, tile) = fit_tile(take, model, index);
        (taps, (index < lowest).then_some(tile))
    });
    let mut tiles = Vec::new();
    for (stages, tile) in fitted {
        for (stage, filters) in stages.into_iter().enumerate() {
            for (track, filters) in model.tracks.iter_mut().zip(filters) {
                let paths = track.paths.iter_mut().zip(filters);
                paths.for_each(|(path, filter)| path.filters[stage].extend(filter.taps));
            }
        }
        tiles.extend(tile);
    }
    tiles
}

/// The filters, as stages x tracks x paths.
fn fit_tile(take: &Take, model: &Debleed, index: usize) -> (Vec<Vec<Vec<Filter>>>, Tile) {
    let frames = take.frames();
    let signal = |cleaning: &Cleaning| {
        let mut signal = vec![ComplexLanes::ZERO; frames + 2 * MARGIN];
        let own = take.spectra.tile(index)[cleaning.track..].iter().step_by(take.tracks());
        signal[MARGIN..].iter_mut().zip(own).for_each(|(to, from)| *to = *from);
        signal
    };
    let start = |track: &Cleaning| {
        track.cancelled().iter().map(|path| Filter::new(model.taps, path.balance)).collect()
    };
    let dry: Vec<Vec<ComplexLanes>> = model.tracks.iter().map(signal).collect();
    let mut tile = Tile {
        references: dry.clone(),
        errors: vec![Vec::new(); dry.len()],
        filters: model.tracks.iter().map(start).collect(),
    };
    let (mut normal, mut weights) =
        (Normal::new(model.taps), vec![Lanes::ZERO; frames.div_ceil(STEP)]);
    let mut stages = Vec::new();
    for stage in 0..model.stages {
        let Tile { references, errors, filters } = &mut tile;
        let is_last = stage + 1 == model.stages;
        let powers: Vec<Vec<Lanes>> = references.iter().map(|y| lingering(y)).collect();
        for (((track, dry), error), filters) in
            model.tracks.iter().zip(&dry).zip(errors).zip(&mut *filters)
        {
            // Only references are of use before the last stage.
            if filters.is_empty() || !(track.is_reference || is_last) {
                continue;
            }
            *error = dry[MARGIN..][..frames].iter().step_by(STEP).copied().collect();
            for (path, filter) in track.paths.iter().zip(&*filters).filter(|_| stage > 0) {
                filter.subtract::<STEP>(error, &references[path.from], path);
            }
            for _ in 0..ROUNDS + usize::from(!track.is_reference) {
                checkpoint();
                weigh(&mut weights, error, track, &powers, take.open(track.track));
                for (path, filter) in track.paths.iter().zip(&mut *filters) {
                    filter.improve(
                        &mut normal,
                        error,
                        &weights,
                        None,
                        &references[path.from],
                        path,
                    );
                }
            }
        }
        stages.push(filters.clone());
        if !is_last {
            let mut next = dry.clone();
            for ((track, left), filters) in
                model.tracks.iter().zip(&mut next).zip(&*filters).filter(|x| x.0.0.is_reference)
            {
                let left = &mut left[MARGIN..][..frames];
                for (path, filter) in track.paths.iter().zip(filters) {
                    filter.subtract::<1>(left, &references[path.from], path);
                }
                let cut = left
                    .iter_mut()
                    .zip(&dry[track.reference][MARGIN..])
                    .filter(|x| *x.1 == ComplexLanes::ZERO);
                cut.for_each(|(left, _)| *left = ComplexLanes::ZERO);
            }
            *references = next;
        }
    }
    (stages, tile)
}
