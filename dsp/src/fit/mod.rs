//! From a take and its tracks' roles to a model of its bleed.

mod drums;
mod filters;
mod leaks;
mod modes;
mod normal;
mod regression;

use std::time::Instant;

use crate::analysis::{Role, Take, find_links, frame_samples, loudest};
use crate::cancel::checkpoint;
use crate::linalg::rows::inner;
use crate::linalg::{ComplexLanes, Lanes, Load, vectorised};
use crate::method::Report;
use crate::model::{Bands, Cleaning, Debleed, MODE_TAPS, MODES, MOST_TAPS, Path};
use crate::render::debleed::{Canceller, Limits};
use crate::stft::{Grid, Stft};
use leaks::Residual;

/// A third would add little, and its look-ahead.
const STAGES: usize = 2;
/// A track's weaker paths are only masked, so that the work grows no faster than the tracks.
const MOST_CANCELLED: usize = 11;
/// The more sources, the less each is heard alone, and the shorter the filters that can be learned:
/// the taps for up to so many. With the shortest there are no modes.
const TAPS: [(usize, usize); 2] = [(4, MOST_TAPS), (8, 16)];
const FEWEST_TAPS: usize = 12;
/// Up to 30 Hz. It is faint under this share of a track's power.
const RUMBLE_BINS: usize = 3;
const FAINT: f32 = 2e-4;

/// How far up a take of so many tracks is cancelled. Above that it is only masked.
pub fn highest_hz(tracks: usize) -> f32 {
    (48_000.0 / tracks as f32).clamp(6400.0, 20_000.0)
}

/// The model's tracks are those that have an owner, in order. `is_cleaned` may leave some alone.
pub fn fit(take: &Take, roles: &[Role], is_cleaned: impl Fn(usize) -> bool) -> (Debleed, Report) {
    let started = Instant::now();
    let mut model = unfitted(take, roles, is_cleaned);
    if model.paths().next().is_none() {
        return (model, Report::default());
    }
    let lowest = if model.taps > FEWEST_TAPS { modes::TILES } else { 0 };
    let tiles = filters::fit(take, &mut model, lowest);
    modes::fit(take, &mut model, &tiles);
    drop(tiles);
    let mut bands = Bands::new(frame_samples(take.sample_rate) / 2 + 1);
    let residuals = residuals(take, &model, &mut bands);
    leaks::fit(&mut model, &bands, &residuals);
    drums::find(&mut model, &bands, &residuals);
    spare_rumble(take, &mut model);
    let report = Report {
        window_samples: frame_samples(take.sample_rate),
        bins: take.spectra.bins(),
        frames: take.frames(),
        iterations: STAGES * filters::ROUNDS,
        separation_db: Some(leaks::estimate_db(&model, &bands, &residuals)),
        solve_seconds: started.elapsed().as_secs_f64(),
        ..Report::default()
    };
    (model, report)
}

/// Faint rumble comes through the floor and the air conditioning as much as from any source, so its
/// paths are unlike theirs. It is left alone, unless a track's filters are all but exact and its
/// owner's pauses showed that.
fn spare_rumble(take: &Take, model: &mut Debleed) {
    for track in &mut model.tracks {
        let is_exact = track.is_still && take.has_pauses(track.track);
        if is_exact || take.share_below(track.track, RUMBLE_BINS) > FAINT {
            continue;
        }
        for path in &mut track.paths {
            let fixed =
                path.filters.iter_mut().flat_map(|filter| filter.iter_mut().take(model.taps));
            for tap in fixed.chain(path.modes.iter_mut().take(MODES * MODE_TAPS)) {
                (0..RUMBLE_BINS).for_each(|bin| tap.set(bin, Default::default()));
            }
            path.leak[..RUMBLE_BINS].fill(0.0);
        }
    }
}

/// Filters from each of a take's other tracks, which hold one source each, to its last, which
/// holds nothing else.
pub fn fit_images(take: &Take) -> Debleed {
    /// No track of this take is ever the louder by having a sound of its own.
    const BALANCE: f32 = 100.0;
    let target = take.tracks() - 1;
    let path = |from| Path { from, balance: BALANCE, filters: vec![Vec::new()], ..Path::default() };
    let cleaning = |track: usize| Cleaning {
        track,
        paths: (0..target).filter(|_| track == target).map(path).collect(),
        ..Cleaning::default()
    };
    let mut model = Debleed {
        tracks: (0..=target).map(cleaning).collect(),
        stages: 1,
        taps: MOST_TAPS,
        ..Debleed::default()
    };
    filters::fit(take, &mut model, 0);
    model
}

