//! The stems as an editor shows them. The audio thread only copies them, and only for a [`Scope`].

use std::array::from_fn;
use std::sync::atomic::Ordering;

use super::control::Tap;
use super::{Control, Frame, MOST_CHANNELS, MOST_SOURCES};
use crate::linalg::{ComplexLanes, LANES};
use crate::stft::{Stft, window_samples};

/// The rows of a picture, evenly spaced in pitch.
pub const BANDS: usize = 256;
const RANGE_HZ: [f32; 2] = [50.0, 16_000.0];
const WINDOW_MS: f32 = 64.0;

/// The frequency at a height in the picture, from 0 to [`BANDS`].
pub fn band_hz(band: f32) -> f32 {
    RANGE_HZ[0] * (RANGE_HZ[1] / RANGE_HZ[0]).powf(band / BANDS as f32)
}

/// A band's value in a row of bins: the mean of those in it, or what lies between the nearest two.
pub(super) fn in_band(bins: &[f32], bin_hz: f32, band: usize) -> f32 {
    let [low, high] = [band, band + 1].map(|edge| band_hz(edge as f32) / bin_hz);
    let at = |bin: usize| bins.get(bin).copied().unwrap_or(0.0);
    if high - low < 2.0 {
        let middle = (low + high) / 2.0;
        return at(middle as usize) * (1.0 - middle.fract())
            + at(middle as usize + 1) * middle.fract();
    }
    let inside = low.round() as usize..high.round() as usize;
    inside.clone().map(at).sum::<f32>() / inside.len() as f32
}

/// One moment of the picture.
pub struct Column {
    /// For each band, each source's power per hertz in each microphone.
    pub powers: [[Frame; MOST_SOURCES]; BANDS],
    /// Each source's largest sample since the last column.
    pub peaks: [f32; MOST_SOURCES],
}

/// Analyses the stems while it exists. A [`Control`] serves one at a time.
pub struct Scope {
    control: Control,
    /// Made for the first audio, and again if its format changes.
    analyser: Option<Analyser>,
}

impl Scope {
    pub const COLUMNS_PER_SECOND: f32 = 64.0;

    pub fn new(control: &Control) -> Self {
        if let Some(Tap { stems, .. }) = control.tap().as_mut() {
            // These were left when the last scope went.
            while stems.pop().is_ok() {}
        }
        control.watched().store(true, Ordering::Relaxed);
        Self { control: control.clone(), analyser: None }
    }

    /// Shows each column that has played since the last call. At most a quarter of a second waits.
    pub fn read(&mut self, mut show: impl FnMut(&Column)) {
        let Some(Tap { sample_rate, channels, stems }) = &mut *self.control.tap() else { return };
        self.analyser.take_if(|analyser| analyser.format != (*sample_rate, *channels));
        let analyser = self.analyser.get_or_insert_with(|| Analyser::new(*sample_rate, *channels));
        let hop = (*sample_rate as f32 / Self::COLUMNS_PER_SECOND) as usize;
        for _ in 0..stems.slots() / hop {
            analyser.signals.iter_mut().flatten().for_each(|signal| drop(signal.drain(..hop)));
            for split in (0..hop).map_while(|_| stems.pop().ok()) {
                for (signals, frame) in analyser.signals.iter_mut().zip(split) {
                    signals.iter_mut().zip(frame).for_each(|(signal, sample)| signal.push(sample));
                }
            }
            show(&analyser.column(hop));
        }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.control.watched().store(false, Ordering::Relaxed);
    }
}

struct Analyser {
    format: (u32, usize),
    stft: Stft,
    /// Sources x microphones: the last window.
    signals: Vec<Vec<Vec<f32>>>,
}

impl Analyser {
    fn new(sample_rate: u32, channels: usize) -> Self {
        let size = window_samples(sample_rate, WINDOW_MS);
        let signals = vec![vec![vec![0.0; size]; channels]; MOST_SOURCES];
        Self { format: (sample_rate, channels), stft: Stft::new(size), signals }
    }

    fn column(&mut self, hop: usize) -> Column {
        let (size, rate) = (self.stft.size(), self.format.0 as f32);
        let mut spectrum = vec![ComplexLanes::ZERO; (size / 2).div_ceil(LANES)];
        let mut powers = [[[0.0; MOST_CHANNELS]; MOST_SOURCES]; BANDS];
        for (source, signals) in self.signals.iter().enumerate() {
            for (mic, signal) in
                signals.iter().enumerate().filter(|(_, x)| x.iter().any(|&x| x != 0.0))
            {
                self.stft.analyse(signal, size / 2, &mut spectrum);
                let bins = spectrum.iter().flat_map(|tile| (0..LANES).map(|lane| tile.get(lane)));
                let bins: Vec<_> = bins.map(|bin| 2.0 * bin.norm_sqr() / rate).collect();
                for (band, powers) in powers.iter_mut().enumerate() {
                    powers[source][mic] = in_band(&bins, rate / size as f32, band);
                }
            }
        }
        let newest = |n: usize| self.signals[n].iter().flat_map(|signal| &signal[size - hop..]);
        Column { powers, peaks: from_fn(|n| newest(n).fold(0.0, |peak, x| x.abs().max(peak))) }
    }
}
