//! Cleaning whatever a recorder's card holds, and never making a track worse.

mod common;

use common::cleaning::*;
use common::{RATE, audio, bad_inputs, voices, with_method};
use unbraid_dsp::long::{Hint, Reason, Role, Track, align};
use unbraid_dsp::{Audio, Method, Options, separate};
use unbraid_synth::{
    Channels, Part, Recorded, Scene, Take, difference_db, instrument, noise, talker,
};

fn polyphonic(take: &Take) -> [Audio; 1] {
    [Audio { sample_rate: take.sample_rate, channels: take.heard() }]
}

fn apart_db(a: &[f32], b: &[f32]) -> f32 {
    difference_db(&vec![a.to_vec()], &vec![b.to_vec()])
}

#[track_caller]
fn assert_roles(take: &Take, roles: &[Role], case: &str) {
    let case = format!(
        "{case}: {:?} are {roles:?}",
        Vec::from_iter(take.tracks.iter().map(|track| track.name))
    );
    for (track, role) in take.tracks.iter().zip(roles) {
        let is_right = matches!(
            (track.part, role),
            (Part::Own(_), Role::Own { .. })
                | (Part::Shared, Role::Shared(_))
                | (Part::Unused, Role::Unused)
        );
        assert!(is_right, "{case}");
        for (other, others) in take.tracks.iter().zip(roles).filter(|_| role.source().is_some()) {
            assert_eq!(other.part == track.part, others.source() == role.source(), "{case}");
        }
    }
}

/// The least gain of the tracks that have bleed.
#[track_caller]
fn least_gain_db(take: &Take, cleaned: &Cleaned, case: &str) -> f32 {
    assert_roles(take, &cleaned.roles, case);
    let gain = |(track, after): (&Recorded, &Vec<f32>)| {
        let figures = assert_unharmed(track, after, take.sample_rate, case);
        assert!(
            track.heard != track.answer || *after == track.heard,
            "{case}: the {} changed",
            track.name
        );
        (track.heard != track.answer).then_some(figures.gain)
    };
    take.tracks.iter().zip(&cleaned.channels).filter_map(gain).fold(f32::MAX, f32::min)
}

#[test]
fn every_track_of_a_card_gets_its_role_and_only_bleed_goes() {
    let (mut reported, mut right) = (0, 0);
    for seed in 0..6 {
        let take = Take::card(RATE, 24.0, seed);
        for (files, form) in
            [(mono_files(&take.heard(), RATE), "files"), (polyphonic(&take).into(), "one file")]
        {
            let (cleaned, case) = (clean(&files), format!("seed {seed}, {form}"));
            let gain = least_gain_db(&take, &cleaned, &case);
            assert!(gain > 15.0, "{case}: {gain} dB");
            for ((track, after), removal) in
                take.tracks.iter().zip(&cleaned.channels).zip(&cleaned.removals)
            {
                let Figures { dip, removed, .. } = judge(track, after, RATE);
                assert!(
                    dip.is_none_or(|dip| dip <= 4.0),
                    "{case}, {}: the room tone dips {dip:?} dB",
                    track.name
                );
                assert_eq!(
                    removal.removed_db(1.0).is_some(),
                    removed.is_some(),
                    "{case}, {}",
                    track.name
                );
                if let (Some(said), Some(truth)) = (removal.removed_db(1.0), removed) {
                    (reported, right) =
                        (reported + 1, right + usize::from((said as f32 - truth).abs() <= 3.0));
                }
            }
        }
    }
    assert!(reported > 30 && 5 * right >= 4 * reported, "{right} of {reported}");
}

#[test]
fn the_order_of_the_files_and_their_gains_change_nothing() {
    for seed in [0, 3] {
        let heard = Take::card(RATE, 24.0, seed).heard();
        let usual = clean(&mono_files(&heard, RATE)).channels;
        let reversed: Channels = heard.iter().rev().cloned().collect();
        let mut others =
            vec![Vec::from_iter(clean(&mono_files(&reversed, RATE)).channels.into_iter().rev())];
        for (track, gain) in [(0, 10.0), (1, 0.1)] {
            let mut turned = heard.clone();
            turned[track].iter_mut().for_each(|x| *x *= gain);
            let mut cleaned = clean(&mono_files(&turned, RATE)).channels;
            cleaned[track].iter_mut().for_each(|x| *x /= gain);
            others.push(cleaned);
        }
        for (usual, other) in others.iter().flat_map(|other| usual.iter().zip(other)) {
            assert!(apart_db(usual, other) < -40.0, "seed {seed}: {} dB", apart_db(usual, other));
        }
    }
}

