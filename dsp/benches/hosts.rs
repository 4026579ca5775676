//! What learning costs a host: `cargo bench --bench hosts`.

use std::thread::sleep;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use unbraid_dsp::live::{Control, Engine, Pace, Settings};
use unbraid_dsp::{Method, Options, Sources};
use unbraid_synth::{Channels, Scene, talker};

const RATE: u32 = 48_000;
const BLOCK: usize = 256;
const SECONDS: usize = 40;

fn play(engine: &mut Engine, mix: &Channels, block: usize, settings: &Settings, pace: Pace) {
    let mut audio: Channels = mix.iter().map(|x| x[block * BLOCK..][..BLOCK].to_vec()).collect();
    engine.process(&mut audio.iter_mut().map(|x| &mut x[..]).collect::<Vec<_>>(), settings, pace);
}

fn learner_is_busy() -> bool {
    let clock = ProcessTime::now();
    sleep(Duration::from_millis(30));
    clock.elapsed() > Duration::from_millis(20)
}

/// The longest that dropping an engine takes, at moments spread over its longest fits.
fn slowest_removal(mix: &Channels, options: Options) -> Duration {
    const TURNS: u64 = 8;
    let removal = |turn: u64| {
        let mut engine = Engine::new(RATE, mix.len(), &Control::default()).unwrap();
        // One quick iteration a fit gets it to a full memory; the change then asks for a whole fit.
        let quick = Options {
            method: Method::AUXIVA,
            iterations: Some(1),
            window_ms: Some(64.0),
            ..options
        };
        let blocks = (SECONDS - 3) * RATE as usize / BLOCK;
        (0..blocks).for_each(|block| {
            play(
                &mut engine,
                mix,
                block,
                &Settings { options: quick, ..Settings::default() },
                Pace::Offline,
            )
        });
        while learner_is_busy() {}
        for block in blocks..blocks + RATE as usize / BLOCK * 11 / 20 {
            play(
                &mut engine,
                mix,
                block,
                &Settings { options, ..Settings::default() },
                Pace::RealTime,
            );
        }
        sleep(Duration::from_millis(turn * turn * 11 * mix.len() as u64));
        let started = Instant::now();
        drop(engine);
        started.elapsed()
    };
    (0..TURNS).map(removal).max().unwrap_or_default()
}

/// Sixteen instances on one thread, in real time: the share of its blocks that are late.
fn late_with_sixteen(mix: &Channels, hold: bool) -> f32 {
    let mut engines: Vec<_> =
        (0..16).map(|_| Engine::new(RATE, 2, &Control::default()).unwrap()).collect();
    let (blocks, settings) = (20 * RATE as usize / BLOCK, Settings { hold, ..Settings::default() });
    let (period, started) = (Duration::from_secs(BLOCK as u64) / RATE, Instant::now());
    let is_late = |&block: &usize| {
        let due = started + period * block as u32;
        sleep(due.saturating_duration_since(Instant::now()));
        engines.iter_mut().for_each(|engine| play(engine, mix, block, &settings, Pace::RealTime));
        due.elapsed() > period
    };
    (0..blocks).filter(is_late).count() as f32 / blocks as f32
}

fn main() {
    let voices = [110.0, 190.0, 150.0].map(|hz| talker(RATE, SECONDS as f32, hz, hz as u64));
    let distant = |count: usize| {
        Scene::room(&voices[..count], 2, RATE, 1, |n, mic| {
            (1.0, 5.0 + 0.2 * n as f32 * (mic as f32 - 0.5) - 0.1 * mic as f32)
        })
    };
    let (close, auto) =
        (|count| Scene::talkers(count, RATE, SECONDS as f32, 1).mix(), Options::default());
    println!("Removal in the middle of a fit, the slowest");
    for (case, mix, options) in [
        ("close pair", close(2), auto),
        ("distant pair", distant(2).mix(), auto),
        ("ILRMA", close(2), Options { method: Method::ILRMA, ..auto }),
        ("three sources", distant(3).mix(), Options { sources: Sources::Count(3), ..auto }),
        ("four channels", close(4), auto),
    ] {
        println!("  {case:14}{:6.0} ms", 1e3 * slowest_removal(&mix, options).as_secs_f32());
    }
    let [held, learning] = [true, false].map(|hold| 100.0 * late_with_sixteen(&close(2), hold));
    println!(
        "Late blocks of {BLOCK} with 16 instances: {held:.2} % held, {learning:.2} % learning"
    );
}
