//! What the live engine keeps, forgets and leaves alone as the audio changes.

mod common;

use common::RATE;
use common::live::*;
use unbraid_dsp::live::{BANDS, Latency, Listen, Scope, Status, band_hz};
use unbraid_synth::{Channels, Scene, difference_db, energy, peak, talker};

fn joined(parts: &[&Channels]) -> Channels {
    (0..2).map(|m| parts.iter().flat_map(|part| &part[m]).copied().collect()).collect()
}

/// The gain on the second source, with filters that are held.
fn held_gain_db(player: &Player, scene: &Scene) -> f32 {
    let mut copy = player.reopened(scene.sample_rate);
    (copy.settings.hold, copy.settings.listen) = (true, Listen::Source(1));
    scene.gain_db(1, &copy.bounce(&scene.mix()), 0.0)
}

#[test]
fn one_talker_is_left_alone_until_a_second_is_heard() {
    let alone = Scene::talkers(2, RATE, 30.0, 1).images.remove(0);
    let mut player = Player::new(RATE, Latency::Low);
    player.settings.listen = Listen::DeBleed;
    assert!(difference_db(&alone, &player.bounce(&alone)) < -100.0);
    assert_eq!(player.control.status(), Status::Waiting);
}

#[test]
fn no_second_is_harmed_while_learning() {
    for (seed, latency) in (1..=4).zip(LATENCIES.repeat(2)) {
        let scene = Scene::talkers(2, RATE, 15.0, seed);
        let stem = Player::new(RATE, latency).bounce(&scene.mix());
        for second in (0..15).map(|second| second as f32) {
            let [truth, before, after] = [&scene.images[0], &scene.mix(), &stem]
                .map(|x| part(x, second, second + 1.0)[..1].to_vec());
            let harm = difference_db(&truth, &after) - difference_db(&truth, &before).max(-20.0);
            assert!(harm < 6.0, "seed {seed}, second {second}: {harm} dB");
        }
    }
}

#[test]
fn ten_minutes_of_one_talker_of_silence_or_of_a_loop_forget_nothing() {
    let scene = Scene::talkers(2, RATE, 612.0, 1);
    let (lesson, exam) = (excerpt(&scene, 0.0, 12.0), excerpt(&scene, 12.0, 24.0));
    let bar = part(&scene.mix(), 30.0, 32.0);
    for (case, audio) in [
        ("one talker", part(&scene.images[0], 12.0, 612.0)),
        ("silence", vec![vec![0.0; 600 * RATE as usize]; 2]),
        ("a loop", joined(&[&bar; 300])),
    ] {
        let mut player = Player::taught(&lesson, Latency::Low);
        let before = held_gain_db(&player, &exam);
        player.play(&audio);
        let after = held_gain_db(&player, &exam);
        assert!(before > 10.0 && after > before - 2.0, "{case}: from {before} to {after} dB");
    }
}

#[test]
fn learning_rests_and_wakes_when_the_room_changes() {
    let (old, new) = (Scene::talkers(2, RATE, 70.0, 1), {
        let voices = [talker(RATE, 16.0, 120.0, 7), talker(RATE, 16.0, 200.0, 8)];
        Scene::room(&voices, 2, RATE, 9, |n, mic| if n == mic { (1.0, 0.5) } else { (0.4, 4.1) })
    });
    let mut player = Player::taught(&excerpt(&old, 0.0, 45.0), Latency::Low);
    let model = player.control.model();
    player.play(&part(&old.mix(), 45.0, 70.0));
    assert!(player.control.status() == Status::Resting && player.control.model() == model);

    let [moved, fresh] = [player, Player::new(RATE, Latency::Low)]
        .map(|mut player| new.gain_db(0, &player.bounce(&new.mix()), 10.0));
    assert!(fresh > 10.0 && moved > fresh - 3.0, "{moved} against {fresh} dB");
}

