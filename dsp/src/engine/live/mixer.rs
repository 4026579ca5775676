//! From the stems to the output, without clicks.

use std::array::from_fn;

use super::{CHANNELS, Frame, Listen, Output, Settings};

const RAMP_SECONDS: f32 = 0.02;

/// For each output: the gains of the input's channels, then of source 1's. The last stem is the
/// input less the others, so equal faders give back the input exactly.
type Gains = [[Frame; 2]; CHANNELS];

pub struct Mixer {
    from: Gains,
    /// `None` until the first block, which starts at its target.
    to: Option<Gains>,
    left: usize,
    ramp: usize,
}

impl Mixer {
    pub fn new(sample_rate: u32) -> Self {
        Self {
            from: Gains::default(),
            to: None,
            left: 0,
            ramp: (RAMP_SECONDS * sample_rate as f32) as usize,
        }
    }

    pub fn aim(&mut self, settings: &Settings) {
        let target = gains(settings);
        if self.to.is_some_and(|to| to != target) {
            (self.from, self.left) = (self.now(), self.ramp);
        }
        self.to = Some(target);
    }

    #[inline]
    fn now(&self) -> Gains {
        let (mut gains, way) = (self.to.unwrap_or_default(), self.left as f32 / self.ramp as f32);
        let pairs = gains.as_flattened_mut().as_flattened_mut().iter_mut();
        pairs
            .zip(self.from.as_flattened().as_flattened())
            .for_each(|(to, from)| *to += way * (from - *to));
        gains
    }

    #[inline]
    pub fn mix(&mut self, dry: Frame, first: Frame) -> Frame {
        self.left = self.left.saturating_sub(1);
        self.now()
            .map(|[a, b]| (a[0] * dry[0] + a[1] * dry[1]) + (b[0] * first[0] + b[1] * first[1]))
    }

    pub fn clear(&mut self) {
        (self.to, self.left) = (None, 0);
    }
}

fn gains(settings: &Settings) -> Gains {
    let soloing = settings.strips.iter().any(|strip| strip.solo);
    let gain = |output: usize, source: usize, mic: usize| {
        if settings.bypass {
            return f32::from(mic == output);
        }
        let strip = settings.strips[source];
        let wanted = match settings.listen {
            Listen::All => true,
            Listen::DeBleed => source == mic,
            Listen::Source(chosen) => source == chosen,
        };
        let wanted = wanted && !strip.mute && (strip.solo || !soloing);
        let heard = mic == if settings.output == Output::Centred { source } else { output };
        f32::from(heard) * strip.gain * if wanted { 1.0 } else { 1.0 - settings.amount }
    };
    from_fn(|out| {
        [from_fn(|mic| gain(out, 1, mic)), from_fn(|mic| gain(out, 0, mic) - gain(out, 1, mic))]
    })
}
