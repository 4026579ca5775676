//! The built `Unbraid.clap`, in a real host library.

use unbraid_dsp::{Audio, Method, Options, live};
use unbraid_synth::{Scene, difference_db, sum};
use unbraid_tests::Host;

fn host(settings: &[(&str, &str)]) -> Host {
    Host::with(settings).unwrap()
}

#[test]
fn it_separates_at_every_rate() {
    for (rate, block) in [(16_000, 1), (44_100, 441), (192_000, 8192)] {
        let scene = Scene::talkers(2, rate, 20.0, 1);
        let (stem, latency) = host(&[("Source", "2")]).bounce(&scene.mix(), rate, block).unwrap();
        assert!(latency as f32 <= 0.15 * rate as f32);
        let gain = scene.gain_db(1, &stem, 12.0);
        assert!(gain > 9.0, "{rate} Hz: {gain} dB");
    }
}

#[test]
fn every_parameter_reaches_the_engine() {
    let mix = Audio { sample_rate: 16_000, channels: Scene::talkers(2, 16_000, 10.0, 2).mix() };
    let tuned = Options { window_ms: Some(256.0), iterations: Some(7), ..Options::default() };
    for (method, options) in [
        ("Auto", tuned),
        ("AuxIVA", Options { method: Method::AUXIVA, ..tuned }),
        ("ILRMA", Options { method: Method::ILRMA, bases: Some(3), ..tuned }),
    ] {
        let stems = live::separate(&mix, &options, live::Latency::Full, &mut ()).unwrap().stems;
        let [first, second] = [0, 1].map(|n| stems[n].channels.clone());
        let own = vec![first[0].clone(), second[1].clone()];
        for (source, expected) in [("1", first), ("2", second), ("De-bleed", own)] {
            let tuning = [("Window", "256 ms"), ("Iterations", "7"), ("Bases", "3")];
            let mut host = host(&[&tuning[..], &[("Method", method), ("Source", source)]].concat());
            let (output, _) = host.bounce(&mix.channels, 16_000, 300).unwrap();
            assert!(difference_db(&expected, &output) < -100.0, "{method}, {source}");
        }
    }
}

#[test]
fn defaults_and_bypass_return_the_input_at_the_reported_latency() {
    let mix = Scene::talkers(2, 48_000, 5.0, 3).mix();
    for settings in [&[][..], &[("Source", "All")], &[("Source", "1"), ("Bypass", "On")]] {
        assert!(host(settings).bounce(&mix, 48_000, 256).unwrap().0 == mix, "{settings:?}");
    }
}

#[test]
fn parameters_are_saved_with_the_project() {
    let settings = [
        ("Source", "De-bleed"),
        ("Method", "ILRMA"),
        ("Iterations", "12"),
        ("Bases", "Auto"),
        ("Window", "2048 ms"),
        ("Memory", "35 s"),
        ("Amount", "40 %"),
        ("Gain 2", "-6.5 dB"),
        ("Mute 1", "On"),
        ("Solo 2", "On"),
        ("Output", "Centred"),
        ("Gain 4", "3.0 dB"),
        ("Mics", "Track + Sidechain"),
        ("Stem Buses", "On"),
        ("Removed Only", "On"),
        ("Latency", "Low"),
        ("Hold", "On"),
        ("Bypass", "On"),
    ];
    let mut reopened = host(&[("Bases", "5")]);
    reopened.restore(&host(&settings).save().unwrap()).unwrap();
    for (name, value) in settings {
        assert_eq!(reopened.get(name).unwrap(), value);
    }
}

/// A project saved after the plugin has heard `scene`.
fn project(scene: &Scene, settings: &[(&str, &str)]) -> Vec<u8> {
    let mut host = host(settings);
    host.bounce(&scene.mix(), scene.sample_rate, 512).unwrap();
    host.save().unwrap()
}

fn reopen(project: &[u8], settings: &[(&str, &str)]) -> Host {
    let mut host = Host::load().unwrap();
    host.restore(project).unwrap();
    settings.iter().for_each(|(name, value)| host.set(name, value).unwrap());
    host
}

