//! Follows a recorder's clock from one known moment to both ends of the recording.
//!
//! When two clocks agree, the cross-spectrum `Cₜ(f)` of their tracks keeps its phase. So the slip
//! `δ` over a stretch is the one that makes it add up best (after Wang and Doclo 2016):
//!
//! ```text
//! δ = argmax Σ_f | Σₜ Cₜ(f) exp(2πi f δ t) |²,    t from 0 to 1
//! ```
//!
//! That needs no model of where anyone sits.

use std::f64::consts::TAU;
use std::io;
use std::ops::Range;

use rayon::prelude::*;
use realfft::num_complex::Complex32;

use super::clock::{Clock, Moment};
use super::track::{Clocked, Track};
use crate::analysis::LATEST_SECONDS;
use crate::linalg::rows::{argmax, decibels, inner};
use crate::linalg::{ComplexLanes, LANES};
use crate::stft::{Fft, Stft};

const RATE: u32 = 8000;
const WINDOW: usize = 2048;
/// The top of the band holds what resampling folds over.
const BINS: usize = WINDOW / 2 * 7 / 8;
/// A stretch's frames are summed into at most this many cross-spectra.
const PARTS: usize = 128;
/// The first stretch is short, so that the widest drift stays within the first search.
const FIRST_SECONDS: f64 = 40.0;
/// Clocks wander as recorders warm up, so each such stretch has a drift of its own.
const STRETCH_SECONDS: f64 = 300.0;
/// Ever finer searches: the share of the band, the step in seconds of slip, and the steps each way.
const SEARCHES: [(usize, f64, i32); 4] =
    [(4, 200e-6, 64), (1, 40e-6, 10), (1, 4e-6, 10), (1, 0.4e-6, 10)];
/// A stretch says something of the clocks if it adds up this much better than chance.
const COHERENT: f64 = 1.5;
/// In standard deviations: what chance does not reach at any lag.
const CONVINCING: f32 = 6.0;
/// Tracks share a clock if it slips less than this in a stretch: any two, and two of one length
/// that start together, for which the slip is likelier to be someone moving.
const SAME_CLOCK_SECONDS: [f64; 2] = [1e-6, 1e-3];
/// Tracks start together if they are closer than sound takes to cross a table; or a hall, for two
/// of one length.
const SAME_START_SECONDS: [f64; 2] = [0.01, 0.05];

pub fn follow(partner: &Clocked, track: &dyn Track, anchor: Moment) -> io::Result<Clock> {
    let (known, own) = (partner.seconds(), Clocked { track, clock: Clock::steady(anchor, 0.0) });
    let both = known.start.max(own.seconds().start)..known.end.min(own.seconds().end);
    let around = |seconds: f64| {
        let start = (anchor.shared - seconds / 2.0).min(both.end - seconds).max(both.start);
        start..both.end.min(start + seconds)
    };
    let measure = |moment, drift, span| Stretch::measure(partner, track, moment, drift, span);
    let first = measure(anchor, 0.0, around(FIRST_SECONDS))?;
    // Each side's own sound reaches the other late, so the clocks meet halfway. Sound that goes only
    // one way may have come by loudspeaker, much later.
    let (lag_seconds, by_loudspeaker) = match first.arrivals() {
        [out, back] if out.is_heard && !back.is_heard => (out.lag_seconds, -LATEST_SECONDS..0.0),
        [out, back] if back.is_heard && !out.is_heard => (back.lag_seconds, 0.0..LATEST_SECONDS),
        [out, back] => (0.5 * (out.lag_seconds + back.lag_seconds), 0.0..0.0),
    };
    let own = anchor.own + lag_seconds + first.correction * (anchor.shared - first.start);
    let anchor = Moment { own, ..anchor };
    let span = around(STRETCH_SECONDS);
    let middle = measure(anchor, first.drift, span.clone())?;

    let own_rate = f64::from(track.format().sample_rate);
    let late = partner.clock.own(anchor.shared) - anchor.own;
    let as_long = track.format().seconds() == partner.track.format().seconds();
    let together = late.abs() < SAME_START_SECONDS[usize::from(as_long)]
        || as_long && by_loudspeaker.contains(&(late as f32));
    let partner_drift = (partner.clock.own(span.end) - partner.clock.own(span.start))
        / (span.end - span.start)
        - 1.0;
    let slip = (middle.drift - partner_drift) * (span.end - span.start);
    if slip.abs() < SAME_CLOCK_SECONDS[usize::from(together && as_long)] {
        let late = if together { 0.0 } else { (late * own_rate).round() / own_rate };
        return Ok(partner.clock.clone().advanced(-late));
    }

    let mut moments = Vec::new();
    for (edge, end) in [(span.start, both.start), (span.end, both.end)] {
        let (mut moment, mut drift) =
            (anchor.after(edge - anchor.shared, middle.drift), middle.drift);
        moments.push(moment);
        let count = ((end - edge).abs() / STRETCH_SECONDS).round();
        for _ in 0..count as usize {
            let step = (end - edge) / count;
            let start = moment.shared.min(moment.shared + step);
            drift = measure(moment, drift, start..start + step.abs())?.drift;
            moment = moment.after(step, drift);
            moments.push(moment);
        }
    }
    moments.sort_by(|a, b| a.shared.total_cmp(&b.shared));
    Ok(Clock(moments))
}