#[test]
fn a_take_gets_the_same_roles_at_another_rate() {
    let take = Take::card(44_100, 15.0, 4);
    let faster = Scene { sample_rate: 44_100, images: vec![take.heard()] }.resampled(48_000).mix();
    assert_roles(&take, &clean(&polyphonic(&take)).roles, "44.1 kHz");
    assert_roles(&take, &clean(&[Audio { sample_rate: 48_000, channels: faster }]).roles, "48 kHz");
}

#[test]
fn a_compressor_or_a_turned_knob_is_followed() {
    let turned = |x: &[f32]| {
        Vec::<f32>::from_iter((0..x.len()).map(|i| if 2 * i < x.len() { 1.0 } else { 0.35 }))
    };
    let compressed = |x: &[f32]| {
        let gain = |power: &mut f32, x: &f32| {
            *power += (x * x - *power) / 1500.0;
            Some((power.max(3e-4) / 3e-4).powf(-0.25))
        };
        Vec::<f32>::from_iter(x.iter().scan(0.0f32, gain))
    };
    for (gains_of, case) in
        [(turned as fn(&[f32]) -> Vec<f32>, "turned"), (compressed, "compressed")]
    {
        let mut take = Take::table(2, RATE, 30.0, 7);
        let Recorded { heard, answer, .. } = &mut take.tracks[0];
        let gains = gains_of(heard);
        heard
            .iter_mut()
            .zip(answer)
            .zip(gains)
            .for_each(|((x, own), gain)| (*x, *own) = (*x * gain, *own * gain));
        let gain = least_gain_db(&take, &clean(&polyphonic(&take)), case);
        assert!(gain > 15.0, "{case}: {gain} dB");
    }
}

#[test]
fn sibilants_stay_although_the_other_microphone_hears_them_louder() {
    let (mut take, length) = (Take::table(2, RATE, 36.0, 5), RATE as usize / 8);
    let energy = |signal: &[f32]| signal.iter().map(|x| x * x).sum::<f32>();
    let mut sibilants = Vec::new();
    // Each reaches the microphones as unlike noises, so that only the mask can take it.
    for (talker, gains) in [[1.0, 3.0], [0.5, 1.0]].into_iter().enumerate() {
        let voice = take.tracks[talker].answer.clone();
        let usual = energy(&voice) / (voice.len() / length) as f32;
        let starts = (length..voice.len() - length).step_by(5 * length);
        for start in starts.filter(|&start| energy(&voice[start - length..start]) > 2.0 * usual) {
            for (mic, track) in take.tracks.iter_mut().enumerate() {
                let noise = noise(length + 2, (start + mic) as u64);
                let hiss = Vec::from_iter(noise.array_windows().map(|[a, b, c]| a - 2.0 * b + c));
                let gain = gains[mic] * (2.0 * usual / energy(&hiss)).sqrt();
                for (i, hiss) in (start..).zip(hiss) {
                    track.heard[i] += gain * hiss;
                    track.answer[i] += gain * hiss * f32::from(mic == talker);
                }
            }
            sibilants.extend((talker == 0).then_some(start..start + length));
        }
    }
    let cleaned = clean(&polyphonic(&take));
    let [own, after] = [&take.tracks[0].answer, &cleaned.channels[0]]
        .map(|track| Vec::from_iter(sibilants.iter().flat_map(|at| &track[at.clone()]).copied()));
    assert!(sibilants.len() > 5 && apart_db(&own, &after) < -14.0, "{} dB", apart_db(&own, &after));
}

#[test]
fn a_note_stays_although_the_other_player_has_all_its_partials() {
    let together = 10 * RATE as usize..11 * RATE as usize;
    let mut parts = [1, 2].map(|seed| instrument(RATE, 24.0, 220.0, seed));
    for (part, (hz, level)) in parts.iter_mut().zip([(262.0, 0.2), (525.0, 0.06)]) {
        for i in together.clone() {
            let phase = std::f32::consts::TAU * hz * (i - together.start) as f32 / RATE as f32;
            part[i] = (1..5).map(|k| level * (k as f32 * phase).sin() / k as f32).sum();
        }
    }
    let scene =
        Scene::room(&parts, 2, RATE, 1, |n, mic| if n == mic { (1.0, 0.7) } else { (0.1, 3.0) });
    // Gains that waver leave the mask something to take.
    let wavering = |i: usize| 1.0 + 0.2 * (i as f32 / 200.0).sin();
    let track = |n: usize| {
        let bleed = scene.images[1 - n][n].iter().enumerate().map(|(i, x)| x * wavering(i));
        Vec::from_iter(bleed.zip(&scene.images[n][n]).map(|(bleed, own)| bleed + own))
    };
    let heard = [0, 1].map(track);
    let after = &clean(&[audio(&heard.to_vec())]).channels[1];
    let [before, after] = [&heard[1], after]
        .map(|x| apart_db(&scene.images[1][1][together.clone()], &x[together.clone()]));
    assert!(after < before - 6.0, "{before} dB became {after}");
}

