use unbraid_dsp::live::{Control, Engine, Latency, Listen, Pace, Settings};
use unbraid_synth::{Channels, Scene};

use super::RATE;

pub const LATENCIES: [Latency; 2] = [Latency::Full, Latency::Low];

/// An engine in a host.
pub struct Player {
    pub control: Control,
    pub engine: Engine,
    pub settings: Settings,
    pub pace: Pace,
    /// The sizes that its blocks cycle through.
    pub blocks: Vec<usize>,
}

impl Player {
    /// It plays source 1.
    pub fn new(sample_rate: u32, latency: Latency) -> Self {
        let control = Control::default();
        let engine = Engine::new(sample_rate, &control).unwrap();
        let settings = Settings { listen: Listen::Source(0), latency, ..Settings::default() };
        Self { control, engine, settings, pace: Pace::Offline, blocks: vec![500] }
    }

    pub fn taught(scene: &Scene, latency: Latency) -> Self {
        let mut player = Self::new(scene.sample_rate, latency);
        player.play(&scene.mix());
        player
    }

    /// A new instance with this one's model and settings.
    pub fn reopened(&self, sample_rate: u32) -> Self {
        let player =
            Self { settings: self.settings, ..Self::new(sample_rate, self.settings.latency) };
        player.control.restore(self.control.model().unwrap().as_ref().clone()).unwrap();
        player
    }

    /// The output, latency and all.
    pub fn play(&mut self, input: &Channels) -> Channels {
        let [mut left, mut right] = [input[0].clone(), input[1].clone()];
        let (mut start, mut blocks) = (0, self.blocks.iter().cycle());
        while start < left.len() {
            let end = left.len().min(start + blocks.next().unwrap());
            let block = &mut [&mut left[start..end], &mut right[start..end]];
            self.engine.process(block, &self.settings, self.pace);
            start = end;
        }
        vec![left, right]
    }

    /// After a seek, and with the latency taken out.
    pub fn bounce(&mut self, input: &Channels) -> Channels {
        let latency = self.engine.latency_samples(self.settings.latency);
        self.engine.reset();
        let padded = input.iter().map(|x| [&x[..], &vec![0.0; latency]].concat()).collect();
        self.play(&padded).iter().map(|x| x[latency..].to_vec()).collect()
    }

    pub fn gain_db(&mut self, scene: &Scene) -> f32 {
        scene.gain_db(0, &self.bounce(&scene.mix()), 0.0)
    }
}

pub fn part(audio: &Channels, from_seconds: f32, to_seconds: f32) -> Channels {
    let [from, to] = [from_seconds, to_seconds].map(|seconds| (seconds * RATE as f32) as usize);
    audio.iter().map(|x| x[from..to].to_vec()).collect()
}

pub fn excerpt(scene: &Scene, from_seconds: f32, to_seconds: f32) -> Scene {
    let images = scene.images.iter().map(|image| part(image, from_seconds, to_seconds));
    Scene { sample_rate: RATE, images: images.collect() }
}
