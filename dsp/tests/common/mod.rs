//! Inputs and checks that the file and the live tests share.

#![allow(dead_code, reason = "each test binary uses a part of this module")]

pub mod cleaning;
pub mod live;

use std::f32::consts::TAU;

use unbraid_dsp::{Audio, METHODS, Method, Mixing, Observer, Options, Sources};
use unbraid_synth::{Channels, Scene, difference_db, drums, instrument, peak, sum, talker};

pub const RATE: u32 = 16_000;

pub fn audio(channels: &Channels) -> Audio {
    Audio { sample_rate: RATE, channels: channels.clone() }
}

pub fn with_method(method: Method) -> Options {
    Options { method, ..Options::default() }
}

/// The methods of the catalogue that learn filters. The others have contracts of their own.
pub fn spatial() -> impl Iterator<Item = Method> {
    METHODS.iter().copied().filter(|method| matches!(method.mixing, Mixing::Room | Mixing::Pans))
}

/// Each method that goes by the channels, with every combination of the options that it takes.
pub fn variants() -> Vec<Options> {
    let methods = METHODS.iter().filter(|method| method.mixing != Mixing::OneMicrophone);
    methods.flat_map(|method| method.variants()).map(with_method).collect()
}

/// The same talkers under each kind of mixing. Source n is loudest in channel n.
pub struct Talkers {
    room: Scene,
    pans: Scene,
    /// Not talkers, which one microphone cannot tell apart, but drums and a melody.
    sounds: Scene,
}

impl Talkers {
    pub fn new(count: usize, seconds: f32, seed: u64) -> Self {
        let room = Scene::talkers(count, RATE, seconds, seed);
        let pan = |(n, image): (usize, &Channels)| {
            let gain = |mic: usize| {
                if mic == n {
                    1.0
                } else {
                    (if mic > n { 0.6 } else { 0.1 }) / (mic.abs_diff(n) as f32).sqrt()
                }
            };
            (0..count).map(|mic| image[n].iter().map(|x| x * gain(mic)).collect()).collect()
        };
        let images = room.images.iter().enumerate().map(pan).collect();
        let sounds = [drums(RATE, seconds), instrument(RATE, seconds, 220.0, seed)];
        let sounds = Scene { sample_rate: RATE, images: sounds.map(|x| vec![x; count]).into() };
        Self { room, pans: Scene { sample_rate: RATE, images }, sounds }
    }

    /// Mixed as the method assumes.
    pub fn suiting(&self, method: Method) -> &Scene {
        match method.mixing {
            Mixing::Pans | Mixing::MovingPans => &self.pans,
            Mixing::Room => &self.room,
            Mixing::OneMicrophone => &self.sounds,
        }
    }
}

/// Stereo input that breaks textbook implementations.
pub fn bad_inputs() -> Vec<(&'static str, Channels)> {
    bad_inputs_for(Method::AUTO)
}

/// The same, with the talkers in them mixed as a method assumes.
pub fn bad_inputs_for(method: Method) -> Vec<(&'static str, Channels)> {
    let mix = Talkers::new(2, 4.0, 3).suiting(method).mix();
    let (left, length) = (mix[0].clone(), mix[0].len());
    let scaled = |signal: &[f32], gain: f32| signal.iter().map(|x| x * gain).collect::<Vec<_>>();
    let level =
        |db: f32| mix.iter().map(|x| scaled(x, 10f32.powf(db / 20.0) / peak(&mix))).collect();
    let tone = |phase: f32| {
        (0..length).map(|i| (TAU * (i % 400) as f32 * 11.0 / 400.0 + phase).sin()).collect()
    };
    let mut damaged = mix.clone();
    for (i, value) in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].into_iter().enumerate() {
        damaged[i % 2][9000 * (i + 1)..][..50].fill(value);
    }
    let mut click = vec![vec![0.0; length]; 2];
    (click[0][20_000], click[1][20_003]) = (1.0, -0.5);
    vec![
        ("silence", vec![vec![0.0; length]; 2]),
        ("dead right", vec![left.clone(), vec![0.0; length]]),
        ("dead left", vec![vec![0.0; length], left.clone()]),
        ("L = R", vec![left.clone(), left.clone()]),
        ("L = -R", vec![left.clone(), scaled(&left, -1.0)]),
        ("tone", vec![tone(0.0), tone(0.3)]),
        ("DC", vec![vec![0.5; length], vec![-0.2; length]]),
        ("click", click),
        ("not finite", damaged),
        ("short", mix.iter().map(|x| x[30_000..30_100].to_vec()).collect()),
        ("one sample", vec![vec![0.3], vec![0.1]]),
        ("empty", vec![Vec::new(); 2]),
        ("-100 dBFS", level(-100.0)),
        ("+20 dBFS", level(20.0)),
    ]
}

