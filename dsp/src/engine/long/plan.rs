//! What each track of a recording is, and the cleaning that follows from that.

use std::borrow::Cow;

use super::chapters::{self, Chapter};
use super::demixing::Demixing;
use super::model::Model;
use super::progress::Progress;
use super::seam::{self, Seam};
use super::survey::Survey;
use super::tally::{Removal, Tally};
use super::{Deliver, Error, Hint, Passage, Reason, Role, Timeline, shifts};
use crate::analysis::{self, Take, are_in_different_places, find_roles};
use crate::audio::Audio;
use crate::engine::timeline::Handback;
use crate::linalg::{MAX_CHANNELS, without_denormals};
use crate::method::{Job, Observer, Options, Recording, Report, Sources, moving_pans};

/// The shares of the time that the survey takes of planning, and that looking for shifts and then
/// learning take of cleaning.
const SURVEY_SHARE: f32 = 0.5;
const SHIFTS_SHARE: f32 = 0.05;
const LEARNING_SHARE: f32 = 0.5;

const ONE_SOURCE: &str = "The audio was left as it is: it holds only one source.";
const NO_SOURCE: &str = "The audio was left as it is: no microphone has a source of its own.";
const TOO_SHORT: &str = "The audio was left as it is: it is too short to learn from.";
const MOVING_PANS: &str = "The audio was left as it is: its pans move, so no channel has a source of its own. `separate` follows them.";

/// A recording whose tracks' roles are known.
pub struct Plan<'a> {
    timeline: &'a Timeline<'a>,
    options: Options,
    survey: Survey,
    roles: Vec<Role>,
    way: Way,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    LeaveAlone(&'static str),
    /// Each source is nearest a microphone of its own.
    Subtract,
    /// A method first demixes the references into so many sources.
    Demix(usize),
}

/// What cleaning did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub passages: Vec<Passage>,
    /// For each microphone.
    pub removals: Vec<Removal>,
}

impl<'a> Plan<'a> {
    /// `hints` are for the timeline's first microphones.
    pub fn new(
        timeline: &'a Timeline<'a>,
        options: &Options,
        hints: &[Hint],
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let count = timeline.microphones();
        Audio::check_sample_rate(timeline.sample_rate())?;
        super::check(count.max(2), &Options { sources: Sources::PerMicrophone, ..*options })?;
        let mut progress = Progress::new(observer, timeline);
        let mut survey = Survey::take(timeline, &mut progress, SURVEY_SHARE)?;
        let hints =
            Vec::from_iter((0..count).map(|mic| hints.get(mic).copied().unwrap_or_default()));
        let all = Vec::from_iter(0..count);
        survey.find_leaders(&all);
        let signals = Chapter::whole(&survey).excerpt(timeline, &survey, &all)?;
        let (roles, way) = without_denormals(|| {
            let take = Take::new(signals, timeline.sample_rate(), analysis::HIGHEST_HZ);
            decide(&take, &hints, &timeline.files(), options, &mut progress.muted())
        })?;
        progress.advance(1.0 - SURVEY_SHARE)?;
        survey.find_leaders(&Vec::from_iter((0..count).filter(|&mic| roles[mic].is_reference())));
        Ok(Self { timeline, options: *options, survey, roles, way })
    }

    /// For each of the timeline's microphones.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// Whether a microphone may come back changed.
    pub fn changes(&self, microphone: usize) -> bool {
        !matches!(self.way, Way::LeaveAlone(_)) && self.roles[microphone].source().is_some()
    }

    /// Finds what each microphone hears of the others' sources, on rayon's threads.
    ///
    /// Each track is delivered its bleed on its own clock, in order, from its first sample to its last.
    /// The track less its bleed is the clean track. Where nothing is to change, the bleed is exactly 0.
    pub fn find_bleed(
        &self,
        observer: &mut dyn Observer,
        deliver: &mut Deliver,
    ) -> Result<Outcome, Error> {
        let Self { timeline, survey, .. } = self;
        let (span, rate) = (timeline.span(), f64::from(timeline.sample_rate()));
        let mut progress = Progress::new(observer, timeline);
        let chapters = match self.way {
            Way::LeaveAlone(_) => vec![Chapter::whole(survey)],
            _ => chapters::plan(
                survey,
                &shifts::find(timeline, survey, &mut progress, SHIFTS_SHARE)?,
            ),
        };
        let (share, count) = (1.0 - progress.done, chapters.len() as f32);
        let learn = |chapter: &Chapter, progress: &mut Progress| {
            let learned = without_denormals(|| self.learn(chapter, &mut progress.muted()))?;
            progress.advance(share * LEARNING_SHARE / count)?;
            Ok::<_, Error>(learned)
        };

        let (mut handback, mut passages) = (Handback::new(timeline, &survey.peaks), Vec::new());
        let (mut start, mut fading) = (Seam::splice(span.start), Vec::new());
        let mut tally = Tally::new(timeline);
        let mut next = Some(learn(&chapters[0], &mut progress)?);
        while let Some((model, report)) = next.take() {
            let mut end = Seam::splice(span.end);
            if let Some(chapter) = chapters.get(passages.len() + 1) {
                let following = next.insert(learn(chapter, &mut progress)?);
                let models = [model.as_ref(), following.0.as_ref()];
                end = without_denormals(|| Seam::find(timeline, models, chapter.opening.clone()))?;
            }
            let render = |range| Model::bleed(model.as_ref(), timeline, range, start.bound(&end));
            let (share, length) = (share * (1.0 - LEARNING_SHARE), Model::block_samples(timeline));
            progress.work_through(
                start.at..end.at,
                length,
                share,
                render,
                |(mut block, counted)| {
                    seam::fade_from(&std::mem::take(&mut fading), &mut block);
                    tally.add(counted);
                    handback.push(block, &mut *deliver)
                },
            )?;
            if !end.is_splice {
                fading = without_denormals(|| render(end.fade(timeline.sample_rate())))?.0;
            }
            passages.push(Passage {
                seconds: start.at as f64 / rate..end.at as f64 / rate,
                after_shift: !chapters[passages.len()].opening.is_empty(),
                cleaned: model.is_some(),
                report,
            });
            start = end;
        }
        Ok(Outcome { passages, removals: tally.0 })
    }

