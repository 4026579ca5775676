//! Blind audio source separation: no training data, only the recording.
//!
//! [`separate`] splits a whole recording, by any of the [`METHODS`].
//!
//! ```
//! # let (scene, folder) = (unbraid_synth::Scene::talkers(2, 16_000, 10.0, 1), tempfile::tempdir()?);
//! # let (path, mix) = (folder.path().join("interview.wav"), scene.mix());
//! # let spec = hound::WavSpec { channels: 2, sample_rate: 16_000, bits_per_sample: 32, sample_format: hound::SampleFormat::Float };
//! # let mut file = hound::WavWriter::create(&path, spec)?;
//! # (0..2 * mix[0].len()).try_for_each(|i| file.write_sample(mix[i % 2][i / 2]))?;
//! # file.finalize()?;
//! use unbraid_dsp::{Audio, Options, separate};
//! let mut file = hound::WavReader::open(path)?;
//! let samples: Vec<f32> = file.samples().collect::<Result<_, _>>()?;
//! let mix = Audio::from_interleaved(file.spec().sample_rate, 2, &samples);
//! let stems = separate(&mix, &Options::default(), &mut ())?.stems;
//! # assert!(scene.gain_db(0, &stems[0].channels, 0.0) > 10.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`live::Engine`] does the same to a stream. This keeps source 1, in place and a latency late.
//!
//! ```
//! # let scene = unbraid_synth::Scene::talkers(2, 16_000, 15.0, 1);
//! # let [mut left, mut right] = <[Vec<f32>; 2]>::try_from(scene.mix()).unwrap();
//! use unbraid_dsp::live::{Control, Engine, Listen, Pace, Settings};
//! let control = Control::default();
//! let mut engine = Engine::new(16_000, 2, &control)?;
//! let settings = Settings { listen: Listen::Source(0), ..Settings::default() };
//! for (left, right) in left.chunks_mut(512).zip(right.chunks_mut(512)) {
//!     // In an audio callback, the pace is `RealTime`.
//!     engine.process(&mut [left, right], &settings, Pace::Offline);
//! }
//! let learned = control.model();
//! # assert!(learned.is_some());
//! # Ok::<(), unbraid_dsp::Error>(())
//! ```
//!
//! [`separate_like`] goes by an example of each source, and needs only one microphone. [`long`] takes
//! the bleed out of recordings of any length, also from separate recorders.

mod analysis;
mod attribute;
mod audio;
mod cancel;
mod engine;
mod error;
mod fit;
mod linalg;
mod method;
mod model;
mod nmf;
mod pan;
mod refine;
mod render;
mod source;
mod spatial;
mod stft;

#[cfg(test)]
mod reference;

pub use audio::Audio;
pub use engine::file::{Separation, separate, separate_like};
pub use engine::{live, long};
pub use error::Error;
pub use method::{Choice, METHODS, Method, Mixing, Observer, Options, Report, Sources};
pub use pan::{Moment, Motion};