/// The stems are finite, sum to the input, and peak under 12 dB above it.
#[track_caller]
pub fn assert_safe(input: &Channels, stems: &[Audio], case: &str) {
    let finite = |x: &Vec<f32>| x.iter().map(|&x| if x.is_finite() { x } else { 0.0 }).collect();
    let input: Channels = input.iter().map(finite).collect();
    let error = difference_db(&input, &sum(stems.iter().map(|stem| &stem.channels)));
    assert!(error < -100.0, "{case}: the stems less the input are at {error} dB");
    for stem in stems {
        assert!(
            peak(&stem.channels) <= 3.98 * peak(&input),
            "{case}: peak {}",
            peak(&stem.channels)
        );
    }
}

/// The least of the sources' gains, with stem n as source n.
pub fn worst_gain_db(scene: &Scene, stems: &[Audio], start_seconds: f32) -> f32 {
    let gain = |(n, stem): (usize, &Audio)| scene.gain_db(n, &stem.channels, start_seconds);
    stems.iter().enumerate().map(gain).fold(f32::INFINITY, f32::min)
}

pub struct WithCost;

impl Observer for WithCost {
    fn wants_cost(&self) -> bool {
        true
    }
}

pub fn with_sources(count: usize, options: Options) -> Options {
    Options { sources: Sources::Count(count), ..options }
}

/// Talkers of different pitches.
pub fn voices(count: usize, seconds: f32) -> Vec<Vec<f32>> {
    let voice = |n| talker(RATE, seconds, [110.0, 190.0, 145.0, 240.0][n], n as u64 + 1);
    (0..count).map(voice).collect()
}

/// A dry stereo mix. 0° is left, and 90° is right.
pub fn panned(sources: &[Vec<f32>], degrees: &[f32]) -> Scene {
    Scene::moving(sources, RATE, |n, _| degrees[n])
}

/// Sources from left to right before a row of microphones.
pub fn crowd(sources: &[Vec<f32>], microphones: usize) -> Scene {
    Scene::room(sources, microphones, RATE, 4, |n, mic| {
        let leftness = (sources.len() - 1) as f32 / 2.0 - n as f32;
        (1.0, 5.0 + 0.25 * leftness * mic as f32)
    })
}

/// As [`worst_gain_db`], over all microphones, for sources that have none of their own.
pub fn worst_image_gain_db(scene: &Scene, stems: &[Audio], start_seconds: f32) -> f32 {
    assert_eq!(stems.len(), scene.images.len());
    let start = (start_seconds * scene.sample_rate as f32) as usize;
    let end = |audio: &Channels| audio.iter().map(|x| x[start..].to_vec()).collect::<Channels>();
    let mix = end(&scene.mix());
    let gain = |(image, stem): (&Channels, &Audio)| {
        difference_db(&end(image), &mix) - difference_db(&end(image), &end(&stem.channels))
    };
    scene.images.iter().zip(stems).map(gain).fold(f32::INFINITY, f32::min)
}

/// Multichannel NMF starts near the answer, so tests that run it often can stop it early.
pub fn quick(options: Options) -> Options {
    let bases = options.method.options.contains(&"bases").then_some(4);
    let crowded = options.sources != Sources::PerMicrophone;
    match options.method.is_full_rank() && (bases.is_some() || crowded) {
        true => Options { bases, iterations: Some(if crowded { 8 } else { 2 }), ..options },
        false if options.method == Method::GSNMF => Options { iterations: Some(50), ..options },
        false => options,
    }
}

/// Whether it is one of the methods that differ from AuxIVA only in their model and their update.
pub fn is_classic(method: Method) -> bool {
    [Method::ICA, Method::FDICA, Method::IVA, Method::FASTIVA].iter().any(|m| m.name == method.name)
}

/// Close microphones start those near the answer too.
pub fn hasty(options: Options) -> Options {
    let iterations = is_classic(options.method).then_some(20);
    quick(Options { iterations, ..options })
}
