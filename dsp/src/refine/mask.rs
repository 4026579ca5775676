//! A mask on the leakage that remains: where a stem holds no more than the others are known to
//! leak into it, what it holds goes back to them.

use super::leakage::{QUIET, kept_for, linger};
use super::{Frames, Leakage, Stems, no_change, pairs, transfer};
use crate::linalg::rows::{combine, inner};
use crate::stft::{Grid, Spectrogram};

pub const MASK_WINDOW_MS: f32 = 80.0;

#[derive(Clone, Copy)]
pub struct Strictness {
    /// Leakage is measured where it is least, and swings far above its mean.
    margin: f32,
    /// A leak measured above this is the stem's own source playing on. The mask backs off from it.
    credible_leak: f32,
}

impl Strictness {
    /// For people who take turns at their own microphones.
    pub const FIRM: Self = Self { margin: 16.0, credible_leak: 0.01 };
    /// For sources that are as loud in each other's stems, where a wrong cut costs more.
    pub const GENTLE: Self = Self { margin: 8.0, credible_leak: 0.003 };

    fn margin(self, leak: f32) -> f32 {
        self.margin / (1.0 + (leak / self.credible_leak).powi(2))
    }
}

/// What a mask knows: rows with a number for each bin.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// For each stem, then each other source: the share of its power that may be in the stem.
    pub leaks: Vec<Vec<f32>>,
    /// The same over all bins.
    pub overall: Vec<f32>,
    /// Weights under which a sum over bins is not ruled by the bass.
    pub evenness: Vec<f32>,
}

impl Mask {
    /// `None` unless some leak is known well enough to mask.
    pub fn new(leakage: &Leakage, strictness: Strictness) -> Option<Self> {
        let margins = || {
            pairs(leakage.overall.len())
                .map(|(a, b)| (a, b, strictness.margin(leakage.overall[a][b])))
        };
        let allowed = |margin: f32, ratio: f32| margin * ratio / (1.0 + margin * ratio);
        let leak = |(a, b, margin): (usize, usize, f32)| {
            leakage.by_bin[a][b].iter().map(|ratio| allowed(margin, *ratio)).collect()
        };
        margins().any(|(_, _, margin)| margin > 1.0).then(|| Self {
            leaks: margins().map(leak).collect(),
            overall: margins()
                .map(|(a, b, margin)| allowed(margin, leakage.overall[a][b]))
                .collect(),
            evenness: leakage.evenness.clone(),
        })
    }

    /// Masks whole stems. The leakage must have been measured with the same `frames`.
    pub fn apply(&self, stems: &mut Stems, frames: &Frames) {
        frames.edit(stems, 0.4, |stems| {
            let powers: Vec<Grid> = stems.iter().map(|stem| Spectrogram::power(stem)).collect();
            let mut masker = Masker::new(stems.len(), frames);
            let mut gains = vec![Grid { bins: frames.bins, values: Vec::new() }; self.leaks.len()];
            for t in 0..powers[0].frames() {
                let rows: Vec<_> = powers.iter().filter_map(|power| power.rows().nth(t)).collect();
                gains
                    .iter_mut()
                    .zip(masker.next(self, &rows))
                    .for_each(|(all, row)| all.values.extend(row));
            }
            let mut changes = no_change(&stems[1..]);
            for ((a, b), gains) in pairs(stems.len()).zip(&gains) {
                for (mic, channel) in stems[a].iter().enumerate() {
                    transfer(&mut changes, mic, [a, b], &channel.clone().scaled(gains));
                }
            }
            changes
        });
    }
}

/// Runs a mask frame by frame, for files and live. Allocates only in `new`.
pub struct Masker {
    kept: f32,
    /// A row for each source.
    decays: Vec<Vec<f32>>,
    causes: Vec<Vec<f32>>,
    /// Ordered as [`Mask::leaks`].
    gains: Vec<Vec<f32>>,
    total: Vec<f32>,
    removed: Vec<f32>,
}

impl Masker {
    pub fn new(sources: usize, frames: &Frames) -> Self {
        let row = vec![0.0; frames.bins];
        let rows = |count| vec![row.clone(); count];
        let (decays, causes, gains) = (rows(sources), rows(sources), rows(sources * (sources - 1)));
        Self {
            kept: kept_for(frames.hop_seconds),
            decays,
            causes,
            gains,
            total: row.clone(),
            removed: row,
        }
    }

    /// Takes each stem's powers in a frame, and gives the share of it that goes to each other one.
    ///
    /// A stem loses `1 / (1 + near · wide)`, where each is its power over the leak's: around the
    /// bin, and over the whole frame. So a talker who is speaking keeps even their weak bins.
    pub fn next(&mut self, mask: &Mask, powers: &[impl AsRef<[f32]>]) -> &[Vec<f32>] {
        for ((cause, decay), power) in self.causes.iter_mut().zip(&mut self.decays).zip(powers) {
            cause.copy_from_slice(power.as_ref());
            linger(cause, decay, self.kept);
        }
        for ((_, b), (gains, leak)) in
            pairs(powers.len()).zip(self.gains.iter_mut().zip(&mask.leaks))
        {
            gains.copy_from_slice(&self.causes[b]);
            combine(gains, leak, |cause, leak| cause * leak + QUIET);
        }
        for (gains, power) in self.gains.chunks_mut(powers.len() - 1).zip(powers) {
            let (power, total) = (power.as_ref(), &mut self.total);
            total.fill(0.0);
            gains.iter().for_each(|leak| combine(total, leak, |total, leak| total + leak));
            let wide =
                (inner(power, &mask.evenness) / (inner(total, &mask.evenness) + QUIET)).min(1e12);
            let around = power.windows(3).zip(total.windows(3));
            for (removed, (power, leak)) in self.removed[1..].iter_mut().zip(around) {
                let near = leak[0] + leak[1] + leak[2];
                *removed = near / (near + (power[0] + power[1] + power[2]) * wide) / leak[1];
            }
            gains
                .iter_mut()
                .for_each(|leak| combine(leak, &self.removed, |leak, share| leak * share));
        }
        &self.gains
    }

    pub fn clear(&mut self) {
        self.decays.iter_mut().for_each(|decay| decay.fill(0.0));
    }
}