    fn learn(
        &self,
        chapter: &Chapter,
        observer: &mut dyn Observer,
    ) -> Result<(Option<Model>, Report), Error> {
        let sources = match self.way {
            Way::LeaveAlone(note) => {
                return Ok((None, Report { notes: vec![note.into()], ..Report::default() }));
            }
            Way::Subtract => None,
            Way::Demix(sources) => Some(sources),
        };
        let is_used = |&mic: &usize| self.changes(mic) && chapter.sounds(&self.survey, mic);
        let microphones = Vec::from_iter((0..self.roles.len()).filter(is_used));
        let signals = chapter.excerpt(self.timeline, &self.survey, &microphones)?;
        let roles = Vec::from_iter(microphones.iter().map(|&mic| self.roles[mic]));
        let demixing = sources.map(|sources| (sources, &self.options));
        Ok(Model::learn(
            microphones,
            signals,
            self.timeline.sample_rate(),
            &roles,
            demixing,
            observer,
        )?)
    }
}

fn decide(
    take: &Take,
    hints: &[Hint],
    files: &[usize],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<(Vec<Role>, Way), crate::Error> {
    let mut roles = find_roles(take, hints, files);
    if !take.is_long_enough() {
        return Ok((roles, Way::LeaveAlone(TOO_SHORT)));
    }
    let is_unhinted = hints.iter().all(|hint| matches!(hint, Hint::None | Hint::Keep));
    if let ([left, right], [Hint::None, Hint::None]) = (&take.gains[..], hints) {
        let recording =
            Recording { signals: Cow::Borrowed(&take.signals), sample_rate: take.sample_rate };
        let mut job =
            Job { balance: right / left, ..Job::new(recording.clone(), 2, options, observer) };
        if moving_pans(&mut job, &recording)?.is_some() {
            return Ok((vec![Role::Shared(Reason::Mix); 2], Way::LeaveAlone(MOVING_PANS)));
        }
    }
    let found = roles.iter().filter(|role| role.is_reference()).count();
    let asked = if let Sources::Count(count) = options.sources { Some(count) } else { None };
    if found > 1 && asked.is_none_or(|asked| asked == found) {
        return Ok((roles, if options.is_tuned() { Way::Demix(found) } else { Way::Subtract }));
    }
    // Distant microphones keep their ratio, as those of one source do, whoever is heard.
    let is_used = |&mic: &usize| !matches!(roles[mic], Role::Unused | Role::Shared(Reason::Kept));
    let used = take.without_copies((0..roles.len()).filter(is_used).collect());
    let sources = asked.unwrap_or(used.len()).min(used.len());
    let is_told = asked.is_some() || options.is_tuned();
    let mut are_apart = || {
        let signals = Vec::from_iter(used.iter().map(|&mic| take.signals[mic].clone()));
        let (demixing, _) =
            Demixing::learn(&signals, take.sample_rate, sources, options, observer)?;
        Ok::<_, crate::Error>(demixing.is_some_and(|demixing| {
            let separated =
                Take::new(demixing.apply(&signals), take.sample_rate, analysis::HIGHEST_HZ);
            are_in_different_places(take, &used, &separated)
        }))
    };
    if (2..=MAX_CHANNELS).contains(&used.len()) && (is_told || is_unhinted && are_apart()?) {
        let in_use = Vec::from_iter((0..roles.len()).filter(is_used));
        for mic in in_use {
            let source = used.iter().position(|&other| other == mic || take.is_copy(mic, other));
            roles[mic] = source.map_or(roles[mic], |source| Role::Own {
                source,
                is_reference: used[source] == mic,
            });
        }
        return Ok((roles, Way::Demix(sources)));
    }
    let way = match found {
        0 => Way::LeaveAlone(NO_SOURCE),
        1 => Way::LeaveAlone(ONE_SOURCE),
        _ => Way::Subtract,
    };
    Ok((roles, way))
}
