//! A chapter's filters, and the bleed that they find in a block.

use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use super::refining::{self, Refining};
use super::{Timeline, cuts};
use crate::engine::timeline::stretch_of;
use crate::linalg::Matrices;
use crate::linalg::rows::{combine, decibels, inner, smoothed};
use crate::method::Recording;
use crate::render::{Fir, convolve};
use crate::stft::{Fft, window_samples};

/// Blocks are this long, to the nearest power of two, less what the filters need around them.
const BLOCK_MS: f32 = 20_000.0;
/// What the short filters keep before and after the direct sound.
const SHORT_SECONDS: [f32; 2] = [0.1, 0.4];
/// Filters do not fit where they make a microphone this much louder, on average over the frames
/// within reach. By then they are adding a sound that it never heard.
const MISFIT_DB: f32 = 1.0;
const MISFIT_FRAME_MS: f32 = 64.0;
const MISFIT_REACH: usize = 12;
/// Rounds of guessing what cut microphones would have heard, which depends on the other guesses.
const FILLING_ROUNDS: usize = 2;

pub struct Model {
    /// The microphones that it cleans, and the gains that bring them to one level.
    microphones: Vec<usize>,
    gains: Vec<f32>,
    response: Matrices,
    fir: Fir,
    /// The lowest band of the filters' loudest part, for quick comparisons.
    short: Fir,
    /// What leaks into one of two microphones is missing from the other's source. This takes it
    /// there. With more microphones it would need a signal for every pair, for about a decibel.
    returning: Option<Fir>,
    filling: OnceLock<Fir>,
    pub refining: Refining,
}

impl Model {
    /// Row m of `response` gives microphone m's own source.
    pub fn new(
        microphones: Vec<usize>,
        gains: Vec<f32>,
        response: Matrices,
        recording: &Recording,
    ) -> Self {
        let bins = ((response.bins() - 1) / recording.reduction()).max(1) + 1;
        let low = Matrices::from_fn(response.size(), bins, |bin, i, j| response.get(bin, i, j));
        let short = design_short(&low, recording.sample_rate / recording.reduction() as u32);
        let returning = (response.size() == 2).then(|| {
            // The inverse's entries across, damped: a bin that one source has whole is singular.
            let across = |bin, i, j| {
                let at = |i, j| response.get(bin, i, j);
                let determinant = at(0, 0) * at(1, 1) - at(0, 1) * at(1, 0);
                -at(i, j) * determinant.conj() * f32::from(i != j) / (determinant.norm_sqr() + 1e-3)
            };
            design_short(&Matrices::from_fn(2, response.bins(), across), recording.sample_rate)
        });
        let (fir, filling, refining) = (design(&response), OnceLock::new(), Refining::default());
        Self { microphones, gains, response, fir, short, returning, filling, refining }
    }

    pub fn block_samples(sample_rate: u32) -> usize {
        window_samples(sample_rate, BLOCK_MS).min(1 << 21) * 3 / 4
    }

    /// Each microphone's own source, by the filters alone. The signals have had the gains.
    pub fn filtered(&self, signals: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
        convolve(&self.fir, &signals)
    }

    /// Roughly what is left of every microphone of a [`Recording::probe`].
    pub fn sketch(model: Option<&Self>, mut probe: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
        let Some(model) = model else { return probe };
        let own = convolve(&model.short, &model.levelled(&mut probe));
        model.put_back(own, &mut probe);
        probe
    }

    /// The bleed in every microphone over `range`. Audio beyond `bound` is taken for silence.
    pub fn bleed(
        model: Option<&Self>,
        timeline: &Timeline,
        range: Range<i64>,
        bound: Range<i64>,
    ) -> io::Result<Vec<Vec<f32>>> {
        let (length, rate) = ((range.end - range.start) as usize, timeline.sample_rate());
        let Some(model) = model else { return Ok(vec![vec![0.0; length]; timeline.microphones()]) };
        let margin = (model.fir.lookahead).max(refining::margin_samples(rate)) as i64;
        let read = bound.start.max(range.start - margin)..bound.end.min(range.end + margin);
        let mut channels = timeline.read(read.clone())?;
        let mut bleed = model.bleed_in(model.levelled(&mut channels), timeline);
        bleed.iter_mut().for_each(|bleed| *bleed = stretch_of(bleed, read.start, range.clone()));
        channels.iter_mut().filter(|x| !x.is_empty()).for_each(|x| *x = vec![0.0; length]);
        model.put_back(bleed, &mut channels);
        Ok(channels)
    }

