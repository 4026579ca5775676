//! From the timeline back to each track's own clock.

use std::io;

use super::resample::{needed, resample};
use super::{Timeline, stretch_of};
use crate::render::debleed::Safeguard;

/// Takes a timeline's bleed block after block, and hands each track its share, from its first
/// sample to its last. Only on a track's own clock is it known what would clip.
pub struct Handback<'a> {
    timeline: &'a Timeline<'a>,
    /// Each microphone's largest sample.
    peaks: &'a [f32],
    /// The latest samples, and the number of the first.
    held: Vec<Vec<f32>>,
    start: i64,
    /// For each track, the samples that it has been handed.
    handed: Vec<i64>,
}

impl<'a> Handback<'a> {
    pub fn new(timeline: &'a Timeline, peaks: &'a [f32]) -> Self {
        let (held, handed) =
            (vec![Vec::new(); timeline.microphones()], vec![0; timeline.members.len()]);
        Self { timeline, peaks, held, start: timeline.span().start, handed }
    }

    /// `deliver` takes a track's index and its next samples.
    pub fn push(
        &mut self,
        block: Vec<Vec<f32>>,
        mut deliver: impl FnMut(usize, &[Vec<f32>]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.held.iter_mut().zip(block).for_each(|(held, new)| held.extend(new));
        let (timeline, end) = (self.timeline, self.start + self.held[0].len() as i64);
        let (rate, blur) = (f64::from(timeline.sample_rate()), timeline.blur_samples() as i64);
        let (mut channels, mut peaks) = (self.held.iter(), self.peaks.iter());
        for ((index, member), handed) in timeline.members.iter().zip(&mut self.handed) {
            let format = member.track.format();
            let (own_rate, length) = (f64::from(format.sample_rate), format.samples as i64);
            let ready = match end < timeline.span().end {
                true => (member.clock.own((end - blur) as f64 / rate) * own_rate).round() as i64,
                false => length,
            };
            let range = *handed..ready.clamp(*handed, length);
            *handed = range.end;
            let own = channels.by_ref().take(format.channels);
            let part = |range: std::ops::Range<i64>| -> Vec<_> {
                own.map(|held| stretch_of(held, self.start, range.clone())).collect()
            };
            let mut samples = match member.shift(timeline.sample_rate()) {
                Some(shift) => part(range.start - shift..range.end - shift),
                None => {
                    let step = rate / own_rate;
                    let position = |i| member.clock.shared(i as f64 / own_rate) * rate;
                    resample(&part(needed(&range, step, position)), range.clone(), step, position)
                }
            };
            let peaks = Vec::from_iter(peaks.by_ref().take(format.channels));
            if samples.iter().zip(&peaks).any(|(bleed, peak)| Safeguard::could_clip(bleed, **peak))
            {
                for ((dry, bleed), peak) in
                    member.read_own(range)?.iter().zip(&mut samples).zip(peaks)
                {
                    Safeguard::keep_from_clipping(dry, bleed, *peak);
                }
            }
            deliver(*index, &samples)?;
        }
        let spent = (end - 2 * blur - self.start).max(0);
        self.held.iter_mut().for_each(|held| *held = held.split_off(spent as usize));
        self.start += spent;
        Ok(())
    }
}
