//! Multitrack takes as people record them, with the right answer for every track.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::{Scene, drums, noise, talker};

/// The room tone, against a loud talker's peaks.
const TONE: f32 = 5e-4;

/// What a track is, and so what must become of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Own(usize),
    Shared,
    Unused,
}

#[derive(Clone)]
pub struct Recorded {
    pub name: &'static str,
    pub part: Part,
    pub heard: Vec<f32>,
    /// Its owner's sound and the room tone. A track with no owner is its own answer.
    pub answer: Vec<f32>,
}

#[derive(Clone)]
pub struct Take {
    pub sample_rate: u32,
    pub tracks: Vec<Recorded>,
}

impl Take {
    /// Two or three talkers who take turns, a microphone each, and some of what else a card holds:
    /// which of it, goes round with the seed. The tracks have any order and any gains.
    pub fn card(sample_rate: u32, seconds: f32, seed: u64) -> Self {
        let (mut rng, count) = (Pcg32::seed_from_u64(seed), 2 + seed as usize % 2);
        let (second, camera) = (count, count + 1);
        let nearness: Vec<f32> = (0..count * count).map(|_| rng.random_range(0.15..0.3)).collect();
        let voices = conversation(count, sample_rate, seconds, seed);
        let scene = Scene::room(&voices, count + 2, sample_rate, seed, |n, mic| match mic {
            _ if mic == camera => (0.2, 6.0 + 0.4 * n as f32),
            _ if mic == second => {
                if n == 0 {
                    (0.7, 1.1)
                } else {
                    (0.2, 3.0)
                }
            }
            _ if mic == n => (1.0, 0.7),
            _ => (nearness[n * count + mic], 2.6 + 0.3 * (n + mic) as f32),
        });
        let microphone = |name, mic, part| Recorded::of(&scene, name, mic, part, seed);
        let mut tracks: Vec<_> =
            (0..count).map(|n| microphone("microphone", n, Part::Own(n))).collect();
        let length = tracks[0].heard.len();
        let mix =
            (0..length).map(|i| tracks.iter().map(|track| 0.4 * track.heard[i]).sum()).collect();
        let hiss = noise(length, seed).iter().map(|x| 1e-4 * x).collect();
        let extras = [
            microphone("second microphone", second, Part::Own(0)),
            microphone("camera", camera, Part::Shared),
            Recorded::whole("mix", Part::Shared, mix),
            Recorded::whole("unused", Part::Unused, hiss),
            Recorded::whole(
                "remote guest",
                Part::Own(count),
                talker(sample_rate, seconds, 205.0, !seed),
            ),
        ];
        let chosen =
            extras.into_iter().zip(0u64..).filter(|(_, i)| !(seed / 2 + i).is_multiple_of(3));
        tracks.extend(chosen.map(|(extra, _)| extra));
        for track in &mut tracks {
            *track = track.mapped(rng.random_range(0.3..1.5), f32::MAX);
        }
        if seed.is_multiple_of(3) {
            let peak = tracks[1].heard.iter().fold(0.0, |peak, x| x.abs().max(peak));
            tracks.push(Recorded { name: "clipped", ..tracks[1].mapped(1.6 / peak, 1.0) });
        }
        tracks.shuffle(&mut rng);
        Self { sample_rate, tracks }
    }

    /// Talkers who take turns, with a microphone each.
    pub fn table(count: usize, sample_rate: u32, seconds: f32, seed: u64) -> Self {
        let path = |n: usize, mic: usize| match n.abs_diff(mic) as f32 {
            0.0 => (1.0, 0.7),
            apart => (0.2 / apart.sqrt(), 2.0 + 0.6 * apart),
        };
        let scene = Scene::room(
            &conversation(count, sample_rate, seconds, seed),
            count,
            sample_rate,
            seed,
            path,
        );
        let track = |n| Recorded::of(&scene, "microphone", n, Part::Own(n), seed);
        Self { sample_rate, tracks: (0..count).map(track).collect() }
    }

    /// A kick, a snare and a hi-hat. No two strokes leak alike, as a drum is no point.
    pub fn kit(sample_rate: u32, seconds: f32, seed: u64) -> Self {
        let (beat, step) = (drums(sample_rate, seconds), sample_rate as usize / 4);
        let played = |variant: u64| {
            let strokes = |piece: usize| {
                let is_struck = |stroke: usize| {
                    [0, 2, 1, 2][stroke % 4] == piece
                        && (stroke / 4 + stroke / 12) as u64 % 3 == variant
                };
                beat.iter().enumerate().map(|(i, x)| x * f32::from(is_struck(i / step))).collect()
            };
            let path =
                |n, mic| if n == mic { (1.0, 0.3) } else { (0.05, 2.0 + 0.4 * variant as f32) };
            Scene::room(&[0, 1, 2].map(strokes), 3, sample_rate, 3 * seed + variant, path).images
        };
        let variants = [0, 1, 2].map(played);
        let images = (0..3).map(|n| crate::sum(variants.iter().map(|images| &images[n]))).collect();
        let scene = Scene { sample_rate, images };
        Self {
            sample_rate,
            tracks: (0..3).map(|n| Recorded::of(&scene, "drum", n, Part::Own(n), seed)).collect(),
        }
    }

    pub fn heard(&self) -> Vec<Vec<f32>> {
        self.tracks.iter().map(|track| track.heard.clone()).collect()
    }
}

impl Recorded {
    fn of(scene: &Scene, name: &'static str, mic: usize, part: Part, seed: u64) -> Self {
        let tone = noise(scene.images[0][mic].len(), 77 * seed + mic as u64);
        let with_tone = |signal: &[f32]| {
            signal.iter().zip(&tone).map(|(x, tone)| x + TONE * tone).collect::<Vec<_>>()
        };
        let heard = with_tone(&scene.mix()[mic]);
        let answer =
            if let Part::Own(n) = part { with_tone(&scene.images[n][mic]) } else { heard.clone() };
        Self { name, part, heard, answer }
    }

    fn whole(name: &'static str, part: Part, heard: Vec<f32>) -> Self {
        Self { name, part, answer: heard.clone(), heard }
    }

    /// At another gain, and clipped at a limit.
    pub fn mapped(&self, gain: f32, limit: f32) -> Self {
        let map = |signal: &[f32]| signal.iter().map(|x| (gain * x).clamp(-limit, limit)).collect();
        Self { heard: map(&self.heard), answer: map(&self.answer), ..*self }
    }
}

/// Turns of 3 s, which overlap by a little.
fn conversation(count: usize, sample_rate: u32, seconds: f32, seed: u64) -> Vec<Vec<f32>> {
    let voice = |n: usize| {
        let mut voice =
            talker(sample_rate, seconds, 110.0 * 1.3f32.powi(n as i32 % 4), 100 * seed + n as u64);
        for (i, sample) in voice.iter_mut().enumerate() {
            let into =
                (i as f32 / sample_rate as f32 - 3.0 * n as f32).rem_euclid(3.0 * count as f32);
            *sample *= (20.0 * into.min(3.5 - into)).clamp(0.0, 1.0);
        }
        voice
    };
    (0..count).map(voice).collect()
}
