//! Where someone moves, or the room changes.
//!
//! While one source leads, the cross-spectra of its microphone with the others are a signature of
//! its paths. A shift is where the signatures before it agree among themselves, and so do those
//! after, but not with each other. Time is counted in each source's own turns, so one that is
//! seldom heard is followed as well as any.

use std::collections::VecDeque;
use std::ops::Range;

use super::progress::Progress;
use super::survey::{FRAMES_PER_BLOCK, Survey};
use super::{Error, Timeline};
use crate::linalg::rows::{combine, inner};
use crate::linalg::{ComplexLanes, LANES};
use crate::stft::Stft;

const HIGHEST_HZ: usize = 4000;
const FRAMES_PER_TURN: usize = 5;
/// Four runs of this many turns are compared, two on each side.
const TURNS_PER_RUN: usize = 4;
/// The sides of a shift differ by this share, and by this many times what is usual for the source:
/// a head that never keeps still is left to the filters that follow it.
const LEAST_CHANGE: f32 = 0.05;
const TIMES_USUAL: f32 = 6.0;
/// But no swaying makes them differ by this much.
const SURE_CHANGE: f32 = 0.6;
/// A shift is narrowed down to this on each side of where it was first heard.
const REACH_SECONDS: f32 = 12.0;
const SLACK_SECONDS: f32 = 1.0;
/// Less than this between two shifts is too little to learn from.
const SHORTEST_STAY_SECONDS: f32 = 8.0;

/// Some frames that one source leads.
#[derive(Default)]
struct Turn {
    span: Range<i64>,
    frames: usize,
    signature: Vec<f32>,
}

/// How much a source's signature differs across the start of one turn.
struct Change {
    size: f32,
    first_heard: i64,
    /// When it may have happened.
    span: Range<i64>,
}

#[derive(Default)]
struct Source {
    turn: Turn,
    turns: VecDeque<Turn>,
    changes: Vec<Change>,
}

/// The stretches that each hold a shift, in order and apart. `share` is how much of the progress it is.
pub fn find(
    timeline: &Timeline,
    survey: &Survey,
    progress: &mut Progress,
    share: f32,
) -> Result<Vec<Range<i64>>, Error> {
    let size = survey.frame_samples;
    let (stft, bins) = (Stft::new(size), size * HIGHEST_HZ / survey.sample_rate as usize);
    let tiles = bins.min(size / 2) / LANES;
    let signatures = |block: Range<i64>| {
        let (signals, mut stft) = (timeline.read(block.clone())?, stft.clone());
        let frames = survey.frames_in(&block).iter().enumerate();
        let led = frames.filter_map(|(t, frame)| Some((t * size, usize::from(frame.leader?))));
        let sign = |(start, leader): (usize, usize)| {
            let mut spectra = vec![Vec::new(); signals.len()];
            for &mic in &survey.rivals {
                spectra[mic].resize(tiles, ComplexLanes::ZERO);
                stft.analyse(&signals[mic], start + size / 2, &mut spectra[mic]);
            }
            let start = block.start + start as i64;
            (leader, start..start + size as i64, signature(&spectra, leader, &survey.loud))
        };
        Ok(led.map(sign).collect::<Vec<_>>())
    };
    let mut sources: Vec<Source> = survey.loud.iter().map(|_| Source::default()).collect();
    let length = FRAMES_PER_BLOCK * size;
    progress.work_through(survey.span.clone(), length, share, signatures, |frames| {
        frames.into_iter().for_each(|(mic, span, signature)| sources[mic].hear(span, signature));
        Ok(())
    })?;
    Ok(merged(sources.iter().flat_map(Source::shifts).collect(), survey))
}

/// `xₖ x̄ₘ / (|xₖ|² + |xₘ|²)` for leader m and every other microphone k that has a spectrum, with their gains taken out.
fn signature(spectra: &[Vec<ComplexLanes>], leader: usize, loud: &[f32]) -> Vec<f32> {
    let bins = |mic: usize| {
        let gain = loud[mic].sqrt().recip();
        spectra[mic].iter().flat_map(move |tile| (0..LANES).map(move |lane| tile.get(lane) * gain))
    };
    let mut signature = Vec::with_capacity(2 * LANES * spectra.iter().map(Vec::len).sum::<usize>());
    for mic in (0..spectra.len()).filter(|&mic| mic != leader) {
        bins(mic).zip(bins(leader)).for_each(|(other, own)| {
            let cross = other * own.conj() / (other.norm_sqr() + own.norm_sqr() + 1e-20);
            signature.extend([cross.re, cross.im]);
        });
    }
    signature
}

