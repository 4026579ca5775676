use super::CHANNELS;
use crate::method::Options;

/// Which sources are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listen {
    /// All of them, each through its strip.
    #[default]
    All,
    /// In each channel, its own source.
    DeBleed,
    /// One source, counted from 0.
    Source(usize),
}

/// Where the sources are heard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// Each as every microphone hears it.
    #[default]
    AsRecorded,
    /// Each from its own microphone, on both sides.
    Centred,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Latency {
    /// At most 150 ms. The filters look far ahead, and a mask removes what they leave.
    #[default]
    Full,
    /// At most 10 ms.
    Low,
}

/// One source's fader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strip {
    pub gain: f32,
    pub mute: bool,
    pub solo: bool,
}

/// May change from one block to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub listen: Listen,
    /// How much of the unwanted sources is removed, from 0 to 1.
    pub amount: f32,
    pub strips: [Strip; CHANNELS],
    pub output: Output,
    /// Gives the input, at the same latency. Learning goes on.
    pub bypass: bool,
    pub latency: Latency,
    /// Keeps the present filters, and learns nothing.
    pub hold: bool,
    /// How much of each source to learn from before resting, from 5 to 60.
    pub memory_seconds: f32,
    /// Windows longer than 2048 ms are cut to that.
    pub options: Options,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: Listen::All,
            amount: 1.0,
            strips: [Strip { gain: 1.0, mute: false, solo: false }; CHANNELS],
            output: Output::AsRecorded,
            bypass: false,
            latency: Latency::Full,
            hold: false,
            memory_seconds: 20.0,
            options: Options::default(),
        }
    }
}

/// Whether a block may wait for the learner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Never waits while blocks come no faster than they play. A late update is applied late.
    RealTime,
    /// Waits for each update, so that the result does not depend on the machine's load.
    Offline,
}
