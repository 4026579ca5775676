//! Closes a drum's track between its strokes.
//!
//! The other drums make it ring in sympathy, with its own pitch and in its own microphone, so no
//! comparison of the tracks can tell that from its own sound. But its own sound starts with a stroke,
//! and dies away. So a track is open for each stroke, however soft, and for as long after a loud one
//! as it rings above its bleed. Levels here are shares of a track's loud level.

use super::listener::{Listener, QUIET};
use crate::model::{Debleed, Drum};

/// The share of a stroke's power that is left a frame later: of its attack, and at most of its ring.
const ATTACK_KEPT: f32 = 0.45;
const RING_KEPT: f32 = 0.945;
/// The same, for how long another drum's stroke can cause a rise.
const CAUSE_KEPT: f32 = 0.7;
/// A rise is a stroke if it is this many times the other drums' levels, within these times the bleed.
const OVER_OTHERS: f32 = 3.0;
const OVER_BLEED: [f32; 2] = [0.1, 8.0];
/// A track opens so many frames before a stroke, and rises are measured over twice that.
const EARLY: usize = 2;

/// How surely, from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Playing {
    pub struck: f32,
    /// While the other drums are not.
    pub struck_alone: f32,
    /// Above its bleed.
    pub ringing: f32,
}

#[derive(Clone, Copy, Default)]
struct State {
    cause: f32,
    attack: f32,
    ring: f32,
    now: Playing,
}

pub struct Strokes(Vec<State>);

impl Strokes {
    pub fn new(model: &Debleed) -> Self {
        Self(vec![State::default(); model.tracks.len()])
    }

    pub fn playing(&self, track: usize) -> Playing {
        self.0[track].now
    }

    /// Moves on to the frame that the listener heard so many frames ago.
    pub fn advance(&mut self, model: &Debleed, listener: &Listener, ago: usize) {
        let level = |index: usize, ago: usize| {
            listener.heard(index, ago).energy / model.tracks[index].loud + QUIET
        };
        for (index, drum) in self.0.iter_mut().enumerate() {
            drum.cause = (CAUSE_KEPT * drum.cause)
                .max(level(index, ago - EARLY))
                .max(level(index, ago - EARLY - 1));
        }
        for (index, track) in model.tracks.iter().enumerate() {
            let others = track.paths.iter().map(|path| self.0[path.from].cause).fold(0.0, f32::max);
            let drum = &mut self.0[index];
            let Some(Drum { bleed, .. }) = track.drum else { continue };
            let over = |level: f32, least: f32, steepness: i32| {
                1.0 / (1.0 + (least / (level + QUIET)).powi(steepness))
            };
            let rise = (level(index, ago - EARLY) - 1.5 * level(index, ago + EARLY)).max(0.0);
            let least =
                (OVER_OTHERS * others).max(OVER_BLEED[0] * bleed).min(OVER_BLEED[1] * bleed);
            let (stroke, now) = (rise * over(rise, least, 4), level(index, ago));
            (drum.attack, drum.ring) = (
                (ATTACK_KEPT * drum.attack).max(1.5 * stroke),
                (RING_KEPT * drum.ring).max(stroke),
            );
            let struck = (drum.attack / now).min(1.0);
            drum.now = Playing {
                struck,
                struck_alone: struck * over(now, others, 4),
                ringing: over(drum.ring.min(now), bleed, 4),
            };
        }
    }
}
