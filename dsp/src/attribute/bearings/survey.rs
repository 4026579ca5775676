//! From the peaks of the histograms to a bearing for each source.

use std::f32::consts::FRAC_PI_2;

use super::delays::FrameDelays;
use super::pans::Pans;
use super::{Bearing, Candidate, Staging};
use crate::linalg::rows::argmax;

pub struct Survey {
    pub staging: Staging,
    /// Whether most of the sound is in phase. A mix can be taken for finished without that.
    in_phase: bool,
    /// Strongest first.
    candidates: Vec<Candidate>,
}

impl Survey {
    pub fn new(pair: [&[f32]; 2], sample_rate: u32) -> Self {
        let pans = Pans::new(pair, sample_rate);
        let in_phase = pans.staging() != Staging::Room;
        let staging = match pans.staging() {
            Staging::Room => {
                let delays = FrameDelays::new(pair, sample_rate);
                if delays.are_telling() {
                    return Self {
                        staging: Staging::Room,
                        in_phase,
                        candidates: delays.candidates(),
                    };
                }
                Staging::Finished
            }
            panned => panned,
        };
        Self { staging, in_phase, candidates: pans.candidates() }
    }

    /// How many sources there are, if the mix is panned. In a room, an echo can pass for one.
    pub fn count(&self) -> Option<usize> {
        // Close microphones look hard panned, and their bleed can split a peak at either edge.
        const MIDDLE_DEGREES: std::ops::Range<f32> = 25.0..65.0;
        let certain = || self.candidates.iter().filter(|candidate| candidate.certain);
        let middle =
            certain().any(|c| MIDDLE_DEGREES.contains(&c.bearing.pan_radians.to_degrees()));
        (self.in_phase && middle).then(|| certain().count())
    }

    /// From left to right. Sources that show no peak, as wide ones do not, get the emptiest pans.
    pub fn bearings(&self, sources: usize) -> Vec<Bearing> {
        const PLACES: usize = 16;
        let mut bearings: Vec<_> =
            self.candidates.iter().take(sources).map(|c| c.bearing).collect();
        while bearings.len() < sources {
            let place = |i: usize| FRAC_PI_2 * i as f32 / PLACES as f32;
            let room = |i| {
                bearings.iter().map(|b| (b.pan_radians - place(i)).abs()).fold(f32::MAX, f32::min)
            };
            let pan_radians = place(argmax((0..=PLACES).map(room)));
            bearings.push(Bearing { pan_radians, delay_seconds: 0.0 });
        }
        in_order(bearings)
    }

    /// The `known` bearings of a mix that was `staged` so, with each source that is certain and new
    /// in place of the nearest that has gone. `None` if that changes nothing.
    pub fn with_newcomers(&self, staged: Staging, known: &[Bearing]) -> Option<Vec<Bearing>> {
        let certain = || self.candidates.iter().filter(|c| c.certain).map(|c| c.bearing);
        if (staged == Staging::Room) != (self.staging == Staging::Room) {
            // One source alone looks panned in any room.
            return (certain().count() > 1).then(|| self.bearings(known.len()));
        }
        let strongest = || self.candidates.iter().take(known.len() + 1).map(|c| c.bearing);
        let (mut kept, mut gone): (Vec<Bearing>, Vec<_>) =
            known.iter().partition(|old| strongest().any(|found| found.is_near(**old, staged)));
        let missing = gone.len();
        for new in
            certain().filter(|new| !known.iter().any(|old| new.is_near(*old, staged))).take(missing)
        {
            gone.remove(argmax(gone.iter().map(|old| -(place(*old) - place(new)).abs())));
            kept.push(new);
        }
        (gone.len() < missing).then(|| in_order([kept, gone].concat()))
    }
}

/// Grows from left to right: by delay, and among equal delays by pan.
fn place(bearing: Bearing) -> f32 {
    bearing.pan_radians - 1e6 * bearing.delay_seconds
}

fn in_order(mut bearings: Vec<Bearing>) -> Vec<Bearing> {
    bearings.sort_by(|a, b| place(*a).total_cmp(&place(*b)));
    bearings
}
