//! Who is heard when: a first pass over the whole recording, which keeps a few bytes a frame.

use std::ops::Range;

use super::progress::Progress;
use super::{Error, Timeline, cuts};
use crate::linalg::rows::{argmax, decibels, inner};
use crate::stft::window_samples;

const FRAME_MS: f32 = 128.0;
pub const FRAMES_PER_BLOCK: usize = 64;
/// A microphone's own source is as loud as this share of its frames, even if it is seldom heard.
const LOUDEST_SHARE: f32 = 0.005;
/// A microphone leads a frame if it is the loudest, this far over the others' mean, each against its
/// own source's level, and has at least this share of its own source's.
const LEAD_DB: f32 = 3.0;
const AUDIBLE: f32 = 1e-2;
/// A lead this far is certain. One word of a quiet guest must outweigh a minute of chance leads.
const SURE_DB: f32 = 12.0;
/// A sound's decay is as loud in every microphone, so this much of each frame counts in the next.
const LINGERING: f32 = 0.25;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The microphone whose source is heard above the rest, and how surely, from 0 to 1.
    pub leader: Option<u8>,
    pub certainty: f32,
    /// A bit for each microphone: whether it has any sound, and whether any of it is cut to silence.
    pub sounding: u32,
    pub cut: u32,
}

pub struct Survey {
    pub span: Range<i64>,
    pub sample_rate: u32,
    pub frame_samples: usize,
    pub frames: Vec<Frame>,
    /// The microphones that can lead.
    pub rivals: Vec<usize>,
    /// For each microphone: its power while its own source is loud, and its largest sample.
    pub loud: Vec<f32>,
    pub peaks: Vec<f32>,
    /// Microphones x frames.
    powers: Vec<Vec<f32>>,
}

impl Survey {
    /// With no leaders yet. `share` is how much of the progress it is.
    pub fn take(timeline: &Timeline, progress: &mut Progress, share: f32) -> Result<Self, Error> {
        let (span, sample_rate) = (timeline.span(), timeline.sample_rate());
        let frame_samples = window_samples(sample_rate, FRAME_MS);
        let measure = |block| {
            let frame = |x: &[f32]| {
                // Magnitudes are ordered as their bits, whose maximum compiles to vectors.
                let peak = f32::from_bits(x.iter().fold(0, |most, x| x.abs().to_bits().max(most)));
                (inner(x, x) / x.len() as f32, peak, cuts::find(x, sample_rate).next().is_some())
            };
            let frames = |x: &Vec<f32>| x.chunks(frame_samples).map(frame).collect::<Vec<_>>();
            Ok(timeline.read(block)?.iter().map(frames).collect::<Vec<_>>())
        };
        let (mut powers, mut peaks) =
            (vec![Vec::new(); timeline.microphones()], vec![0.0f32; timeline.microphones()]);
        let mut frames = Vec::new();
        progress.work_through(
            span.clone(),
            FRAMES_PER_BLOCK * frame_samples,
            share,
            measure,
            |block| {
                let first = frames.len();
                frames.resize(first + block[0].len(), Frame::default());
                for (mic, measures) in block.into_iter().enumerate() {
                    for (frame, (power, peak, is_cut)) in frames[first..].iter_mut().zip(measures) {
                        powers[mic].push(power);
                        peaks[mic] = peaks[mic].max(peak);
                        frame.sounding |= u32::from(power > 0.0) << mic;
                        frame.cut |= u32::from(is_cut) << mic;
                    }
                }
                Ok(())
            },
        )?;

        let loud = |powers: &Vec<f32>| {
            let mut powers = powers.clone();
            powers.sort_by(|a, b| b.total_cmp(a));
            let sounding = powers.partition_point(|&power| power > 0.0) as f32;
            powers.get((LOUDEST_SHARE * sounding) as usize).map_or(0.0, |power| *power) + 1e-30
        };
        let loud = powers.iter().map(loud).collect();
        Ok(Self {
            span,
            sample_rate,
            frame_samples,
            frames,
            rivals: Vec::new(),
            loud,
            peaks,
            powers,
        })
    }

    /// Finds which of some microphones leads each frame. A cut one is no rival.
    pub fn find_leaders(&mut self, rivals: &[usize]) {
        self.rivals = rivals.to_vec();
        for (t, frame) in self.frames.iter_mut().enumerate() {
            let level = |mic: usize, t: usize| self.powers[mic][t] / self.loud[mic];
            let open = || rivals.iter().copied().filter(|mic| frame.cut >> mic & 1 == 0);
            let best = open().nth(argmax(open().map(|mic| level(mic, t))));
            let best = best.filter(|&best| level(best, t) > AUDIBLE && open().count() > 1);
            let lead_db = best.map_or(0.0, |best| {
                let rival_db =
                    |mic| decibels(level(mic, t).max(LINGERING * level(mic, t.saturating_sub(1))));
                let others: f32 = open().filter(|&mic| mic != best).map(rival_db).sum();
                decibels(level(best, t)) - others / (open().count() - 1) as f32
            });
            frame.leader = best.filter(|_| lead_db > LEAD_DB).map(|best| best as u8);
            frame.certainty = (lead_db / SURE_DB).min(1.0).powi(4);
        }
    }

    /// The frames that start in some samples.
    pub fn frames_in(&self, range: &Range<i64>) -> &[Frame] {
        let [start, end] = [range.start, range.end].map(|sample| {
            let into = (sample - self.span.start).max(0) as usize;
            into.div_ceil(self.frame_samples).min(self.frames.len())
        });
        &self.frames[start..end.max(start)]
    }

    pub fn samples(&self, seconds: f32) -> i64 {
        (f64::from(seconds) * f64::from(self.sample_rate)) as i64
    }
}
