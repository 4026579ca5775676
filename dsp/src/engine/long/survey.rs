//! Who is heard when: a first pass over the whole recording, which keeps a few bytes a frame.

use std::ops::Range;

use super::{Error, Progress, SURVEY_SHARES, Timeline, cuts};
use crate::linalg::rows::{argmax, inner};
use crate::stft::window_samples;

const FRAME_MS: f32 = 128.0;
pub const FRAMES_PER_BLOCK: usize = 64;
/// A microphone's own source is as loud as this share of its frames, even if it is seldom heard.
const LOUDEST_SHARE: f32 = 0.005;
/// A microphone leads a frame if it has this many times the power of any other, each against its
/// own source's, and at least this share of its own source's.
const LEAD: f32 = 2.0;
const AUDIBLE: f32 = 1e-2;
/// A sound's decay is as loud in every microphone, so this much of each frame counts in the next.
const LINGERING: f32 = 0.25;

#[derive(Clone, Copy)]
pub struct Frame {
    /// The microphone whose source is heard above the rest.
    pub leader: Option<u8>,
    /// A bit for each microphone: whether it has any sound, and whether any of it is cut to silence.
    pub sounding: u8,
    pub cut: u8,
}

pub struct Survey {
    pub span: Range<i64>,
    pub sample_rate: u32,
    pub frame_samples: usize,
    pub frames: Vec<Frame>,
    /// Each microphone's power while its own source is loud.
    pub loud: Vec<f32>,
}

impl Survey {
    pub fn take(timeline: &Timeline, progress: &mut Progress) -> Result<Self, Error> {
        let (span, sample_rate) = (timeline.span(), timeline.sample_rate());
        let frame_samples = window_samples(sample_rate, FRAME_MS);
        let measure = |block| {
            let frame = |x: &[f32]| {
                (inner(x, x) / x.len() as f32, cuts::find(x, sample_rate).next().is_some())
            };
            let frames = |x: &Vec<f32>| x.chunks(frame_samples).map(frame).collect::<Vec<_>>();
            Ok(timeline.read(block)?.iter().map(frames).collect::<Vec<_>>())
        };
        let mut channels = vec![Vec::new(); timeline.microphones()];
        let length = FRAMES_PER_BLOCK * frame_samples;
        progress.work_through(span.clone(), length, SURVEY_SHARES[0], measure, |block| {
            channels.iter_mut().zip(block).for_each(|(all, new)| all.extend(new));
            Ok(())
        })?;

        let loud = |channel: &Vec<(f32, bool)>| {
            let mut powers: Vec<f32> = channel.iter().map(|frame| frame.0).collect();
            powers.sort_by(|a, b| b.total_cmp(a));
            let sounding = powers.partition_point(|&power| power > 0.0) as f32;
            powers.get((LOUDEST_SHARE * sounding) as usize).map_or(0.0, |power| *power) + 1e-30
        };
        let loud: Vec<f32> = channels.iter().map(loud).collect();
        let frame = |t: usize| {
            let mics = || 0..channels.len();
            let level = |mic: usize| channels[mic][t].0 / loud[mic];
            let best = argmax(mics().map(level));
            let earlier = |mic: usize| channels[mic][t.saturating_sub(1)].0 / loud[mic];
            let rival = |mic| level(mic).max(LINGERING * earlier(mic));
            let leads = mics().all(|mic| mic == best || level(best) > LEAD * rival(mic));
            Frame {
                leader: (leads && level(best) > AUDIBLE).then_some(best as u8),
                sounding: mics().map(|mic| u8::from(level(mic) > 0.0) << mic).sum(),
                cut: mics().map(|mic| u8::from(channels[mic][t].1) << mic).sum(),
            }
        };
        let frames = (0..channels[0].len()).map(frame).collect();
        Ok(Self { span, sample_rate, frame_samples, frames, loud })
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