#[test]
fn a_reopened_project_separates_from_the_first_sample_and_bounces_alike() {
    let scene = Scene::talkers(2, 16_000, 20.0, 4);
    let project = project(&scene, &[]);
    for latency in ["Full", "Low"] {
        let bounce = |source, block| {
            reopen(&project, &[("Source", source), ("Latency", latency)])
                .bounce(&scene.mix(), 16_000, block)
                .unwrap()
        };
        let ((first, delay), (second, _)) = (bounce("1", 4096), bounce("2", 4096));
        assert_eq!(delay, if latency == "Low" { 160 } else { 2400 });
        assert!(scene.gain_db(0, &first, 0.0) > 15.0, "{latency}");
        assert!(first == bounce("1", 37).0, "{latency}");
        assert!(difference_db(&scene.mix(), &sum(&[first, second])) < -100.0);
    }
}

#[test]
fn a_project_is_under_4_mb_at_the_highest_rate_and_longest_window() {
    let size = project(&Scene::talkers(2, 192_000, 8.0, 4), &[("Window", "2048 ms")]).len();
    assert!((1_000_000..4_000_000).contains(&size), "{size} bytes");
}

#[test]
fn a_damaged_project_opens_and_leaves_the_audio_alone() {
    let scene = Scene::talkers(2, 16_000, 10.0, 4);
    let mut project = project(&scene, &[("Source", "De-bleed")]);
    let place = project.len() / 2;
    project[place] = if project[place] == b'A' { b'B' } else { b'A' };
    let (output, _) =
        reopen(&project, &[("Hold", "On")]).bounce(&scene.mix(), 16_000, 512).unwrap();
    assert!(difference_db(&scene.mix(), &output) < -100.0);
}

#[test]
fn the_mixer_does_what_its_controls_say() {
    let scene = Scene::talkers(2, 16_000, 10.0, 5);
    let project = project(&scene, &[]);
    let bounce = |settings: &[(&str, &str)]| {
        reopen(&project, &[settings, &[("Hold", "On")]].concat())
            .bounce(&scene.mix(), 16_000, 512)
            .unwrap()
            .0
    };
    let stems = [bounce(&[("Source", "1")]), bounce(&[("Source", "2")])];
    // Each output as gains of: source 1 at microphones 1 and 2, then source 2 at the same.
    let half = 10f32.powf(-6.0 / 20.0);
    for (settings, gains) in [
        (&[("Mute 1", "On")][..], [[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]]),
        (&[("Solo 1", "On")], [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]]),
        (&[("Gain 2", "-6")], [[1.0, 0.0, half, 0.0], [0.0, 1.0, 0.0, half]]),
        (
            &[("Source", "De-bleed"), ("Amount", "75")],
            [[1.0, 0.0, 0.25, 0.0], [0.0, 0.25, 0.0, 1.0]],
        ),
        (&[("Source", "2"), ("Amount", "0")], [[1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0]]),
        (
            &[("Source", "De-bleed"), ("Removed Only", "On")],
            [[0.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 0.0]],
        ),
        (&[("Solo 4", "On")], [[1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0]]),
        (&[("Output", "Centred")], [[1.0, 0.0, 0.0, 1.0]; 2]),
        (&[("Output", "Centred"), ("Source", "2")], [[0.0, 0.0, 0.0, 1.0]; 2]),
    ] {
        let mix = |gains: [f32; 4]| {
            (0..stems[0][0].len())
                .map(|i| stems.iter().flatten().zip(gains).map(|(x, gain)| gain * x[i]).sum())
                .collect()
        };
        assert!(
            difference_db(&gains.map(mix).to_vec(), &bounce(settings)) < -100.0,
            "{settings:?}"
        );
    }
}

/// Automation lanes and saved projects refer to these.
#[test]
fn parameter_ids_never_change() {
    let saved = host(&[]).save().unwrap();
    // CLAP state starts with its length.
    let state: serde_json::Value = serde_json::from_slice(&saved[8..]).unwrap();
    let strips = (1..=4).flat_map(|n| ["gain", "mute", "solo"].map(|id| format!("{id}_{n}")));
    let others = "source method iterations bases window memory sources amount output mics stem-buses \
        removed-only latency hold bypass";
    for id in strips.chain(others.split(' ').map(String::from)) {
        assert!(state["params"].get(&id).is_some(), "{id}");
    }
}

#[test]
fn every_parameter_takes_back_the_text_that_it_shows() {
    let mut host = host(&[]);
    for (name, id, most) in host.parameters().unwrap() {
        for value in [0.0, most / 2.0, most] {
            host.automate(id, if most > 1.0 { value.round() } else { value }).unwrap();
            let shown = host.get(&name).unwrap();
            host.automate(id, most - value.round()).unwrap();
            host.set(&name, &shown).unwrap();
            assert_eq!(host.get(&name).unwrap(), shown, "{name}");
        }
    }
}