#[test]
fn a_guest_who_comes_late_through_a_loudspeaker_is_taken_out() {
    let (mut take, late) = (Take::table(2, RATE, 24.0, 8), RATE as usize / 4);
    // A call's track is early by the network's delay, and silent between the words.
    let mut guest = [&take.tracks[1].answer[late..], &vec![0.0; late]].concat();
    for part in guest.chunks_mut(160).filter(|part| part.iter().all(|x| x.abs() < 1e-3)) {
        part.fill(0.0);
    }
    (take.tracks[1].heard, take.tracks[1].answer) = (guest.clone(), guest);
    let gain = least_gain_db(&take, &clean(&polyphonic(&take)), "loudspeaker");
    assert!(gain > 20.0, "{gain} dB");

    let files = mono_files(&take.heard(), RATE);
    for tracks in [[&files[0] as &dyn Track, &files[1]], [&files[1], &files[0]]] {
        let [timeline] = &align(&tracks).unwrap()[..] else { panic!("not one recording") };
        assert_eq!(timeline.placements()[1].offset_seconds, 0.0);
    }
}

#[test]
fn a_kit_is_cleaned_and_keeps_its_strokes() {
    let take = Take::kit(22_050, 24.0, 1);
    let gain = least_gain_db(&take, &clean(&polyphonic(&take)), "kit");
    assert!(gain > 4.0, "{gain} dB");
}

#[test]
fn thirty_two_microphones_are_cleaned() {
    let table = Take::table(8, 8000, 48.0, 9);
    let tracks =
        (0..32).map(|i| table.tracks[i % 8].mapped(1.0 / (1 + i / 8) as f32, 1.0)).collect();
    let take = Take { tracks, ..table };
    let gain = least_gain_db(&take, &clean(&polyphonic(&take)), "32");
    assert!(gain > 5.0, "{gain} dB");
}

#[test]
fn one_source_is_never_split_between_its_microphones() {
    let spaced = |source: &Vec<f32>, delay_ms: f32| {
        Scene::room(std::slice::from_ref(source), 2, RATE, 5, |_, mic| {
            [(1.0, 0.7), (0.6, delay_ms)][mic]
        })
        .mix()
    };
    let voice = talker(RATE, 30.0, 120.0, 3);
    let [near, far] = [1.2, 1.45].map(|delay_ms| spaced(&voice, delay_ms));
    let lean = |i: usize| 0.5 + 0.5 * (i as f32 / RATE as f32).sin();
    let between = |(near, far): (&Vec<f32>, &Vec<f32>)| {
        (0..near.len()).map(|i| near[i] + lean(i) * (far[i] - near[i])).collect()
    };
    let swaying = near.iter().zip(&far).map(between).collect();
    for mix in [swaying, spaced(&instrument(RATE, 30.0, 196.0, 4), 1.3)] {
        let cleaned = clean(&[audio(&mix)]);
        assert!(
            cleaned.channels == mix && cleaned.roles.iter().all(|role| role.source() == Some(0)),
            "{:?}",
            cleaned.roles
        );
    }
}

#[test]
fn a_distant_pair_of_talkers_is_still_separated_also_when_they_take_turns() {
    let mut turns = voices(2, 30.0);
    for (n, voice) in turns.iter_mut().enumerate() {
        voice.chunks_mut(5 * RATE as usize).skip(n).step_by(2).for_each(|turn| turn.fill(0.0));
    }
    for sources in [voices(2, 30.0), turns] {
        let scene =
            Scene::room(&sources, 2, RATE, 4, |n, mic| (1.0, if n == mic { 5.0 } else { 5.25 }));
        let cleaned = clean(&[audio(&scene.mix())]).channels;
        let gains = [0, 1].map(|n| scene.gain_db(n, &cleaned, 0.0));
        assert!(gains.iter().all(|&gain| gain > 12.0), "{gains:?}");
    }
}

