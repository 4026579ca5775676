//! From the chosen filters to the stems: doubt, movement, the mask, and how well it went.

use super::{Rung, Spacing};
use crate::linalg::rows::{combine, decibels, inner};
use crate::method::Job;
use crate::refine::{self, Frames, Leakage, MASK_WINDOW_MS, Residue, Stems, Strictness};

/// Sources move if a frame's leakage predicts this much of the next one's.
const MOVING: f32 = 0.15;
/// What the mask typically adds to the filters' gain.
const MASK_GAIN_DB: f32 = 3.0;
/// The blind measures see about half of the error.
const UNSEEN_ERROR_DB: f32 = 3.0;

/// `bleed` is the leakage between the channels, and `left` that between the rung's stems, whose
/// `movement` is that of [`refine::movement`].
pub fn finish(
    job: &mut Job,
    mut rung: Rung,
    bleed: Residue,
    left: Residue,
    movement: f32,
) -> Stems {
    let rate = job.recording.sample_rate;
    let (unsure, doubted) = (rung.unsure_share(), rung.doubted_share());
    for shares in rung.projection.shares.iter_mut().flatten() {
        combine(shares, &rung.certainty, |share, certainty| share * certainty);
    }
    let bands = doubtful_octaves(&rung, rate as f32 / rung.projection.window_samples as f32);
    if !bands.is_empty() {
        job.note(format!(
            "The evidence was too weak for much of the sound at {}, which was left alone.",
            bands.join(", ")
        ));
    }
    job.report = rung.report.after(std::mem::take(&mut job.report));

    let mut stems = job.render(rung.projection);
    if movement > MOVING {
        job.note("The sources move, so the filters follow them.");
        let fit = refine::Following::new(&job.excerpt.of_stems(&stems), rate);
        fit.apply(&mut stems);
    }
    let frames = Frames::new(rate, MASK_WINDOW_MS);
    let leakage = Leakage::measure(&job.excerpt.of_stems(&stems), &frames);
    let strictness = match rung.spacing {
        Spacing::Close => Strictness::FIRM,
        Spacing::Distant => Strictness::GENTLE,
    };
    let masked = strictness.has_effect(&leakage);
    if masked {
        job.note(
            "The sources take turns, so the leakage that the filters left was measured and masked.",
        );
        refine::mask(&mut stems, &leakage, strictness, &frames);
    }
    // Where the sources take turns at their own microphones the leak is measured outright.
    // Elsewhere the error is what may be misattributed, left alone, or beyond the window.
    let estimate_db = if masked && rung.spacing == Spacing::Close {
        bleed.level_db - leakage.mean_db() + MASK_GAIN_DB
    } else {
        let error = unsure + 10f32.powf(left.level_db / 10.0);
        -decibels(error + doubted * f32::from(rung.spacing == Spacing::Distant) / 4.0)
            - UNSEEN_ERROR_DB
    };
    job.report.separation_db = Some(estimate_db.max(0.0));
    stems
}

/// The runs of octaves that are audible, and more than a quarter left alone.
fn doubtful_octaves(Rung { certainty, energies, .. }: &Rung, bin_hz: f32) -> Vec<String> {
    const LOWEST_EDGE_HZ: f32 = 62.5;
    let total: f32 = energies.iter().flatten().sum();
    let (mut runs, mut start) = (Vec::<[usize; 2]>::new(), 0);
    while start < certainty.len() {
        let end = (2 * start).max((LOWEST_EDGE_HZ / bin_hz).ceil() as usize).min(certainty.len());
        let all: f32 = energies.iter().flat_map(|row| &row[start..end]).sum();
        let sure: f32 =
            energies.iter().map(|row| inner(&row[start..end], &certainty[start..end])).sum();
        if sure < 0.75 * all && all > 1e-4 * total {
            let joined = runs.pop_if(|run| run[1] == start).map_or(start, |run| run[0]);
            runs.push([joined, end]);
        }
        start = end;
    }
    runs.iter()
        .map(|[from, to]| format!("{:.0} to {:.0} Hz", *from as f32 * bin_hz, *to as f32 * bin_hz))
        .collect()
}
