//! The audio that a method learns from.

use std::borrow::Cow;
use std::ops::Range;

use crate::attribute::Survey;
use crate::linalg::rows::{argmax, energy, inner};
use crate::linalg::{ComplexLanes, LANES, in_parallel};
use crate::stft::{Spectra, Stft, learned_bins};

/// A longer recording is learned from this many pieces, spread over its length.
const PIECES: usize = 12;
const PIECE_SECONDS: usize = 10;
const FADE_SECONDS: f32 = 0.05;
/// Choices are made on the band that holds most of the sound, at no more than this rate.
const PROBE_RATE: u32 = 16_000;

#[derive(Clone)]
pub struct Recording<'a> {
    pub signals: Cow<'a, [Vec<f32>]>,
    pub sample_rate: u32,
}

impl Recording<'_> {
    pub fn microphones(&self) -> usize {
        self.signals.len()
    }

    pub fn seconds(&self) -> f32 {
        self.signals[0].len() as f32 / self.sample_rate as f32
    }

    /// The frames, a quarter of a window apart, that are not digitally silent, and their numbers.
    pub fn spectra(&self, window_samples: usize) -> (Spectra, Vec<usize>) {
        let (length, hop) = (self.signals[0].len(), window_samples / 4);
        let sounds = |frame: &usize| {
            let span = (frame.saturating_sub(2) * hop).min(length)..((frame + 2) * hop).min(length);
            self.signals.iter().any(|signal| signal[span.clone()].iter().any(|&x| x != 0.0))
        };
        let mut frames: Vec<_> = (0..=length.div_ceil(hop)).filter(sounds).collect();
        frames.resize(frames.len().max(1), 0);
        let centres: Vec<_> = frames.iter().map(|frame| frame * hop).collect();
        let bins = learned_bins(window_samples, self.sample_rate);
        (Spectra::analyse(&self.signals, &Stft::new(window_samples), bins, &centres), frames)
    }

    /// The low band, at a rate that is lower by a power of two, so that a window of the same
    /// duration has the same bins and frames.
    pub fn probe(&self) -> Recording<'_> {
        if self.reduction() == 1 {
            return Recording { signals: Cow::Borrowed(&self.signals), ..*self };
        }
        /// The bins of the low band.
        const BINS: usize = 256;
        let factor = self.reduction();
        let (wide, narrow) = (Stft::new(2 * BINS * factor), Stft::new(2 * BINS));
        let reduce = |signal: &Vec<f32>| {
            let (mut wide, mut narrow) = (wide.clone(), narrow.clone());
            let mut spectrum = [ComplexLanes::ZERO; BINS / LANES];
            let mut band = vec![0.0; signal.len().div_ceil(factor)];
            for centre in (0..signal.len() + wide.size() / 2).step_by(wide.size() / 4) {
                wide.analyse(signal, centre, &mut spectrum);
                narrow.synthesise(&spectrum, centre / factor, &mut band);
            }
            band
        };
        let signals = in_parallel(&*self.signals, reduce);
        Recording { signals: Cow::Owned(signals), sample_rate: self.sample_rate / factor as u32 }
    }

    /// Where the sources lie between the first microphone and the last.
    pub fn survey(&self) -> Survey {
        let probe = self.probe();
        Survey::new([&probe.signals[0], &probe.signals[self.microphones() - 1]], probe.sample_rate)
    }

    /// How many times lower the probe's rate is.
    pub fn reduction(&self) -> usize {
        self.sample_rate.div_ceil(PROBE_RATE).next_power_of_two() as usize
    }

    /// At most so many samples of each signal: the same share of each of a few equal parts.
    pub fn thinned(&self, samples: usize) -> Cow<'_, [Vec<f32>]> {
        let (length, parts) = (self.signals[0].len(), self.microphones().max(PIECES / 2));
        let piece = |i: usize| i * (length / parts)..i * (length / parts) + samples / parts;
        let pieces = (0..parts).filter(|_| length > samples).map(piece).collect();
        Excerpt { pieces, sample_rate: self.sample_rate }.of(&self.signals)
    }
}