/// Some frames' cross-spectrum, and how much louder the partner is in them.
struct Part {
    cross: Vec<Complex32>,
    lead_db: f32,
}

struct Stretch {
    parts: Vec<Part>,
    start: f64,
    part_seconds: f64,
    /// The drift that was measured, and how far it is from the one that the parts were read with.
    drift: f64,
    correction: f64,
}

impl Stretch {
    /// Reads `span` with a clock that passes `moment` at `drift`, which stands if nothing is heard.
    fn measure(
        partner: &Clocked,
        track: &dyn Track,
        moment: Moment,
        drift: f64,
        span: Range<f64>,
    ) -> io::Result<Self> {
        let other = Clocked { track, clock: Clock::steady(moment, drift) };
        let hops = ((span.end - span.start) * f64::from(RATE)) as usize / (WINDOW / 2) + 1;
        let samples = hops.div_ceil(PARTS) * WINDOW / 2;
        let (stft, part_seconds) = (Stft::new(WINDOW), samples as f64 / f64::from(RATE));
        let part = |index: usize| {
            let start = span.start + index as f64 * part_seconds;
            let read = |track: &Clocked| track.read_mono(RATE, start, samples + WINDOW / 2);
            Ok(Part::new([&read(partner)?, &read(&other)?], &mut stft.clone()))
        };
        let parts = (0..hops.div_ceil(hops.div_ceil(PARTS))).into_par_iter().map(part);
        let parts = parts.collect::<io::Result<Vec<_>>>()?;
        let correction = steady_drift(&parts, part_seconds);
        Ok(Self { parts, start: span.start, part_seconds, drift: drift + correction, correction })
    }

    /// What is heard while the partner is the louder, and while the track is.
    fn arrivals(&self) -> [Arrival; 2] {
        let slip = self.correction * self.parts.len() as f64 * self.part_seconds;
        let mut leads: Vec<f32> = self.parts.iter().map(|part| part.lead_db).collect();
        leads.sort_by(f32::total_cmp);
        let [low, high] = [1, 3].map(|quarters| leads[leads.len() * quarters / 4]);
        let mut fft = Fft::new(WINDOW);
        [true, false].map(|louder| {
            let mut tiles = vec![ComplexLanes::ZERO; fft.tiles()];
            for bin in 0..BINS {
                let chosen =
                    |part: &Part| if louder { part.lead_db >= high } else { part.lead_db <= low };
                tiles[bin / LANES].set(bin % LANES, sum(&self.parts, bin, slip, chosen));
            }
            let (correlation, reach) = (fft.inverse(&tiles), WINDOW / 4);
            correlation.rotate_right(reach);
            let spread = (inner(correlation, correlation) / WINDOW as f32).sqrt();
            let near = || correlation[..2 * reach].iter().map(|value| value.abs());
            let highest = near().fold(0.0, f32::max);
            // A reflection can be louder than the direct sound, but not earlier.
            let peaks = (0..).zip(near()).filter(|peak| peak.1 >= 0.6 * highest).map(|peak| peak.0);
            let peak = if louder { peaks.min() } else { peaks.max() };
            let lag_seconds = (f64::from(peak.unwrap_or(0)) - reach as f64) / f64::from(RATE);
            Arrival { lag_seconds, is_heard: highest > CONVINCING * spread }
        })
    }
}

