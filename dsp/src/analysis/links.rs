//! Which sources measurably leak into which tracks, and how late.
//!
//! Any two tracks are correlated by chance in each bin. A real leak is the same in other frames, so
//! the correlation is taken on alternate runs of them, and only what both agree on counts.

use fearless_simd::prelude::*;

use super::delays::phase;
use super::evidence::APART_DB;
use super::swing::late_balance_db;
use super::take::{BIN_HZ, HOP_SECONDS, Take};
use crate::cancel::checkpoint;
use crate::linalg::rows::argmax;
use crate::linalg::{ComplexLanes, Cx, LANES, in_parallel, vectorised};

const HIGHEST_HZ: f32 = 3200.0;
/// A call's sound reaches the room by loudspeaker up to this late.
pub const LATEST_SECONDS: f32 = 0.5;
/// Frames overlap by three quarters, so every other lag and frame shows all there is.
const STEP: usize = 2;
const RUN_FRAMES: usize = 16;
/// In standard deviations.
const CONVINCING: f32 = 4.0;
/// Music repeats itself. A later lag must be this many times as good.
const CLEARLY_BETTER: f32 = 2.0;

/// A source's way into a track that is not its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The source's reference track.
    pub from: usize,
    pub lag_frames: usize,
    /// The track's power over the reference's, for a sound that is as far from both.
    pub balance: f32,
    /// False if the reference was listened to for the track's source, and holds none of it.
    pub is_mutual: bool,
    /// How well the two keep their phase, from 0 to 1.
    pub coherence: f32,
}

/// For each track, the links from those of its `candidates` that it hears, strongest first.
pub fn find_links(take: &Take, candidates: &[Vec<usize>]) -> Vec<Vec<Link>> {
    let (tracks, frames) = (take.tracks(), take.frames());
    let tiles = take.spectra.tile_count().min((HIGHEST_HZ / BIN_HZ) as usize / LANES);
    let mut pairs: Vec<(usize, usize)> =
        (0..tracks).flat_map(|to| candidates[to].iter().map(move |&from| (to, from))).collect();
    // Unless each has a sound of its own in this audio, there is no telling whose the rest is.
    pairs.retain(|&(to, from)| take.swing_db(to, from) > APART_DB);
    let balances = in_parallel(&pairs, |&(to, from)| take.balance(to, from));
    let lags = (LATEST_SECONDS / HOP_SECONDS) as usize / STEP + 1;
    let sums = in_parallel(0..tiles, |tile| {
        let all = take.spectra.tile(tile);
        let track = |track: usize| all[track..].iter().step_by(STEP * tracks).copied().collect();
        let signals: Vec<Vec<ComplexLanes>> = (0..tracks).map(track).collect();
        let sums = pairs.iter().zip(&balances);
        sums.map(|(&(to, from), &balance)| agreement(&signals[to], &signals[from], balance, lags))
            .collect::<Vec<_>>()
    });
    let mut links = vec![Vec::new(); tracks];
    for (pair, (&(to, from), balance)) in pairs.iter().zip(balances).enumerate() {
        let sum =
            |lag: usize, part: usize| sums.iter().map(|tile| tile[pair][lag][part]).sum::<f32>();
        let lag =
            argmax((0..lags).map(|lag| sum(lag, 0) * if lag == 0 { CLEARLY_BETTER } else { 1.0 }));
        let coherence =
            sum(lag, 0) / (tiles * LANES) as f32 / (frames / STEP / 2).pow(2).max(1) as f32;
        if sum(lag, 0) > CONVINCING * sum(lag, 1).sqrt() {
            let late = || {
                10f32.powf(late_balance_db(&take.levels[to], &take.levels[from], STEP * lag) / 10.0)
            };
            let balance = if lag > 0 { balance.max(late()) } else { balance };
            links[to].push(Link {
                from,
                lag_frames: STEP * lag,
                balance,
                coherence,
                is_mutual: true,
            });
        }
    }
    for (to, from) in pairs {
        let is_mutual = !candidates[from].contains(&to)
            || links[from].iter().any(|link: &Link| link.from == to);
        links[to]
            .iter_mut()
            .filter(|link| link.from == from)
            .for_each(|link| link.is_mutual = is_mutual);
    }
    links.iter_mut().for_each(|links| links.sort_by(|a, b| b.coherence.total_cmp(&a.coherence)));
    links
}

/// For each lag, over a tile's bins: `Σ Re(c₁ c̄₂)` and its variance by chance, where the `c` are
/// each half's sum of the phase differences, in the points where the reference is the louder.
fn agreement(
    track: &[ComplexLanes],
    reference: &[ComplexLanes],
    balance: f32,
    lags: usize,
) -> Vec<[f32; 2]> {
    checkpoint();
    vectorised!(simd => {
        let (mut heard, mut led) = (track.to_vec(), reference.to_vec());
        for (heard, led) in heard.iter_mut().zip(&mut led) {
            let (x, y) = (heard.load(simd), led.load(simd));
            let share = y.power() * balance / (y.power() * balance + x.power() + 1e-30);
            (*heard, *led) = (phase(x).into(), phase(y).conj().scale(share * share).into());
        }
        let mut sums = Vec::new();
        for lag in 0..lags {
            let mut halves = [Cx::splat(simd, 0.0); 2];
            let runs = heard.get(lag..).unwrap_or_default().chunks(RUN_FRAMES).zip(led.chunks(RUN_FRAMES));
            for (run, (heard, led)) in runs.enumerate() {
                let mut sum = halves[run % 2];
                for (x, y) in heard.iter().zip(led).skip(1) {
                    sum = sum.add_product(x.load(simd), y.load(simd));
                }
                halves[run % 2] = sum;
            }
            let both = halves[0] * halves[1].conj();
            sums.push([both.re.reduce_sum(), (both.im * both.im).reduce_sum()]);
        }
        sums
    })
}