#[test]
fn a_reopened_model_works_at_another_rate_and_outlasts_one_talker() {
    let scene = Scene::talkers(2, RATE, 80.0, 2);
    let (teacher, exam) =
        (Player::taught(&excerpt(&scene, 0.0, 15.0), Latency::Full), excerpt(&scene, 70.0, 80.0));
    let before = held_gain_db(&teacher, &exam);
    for rate in [44_100, 48_000] {
        let gain = held_gain_db(&teacher, &exam.resampled(rate));
        assert!(before > 15.0 && gain > before - 2.0, "{rate} Hz: {gain} against {before} dB");
    }
    let mut reopened = teacher.reopened(RATE);
    reopened.play(&part(&scene.images[0], 10.0, 70.0));
    assert!(held_gain_db(&reopened, &exam) > before - 2.0);
}

#[test]
fn a_cut_stays_silent_and_teaches_nothing() {
    let scene = Scene::talkers(2, RATE, 40.0, 3);
    for latency in LATENCIES {
        let mut player = Player::taught(&excerpt(&scene, 0.0, 12.0), latency);
        player.settings.listen = Listen::DeBleed;
        player.play(&vec![vec![0.0; 2 * RATE as usize]; 2]);
        let (model, mut edited) = (player.control.model(), part(&scene.mix(), 12.0, 40.0));
        let cut = 3001..27 * RATE as usize + 12_345;
        edited[1][cut.clone()].fill(0.0);
        let output = player.bounce(&edited);
        assert_eq!(peak(&vec![output[1][cut.clone()].to_vec()]), 0.0);
        assert!(output[0][cut.clone()] == edited[0][cut] && player.control.model() == model);
    }
}

#[test]
fn held_filters_that_stop_fitting_fade_to_dry_within_half_a_second() {
    let scene = Scene::talkers(2, RATE, 60.0, 4);
    type Edit = fn(&mut [f32]);
    let edits: [(&str, Edit); 4] = [
        ("6 dB up", |x| x.iter_mut().for_each(|x| *x *= 2.0)),
        ("6 dB down", |x| x.iter_mut().for_each(|x| *x *= 0.5)),
        ("slipped", |x| x.rotate_right(160)),
        ("compressed", |x| {
            let mut level = 0.0f32;
            for x in x {
                level = x.abs().max(0.9995 * level);
                *x *= (level / 0.02).max(1.0).powf(-0.75);
            }
        }),
    ];
    // The edit comes while the second talker speaks alone, when it would do most harm.
    let speaks = |start: &f32| {
        let level = |at: f32| energy(&part(&scene.images[1], start + at, start + at + 0.25));
        [0.0, 0.25, 0.5, 0.75].iter().all(|&at| level(at) > 1.0)
    };
    let start = (100..230).map(|quarter| quarter as f32 / 4.0).find(speaks).unwrap();
    for latency in LATENCIES {
        let mut player = Player::taught(&excerpt(&scene, 0.0, 20.0), latency);
        (player.settings.hold, player.settings.listen) = (true, Listen::DeBleed);
        let mix = part(&scene.images[1], start - 3.0, start + 1.0);
        let change = |player: &mut Player, mix: &Channels| {
            difference_db(&part(mix, 3.5, 4.0), &part(&player.bounce(mix), 3.5, 4.0))
        };
        assert!(change(&mut player, &mix) > -20.0);
        for (case, edit) in edits {
            let mut edited = mix.clone();
            edit(&mut edited[1][3 * RATE as usize..]);
            assert!(change(&mut player, &edited) < -100.0, "{case}, {latency:?}");
        }
    }
}

#[test]
fn relearn_forgets() {
    let scene = Scene::talkers(2, RATE, 10.0, 1);
    let mut player = Player::taught(&scene, Latency::Full);
    player.control.relearn();
    assert!(
        player.control.model().is_none() && player.gain_db(&excerpt(&scene, 0.0, 2.0)).abs() < 0.01
    );
}

