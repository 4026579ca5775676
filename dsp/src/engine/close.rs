//! `auto`'s stems where the sources have microphones of their own. At those, a stem is what cleaning
//! leaves. The rest of every microphone is shared out among the sources that it hears.

use super::finish::FOLLOWED;
use super::images::share_out;
use super::timeline::{blocks, stretch_of};
use crate::analysis::{self, Hint, Role, Take, are_in_different_places, find_roles, frame_samples};
use crate::error::Error;
use crate::fit;
use crate::linalg::in_parallel;
use crate::linalg::rows::combine;
use crate::method::{Excerpt, Job, Sources};
use crate::model::Debleed;
use crate::refine::Stems;
use crate::render::debleed::{Debleeder, Limits, Safeguard};

/// The signals are rendered in blocks of this many hops, side by side, each with this many around it.
const BLOCK_HOPS: usize = 800;
const MARGIN_HOPS: [usize; 2] = [150, 25];

/// The audio that a job learns from, and each microphone's role in it.
pub struct Cast {
    take: Take,
    roles: Vec<Role>,
    references: Vec<usize>,
}

impl Cast {
    /// `None` unless `auto` is to choose, with no more sources than microphones.
    pub fn of(job: &Job) -> Option<Self> {
        let count = job.recording.microphones();
        if job.options.is_tuned()
            || matches!(job.options.sources, Sources::Count(wanted) if wanted > count)
        {
            return None;
        }
        let take = Take::new(
            job.recording.signals.to_vec(),
            job.recording.sample_rate,
            fit::highest_hz(count),
        );
        let roles = find_roles(&take, &vec![Hint::None; count], &Vec::from_iter(0..count));
        let references = Vec::from_iter((0..count).filter(|&mic| roles[mic].is_reference()));
        Some(Self { take, roles, references })
    }

    /// Whether a method's stems, of which stem n is nearest microphone n, are the parts of one talker.
    pub fn is_one_talker_split(&self, stems: &Stems, excerpt: &Excerpt) -> bool {
        let microphones = Vec::from_iter(0..self.roles.len());
        let is_one_talker = matches!(self.references[..], [only] if self.take.has_pauses(only));
        is_one_talker && stems.len() == microphones.len() && {
            let own = Vec::from_iter(microphones.iter().map(|&mic| stems[mic][mic].clone()));
            let separated = Take::new(
                excerpt.of(&own).into_owned(),
                self.take.sample_rate,
                analysis::HIGHEST_HZ,
            );
            !are_in_different_places(&self.take, &microphones, &separated)
        }
    }

    /// `None` unless there are close microphones, with bleed, on as many sources as are wanted.
    pub fn stems(
        &self,
        job: &mut Job,
        signals: &[Vec<f32>],
        excerpt: &Excerpt,
    ) -> Result<Option<Stems>, Error> {
        let Self { take, roles, references } = self;
        let (found, count) = (references.len(), signals.len());
        job.sources = match job.options.sources {
            Sources::PerMicrophone => count,
            Sources::Count(wanted) => wanted,
            Sources::Estimate => found,
        };
        if found < 2 || ![found, count].contains(&job.sources) || !take.are_close(references) {
            return Ok(None);
        }
        job.progress(0.2)?;
        let (model, report) = fit::fit(take, roles, |_| true);
        if model.paths().next().is_none() {
            return Ok(None);
        }
        job.progress(0.7)?;
        job.report = report;
        job.note(
            "Each source is much louder in one microphone, so each was taken to have its own.",
        );
        if model.paths().any(|path| !path.modes.is_empty()) {
            job.note(FOLLOWED);
        }
        if job.options.sources == Sources::Estimate || found < job.sources {
            let spare = if found < job.sources { " The other stems hold none." } else { "" };
            job.note(format!("Sources found: {found}.{spare}"));
        }

        // A source's stem has the number of its first microphone, unless there are no stems to spare.
        let stem_count = job.sources;
        let stem_of = |mic: usize| match roles[mic].source() {
            Some(source) if stem_count == found => source,
            Some(source) => {
                roles.iter().position(|role| role.source() == Some(source)).unwrap_or(mic)
            }
            None => mic.min(stem_count - 1),
        };
        let (mut stems, mut rests) =
            (vec![vec![vec![0.0; signals[0].len()]; count]; stem_count], signals.to_vec());
        for (track, bleed) in model.tracks.iter().zip(bleed_in(
            &model,
            &fit::limits(take, roles, &model),
            signals,
            take.sample_rate,
        )) {
            let own = &mut stems[stem_of(track.track)][track.track];
            *own = std::mem::replace(&mut rests[track.track], bleed);
            combine(own, &rests[track.track], |dry, bleed| dry - bleed);
        }
        job.progress(0.85)?;
        let images = in_parallel(Vec::from_iter(rests.into_iter().enumerate()), |(mic, rest)| {
            let others = Vec::from_iter(
                references
                    .iter()
                    .copied()
                    .filter(|&other| roles[other].source() != roles[mic].source()),
            );
            match (roles[mic], &others[..]) {
                (Role::Unused, _) => vec![(stem_of(mic), rest)],
                (_, &[only]) => vec![(stem_of(only), rest)],
                _ => {
                    let signals = others
                        .iter()
                        .map(|&other| stems[stem_of(other)][other].clone())
                        .chain([rest])
                        .collect();
                    others
                        .into_iter()
                        .map(stem_of)
                        .zip(share_out(signals, excerpt, take.sample_rate))
                        .collect()
                }
            }
        });
        for (mic, images) in images.into_iter().enumerate() {
            images.into_iter().for_each(|(stem, image)| stems[stem][mic] = image);
        }
        Ok(Some(stems))
    }
}

/// For each of the model's tracks.
fn bleed_in(
    model: &Debleed,
    limits: &[Limits],
    signals: &[Vec<f32>],
    sample_rate: u32,
) -> Vec<Vec<f32>> {
    let (hop, length) = (frame_samples(sample_rate) / 4, signals[0].len() as i64);
    let [before, after] = MARGIN_HOPS.map(|hops| (hops * hop) as i64);
    let parts = in_parallel(Vec::from_iter(blocks(0..length, BLOCK_HOPS * hop)), |block| {
        let read = (block.start - before).max(0)..length.min(block.end + after);
        let dry = Vec::from_iter(
            model.tracks.iter().map(|track| stretch_of(&signals[track.track], 0, read.clone())),
        );
        let mut bleed = Debleeder::run(model, &dry, sample_rate).bleed;
        Safeguard::apply(limits, &dry, &mut bleed, sample_rate);
        Vec::from_iter(bleed.iter().map(|bleed| stretch_of(bleed, read.start, block.clone())))
    });
    (0..model.tracks.len())
        .map(|track| parts.iter().flat_map(|part| &part[track]).copied().collect())
        .collect()
}
