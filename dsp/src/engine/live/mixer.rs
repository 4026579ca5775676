//! From the stems to the output, without clicks.

use super::{CHANNELS, Frame, Listen};

const RAMP_SECONDS: f32 = 0.02;

pub struct Mixer {
    /// Sources x channels. `None` until the first sample, which starts at its target.
    gains: Option<[Frame; CHANNELS]>,
    step: f32,
}

impl Mixer {
    pub fn new(sample_rate: u32) -> Self {
        Self { gains: None, step: 1.0 / (RAMP_SECONDS * sample_rate as f32) }
    }

    pub fn targets(listen: Listen) -> [Frame; CHANNELS] {
        std::array::from_fn(|source| {
            std::array::from_fn(|channel| match listen {
                Listen::All => 1.0,
                Listen::DeBleed => f32::from(source == channel),
                Listen::Source(wanted) => f32::from(source == wanted),
            })
        })
    }

    /// The last stem is the input less the others, so equal gains give back the input exactly.
    #[inline]
    pub fn mix(&mut self, targets: &[Frame; CHANNELS], dry: Frame, first: Frame) -> Frame {
        let gains = self.gains.get_or_insert(*targets);
        for (gain, &target) in gains.as_flattened_mut().iter_mut().zip(targets.as_flattened()) {
            *gain = target.clamp(*gain - self.step, *gain + self.step);
        }
        std::array::from_fn(|m| gains[1][m] * dry[m] + (gains[0][m] - gains[1][m]) * first[m])
    }

    pub fn clear(&mut self) {
        self.gains = None;
    }
}
