//! Filters from one of the methods: for distant microphones, or where a method was asked for.

use std::borrow::Cow;

use super::cuts;
use crate::error::Error;
use crate::linalg::Matrices;
use crate::method::{Job, Learned, Method, Observer, Options, Recording, Report, at_full_scale};
use crate::render::{Fir, Projection, convolve};
use crate::stft::Fft;

/// What one fit of all bands may take: samples of all channels, and entries of all matrices.
const MOST_SAMPLES: usize = 1 << 22;
const MOST_ENTRIES: usize = 1 << 20;
/// What the short filters keep before and after the direct sound.
const SHORT_SECONDS: [f32; 2] = [0.1, 0.4];

/// Output m is microphone m's own source, as that microphone hears it.
pub struct Demixing {
    pub fir: Fir,
    /// The lowest band of the filters' loudest part, for quick comparisons on a [`Recording::probe`].
    pub short: Fir,
}

impl Demixing {
    /// `None` if there is nothing to separate. The report says why.
    pub fn learn(
        signals: &[Vec<f32>],
        sample_rate: u32,
        sources: usize,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<(Option<Self>, Report), Error> {
        // A cut microphone would seem to hear no bleed.
        let (wholes, mut signals) = (cuts::between(signals, sample_rate), signals.to_vec());
        signals.iter_mut().for_each(|x| cuts::keep_only(x, wholes.iter().cloned(), sample_rate));
        if signals[0].is_empty() {
            return Ok((
                None,
                Report { notes: vec![super::model::NOT_TOGETHER.into()], ..Report::default() },
            ));
        }
        let (signals, gains) = at_full_scale(signals);
        let recording = Recording { signals: Cow::Borrowed(&signals), sample_rate };
        let mut fit = Fit { sources, options: *options, observer, report: Report::default() };
        let Some(Learned { projection, .. }) = fit.choose_and_run(&recording)? else {
            return Ok((None, fit.report));
        };
        let rows = own_rows(&projection);
        let below = |bins: usize| {
            Matrices::from_fn(rows.size(), bins, |bin, i, j| {
                rows.get(bin, i, j) * (gains[j] / gains[i])
            })
        };
        let half = rows.bins() - 1;
        let fir = Fir::design(&below(half + 1), &mut Fft::new(2 * half), half);
        let (half, rate) =
            ((half / recording.reduction()).max(1), sample_rate / recording.reduction() as u32);
        let [before, after] = SHORT_SECONDS.map(|seconds| (seconds * rate as f32) as usize);
        let mut short = Fir::design(&below(half + 1), &mut Fft::new(2 * half), before);
        short.taps.iter_mut().for_each(|taps| taps.truncate(before + after));
        Ok((Some(Self { fir, short }), fit.report))
    }

    pub fn apply(&self, signals: &[Vec<f32>]) -> Vec<Vec<f32>> {
        convolve(&self.fir, signals)
    }
}

struct Fit<'a> {
    sources: usize,
    options: Options,
    observer: &'a mut dyn Observer,
    report: Report,
}

impl Fit<'_> {
    fn run(&mut self, recording: Recording) -> Result<Option<Learned>, Error> {
        let sample_rate = recording.sample_rate;
        let mut job = Job::new(recording, self.sources, &self.options, self.observer);
        let mut learned = self.options.method.learner()?(&mut job)?;
        self.report = job.report;
        if let Some(learned) = &mut learned {
            learned.projection.put_in_order(sample_rate);
        }
        Ok(learned)
    }

    /// `auto` chooses its window on the lowest band. All bands are then fitted on no more audio, and
    /// with no longer a window, than memory allows.
    fn choose_and_run(&mut self, recording: &Recording) -> Result<Option<Learned>, Error> {
        let (microphones, sample_rate) = (recording.microphones(), recording.sample_rate);
        if self.options.method == Method::AUTO
            && self.options.window_ms.is_none()
            && recording.reduction() > 1
        {
            let Some(low) = self.run(recording.probe())? else { return Ok(None) };
            let longest = 1 << (2 * MOST_ENTRIES / microphones.pow(2)).ilog2();
            let window = (low.projection.window_samples * recording.reduction()).min(longest);
            self.options.window_ms = Some(1000.0 * window as f32 / sample_rate as f32);
        }
        let budget = MOST_SAMPLES * microphones.div_ceil(3) / microphones;
        let signals = recording.thinned(budget * (sample_rate as usize).div_ceil(48_000));
        self.run(Recording { signals, sample_rate })
    }
}

/// The matrices whose row m gives microphone m's own source, as that microphone hears it.
fn own_rows(projection: &Projection) -> Matrices {
    let size = projection.microphones();
    let mut rows = Matrices::identity(size, projection.window_samples / 2 + 1);
    for mic in 0..size {
        let source = if projection.sources() == size { mic } else { projection.owners[mic] };
        let image = projection.image(source);
        for (tile, entries) in rows.entries_mut().chunks_mut(size * size).enumerate() {
            let row = mic * size..(mic + 1) * size;
            entries[row.clone()].copy_from_slice(&image.tile(tile)[row]);
        }
    }
    rows
}
