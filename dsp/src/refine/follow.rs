//! Filters that follow sources as they move.
//!
//! The fixed filters are right for where the sources are on average. What a source leaks from
//! where it is now is still a linear function of its own stem, for a second or so. So each stem
//! `s` is regressed on each other stem `y` over the nearby frames and bins:
//!
//! ```text
//! c = ⟨φ s ȳ⟩ / (⟨φ |y|²⟩ + κ / ρ)
//! ```
//!
//! `φ` is the inverse of the stem's own power, as in the solver, and the measured leakage `ρ` is
//! the prior's variance: a filter that already fits is left as it is.

use super::leakage::QUIET;
use super::{Frames, Leakage, Stem, Stems, best_microphones, pairs, transfer};
use crate::stft::{Grid, Spectrogram};

const WINDOW_MS: f32 = 512.0;
/// Above this a few centimetres are a whole wave, and the leak changes too fast to follow.
const HIGHEST_HZ: f32 = 6000.0;
const REACH_SECONDS: f32 = 1.0;
/// `κ`
const PRIOR_WEIGHT: f32 = 0.03;
/// Leakage reads too high on music.
const MOST_LEAK: f32 = 0.03;
const ROUNDS: usize = 2;

pub struct Following {
    frames: Frames,
    leakage: Leakage,
    mics: Vec<usize>,
}

impl Following {
    /// Measures the leakage on an excerpt of the stems.
    pub fn new(excerpt: &[Stem], sample_rate: u32) -> Self {
        let frames = Frames::new(sample_rate, WINDOW_MS).up_to(HIGHEST_HZ);
        let (mut leakage, mics) = (Leakage::measure(excerpt, &frames), best_microphones(excerpt));
        leakage
            .by_bin
            .iter_mut()
            .flatten()
            .flatten()
            .for_each(|ratio| *ratio = ratio.clamp(1e-9, MOST_LEAK));
        Self { frames, leakage, mics }
    }

    /// Gives each leak back to its source's stem.
    pub fn apply(&self, stems: &mut Stems) {
        let Self { frames, leakage, mics } = self;
        let nearby = |grid: Grid| {
            grid.smoothed_over_time(frames.frames_in(REACH_SECONDS)).smoothed_over_bins(2)
        };
        frames.edit(stems, 1.5 * REACH_SECONDS, |stems| {
            let mut now = stems.to_vec();
            for _ in 0..ROUNDS {
                let powers: Vec<Grid> =
                    now.iter().map(|stem| Spectrogram::power(stem).smoothed_over_bins(2)).collect();
                let mut next = stems.to_vec();
                for (a, b) in pairs(mics.len()) {
                    let (cause, ratio) = (&now[b][mics[b]], &leakage.by_bin[a][b]);
                    let weights = powers[b].clone().with_row(ratio, |power, ratio| power * ratio);
                    let weights = weights.with(&powers[a], |leak, own| 1.0 / (own + leak + QUIET));
                    let probe = cause.clone().conj().scaled(&weights);
                    let trust = nearby(
                        Spectrogram::power(std::slice::from_ref(cause))
                            .with(&weights, |a, b| a * b),
                    );
                    let trust =
                        trust.with_row(ratio, |seen, ratio| 1.0 / (seen + PRIOR_WEIGHT / ratio));
                    let cause = cause.clone().scaled(&trust);
                    for (mic, channel) in stems[a].iter().enumerate() {
                        transfer(
                            &mut next,
                            mic,
                            [a, b],
                            &channel.clone().times(&probe).map(nearby).times(&cause),
                        );
                    }
                }
                now = next;
            }
            let change = |(now, before): (Spectrogram, &Spectrogram)| Spectrogram {
                re: now.re.with(&before.re, |a, b| a - b),
                im: now.im.with(&before.im, |a, b| a - b),
            };
            now.pop();
            now.into_iter()
                .zip(stems)
                .map(|(now, before)| now.into_iter().zip(before).map(change).collect())
                .collect()
        });
    }
}
