//! The built `Unbraid.clap` on tracks as people lay them out.

use unbraid_dsp::{Audio, Options, live};
use unbraid_synth::{Channels, Scene, difference_db, peak, sum};
use unbraid_tests::Host;

const RATE: u32 = 16_000;

fn host(layout: &str, settings: &[(&str, &str)]) -> Host {
    let mut host = Host::with(settings).unwrap();
    host.choose_layout(layout).unwrap();
    host
}

fn bounce(host: &mut Host, inputs: &[Channels], outputs: usize) -> Vec<Channels> {
    host.bounce_buses(inputs, outputs, RATE, 333).unwrap().0
}

/// The stems of `unbraid separate --live`.
fn live_stems(mix: &Channels) -> Vec<Channels> {
    let mix = Audio { sample_rate: RATE, channels: mix.clone() };
    let separation = live::separate(&mix, &Options::default(), live::Latency::Full, &mut ());
    separation.unwrap().stems.into_iter().map(|stem| stem.channels).collect()
}

#[test]
fn a_track_with_a_sidechain_is_cleaned_with_no_parameter_touched() {
    let scene = Scene::talkers(2, RATE, 16.0, 1);
    let (mix, stems) = (scene.mix(), live_stems(&scene.mix()));
    assert!(scene.gain_db(0, &stems[0], 10.0) > 12.0);
    for (layout, width) in [("Mono", 1), ("Stereo", 2), ("Four channels", 4)] {
        let inputs = [0, 1].map(|mic| vec![mix[mic].clone(); width]);
        let (mut first, mut reopened) = (host(layout, &[]), host(layout, &[]));
        let output = bounce(&mut first, &inputs, 1).remove(0);
        let difference = difference_db(&vec![stems[0][0].clone(); width], &output);
        assert!(difference < if width < 4 { -100.0 } else { -60.0 }, "{layout}: {difference} dB");
        reopened.restore(&first.save().unwrap()).unwrap();
        assert!(scene.gain_db(0, &bounce(&mut reopened, &inputs, 1)[0], 0.0) > 15.0, "{layout}");
    }
}

#[test]
fn a_track_on_one_side_is_cleaned_and_the_other_side_stays_silent() {
    let scene = Scene::talkers(2, RATE, 16.0, 1);
    let (mix, silence) = (scene.mix(), vec![0.0; scene.mix()[0].len()]);
    let inputs = [vec![mix[0].clone(), silence.clone()], vec![silence.clone(), mix[1].clone()]];
    let output = bounce(&mut host("Stereo", &[]), &inputs, 1).remove(0);
    assert!(scene.gain_db(0, &output, 10.0) > 12.0 && output[1] == silence);
}

#[test]
fn a_sidechain_with_nothing_of_its_own_passes_the_track_through() {
    let mix = Scene::talkers(2, RATE, 12.0, 2).mix();
    for (layout, width) in [("Mono", 1), ("Stereo", 2)] {
        let (track, silent) = (mix[..width].to_vec(), vec![vec![0.0; mix[0].len()]; width]);
        let mut taught = host(layout, &[]);
        bounce(&mut taught, &[vec![mix[0].clone(); width], vec![mix[1].clone(); width]], 1);
        let forced = host(layout, &[("Mics", "Track + Sidechain")]);
        for (case, mut host) in [host(layout, &[]), forced, taught].into_iter().enumerate() {
            for inputs in [vec![track.clone()], vec![track.clone(), silent.clone()]] {
                assert!(bounce(&mut host, &inputs, 1)[0] == track, "{layout}, case {case}");
            }
        }
        assert!(bounce(&mut host(layout, &[]), &[track.clone(), track.clone()], 1)[0] == track);
    }
}

