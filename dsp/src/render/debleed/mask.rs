//! A mask on what the filters left.
//!
//! A band stays by the odds that it holds its owner's sound. They grow with its power over the
//! expected leak, and with the share of the owner's sound around it: in the nearby bands, and in the
//! whole of the nearby frames. So someone who is speaking keeps even their weak bands, and someone
//! who rests loses all but the room tone.

use super::listener::{Heard, Listener, QUIET};
use super::strokes::{Playing, Strokes};
use crate::linalg::rows::combine;
use crate::model::{Bands, Cleaning, Debleed};

/// The frames on each side in which an owner counts as heard: about a syllable in all.
const REACH: usize = 6;
/// The odds for a band that is as loud as its leak, with the owner's sound all around it.
const PRESENT_ODDS: f32 = 4.0;
/// No share is taken for less than this.
const LEAST_SHARE: f32 = 0.002;
/// The share of a band's evidence that counts in the next.
const SPREAD: f32 = 0.6;
/// Under this share of the sound an owner is at rest, and so much of what the others hear is expected
/// from a stranger.
const RESTING_SHARE: f32 = 0.07;
const STRANGER_SHARE: f32 = 0.25;
/// A stranger can hide an owner, who therefore keeps this much of their share from frame to frame.
const PRESENCE_KEPT: f32 = 0.9;
/// A lavalier can hear its wearer's sibilants less than the next one does. So nothing leaks from those
/// who are clearly less present than the owner was lately, and no one is taken for less than faint.
const TURN_KEPT: f32 = 0.97;
const CLEARLY: f32 = 1.2;
const FAINT: f32 = 0.1;
/// A drum's partial beats, and may come back from this many times under its ring.
const RING_LIMIT: f32 = 10.0;
/// A band is spared by the mask, and by the filters, until it is this many times its ring.
const SPARED: [f32; 2] = [2.0, 10.0];
/// What was bleed stays bleed while it dies away, which in a resonance outlasts its cause: the
/// share that is left a frame later, and the most times the leak and the band's power it may be.
const ECHO: f32 = 0.8;
const ECHO_LIMITS: [f32; 2] = [4.0, 2.0];
/// Where less than this share of the references is their owners', they hold this track's sound.
const EMPTY_REFERENCE: f32 = 0.1;

/// What is expected of silent tracks is under this, and is nothing: no bit is then to change.
const SILENT: f32 = 1000.0 * QUIET;

/// Allocates only in `new`.
pub struct Mask {
    pub listener: Listener,
    strokes: Strokes,
    tracks: Vec<Masked>,
    rows: [Vec<f32>; 2],
}

/// For each band of a track.
#[derive(Clone)]
pub struct Masked {
    /// The share of what the filters took that comes back.
    pub restored: Vec<f32>,
    /// The share that then stays.
    pub kept: Vec<f32>,
    /// The power of what was bleed, and of a drum's last stroke, while they die away.
    echo: Vec<f32>,
    ring: Vec<f32>,
    /// The share of the sound that is the owner's, against their usual one.
    share: f32,
    /// The same, held through the words of a phrase.
    turn: f32,
    /// The energy of what is surely the owner's.
    pub own_energy: f32,
}

impl Mask {
    pub const LOOKAHEAD_FRAMES: usize = Listener::LOOKAHEAD_FRAMES + REACH;

    pub fn new(model: &Debleed, bands: &Bands) -> Self {
        let row = vec![0.0; bands.count()];
        let masked = Masked {
            restored: row.clone(),
            kept: row.clone(),
            echo: row.clone(),
            ring: row.clone(),
            share: 0.0,
            turn: 0.0,
            own_energy: 0.0,
        };
        Self {
            listener: Listener::new(model, bands, 2 * REACH),
            strokes: Strokes::new(model),
            tracks: vec![masked; model.tracks.len()],
            rows: [row.clone(), row],
        }
    }

    pub fn track(&self, index: usize) -> &Masked {
        &self.tracks[index]
    }

    /// Once the listener has had every track's powers.
    pub fn advance(&mut self, model: &Debleed) {
        self.listener.advance(model);
        self.strokes.advance(model, &self.listener, REACH);
        (0..model.tracks.len()).for_each(|index| self.keep(index, model));
        for (index, track) in model.tracks.iter().enumerate() {
            self.restore(index, track);
        }
    }

    /// Follows whether a track's owner is heard. Returns the share of the others' leak to expect.
    fn follow_owner(&mut self, index: usize, model: &Debleed) -> f32 {
        let share_of = |index: usize, lag_frames: usize| {
            let share = self.listener.own_share(index, REACH + lag_frames, REACH);
            (share / model.tracks[index].usual_share).min(1.0)
        };
        let (Masked { share, turn, .. }, now) = (&mut self.tracks[index], share_of(index, 0));
        *share = now.max(PRESENCE_KEPT * f32::from(model.has_strangers) * *share);
        *turn = now.max(TURN_KEPT * *turn);
        let paths = model.tracks[index].paths.iter();
        let others = paths.map(|path| share_of(path.from, path.lag_frames)).fold(FAINT, f32::max);
        1.0 / (1.0 + (*turn / (CLEARLY * others)).powi(4))
    }

