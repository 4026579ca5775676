//! Takes out of each track what its filters predict from the other sources, frame by frame.
//!
//! Each prediction has a [`Gain`], and in the last stage a [`Pose`]. Both follow the track.

use fearless_simd::prelude::*;

use super::ring::Ring;
use crate::linalg::{ComplexLanes, Cx, Lanes, Load, across_lanes, vectorised};
use crate::model::{AHEAD, Debleed, Evidence, Gain, MODE_TAPS, MODES, MOST_TAPS, Path, Pose};

/// A bin says nothing of a path once it holds this many times the predicted power: that is its
/// owner's sound. Before the last stage the limit is wide, so that a gain that is far off is found.
const OWNED: [f32; 2] = [300.0, 10.0];
/// No prediction is trusted to be better than this.
const BEST: f32 = 1e-3;
/// Frames overlap, so each counts for only this much.
const FRAME_WEIGHT: f32 = 0.5;

type Frames = Ring<Vec<ComplexLanes>>;

/// Allocates only in `new`.
pub struct Canceller {
    /// For each track: its frames as they came, and then as each stage left them.
    frames: Vec<Vec<Frames>>,
    /// Tracks x stages x paths.
    gains: Vec<Vec<Vec<Gain>>>,
    /// Tracks x paths.
    poses: Vec<Vec<Pose>>,
    /// For each path of the latest track: what its filter predicts, and what each mode does.
    predictions: Vec<Vec<ComplexLanes>>,
    moved: Vec<Vec<[ComplexLanes; MODES]>>,
    weights: Vec<Lanes>,
}

impl Canceller {
    /// It keeps `kept` frames of its input and its output for those who read them later.
    pub fn new(model: &Debleed, tiles: usize, kept: usize) -> Self {
        let history = model.taps + model.longest_lag_frames();
        let length = history.max(Self::lookahead_frames(model) + kept) + 1;
        let frames = Ring::new(length, vec![ComplexLanes::ZERO; tiles]);
        let paths = || model.tracks.iter().map(|track| track.cancelled().len());
        let most = paths().max().unwrap_or(0);
        Self {
            frames: vec![vec![frames; model.stages + 1]; model.tracks.len()],
            gains: paths().map(|count| vec![vec![Gain::default(); count]; model.stages]).collect(),
            poses: paths().map(|count| vec![Pose::default(); count]).collect(),
            predictions: vec![vec![ComplexLanes::ZERO; tiles]; most],
            moved: vec![vec![[ComplexLanes::ZERO; MODES]; tiles]; most],
            weights: vec![Lanes::ZERO; tiles],
        }
    }

    pub fn lookahead_frames(model: &Debleed) -> usize {
        model.stages * AHEAD
    }

    /// Where a track's next frame goes.
    pub fn input(&mut self, track: usize) -> &mut [ComplexLanes] {
        self.frames[track][0].advance()
    }

    /// A track's frame as it came and as it was left, so many frames before the latest that is done.
    pub fn output(&self, model: &Debleed, track: usize, ago: usize) -> [&[ComplexLanes]; 2] {
        let frames = &self.frames[track];
        [frames[0].ago(Self::lookahead_frames(model) + ago), frames[model.stages].ago(ago)]
    }

    /// What a path of the last track predicted in the latest frame that is done.
    pub fn prediction(&self, path: usize) -> &[ComplexLanes] {
        &self.predictions[path]
    }

    /// Once every track has had its [`Self::input`].
    pub fn advance(&mut self, model: &Debleed) {
        for stage in 0..model.stages {
            for (index, track) in model.tracks.iter().enumerate() {
                if track.is_reference || stage + 1 == model.stages {
                    self.cancel(model, stage, index);
                }
            }
        }
    }

