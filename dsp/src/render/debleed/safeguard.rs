//! The last word on what is taken out of a track, whatever found it.
//!
//! It trusts no model, only the tracks' levels. Where taking the bleed out would leave something
//! that is not a number, make a track louder, or take more than the others could have put there,
//! the track stays as it is.

use std::ops::Range;

use super::ring::Ring;
use crate::analysis::frame_samples;
use crate::linalg::rows::inner;

/// Levels are compared over this many hops on each side.
const REACH: usize = 2;
/// A track that has failed stays dry for this many more hops, so that it does not flutter.
const HOLD: usize = 5;
/// Bleed and own sound can cancel each other, but not by more than this.
const LOUDER: f32 = 3.0;
/// No source leaks this many times what a sound that is as far from both would.
const LEAK_MARGIN: f32 = 4.0;
/// The share of a source's power that may still be on its way a hop later. It covers a loudspeaker.
const LINGERING: f32 = 0.9;
/// At least this share of what must be a track's own stays, where that is this share of its loud level.
const KEPT: f32 = 0.5;
const LOUD: f32 = 0.03;
/// A sample stays this far under full scale, so that rounding cannot take it there.
const FULL_SCALE: f32 = 0.99;

/// What is known of a track without any model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// The power of its loud moments.
    pub loud: f32,
    /// The other sources' references, and its power over each one's for a sound as far from both.
    pub balances: Vec<(usize, f32)>,
}

#[derive(Clone)]
struct Hop {
    /// The power of the track, and of the track less its bleed.
    powers: [f32; 2],
    bleed: Vec<f32>,
}

#[derive(Clone)]
struct Watched {
    hops: Ring<Hop>,
    lingering: f32,
    /// For how many more hops it stays dry, and whether it was wet at the end of the last.
    dry_for: usize,
    was_wet: bool,
}

/// Allocates only in `new`.
pub struct Safeguard(Vec<Watched>);

impl Safeguard {
    pub const LOOKAHEAD_HOPS: usize = REACH;

    pub fn new(tracks: usize, hop_samples: usize) -> Self {
        let hops =
            Ring::new(2 * REACH + 1, Hop { powers: [0.0; 2], bleed: vec![0.0; hop_samples] });
        Self(vec![Watched { hops, lingering: 0.0, dry_for: 0, was_wet: true }; tracks])
    }

    /// Takes the next hop of a track and of its bleed, in which missing samples are silence.
    pub fn hear(&mut self, track: usize, dry: &[f32], bleed: &[f32]) {
        let Watched { hops, lingering, .. } = &mut self.0[track];
        let hop = hops.advance();
        let (size, length) = (hop.bleed.len() as f32, hop.bleed.len().min(dry.len()));
        let (dry, bleed) = (&dry[..length], &bleed[..length]);
        let power = inner(dry, dry) / size;
        hop.powers = [power, power + (inner(bleed, bleed) - 2.0 * inner(dry, bleed)) / size];
        hop.bleed.fill(0.0);
        if hop.powers[1].is_finite() {
            hop.bleed[..length].copy_from_slice(bleed);
        }
        *lingering = (LINGERING * *lingering).max(power);
    }

    /// Once every track has been heard: writes what may be taken from one, and says if that is all.
    pub fn allow(&mut self, track: usize, limits: &Limits, allowed: &mut [f32]) -> bool {
        let others: f32 =
            limits.balances.iter().map(|&(other, balance)| balance * self.0[other].lingering).sum();
        let Watched { hops, dry_for, was_wet, .. } = &mut self.0[track];
        let [before, after] = [0, 1].map(|i| {
            (0..=2 * REACH).map(|ago| hops.ago(ago).powers[i]).sum::<f32>() / (2 * REACH + 1) as f32
        });
        let own = before - LEAK_MARGIN * others;
        let keeps_own = own < LOUD * limits.loud || after >= KEPT * own;
        // What is not a number fails every comparison.
        let passes =
            after <= LOUDER * before + 1e-5 * limits.loud && keeps_own && after.is_finite();
        *dry_for = if passes { dry_for.saturating_sub(1) } else { HOLD };
        let (from, to, bleed) =
            (f32::from(*was_wet), f32::from(*dry_for == 0), &hops.ago(REACH).bleed);
        let step = (to - from) / bleed.len() as f32;
        for (i, (allowed, bleed)) in allowed.iter_mut().zip(bleed).enumerate() {
            *allowed = bleed * (from + step * i as f32);
        }
        *was_wet = *dry_for == 0;
        *was_wet
    }

