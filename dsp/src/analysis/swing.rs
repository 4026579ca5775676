//! How two tracks' levels move against each other. None of it depends on their gains.
//!
//! Two microphones on one source keep their ratio. Between two sources it swings, by the sum of how
//! much nearer each is to its own.

use super::levels::{Contour, LEAST_FRAMES, Levels};
use crate::linalg::rows::weighted_quantile;

/// Two microphones on one source differ in colour by no more than this.
const COLOUR_DB: f32 = 10.0;
/// A point is explained by a track that is known to put this much less there.
const EXPLAINED_DB: f32 = 6.0;
/// A direct input hears nothing of the room, and has no balance. It is taken for this much over its leak.
const MOST_OVER_LEAK_DB: f32 = 20.0;
const OCTAVES: usize = 8;

/// The loud frames of `first`, from the one in which it leads `second` most, and by how many dB.
fn leads(first: &Contour, second: &Contour, open: &[bool], count: usize) -> Vec<(f32, usize)> {
    let frames = first.loud_frames.iter().filter(|&&t| open[t]);
    let mut leads: Vec<_> = frames.map(|&t| (first.now[t] - second.lingering[t], t)).collect();
    let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0);
    if leads.len() > count {
        leads.select_nth_unstable_by(count, order);
        leads.truncate(count);
    }
    leads.sort_by(order);
    leads
}

/// How far `first` can lead. If the two never sound together, as far as can be measured.
fn lead_db(first: &Contour, second: &Contour, open: &[bool]) -> f32 {
    let furthest = leads(first, second, open, LEAST_FRAMES);
    furthest.last().map_or(first.loud_db - second.loud_db + 30.0, |lead| lead.0)
}

pub fn leading_frames(first: &Levels, second: &Levels) -> Vec<usize> {
    let furthest = leads(&first.overall, &second.overall, &second.open, 2 * LEAST_FRAMES);
    furthest.into_iter().map(|lead| lead.1).collect()
}

/// The swing in each band, averaged over those in which both have sound.
pub fn swing_db(first: &Levels, second: &Levels) -> f32 {
    let (mut sum, mut weights) = (0.0, f32::MIN_POSITIVE);
    for (a, b) in first.bands.iter().zip(&second.bands).map(|(a, b)| (&a.contour, &b.contour)) {
        let weight = 10f32.powf((a.loud_db + b.loud_db) / 40.0);
        sum += weight * (lead_db(a, b, &second.open) + lead_db(b, a, &first.open));
        weights += weight;
    }
    sum / weights
}

/// The swing of all the bands together.
pub fn overall_swing_db(first: &Levels, second: &Levels) -> f32 {
    let (a, b) = (&first.overall, &second.overall);
    lead_db(a, b, &second.open) + lead_db(b, a, &first.open)
}

/// The first's level over the second's in the middle of their swing. A sound that is as far from
/// one microphone as from the other has about this ratio, since a path is as loud either way.
pub fn balance_db(first: &Levels, second: &Levels) -> f32 {
    let [over, leak] = [leading_frames(first, second), leading_frames(second, first)]
        .map(|frames| ratio_db(first, second, &frames, 0));
    ((over + leak) / 2.0).min(leak + MOST_OVER_LEAK_DB)
}

/// The same, where the second's sound comes late, and so always leads at first.
pub fn late_balance_db(first: &Levels, second: &Levels, lag_frames: usize) -> f32 {
    let mut frames = second.loudest_frames();
    frames.retain(|frame| frame + lag_frames < first.open.len());
    ratio_db(first, second, &frames, lag_frames) + MOST_OVER_LEAK_DB / 2.0
}

