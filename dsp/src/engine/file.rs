//! A whole recording at once.

use crate::audio::{Audio, repaired};
use crate::error::{Error, check_range};
use crate::linalg::without_denormals;
use crate::method::{Excerpt, Job, Observer, Options, Recording, Report, Sources, count_sources};
use crate::refine::Stems;
use crate::render::Guard;

pub struct Separation {
    /// Each source as every microphone hears it. They sum to the input.
    pub stems: Vec<Audio>,
    pub report: Report,
}

/// Splits a recording into its sources, on rayon's threads.
///
/// Source n is the one nearest microphone n; else they go from left to right.
pub fn separate(
    mix: &Audio,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Separation, Error> {
    mix.check()?;
    options.check()?;
    without_denormals(|| {
        let sample_rate = mix.sample_rate;
        let (signals, gains) = at_full_scale(&mix.channels);
        let excerpt = Excerpt::choose(&signals, sample_rate);
        let recording = Recording { signals: excerpt.of(&signals), sample_rate };
        let (report, signals, excerpt) = (Report::default(), &signals, &excerpt);
        let mut job = Job { signals, excerpt, recording, sources: 0, options, observer, report };
        job.sources = sources(&mut job)?;
        let mut stems = match job.sources {
            1 => vec![signals.clone()],
            _ => (options.method.separate)(&mut job)?,
        };
        restore_scale(&mut stems, &gains, mix);
        let stems = stems.into_iter().map(|channels| Audio { sample_rate, channels }).collect();
        Ok(Separation { stems, report: job.report })
    })
}

fn sources(job: &mut Job) -> Result<usize, Error> {
    let microphones = job.recording.microphones();
    match job.options.sources {
        Sources::PerMicrophone => Ok(microphones),
        Sources::Count(count) => {
            check_range("the number of sources", count as f64, 2.0..=microphones as f64)
                .map(|()| count)
        }
        Sources::Estimate => {
            let count = count_sources(&job.recording).max(1);
            job.note(format!("Sources found: {count}."));
            Ok(count)
        }
    }
}

/// Every channel at about the same level, so that no later step depends on a microphone's gain,
/// and the gains that did it.
fn at_full_scale(channels: &[Vec<f32>]) -> (Vec<Vec<f32>>, Vec<f32>) {
    /// A channel further under the loudest is dead, and its noise is not worth raising.
    const DEAD: f64 = 1e-6;
    let mut signals: Vec<Vec<f32>> =
        channels.iter().map(|x| x.iter().copied().map(repaired).collect()).collect();
    let power =
        |x: &Vec<f32>| x.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / x.len().max(1) as f64;
    let powers: Vec<f64> = signals.iter().map(power).collect();
    let floor = powers.iter().fold(1e-40, |most, &power| power.max(most)) * DEAD;
    let gains: Vec<f32> =
        powers.iter().map(|power| power.max(floor).sqrt().recip() as f32).collect();
    signals.iter_mut().zip(&gains).for_each(|(x, gain)| x.iter_mut().for_each(|x| *x *= gain));
    (signals, gains)
}

/// Undoes the gains, guards the stems, and makes the last exactly what the others leave.
fn restore_scale(stems: &mut Stems, gains: &[f32], mix: &Audio) {
    let Some((last, others)) = stems.split_last_mut() else { return };
    let mut guard = Guard::new(mix.sample_rate);
    for i in 0..mix.samples() {
        guard.hear(mix.channels.iter().fold(0.0, |level, x| repaired(x[i]).abs().max(level)));
        for (mic, gain) in gains.iter().enumerate() {
            let mut remains = repaired(mix.channels[mic][i]);
            for stem in &mut *others {
                stem[mic][i] = guard.take(stem[mic][i] / gain, &mut remains);
            }
            last[mic][i] = remains;
        }
    }
}