    fn keep(&mut self, index: usize, model: &Debleed) {
        let (track, has_strangers) = (&model.tracks[index], model.has_strangers);
        // A drum is struck once, however many microphones it has.
        let drum = model.tracks[track.reference].drum;
        let leaking = self.follow_owner(index, model).max(f32::from(drum.is_some()));
        let Self { listener, strokes, tracks, rows: [odds, row] } = self;
        let share = tracks[index].share;
        odds.fill(0.0);
        row.fill(0.0);
        for Heard { own, power, .. } in
            (REACH - 1..=REACH + 1).map(|ago| listener.heard(index, ago))
        {
            combine(odds, own, |sum, own| sum + own);
            combine(row, power, |sum, power| sum + power);
        }
        for row in [&mut *odds, &mut *row] {
            combine(row, &track.evenness, |power, evenness| power * evenness);
            blur(row);
        }
        let prior = PRESENT_ODDS * (share + LEAST_SHARE);
        combine(odds, row, |own, all| {
            let root = (own / (all + QUIET * QUIET) + LEAST_SHARE).sqrt();
            prior * root * root.sqrt()
        });

        let (
            Heard { power, leak, ambient, own, .. },
            Masked { kept, restored, echo, ring, own_energy, .. },
        ) = (listener.heard(index, REACH), &mut tracks[index]);
        let stranger =
            STRANGER_SHARE * f32::from(has_strangers) / (1.0 + (share / RESTING_SHARE).powi(4));
        let Playing { struck, struck_alone, ringing } = strokes.playing(track.reference);
        let (expected, openness) = (row, if drum.is_some() { struck.max(ringing) } else { 1.0 });
        expected.copy_from_slice(leak);
        combine(expected, ambient, |leak, ambient| {
            (leaking * leak + stranger * ambient - SILENT).max(0.0)
        });
        kept.copy_from_slice(expected);
        combine(kept, echo, f32::max);
        combine(kept, power, |bleed, power| bleed / power);
        combine(kept, odds, |bleed, odds| openness * odds / (odds + bleed * bleed.sqrt()));
        let floors = odds;
        floors.copy_from_slice(power);
        combine(floors, &track.noise, |power, noise| (noise / power).sqrt());
        combine(kept, floors, |kept, floor| kept.max(floor).min(1.0));

        // While a drum rings loud, its partials are spared by the filters too: a fill that is always
        // played alike teaches them to take one drum's ring for the next one's bleed.
        restored.fill(0.0);
        if let Some(drum) = drum {
            for ((ring, spared), (power, own)) in
                ring.iter_mut().zip(&mut *restored).zip(power.iter().zip(own))
            {
                *ring = (drum.sustain * *ring)
                    .min(RING_LIMIT * power)
                    .max(struck * own)
                    .max(struck_alone * power);
                *spared = *ring / power;
            }
            combine(kept, restored, |kept, share| kept.max(ringing * (SPARED[0] * share).min(1.0)));
            restored.iter_mut().for_each(|share| *share = ringing * (SPARED[1] * *share).min(1.0));
        }
        let owned =
            own.iter().zip(&*ring).zip(power).map(|((own, ring), power)| own.max(ring.min(*power)));
        let owned = owned.zip(&*kept).zip(&listener.widths);
        *own_energy = owned.map(|((own, kept), width)| own * kept * kept * width).sum();
        for (((echo, power), kept), expected) in
            echo.iter_mut().zip(power).zip(&*kept).zip(&*expected)
        {
            let taken = (power * (1.0 - kept).powi(2)).min(ECHO_LIMITS[0] * expected);
            *echo = (ECHO * *echo).min(ECHO_LIMITS[1] * power).max(taken);
        }
    }

    /// A reference whose owner rests holds only what the filters left of the others. Through a filter
    /// that would colour this track's own sound, so it is undone.
    fn restore(&mut self, index: usize, track: &Cleaning) {
        // A direct input holds nothing of this track.
        if !track.cancelled().iter().all(|path| path.is_mutual) {
            return;
        }
        let [own, all] = &mut self.rows;
        own.fill(QUIET * QUIET);
        all.fill(QUIET * QUIET);
        for path in track.cancelled() {
            let (power, kept) =
                (&self.listener.heard(path.from, REACH).power, &self.tracks[path.from].kept);
            let activity = self.tracks[path.from].share.powi(2);
            for (((own, all), power), kept) in own.iter_mut().zip(&mut *all).zip(power).zip(kept) {
                (*own, *all) = (
                    *own + path.balance * activity * power * kept * kept,
                    *all + path.balance * power,
                );
            }
        }
        let emptiness = |share: f32| 1.0 / (1.0 + (share / EMPTY_REFERENCE).powi(2));
        combine(own, all, |own, all| emptiness(own / all) - emptiness(1.0));
        combine(&mut self.tracks[index].restored, own, f32::max);
    }
}

fn blur(row: &mut [f32]) {
    let pass = |held: f32, value: &mut f32| {
        *value += SPREAD * held;
        *value
    };
    row.iter_mut().fold(0.0, pass);
    row.iter_mut().rev().fold(0.0, pass);
}
