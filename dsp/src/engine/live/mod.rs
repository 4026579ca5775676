//! Separation of a stereo stream, for a plugin's audio thread.
//!
//! The [`Engine`] copies its input to a learner thread, and filters it with whatever that thread
//! last handed over. Its [`Control`] saves and restores the [`Model`] from any other thread.
//!
//! ```
//! use unbraid_dsp::live::{Control, Engine, Listen, Pace, Settings};
//!
//! let mut engine = Engine::new(48_000, &Control::default())?;
//! let settings = Settings { listen: Listen::DeBleed, ..Settings::default() };
//! // In the audio callback:
//! let (mut left, mut right) = ([0.0; 512], [0.0; 512]);
//! engine.process(&mut [&mut left, &mut right], &settings, Pace::RealTime);
//! # Ok::<(), unbraid_dsp::Error>(())
//! ```

mod audio_side;
mod control;
mod cuts;
mod fader;
mod gate;
mod learner;
mod link;
mod masking;
mod memory;
mod mixer;
mod model;
mod playback;
mod settings;
mod shaping;
mod timing;
mod training;
mod watchdog;

pub use audio_side::Engine;
pub use control::{Control, Status};
pub use model::Model;
pub use playback::separate;
pub use settings::{Latency, Listen, Output, Pace, Settings, Strip};

/// The engine separates this many channels into as many sources.
pub const CHANNELS: usize = 2;

/// One sample of every channel.
type Frame = [f32; CHANNELS];

/// Source 1's part of a frame that is not separated: its own microphone.
fn unseparated(dry: Frame) -> Frame {
    [dry[0], 0.0]
}

#[cfg(test)]
mod tests;
