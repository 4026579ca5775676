//! From `auto`'s filtered stems to the final ones: movement, the mask, and how well it went.

use crate::linalg::rows::decibels;
use crate::method::{Clues, Excerpt, Job};
use crate::refine::{Following, Frames, Leakage, MASK_WINDOW_MS, Mask, Stems};

/// What the mask typically adds to the filters' gain.
const MASK_GAIN_DB: f32 = 3.0;
/// The blind measures see about half of the error.
const UNSEEN_ERROR_DB: f32 = 3.0;

pub const FOLLOWED: &str = "The sources move, so the filters follow them.";
const MASKED: &str =
    "The sources take turns, so the leakage that the filters left was measured and masked.";

pub fn finish(stems: &mut Stems, clues: &Clues, excerpt: &Excerpt, job: &mut Job) {
    let rate = job.recording.sample_rate;
    if clues.moving {
        job.note(FOLLOWED);
        Following::new(&excerpt.of_stems(stems), rate).apply(stems);
    }
    let frames = Frames::new(rate, MASK_WINDOW_MS);
    let leakage = Leakage::measure(&excerpt.of_stems(stems), &frames);
    let mask = Mask::new(&leakage, clues.strictness());
    if let Some(mask) = &mask {
        job.note(MASKED);
        mask.apply(stems, &frames);
    }
    job.report.separation_db = Some(estimate_db(clues, &leakage, mask.is_some()));
}

/// The blind estimate of the SDR gain.
fn estimate_db(clues: &Clues, leakage: &Leakage, masked: bool) -> f32 {
    // Where the sources take turns at their own microphones the leak is measured outright.
    // Elsewhere the error is what may be misattributed, beyond the window, or left alone.
    let estimate_db = if masked && clues.close {
        clues.bleed.level_db - leakage.mean_db() + MASK_GAIN_DB
    } else {
        let left_alone = if clues.close { 0.0 } else { clues.doubted / 4.0 };
        -decibels(clues.unsure + 10f32.powf(clues.left.level_db / 10.0) + left_alone)
            - UNSEEN_ERROR_DB
    };
    estimate_db.max(0.0)
}
