//! What was really taken out of each microphone.

use std::ops::Range;

use super::Timeline;
use crate::linalg::rows::inner;

/// An owner rests in a tenth of a second if what stays has less than this share of the bleed's energy.
const RESTING: f32 = 0.25;
/// Bleed that stayed must count too. So they also rest if less than this share of the track is surely
/// theirs.
const UNOWNED: f32 = 0.07;
pub const TENTH_HOPS: usize = 5;
/// Fewer rests than this say nothing.
const FEWEST_RESTS: usize = 10;
/// Dry stretches closer than this are one.
const JOINED_SECONDS: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Removal {
    /// Where it stayed as it is because what was found could not be bleed, in seconds on the timeline.
    pub dry_seconds: Vec<Range<f64>>,
    is_changed: bool,
    rests: usize,
    /// Over the rests: the sums of `dry²`, `dry · bleed` and `bleed²`.
    sums: [f64; 3],
}

impl Removal {
    /// Whether anything was taken out.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The level that goes while its owner rests, if a share of the bleed is taken out. `None` if
    /// they never do.
    pub fn removed_db(&self, amount: f64) -> Option<f64> {
        let [dry, both, bleed] = self.sums;
        let left = (dry - 2.0 * amount * both + amount * amount * bleed).max(1e-6 * dry);
        (self.rests >= FEWEST_RESTS).then(|| 10.0 * (dry / left).log10())
    }

    /// `own_energies` are of what is surely its owner's, around the start of each hop.
    pub(super) fn hear(&mut self, dry: &[f32], bleed: &[f32], own_energies: &[f32], hop: usize) {
        let tenths = dry.chunks(TENTH_HOPS * hop).zip(bleed.chunks(TENTH_HOPS * hop));
        for ((dry, bleed), own) in
            tenths.zip(own_energies.windows(TENTH_HOPS + 1).step_by(TENTH_HOPS))
        {
            let sums @ [dry, both, bleed] =
                [inner(dry, dry), inner(dry, bleed), inner(bleed, bleed)];
            let (left, own) = (
                dry - 2.0 * both + bleed,
                own.iter().sum::<f32>() - 0.5 * (own[0] + own[TENTH_HOPS]),
            );
            self.is_changed |= bleed > 0.0;
            if left < RESTING * bleed || own < UNOWNED * dry {
                self.rests += 1;
                self.sums.iter_mut().zip(sums).for_each(|(sum, new)| *sum += f64::from(new));
            }
        }
    }

    pub(super) fn stay_dry(&mut self, seconds: Range<f64>) {
        if seconds.is_empty() {
            return;
        }
        let joined = self.dry_seconds.pop_if(|last| seconds.start < last.end + JOINED_SECONDS);
        self.dry_seconds.push(joined.map_or(seconds.start, |last| last.start)..seconds.end);
    }
}

/// For each microphone.
pub struct Tally(pub Vec<Removal>);

impl Tally {
    pub fn new(timeline: &Timeline) -> Self {
        Self(vec![Removal::default(); timeline.microphones()])
    }

    pub fn add(&mut self, later: Self) {
        for (all, new) in self.0.iter_mut().zip(later.0) {
            new.dry_seconds.into_iter().for_each(|seconds| all.stay_dry(seconds));
            all.is_changed |= new.is_changed;
            all.rests += new.rests;
            all.sums.iter_mut().zip(new.sums).for_each(|(sum, new)| *sum += new);
        }
    }
}