/// The level of the first, so many frames later, over the second's in some frames.
fn ratio_db(first: &Levels, second: &Levels, frames: &[usize], lag_frames: usize) -> f32 {
    let power = |levels: &Levels, lag: usize| -> f32 {
        let bands = levels.bands.iter().zip(first.bands.iter().zip(&second.bands));
        let powers = bands.flat_map(|(band, (one, two))| {
            let evenness = (one.evenness_db + two.evenness_db) / 2.0;
            frames.iter().map(move |&t| 10f32.powf((band.contour.now[t + lag] + evenness) / 10.0))
        });
        powers.sum::<f32>() + 1e-20
    };
    (10.0 * (power(first, lag_frames) / power(second, 0)).log10()).clamp(-50.0, 50.0)
}

/// A band of a frame in which a track's sound is fresh and loud.
struct Point {
    band: usize,
    frame: usize,
    weight: f32,
}

/// Where a track's sound mostly is.
pub struct LoudPoints(Vec<Point>);

impl LoudPoints {
    pub fn of(levels: &Levels) -> Self {
        let mut points = Vec::new();
        let loudest = levels.bands.iter().map(|b| b.contour.loud_db + b.evenness_db);
        let least = loudest.fold(f32::MIN, f32::max) - 25.0;
        for (band, own) in levels.bands.iter().enumerate() {
            let Contour { now, lingering, loud_frames, .. } = &own.contour;
            let fresh = loud_frames.iter().filter(|&&t| now[t] > lingering[t] - 3.0);
            for &frame in fresh.filter(|&&t| now[t] + own.evenness_db > least) {
                let weight = 10f32.powf((now[frame] + own.evenness_db) / 10.0);
                points.push(Point { band, frame, weight });
            }
        }
        Self(points)
    }

    /// For each band, the usual level of `other` over that of `own`, whose points these are.
    pub fn leak_db(&self, own: &Levels, other: &Levels) -> Vec<f32> {
        let octave = |band: usize| ((own.bands[band].hz / 50.0).log2() as usize).min(OCTAVES - 1);
        let mut octaves = vec![Vec::new(); OCTAVES];
        for point in self.0.iter().filter(|point| other.open[point.frame]) {
            octaves[octave(point.band)].push((point.ratio_db(other, own), point.weight));
        }
        let overall = weighted_quantile(&mut octaves.concat(), 0.5).unwrap_or(f32::NEG_INFINITY);
        // In an octave that its own source does not reach, a track's loud points are bleed.
        let bounded = |points: &mut Vec<_>| {
            weighted_quantile(points, 0.5).unwrap_or(overall).min(overall + COLOUR_DB)
        };
        let octaves: Vec<f32> = octaves.iter_mut().map(bounded).collect();
        (0..own.bands.len()).map(|band| octaves[octave(band)]).collect()
    }

    /// The usual level of `own`, whose points these are, over that of `other`.
    pub fn usual_lead_db(&self, own: &Levels, other: &Levels) -> f32 {
        let mut leads =
            Vec::from_iter(self.0.iter().map(|point| (point.ratio_db(own, other), point.weight)));
        weighted_quantile(&mut leads, 0.5).unwrap_or(0.0)
    }

    /// For each point, whether `own` holds no more there than `other` leaks into it.
    pub fn explained(&self, own: &Levels, other: &Levels, leak_db: &[f32]) -> Vec<bool> {
        let explained =
            |point: &Point| point.ratio_db(own, other) < leak_db[point.band] + EXPLAINED_DB;
        self.0.iter().map(explained).collect()
    }

    /// The share of the sound that is in the points with these numbers.
    pub fn share(&self, chosen: impl Fn(usize) -> bool) -> f32 {
        let weights = || self.0.iter().map(|point| point.weight);
        let part: f32 = weights().enumerate().filter(|point| chosen(point.0)).map(|p| p.1).sum();
        part / (weights().sum::<f32>() + f32::MIN_POSITIVE)
    }
}

impl Point {
    fn ratio_db(&self, first: &Levels, second: &Levels) -> f32 {
        let level = |levels: &Levels| levels.bands[self.band].contour.lingering[self.frame];
        level(first) - level(second)
    }
}
