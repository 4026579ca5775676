//! What a method finds.

use crate::refine::{Residue, Strictness};
use crate::render::{Projection, Wiener};

pub struct Learned {
    pub projection: Projection,
    /// From a method that wants its stems followed and masked.
    pub clues: Option<Clues>,
    /// From a method that filters frame by frame. `projection` is then its nearest fixed filters,
    /// which leave the audio alone if there are more sources than microphones.
    pub wiener: Option<Wiener>,
}

impl From<Projection> for Learned {
    fn from(projection: Projection) -> Self {
        Self { projection, clues: None, wiener: None }
    }
}

/// What `auto` measured on the way to its filters.
#[derive(Clone, Copy)]
pub struct Clues {
    /// Whether each source has a microphone of its own.
    pub close: bool,
    /// The leakage between the channels, and between the stems.
    pub bleed: Residue,
    pub left: Residue,
    pub moving: bool,
    /// The shares of the energy that may be misattributed, and that was left alone.
    pub unsure: f32,
    pub doubted: f32,
}

impl Clues {
    pub fn strictness(&self) -> Strictness {
        if self.close { Strictness::FIRM } else { Strictness::GENTLE }
    }
}
