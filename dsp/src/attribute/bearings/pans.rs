//! The peaks in a histogram of pan positions.

use std::f32::consts::{FRAC_PI_4, PI};

use super::{Bearing, Candidate, Staging, poll, transform};
use crate::linalg::rows::smoothed;

const WINDOW_MS: f32 = 128.0;
/// The histogram spans half a turn, from 45° beyond the left, so opposite polarities have a place.
const STEPS: usize = 720;
/// Each octave above this counts the same, so that a bass is not lost under the treble's many bins.
const LOWEST_OCTAVE_HZ: f32 = 60.0;
/// A vote is in phase, or exactly so, if its quadrature part is under this.
const IN_PHASE: f32 = 0.1;
const EXACTLY_IN_PHASE: f32 = 0.02;
/// Lower down, microphones that stand close together are in phase too.
const TELLING_HZ: f32 = 1000.0;
/// The share of the votes there that is in phase in a panned mix, and of those exactly in a dry one.
const PANNED: f32 = 0.52;
const DRY: f32 = 0.42;
/// Peaks are measured on the logarithm of the histogram, from this share of the highest.
const FLOOR: f32 = 1e-3;
/// The prominence at which a peak can be a source that is known to exist.
const LIKELY: f32 = 0.4;
/// The prominence and height at which it is one. Parts in unison make a low peak between theirs.
const CERTAIN: (f32, f32) = (1.2, 0.04);

pub struct Pans {
    /// Strongest first.
    peaks: Vec<Peak>,
    /// The weight of all telling votes, of those in phase, and of those exactly so.
    telling: [f32; 3],
}

struct Peak {
    radians: f32,
    prominence: f32,
    height: f32,
}

impl Pans {
    pub fn new(pair: [&[f32]; 2], sample_rate: u32) -> Self {
        let (mut stft, bin_hz) = transform(sample_rate, WINDOW_MS);
        let (mut histogram, mut telling) = (vec![0.0f64; STEPS], [1e-30f64, 0.0, 0.0]);
        poll(pair, &mut stft, |vote| {
            let (hz, off) = (vote.bin as f32 * bin_hz, vote.quadrature.abs());
            for (sum, limit) in telling.iter_mut().zip([2.0, IN_PHASE, EXACTLY_IN_PHASE]) {
                *sum += f64::from(vote.weight * f32::from(hz > TELLING_HZ && off < limit));
            }
            if off < 2.0 * IN_PHASE {
                let radians = vote.in_phase.atan2(vote.level) / 2.0 + FRAC_PI_4 + PI;
                let weight = vote.weight * (-(off / IN_PHASE).powi(2)).exp();
                histogram[(radians / PI * STEPS as f32).round() as usize % STEPS] +=
                    f64::from(weight / (hz + LOWEST_OCTAVE_HZ));
            }
        });
        let histogram: Vec<f32> = histogram.iter().map(|&sum| sum as f32).collect();
        let histogram = smoothed(&smoothed(&smoothed(&histogram, 2), 2), 2);
        Self { peaks: peaks(&histogram), telling: telling.map(|sum| sum as f32) }
    }

    pub fn staging(&self) -> Staging {
        let [all, in_phase, exactly] = self.telling;
        match (in_phase > PANNED * all, exactly > DRY * in_phase) {
            (false, _) => Staging::Room,
            (true, false) => Staging::Finished,
            (true, true) => Staging::Dry,
        }
    }

    /// Strongest first.
    pub fn candidates(&self) -> Vec<Candidate> {
        let candidate = |&Peak { radians, prominence, height }: &Peak| Candidate {
            bearing: Bearing { pan_radians: radians, delay_seconds: 0.0 },
            certain: prominence > CERTAIN.0 && height > CERTAIN.1,
        };
        self.peaks.iter().filter(|peak| peak.prominence > LIKELY).map(candidate).collect()
    }
}

fn peaks(histogram: &[f32]) -> Vec<Peak> {
    let highest = histogram.iter().fold(f32::MIN_POSITIVE, |most, &height| height.max(most));
    let levels: Vec<f32> = histogram.iter().map(|height| (height / highest + FLOOR).ln()).collect();
    let peak = |(i, around): (usize, &[f32])| {
        let &[before, level, after] = around else { return None };
        let valley = |side: &mut dyn Iterator<Item = &f32>| {
            side.take_while(|&&other| other <= level).fold(level, |least, &other| other.min(least))
        };
        (level > before && level >= after).then(|| {
            let offset = 0.5 * (before - after) / (before - 2.0 * level + after).min(-1e-9);
            let saddle =
                valley(&mut levels[..=i].iter().rev()).max(valley(&mut levels[i + 1..].iter()));
            let radians = ((i + 1) as f32 + offset) * PI / STEPS as f32 - FRAC_PI_4;
            Peak { radians, prominence: level - saddle, height: level.exp() }
        })
    };
    let mut peaks: Vec<Peak> = levels.windows(3).enumerate().filter_map(peak).collect();
    let strength = |peak: &Peak| peak.prominence * peak.height.powf(0.15);
    peaks.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
    peaks
}