    fn bleed_in(&self, mut dry: Vec<Vec<f32>>, timeline: &Timeline) -> Vec<Vec<f32>> {
        let (rate, length) = (timeline.sample_rate(), dry[0].len());
        let cuts: Vec<Vec<_>> = dry.iter().map(|x| cuts::find(x, rate).collect()).collect();
        let any_cut = cuts.iter().any(|cuts| !cuts.is_empty());
        if any_cut {
            self.fill(&mut dry, &cuts);
        }
        let mut own = convolve(&self.fir, &dry);
        if let Some(leaks) = self.refining.leaks(&own, rate) {
            let returned = self.returning.as_ref().map(|fir| convolve(fir, &leaks));
            own.iter_mut().zip(leaks).for_each(|(own, leak)| combine(own, &leak, |a, b| a - b));
            for (own, returned) in own.iter_mut().zip(returned.iter().flatten()) {
                combine(own, returned, |own, returned| own + returned);
            }
        }
        for (own, dry) in own.iter_mut().zip(&dry) {
            let trust = trust(dry, own, rate);
            combine(own, dry, |own, dry| dry - own);
            trust.inspect(|trust| combine(own, trust, |bleed, trust| bleed * trust));
        }
        if any_cut {
            let open = |cuts: &Vec<_>| cuts::openness(cuts, length, timeline.blur_samples(), rate);
            let open: Vec<_> = cuts.iter().map(open).collect();
            for i in 0..length {
                // A microphone that is the only one left has nothing to be compared with.
                let company = (open.iter().map(|open| open[i]).sum::<f32>() - 1.0).clamp(0.0, 1.0);
                own.iter_mut().zip(&open).for_each(|(x, open)| x[i] *= open[i].min(company));
            }
        }
        own
    }

    /// Puts in each cut what its microphone would have heard of the others' sources. The filters
    /// count on it: without it they would colour those sources in their own microphones.
    fn fill(&self, dry: &mut [Vec<f32>], cuts: &[Vec<Range<usize>>]) {
        let fir = self.filling.get_or_init(|| {
            let Self { response, .. } = self;
            design(&Matrices::from_fn(response.size(), response.bins(), |bin, row, column| {
                let own = response.get(bin, row, row);
                let others = f32::from(row != column) / (own.norm_sqr() + 1e-3);
                -response.get(bin, row, column) * own.conj() * others
            }))
        });
        for _ in 0..FILLING_ROUNDS.min(dry.len() - 1) {
            let guesses = convolve(fir, dry);
            for ((dry, guess), cuts) in dry.iter_mut().zip(guesses).zip(cuts) {
                cuts.iter().for_each(|cut| dry[cut.clone()].copy_from_slice(&guess[cut.clone()]));
            }
        }
    }

    /// Takes its own microphones out of all the channels, and gives them their gains.
    fn levelled(&self, channels: &mut [Vec<f32>]) -> Vec<Vec<f32>> {
        let take = |(&mic, &gain): (&usize, &f32)| scaled(std::mem::take(&mut channels[mic]), gain);
        self.microphones.iter().zip(&self.gains).map(take).collect()
    }

    fn put_back(&self, signals: Vec<Vec<f32>>, channels: &mut [Vec<f32>]) {
        for ((signal, &mic), gain) in signals.into_iter().zip(&self.microphones).zip(&self.gains) {
            channels[mic] = scaled(signal, gain.recip());
        }
    }
}

pub fn scaled(mut signal: Vec<f32>, gain: f32) -> Vec<f32> {
    signal.iter_mut().for_each(|sample| *sample *= gain);
    signal
}

fn design(response: &Matrices) -> Fir {
    let half = response.bins() - 1;
    Fir::design(response, &mut Fft::new(2 * half), half)
}

fn design_short(response: &Matrices, sample_rate: u32) -> Fir {
    let [before, after] = SHORT_SECONDS.map(|seconds| (seconds * sample_rate as f32) as usize);
    let mut fir = Fir::design(response, &mut Fft::new(2 * (response.bins() - 1)), before);
    fir.taps.iter_mut().for_each(|taps| taps.truncate(before + after));
    fir
}

/// For each sample, how far the filters are believed, from 0 to 1. `None` if fully everywhere.
fn trust(dry: &[f32], own: &[f32], sample_rate: u32) -> Option<Vec<f32>> {
    /// Against a mean power of one: changes in the noise floor say nothing.
    const FLOOR: f32 = 1e-4;
    let frame = window_samples(sample_rate, MISFIT_FRAME_MS);
    let level = |x: &[f32]| decibels(inner(x, x) / x.len() as f32 + FLOOR);
    let rises = own.chunks(frame).zip(dry.chunks(frame)).map(|(own, dry)| level(own) - level(dry));
    let rises = smoothed(&rises.collect::<Vec<_>>(), MISFIT_REACH);
    let trust: Vec<f32> =
        rises.iter().map(|rise| (2.0 - 2.0 * rise / MISFIT_DB).clamp(0.0, 1.0)).collect();
    let at = |i: usize| {
        let (now, next) = (trust[i / frame], trust[(i / frame + 1).min(trust.len() - 1)]);
        now + (next - now) * (i % frame) as f32 / frame as f32
    };
    trust.iter().any(|&trust| trust < 1.0).then(|| (0..dry.len()).map(at).collect())
}
