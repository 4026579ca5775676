//! Weighs what the filters left of each track against the others, band by band.

use super::ring::Ring;
use crate::linalg::rows::{add_products, combine, inner};
use crate::model::{Bands, Cleaning, Debleed};

/// Far under any recording, at a mean power of one.
pub const QUIET: f32 = 1e-12;
/// The share of a sound's power that lingers into the next frame.
const LINGERING: f32 = 0.4;
/// An owner's sound stands this many times over the leak, and over the room tone.
const OVER_LEAK: f32 = 2.0;
const OVER_NOISE: f32 = 4.0;
/// Where nobody lacks a microphone, no bleed is this many times its usual leak.
const WORST_LEAK: f32 = 3000.0;
/// Nor is it more than this many times what the filters usually take, and this many what they leave:
/// a move turns the bleed's phase, but hardly its level. Only a drum's bleed is less steady.
const OVER_SPILL: f32 = 50.0;
const OVER_USUAL: f32 = 10.0;
/// No stranger is this many times as loud in one microphone as in the others.
const STRANGER_LEAD: f32 = 10.0;
/// Until the leaks are known, it takes no more than this.
const FIRST_LEAD: f32 = 20.0;

/// One track in one frame. Rows have a power for each band.
#[derive(Clone, Default)]
pub struct Heard {
    /// With a little of the frames and the bands around.
    pub power: Vec<f32>,
    /// With what lingers of earlier frames. It is what leaks into the other tracks.
    pub cause: Vec<f32>,
    /// What the other sources are expected to have left in it.
    pub leak: Vec<f32>,
    /// What it would hold of a sound that is as loud in all the others.
    pub ambient: Vec<f32>,
    /// What stands so far above those that it must be its owner's.
    pub own: Vec<f32>,
    /// The sums of `own` and of `power`, evened out.
    pub own_sum: f32,
    pub sum: f32,
    /// Of this frame alone.
    pub energy: f32,
}

/// Allocates only in `new`.
pub struct Listener {
    raw: Vec<Ring<Vec<f32>>>,
    heard: Vec<Ring<Heard>>,
    decays: Vec<Vec<f32>>,
    logarithms: Vec<Vec<f32>>,
    pub widths: Vec<f32>,
    row: Vec<f32>,
}

impl Listener {
    pub const LOOKAHEAD_FRAMES: usize = 1;

    /// It keeps `kept` frames for those who read them later.
    pub fn new(model: &Debleed, bands: &Bands, kept: usize) -> Self {
        let (row, tracks) = (vec![0.0; bands.count()], model.tracks.len());
        let [power, cause, leak, ambient, own] = std::array::from_fn(|_| vec![QUIET; row.len()]);
        let heard = Heard { power, cause, leak, ambient, own, ..Heard::default() };
        Self {
            raw: vec![Ring::new(3, row.clone()); tracks],
            heard: vec![Ring::new(kept + model.longest_lag_frames() + 1, heard); tracks],
            decays: vec![row.clone(); tracks],
            logarithms: vec![row.clone(); tracks],
            widths: bands.widths.clone(),
            row,
        }
    }

    /// Where the powers of a track's next frame go.
    pub fn input(&mut self, track: usize) -> &mut [f32] {
        self.raw[track].advance()
    }

    pub fn heard(&self, track: usize, frames_ago: usize) -> &Heard {
        self.heard[track].ago(frames_ago)
    }

    /// The share of a track's sound that is surely its owner's, within `reach` of some frames ago.
    pub fn own_share(&self, track: usize, frames_ago: usize, reach: usize) -> f32 {
        let near = || (frames_ago - reach..=frames_ago + reach).map(|ago| self.heard(track, ago));
        near().map(|heard| heard.own_sum).sum::<f32>()
            / (near().map(|heard| heard.sum).sum::<f32>() + QUIET)
    }

    /// Once every track has had its [`Self::input`].
    pub fn advance(&mut self, model: &Debleed) {
        for (index, raw) in self.raw.iter().enumerate() {
            let (row, Heard { power, cause, energy, .. }) =
                (&mut self.row, self.heard[index].advance());
            *energy = inner(raw.ago(1), &self.widths);
            row.copy_from_slice(raw.ago(0));
            combine(row, raw.ago(2), |later, earlier| later + earlier);
            combine(row, raw.ago(1), |around, now| 0.25 * around + 0.5 * now + QUIET);
            power.copy_from_slice(row);
            for (power, near) in power[1..].iter_mut().zip(row.windows(3)) {
                *power = 0.25 * (near[0] + near[2]) + 0.5 * near[1];
            }
            let decay = &mut self.decays[index];
            combine(decay, power, |decay, power| LINGERING * decay + (1.0 - LINGERING) * power);
            cause.copy_from_slice(power);
            // Exactly nothing after silence, so that nothing is then taken from the others.
            combine(cause, decay, |power, decay| (0.5 * (power + decay) - 2.0 * QUIET).max(0.0));
            self.logarithms[index].iter_mut().zip(power).for_each(|(log, power)| *log = power.ln());
        }
        for (index, track) in model.tracks.iter().enumerate() {
            let mut heard = std::mem::take(self.heard[index].newest());
            self.compare(track, model.has_strangers, &mut heard);
            *self.heard[index].newest() = heard;
        }
    }

    fn compare(&self, track: &Cleaning, has_strangers: bool, heard: &mut Heard) {
        let Heard { power, leak, ambient, own, own_sum, sum, .. } = heard;
        leak.fill(0.0);
        for path in &track.paths {
            add_products(leak, &path.leak, &self.heard(path.from, path.lag_frames).cause);
        }
        // The geometric mean, which one loud neighbour does not rule.
        let in_the_room = || track.paths.iter().filter(|path| path.is_mutual);
        let count = in_the_room().count() as f32;
        ambient.fill(0.0);
        for path in in_the_room() {
            let balance = path.balance.ln();
            combine(ambient, &self.logarithms[path.from], |sum, log| sum + (log + balance) / count);
        }
        if count > 0.0 {
            ambient.iter_mut().for_each(|log| *log = log.exp());
        }
        let is_unknown = track.paths.iter().any(|path| path.leak.is_empty());
        // The most that may be bleed.
        own.fill(0.0);
        match has_strangers.then_some(STRANGER_LEAD).or(is_unknown.then_some(FIRST_LEAD)) {
            Some(lead) => combine(own, ambient, |_, ambient| lead * ambient),
            None if track.drum.is_some() => combine(own, leak, |_, leak| WORST_LEAK * leak),
            None => {
                for path in &track.paths {
                    let most = OVER_SPILL * track.spill * path.balance;
                    let cause = &self.heard(path.from, path.lag_frames).cause;
                    combine(own, cause, |sum, cause| sum + most * cause);
                }
                combine(own, leak, |most, leak| (most + OVER_USUAL * leak).min(WORST_LEAK * leak));
            }
        }
        combine(own, ambient, |most, ambient| most.min(track.lead * ambient));
        combine(own, leak, |most, leak| most + OVER_LEAK * leak);
        combine(own, &track.noise, |others, noise| others + OVER_NOISE * noise);
        combine(own, power, |others, power| power * (power / (power + others)).powi(2));
        (*own_sum, *sum) = (inner(own, &track.evenness), inner(power, &track.evenness));
    }
}
