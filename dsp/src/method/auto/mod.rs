//! `auto`: the simplest model that the recording gives evidence for.
//!
//! It climbs a ladder: leaving the audio alone, one real matrix for all bins, and then filters of
//! ever longer windows. Each rung is taken only if the stems of the one before hold leakage that it
//! could remove on frames it was not fitted to.

mod count;
mod crowded;
mod doubt;
mod filters;
mod panned;
mod spacing;

pub use count::{count_panned, count_sources};
pub use spacing::swing_db;

use super::{Clues, Job, Learned, Method, Recording, Work};
use crate::error::Error;
use crate::refine::{Residue, Stems, movement, residue};
use filters::Rung;
use spacing::Spacing;

const FIRST_WINDOW_MS: f32 = 256.0;
/// A longer one outlasts any room that people record in, and has too few frames of a rare talker.
const LONGEST_WINDOW_MS: f32 = 2048.0;
/// A window is only used on a recording this many times as long.
const FEWEST_WINDOWS: f32 = 8.0;
/// There is bleed if this share of it holds on other frames, and it is this loud, in dB.
const BLEED: (f32, f32) = (0.3, -32.0);
/// When the spacing is unclear, microphones are not close if that leaves more than this in doubt.
const MOST_DOUBT_IF_CLOSE: f32 = 0.1;
/// Sources move if a frame's leakage predicts this much of the next one's.
const MOVING: f32 = 0.15;

impl Method {
    pub const AUTO: Self = Self {
        name: "auto",
        summary: "Chooses the model and the window from the recording, and leaves alone what it is unsure of",
        advice: "Always, unless a published method is what you are after",
        options: &["example"],
        monotone: |_| false,
        crowded: Some(crowded::fit),
        work: Work::Filters(learn),
        ..Self::PLAIN
    };
}

fn learn(job: &mut Job) -> Result<Option<Learned>, Error> {
    if job.sources > job.recording.microphones() {
        return super::full_rank::learn(job, crowded::fit);
    }
    let recording = job.recording.clone();
    let (probe, microphones) = (recording.probe(), recording.microphones());
    let bleed = match bleed(&probe) {
        Ok(bleed) => bleed,
        Err(reason) => return Ok(leave_alone(job, reason)),
    };
    job.progress(0.1)?;
    if job.sources == microphones
        && let Some(projection) = panned::fit(job, &probe, bleed)?
    {
        job.note("The sources differ only in level between the channels, as in a panned mix, so one matrix separates all frequencies.");
        return Ok(Some(projection.into()));
    }
    let mut step = first_step(job, &probe)?;
    job.note(step.rung.spacing.explanation());
    if job.options.window_ms.is_none() {
        step = climb(job, &probe, step)?;
    }
    let Step { mut rung, stems, left } = step;
    if probe.sample_rate != recording.sample_rate {
        rung = Rung::fit(
            job,
            &recording,
            rung.window_ms,
            rung.spacing,
            Some((&stems, probe.sample_rate)),
        )?;
    }
    job.progress(0.8)?;
    let close = rung.spacing == Spacing::Close;
    let moving = movement(&stems, probe.sample_rate) > MOVING;
    let clues = Clues {
        close,
        bleed,
        left,
        moving,
        unsure: rung.unsure_share(),
        doubted: rung.doubted_share(),
    };
    doubt::leave_doubtful_bands_alone(&mut rung, job);
    job.report = rung.report.after(std::mem::take(&mut job.report));
    Ok(Some(Learned { clues: Some(clues), ..rung.projection.into() }))
}

fn leave_alone(job: &mut Job, reason: &str) -> Option<Learned> {
    job.note(format!("The audio was left as it is: {reason}."));
    job.report.separation_db = Some(0.0);
    None
}

fn long_enough(recording: &Recording) -> Result<(), &'static str> {
    let enough = recording.seconds() * 1000.0 >= FEWEST_WINDOWS * FIRST_WINDOW_MS;
    enough.then_some(()).ok_or("it is too short to learn from")
}

/// How much the channels leak into each other, or why there is nothing to separate.
pub fn bleed(probe: &Recording) -> Result<Residue, &'static str> {
    long_enough(probe)?;
    let channels: Stems = probe.signals.iter().map(|signal| vec![signal.clone()]).collect();
    let bleed = residue(&channels, probe.sample_rate, FIRST_WINDOW_MS);
    if bleed.agreement < BLEED.0 || bleed.level_db < BLEED.1 {
        return Err("no channel can be heard in another");
    }
    (count_sources(probe) > 1)
        .then_some(bleed)
        .ok_or("the channels carry only one source between them")
}

/// A rung, with its stems on the probe and what a window twice as long could still remove.
struct Step {
    rung: Rung,
    stems: Stems,
    left: Residue,
}

impl Step {
    fn new(rung: Rung, probe: &Recording) -> Self {
        let stems = rung.projection.stems(&probe.signals);
        Self { left: residue(&stems, probe.sample_rate, 2.0 * rung.window_ms), rung, stems }
    }
}

fn first_step(job: &mut Job, probe: &Recording) -> Result<Step, Error> {
    let window_ms = job.options.window_ms.unwrap_or(FIRST_WINDOW_MS);
    let spacing = Spacing::of(probe, job.sources);
    let mut fit = |spacing| Rung::fit(job, probe, window_ms, spacing, None);
    let mut rung = fit(spacing.unwrap_or(Spacing::Close))?;
    if spacing.is_none() && rung.doubted_share() > MOST_DOUBT_IF_CLOSE {
        rung = fit(Spacing::Distant)?;
    }
    Ok(Step::new(rung, probe))
}

fn climb(job: &mut Job, probe: &Recording, mut step: Step) -> Result<Step, Error> {
    let reason = loop {
        let longer = 2.0 * step.rung.window_ms;
        job.progress(0.1 + 0.1 * (longer / FIRST_WINDOW_MS).log2())?;
        if longer > LONGEST_WINDOW_MS || probe.seconds() * 1000.0 < FEWEST_WINDOWS * longer {
            break "the longest that is of use on this recording";
        }
        let earned = longer < job.least_window_ms * std::f32::consts::SQRT_2;
        if !earned && step.left.agreement < step.rung.agreement_worth_climbing() {
            break "since a longer one would fit chance, not the room";
        }
        let guide = Some((&step.stems, probe.sample_rate));
        step = Step::new(Rung::fit(job, probe, longer, step.rung.spacing, guide)?, probe);
    };
    let window_ms = 1000.0 * step.rung.projection.window_samples as f32 / probe.sample_rate as f32;
    job.note(format!("The window is {window_ms:.0} ms, {reason}."));
    Ok(step)
}
