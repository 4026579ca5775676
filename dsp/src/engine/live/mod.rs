//! Separation of a stereo stream, for a plugin's audio thread.
//!
//! The [`Engine`] copies its input to a learner thread, and filters it with whatever that thread
//! last handed over.
//!
//! ```
//! use unbraid_dsp::live::{Engine, Pace, Settings};
//!
//! let mut engine = Engine::new(48_000)?;
//! let (mut left, mut right) = ([0.0; 512], [0.0; 512]);
//! // In the audio callback:
//! engine.process(&mut [&mut left, &mut right], &Settings::default(), Pace::RealTime);
//! # Ok::<(), unbraid_dsp::Error>(())
//! ```

mod audio_side;
mod fader;
mod learner;
mod link;
mod memory;
mod mixer;
mod playback;
mod settings;
mod timing;

pub use audio_side::Engine;
pub use playback::separate;
pub use settings::{LONGEST_WINDOW_MS, Listen, Pace, Settings};

/// The engine separates this many channels into as many sources.
pub const CHANNELS: usize = 2;

/// One sample of every channel.
type Frame = [f32; CHANNELS];

#[cfg(test)]
mod tests;