#[test]
fn a_slow_drift_that_does_no_harm_still_wakes_the_learner() {
    let mut scene = Scene::talkers(2, RATE, 120.0, 5);
    scene
        .images
        .iter_mut()
        .flat_map(|image| &mut image[1][70 * RATE as usize..])
        .for_each(|x| *x *= 1.3);
    let mut player = Player::taught(&excerpt(&scene, 0.0, 70.0), Latency::Low);
    assert_eq!(player.control.status(), Status::Resting);
    let exam = excerpt(&scene, 110.0, 120.0);
    let before = held_gain_db(&player, &exam);
    player.play(&part(&scene.mix(), 70.0, 110.0));
    let after = held_gain_db(&player, &exam);
    assert!(before > 3.0 && after > before + 6.0, "from {before} to {after} dB");
}

#[test]
fn a_settled_project_follows_a_change_of_method_once_it_has_heard_enough() {
    let mix = Scene::talkers(2, RATE, 50.0, 6).mix();
    let mut teacher = Player::new(RATE, Latency::Low);
    teacher.settings.memory_seconds = Some(5.0);
    teacher.play(&part(&mix, 0.0, 20.0));
    let mut player = teacher.reopened(RATE);
    player.play(&part(&mix, 20.0, 35.0));
    assert!(player.control.model() == teacher.control.model());
    player.settings.options.method = unbraid_dsp::Method::ILRMA;
    player.play(&part(&mix, 35.0, 50.0));
    assert!(player.control.model() != teacher.control.model());
}

#[test]
fn the_status_says_why_nothing_is_separated() {
    let mix = Scene::talkers(2, RATE, 5.0, 1).mix();
    let (halved, silence) = (mix[0].iter().map(|x| x / 2.0).collect(), vec![0.0; mix[0].len()]);
    for (input, status) in [
        (vec![silence.clone(), silence.clone()], Status::Listening),
        (vec![mix[0].clone(), halved], Status::SameSignal),
        (vec![mix[0].clone(), silence], Status::SilentMicrophone),
    ] {
        let mut player = Player::new(RATE, Latency::Low);
        player.play(&input);
        assert_eq!(player.control.status(), status);
    }
}

#[test]
fn a_talker_who_speaks_late_is_waited_for_and_then_cleaned() {
    let scene = Scene::talkers(3, RATE, 80.0, 1);
    let mut start = excerpt(&scene, 0.0, 50.0);
    start.images.remove(1);
    let mut player = Player::taught(&start, Latency::Full);
    assert_eq!(player.control.model().unwrap().channels, [0, 2]);
    assert!(player.gain_db(&excerpt(&start, 0.0, 10.0)) > 15.0);
    player.play(&part(&scene.mix(), 50.0, 80.0));
    assert_eq!(player.control.model().unwrap().channels, [0, 1, 2]);
    assert!(held_gain_db(&player, &excerpt(&scene, 0.0, 10.0)) > 15.0);
}

#[test]
fn a_scope_shows_each_source_where_and_how_loud_it_is() {
    let mut player = Player::new(RATE, Latency::Low);
    let tone = |hz: f32, level: f32| {
        (0..3200)
            .map(|i| level * (std::f32::consts::TAU * hz * i as f32 / RATE as f32).sin())
            .collect()
    };
    let input = vec![tone(500.0, 0.5), tone(2000.0, 0.25)];
    player.play(&input);
    let (mut scope, mut columns) = (Scope::new(&player.control), Vec::new());
    scope.read(|_| panic!("nothing is copied while there is no scope"));
    player.play(&input);
    scope.read(|column| columns.push((column.powers, column.peaks)));
    assert_eq!(columns.len(), 12);
    let (powers, peaks) = columns[11];
    for (n, (hz, level)) in [(500.0, 0.5), (2000.0, 0.25)].into_iter().enumerate() {
        let band = (0..BANDS).max_by(|&a, &b| powers[a][n][n].total_cmp(&powers[b][n][n])).unwrap();
        assert!(
            (band_hz(band as f32 + 0.5) / hz - 1.0).abs() < 0.03 && (peaks[n] - level).abs() < 0.01
        );
    }
}
