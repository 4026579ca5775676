//! The stretches that each get a model, and the audio that each model is learned from.

use std::io;
use std::iter::once;
use std::ops::Range;

use super::survey::Survey;
use super::{Timeline, cuts};
use crate::engine::timeline::blocks;
use crate::method::Recording;

/// People also move too slowly to be noticed, so no model is kept for longer than this: at least,
/// and for each microphone, since more people take longer to be heard.
const LONGEST_SECONDS: [f32; 2] = [300.0, 75.0];
/// An excerpt is this long at most, and all its channels together are this long.
const EXCERPT_SECONDS: f32 = 60.0;
const CHANNEL_SECONDS: f32 = 320.0;
/// Above this rate an excerpt is shorter, so that it takes no more memory.
const HIGHEST_RATE: f32 = 96_000.0;
const FEWEST_PIECES: usize = 6;
/// The bass is this many times narrower than the probe, so about as many times more pieces of it fit
/// in the same memory. A few at most are read as one.
pub const BASS_TIMES: usize = 4;
const BASS_PIECES: usize = BASS_TIMES + 1;
const BASS_RUN: usize = 3;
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

/// Pieces of the recording, joined by fades.
pub struct Excerpt {
    /// The microphones that are not silent all through the chapter, and their signals.
    pub microphones: Vec<usize>,
    pub signals: Vec<Vec<f32>>,
    /// The lowest band of many more pieces, if the chapter has them. Most of the sound is there.
    pub bass: Option<Vec<Vec<f32>>>,
    pub sample_rate: u32,
}

/// At least one chapter.
pub fn plan(survey: &Survey, shifts: &[Range<i64>]) -> Vec<Chapter> {
    let Range { start, end } = survey.span;
    let edges: Vec<_> =
        once(start..start).chain(shifts.iter().cloned()).chain(once(end..end)).collect();
    let longest = LONGEST_SECONDS[0].max(LONGEST_SECONDS[1] * survey.loud.len() as f32);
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
    /// Frames in which no microphone is cut.
    whole: f32,
}

impl Chapter {
    pub fn excerpt(&self, timeline: &Timeline, survey: &Survey) -> io::Result<Excerpt> {
        let sounding = survey.frames_in(&self.body).iter().fold(0, |all, now| all | now.sounding);
        let microphones: Vec<_> =
            (0..survey.loud.len()).filter(|m| sounding >> m & 1 == 1).collect();
        let sample_rate = survey.sample_rate;
        let seconds = EXCERPT_SECONDS.min(CHANNEL_SECONDS / microphones.len() as f32)
            * (HIGHEST_RATE / sample_rate as f32).clamp(0.5, 1.0);
        let count = FEWEST_PIECES.max(microphones.len());
        let length = survey.samples(seconds) as usize / count;
        let gather = |spans: Vec<Range<i64>>, narrowing: usize| {
            let mut signals = vec![Vec::new(); microphones.len()];
            for span in spans {
                let all = timeline.read(span)?.into_iter().enumerate();
                let piece = all.filter(|x| microphones.contains(&x.0)).map(|x| x.1).collect();
                let mut piece =
                    Recording { signals: without_cuts(piece, sample_rate).into(), sample_rate };
                if narrowing > 1 {
                    piece = piece.band(0, narrowing * piece.reduction());
                }
                signals.iter_mut().zip(piece.signals.iter()).for_each(|(all, new)| all.extend(new));
            }
            io::Result::Ok(signals)
        };
        let spans = |count, most: usize| {
            let mut spans = self.choose(survey, &microphones, count, length);
            spans.sort_by_key(|span| span.start);
            spans.dedup_by(|next, span| {
                let joins =
                    span.end == next.start && next.end - span.start <= (most * length) as i64;
                joins.then(|| span.end = next.end).is_some()
            });
            spans
        };
        let has_more = self.stay.end - self.stay.start > (count * length) as i64;
        let bass = has_more
            .then(|| gather(spans(BASS_PIECES * count, BASS_RUN), BASS_TIMES))
            .transpose()?;
        let signals = gather(spans(count, count), 1)?;
        Ok(Excerpt { microphones, signals, bass, sample_rate })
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
            let worth = |piece: &Piece| wanted.map_or(piece.whole, |m| piece.leads[m]);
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

/// What lies between the cuts, with faded ends. A cut microphone would seem to hear no bleed.
fn without_cuts(mut signals: Vec<Vec<f32>>, sample_rate: u32) -> Vec<Vec<f32>> {
    let wholes = cuts::between(&signals, sample_rate);
    signals.iter_mut().for_each(|x| cuts::keep_only(x, wholes.iter().cloned(), sample_rate));
    signals
}

impl Piece {
    fn all_in(span: Range<i64>, length: usize, survey: &Survey, mics: &[usize]) -> Vec<Self> {
        let used: u8 = mics.iter().map(|mic| 1 << mic).sum();
        let piece = |span| {
            let whole = || survey.frames_in(&span).iter().filter(|frame| frame.cut & used == 0);
            let leads =
                |&mic: &usize| whole().filter(|t| t.leader == Some(mic as u8)).count() as f32;
            Self { leads: mics.iter().map(leads).collect(), whole: whole().count() as f32, span }
        };
        blocks(span, length).map(piece).collect()
    }

    fn led(&self) -> f32 {
        self.leads.iter().sum()
    }
}
