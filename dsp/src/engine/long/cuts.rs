//! Passages that an editor has cut to digital silence, or in which a recorder was not running.

use std::ops::Range;

use crate::method::fade_ends;

/// So many zeros in a row are a cut.
const CUT_SECONDS: f32 = 0.005;
const FADE_SECONDS: f32 = 0.005;
/// What is left between cuts is too short to learn from under this.
const SHORTEST_SECONDS: f32 = 0.3;

fn samples(seconds: f32, sample_rate: u32) -> usize {
    (seconds * sample_rate as f32).ceil() as usize
}

/// A signal's cuts, in order.
pub fn find(signal: &[f32], sample_rate: u32) -> impl Iterator<Item = Range<usize>> {
    let (least, mut next) = (samples(CUT_SECONDS, sample_rate), 0);
    std::iter::from_fn(move || {
        loop {
            // No cut fits between two of the samples that are looked at.
            let zero = (next..signal.len()).step_by(least).find(|&i| signal[i] == 0.0)?;
            let start = zero - signal[..zero].iter().rev().take_while(|&&x| x == 0.0).count();
            next = zero + signal[zero..].iter().take_while(|&&x| x == 0.0).count();
            if next - start >= least {
                return Some(start..next);
            }
        }
    })
}

/// The stretches in which no signal is cut.
pub fn between(signals: &[Vec<f32>], sample_rate: u32) -> Vec<Range<usize>> {
    let length = signals.first().map_or(0, Vec::len);
    let mut cuts: Vec<_> = signals.iter().flat_map(|signal| find(signal, sample_rate)).collect();
    cuts.sort_by_key(|cut| cut.start);
    let (mut whole, mut start) = (Vec::new(), 0);
    for cut in cuts.into_iter().chain(std::iter::once(length..length)) {
        if cut.start >= start + samples(SHORTEST_SECONDS, sample_rate) {
            whole.push(start..cut.start);
        }
        start = start.max(cut.end);
    }
    whole
}

/// Leaves some stretches of a signal, which must be in order, joined by fades.
pub fn keep_only(
    signal: &mut Vec<f32>,
    kept: impl Iterator<Item = Range<usize>>,
    sample_rate: u32,
) {
    let mut length = 0;
    for stretch in kept {
        fade_ends(&mut signal[stretch.clone()], sample_rate);
        signal.copy_within(stretch.clone(), length);
        length += stretch.len();
    }
    signal.truncate(length);
    signal.shrink_to_fit();
}

/// Leaves no bleed in a signal's cuts or for `margin` around them, so that they stay silent.
pub fn spare(signal: &[f32], bleed: &mut [f32], margin: usize, sample_rate: u32) {
    let fade = samples(FADE_SECONDS, sample_rate);
    for cut in find(signal, sample_rate) {
        let near =
            cut.start.saturating_sub(margin + fade)..signal.len().min(cut.end + margin + fade);
        for (i, bleed) in near.clone().zip(&mut bleed[near]) {
            let distance = cut.start.saturating_sub(i).max((i + 1).saturating_sub(cut.end));
            *bleed *= distance.saturating_sub(margin) as f32 / fade as f32;
        }
    }
}
