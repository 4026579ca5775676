//! The built `Unbraid.clap`, in a real host library.

use unbraid_dsp::{Audio, Method, Options, live};
use unbraid_synth::{Scene, difference_db};
use unbraid_tests::Host;

fn host(settings: &[(&str, &str)]) -> Host {
    let mut host = Host::load().unwrap();
    settings.iter().for_each(|(name, value)| host.set(name, value).unwrap());
    host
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
        let stems = live::separate(&mix, &options, &mut ()).unwrap().stems;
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
        ("Bypass", "On"),
    ];
    let mut reopened = host(&[("Bases", "5")]);
    reopened.restore(&host(&settings).save().unwrap()).unwrap();
    for (name, value) in settings {
        assert_eq!(reopened.get(name).unwrap(), value);
    }
}
