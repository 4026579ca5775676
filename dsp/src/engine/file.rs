//! A whole recording at once.

use std::time::Instant;

use super::learned_bins;
use crate::audio::{Audio, repaired};
use crate::error::Error;
use crate::linalg::{Matrices, without_denormals};
use crate::method::{Observer, Options, Report, Solver, Threads, run_stages};
use crate::render::{Fir, Guard, Projection, convolve, source_order};
use crate::stft::{Fft, Spectra, Stft, window_samples};

/// A longer recording is learned from frames spread evenly over it, up to this much of them.
const SPECTRA_BYTES: usize = 256 << 20;
/// Whatever they weigh.
const FEWEST_FRAMES: usize = 128;

pub struct Separation {
    /// Each source as every microphone hears it. They sum to the input.
    pub stems: Vec<Audio>,
    pub report: Report,
}

/// Splits a recording into one source for each of its channels, on rayon's threads.
///
/// Source n is the one nearest microphone n; else they go from left to right.
pub fn separate(
    mix: &Audio,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Separation, Error> {
    mix.check()?;
    options.check()?;
    let rate = mix.sample_rate;
    let signals: Vec<Vec<f32>> =
        mix.channels.iter().map(|signal| signal.iter().copied().map(repaired).collect()).collect();
    let size = window_samples(rate, options.window_ms.unwrap_or(options.method.window_ms));
    let bins = learned_bins(size, rate);
    let centres = frame_centres(&signals, size, bins);
    let mut report =
        Report { window_samples: size, bins, frames: centres.len(), ..Report::default() };

    let spectra = Spectra::analyse(&signals, &Stft::new(size), bins, &centres);
    let started = Instant::now();
    let mut solver = Solver::new(&spectra, Matrices::identity(signals.len(), bins), Threads::Rayon);
    report.solve_seconds = started.elapsed().as_secs_f64();
    let iterations = options.iterations.unwrap_or(options.method.iterations);
    run_stages(&mut solver, &(options.method.stages)(options, iterations), observer, &mut report)?;
    let order = source_order(&Projection::new(&solver.demixing), &solver.covariance(), size, rate);
    let demixing = solver.demixing.with_rows(&order);
    drop(spectra);

    let (projection, mut fft) = (Projection::new(&demixing), Fft::new(size));
    let filter = |n| Fir::design(&projection.image(n, size / 2 + 1), &mut fft, size / 2);
    let mut stems: Vec<_> =
        (0..signals.len() - 1).map(filter).map(|fir| convolve(&fir, &signals)).collect();
    let last = without_denormals(|| take_from(signals, &mut stems, rate));
    stems.push(last);
    let stems = stems.into_iter().map(|channels| Audio { sample_rate: rate, channels }).collect();
    Ok(Separation { stems, report })
}

/// Frames a quarter of a window apart, less the digitally silent ones, which teach nothing.
fn frame_centres(signals: &[Vec<f32>], size: usize, bins: usize) -> Vec<usize> {
    let (length, hop) = (signals[0].len(), size / 4);
    let sounds = |&centre: &usize| {
        let span = centre.saturating_sub(size / 2).min(length)..(centre + size / 2).min(length);
        signals.iter().any(|signal| signal[span.clone()].iter().any(|&sample| sample != 0.0))
    };
    let all: Vec<_> = (0..length + hop).step_by(hop).filter(sounds).collect();
    let most = (SPECTRA_BYTES / (bins * signals.len() * 8)).max(FEWEST_FRAMES);
    let kept = all.len().clamp(1, most);
    (0..kept).map(|i| all.get(i * all.len() / kept).copied().unwrap_or(0)).collect()
}

/// Guards the stems, and returns what they leave of the input.
fn take_from(mut input: Vec<Vec<f32>>, stems: &mut [Vec<Vec<f32>>], rate: u32) -> Vec<Vec<f32>> {
    let mut guard = Guard::new(rate);
    for i in 0..input[0].len() {
        guard.hear(input.iter().fold(0.0, |level, signal| signal[i].abs().max(level)));
        for (channel, remains) in input.iter_mut().enumerate() {
            for stem in &mut *stems {
                stem[channel][i] = guard.take(stem[channel][i], &mut remains[i]);
            }
        }
    }
    input
}
