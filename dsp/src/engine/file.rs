//! A whole recording at once.

use std::borrow::Cow;

use super::by_sound::BySound;
use super::close::Cast;
use super::finish::finish;
use crate::audio::{Audio, repaired};
use crate::error::Error;
use crate::linalg::rows::combine;
use crate::linalg::{in_parallel, vectorised, without_denormals};
use crate::method::{
    Excerpt, Job, Learned, Observer, Options, Recording, Report, Sources, Work, at_full_scale,
    count_panned, count_sources, moving_pans,
};
use crate::refine::Stems;
use crate::render::{Guard, Projection};

pub struct Separation {
    /// Each source as every microphone hears it. They sum to the input.
    pub stems: Vec<Audio>,
    pub report: Report,
}

impl Separation {
    /// From stems whose channels were raised by `gains`.
    pub(super) fn at_scale_of(
        mix: &Audio,
        mut stems: Stems,
        gains: &[f32],
        report: Report,
    ) -> Self {
        restore_scale(&mut stems, gains, mix);
        let audio = |channels| Audio { sample_rate: mix.sample_rate, channels };
        Self { stems: stems.into_iter().map(audio).collect(), report }
    }
}

/// Splits a recording into its sources, on rayon's threads.
///
/// Source n is the one nearest microphone n; else they go from left to right.
pub fn separate(
    mix: &Audio,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Separation, Error> {
    separate_like(mix, &[], options, observer)
}

/// [`separate`], where source n sounds like example n. It then goes by the sound alone, and masks
/// all channels alike. Sources beyond the examples are learned from the mix.
pub fn separate_like(
    mix: &Audio,
    examples: &[Audio],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Separation, Error> {
    mix.check()?;
    options.check()?;
    if let Some(plan) = BySound::plan(mix, examples, options)? {
        return without_denormals(|| plan.separate(mix, options, observer));
    }
    options.method.check_microphones(mix.channels.len())?;
    without_denormals(|| {
        let sample_rate = mix.sample_rate;
        let (signals, gains) = at_full_scale(mix.repaired());
        let excerpt = Excerpt::choose(&signals, sample_rate);
        let recording = Recording { signals: excerpt.of(&signals), sample_rate };
        let mut job = Job::new(recording, 0, options, observer);
        job.balance = gains[1] / gains[0];
        let whole = Recording { signals: Cow::Borrowed(&signals), sample_rate };
        let moving = moving_pans(&mut job, &whole)?.map(|(pair, path)| pair.stems(&mut job, &path));
        let cast = moving.is_none().then(|| Cast::of(&job)).flatten();
        if let Some(cast) = &cast
            && let Some(stems) = cast.stems(&mut job, &signals, &excerpt)?
        {
            return Ok(Separation::at_scale_of(mix, stems, &gains, job.report));
        }
        job.sources = if moving.is_some() { 2 } else { sources(&mut job)? };
        let stems = match options.method.work {
            _ if moving.is_some() => moving,
            _ if job.sources < 2 => None,
            Work::Filters(learn) => learn(&mut job)?
                .map(|found| apply(found, &signals, &excerpt, cast.as_ref(), &mut job))
                .transpose()?
                .flatten(),
            Work::Stems(split) => {
                job.recording.signals = Cow::Borrowed(&signals);
                split(&mut job)?
            }
        };
        let untouched = || Projection::untouched(signals.len(), job.sources).stems(&signals);
        let stems = stems.unwrap_or_else(untouched);
        Ok(Separation::at_scale_of(mix, stems, &gains, job.report))
    })
}

/// `None` if the audio is better left as it is.
fn apply(
    learned: Learned,
    signals: &[Vec<f32>],
    excerpt: &Excerpt,
    cast: Option<&Cast>,
    job: &mut Job,
) -> Result<Option<Stems>, Error> {
    let Learned { mut projection, clues, wiener, .. } = learned;
    if let Some(wiener) = wiener {
        return wiener.stems(signals, |share| job.progress(0.5 + share / 2.0)).map(Some);
    }
    projection.put_in_order(job.recording.sample_rate);
    let mut stems = projection.stems(signals);
    if clues.is_some() && cast.is_some_and(|cast| cast.is_one_talker_split(&stems, excerpt)) {
        let notes = vec![
            "The audio was left as it is: the channels carry only one source between them.".into(),
        ];
        job.report = Report { notes, separation_db: Some(0.0), ..Report::default() };
        return Ok(None);
    }
    clues.inspect(|clues| finish(&mut stems, clues, excerpt, job));
    Ok(Some(stems))
}

fn sources(job: &mut Job) -> Result<usize, Error> {
    let microphones = job.recording.microphones();
    let method = job.options.method;
    let most = method.most_sources(microphones);
    match job.options.sources {
        Sources::PerMicrophone => Ok(microphones),
        Sources::Count(count) => method.check_sources(count, microphones).map(|()| count),
        Sources::Estimate => {
            let panned = count_panned(&job.recording).filter(|&count| count > microphones);
            let count = panned.unwrap_or_else(|| count_sources(&job.recording)).clamp(1, most);
            job.note(format!("Sources found: {count}."));
            Ok(count)
        }
    }
}

/// Undoes the gains, guards the stems, and makes the last exactly what the others leave.
fn restore_scale(stems: &mut Stems, gains: &[f32], mix: &Audio) {
    let mut levels = vec![0.0; mix.samples()];
    mix.channels
        .iter()
        .for_each(|x| combine(&mut levels, x, |level, x| repaired(x).abs().max(level)));
    let peaks = Guard::new(mix.sample_rate).peaks(levels);
    let mut by_microphone: Vec<Vec<&mut Vec<f32>>> = gains.iter().map(|_| Vec::new()).collect();
    for stem in stems {
        by_microphone.iter_mut().zip(stem).for_each(|(own, channel)| own.push(channel));
    }
    in_parallel((by_microphone, &mix.channels, gains), |(mut stems, input, gain)| {
        let Some(rest) = stems.pop() else { return };
        combine(rest, input, |_, x| repaired(x));
        vectorised!(_simd => for stem in stems {
            for ((x, remains), &peak) in stem.iter_mut().zip(rest.iter_mut()).zip(&peaks) {
                *x = Guard::take_at(peak, *x / gain, remains);
            }
        })
    });
}
