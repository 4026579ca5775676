//! Recordings of any length, in flat memory: each microphone without the others' sources.
//!
//! A [`Plan`] first finds what each track is. A survey then finds who is heard when, and where
//! someone has moved. That divides the recording into chapters. Each gets a model of its own, learned
//! from an excerpt, and is rendered block by block.
//!
//! ```
//! use unbraid_dsp::{Audio, Options, long};
//!
//! let mix = Audio { sample_rate: 16_000, channels: vec![vec![0.0; 16_000]; 2] };
//! let mut cleaned = Vec::new();
//! for timeline in long::align(&[&mix])? {
//!     long::find_bleed(&timeline, &Options::default(), &mut (), &mut |_track, bleed| {
//!         let dry = &mix.channels[0][cleaned.len()..];
//!         cleaned.extend(dry.iter().zip(&bleed[0]).map(|(dry, bleed)| dry - bleed));
//!         Ok(())
//!     })?;
//! }
//! assert_eq!(cleaned, mix.channels[0]);
//! # Ok::<(), long::Error>(())
//! ```

mod chapters;
mod cuts;
mod demixing;
mod model;
mod plan;
mod progress;
mod seam;
mod shifts;
mod survey;
mod tally;

use std::io;
use std::ops::Range;

pub use super::timeline::{Format, Placement, Timeline, Track, align};
pub use crate::analysis::{Hint, Reason, Role};
use crate::error::check_range;
use crate::linalg::MAX_CHANNELS;
use crate::method::{Muted, Observer, Options, Report, Sources};
pub use plan::{Outcome, Plan};
pub use tally::Removal;

/// The most microphones that are cleaned together.
pub const MOST_MICROPHONES: usize = 32;

/// Why a long recording was given up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Separation(#[from] crate::Error),
    /// From a [`Track`], or from whatever takes the bleed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A stretch of the timeline that had one set of filters.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    /// From the start of the first track.
    pub seconds: Range<f64>,
    /// Whether it starts where someone moved.
    pub after_shift: bool,
    /// False if it was left as it is.
    pub cleaned: bool,
    pub report: Report,
}

/// Takes a track's index and the next samples of its bleed, channel by channel.
pub type Deliver<'a> = dyn FnMut(usize, &[Vec<f32>]) -> io::Result<()> + Send + 'a;

/// [`Plan::find_bleed`], with every role found from the sound.
pub fn find_bleed(
    timeline: &Timeline,
    options: &Options,
    observer: &mut dyn Observer,
    deliver: &mut Deliver,
) -> Result<Vec<Passage>, Error> {
    check(timeline.microphones(), options)?;
    let plan = Plan::new(timeline, options, &[], &mut Muted(observer))?;
    Ok(plan.find_bleed(observer, deliver)?.passages)
}

/// Refuses options that make no sense for so many microphones.
pub fn check(microphones: usize, options: &Options) -> Result<(), crate::Error> {
    if microphones < 2 {
        return Err(crate::Error::OneMicrophone("cleaning"));
    }
    check_range("the number of microphones", microphones as f64, 2.0..=MOST_MICROPHONES as f64)?;
    options.method.learner()?;
    if let Sources::Count(count) = options.sources {
        check_range("the number of sources", count as f64, 2.0..=microphones as f64)?;
    }
    if options.is_tuned() {
        let what = "with a method or its tuning given, the number of microphones";
        check_range(what, microphones as f64, 2.0..=MAX_CHANNELS as f64)?;
    }
    options.check()
}
