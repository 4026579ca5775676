//! A file's levels over time, in as many points whatever its length.

use unbraid_dsp::long::Format;

pub const FLOOR_DB: f64 = -90.0;
const POINTS: u64 = 1200;
const FRAME_SECONDS: f64 = 0.05;

/// For each channel.
pub struct Levels {
    pub before: Vec<Meter>,
    pub after: Vec<Meter>,
}

impl Levels {
    pub fn new(format: Format) -> Self {
        let frame = (FRAME_SECONDS * f64::from(format.sample_rate)) as u64;
        let frame = frame.min(format.samples.div_ceil(POINTS / 10)).max(1);
        let meter = Meter {
            frame: frame as usize,
            frames_per_point: format.samples.div_ceil(frame * POINTS) as usize,
            sample_rate: format.sample_rate,
            ..Meter::default()
        };
        let meters = vec![meter; format.channels];
        Self { before: meters.clone(), after: meters }
    }
}

/// Averages short frames in decibels, so that a point of many seconds still shows the quiet ones.
#[derive(Clone, Default)]
pub struct Meter {
    frame: usize,
    frames_per_point: usize,
    sample_rate: u32,
    /// Of the frame that is being heard.
    energy: f64,
    heard: usize,
    /// For each point, the sum of its frames' levels and their number.
    sums: Vec<(f64, usize)>,
}

impl Meter {
    pub fn hear(&mut self, mut samples: &[f64]) {
        while !samples.is_empty() {
            let (now, later) = samples.split_at(samples.len().min(self.frame - self.heard));
            self.energy += now.iter().map(|x| x * x).sum::<f64>();
            (self.heard, samples) = (self.heard + now.len(), later);
            if self.heard == self.frame {
                let level = (10.0 * (self.energy / self.frame as f64).log10()).max(FLOOR_DB);
                let open = self.sums.pop_if(|point| point.1 < self.frames_per_point);
                let (sum, frames) = open.unwrap_or_default();
                self.sums.push((sum + level, frames + 1));
                (self.energy, self.heard) = (0.0, 0);
            }
        }
    }

    /// Seconds into the file, and dB against full scale.
    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        let step = (self.frame * self.frames_per_point) as f64 / f64::from(self.sample_rate);
        let point = move |(i, &(sum, frames)): (usize, &(f64, usize))| {
            ((i as f64 + 0.5) * step, sum / frames as f64)
        };
        self.sums.iter().enumerate().map(point)
    }
}
