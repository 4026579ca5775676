//! Where the sources of a mix lie between two channels, before anything is separated.
//!
//! Where one source sounds alone, the channels' covariance over a few neighbouring points has rank
//! one, and shows that source's direction (Arberet, Gribonval and Bimbot 2010). Such points vote.

mod delays;
mod pans;
mod survey;

use realfft::num_complex::Complex64;

use crate::stft::{Grid, Spectrogram, Stft, window_samples};
pub use survey::Survey;

/// A source's direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bearing {
    /// 0 is the first channel alone, and π / 2 the second.
    pub pan_radians: f32,
    /// How much later it reaches the second channel.
    pub delay_seconds: f32,
}

impl Bearing {
    /// Whether two bearings can be one source's, measured twice.
    fn is_near(self, other: Self, staging: Staging) -> bool {
        match staging {
            Staging::Room => (self.delay_seconds - other.delay_seconds).abs() < 35e-6,
            _ => (self.pan_radians - other.pan_radians).abs().to_degrees() < 4.0,
        }
    }

    /// How a channel hears it at a frequency.
    pub fn response(self, channel: usize, hz: f32) -> Complex64 {
        let (second, first) = f64::from(self.pan_radians).sin_cos();
        let phase = -std::f64::consts::TAU * f64::from(hz * self.delay_seconds);
        if channel == 0 { first.into() } else { Complex64::from_polar(second, phase) }
    }
}

/// What kind of mix it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// Panned, and nothing else.
    Dry,
    /// Panned, with reverb or wide parts.
    Finished,
    /// The sources differ in delay.
    Room,
}

/// A peak in a histogram of the votes.
#[derive(Clone, Copy)]
struct Candidate {
    bearing: Bearing,
    /// Whether it shows a source by itself, and not only one that is known to exist.
    certain: bool,
}

/// One point's direction, as a unit vector, and how far to trust it.
struct Vote {
    frame: u32,
    bin: u32,
    /// The first channel's power less the second's.
    level: f32,
    /// Twice their cross-spectrum.
    in_phase: f32,
    quadrature: f32,
    weight: f32,
}

/// Shows `count` each point's vote. Loud points, onsets and points of rank one weigh most.
fn poll(pair: [&[f32]; 2], stft: &mut Stft, mut count: impl FnMut(Vote)) {
    /// A point further than this from rank one has no weight worth adding.
    const MOST_IMPURE: f32 = 0.3;
    const PURE: f32 = 0.01;
    const ONSET_FRAMES: usize = 2;
    const LOWEST_BIN: usize = 2;
    let bins = stft.size() / 2;
    let [first, second] = pair.map(|signal| [Spectrogram::analyse(signal, stft, bins)]);
    let powers = [&first, &second].map(|channel| Spectrogram::power(channel));
    let ([first], [second]) = (first, second);
    let pool = |grid: Grid| grid.smoothed_over_time(1).smoothed_over_bins(1);
    let cross = first.times(&second.conj()).map(pool);
    let [first, second] = powers.map(pool);
    let total = second.with(&first, |a, b| a + b);
    let means = total.mean_over_time();
    let evenness: Vec<f32> = means.iter().map(|mean| (mean + 1e-20).powf(-0.125)).collect();
    for (point, &power) in total.values.iter().enumerate().skip(ONSET_FRAMES * bins) {
        let bin = point % bins;
        let (re, im) = (cross.re.values[point], cross.im.values[point]);
        let parts = [2.0 * first.values[point] - power, 2.0 * re, 2.0 * im];
        let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
        if bin >= LOWEST_BIN && length > (1.0 - MOST_IMPURE) * power + 1e-12 {
            let onset = power / (power + total.values[point - ONSET_FRAMES * bins]);
            let doubt = 1.0 - length / power + PURE;
            let weight = power.sqrt().sqrt() * evenness[bin] * onset.powi(4) / doubt / doubt.sqrt();
            let [level, in_phase, quadrature] = parts.map(|part| part / length);
            count(Vote {
                frame: (point / bins) as u32,
                bin: bin as u32,
                level,
                in_phase,
                quadrature,
                weight,
            });
        }
    }
}

fn transform(sample_rate: u32, window_ms: f32) -> (Stft, f32) {
    let size = window_samples(sample_rate, window_ms);
    (Stft::new(size), sample_rate as f32 / size as f32)
}
