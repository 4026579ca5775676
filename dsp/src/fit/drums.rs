//! Which tracks are drums'.

use super::leaks::Residual;
use crate::analysis::{BIN_HZ, loudest};
use crate::linalg::rows::{decibels, inner, quantile, weighted_quantile};
use crate::model::{Bands, Debleed, Drum};
use crate::render::debleed::QUIET;

/// A drum's ring hides its next stroke, but not the stick's click above this.
const CLICK_HZ: f32 = 1400.0;
/// A peak's attack is its rise over this many frames.
const ATTACK_FRAMES: usize = 3;
/// A take is a kit's if three quarters of some track's clicks rise this far. Speech's rise 10 dB.
const KIT_DB: f32 = 18.0;
/// In a kit, a track is a drum's if half of its peaks, or of its clicks, rise this far, or if it is mostly
/// clicks, as a cymbal is.
const DRUM_DB: f32 = 16.0;
/// The bleed's peaks are what this share of its frames lie under, and at most so many times its mean.
const PEAKS_SHARE: f32 = 0.975;
const MOST_CREST: f32 = 6.5;
/// Bleed under this share of a track is hardly heard, and so is worth less of a drum's ring.
const UNHEARD: f32 = 1.25e-4;
/// A drum that falls this far from a peak, in the time of an attack, closes at just that level.
const USUAL_DECAY_DB: f32 = 6.2;
/// No partial keeps more than this of its power from one frame to the next.
const LONGEST_SUSTAIN: f32 = 0.95;
/// A drum's track never closes on sound that is within this share of its loud level.
const MOST_BLEED: f32 = 0.01;
/// A kit's quietest moments still hold its ring, and its room tone is this far under them.
const NOISE_SHARE: f32 = 0.01;

pub fn find(model: &mut Debleed, bands: &Bands, residuals: &[Residual]) {
    let (first_click, mut is_kit) = (bands.below((CLICK_HZ / BIN_HZ) as usize), false);
    let mut decays = Vec::new();
    for (track, Residual { powers, .. }) in model.tracks.iter_mut().zip(residuals) {
        let above = |first: usize| {
            Vec::from_iter(
                powers.rows().map(|row| inner(&row[first..], &bands.widths[first..]) + QUIET),
            )
        };
        let (levels, clicks) = (above(0), above(first_click));
        track.loud = loudest(&levels);
        is_kit |= attack_db(&clicks, 0.25) > KIT_DB;
        let is_cymbal = clicks.iter().sum::<f32>() > 0.5 * levels.iter().sum::<f32>();
        let is_struck = is_cymbal || attack_db(&levels, 0.5).max(attack_db(&clicks, 0.5)) > DRUM_DB;
        let decay_db = attack_db(&Vec::from_iter(levels.into_iter().rev()), 0.5);
        decays.push(is_struck.then_some(decay_db));
    }
    for ((track, residual), decay_db) in
        model.tracks.iter_mut().zip(residuals).zip(decays).filter(|_| is_kit)
    {
        let Some(decay_db) = decay_db else { continue };
        // The faster a drum dies away, the less of it lies under any level.
        let margin = (decay_db / USUAL_DECAY_DB).powi(3).clamp(0.5, 2.0);
        let faster_db = (decay_db - USUAL_DECAY_DB).max(0.0) / ATTACK_FRAMES as f32;
        let mean = residual.taken.iter().sum::<f32>() / residual.taken.len() as f32;
        let peaks = quantile(&residual.taken, PEAKS_SHARE).min(MOST_CREST * mean);
        let whole = inner(&residual.powers.mean_over_time(), &bands.widths);
        let heard = mean / (mean + UNHEARD * whole + QUIET);
        let bleed = (margin * heard * peaks / track.loud).min(MOST_BLEED);
        track.drum = Some(Drum { bleed, sustain: LONGEST_SUSTAIN * 10f32.powf(-faster_db / 10.0) });
        track.noise.iter_mut().for_each(|noise| *noise *= NOISE_SHARE);
    }
}

/// The attack that a share of the loud peaks stay under.
fn attack_db(levels: &[f32], share: f32) -> f32 {
    let least = 0.03 * loudest(levels);
    let is_peak = |near: &&[f32]| {
        near[ATTACK_FRAMES] > least && near.iter().all(|&x| x <= near[ATTACK_FRAMES])
    };
    let attack =
        |near: &[f32]| (decibels(near[ATTACK_FRAMES] / near[0]), near[ATTACK_FRAMES].sqrt());
    let mut attacks =
        Vec::from_iter(levels.windows(2 * ATTACK_FRAMES + 1).filter(is_peak).map(attack));
    weighted_quantile(&mut attacks, share).unwrap_or(0.0)
}
