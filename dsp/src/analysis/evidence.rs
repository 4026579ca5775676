//! What each pair of tracks shows, and from that, which track is each source's reference.

use super::Take;
use super::delays::{Delay, delay};
use super::roles::{Hint, Reason, Role};
use super::swing::{LoudPoints, leading_frames, overall_swing_db, swing_db};
use crate::linalg::in_parallel;

/// A source's own microphone adds at least this to the swing between any two others.
const NEARER_DB: f32 = 5.0;
/// A track is no source's reference if the others explain this much of its loud sound.
const MOSTLY: f32 = 0.6;
/// Two people's microphones swing by more than this, and two microphones on one person by less.
pub const APART_DB: f32 = 13.0;
/// Sound travels 33 cm in this time. A source's own microphones all hear it within that.
const REACH_SECONDS: f32 = 0.00097;
/// A direct input swings without limit. Past this, more says nothing.
const WIDEST_DB: f32 = 50.0;
/// Another microphone of a source swings against the other sources by at least this share of what
/// the reference does.
const AS_NEAR: f32 = 0.65;
/// It swings against the reference by less than this. Under the second there is no doubt.
const SAME_SOURCE_DB: f32 = 21.0;
const STEADY_DB: f32 = 8.0;
/// Tracks whose levels range over less than this keep their overall ratio whatever they hear.
const LIVELY_DB: f32 = 20.0;
/// No path through the air keeps the phases so well, and takes so little time.
const WIRED: f32 = 0.7;
const WIRE_SECONDS: f32 = 50e-6;

/// What one track has of another.
#[derive(Default)]
struct Pair {
    swing_db: f32,
    /// How much later the other hears what this one leads with.
    delay: Option<Delay>,
    /// Whether this one's loudest sound reaches the other only after longer than [`REACH_SECONDS`].
    is_out_of_reach: bool,
    /// For each of this one's loud points.
    explained: Vec<bool>,
    /// Whether their overall levels rise and fall together, whatever their colours.
    moves_with: bool,
}

pub struct Evidence {
    points: Vec<LoudPoints>,
    pairs: Vec<Vec<Pair>>,
}

impl Evidence {
    pub fn swing_db(&self, first: usize, second: usize) -> f32 {
        self.pairs[first][second].swing_db
    }

    pub fn new(take: &Take, used: &[usize]) -> Self {
        let (levels, all) = (&take.levels, 0..take.tracks());
        let points = in_parallel(levels, LoudPoints::of);
        let pair = |a: usize, b: usize| {
            if a == b || !used.contains(&a) || !used.contains(&b) {
                return Pair::default();
            }
            let (own, other) = (&levels[a], &levels[b]);
            Pair {
                swing_db: swing_db(own, other),
                delay: delay(take, a, b, &leading_frames(own, other)),
                explained: points[a].explained(own, other, &points[b].leak_db(other, own)),
                is_out_of_reach: delay(take, a, b, &own.loudest_frames())
                    .is_some_and(|delay| delay.seconds > REACH_SECONDS),
                moves_with: overall_swing_db(own, other) < APART_DB
                    && own.range_db().min(other.range_db()) > LIVELY_DB,
            }
        };
        let pairs = in_parallel(all.clone(), |a| all.clone().map(|b| pair(a, b)).collect());
        Self { points, pairs }
    }

