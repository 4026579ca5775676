use unbraid_dsp::live::{Buses, Control, Engine, Latency, Listen, Pace, Settings};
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
        Self::with_width(sample_rate, 2, latency)
    }

    pub fn with_width(sample_rate: u32, width: usize, latency: Latency) -> Self {
        let control = Control::default();
        let engine = Engine::new(sample_rate, width, &control).unwrap();
        let settings = Settings { listen: Listen::Source(0), latency, ..Settings::default() };
        Self { control, engine, settings, pace: Pace::Offline, blocks: vec![500] }
    }

    pub fn taught(scene: &Scene, latency: Latency) -> Self {
        let mut player = Self::with_width(scene.sample_rate, scene.images[0].len(), latency);
        player.play(&scene.mix());
        player
    }

    /// A new instance with this one's model and settings.
    pub fn reopened(&self, sample_rate: u32) -> Self {
        let player = Self {
            settings: self.settings,
            ..Self::with_width(sample_rate, self.engine.format().1, self.settings.latency)
        };
        player.control.restore(self.control.model().unwrap().as_ref().clone()).unwrap();
        player
    }

    /// The output, latency and all. Channels past the track's width are its sidechain.
    pub fn play(&mut self, input: &Channels) -> Channels {
        let (mut audio, width) = (input.clone(), self.engine.format().1);
        let (mut start, mut blocks) = (0, self.blocks.iter().cycle());
        while start < input[0].len() {
            let end = input[0].len().min(start + blocks.next().unwrap());
            let mut block: Vec<_> = audio.iter_mut().map(|x| &mut x[start..end]).collect();
            let (track, sidechain) = block.split_at_mut(width);
            let mut buses = Buses { sidechain, ..Buses::default() };
            self.engine.process_with(track, &mut buses, &self.settings, self.pace);
            start = end;
        }
        audio.truncate(width);
        audio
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
