//! The audio of a take that is learned from, in frames that are alike at every sample rate.

use super::delays::delay;
use super::levels::Levels;
use super::swing::{balance_db, leading_frames, swing_db};
use crate::linalg::in_parallel;
use crate::linalg::rows::{energy, inner};
use crate::stft::{Spectra, Stft};

/// Long enough to part two voices' harmonics, and short enough to part two drums' hits. At the usual
/// rates it is a whole number of samples with only small factors.
const FRAME_SECONDS: f32 = 0.08;
pub const HOP_SECONDS: f32 = FRAME_SECONDS / 4.0;
pub const BIN_HZ: f32 = 1.0 / FRAME_SECONDS;

const SHORTEST_SECONDS: f32 = 2.0;
const PAUSES_DB: f32 = 24.0;
/// Only a copy keeps its phases so well.
const COPIED: f32 = 0.95;
/// Sound goes from one ear to the other and back in less than this.
const HEAD_SECONDS: f32 = 0.0014;

pub fn frame_samples(sample_rate: u32) -> usize {
    4 * (HOP_SECONDS * sample_rate as f32).round() as usize
}

/// Digital silence has no offset, and stays silence.
#[inline]
pub fn centred(sample: f32, offset: f32) -> f32 {
    if sample == 0.0 { 0.0 } else { sample - offset }
}

/// The mean of a signal's quietest tenth. An offset that comes and goes with a source is its sound.
fn offset(signal: &[f32], sample_rate: u32) -> f32 {
    let ones = vec![1.0; sample_rate as usize / 4];
    let mean = |a: &[f32], b: &[f32]| inner(a, b) / ones.len() as f32;
    let mut parts = Vec::from_iter(
        signal.chunks_exact(ones.len()).map(|part| (mean(part, part), mean(part, &ones))),
    );
    parts.sort_by(|a, b| a.0.total_cmp(&b.0));
    let quietest = &parts[..parts.len().div_ceil(10)];
    quietest.iter().map(|part| part.1).sum::<f32>() / quietest.len().max(1) as f32
}

pub struct Take {
    /// Each without its offset and at a mean power of one, so that nothing depends on a preamplifier.
    pub signals: Vec<Vec<f32>>,
    /// The offsets that were taken out, and the gains that followed.
    pub offsets: Vec<f32>,
    pub gains: Vec<f32>,
    pub sample_rate: u32,
    /// Up to some frequency.
    pub spectra: Spectra,
    pub(super) levels: Vec<Levels>,
}

impl Take {
    pub fn new(mut signals: Vec<Vec<f32>>, sample_rate: u32, highest_hz: f32) -> Self {
        let levelled = in_parallel(&mut signals, |signal| {
            let offset = offset(signal, sample_rate);
            signal.iter_mut().for_each(|sample| *sample = centred(*sample, offset));
            let power = energy(signal) / signal.len().max(1) as f64;
            let gain = if power > 1e-30 { power.sqrt().recip() as f32 } else { 1.0 };
            signal.iter_mut().for_each(|sample| *sample *= gain);
            (offset, gain)
        });
        let (offsets, gains) = levelled.into_iter().unzip();
        let size = frame_samples(sample_rate);
        let centres: Vec<_> = (0..=signals[0].len()).step_by(size / 4).collect();
        let bins = ((highest_hz / BIN_HZ) as usize).min(size / 2);
        let spectra = Spectra::analyse(&signals, &Stft::for_subbands(size), bins, &centres);
        let levels = in_parallel(0..signals.len(), |track| Levels::new(&spectra, track));
        Self { signals, offsets, gains, sample_rate, spectra, levels }
    }

    pub fn tracks(&self) -> usize {
        self.signals.len()
    }

    pub fn frames(&self) -> usize {
        self.spectra.frames()
    }

    pub fn is_long_enough(&self) -> bool {
        self.frames() as f32 * HOP_SECONDS >= SHORTEST_SECONDS
    }

    /// Whether two tracks are the same recording, as dual mono or a safety track is.
    pub fn is_copy(&self, track: usize, other: usize) -> bool {
        let delay = delay(self, track, other, &self.levels[track].loudest_frames());
        delay.is_some_and(|delay| delay.coherence > COPIED) && self.swing_db(track, other) < 1.0
    }

    /// The first of each set of copies.
    pub fn without_copies(&self, mut tracks: Vec<usize>) -> Vec<usize> {
        let all = tracks.clone();
        tracks
            .retain(|&track| !all.iter().any(|&other| other < track && self.is_copy(track, other)));
        tracks
    }

    /// Whether some references are microphones in a room, each much nearer its own source, and not
    /// the sides of a mix or of a dummy head.
    pub fn are_close(&self, references: &[usize]) -> bool {
        let pairs = || {
            references
                .iter()
                .flat_map(|&a| references.iter().map(move |&b| (a, b)))
                .filter(|(a, b)| a != b)
        };
        let delay = |a: usize, b: usize| {
            delay(self, a, b, &leading_frames(&self.levels[a], &self.levels[b]))
        };
        let is_narrow = |(a, b)| matches!([delay(a, b), delay(b, a)], [Some(there), Some(back)] if (there.seconds + back.seconds).abs() < HEAD_SECONDS);
        !pairs().all(is_narrow)
    }

    /// How far the ratio of two tracks swings.
    pub fn swing_db(&self, first: usize, second: usize) -> f32 {
        swing_db(&self.levels[first], &self.levels[second])
    }

    /// A track's power over another's, for a sound that is as far from both.
    pub fn balance(&self, track: usize, other: usize) -> f32 {
        10f32.powf(balance_db(&self.levels[track], &self.levels[other]) / 10.0)
    }

    /// Whether a track's level ranges as widely as that of someone who speaks alone.
    pub fn has_pauses(&self, track: usize) -> bool {
        self.levels[track].range_db() > PAUSES_DB
    }

    /// The share of a track's power that lies in so many bins of the first tile.
    pub fn share_below(&self, track: usize, bins: usize) -> f32 {
        let frames = self.spectra.tile(0)[track..].iter().step_by(self.tracks());
        let power: f32 =
            frames.flat_map(|tile| (0..bins).map(|bin| tile.get(bin).norm_sqr())).sum();
        2.0 * power / (self.frames() * frame_samples(self.sample_rate)) as f32
    }

    /// For how long a track is loud, as if it were equally loud throughout.
    pub fn sounding_seconds(&self, track: usize) -> f32 {
        let powers = || self.levels[track].overall.now.iter().map(|level| 10f32.powf(level / 10.0));
        HOP_SECONDS * powers().sum::<f32>().powi(2)
            / powers().map(|power| power * power).sum::<f32>()
    }

    /// Whether a track has any sound in each frame, or is cut to digital silence.
    pub fn open(&self, track: usize) -> &[bool] {
        &self.levels[track].open
    }
}