impl Source {
    fn hear(&mut self, span: Range<i64>, signature: Vec<f32>) {
        let turn = &mut self.turn;
        if turn.frames == 0 {
            *turn = Turn { span, frames: 1, signature };
        } else {
            combine(&mut turn.signature, &signature, |sum, new| sum + new);
            (turn.span.end, turn.frames) = (span.end, turn.frames + 1);
        }
        if turn.frames == FRAMES_PER_TURN {
            self.turns.push_back(std::mem::take(turn));
        }
        if self.turns.len() == 4 * TURNS_PER_RUN {
            self.changes.push(change(self.turns.make_contiguous()));
            self.turns.pop_front();
        }
    }

    /// The changes that stand out from those around them.
    fn shifts(&self) -> impl Iterator<Item = &Change> {
        const NEIGHBOURS: usize = 2 * TURNS_PER_RUN;
        const SURROUNDINGS: usize = 16 * TURNS_PER_RUN;
        let around = |i: usize, reach: usize| {
            &self.changes[i.saturating_sub(reach)..self.changes.len().min(i + reach + 1)]
        };
        let stands_out = move |&(i, change): &(usize, &Change)| {
            let mut sizes: Vec<_> = around(i, SURROUNDINGS).iter().map(|c| c.size.abs()).collect();
            sizes.sort_by(f32::total_cmp);
            let least = (TIMES_USUAL * sizes[sizes.len() / 2]).clamp(LEAST_CHANGE, SURE_CHANGE);
            change.size > least && around(i, NEIGHBOURS).iter().all(|c| c.size <= change.size)
        };
        self.changes.iter().enumerate().filter(stands_out).map(|(_, change)| change)
    }
}

/// The change across the middle of four runs of turns.
fn change(turns: &[Turn]) -> Change {
    /// Signatures that agree less than this hold no paths, only chance.
    const FAINTEST: f32 = 0.1;
    let total = |run: &[Turn]| {
        let mut sum = vec![0.0; run[0].signature.len()];
        run.iter().for_each(|turn| combine(&mut sum, &turn.signature, |sum, new| sum + new));
        sum
    };
    let runs: Vec<Vec<f32>> = turns.chunks(TURNS_PER_RUN).map(total).collect();
    let norms: Vec<f32> = runs.iter().map(|run| inner(run, run).sqrt() + 1e-12).collect();
    let agreement = |a: usize, b: usize| inner(&runs[a], &runs[b]) / (norms[a] * norms[b]);
    let across = (agreement(0, 2) + agreement(0, 3) + agreement(1, 2) + agreement(1, 3)) / 4.0;
    let within = (agreement(0, 1) + agreement(2, 3)) / 2.0;
    let middle = turns.len() / 2;
    Change {
        size: (within - across) / within.max(FAINTEST),
        first_heard: turns[middle].span.start,
        span: turns[middle - 2].span.start..turns[middle + 1].span.end,
    }
}

/// One stretch for each event, however many sources it shows in.
fn merged(mut changes: Vec<&Change>, survey: &Survey) -> Vec<Range<i64>> {
    let [reach, slack, stay] =
        [REACH_SECONDS, SLACK_SECONDS, SHORTEST_STAY_SECONDS].map(|s| survey.samples(s));
    changes.sort_by_key(|change| change.span.end);
    let mut events: Vec<(i64, Range<i64>)> = Vec::new();
    for Change { first_heard, span, .. } in changes {
        match events.last_mut().filter(|(_, known)| span.start < known.end) {
            Some((_, known)) => known.start = known.start.max(span.start),
            None => events.push((*first_heard, span.clone())),
        }
    }
    let mut shifts: Vec<Range<i64>> = Vec::new();
    for (heard, span) in events {
        let heard = heard.clamp(span.start, span.end);
        let shift = span.start.max(heard - reach) - slack..span.end.min(heard + reach) + slack;
        let settled = shifts.last().map_or(survey.span.start, |last| last.end) + stay;
        if shift.start >= settled && shift.end + stay <= survey.span.end {
            shifts.push(shift);
        }
    }
    shifts
}
