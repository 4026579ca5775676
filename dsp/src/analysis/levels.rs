//! A track's level over time, in quarter octaves.

use super::take::{BIN_HZ, HOP_SECONDS};
use crate::linalg::LANES;
use crate::linalg::rows::{combine, decibels, quantile, smoothed};
use crate::stft::Spectra;

const LOWEST_HZ: f32 = 40.0;
pub const HIGHEST_HZ: f32 = 8000.0;
const FEWEST_BINS: usize = 4;
/// A level counts once it has been reached for this many frames in all: about one syllable.
pub const LEAST_FRAMES: usize = 10;
/// A room takes at least this off a sound in a second.
const DECAY_DB_PER_SECOND: f32 = 90.0;
/// Frames count as loud down to here.
const LOUD_RANGE_DB: f32 = 25.0;
/// Nothing is taken for more than this far under a band's loud level.
const DEEPEST_DB: f32 = 60.0;

/// A band's level in each frame, in dB.
pub struct Contour {
    pub now: Vec<f32>,
    /// With what lingers of earlier frames. A sound's decay is as loud in every microphone, so a
    /// track leads another only by what it has over this.
    pub lingering: Vec<f32>,
    /// The frames in which it is loud, and well above its noise.
    pub loud_frames: Vec<usize>,
    pub loud_db: f32,
}

pub struct Band {
    pub hz: f32,
    pub contour: Contour,
    /// Added to the levels, this halves the spectrum's slopes, so that the bass does not rule.
    pub evenness_db: f32,
}

pub struct Levels {
    pub bands: Vec<Band>,
    /// All the bands, evened out.
    pub overall: Contour,
    pub open: Vec<bool>,
}

/// The value that all but a syllable's frames lie under.
pub fn loudest(values: &[f32]) -> f32 {
    quantile(values, 1.0 - LEAST_FRAMES as f32 / values.len() as f32)
}

impl Contour {
    fn new(powers: &[f32]) -> Self {
        let (loud, noise) = (loudest(powers), quantile(powers, 0.05));
        let floor = noise + loud * 10f32.powf(-DEEPEST_DB / 10.0);
        let (kept, mut held) = (10f32.powf(-DECAY_DB_PER_SECOND * HOP_SECONDS / 10.0), 0.0f32);
        let lingering = (0..powers.len()).map(|t| {
            let near = &powers[t.saturating_sub(1)..powers.len().min(t + 2)];
            held = near.iter().fold(held * kept, |most, &power| most.max(power));
            decibels(held + floor)
        });
        let least = (loud * 10f32.powf(-LOUD_RANGE_DB / 10.0)).max(10.0 * noise).min(loud);
        Self {
            lingering: lingering.collect(),
            now: powers.iter().map(|&power| decibels(power)).collect(),
            loud_frames: (0..powers.len()).filter(|&t| powers[t] >= least.max(1e-20)).collect(),
            loud_db: decibels(loud),
        }
    }
}

impl Levels {
    pub fn new(spectra: &Spectra, track: usize) -> Self {
        let top = spectra.bins().min((HIGHEST_HZ / BIN_HZ) as usize);
        let (mut rows, mut start) = (Vec::new(), (LOWEST_HZ / BIN_HZ) as usize);
        while start + FEWEST_BINS <= top {
            let end = (start + FEWEST_BINS).max(start * 19 / 16).min(top);
            let mut powers = vec![0.0; spectra.frames()];
            for tile in start / LANES..end.div_ceil(LANES) {
                let lanes = start.saturating_sub(tile * LANES)..LANES.min(end - tile * LANES);
                let frames = spectra.tile(tile)[track..].iter().step_by(spectra.channels());
                for (power, frame) in powers.iter_mut().zip(frames) {
                    *power += lanes.clone().map(|lane| frame.get(lane).norm_sqr()).sum::<f32>();
                }
            }
            rows.push(((start + end) as f32 / 2.0 * BIN_HZ, powers));
            start = end;
        }
        let mean = |row: &[f32]| row.iter().sum::<f32>() / row.len() as f32;
        let means: Vec<f32> = rows.iter().map(|(_, powers)| mean(powers)).collect();
        let (mut overall, mut bands) = (vec![0.0; spectra.frames()], Vec::new());
        for ((hz, powers), mean) in rows.iter().zip(smoothed(&means, 2)) {
            let evenness = (mean + 1e-12).sqrt().recip();
            combine(&mut overall, powers, |sum, power| sum + evenness * power);
            let (contour, evenness_db) = (Contour::new(powers), decibels(evenness));
            bands.push(Band { hz: *hz, contour, evenness_db });
        }
        // The frames around a cut hold only a part of the sound.
        let near = |t: usize| &overall[t.saturating_sub(3)..overall.len().min(t + 4)];
        let open = (0..overall.len()).map(|t| near(t).iter().all(|&power| power > 0.0)).collect();
        Self { bands, overall: Contour::new(&overall), open }
    }

    /// Whether nothing ever happens in it: silence, hiss or hum.
    pub fn is_steady(&self) -> bool {
        /// Noise alone rises less than this over its lowest quarter, even in the narrowest band.
        const NOISE_DB: f32 = 12.0;
        self.bands.iter().all(|Band { contour, .. }| {
            let open: Vec<f32> =
                contour.now.iter().zip(&self.open).filter(|x| *x.1).map(|x| *x.0).collect();
            open.len() < LEAST_FRAMES || loudest(&open) < quantile(&open, 0.25) + NOISE_DB
        })
    }

    /// How far its loud moments stand over its quiet ones.
    pub fn range_db(&self) -> f32 {
        self.overall.loud_db - quantile(&self.overall.now, 0.25)
    }

    /// The few in which a sound has just become loud.
    pub fn loudest_frames(&self) -> Vec<usize> {
        let Contour { now, loud_frames, .. } = &self.overall;
        let mut frames = loud_frames.clone();
        frames.retain(|&t| now[t] > now[t.saturating_sub(2)]);
        frames.sort_by(|&a, &b| now[b].total_cmp(&now[a]));
        frames.truncate(6 * LEAST_FRAMES);
        frames
    }

    /// The share of its loud sound that lies above a frequency.
    pub fn share_above(&self, hz: f32) -> f32 {
        let power = |band: &Band| 10f32.powf(band.contour.loud_db / 10.0);
        let above: f32 = self.bands.iter().filter(|band| band.hz > hz).map(power).sum();
        above / self.bands.iter().map(power).sum::<f32>()
    }
}
