//! Keeps a channel that was cut to digital silence silent. The filters would fill it with the
//! inverse of the bleed that they expect there.

use super::timing::Timing;
use super::{Frame, MOST_CHANNELS};

/// So many zeros in a row are a cut. The fade takes as long, and both fit in the shortest latency.
const CUT_SECONDS: f32 = 0.002;

pub struct Cuts {
    length: usize,
    zeros: [usize; MOST_CHANNELS],
    /// For each channel, the samples until the last cut that was seen has been played.
    closed: [usize; MOST_CHANNELS],
    /// From 0 to `length`.
    opening: usize,
}

impl Cuts {
    pub fn new(timing: Timing) -> Self {
        let length = timing.samples(CUT_SECONDS);
        Self {
            length,
            zeros: [length; MOST_CHANNELS],
            closed: [2 * length; MOST_CHANNELS],
            opening: 0,
        }
    }

    /// How far ahead of the output `next` must be shown the input.
    pub fn lead(&self) -> usize {
        2 * self.length
    }

    /// How much of the separation may be heard in this sample, from 0 to 1. Only the `used`
    /// channels count.
    #[inline(always)]
    pub fn next(&mut self, ahead: Frame, used: &[bool]) -> f32 {
        let all_were_closed = self.closed[..used.len()].iter().all(|&samples| samples > 0);
        for ((zeros, closed), sample) in
            self.zeros.iter_mut().zip(&mut self.closed).zip(ahead).take(used.len())
        {
            *zeros = if sample == 0.0 { self.length.min(*zeros + 1) } else { 0 };
            *closed =
                if *zeros == self.length { 2 * self.length + 1 } else { closed.saturating_sub(1) };
        }
        let uncut = self.closed.iter().zip(used).all(|(&closed, &used)| closed == 0 || !used);
        // With nothing to filter, the input passes bit for bit.
        self.opening = match uncut && used.contains(&true) {
            // Out of silence there is nothing to fade from.
            true if all_were_closed && self.opening == 0 => self.length,
            true => self.length.min(self.opening + 1),
            false => self.opening.saturating_sub(1),
        };
        self.opening as f32 / self.length as f32
    }

    pub fn is_open(&self) -> bool {
        self.opening == self.length
    }
}
