//! What was learned of a take: how each source reaches the others' tracks.
//!
//! Frames are alike at every sample rate, so a model holds at any rate up to the take's.

mod bands;
mod gain;
mod pose;

pub use bands::Bands;
pub use gain::Gain;
pub use pose::{Evidence, MODES, Place, Pose};

use crate::linalg::ComplexLanes;

/// The frames that a filter looks ahead. A source's own microphone colours it too, and undoing
/// that takes some of the future.
pub const AHEAD: usize = 3;
/// The longest filter, in frames. It outlasts the first 50 dB of a room's decay.
pub const MOST_TAPS: usize = 20;
pub const MODE_TAPS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Debleed {
    /// The tracks that have an owner.
    pub tracks: Vec<Cleaning>,
    /// How many times the bleed is cancelled, each from cleaner references than the last.
    pub stages: usize,
    /// The length of each filter in frames: even, and at most [`MOST_TAPS`].
    pub taps: usize,
    /// Whether someone is heard who has no microphone.
    pub has_strangers: bool,
}

impl Debleed {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.tracks.iter().flat_map(|track| &track.paths)
    }

    /// Only its filters, as they are. A mask and a gain that follows would hide where they fit badly.
    pub fn without_mask(&self) -> Self {
        let mut plain = Self { has_strangers: false, ..self.clone() };
        for track in &mut plain.tracks {
            (track.drum, track.is_still) = (None, true);
            track
                .paths
                .iter_mut()
                .for_each(|path| (path.leak, path.is_unsteady) = (Vec::new(), false));
        }
        plain
    }

    pub fn longest_lag_frames(&self) -> usize {
        self.paths().map(|path| path.lag_frames).max().unwrap_or(0)
    }
}

/// What is taken out of one track. Rows have a number for each of the [`Bands`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cleaning {
    /// Its number in the take.
    pub track: usize,
    /// Less the offset and times the gain, it is at the level that all else here is for.
    pub offset: f32,
    pub gain: f32,
    /// Whether its source's bleed into the others is found from it.
    pub is_reference: bool,
    /// The place in [`Debleed::tracks`] of the one that it is found from.
    pub reference: usize,
    /// Whether fixed filters leave so little that following any gain would only disturb them.
    pub is_still: bool,
    /// Strongest first.
    pub paths: Vec<Path>,
    /// The power of its room tone, which always stays.
    pub noise: Vec<f32>,
    /// Weights under which a sum over the bands is not ruled by the bass.
    pub evenness: Vec<f32>,
    /// The power of all that the filters take, as a share of the other sources' at their balance.
    pub spill: f32,
    /// A sound is its owner's if it has this many times the power here that it has in the others.
    pub lead: f32,
    /// The share of its sound that is then its owner's, while they are heard.
    pub usual_share: f32,
    /// A loud frame's energy.
    pub loud: f32,
    pub drum: Option<Drum>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drum {
    /// The peaks of its bleed, as a share of its loud level.
    pub bleed: f32,
    /// The share of a stroke's power that its partials keep from one frame to the next.
    pub sustain: f32,
}

impl Cleaning {
    /// The paths that have filters.
    pub fn cancelled(&self) -> &[Path] {
        &self.paths[..self.paths.partition_point(|path| !path.filters.is_empty())]
    }
}

/// From another source's reference to a track.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    /// The reference's place in [`Debleed::tracks`].
    pub from: usize,
    pub lag_frames: usize,
    /// The track's power over the reference's, for a sound that is as far from both.
    pub balance: f32,
    /// False if the reference hears nothing of the track's source, and so is not in the room.
    pub is_mutual: bool,
    /// Whether its gain was seen to swing, as under a compressor.
    pub is_unsteady: bool,
    /// For each stage: tiles x taps, from the latest frame back. None if it is only masked.
    pub filters: Vec<Vec<ComplexLanes>>,
    /// How the last stage's filter changes with the source's [`Pose`]: the lowest tiles x modes x taps.
    pub modes: Vec<ComplexLanes>,
    /// For each band, the share of the source's power that the filters leave in the track.
    pub leak: Vec<f32>,
}
