//! A file through the live engine.

use std::sync::{Arc, Mutex};

use super::learner::Learner;
use super::timing::Timing;
use super::{CHANNELS, Control, Engine, Latency, Listen, Pace, Settings};
use crate::audio::{Audio, repaired};
use crate::engine::file::Separation;
use crate::error::{Error, check_range};
use crate::method::{Observer, Options, Report, Sources};

const BLOCK: usize = 4096;

/// The stems that an offline bounce of the plugin gives, with the latency taken out.
pub fn separate(
    mix: &Audio,
    options: &Options,
    latency: Latency,
    observer: &mut dyn Observer,
) -> Result<Separation, Error> {
    mix.check()?;
    options.check()?;
    if !matches!(options.sources, Sources::PerMicrophone | Sources::Count(CHANNELS)) {
        return Err(Error::LiveSources);
    }
    check_range(
        "live, the number of microphones",
        mix.channels.len() as f64,
        2.0..=CHANNELS as f64,
    )?;
    let (timing, report) = (Timing::at(mix.sample_rate), Arc::<Mutex<Report>>::default());
    let control = Control::default();
    let mut engine =
        Engine::with_learner(timing, &control, Learner::new(timing, &control, report.clone()))?;
    let settings =
        Settings { listen: Listen::Source(0), latency, options: *options, ..Settings::default() };
    let (latency, mut first) = (engine.latency_samples(latency), mix.clone());
    let length = mix.samples() + latency;
    first.channels.iter_mut().for_each(|channel| channel.resize(length, 0.0));
    let (left, right) = first.channels.split_at_mut(1);
    for (i, (left, right)) in left[0].chunks_mut(BLOCK).zip(right[0].chunks_mut(BLOCK)).enumerate()
    {
        engine.process(&mut [left, right], &settings, Pace::Offline);
        if observer.progress((i * BLOCK) as f32 / length as f32).is_break() {
            return Err(Error::Cancelled);
        }
    }
    first.channels.iter_mut().for_each(|channel| drop(channel.drain(..latency)));
    let mut second = mix.clone();
    for (rest, first) in second.channels.iter_mut().zip(&first.channels) {
        rest.iter_mut().zip(first).for_each(|(rest, first)| *rest = repaired(*rest) - first);
    }
    drop(engine);
    let report = report.lock().map(|report| report.clone()).unwrap_or_default();
    Ok(Separation { stems: vec![first, second], report })
}
