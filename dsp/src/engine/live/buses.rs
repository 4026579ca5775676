//! The host's audio, a sample at a time.

use std::array::from_fn;

use super::{Frame, MOST_SOURCES};
use crate::audio::repaired;

/// A block's audio beside the track. A bus may have any number of channels, or none.
#[derive(Default)]
pub struct Buses<'a, 'b> {
    pub sidechain: &'a [&'b mut [f32]],
    /// Written with a source each, or with silence unless [`super::Settings::stem_buses`] is on.
    pub stems: [&'a mut [&'b mut [f32]]; MOST_SOURCES],
}

/// Sample `i` of a bus's first `width` channels.
#[inline]
pub fn read(bus: &[&mut [f32]], width: usize, i: usize) -> Frame {
    let sample = |m: usize| bus.get(m).filter(|_| m < width)?.get(i).copied();
    from_fn(|m| sample(m).map_or(0.0, repaired))
}

#[inline]
pub fn write<const K: usize>(bus: &mut [&mut [f32]], i: usize, frame: Frame, level: f32) {
    for (channel, sample) in bus.iter_mut().zip(&frame[..K]) {
        if let Some(out) = channel.get_mut(i) {
            *out = level * sample;
        }
    }
}
