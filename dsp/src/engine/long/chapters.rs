//! The stretches that each get a model, and the audio that each model is learned from.

use std::io;
use std::iter::once;
use std::ops::Range;

use super::Timeline;
use super::survey::Survey;
use crate::engine::timeline::blocks;
use crate::method::fade_ends;

/// People also move too slowly to be noticed, so no model is kept for longer than this: at least,
/// and for each microphone, since more people take longer to be heard.
const LONGEST_SECONDS: [f32; 2] = [300.0, 75.0];
/// An excerpt is this long at most, and at least; between those, all its channels together are this long.
const EXCERPT_SECONDS: [f32; 2] = [60.0, 30.0];
const CHANNEL_SECONDS: f32 = 720.0;
/// Above this rate an excerpt is shorter, so that it takes no more memory.
const HIGHEST_RATE: f32 = 96_000.0;
const FEWEST_PIECES: usize = 6;
/// A source that leads less than this share of what another does in an excerpt is also looked for
/// beyond the nearest shifts.
const HEARD_SHARE: f32 = 0.1;

pub struct Chapter {
    /// It starts somewhere in here: at a shift, unless this is empty.
    pub opening: Range<i64>,
    /// What is surely its own, and what lies between the same two shifts.
    body: Range<i64>,
    stay: Range<i64>,
}

/// At least one chapter.
pub fn plan(survey: &Survey, shifts: &[Range<i64>]) -> Vec<Chapter> {
    let Range { start, end } = survey.span;
    let edges: Vec<_> =
        once(start..start).chain(shifts.iter().cloned()).chain(once(end..end)).collect();
    let longest = LONGEST_SECONDS[0].max(LONGEST_SECONDS[1] * survey.rivals.len().min(8) as f32);
    let mut chapters = Vec::new();
    for pair in edges.windows(2) {
        let stay = pair[0].end..pair[1].start;
        let (length, longest) = (stay.end - stay.start, survey.samples(longest));
        let count = ((length + longest - 1) / longest).max(1);
        chapters.extend((0..count).map(|i| {
            let [start, end] = [i, i + 1].map(|i| stay.start + length * i / count);
            let opening = if i == 0 { pair[0].clone() } else { start..start };
            Chapter { opening, body: start..end, stay: stay.clone() }
        }));
    }
    chapters
}

/// A piece that could be learned from, and the frames of it that each microphone leads.
#[derive(Clone)]
struct Piece {
    span: Range<i64>,
    leads: Vec<f32>,
    /// Frames that are not silent.
    sounding: f32,
}

impl Chapter {
    pub fn whole(survey: &Survey) -> Self {
        let span = survey.span.clone();
        Self { opening: span.start..span.start, body: span.clone(), stay: span }
    }

    /// Whether a microphone is not silent all through it.
    pub fn sounds(&self, survey: &Survey, microphone: usize) -> bool {
        survey.frames_in(&self.body).iter().any(|frame| frame.sounding >> microphone & 1 == 1)
    }

    /// Pieces of some microphones, joined by fades.
    pub fn excerpt(
        &self,
        timeline: &Timeline,
        survey: &Survey,
        microphones: &[usize],
    ) -> io::Result<Vec<Vec<f32>>> {
        let seconds = (CHANNEL_SECONDS / microphones.len() as f32)
            .clamp(EXCERPT_SECONDS[1], EXCERPT_SECONDS[0])
            * (HIGHEST_RATE / survey.sample_rate as f32).clamp(0.5, 1.0);
        let rivals =
            Vec::from_iter(survey.rivals.iter().copied().filter(|mic| microphones.contains(mic)));
        let (count, samples) = (FEWEST_PIECES.max(rivals.len()), survey.samples(seconds));
        let mut spans =
            match survey.span.end - survey.span.start <= samples && self.stay == survey.span {
                true => vec![survey.span.clone()],
                false => self.choose(survey, &rivals, count, samples as usize / count),
            };
        if spans.is_empty() {
            spans.push(self.body.start..self.body.end.min(self.body.start + samples));
        }
        spans.sort_by_key(|span| span.start);
        spans
            .dedup_by(|next, span| (span.end == next.start).then(|| span.end = next.end).is_some());
        let mut signals = vec![Vec::new(); microphones.len()];
        for span in spans {
            let mut all = timeline.read(span)?;
            for (signal, &mic) in signals.iter_mut().zip(microphones) {
                fade_ends(&mut all[mic], survey.sample_rate);
                signal.extend(std::mem::take(&mut all[mic]));
            }
        }
        Ok(signals)
    }

