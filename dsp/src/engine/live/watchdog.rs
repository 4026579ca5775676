//! Notices when the filters stop fitting, on the audio thread, so that held ones are watched too.
//!
//! In each channel the filters remove `r` and keep `k`. If they fit, the two are unrelated. If a
//! microphone's gain has doubled or halved, `k` holds `−r / 2` or `r`; if a clip has slipped or the
//! room has changed, about `−r`. That factor is estimated by least squares, with most weight on the
//! moments when the channel's own source is quiet.

use std::array::from_fn;

use super::timing::Timing;
use super::{Frame, MOST_CHANNELS};
use crate::refine::Stem;

const BLOCK_SECONDS: f32 = 0.016;
const MEMORY_SECONDS: f32 = 0.15;
/// A block counts in full once `k` is this far under `r`.
const QUIET_SHARE: f32 = 0.3;
/// Noise and the ends of reverberation fit no filter, so blocks this quiet count less.
const PAUSE: f32 = 0.003;
/// The weight of the belief that the filters fit, in blocks where `k` is as loud as `r`.
const TRUST: f32 = 0.15;
/// A channel is judged while `r` is at least this share of it. A compressor can make `r` small, and
/// then less will do if it explains `k`.
const HEARD: f32 = 0.3;
const HEARD_IF_EXPLAINED: f32 = 0.04;
/// The filters do not fit outside this range, widened to so many times their slack, and they fit
/// again inside this share of it. Music and moving sources have a large slack.
const MISFIT: [f32; 2] = [-0.38, 0.6];
const TIMES_SLACK: f32 = 4.0;
const FIT_SHARE: f32 = 0.6;
/// Two sounds at once are related by chance, so the factor counts only once it explains some of `k`,
/// and the range widens downwards only so far. A note that two instruments share is related for as
/// long as it lasts, so they are given more room than sources that take turns.
const IN_TURNS: Limits = Limits { explained: 0.2, overshoot: -0.55 };
const TOGETHER: Limits = Limits { explained: 0.45, overshoot: -0.9 };
const FADE_SECONDS: f32 = 0.1;

struct Limits {
    explained: f32,
    overshoot: f32,
}

/// What is normal for a set of filters. [`super::Model`] says what the numbers are.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub slack: f32,
    pub power: f32,
    /// Whether the sources take turns.
    pub in_turns: bool,
}

/// What the watchdog saw since it was last asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    /// Each source's energy in its own microphone.
    pub energies: Frame,
    /// For how long there was evidence that the filters fit, and that they do not.
    pub fit_seconds: f32,
    pub misfit_seconds: f32,
}

#[derive(Clone, Copy, Default)]
struct Channel {
    /// In this block: `k k`, `k r` and `r r`.
    sums: [f32; 3],
    /// The weighted means of the same.
    means: [f32; 3],
    misfit: bool,
}

pub struct Watchdog {
    block: usize,
    filled: usize,
    channels: [Channel; MOST_CHANNELS],
    verdict: Verdict,
    tolerance: Tolerance,
    /// The sum of the squared factors that were judged, and their number.
    swings: [f32; 2],
    /// From 1 while the filters fit to 0.
    wet: f32,
    step: f32,
}

impl Watchdog {
    pub fn new(timing: Timing, tolerance: Tolerance) -> Self {
        let (block, step) =
            (timing.samples(BLOCK_SECONDS), 1.0 / timing.samples(FADE_SECONDS) as f32);
        Self {
            block,
            filled: 0,
            channels: Default::default(),
            verdict: Verdict::default(),
            tolerance,
            swings: [0.0; 2],
            wet: 1.0,
            step,
        }
    }

    /// The root mean square of the factor, on stems whose filters are taken to fit.
    pub fn slack_of(stems: &[Stem], power: f32, timing: Timing) -> f32 {
        let mut watchdog = Self::new(timing, Tolerance { power, ..Tolerance::default() });
        let mics = 0..stems.len();
        for i in 0..stems[0][0].len() {
            let heard = |m: usize| stems.iter().map(|stem| stem[m][i]).sum();
            watchdog.hear(mics.clone().map(|m| [heard(m), stems[m][m][i]]));
        }
        (watchdog.swings[0] / watchdog.swings[1].max(1.0)).sqrt()
    }

    /// Takes each channel's sample, and its own source's part of that.
    #[inline]
    pub fn hear(&mut self, samples: impl Iterator<Item = [f32; 2]>) {
        for (Channel { sums, .. }, [dry, kept]) in self.channels.iter_mut().zip(samples) {
            let removed = dry - kept;
            *sums = [sums[0] + kept * kept, sums[1] + kept * removed, sums[2] + removed * removed];
        }
        self.filled += 1;
        if self.filled == self.block {
            self.filled = 0;
            self.judge();
        }
    }

    fn judge(&mut self) {
        const RATE: f32 = BLOCK_SECONDS / MEMORY_SECONDS;
        let allowed = TIMES_SLACK * self.tolerance.slack;
        let floor = PAUSE * self.tolerance.power * self.block as f32 + f32::MIN_POSITIVE;
        let Limits { explained, overshoot } =
            if self.tolerance.in_turns { IN_TURNS } else { TOGETHER };
        let (least, most) = ((-allowed).clamp(overshoot, MISFIT[0]), allowed.max(MISFIT[1]));
        let (mut fit, mut misfit) = (false, false);
        for (channel, energy) in self.channels.iter_mut().zip(&mut self.verdict.energies) {
            let sums = std::mem::take(&mut channel.sums);
            *energy += sums[0];
            let weight = 1.0 / (sums[0] + QUIET_SHARE * sums[2] + floor);
            channel.means =
                from_fn(|i| channel.means[i] + RATE * (weight * sums[i] - channel.means[i]));
            let [kept, related, removed] = channel.means;
            let explains = related * related > explained * kept * removed;
            let factor = if explains || channel.misfit { related / (removed + TRUST) } else { 0.0 };
            // While a channel hears only its own source, its last judgement stands.
            if removed > if explains { HEARD_IF_EXPLAINED } else { HEARD } {
                let share = if channel.misfit { FIT_SHARE } else { 1.0 };
                channel.misfit = !(share * least..share * most).contains(&factor);
                self.swings = [self.swings[0] + factor * factor, self.swings[1] + 1.0];
                // Talkers show a fit outright when one pauses. Music never does.
                let shown = kept < removed || !self.tolerance.in_turns;
                (fit, misfit) = (fit || !channel.misfit && shown, misfit || channel.misfit);
            }
        }
        if fit && !misfit {
            self.channels.iter_mut().for_each(|channel| channel.misfit = false);
            self.verdict.fit_seconds += BLOCK_SECONDS;
        }
        self.verdict.misfit_seconds += BLOCK_SECONDS * f32::from(misfit);
    }

    pub fn is_misfit(&self) -> bool {
        self.channels.iter().any(|channel| channel.misfit)
    }

    /// How much of the separation may be heard in this sample, from 0 to 1.
    #[inline]
    pub fn next(&mut self) -> f32 {
        self.wet =
            (self.wet + if self.is_misfit() { -self.step } else { self.step }).clamp(0.0, 1.0);
        self.wet
    }

    /// New filters start with a clean record.
    pub fn acquit(&mut self, tolerance: Tolerance) {
        (self.channels, self.tolerance) = (Default::default(), tolerance);
    }

    /// Leaves the audio alone at once, to fade back in.
    pub fn duck(&mut self) {
        self.wet = 0.0;
    }

    pub fn take_verdict(&mut self) -> Verdict {
        std::mem::take(&mut self.verdict)
    }
}