/// The parts of a recording that are learned from: all of it, unless it is long.
pub struct Excerpt {
    pieces: Vec<Range<usize>>,
    sample_rate: u32,
}

impl Excerpt {
    /// Each piece is where one microphone, in turn, most stands out, so that someone who speaks
    /// little is still heard.
    pub fn choose(signals: &[Vec<f32>], sample_rate: u32) -> Self {
        let piece = PIECE_SECONDS * sample_rate as usize;
        let count = signals[0].len() / piece;
        if count <= PIECES {
            return Self { pieces: Vec::new(), sample_rate };
        }
        const BLOCKS: usize = 50;
        let levels = |signal: &Vec<f32>| {
            let levels: Vec<_> =
                signal.chunks(piece / BLOCKS).map(|x| inner(x, x).sqrt()).collect();
            let total = levels.iter().sum::<f32>() + f32::MIN_POSITIVE;
            levels.iter().map(|level| level / total).collect::<Vec<_>>()
        };
        let levels: Vec<_> = signals.iter().map(levels).collect();
        let choose = |turn: usize| {
            let mic = turn % signals.len();
            let lead = |block: usize| {
                let mean =
                    levels.iter().map(|level| level[block]).sum::<f32>() / levels.len() as f32;
                (levels[mic][block] - 0.9 * mean).max(0.0)
            };
            let first = turn * count / PIECES;
            let leads = (first..(turn + 1) * count / PIECES)
                .map(|i| (i * BLOCKS..(i + 1) * BLOCKS).map(lead).sum());
            let start = (first + argmax(leads)) * piece;
            start..start + piece
        };
        Self { pieces: (0..PIECES).map(choose).collect(), sample_rate }
    }

    pub fn of_stems<'a>(&self, stems: &'a [Vec<Vec<f32>>]) -> Cow<'a, [Vec<Vec<f32>>]> {
        let pieces = stems.iter().map(|stem| self.of(stem).into_owned());
        if self.pieces.is_empty() { Cow::Borrowed(stems) } else { pieces.collect() }
    }

    /// The pieces of `signals`, joined by fades.
    pub fn of<'a>(&self, signals: &'a [Vec<f32>]) -> Cow<'a, [Vec<f32>]> {
        let faded = |signal: &Vec<f32>, piece: &Range<usize>| {
            let mut piece = signal[piece.clone()].to_vec();
            fade_ends(&mut piece, self.sample_rate);
            piece
        };
        let join = |signal| self.pieces.iter().flat_map(|piece| faded(signal, piece)).collect();
        if self.pieces.is_empty() {
            Cow::Borrowed(signals)
        } else {
            signals.iter().map(join).collect()
        }
    }
}

/// Every channel at about the same level, so that no later step depends on a microphone's gain,
/// and the gains that did it.
pub fn at_full_scale(mut signals: Vec<Vec<f32>>) -> (Vec<Vec<f32>>, Vec<f32>) {
    /// A channel further under the loudest is dead, and its noise is not worth raising.
    const DEAD: f64 = 1e-6;
    let power = |x: &Vec<f32>| energy(x) / x.len().max(1) as f64;
    let powers = in_parallel(&signals, power);
    let floor = powers.iter().fold(1e-40, |most, &power| power.max(most)) * DEAD;
    let gains: Vec<f32> =
        powers.iter().map(|power| power.max(floor).sqrt().recip() as f32).collect();
    in_parallel((&mut signals, &gains), |(x, gain)| x.iter_mut().for_each(|x| *x *= gain));
    (signals, gains)
}

/// Fades a piece of a signal in and out, so that it can be joined to another.
pub fn fade_ends(piece: &mut [f32], sample_rate: u32) {
    let (length, fade) = (piece.len(), (FADE_SECONDS * sample_rate as f32) as usize);
    for i in 0..fade.min(length / 2) {
        piece[i] *= i as f32 / fade as f32;
        piece[length - 1 - i] *= i as f32 / fade as f32;
    }
}