/// For each track that has an owner. Of a model, only the paths that come late count.
pub fn limits(take: &Take, roles: &[Role], model: &Debleed) -> Vec<Limits> {
    let own = owned(roles);
    let limits = |&track: &usize| {
        let others = own
            .iter()
            .enumerate()
            .filter(|(_, other)| roles[**other].is_reference_beside(roles[track]));
        let balance = |(place, &other): (usize, &usize)| {
            let paths = model
                .tracks
                .iter()
                .filter(|cleaning| cleaning.track == track)
                .flat_map(|cleaning| &cleaning.paths);
            let late = paths
                .filter(|path| path.from == place && path.lag_frames > 0)
                .map(|path| path.balance);
            (
                place,
                late.fold(take.balance(track, other), f32::max)
                    * (take.gains[other] / take.gains[track]).powi(2),
            )
        };
        let hops = take.signals[track].chunks(frame_samples(take.sample_rate) / 4);
        let loud = loudest(&Vec::from_iter(hops.map(|hop| inner(hop, hop) / hop.len() as f32)));
        Limits { loud: loud / take.gains[track].powi(2), balances: others.map(balance).collect() }
    };
    own.iter().map(limits).collect()
}

/// The tracks that have an owner.
fn owned(roles: &[Role]) -> Vec<usize> {
    (0..roles.len()).filter(|&track| roles[track].source().is_some()).collect()
}

/// With a path wherever a source is heard in another's track.
fn unfitted(take: &Take, roles: &[Role], is_cleaned: impl Fn(usize) -> bool) -> Debleed {
    let others = |to: usize| {
        (0..roles.len()).filter(move |&from| roles[from].is_reference_beside(roles[to]))
    };
    let candidates =
        Vec::from_iter((0..roles.len()).map(|to| others(to).filter(|_| is_cleaned(to)).collect()));
    let links = find_links(take, &candidates);
    let own = owned(roles);
    let cleaning = |&track: &usize| {
        let paths = links[track].iter().enumerate().map(|(rank, link)| Path {
            from: own.partition_point(|&track| track < link.from),
            lag_frames: link.lag_frames,
            balance: link.balance,
            is_mutual: link.is_mutual,
            filters: vec![Vec::new(); if rank < MOST_CANCELLED { STAGES } else { 0 }],
            ..Path::default()
        });
        let is_reference = roles[track].is_reference();
        let is_own_reference = |&other: &usize| {
            roles[other].is_reference() && roles[other].source() == roles[track].source()
        };
        let reference = own
            .iter()
            .position(is_own_reference)
            .unwrap_or(own.partition_point(|&other| other < track));
        let (offset, gain) = (take.offsets[track], take.gains[track]);
        Cleaning {
            track,
            offset,
            gain,
            is_reference,
            reference,
            paths: paths.collect(),
            ..Cleaning::default()
        }
    };
    let sources = roles.iter().filter(|role| role.is_reference()).count();
    let taps = TAPS.iter().find(|(most, _)| sources <= *most).map_or(FEWEST_TAPS, |found| found.1);
    Debleed {
        tracks: own.iter().map(cleaning).collect(),
        stages: STAGES,
        taps,
        has_strangers: false,
    }
}

/// What the filters make of the take, as the renderer will run them.
fn residuals<'a>(take: &'a Take, model: &Debleed, bands: &mut Bands) -> Vec<Residual<'a>> {
    let (size, frames) = (frame_samples(take.sample_rate), take.frames());
    let (mut stft, mut canceller) =
        (Stft::for_subbands(size), Canceller::new(model, bands.tiles(), 0));
    let empty = |track: &Cleaning| Residual {
        powers: Grid { bins: bands.count(), values: vec![0.0; frames * bands.count()] },
        taken: Vec::with_capacity(frames),
        open: take.open(track.track),
    };
    let mut residuals: Vec<Residual> = model.tracks.iter().map(empty).collect();
    for turn in 0..frames + Canceller::lookahead_frames(model) {
        checkpoint();
        for (index, track) in model.tracks.iter().enumerate() {
            stft.analyse(&take.signals[track.track], turn * size / 4, canceller.input(index));
        }
        canceller.advance(model);
        let Some(frame) = turn.checked_sub(Canceller::lookahead_frames(model)) else { continue };
        for (index, Residual { powers, taken, .. }) in residuals.iter_mut().enumerate() {
            let [dry, left] = canceller.output(model, index, 0);
            bands.measure(left, &mut powers.values[frame * powers.bins..][..powers.bins]);
            taken.push(distance(dry, left));
        }
    }
    residuals
}

/// `Σ |a − b|²`
fn distance(a: &[ComplexLanes], b: &[ComplexLanes]) -> f32 {
    vectorised!(simd => {
        let mut sum = 0.0.load(simd);
        for (a, b) in a.iter().zip(b) {
            sum += (a.load(simd) - b.load(simd)).power();
        }
        Lanes::from(sum).sum()
    })
}
