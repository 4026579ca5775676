//! What the live engine promises, with every method.

#[allow(dead_code, reason = "each test binary uses a part of this module")]
mod common;

use common::*;
use unbraid_dsp::live::{self, Engine, Listen, Pace, Settings};
use unbraid_dsp::{METHODS, Options};
use unbraid_synth::{Channels, Scene, difference_db};

/// The output, latency and all, in blocks whose sizes cycle through `blocks`.
fn play(engine: &mut Engine, input: &Channels, settings: &Settings, blocks: &[usize]) -> Channels {
    let [mut left, mut right] = [input[0].clone(), input[1].clone()];
    let (mut start, mut blocks) = (0, blocks.iter().cycle());
    while start < left.len() {
        let end = left.len().min(start + blocks.next().unwrap());
        engine.process(
            &mut [&mut left[start..end], &mut right[start..end]],
            settings,
            Pace::Offline,
        );
        start = end;
    }
    vec![left, right]
}

fn listening(listen: Listen) -> Settings {
    Settings { listen, ..Settings::default() }
}

#[test]
fn every_method_separates_two_talkers_in_order() {
    let scene = Scene::talkers(2, RATE, 25.0, 1);
    for &method in METHODS {
        let stems =
            live::separate(&audio(&scene.mix()), &with_method(method), &mut ()).unwrap().stems;
        assert_safe(&scene.mix(), &stems, method.name);
        let gain = worst_gain_db(&scene, &stems, 12.0);
        assert!(gain > 9.0, "{}: {gain} dB", method.name);
    }
}

#[test]
fn bad_input_gives_safe_stems_and_learning_goes_on() {
    let scene = Scene::talkers(2, RATE, 25.0, 1);
    for (case, input) in bad_inputs() {
        for &method in METHODS {
            let (case, options) = (format!("{case}, {}", method.name), with_method(method));
            assert_safe(
                &input,
                &live::separate(&audio(&input), &options, &mut ()).unwrap().stems,
                &case,
            );
            let both = input.iter().zip(scene.mix()).map(|(bad, good)| [&bad[..], &good].concat());
            let mut stems =
                live::separate(&audio(&both.collect()), &options, &mut ()).unwrap().stems;
            stems
                .iter_mut()
                .flat_map(|stem| &mut stem.channels)
                .for_each(|x| drop(x.drain(..input[0].len())));
            let gain = worst_gain_db(&scene, &stems, 15.0);
            assert!(gain > 6.0, "after {case}: {gain} dB");
        }
    }
}

#[test]
fn impulse_arrives_at_reported_latency() {
    for rate in [16_000, 22_050, 44_100, 48_000, 88_200, 96_000, 176_400, 192_000] {
        for listen in [Listen::All, Listen::DeBleed, Listen::Source(0)] {
            let mut engine = Engine::new(rate).unwrap();
            let latency = engine.latency_samples();
            assert!(latency as f32 <= 0.15 * rate as f32);
            let [input, expected] = [100, 100 + latency].map(|at| {
                let mut channels = vec![vec![0.0; rate as usize / 4]; 2];
                channels[0][at] = 1.0;
                channels
            });
            let output = play(&mut engine, &input, &listening(listen), &[333]);
            assert!(difference_db(&expected, &output) < -100.0, "{rate} Hz, {listen:?}");
        }
    }
}

#[test]
fn block_size_does_not_change_output() {
    let mix = Scene::talkers(2, RATE, 8.0, 2).mix();
    for &method in METHODS {
        let settings = Settings { options: with_method(method), ..listening(Listen::Source(1)) };
        let render =
            |blocks: &[usize]| play(&mut Engine::new(RATE).unwrap(), &mix, &settings, blocks);
        let first = render(&[512]);
        assert!(
            [&[1][..], &[30_000], &[0, 7, 8192, 63]].iter().all(|blocks| render(blocks) == first)
        );
    }
}

#[test]
fn reset_keeps_what_was_learned_and_drops_the_audio_in_flight() {
    let (scene, settings) = (Scene::talkers(2, RATE, 20.0, 1), listening(Listen::Source(0)));
    let mut engine = Engine::new(RATE).unwrap();
    play(&mut engine, &scene.mix(), &settings, &[500]);
    engine.reset();
    let silence = vec![vec![0.0; 9000]; 2];
    assert!(play(&mut engine, &silence, &settings, &[500]) == silence);

    let mut start = Scene { images: scene.images.clone(), ..scene };
    start.images.iter_mut().flatten().for_each(|x| x.truncate(4 * RATE as usize));
    let latency = engine.latency_samples();
    let input = scene.mix().iter().map(|x| x[..4 * RATE as usize + latency].to_vec()).collect();
    let stem = play(&mut engine, &input, &settings, &[500])
        .iter()
        .map(|x| x[latency..].to_vec())
        .collect();
    assert!(start.gain_db(0, &stem, 0.0) > 9.0);
}

#[test]
fn every_window_runs_and_may_change_while_playing() {
    let mix = Scene::talkers(2, RATE, 6.0, 2).mix();
    let mut engine = Engine::new(RATE).unwrap();
    for window_ms in [64.0, 2048.0, 4.0, 8192.0, 512.0] {
        let options = Options { window_ms: Some(window_ms), ..Options::default() };
        let output =
            play(&mut engine, &mix, &Settings { options, ..listening(Listen::DeBleed) }, &[256]);
        assert!((0.1..2.0).contains(&unbraid_synth::peak(&output)), "{window_ms} ms");
    }
}
