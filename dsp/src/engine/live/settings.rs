use crate::method::Options;

/// Longer windows are cut to this.
pub const LONGEST_WINDOW_MS: f32 = 2048.0;

/// What comes out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listen {
    /// All sources, which is the input, delayed by the latency.
    #[default]
    All,
    /// Each channel keeps its own source.
    DeBleed,
    /// One source, counted from 0, as every microphone hears it.
    Source(usize),
}

/// May change from one block to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub listen: Listen,
    /// `iterations` are those of each update.
    pub options: Options,
}

/// Whether a block may wait for the learner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Never waits while blocks come no faster than they play. A late update is applied late.
    RealTime,
    /// Waits for each update, so that the result does not depend on the machine's load.
    Offline,
}
