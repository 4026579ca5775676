//! Whether what a method has demixed from distant microphones is really several sources.
//!
//! A method always gives as many outputs as it is asked for. It can split one instrument by its
//! notes, but those reach the microphones in the same way. It can split one talker by how they lean,
//! but they are mostly somewhere in between, and then in both outputs.

use super::Take;
use super::delays::delay;
use super::swing::{LoudPoints, leading_frames, overall_swing_db, swing_db};

/// Sources that were well separated swing against each other by this much, in the bands and overall.
const SEPARATED_DB: f32 = 21.0;
/// Two places differ by this much in the delay between the microphones, which is 1.4 cm of the way.
/// The two outputs then usually lead each other by this much in all, which no sway reaches.
const APART_SECONDS: f32 = 40e-6;
const USUAL_LEADS_DB: f32 = 34.0;
/// Or they differ by this much in the microphones' ratio, with phases that keep this well.
const APART_DB: f32 = 6.0;
const COHERENT: f32 = 0.25;

/// `separated` has a track for each of some `microphones` of the take.
pub fn are_in_different_places(take: &Take, microphones: &[usize], separated: &Take) -> bool {
    let mut pairs = (0..microphones.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs.all(|(a, b)| {
        let (first, second) = (&separated.levels[a], &separated.levels[b]);
        let turns = [leading_frames(first, second), leading_frames(second, first)];
        let (a, b) = (microphones[a], microphones[b]);
        let [Some(one), Some(other)] = turns.each_ref().map(|frames| delay(take, a, b, frames))
        else {
            return false;
        };
        let [here, there] = turns.map(|frames| {
            let level = |mic: usize, t: usize| take.levels[mic].overall.now[t];
            frames.iter().map(|&t| level(a, t) - level(b, t)).sum::<f32>() / frames.len() as f32
        });
        let lead_db = |own, other| LoudPoints::of(own).usual_lead_db(own, other);
        let by_level =
            (here - there).abs() > APART_DB && one.coherence.min(other.coherence) > COHERENT;
        let by_delay = (one.seconds - other.seconds).abs() > APART_SECONDS
            && lead_db(first, second) + lead_db(second, first) > USUAL_LEADS_DB;
        (by_level || by_delay)
            && swing_db(first, second).min(overall_swing_db(first, second)) > SEPARATED_DB
    })
}