    /// One track for each source.
    pub fn references(&self, mut tracks: Vec<usize>, hints: &[Hint]) -> Vec<usize> {
        loop {
            let spare = tracks.iter().filter_map(|&track| {
                let others: Vec<_> = tracks.iter().copied().filter(|&t| t != track).collect();
                let nearness = self.nearness_db(track, &others);
                let any = |test: &dyn Fn(usize) -> bool| others.iter().any(|&other| test(other));
                let shares = |other| self.may_share_source(track, other);
                let rank = match hints[track] {
                    Hint::Same(_) => any(&|other| hints[other] == hints[track]).then_some(2),
                    Hint::Own => any(&shares).then_some(2),
                    _ if any(&|other| self.is_mixed_from(track, other)) => Some(0),
                    _ if any(&|other| {
                        shares(other) && self.pairs[other][track].is_out_of_reach
                    }) =>
                    {
                        Some(1)
                    }
                    _ => (nearness < NEARER_DB
                        || any(&shares)
                        || self.explained(track, &others) > MOSTLY)
                        .then_some(2),
                };
                Some((rank?, nearness, track))
            });
            match spare.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))) {
                Some((.., spare)) if tracks.len() > 1 => tracks.retain(|&track| track != spare),
                _ => return tracks,
            }
        }
    }

    /// How much nearer a track is to its source than lying between two others would make it.
    fn nearness_db(&self, track: usize, others: &[usize]) -> f32 {
        let swing = |a: usize, b: usize| self.pairs[a][b].swing_db;
        let pairs = others.iter().flat_map(|&a| others.iter().map(move |&b| (a, b)));
        let detours = pairs.map(|(a, b)| (swing(track, a) + swing(track, b) - swing(a, b)) / 2.0);
        detours.fold(f32::MAX, f32::min)
    }

    /// The share of a track's loud sound that may be the bleed of others, unless they are known to
    /// be apart from it: a guest who says one word, or a compressor, leaves little else.
    fn explained(&self, track: usize, others: &[usize]) -> f32 {
        let others = others.iter().filter(|&&other| !self.are_apart(track, other));
        let others: Vec<_> = others.map(|&other| &self.pairs[track][other].explained).collect();
        self.points[track].share(|point| others.iter().any(|explained| explained[point]))
    }

    /// Whether `first` hears what it leads with this long before `second`.
    fn hears_first(&self, first: usize, second: usize, seconds: f32) -> bool {
        self.pairs[first][second].delay.is_some_and(|delay| delay.seconds > seconds)
    }

    /// Whether each hears some sound well before the other. The wider the swing, the less it takes.
    fn are_apart(&self, a: usize, b: usize) -> bool {
        let swing_db = self.pairs[a][b].swing_db;
        let seconds = if swing_db > SAME_SOURCE_DB { REACH_SECONDS / 2.0 } else { REACH_SECONDS };
        swing_db > APART_DB && self.hears_first(a, b, seconds) && self.hears_first(b, a, seconds)
    }

    /// Whether `track` holds what `part` leads with as if by a wire, and nothing goes the other way.
    fn is_mixed_from(&self, track: usize, part: usize) -> bool {
        let (there, back) = (&self.pairs[part][track], &self.pairs[track][part]);
        let is_wired = |delay: Delay| delay.coherence > WIRED && delay.seconds.abs() < WIRE_SECONDS;
        back.swing_db > APART_DB
            && there.delay.is_some_and(is_wired)
            && back.delay.is_none_or(|delay| delay.coherence < WIRED / 2.0)
    }

    fn may_share_source(&self, track: usize, other: usize) -> bool {
        let Pair { swing_db, moves_with, .. } = self.pairs[track][other];
        let moves_with = moves_with && !self.are_apart(track, other);
        swing_db < SAME_SOURCE_DB && (moves_with || self.explained(track, &[other]) > MOSTLY)
    }

    /// The role of a track that is no reference.
    pub fn role_beside(&self, track: usize, references: &[usize], hints: &[Hint]) -> Role {
        let swing = |a: usize, b: usize| self.pairs[a][b].swing_db;
        let distance = |source: &usize| match hints[track] {
            Hint::Same(_) if hints[references[*source]] == hints[track] => f32::MIN,
            _ => swing(track, references[*source]),
        };
        let nearest = (0..references.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let Some(source) = nearest else { return Role::Shared(Reason::Distant) };
        let (reference, own) = (references[source], Role::Own { source, is_reference: false });
        let others = references.iter().filter(|&&other| other != reference);
        let share = |&other: &usize| swing(track, other) / swing(reference, other).min(WIDEST_DB);
        let share = others.map(share).fold(1.0, f32::min);
        let is_mixed = references.iter().any(|&part| self.is_mixed_from(track, part));
        if hints[track] != Hint::None || swing(track, reference) < STEADY_DB {
            own
        } else if is_mixed {
            Role::Shared(Reason::Mix)
        } else if !self.may_share_source(track, reference) || share < AS_NEAR {
            Role::Shared(Reason::Distant)
        } else if self.pairs[reference][track].is_out_of_reach {
            Role::Shared(Reason::Unsure)
        } else {
            own
        }
    }
}
