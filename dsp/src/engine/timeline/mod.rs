//! Files from separate recorders, laid on one timeline.
//!
//! [`align`] finds which [`Track`]s belong together and how each one's clock runs. A [`Timeline`]
//! then reads them as the channels of one recording.

mod clock;
mod drift;
mod handback;
mod offset;
mod resample;
mod track;

use std::io;
use std::ops::Range;

use clock::Clock;
pub(crate) use handback::Handback;
use track::Clocked;
pub use track::{Format, Track};

use crate::audio::Audio;
use crate::linalg::in_parallel;

/// Tracks of one recording, on the clock of the first.
pub struct Timeline<'a> {
    members: Vec<(usize, Clocked<'a>)>,
}

/// Where a track lies against the first of its timeline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// Its index among the tracks that were aligned.
    pub track: usize,
    /// How much later it starts.
    pub offset_seconds: f64,
    /// How many more samples its clock counts in a million.
    pub drift_ppm: f64,
}

/// Sorts tracks into recordings. One with nothing in common with the others is alone on its timeline.
pub fn align<'a>(tracks: &[&'a dyn Track]) -> io::Result<Vec<Timeline<'a>>> {
    let mut waiting: Vec<usize> = (0..tracks.len()).collect();
    let mut timelines = Vec::new();
    while !waiting.is_empty() {
        let first = waiting.remove(0);
        let (mut members, mut tried) = (vec![(first, Clocked::as_it_is(tracks[first]))], 0);
        let mut shifted: Vec<(usize, Clocked)> = Vec::new();
        // A microphone at the far end of a table may be heard only by its neighbours.
        while let Some((_, partner)) = members.get(tried).cloned() {
            for index in std::mem::take(&mut waiting) {
                let placed = place(&partner, tracks[index])?
                    .map(|clock| Clocked { track: tracks[index], clock });
                match placed {
                    Some(placed) if !may_be_mistaken(&partner, &placed) => {
                        members.push((index, placed))
                    }
                    _ => {
                        shifted.extend(placed.map(|placed| (index, placed)));
                        waiting.push(index);
                    }
                }
            }
            tried += 1;
            shifted.retain(|(index, _)| waiting.contains(index));
            if tried == members.len() && !shifted.is_empty() {
                waiting.retain(|&index| index != shifted[0].0);
                members.push(shifted.remove(0));
            }
        }
        members.sort_by_key(|member| member.0);
        timelines.push(Timeline { members });
    }
    Ok(timelines)
}

/// Tracks of one length mostly start together, and a drummer who repeats a bar also matches a bar
/// later. So such a shift counts only if no other track has a better place for it.
fn may_be_mistaken(partner: &Clocked, placed: &Clocked) -> bool {
    partner.track.format().seconds() == placed.track.format().seconds()
        && partner.seconds() != placed.seconds()
}

fn place(partner: &Clocked, track: &dyn Track) -> io::Result<Option<Clock>> {
    offset::find(partner, track)?.map(|anchor| drift::follow(partner, track, anchor)).transpose()
}

impl<'a> Timeline<'a> {
    /// One timeline of several, whose first tracks are taken to start together.
    pub fn joined(timelines: Vec<Self>) -> Self {
        let mut members: Vec<_> = timelines.into_iter().flat_map(|line| line.members).collect();
        members.sort_by_key(|member| member.0);
        Self { members }
    }

    pub fn placements(&self) -> Vec<Placement> {
        let placement = |(track, member): &(usize, Clocked)| {
            let Range { start, end } = member.seconds();
            let drift_ppm = (member.track.format().seconds() / (end - start) - 1.0) * 1e6;
            Placement { track: *track, offset_seconds: start, drift_ppm }
        };
        self.members.iter().map(placement).collect()
    }

    /// The highest of the tracks' rates.
    pub fn sample_rate(&self) -> u32 {
        self.formats().map(|format| format.sample_rate).max().unwrap_or_default()
    }

    pub fn microphones(&self) -> usize {
        self.formats().map(|format| format.channels).sum()
    }

    /// Every channel in memory, at the rate and for the length of the first track.
    pub fn audio(&self) -> io::Result<Audio> {
        const BLOCK: usize = 1 << 16;
        const BATCH: usize = 32 * BLOCK;
        let Format { sample_rate, samples, .. } = self.members[0].1.track.format();
        let channel = |_| Vec::with_capacity(samples as usize);
        let mut channels: Vec<Vec<f32>> = (0..self.microphones()).map(channel).collect();
        for batch in blocks(0..samples as i64, BATCH) {
            let read = in_parallel(Vec::from_iter(blocks(batch, BLOCK)), |block| {
                self.read_at(sample_rate, block)
            });
            let read = read.into_iter().collect::<io::Result<Vec<_>>>()?;
            in_parallel(Vec::from_iter(channels.iter_mut().enumerate()), |(m, all)| {
                read.iter().for_each(|block| all.extend(&block[m]));
            });
        }
        Ok(Audio { sample_rate, channels })
    }

    /// For each microphone, a number that the channels of one track share.
    pub(crate) fn files(&self) -> Vec<usize> {
        self.formats()
            .enumerate()
            .flat_map(|(track, format)| vec![track; format.channels])
            .collect()
    }

    /// The samples that any track covers. The first track starts at 0.
    pub(crate) fn span(&self) -> Range<i64> {
        let rate = f64::from(self.sample_rate());
        let spans = self.members.iter().map(|(_, member)| member.seconds());
        let all = spans.fold(0.0..0.0, |all, own| own.start.min(all.start)..own.end.max(all.end));
        (all.start * rate).round() as i64..(all.end * rate).round() as i64
    }

    /// Every channel, silent where its track has not started or has ended.
    pub(crate) fn read(&self, range: Range<i64>) -> io::Result<Vec<Vec<f32>>> {
        self.read_at(self.sample_rate(), range)
    }

    /// How far resampling, there and back, can spread a sample.
    pub(crate) fn blur_samples(&self) -> usize {
        let rate = self.sample_rate();
        let resampled = self.members.iter().filter(|(_, member)| member.shift(rate).is_none());
        let blur =
            |format: Format| resample::reach(f64::from(rate) / f64::from(format.sample_rate));
        resampled.map(|(_, member)| 2 * blur(member.track.format())).max().unwrap_or(0)
    }

    fn read_at(&self, sample_rate: u32, range: Range<i64>) -> io::Result<Vec<Vec<f32>>> {
        let mut channels = Vec::new();
        for (_, member) in &self.members {
            channels.extend(member.read(sample_rate, range.clone())?);
        }
        Ok(channels)
    }

    fn formats(&self) -> impl Iterator<Item = Format> {
        self.members.iter().map(|(_, member)| member.track.format())
    }
}

/// A range in runs of `length`, the last of which may be shorter.
pub(crate) fn blocks(range: Range<i64>, length: usize) -> impl Iterator<Item = Range<i64>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length as i64))
}

/// The samples in `range` of a signal whose first is number `start`, with silence beyond its ends.
pub(crate) fn stretch_of(signal: &[f32], start: i64, range: Range<i64>) -> Vec<f32> {
    let [from, to] = [range.start, range.end].map(|i| (i - start).clamp(0, signal.len() as i64));
    let length = (range.end - range.start) as usize;
    let mut samples = Vec::with_capacity(length);
    samples.resize(((start - range.start).max(0) as usize).min(length), 0.0);
    samples.extend_from_slice(&signal[from as usize..to as usize]);
    samples.resize(length, 0.0);
    samples
}
