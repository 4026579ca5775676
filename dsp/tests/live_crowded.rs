//! More sources than channels, live.

mod common;

use common::live::*;
use common::*;
use unbraid_dsp::live::{self, BANDS, Latency, Listen, Output, Pace, Settings, Status};
use unbraid_dsp::{METHODS, Method, Options, Sources};
use unbraid_synth::{Channels, Scene, difference_db, peak};

const PANS: [f32; 3] = [15.0, 45.0, 70.0];

fn three() -> Options {
    quick(with_sources(3, Options::default()))
}

/// It plays the centre of three sources.
fn player(sample_rate: u32, latency: Latency) -> Player {
    let mut player = Player::new(sample_rate, latency);
    player.settings = Settings { listen: Listen::Source(1), options: three(), ..player.settings };
    player
}

fn taught(scene: &Scene, latency: Latency) -> Player {
    let mut player = player(RATE, latency);
    player.play(&scene.mix());
    player
}

/// How much cleaner a source is in a bounce than in the mix.
fn gain_db(player: &mut Player, scene: &Scene, source: usize) -> f32 {
    player.settings.listen = Listen::Source(source);
    let truth = &scene.images[source];
    difference_db(truth, &scene.mix()) - difference_db(truth, &player.bounce(&scene.mix()))
}

#[test]
fn every_able_method_separates_three_talkers_from_left_to_right() {
    let voices = voices(3, 14.0);
    for scene in [panned(&voices, &PANS), crowd(&voices, 2)] {
        let able = METHODS.iter().filter(|method| method.is_full_rank());
        let runs = able.map(|&method| (method, Latency::Full, 9.0));
        for (method, latency, least_db) in runs.chain([(Method::AUTO, Latency::Low, 6.0)]) {
            let options = quick(with_sources(3, with_method(method)));
            let stems =
                live::separate(&audio(&scene.mix()), &options, latency, &mut ()).unwrap().stems;
            assert_safe(&scene.mix(), &stems, method.name);
            let gain = worst_image_gain_db(&scene, &stems, 9.0);
            assert!(gain > least_db, "{}, {latency:?}: {gain} dB", method.name);
        }
    }
}

#[test]
fn four_sources_come_out_of_two_channels_and_of_three() {
    let voices = voices(4, 14.0);
    for scene in [panned(&voices, &[0.0, 30.0, 55.0, 90.0]), crowd(&voices, 3)] {
        let options = quick(with_sources(4, Options::default()));
        let stems =
            live::separate(&audio(&scene.mix()), &options, Latency::Full, &mut ()).unwrap().stems;
        let gain = worst_image_gain_db(&scene, &stems, 9.0);
        assert!(gain > 8.0, "{gain} dB");
    }
}

#[test]
fn bad_input_gives_safe_stems_and_learning_goes_on() {
    let scene = panned(&voices(3, 12.0), &PANS);
    for (case, input) in bad_inputs() {
        let stems =
            |mix, latency| live::separate(&audio(mix), &three(), latency, &mut ()).unwrap().stems;
        assert_safe(&input, &stems(&input, Latency::Low), case);
        let both: Channels =
            input.iter().zip(scene.mix()).map(|(bad, good)| [&bad[..], &good].concat()).collect();
        let mut stems = stems(&both, Latency::Full);
        assert_safe(&both, &stems, case);
        stems
            .iter_mut()
            .flat_map(|stem| &mut stem.channels)
            .for_each(|x| drop(x.drain(..input[0].len())));
        let gain = worst_image_gain_db(&scene, &stems, 9.0);
        // That one is another mix, and far louder: it rules the memory until it has left.
        assert!(gain > 6.0 || case == "+20 dBFS", "after {case}: {gain} dB");
    }
}

#[test]
fn a_new_mix_takes_over_once_a_louder_one_has_left_the_memory() {
    let scene = panned(&voices(3, 28.0), &PANS);
    let mut player = player(RATE, Latency::Full);
    player.settings.memory_seconds = Some(5.0);
    player.play(&bad_inputs().into_iter().find(|(case, _)| *case == "+20 dBFS").unwrap().1);
    player.play(&part(&scene.mix(), 0.0, 25.0));
    let gain = gain_db(&mut player, &excerpt(&scene, 25.0, 28.0), 1);
    assert!(gain > 10.0, "{gain} dB");
}

#[test]
fn block_size_does_not_change_output() {
    let mix = panned(&voices(3, 6.0), &PANS).mix();
    for latency in LATENCIES {
        let render = |blocks: &[usize]| {
            Player { blocks: blocks.to_vec(), ..player(RATE, latency) }.play(&mix)
        };
        let first = render(&[512]);
        assert!(peak(&first) > 0.01, "only a learned model has a centre");
        assert!([&[1][..], &[0, 7, 30_000, 63]].iter().all(|blocks| render(blocks) == first));
    }
}