#[test]
fn hints_overrule_the_sound() {
    let take = Take::table(3, RATE, 18.0, 10);
    let hinted = |hints: [Hint; 3]| clean_with(&polyphonic(&take), &hints, &Options::default());
    let kept = hinted([Hint::None, Hint::Keep, Hint::None]);
    assert!(
        kept.roles[1] == Role::Shared(Reason::Kept) && kept.channels[1] == take.tracks[1].heard
    );
    let same = hinted([Hint::Same(7), Hint::Same(7), Hint::None]);
    assert!(
        same.roles[0].source() == same.roles[1].source()
            && same.roles[0].source() != same.roles[2].source()
    );
    // Neither takes the second talker out of the first's microphone, which `none` does.
    let none = hinted([Hint::None; 3]);
    let [kept, same, none] =
        [kept, same, none].map(|cleaned| judge(&take.tracks[0], &cleaned.channels[0], RATE).gain);
    assert!(kept.max(same) < none - 10.0 && none > 15.0, "{kept}, {same}, {none}");

    let card = Take::card(RATE, 18.0, 2);
    let camera = card.tracks.iter().position(|track| track.name == "camera").unwrap();
    let hints = Vec::from_iter(
        (0..=camera).map(|track| if track == camera { Hint::Own } else { Hint::None }),
    );
    let owned = clean_with(&polyphonic(&card), &hints, &Options::default());
    assert!(
        owned.roles[camera].source().is_some()
            && owned.channels[camera] != card.tracks[camera].heard
    );
}

#[test]
fn a_method_that_is_asked_for_keeps_to_the_roles() {
    let take = Take::card(RATE, 24.0, 0);
    let cleaned = clean_with(&polyphonic(&take), &[], &with_method(Method::AUXIVA));
    assert_roles(&take, &cleaned.roles, "auxiva");
    for (track, after) in
        take.tracks.iter().zip(&cleaned.channels).filter(|x| x.0.name != "remote guest")
    {
        let gain = judge(track, after, RATE).gain;
        assert!(
            if track.heard == track.answer { *after == track.heard } else { gain > 6.0 },
            "{}: {gain}",
            track.name
        );
    }
}

#[test]
fn separate_gives_each_source_the_stem_that_cleaning_would() {
    for seed in [1, 2] {
        let take = Take::card(RATE, 24.0, seed);
        let [mix] = polyphonic(&take);
        let stems = separate(&mix, &Options::default(), &mut ()).unwrap().stems;
        common::assert_safe(&mix.channels, &stems, "card");
        for (mic, (track, after)) in take
            .tracks
            .iter()
            .zip(clean(&[mix]).channels)
            .enumerate()
            .filter(|x| x.1.0.heard != x.1.0.answer)
        {
            let stem = take.tracks.iter().position(|other| other.part == track.part).unwrap();
            let [separated, cleaned] =
                [&stems[stem].channels[mic], &after].map(|x| judge(track, x, RATE).gain);
            assert!(
                separated > cleaned - 2.0,
                "seed {seed}, {}: {separated} and {cleaned} dB",
                track.name
            );
        }
    }
}

#[test]
fn stems_hold_each_source_at_the_other_microphones_too() {
    let scene = Scene::talkers(3, RATE, 30.0, 11);
    let stems = separate(&audio(&scene.mix()), &Options::default(), &mut ()).unwrap().stems;
    for (image, stem) in scene.images.iter().zip(&stems) {
        let errors = Vec::from_iter(
            image.iter().zip(&stem.channels).map(|(truth, found)| apart_db(truth, found)),
        );
        assert!(errors.iter().all(|&error| error < -9.0), "{errors:?}");
    }
}

#[test]
fn bad_input_comes_back_finite_and_no_louder() {
    let low_rate = vec![noise(4000, 1), talker(1000, 4.0, 110.0, 2)];
    let inputs = bad_inputs().into_iter().map(|(case, mix)| (case, audio(&mix)));
    for (case, mix) in inputs.chain([("1 kHz", Audio { sample_rate: 1000, channels: low_rate })]) {
        let finite = |x: &f32| if x.is_finite() { *x } else { 0.0 };
        let peak = mix.channels.iter().flatten().map(finite).fold(0.0, |peak, x| x.abs().max(peak));
        for options in [Options::default(), with_method(Method::AUXIVA)] {
            let cleaned = clean_with(std::slice::from_ref(&mix), &[], &options).channels;
            let mut samples = mix.channels.iter().flatten().zip(cleaned.iter().flatten());
            let is_safe =
                samples.all(|(x, y)| !x.is_finite() || y.abs() <= (2.0 * peak).min(peak.max(1.0)));
            assert!(is_safe, "{case}, {}", options.method.name);
        }
    }
}
