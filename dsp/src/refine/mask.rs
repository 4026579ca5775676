//! A mask on the leakage that remains: where a stem holds no more than the others are known to
//! leak into it, what it holds goes back to them.

use super::leakage::{QUIET, lingering};
use super::{Frames, Leakage, Stems, no_change, transfer};
use crate::linalg::rows::{combine, inner, smoothed};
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

    /// Whether any leak is known well enough to mask.
    pub fn has_effect(self, leakage: &Leakage) -> bool {
        super::pairs(leakage.overall.len()).any(|(a, b)| self.margin(leakage.overall[a][b]) > 1.0)
    }
}

/// `leakage` must have been measured with the same `frames`.
pub fn mask(stems: &mut Stems, leakage: &Leakage, strictness: Strictness, frames: &Frames) {
    frames.edit(stems, 0.4, |stems| {
        let powers: Vec<Grid> = stems.iter().map(|stem| Spectrogram::power(stem)).collect();
        let causes: Vec<Grid> = powers.iter().map(|power| lingering(power, frames)).collect();
        let mut changes = no_change(&stems[1..]);
        for (a, power) in powers.iter().enumerate() {
            let others = || (0..stems.len()).filter(move |&b| b != a);
            let leak = |b: usize| {
                let margin = strictness.margin(leakage.overall[a][b]);
                causes[b].clone().with_row(&leakage.by_bin[a][b], |cause, ratio| {
                    cause * margin * ratio / (1.0 + margin * ratio) + QUIET
                })
            };
            let leaks: Vec<Grid> = others().map(leak).collect();
            let total =
                leaks[1..].iter().fold(leaks[0].clone(), |sum, leak| sum.with(leak, |a, b| a + b));
            let removed =
                removed_share(power, &total, &leakage.evenness).with(&total, |a, b| a / b);
            for (b, leak) in others().zip(leaks) {
                let gains = leak.with(&removed, |leak, share| leak * share);
                for (mic, channel) in stems[a].iter().enumerate() {
                    transfer(&mut changes, mic, [a, b], &channel.clone().scaled(&gains));
                }
            }
        }
        changes
    });
}

/// `1 / (1 + near · wide)`, where each is the stem's power over the leak's: around the bin, and
/// over the whole frame. So a talker who is speaking keeps even their weak bins.
fn removed_share(power: &Grid, leak: &Grid, evenness: &[f32]) -> Grid {
    let near = |grid: &Grid| grid.smoothed_over_time(1).smoothed_over_bins(1);
    let wide =
        |grid: &Grid| smoothed(&grid.rows().map(|row| inner(row, evenness)).collect::<Vec<_>>(), 1);
    let (mut share, leak_near) = (near(power), near(leak));
    for ((row, leak), (own, leaked)) in
        share.rows_mut().zip(leak_near.rows()).zip(wide(power).into_iter().zip(wide(leak)))
    {
        let wide = (own / leaked).min(1e12);
        combine(row, leak, |power, leak| leak / (leak + power * wide));
    }
    share
}
