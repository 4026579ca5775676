//! Blind measures that hold on frames they were not fitted to.
//!
//! Any two stems are correlated by chance in each bin, and a filter fitted to that does harm. A real
//! leak is the same in other frames. So the correlation is measured twice, on frames that share no
//! audio, and only what the two measurements agree on counts.

use super::leakage::QUIET;
use super::{Frames, Stem, best_microphones, pairs};
use crate::linalg::rows::{decibels, inner};
use crate::stft::{Grid, Spectrogram};

/// A source is never taken for more than this far under another, which a leak would not be.
const DEEPEST: f32 = 1e-4;
const MOVEMENT_WINDOW_MS: f32 = 256.0;

/// The leakage that a fixed filter of some length could still remove.
#[derive(Clone, Copy, Debug)]
pub struct Residue {
    /// The share of a fitted filter that would hold on other frames: 1 is all, 0 is chance.
    pub agreement: f32,
    /// The leak that holds, against the stem that it is in, in the worst pair.
    pub level_db: f32,
    /// All the leaks that hold, against all the stems.
    pub overall_db: f32,
}

/// One channel of each stem, and its power around each bin.
struct Channels {
    signals: Vec<Spectrogram>,
    powers: Vec<Grid>,
    variances: Vec<Grid>,
}

impl Channels {
    fn new(stems: &[Stem], frames: &Frames) -> Self {
        let best = stems.iter().zip(best_microphones(stems));
        let signals: Vec<_> = best.map(|(stem, mic)| frames.analyse(&stem[mic])).collect();
        let powers: Vec<_> = signals.chunks(1).map(Spectrogram::power).collect();
        let variances = powers.iter().map(|power| power.clone().smoothed_over_bins(4)).collect();
        Self { signals, powers, variances }
    }

    /// `φₐ`, and `φₐ yₐ ȳᵦ`.
    fn correlation(&self, a: usize, b: usize) -> (Grid, Spectrogram) {
        let weights = self.variances[a]
            .clone()
            .with(&self.variances[b], |own, other| 1.0 / (own + DEEPEST * other + QUIET));
        let products = self.signals[b].clone().conj().times(&self.signals[a]).scaled(&weights);
        (weights, products)
    }
}

/// Compares alternate runs of frames.
pub fn residue(stems: &[Stem], sample_rate: u32, window_ms: f32) -> Residue {
    let channels = Channels::new(stems, &Frames::new(sample_rate, window_ms));
    let means: Vec<_> = channels.powers.iter().map(Grid::mean_over_time).collect();
    let part = (channels.powers[0].frames() / 8).clamp(8, 16);
    let (mut agreed, mut weights_sum, mut level) = (0.0, QUIET, 0.0f32);
    let mut leaks = 0.0;
    for (a, b) in pairs(stems.len()) {
        let (weights, products) = channels.correlation(a, b);
        let [own, other] = [a, b].map(|n| channels.powers[n].clone().with(&weights, |p, w| p * w));
        let halves = [0, 1].map(|half| {
            [&products.re, &products.im, &own, &other]
                .map(|grid| grid.sum_over_time((0..).map(|t| f32::from(t / part % 2 == half))))
        });
        let (mut shared, mut all, mut leak, mut fitted) = (0.0, QUIET, 0.0, 0.0);
        for (bin, (mean_a, mean_b)) in means[a].iter().zip(&means[b]).enumerate() {
            let [[re1, im1, own1, other1], [re2, im2, own2, other2]] =
                halves.each_ref().map(|sums| sums.each_ref().map(|sum| sum[bin]));
            let (scale1, scale2) = (own1 * other1 + QUIET, own2 * other2 + QUIET);
            let (both, weight) =
                (re1 * re2 + im1 * im2, (mean_a.sqrt() * mean_b.sqrt()).sqrt().sqrt());
            shared += weight * both / (scale1.sqrt() * scale2.sqrt());
            all += weight
                * 0.5
                * ((re1 * re1 + im1 * im1) / scale1 + (re2 * re2 + im2 * im2) / scale2);
            let energy = mean_b / (0.25 * (other1 + other2).powi(2) + QUIET);
            leak += energy * both;
            fitted += energy * ((re1 + re2).powi(2) + (im1 + im2).powi(2));
        }
        // A pair counts by how much a fit would change, so the best known one cannot speak for all.
        (agreed, weights_sum) =
            (agreed + fitted.sqrt() * shared / all, weights_sum + fitted.sqrt());
        leaks += leak;
        level = level.max(leak / (means[a].iter().sum::<f32>() + QUIET));
    }
    let overall_db = decibels(leaks / (means.iter().flatten().sum::<f32>() + QUIET));
    Residue { agreement: agreed / weights_sum, level_db: decibels(level), overall_db }
}

/// How well the leakage in a frame predicts that in the next one it does not overlap: 1 is fully,
/// 0 is chance. Fixed filters leave none of that behind unless the sources move.
pub fn movement(stems: &[Stem], sample_rate: u32) -> f32 {
    let channels = Channels::new(stems, &Frames::new(sample_rate, MOVEMENT_WINDOW_MS));
    let (mut shared, mut all) = (0.0, 1e-9);
    for (a, b) in pairs(stems.len()) {
        let (_, products) = channels.correlation(a, b);
        let sizes = Spectrogram::power(std::slice::from_ref(&products));
        // Loud points count more, but not so much more that a few decide.
        let Spectrogram { re, im } =
            products.map(|part| part.with(&sizes, |x, size| x / (size + QUIET).sqrt().sqrt()));
        let sizes = sizes.clone().with(&sizes, |size, _| size.sqrt().sqrt());
        let lagged = |grid: &Grid| {
            grid.rows().zip(grid.rows().skip(4)).map(|(a, b)| f64::from(inner(a, b))).sum::<f64>()
        };
        shared += lagged(&re) + lagged(&im);
        all += lagged(&sizes);
    }
    (shared / all) as f32
}