    fn cancel(&mut self, model: &Debleed, stage: usize, track: usize) {
        let Self { frames, gains, poses, predictions, moved, weights } = self;
        let paths = model.tracks[track].cancelled();
        let tiles_of = |taps: &[ComplexLanes], each: usize| (taps.len() / each).min(weights.len());
        let tiles = paths.first().map_or(0, |path| tiles_of(&path.filters[stage], model.taps));
        let is_last = stage + 1 == model.stages;
        let moving = |path: &Path| {
            if is_last { (path.modes.len() / (MODES * MODE_TAPS)).min(tiles) } else { 0 }
        };
        for ((path, prediction), moved) in paths.iter().zip(&mut *predictions).zip(&mut *moved) {
            let reference = &frames[path.from][stage];
            filter(&mut prediction[..tiles], reference, path, &path.filters[stage], model.taps, 1);
            filter(
                moved[..moving(path)].as_flattened_mut(),
                reference,
                path,
                &path.modes,
                MODE_TAPS,
                MODES,
            );
        }
        let (dry, later) = frames[track].split_at_mut(1);
        let left = later[stage].advance();
        left.copy_from_slice(dry[0].ago((stage + 1) * AHEAD));
        // A cut holds no bleed.
        if left[..tiles].iter().all(|tile| *tile == ComplexLanes::ZERO) {
            return;
        }
        let (left, predictions) = (&mut left[..tiles], &predictions[..paths.len()]);
        vectorised!(simd => {
            for (p, path) in paths.iter().enumerate() {
                if path.is_unsteady && is_last {
                    gains[track][stage][p].doubt();
                }
                add_scaled(simd, left, &predictions[p], -gains[track][stage][p].mean);
                for (left, moved) in left.iter_mut().zip(&moved[p][..moving(path)]) {
                    Pose::shift(simd, left, moved, &-poses[track][p].mean);
                }
            }
            if model.tracks[track].is_still {
                return;
            }
            weigh(simd, weights, left, predictions, OWNED[usize::from(is_last)]);
            for p in 0..paths.len() {
                let gain = &mut gains[track][stage][p];
                let (old, each) = (gain.mean, predictions[p].iter().zip(&*left).zip(&*weights));
                gain.advance(simd, each.map(|((b, e), weight)| (b, e, weight)), old);
                add_scaled(simd, left, &predictions[p], old - gain.mean);
            }
            for ((path, moved), pose) in paths.iter().zip(&*moved).zip(&mut poses[track]) {
                if let moved @ [_, ..] = &moved[..moving(path)] {
                    let (old, each) = (pose.mean, moved.iter().zip(&*left).zip(&*weights));
                    pose.advance(1, &Evidence::of(simd, each.map(|((b, e), weight)| (b, e, weight))), &old);
                    for (left, moved) in left.iter_mut().zip(moved) {
                        Pose::shift(simd, left, moved, &(old - pose.mean));
                    }
                }
            }
        })
    }
}

/// The newest frame of a reference through filters that are `length` long, `count` to a tile.
fn filter(
    outputs: &mut [ComplexLanes],
    reference: &Frames,
    path: &Path,
    taps: &[ComplexLanes],
    length: usize,
    count: usize,
) {
    let recent: [&[ComplexLanes]; MOST_TAPS] =
        std::array::from_fn(|tap| &reference.ago(path.lag_frames + tap.min(length - 1))[..]);
    vectorised!(simd => for (i, (output, taps)) in outputs.iter_mut().zip(taps.chunks(length)).enumerate() {
        let (tile, mut sums) = (i / count, [Cx::splat(simd, 0.0); 2]);
        for (taps, frames) in taps.as_chunks::<2>().0.iter().zip(recent.as_chunks::<2>().0) {
            sums[0] = sums[0].add_product(taps[0].load(simd), frames[0][tile].load(simd));
            sums[1] = sums[1].add_product(taps[1].load(simd), frames[1][tile].load(simd));
        }
        *output = (sums[0] + sums[1]).into();
    })
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, to: &mut [ComplexLanes], from: &[ComplexLanes], scale: f32) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = to.load(simd).add_scaled(from.load(simd), scale.load(simd)).into();
    }
}

/// The inverse of the power that is left, falling to nothing where that is the owner's.
#[inline(always)]
fn weigh<S: Simd>(
    simd: S,
    weights: &mut [Lanes],
    left: &[ComplexLanes],
    predictions: &[Vec<ComplexLanes>],
    owned: f32,
) {
    for (tile, (weight, left)) in weights.iter_mut().zip(left).enumerate() {
        let mut bleed = 1e-20.load(simd);
        for prediction in predictions {
            bleed += prediction[tile].load(simd).power();
        }
        let (bleed, own) =
            (across_lanes(bleed), across_lanes(across_lanes(left.load(simd).power())));
        let share = (1.0.load(simd) - own / (bleed * owned)).max(0.0);
        *weight = (share * share * FRAME_WEIGHT / (own + bleed * BEST)).into();
    }
}