    /// Pieces from all over the chapter, each for the source that has been heard least so far.
    fn choose(
        &self,
        survey: &Survey,
        microphones: &[usize],
        count: usize,
        length: usize,
    ) -> Vec<Range<i64>> {
        let pieces = |span| Piece::all_in(span, length, survey, microphones);
        let Range { start, end } = self.body;
        let mut near =
            [self.stay.start..start, start..end, end..self.stay.end].map(pieces).concat();

        let (mut chosen, mut heard) = (Vec::new(), vec![0.0; microphones.len()]);
        let mut hopeless = vec![false; microphones.len()];
        while chosen.len() < count {
            let wanted = (0..heard.len()).filter(|&m| !hopeless[m]);
            let wanted = wanted.min_by(|&a, &b| f32::total_cmp(&heard[a], &heard[b]));
            let aim = start + (end - start) * (2 * chosen.len() as i64 + 1) / (2 * count as i64);
            let worth = |piece: &Piece| wanted.map_or(piece.sounding, |m| piece.leads[m]);
            match (self.take_best(&mut near, aim, worth), wanted) {
                (Some(piece), _) => {
                    heard.iter_mut().zip(piece.leads).for_each(|(all, new)| *all += new);
                    chosen.push(piece.span);
                }
                (None, Some(wanted)) => hopeless[wanted] = true,
                (None, None) => break,
            }
        }
        // A monologue is only told from its bleed beside the other voices. Where those sat then
        // does not matter, as they are silent now.
        let enough = HEARD_SHARE * heard.iter().copied().fold(0.0, f32::max);
        for missing in (0..heard.len()).filter(|&m| heard[m] < enough) {
            let elsewhere = [survey.span.start..self.stay.start, self.stay.end..survey.span.end];
            let alone = |piece: &Piece| 4.0 * piece.leads[missing] - 3.0 * piece.led();
            let far = elsewhere.map(|span| Piece::all_in(span, length / 2, survey, microphones));
            chosen.extend(self.take_best(&mut far.concat(), start, alone).map(|piece| piece.span));
        }
        chosen
    }

    /// The piece that is worth most for its distance from `aim`, if any is worth anything.
    fn take_best(
        &self,
        pieces: &mut Vec<Piece>,
        aim: i64,
        worth: impl Fn(&Piece) -> f32,
    ) -> Option<Piece> {
        let score = |piece: &Piece| {
            let away = ((piece.span.start + piece.span.end) / 2 - aim).abs() as f32;
            worth(piece) / (0.25 + away / (self.body.end - self.body.start) as f32)
        };
        let worthy = pieces.iter().map(score).enumerate().filter(|(_, score)| *score > 0.0);
        let (best, _) = worthy.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(pieces.swap_remove(best))
    }
}

impl Piece {
    fn all_in(span: Range<i64>, length: usize, survey: &Survey, mics: &[usize]) -> Vec<Self> {
        let piece = |span| {
            let frames = survey.frames_in(&span);
            let led =
                |mic: usize| frames.iter().filter(move |frame| frame.leader == Some(mic as u8));
            let leads =
                mics.iter().map(|&mic| led(mic).map(|frame| frame.certainty).sum()).collect();
            Self {
                leads,
                sounding: frames.iter().filter(|frame| frame.sounding != 0).count() as f32,
                span,
            }
        };
        blocks(span, length).map(piece).collect()
    }

    fn led(&self) -> f32 {
        self.leads.iter().sum()
    }
}