#[test]
fn a_held_model_plays_the_same_when_reopened_and_serves_any_rate() {
    let scene = panned(&voices(3, 10.0), &PANS);
    let short = excerpt(&scene, 4.0, 7.0);
    for latency in LATENCIES {
        let mut player = taught(&scene, latency);
        player.settings.hold = true;
        let (model, bounce) = (player.control.model().unwrap(), player.bounce(&short.mix()));
        assert_eq!(model.bases.len(), 3 * 32 * BANDS);
        (player.pace, player.blocks) = (Pace::RealTime, vec![64]);
        assert!(player.bounce(&short.mix()) == bounce);
        assert!(player.reopened(RATE).bounce(&short.mix()) == bounce);
        assert!(player.control.model().unwrap() == model);
        for rate in [44_100, 96_000] {
            let gain = gain_db(&mut player.reopened(rate), &short.resampled(rate), 1);
            assert!(gain > 8.0, "{latency:?}, {rate} Hz: {gain} dB");
        }
    }
}

#[test]
fn until_it_has_learned_the_channels_are_the_outer_sources() {
    let mix = panned(&voices(3, 1.5), &PANS).mix();
    let stems = live::separate(&audio(&mix), &three(), Latency::Full, &mut ()).unwrap().stems;
    assert!(vec![stems[0].channels[0].clone(), stems[2].channels[1].clone()] == mix);
}

#[test]
fn de_bleed_keeps_the_outer_sources() {
    let scene = panned(&voices(3, 10.0), &PANS);
    let mut player = taught(&scene, Latency::Full);
    (player.settings.listen, player.settings.hold) = (Listen::DeBleed, true);
    let outer = vec![scene.images[0][0].clone(), scene.images[2][1].clone()];
    assert!(difference_db(&outer, &player.bounce(&scene.mix())) < -10.0);
}

#[test]
fn a_source_that_enters_after_the_memory_is_full_is_found() {
    let mut voices = voices(3, 40.0);
    voices[2][..18 * RATE as usize].fill(0.0);
    let scene = panned(&voices, &[15.0, 45.0, 60.0]);
    let mut player = player(RATE, Latency::Full);
    player.settings.memory_seconds = Some(5.0);
    player.play(&part(&scene.mix(), 0.0, 18.0));
    assert_eq!(player.control.status(), Status::Resting);
    player.play(&part(&scene.mix(), 18.0, 36.0));
    let gain = gain_db(&mut player, &excerpt(&scene, 36.0, 40.0), 2);
    assert!(gain > 12.0, "{gain} dB");
}

#[test]
fn no_change_of_count_or_model_clicks() {
    let mut player = taught(&panned(&voices(3, 8.0), &PANS), Latency::Full);
    let (model, base) =
        (player.control.model().unwrap(), Settings { hold: true, ..player.settings });
    let wave = |i: usize| 0.5 * (std::f32::consts::TAU * (i % 160) as f32 / 160.0).sin();
    let tone = panned(&[(0..8000).map(wave).collect()], &[45.0]).mix();
    let count = |count| Options { sources: Sources::Count(count), ..base.options };
    player.settings = base;
    player.engine.reset();
    let mut output = player.play(&tone).remove(1).split_off(7000);
    let changes = [
        Settings { options: count(2), ..base },
        Settings { output: Output::Centred, ..base },
        Settings { options: count(4), listen: Listen::Source(3), ..base },
        Settings { latency: Latency::Low, ..base },
        Settings { listen: Listen::DeBleed, ..base },
    ];
    for (turn, settings) in changes.repeat(4).into_iter().enumerate() {
        match turn % 4 {
            1 => player.control.relearn(),
            2 => player.control.restore(model.as_ref().clone()).unwrap(),
            _ => {}
        }
        player.settings = settings;
        output.extend(&player.play(&tone)[1]);
    }
    let bend = output.windows(3).map(|x| (x[0] - 2.0 * x[1] + x[2]).abs()).fold(0.0, f32::max);
    assert!(bend < 0.01, "{bend}");
}

#[test]
fn a_count_that_cannot_be_played_is_refused_by_name() {
    let mix = audio(&vec![vec![0.0; 10]; 2]);
    for (options, cause) in [
        (with_sources(5, Options::default()), "microphones to 4"),
        (with_sources(3, with_method(Method::ILRMA)), "needs a microphone for each"),
    ] {
        let error = live::separate(&mix, &options, Latency::Full, &mut ()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