    /// Guards the bleed of whole signals. Returns, for each, the samples that stay dry.
    pub fn apply(
        limits: &[Limits],
        dry: &[Vec<f32>],
        bleed: &mut [Vec<f32>],
        sample_rate: u32,
    ) -> Vec<Vec<Range<usize>>> {
        let (hop, length) = (frame_samples(sample_rate) / 4, dry.first().map_or(0, Vec::len));
        let (mut safeguard, mut stretches) =
            (Self::new(dry.len(), hop), vec![Vec::new(); dry.len()]);
        for turn in 0..length.div_ceil(hop) + Self::LOOKAHEAD_HOPS {
            let start = length.min(turn * hop);
            (0..dry.len()).for_each(|track| {
                safeguard.hear(track, &dry[track][start..], &bleed[track][start..])
            });
            let Some(done) = turn.checked_sub(Self::LOOKAHEAD_HOPS) else { continue };
            let done = done * hop..length.min((done + 1) * hop);
            for (track, stretches) in stretches.iter_mut().enumerate() {
                if !safeguard.allow(track, &limits[track], &mut bleed[track][done.clone()]) {
                    let joined = stretches.pop_if(|last: &mut Range<usize>| last.end == done.start);
                    stretches.push(joined.map_or(done.start, |last| last.start)..done.end);
                }
            }
        }
        stretches
    }

    /// Whether a track with this largest sample needs [`Self::keep_from_clipping`].
    pub fn could_clip(bleed: &[f32], peak: f32) -> bool {
        // Resampling may have hidden some of the peak.
        let room = 0.9 * FULL_SCALE - 1.2 * peak;
        bleed.iter().fold(false, |could, bleed| could | (bleed.abs() > room))
    }

    /// Takes back as much of the bleed as would lift a sample to full scale. `peak` is the track's:
    /// one that passes full scale is stored as floats, and may reach that.
    pub fn keep_from_clipping(dry: &[f32], bleed: &mut [f32], peak: f32) {
        let ceiling = FULL_SCALE * peak.max(1.0);
        for (bleed, dry) in bleed.iter_mut().zip(dry) {
            // It slants, so that it makes no flat top of its own.
            let limit = dry.abs().max(0.9 * ceiling + 0.1 * dry.abs());
            *bleed = bleed.max(dry - limit).min(dry + limit);
        }
    }
}

#[cfg(test)]
mod tests {
    use unbraid_synth::noise;

    use super::*;

    #[test]
    fn what_cannot_be_bleed_leaves_its_stretch_dry_and_no_other() {
        const RATE: usize = 8000;
        let dry = [noise(5 * RATE, 1), noise(5 * RATE, 2).iter().map(|x| 0.1 * x).collect()];
        let limits = [1, 0].map(|other| Limits { loud: 0.33, balances: vec![(other, 1.0)] });
        let fair = Vec::from_iter(dry[1].iter().map(|x| 0.3 * x));
        for (case, share) in [("not a number", f32::NAN), ("louder", -2.0), ("its own sound", 0.9)]
        {
            let (mut bleed, fault) = ([fair.clone(), vec![0.0; 5 * RATE]], 2 * RATE..3 * RATE);
            fault.clone().for_each(|i| bleed[0][i] = share * dry[0][i]);
            let stretches = Safeguard::apply(&limits, &dry, &mut bleed, RATE as u32);
            let [stretch] = &stretches[0][..] else { panic!("{case}: {stretches:?}") };
            assert!(
                stretch.start.abs_diff(fault.start) < RATE / 5
                    && stretch.end.abs_diff(fault.end) < RATE / 5
            );
            assert!(
                bleed[0][fault.start + RATE / 10..fault.end].iter().all(|&x| x == 0.0),
                "{case}"
            );
            assert!(bleed[0].iter().all(|x| x.is_finite()), "{case}");
            assert!(
                bleed[0][..RATE] == fair[..RATE] && bleed[0][4 * RATE..] == fair[4 * RATE..],
                "{case}"
            );
        }
    }

    #[test]
    fn no_sample_is_lifted_to_full_scale() {
        let (dry, mut bleed) = ([0.5, 0.9, -0.995, 1.0, 1.0], [-0.25, -0.2, 0.1, -0.1, 0.25]);
        assert!(Safeguard::could_clip(&bleed, 1.0) && !Safeguard::could_clip(&bleed, 0.5));
        Safeguard::keep_from_clipping(&dry, &mut bleed, 1.0);
        let left =
            Vec::from_iter(dry.iter().zip(bleed).map(|(dry, bleed)| ((dry - bleed) * 1e3).round()));
        assert_eq!(left, [750.0, 981.0, -995.0, 1000.0, 750.0]);
    }
}