/// One side's sound in the other.
#[derive(Clone, Copy)]
struct Arrival {
    /// How much later the track has it than the partner.
    lag_seconds: f64,
    is_heard: bool,
}

impl Part {
    fn new(signals: [&[f32]; 2], stft: &mut Stft) -> Self {
        let mut cross = vec![Complex32::ZERO; BINS];
        for centre in (WINDOW / 2..signals[0].len()).step_by(WINDOW / 2) {
            let [known, other] = signals.map(|signal| {
                let mut spectrum = [ComplexLanes::ZERO; BINS / LANES];
                stft.analyse(signal, centre, &mut spectrum);
                spectrum
            });
            for (bin, sum) in cross.iter_mut().enumerate() {
                let [known, other] = [&known, &other].map(|x| x[bin / LANES].get(bin % LANES));
                let product = other * known.conj();
                *sum += product / (product.l1_norm() + 1e-30);
            }
        }
        let [known, other] = signals.map(|signal| decibels(inner(signal, signal)));
        Self { cross, lead_db: known - other }
    }
}

/// One bin of the chosen parts, with a slip of so many seconds from first to last taken out.
fn sum(parts: &[Part], bin: usize, slip: f64, chosen: impl Fn(&Part) -> bool) -> Complex32 {
    let hz = (bin * RATE as usize) as f64 / WINDOW as f64;
    let turn = Complex32::cis((TAU * hz * slip / parts.len() as f64) as f32);
    let term = |part: &Part| if chosen(part) { part.cross[bin] } else { Complex32::ZERO };
    parts.iter().rev().fold(Complex32::ZERO, |sum, part| sum * turn + term(part))
}

/// The drift of all the parts, held near what most fifths of them show. Someone who changes seats
/// moves the delay in one step, which passes for a drift only in the fifth that holds it.
fn steady_drift(parts: &[Part], part_seconds: f64) -> f64 {
    let drift = |parts: &[Part]| Some(slip(parts)? / (parts.len() as f64 * part_seconds));
    let whole = drift(parts).unwrap_or(0.0);
    if parts.len() as f64 * part_seconds < 2.0 * FIRST_SECONDS {
        return whole;
    }
    let mut fifths: Vec<f64> = parts.chunks(parts.len().div_ceil(5)).filter_map(drift).collect();
    fifths.sort_by(f64::total_cmp);
    match fifths[..] {
        [_, low, .., high, _] => whole.clamp(low - (high - low), high + (high - low)),
        _ => whole,
    }
}

/// The slip in seconds under which the parts add up best, if they add up.
fn slip(parts: &[Part]) -> Option<f64> {
    let score = |slip: f64, bins: usize| -> f64 {
        (0..bins).map(|bin| f64::from(sum(parts, bin, slip, |_| true).norm_sqr())).sum()
    };
    let best = SEARCHES.into_iter().fold(0.0, |best, (share, step, steps)| {
        let slips: Vec<f64> = (-steps..=steps).map(|i| best + f64::from(i) * step).collect();
        let scores: Vec<f64> = slips.par_iter().map(|&slip| score(slip, BINS / share)).collect();
        slips[argmax(scores.iter().map(|score| (score - scores[0]) as f32))]
    });
    let by_chance = parts.iter().flat_map(|part| &part.cross).map(|c| f64::from(c.norm_sqr()));
    (score(best, BINS) > COHERENT * by_chance.sum::<f64>()).then_some(best)
}
