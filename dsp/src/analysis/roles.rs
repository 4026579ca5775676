//! What each track of a take is.
//!
//! Tracks that add no source of their own are set aside one by one, until each source has one left:
//! its reference. One that was set aside is then another microphone of a source, or it is shared.

use super::Take;
use super::evidence::Evidence;

/// A track that swings against another by less than this is its copy.
const COPY_DB: f32 = 4.0;
/// A source's other microphones swing against its reference by less than this share of what any other
/// source does.
const CONFUSED: f32 = 0.8;
/// Only a cymbal has most of its sound above this.
const CYMBAL_HZ: f32 = 2500.0;
/// Two microphones over one kit swing by less than this.
const OVERHEADS_DB: f32 = 30.0;

/// What the user knows of a track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hint {
    #[default]
    None,
    /// It is to be left as it is, and no source is to be taken from it.
    Keep,
    /// It is a source's microphone.
    Own,
    /// It is a microphone of the same source as every other track with this number.
    Same(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A source's microphone, or its direct input. Of each source's, one is the reference that the
    /// others' bleed is found from.
    Own { source: usize, is_reference: bool },
    /// It comes back as it is.
    Shared(Reason),
    /// Silence, hiss or hum. It comes back as it is.
    Unused,
}

/// Why a track is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Kept,
    /// It holds other tracks themselves.
    Mix,
    /// It is near no one source, as a room microphone or a camera is.
    Distant,
    /// It is over a drum kit's cymbals.
    Overhead,
    /// It may be one source's, but not surely enough to take the others out.
    Unsure,
}

impl Role {
    pub fn source(self) -> Option<usize> {
        match self {
            Self::Own { source, .. } => Some(source),
            _ => None,
        }
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Self::Own { is_reference: true, .. })
    }

    /// Whether this is the reference of another source than the one that owns `other`.
    pub(crate) fn is_reference_beside(self, other: Self) -> bool {
        self.is_reference() && other.source().is_some() && self.source() != other.source()
    }
}

/// `files` gives a number for each track, which the channels of one file share.
pub fn find_roles(take: &Take, hints: &[Hint], files: &[usize]) -> Vec<Role> {
    let first_role = |(track, hint): (usize, &Hint)| match hint {
        Hint::Keep => Role::Shared(Reason::Kept),
        _ if !take.is_long_enough() => Role::Shared(Reason::Unsure),
        Hint::None if take.levels[track].is_steady() => Role::Unused,
        _ => Role::Shared(Reason::Distant),
    };
    let mut roles: Vec<Role> = hints.iter().enumerate().map(first_role).collect();
    let is_used = |&track: &usize| roles[track] == Role::Shared(Reason::Distant);
    let used: Vec<usize> = (0..roles.len()).filter(is_used).collect();
    let evidence = Evidence::new(take, &used);
    let references = evidence.references(used.clone(), hints);
    let others: Vec<usize> = used.iter().copied().filter(|t| !references.contains(t)).collect();
    for (source, &track) in references.iter().enumerate() {
        roles[track] = Role::Own { source, is_reference: true };
    }
    for &track in &others {
        roles[track] = evidence.role_beside(track, &references, hints);
    }
    let mut cast = Cast { evidence, hints, roles, references, others };
    cast.leave_the_confused_alone();
    cast.judge_stereo_pairs_together(files);
    cast.leave_overheads_alone(take);
    renumbered(cast.roles)
}

/// The roles as they stand.
struct Cast<'a> {
    evidence: Evidence,
    hints: &'a [Hint],
    roles: Vec<Role>,
    references: Vec<usize>,
    /// The tracks that were set aside.
    others: Vec<usize>,
}

impl Cast<'_> {
    fn swing_db(&self, first: usize, second: usize) -> f32 {
        self.evidence.swing_db(first, second)
    }

    /// Two tracks that hear much the same, but swing as far as two sources do, with nothing to say
    /// which is the nearer: either may be the source's microphone, and the other the room's.
    fn leave_the_confused_alone(&mut self) {
        let is_confused = |&reference: &usize| {
            let rivals = self.references.iter().filter(|&&other| other != reference);
            let nearest =
                rivals.map(|&other| self.swing_db(reference, other)).fold(f32::MAX, f32::min);
            let mut own = self
                .others
                .iter()
                .filter(|&&t| self.roles[t].source() == self.roles[reference].source());
            own.any(|&track| self.swing_db(reference, track) > CONFUSED * nearest)
        };
        for reference in Vec::from_iter(self.references.iter().copied().filter(is_confused)) {
            self.share(reference, Reason::Unsure);
        }
    }

    /// A stereo pair whose sides lean to different sources has no source of its own.
    fn judge_stereo_pairs_together(&mut self, files: &[usize]) {
        for file in Vec::from_iter(0..files.len()).chunk_by(|&a, &b| files[a] == files[b]) {
            let is_open = |&track: &usize| {
                let is_copy =
                    self.references.iter().any(|&other| self.swing_db(track, other) < COPY_DB);
                self.others.contains(&track) && self.hints[track] == Hint::None && !is_copy
            };
            if let &[left, right] = file
                && file.iter().all(is_open)
                && self.roles[left].source() != self.roles[right].source()
            {
                let shared = [left, right]
                    .map(|side| self.roles[side])
                    .into_iter()
                    .find(|role| role.source().is_none());
                self.roles[left..=right].fill(shared.unwrap_or(Role::Shared(Reason::Distant)));
            }
        }
    }

    /// By its levels an overhead is a cymbal's microphone. But it is there for the whole kit, and
    /// comes with others that lie between the drums and hear much the same.
    fn leave_overheads_alone(&mut self, take: &Take) {
        let mut ambient = self.others.clone();
        ambient.retain(|&track| self.roles[track] == Role::Shared(Reason::Distant));
        while let Some(track) = ambient.pop() {
            let swing = |reference: usize| self.swing_db(track, reference);
            let nearest =
                self.references.iter().copied().min_by(|&a, &b| swing(a).total_cmp(&swing(b)));
            let is_overhead =
                |&t: &usize| swing(t) < OVERHEADS_DB && take.levels[t].share_above(CYMBAL_HZ) > 0.5;
            if let Some(overhead) = nearest.filter(is_overhead)
                && self.share(overhead, Reason::Overhead)
            {
                ambient.push(overhead);
            }
        }
    }

    /// Leaves all of a reference's source alone, unless the user said otherwise. Returns whether it did.
    fn share(&mut self, reference: usize, reason: Reason) -> bool {
        let source = self.roles[reference].source();
        let tracks =
            Vec::from_iter((0..self.roles.len()).filter(|&t| self.roles[t].source() == source));
        let is_unhinted = tracks.iter().all(|&track| self.hints[track] == Hint::None);
        if is_unhinted {
            tracks.into_iter().for_each(|track| self.roles[track] = Role::Shared(reason));
            self.references.retain(|&other| other != reference);
        }
        is_unhinted
    }
}

/// With the sources numbered as their first tracks come.
fn renumbered(mut roles: Vec<Role>) -> Vec<Role> {
    let mut seen = Vec::new();
    for role in &mut roles {
        if let Role::Own { source, .. } = role {
            *source = seen.iter().position(|known| known == source).unwrap_or_else(|| {
                seen.push(*source);
                seen.len() - 1
            });
        }
    }
    roles
}
