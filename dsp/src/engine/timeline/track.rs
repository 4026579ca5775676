//! Audio that is too long to hold.

use std::io;
use std::ops::Range;

use super::clock::{Clock, Moment};
use super::resample::{needed, resample};
use crate::audio::{Audio, repaired};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub sample_rate: u32,
    pub channels: usize,
    /// The length of each channel.
    pub samples: u64,
}

impl Format {
    pub fn seconds(&self) -> f64 {
        self.samples as f64 / f64::from(self.sample_rate)
    }
}

/// The channels of one recorder, read in any order and from any thread.
pub trait Track: Sync {
    fn format(&self) -> Format;

    /// Every channel's samples in `range`, which lies within the track.
    fn read(&self, range: Range<u64>) -> io::Result<Vec<Vec<f32>>>;
}

impl Track for Audio {
    fn format(&self) -> Format {
        let (channels, samples) = (self.channels.len(), self.samples() as u64);
        Format { sample_rate: self.sample_rate, channels, samples }
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<Vec<f32>>> {
        let range = range.start as usize..range.end as usize;
        Ok(self.channels.iter().map(|channel| channel[range.clone()].to_vec()).collect())
    }
}

/// A track, and how its time runs against the timeline's.
#[derive(Clone)]
pub struct Clocked<'a> {
    pub track: &'a dyn Track,
    pub clock: Clock,
}

impl<'a> Clocked<'a> {
    pub fn as_it_is(track: &'a dyn Track) -> Self {
        Self { track, clock: Clock::steady(Moment { shared: 0.0, own: 0.0 }, 0.0) }
    }

    /// When it starts and ends on the timeline.
    pub fn seconds(&self) -> Range<f64> {
        self.clock.shared(0.0)..self.clock.shared(self.track.format().seconds())
    }

    /// The track's sample at the timeline's first, if all fall on the timeline's at `sample_rate`.
    pub fn shift(&self, sample_rate: u32) -> Option<i64> {
        let rate = f64::from(sample_rate);
        let shift = (self.clock.own(0.0) * rate).round();
        let in_step = |moment: &Moment| ((moment.own - moment.shared) * rate - shift).abs() < 1e-4;
        (self.track.format().sample_rate == sample_rate && self.clock.0.iter().all(in_step))
            .then_some(shift as i64)
    }

    /// The samples in `range` of the timeline at `sample_rate`.
    pub fn read(&self, sample_rate: u32, range: Range<i64>) -> io::Result<Vec<Vec<f32>>> {
        if let Some(shift) = self.shift(sample_rate) {
            return self.read_own(range.start + shift..range.end + shift);
        }
        let (rate, own_rate) = (f64::from(sample_rate), f64::from(self.track.format().sample_rate));
        let (step, position) = (own_rate / rate, |i| self.clock.own(i as f64 / rate) * own_rate);
        Ok(resample(&self.read_own(needed(&range, step, position))?, range, step, position))
    }

    /// Its channels as one, from `start` seconds on. A long stretch is read bit by bit.
    pub fn read_mono(&self, sample_rate: u32, start: f64, samples: usize) -> io::Result<Vec<f32>> {
        const SECONDS_AT_ONCE: usize = 4;
        let start = (start * f64::from(sample_rate)).round() as i64;
        let mut mono = Vec::with_capacity(samples);
        let length = SECONDS_AT_ONCE * sample_rate as usize;
        for block in super::blocks(start..start + samples as i64, length) {
            let channels = self.read(sample_rate, block)?;
            mono.extend((0..channels[0].len()).map(|i| channels.iter().map(|x| x[i]).sum::<f32>()));
        }
        Ok(mono)
    }

    pub fn read_own(&self, range: Range<i64>) -> io::Result<Vec<Vec<f32>>> {
        let length = self.track.format().samples as i64;
        let [start, end] = [range.start, range.end].map(|i| i.clamp(0, length));
        let mut channels = self.track.read(start as u64..end as u64)?;
        for channel in &mut channels {
            channel.iter_mut().for_each(|sample| *sample = repaired(*sample));
            if range != (start..end) {
                *channel = super::stretch_of(channel, start, range.clone());
            }
        }
        Ok(channels)
    }
}
