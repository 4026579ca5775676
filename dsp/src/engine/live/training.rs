//! From remembered audio to a model, by the same methods that separate files.

use std::borrow::Cow;

use super::CHANNELS;
use super::model::Model;
use super::shaping::{distance, shape};
use super::timing::{LONGEST_WINDOW_MS, Timing};
use super::watchdog::Watchdog;
use crate::linalg::rows::{combine, inner};
use crate::method::{Job, Observer, Options, Recording, Report, Sources, at_full_scale, bleed};
use crate::refine::{Leakage, Mask, Stems, residue};
use crate::render::{Fir, convolve};

/// A mask meets audio that it was not measured on, so only clear turn-taking earns one.
const TAKING_TURNS_DB: f32 = -15.0;

/// The model, the stems that it makes of the signals, and its report. `None` if there are not two
/// sources to separate. The sources keep the order that they have in `previous`.
pub fn train(
    signals: Vec<Vec<f32>>,
    timing: Timing,
    options: &Options,
    previous: Option<&Model>,
    stop: &mut dyn Observer,
) -> Option<(Model, Stems, Report)> {
    let sample_rate = timing.sample_rate;
    let (mut signals, gains) = at_full_scale(signals);
    let recording = Recording { signals: Cow::Borrowed(&signals), sample_rate };
    // What the source that has been heard least was heard for, before this fit.
    let seconds =
        previous.map_or(0.0, |model| model.heard_seconds[0].min(model.heard_seconds[1])) + 0.5;
    let least_window_ms = previous.map_or(0.0, |model| 1000.0 / model.bin_hz);
    let window_ms = options.window_ms.map(|ms| ms.min(LONGEST_WINDOW_MS));
    let options = &Options { window_ms, sources: Sources::PerMicrophone, ..*options };
    let mut job = Job {
        recording,
        sources: CHANNELS,
        least_window_ms,
        options,
        observer: stop,
        report: Report::default(),
    };
    let learned = (options.method.learn)(&mut job).ok()??;
    let (report, mut projection) = (job.report, learned.projection);

    projection.put_in_order(sample_rate);
    let mut model = shape(&projection, sample_rate, &gains, seconds);
    if let Some(previous) = previous.filter(|_| learned.clues.is_none_or(|clues| !clues.close)) {
        projection.reorder(&[1, 0]);
        let swapped = shape(&projection, sample_rate, &gains, seconds);
        if distance(&swapped, previous) < distance(&model, previous) {
            model = swapped;
        }
    }
    drop(projection);

    signals
        .iter_mut()
        .zip(gains)
        .for_each(|(signal, gain)| signal.iter_mut().for_each(|x| *x /= gain));
    model.power = signals.iter().map(|x| inner(x, x) / x.len() as f32).sum();
    let stems = stems(&model, signals, sample_rate);
    model.moving = learned.clues.is_some_and(|clues| clues.moving);
    model.slack = Watchdog::slack_of(&stems, model.power, timing);
    let frames = timing.mask_frames();
    let mask = learned.clues.and_then(|clues| {
        let leakage = Leakage::measure(&stems, &frames);
        Mask::new(&leakage, clues.strictness()).filter(|_| leakage.mean_db() < TAKING_TURNS_DB)
    });
    model.mask_bin_hz = frames.bin_hz;
    if let Some(Mask { leaks, overall, evenness }) = mask {
        model.mask_overall = [overall[0], overall[1]];
        model.mask =
            (0..frames.bins).map(|bin| [leaks[0][bin], leaks[1][bin], evenness[bin]]).collect();
    }
    model.check().ok().map(|()| (model, stems, report))
}

pub fn has_two_sources(signals: Vec<Vec<f32>>, sample_rate: u32) -> bool {
    let signals = Cow::Owned(at_full_scale(signals).0);
    bleed(&Recording { signals, sample_rate }.probe()).is_ok()
}

/// The leakage that holds between the model's stems of some audio.
pub fn leak_db(model: &Model, signals: &[Vec<f32>], sample_rate: u32) -> f32 {
    const WINDOW_MS: f32 = 256.0;
    let recording = Recording { signals: Cow::Borrowed(signals), sample_rate };
    let probe = recording.probe();
    let stems = stems(model, probe.signals.into_owned(), probe.sample_rate);
    // Against all the sound: a stem whose source is silent holds nothing but leakage.
    residue(&stems, probe.sample_rate, WINDOW_MS).overall_db
}

fn stems(model: &Model, mut signals: Vec<Vec<f32>>, sample_rate: u32) -> Stems {
    let (response, mut fft) = model.response_for(sample_rate);
    let lookahead = fft.size() / 2;
    let first = convolve(&Fir::design(&response, &mut fft, lookahead), &signals);
    signals.iter_mut().zip(&first).for_each(|(rest, first)| combine(rest, first, |a, b| a - b));
    vec![first, signals]
}
