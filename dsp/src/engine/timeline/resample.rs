//! A signal between its samples, by windowed sinc.
//!
//! Streaming resamplers choose their own phase. Here any stretch must be read at exactly the
//! positions that a clock gives, and later be put back by the inverse.

use std::f64::consts::PI;
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::linalg::{LANES, Load, Real, vectorised};

/// The kernel's zero crossings on each side: flat within 0.1 dB to 92 % of the band.
const CROSSINGS: f64 = 32.0;
/// Kernels worked out for each zero crossing. Between them a straight line errs by under -80 dB.
const PHASES: f64 = 128.0;
/// The position is worked out this often, and is a straight line between.
const RUN: usize = 256;

/// How many samples on each side are read, when the output takes `step` of them at a time.
pub fn reach(step: f64) -> usize {
    ((CROSSINGS * step.max(1.0)).round() as usize).next_multiple_of(LANES / 2)
}

/// The samples of the input that `resample` reads for the outputs in `range`.
pub fn needed(range: &Range<i64>, step: f64, position: impl Fn(i64) -> f64) -> Range<i64> {
    let reach = reach(step) as i64 + 2;
    position(range.start).floor() as i64 - reach..position(range.end).ceil() as i64 + reach
}

/// Output i is the signal at `position(i)`, which moves on by about `step`.
/// The signals hold the samples that are [`needed`].
pub fn resample(
    signals: &[Vec<f32>],
    range: Range<i64>,
    step: f64,
    position: impl Fn(i64) -> f64,
) -> Vec<Vec<f32>> {
    let (reach, first) = (reach(step), needed(&range, step, &position).start as f64);
    let phases = (PHASES / step.max(1.0)).ceil() as usize;
    let kernels: Vec<_> = (0..=phases).map(|i| kernel(i as f64 / phases as f64, step)).collect();
    let convert = |signal: &Vec<f32>| {
        let mut output = Vec::with_capacity((range.end - range.start) as usize);
        for run in super::blocks(range.clone(), RUN) {
            let (from, count) = (position(run.start) - first, run.end - run.start);
            let step = (position(run.end) - first - from) / count as f64;
            vectorised!(simd => for i in 0..count {
                let at = from + i as f64 * step;
                let whole = at as usize;
                let phase = (at - whole as f64) * phases as f64;
                let (early, late) = (&kernels[phase as usize], &kernels[phase as usize + 1]);
                let way = ((phase - (phase as usize) as f64) as f32).load(simd);
                let samples = signal[whole + 1 - reach..=whole + reach].as_chunks::<LANES>().0;
                let taps = early.as_chunks().0.iter().zip(late.as_chunks().0);
                let mut sum = 0.0.load(simd);
                for (x, (early, late)) in samples.iter().zip(taps) {
                    let early = Real::load_array_ref(simd, early);
                    let tap = (Real::load_array_ref(simd, late) - early).mul_add(way, early);
                    sum = Real::load_array_ref(simd, x).mul_add(tap, sum);
                }
                output.push(sum.reduce_sum());
            });
        }
        output
    };
    signals.iter().map(convert).collect()
}

/// The taps for a position `fraction` past a sample, under a Blackman window.
fn kernel(fraction: f64, step: f64) -> Vec<f32> {
    let (reach, width) = (reach(step), step.max(1.0));
    let tap = |i: usize| {
        let distance = (i + 1) as f64 - reach as f64 - fraction;
        let (angle, edge) = (PI * distance / width, PI * distance / reach as f64);
        let sinc = if angle == 0.0 { 1.0 } else { angle.sin() / angle };
        (sinc / width * (0.42 + 0.5 * edge.cos() + 0.08 * (2.0 * edge).cos())) as f32
    };
    (0..2 * reach).map(tap).collect()
}

#[cfg(test)]
mod tests {
    use unbraid_synth::difference_db;

    use super::*;

    #[test]
    fn a_tone_is_read_where_the_position_says() {
        for step in [1.0001, 0.3675, 6.0] {
            let tone = |at: f64| (at * 2.5 / f64::max(step, 1.0)).sin() as f32;
            let (range, position) = (-300..700, |i| 12.34 + i as f64 * step);
            let input = needed(&range, step, position).map(|i| tone(i as f64)).collect();
            let truth = vec![range.clone().map(|i| tone(position(i))).collect()];
            assert!(difference_db(&truth, &resample(&[input], range, step, position)) < -70.0);
        }
    }
}