#[test]
fn a_sidechain_that_starts_late_takes_over_without_a_dip() {
    let (scene, late) = (Scene::talkers(2, RATE, 24.0, 1), 3 * RATE as usize);
    let mut inputs = [0, 1].map(|mic| vec![scene.mix()[mic].clone(); 2]);
    inputs[1].iter_mut().for_each(|channel| channel[..late].fill(0.0));
    let output = bounce(&mut host("Stereo", &[]), &inputs, 1).remove(0);
    let start =
        |audio: &Channels| audio.iter().map(|x| x[..late + RATE as usize].to_vec()).collect();
    assert!(difference_db(&start(&inputs[0]), &start(&output)) < -100.0);
    assert!(scene.gain_db(0, &output, 15.0) > 12.0);
}

#[test]
fn mics_on_channels_ignores_the_sidechain() {
    let (mix, other) =
        (Scene::talkers(2, RATE, 10.0, 1).mix(), Scene::talkers(2, RATE, 10.0, 2).mix());
    let mut host = host("Stereo", &[("Mics", "Channels"), ("Source", "2")]);
    assert!(difference_db(&live_stems(&mix)[1], &bounce(&mut host, &[mix, other], 1)[0]) < -100.0);
}

#[test]
fn four_channels_take_three_or_four_microphones() {
    for (talkers, channels) in [(4, [0, 1, 2, 3]), (3, [0, 2, 3, 1])] {
        let scene = Scene::talkers(talkers, RATE, 24.0, 1);
        let mut track = vec![vec![0.0; scene.mix()[0].len()]; 4];
        scene.mix().into_iter().zip(channels).for_each(|(mic, channel)| track[channel] = mic);
        let (mut first, mut reopened) =
            (host("Four channels", &[("Source", "De-bleed")]), host("Four channels", &[]));
        let learning = bounce(&mut first, &[track.clone()], 1).remove(0);
        reopened.restore(&first.save().unwrap()).unwrap();
        reopened.set("Hold", "On").unwrap();
        let held = bounce(&mut reopened, &[track], 1).remove(0);
        for (output, from_seconds) in [(learning, 15.0), (held, 0.0)] {
            let mics = channels.map(|channel| output[channel].clone()).to_vec();
            for n in 0..talkers {
                let gain = scene.gain_db(n, &mics, from_seconds);
                assert!(gain > 10.0, "talker {n} of {talkers}: {gain} dB");
            }
            assert!(talkers == 4 || peak(&mics[3..].to_vec()) == 0.0);
        }
    }
}

#[test]
fn stem_buses_carry_the_sources_however_many_are_connected() {
    let mix = Scene::talkers(2, RATE, 10.0, 3).mix();
    let (stems, inputs) = (live_stems(&mix), [mix.clone()]);
    for connected in [2, 5] {
        let outputs = bounce(&mut host("Stereo", &[("Stem Buses", "On")]), &inputs, connected);
        assert!(outputs[1..].iter().zip(&stems).all(|(bus, stem)| bus == stem));
        assert!(connected < 5 || difference_db(&mix, &sum(&outputs)) < -120.0);
        assert_eq!(peak(&outputs[0]), 0.0);
    }
    for settings in [&[][..], &[("Stem Buses", "On"), ("Bypass", "On")]] {
        let outputs = bounce(&mut host("Stereo", settings), &inputs, 5);
        assert!(outputs[0] == mix && outputs[1..].iter().flatten().flatten().all(|&x| x == 0.0));
    }
    let faded = bounce(&mut host("Stereo", &[("Stem Buses", "On"), ("Mute 1", "On")]), &inputs, 3);
    assert!(peak(&faded[1]) == 0.0 && faded[2] == stems[1]);
}

#[test]
fn with_a_sidechain_the_stem_buses_sum_to_the_track() {
    let scene = Scene::talkers(2, RATE, 16.0, 1);
    let inputs = [0, 1].map(|mic| vec![scene.mix()[mic].clone()]);
    let outputs = bounce(&mut host("Mono", &[("Stem Buses", "On")]), &inputs, 5);
    assert!(difference_db(&inputs[0], &sum(&outputs)) < -120.0);
    assert!(scene.gain_db(0, &outputs[1], 10.0) > 12.0);
}
