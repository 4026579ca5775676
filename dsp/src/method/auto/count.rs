//! How many sources there are.
//!
//! Demixing always gives as many outputs as microphones. A spare one holds only noise and the
//! reverberation of the others, so it is never loud while they are quiet.

use std::ops::Range;

use crate::attribute::Components;
use crate::linalg::rows::decibels;
use crate::linalg::{LANES, Lanes};
use crate::method::{Recording, Reduced, Report, Stage, Variances, run_stages};
use crate::source::Contrast;
use crate::spatial::Update;

const WINDOW_MS: f32 = 512.0;
const ITERATIONS: usize = 10;
/// An output is its own cause where it exceeds the others, or what lingers of them, by this much,
/// and its own noise floor by this much.
const OVER_OTHERS: f32 = 4.0;
const OVER_FLOOR: f32 = 8.0;
const LINGERING: f32 = 0.25;
/// Where a source can show itself: a range in Hz, the width of its bands, and the share of the sound
/// that it must cause, in dB. Above 1 kHz a talker who sways looks like two, so there it takes more.
/// Instruments that never rest show only in narrow bands.
const EVIDENCE: [(Range<f32>, f32, f32); 3] =
    [(125.0..1000.0, 125.0, -32.0), (1000.0..8000.0, 125.0, -9.0), (125.0..1000.0, 60.0, -20.0)];
/// A fit to few frames can split one source by chance: on this many, wholly.
const CHANCE_FRAMES: f32 = 12.0;

pub fn count_sources(recording: &Recording) -> usize {
    let probe = recording.probe();
    let reduced = Reduced::new(&probe, WINDOW_MS, probe.microphones());
    let mut report = Report::default();
    let mut solver = reduced.solver(&mut report);
    let stage = Stage {
        variances: Variances::Broadband(Contrast::Gauss),
        update: Update::Ip2,
        iterations: ITERATIONS,
    };
    // Nothing observes this run, so nothing can cancel it.
    let _ = run_stages(&mut solver, &[stage], &mut (), &mut report);
    let (projection, solver) = reduced.restore(solver);
    count_components(
        &Components::new(
            &projection,
            &|tile| solver.outputs(tile),
            report.frames,
            probe.sample_rate,
        ),
        report.frames,
    )
}

/// The pan positions in a stereo mix, which may outnumber its channels. `None` unless it is panned.
pub fn count_panned(recording: &Recording) -> Option<usize> {
    (recording.microphones() == 2).then(|| recording.survey().count())?
}

fn count_components(components: &Components, frames: usize) -> usize {
    let by_chance = (CHANCE_FRAMES / frames as f32).powi(3);
    let count = |(range_hz, band_hz, least_db)| {
        own_shares(components, range_hz, band_hz)
            .into_iter()
            .filter(|&share| decibels(share - by_chance) > least_db)
            .count()
    };
    EVIDENCE.into_iter().map(count).max().unwrap_or(0)
}

/// The share of the sound that each output causes by itself, largest first. Outputs are ranked in
/// each band, since their order may differ from band to band.
fn own_shares(components: &Components, range_hz: Range<f32>, band_hz: f32) -> Vec<f32> {
    let (count, stretches) = (components.count(), components.stretches);
    let tiles_in = |hz: f32| (hz / components.bin_hz / LANES as f32).round().max(1.0) as usize;
    let [first, end, per_band] =
        [range_hz.start, range_hz.end, band_hz].map(|hz| tiles_in(hz) * count * stretches);
    let powers = components.powers.get(first..end.min(components.powers.len())).unwrap_or_default();
    let (mut shares, mut weights) = (vec![0.0; count], f32::MIN_POSITIVE);
    for band in powers.chunks(per_band) {
        let sum = |point| band[point..].iter().step_by(count * stretches).map(Lanes::sum).sum();
        let powers: Vec<f32> = (0..count * stretches).map(sum).collect();
        let own = |i: usize| {
            let own = &powers[i * stretches..][..stretches];
            let floor = *own.to_vec().select_nth_unstable_by(stretches / 10, f32::total_cmp).1;
            let mut others = 0.0;
            let caused = own.iter().enumerate().filter(|&(t, &power)| {
                let now = (0..count).filter(|&k| k != i).map(|k| powers[k * stretches + t]);
                others = now.fold(LINGERING * others, f32::max);
                power > OVER_OTHERS * others && power > OVER_FLOOR * floor
            });
            caused.map(|(_, power)| power).sum::<f32>()
        };
        let mut caused: Vec<f32> = (0..count).map(own).collect();
        caused.sort_by(|a, b| b.total_cmp(a));
        let weight = powers.iter().sum::<f32>().sqrt();
        shares.iter_mut().zip(caused).for_each(|(share, caused)| *share += caused / weight);
        weights += weight;
    }
    shares.iter().map(|share| share / weights).collect()
}
