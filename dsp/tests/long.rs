//! Long recordings, and separate recorders.

mod common;

use std::ops::Range;

use unbraid_dsp::Audio;
use unbraid_dsp::long::{self, Passage, Track};
use unbraid_synth::{Channels, Scene, difference_db, talker};

const RATE: u32 = 16_000;
const SECOND: usize = RATE as usize;

fn audio(channels: &[Vec<f32>], sample_rate: u32) -> Audio {
    Audio { sample_rate, channels: channels.to_vec() }
}

/// Every channel of tracks that must be one recording, without its bleed.
fn clean(tracks: &[Audio]) -> (Channels, Vec<Passage>) {
    let timelines = long::align(&Vec::from_iter(tracks.iter().map(|t| t as &dyn Track))).unwrap();
    assert_eq!(timelines.len(), 1);
    let cleaned = common::cleaning::clean(tracks);
    (cleaned.channels, cleaned.passages)
}

fn part(channels: &[Vec<f32>], range: Range<usize>) -> Channels {
    channels.iter().map(|channel| channel[range.clone()].to_vec()).collect()
}

fn least_gain_db(scene: &Scene, cleaned: &Channels) -> f32 {
    (0..scene.images.len()).map(|n| scene.gain_db(n, cleaned, 0.0)).fold(f32::MAX, f32::min)
}

#[test]
fn two_rooms_end_to_end_are_cleaned_as_well_as_each_alone() {
    let scenes = [1, 2].map(|seed| Scene::talkers(2, RATE, 50.0, seed));
    let [first, second] = scenes.each_ref().map(Scene::mix);
    let joined: Channels = first.into_iter().zip(second).map(|(a, b)| [a, b].concat()).collect();
    let (cleaned, passages) = clean(&[audio(&joined, RATE)]);
    assert_eq!(passages.len(), 2);
    assert!(
        (passages[1].seconds.start - 50.0).abs() < 0.01 && passages[1].after_shift,
        "{passages:?}"
    );
    for (i, scene) in scenes.iter().enumerate() {
        let mean = |audio| (scene.gain_db(0, &audio, 0.0) + scene.gain_db(1, &audio, 0.0)) / 2.0;
        let alone = mean(clean(&[audio(&scene.mix(), RATE)]).0);
        let within = mean(part(&cleaned, i * 50 * SECOND..(i + 1) * 50 * SECOND));
        assert!(alone > 20.0 && within > alone - 2.0, "{alone}, {within}");
    }
}

#[test]
fn a_late_and_fast_recorder_at_another_rate_is_found_and_cleaned_on_its_own_clock() {
    let scene = Scene::talkers(2, RATE, 40.0, 3);
    // It counts 32,006 samples in a second, and calls them 32,000.
    let (fast, late) = (scene.resampled(32_006), 7 * 32_006);
    let tracks = [audio(&scene.mix()[..1], RATE), audio(&[fast.mix()[1][late..].to_vec()], 32_000)];
    let found = long::align(&[&tracks[0], &tracks[1]]).unwrap()[0].placements()[1];
    assert!((found.offset_seconds - 7.0).abs() < 0.002, "{found:?}");
    assert!((found.drift_ppm - 187.5).abs() < 0.2, "{found:?}");

    let (mut cleaned, _) = clean(&tracks);
    assert!(cleaned[0][..6 * SECOND] == tracks[0].channels[0][..6 * SECOND]);
    cleaned[1].splice(..0, vec![0.0; late]);
    let gains = [scene.gain_db(0, &cleaned, 8.0), fast.gain_db(1, &cleaned, 8.0)];
    assert!(gains.iter().all(|&gain| gain > 20.0), "{gains:?}");
}

#[test]
fn tracks_are_sorted_into_their_recordings() {
    let [one, two] = [4, 5].map(|seed| Scene::talkers(2, RATE, 12.0, seed).mix());
    let tracks =
        [&[vec![0.0; 9]], &one[..1], &two[..1], &one[1..], &two[1..]].map(|x| audio(x, RATE));
    let timelines = long::align(&tracks.each_ref().map(|track| track as &dyn Track)).unwrap();
    let placements: Vec<_> = timelines.iter().map(long::Timeline::placements).collect();
    let members: Vec<Vec<_>> =
        placements.iter().map(|all| all.iter().map(|p| p.track).collect()).collect();
    assert_eq!(members, [vec![0], vec![1, 3], vec![2, 4]]);
    assert!(timelines[1].audio().unwrap().channels == one);
}

#[test]
fn a_cut_stays_silent_and_spoils_no_other_microphone() {
    let (cut, inside) = (10 * SECOND..16 * SECOND, 10 * SECOND + 800..16 * SECOND - 800);
    for count in [2, 3] {
        let mut voices: Channels =
            (0..count).map(|n| talker(RATE, 30.0, 110.0 + 40.0 * n as f32, n)).collect();
        voices[0][cut.start - SECOND..cut.end].fill(0.0);
        let scene = Scene::close_mics(&voices, RATE, 6);
        let mut mix = scene.mix();
        mix[0][cut.clone()].fill(0.0);
        let (cleaned, _) = clean(&[audio(&mix, RATE)]);
        assert!(cleaned[0][cut.clone()].iter().all(|&x| x == 0.0));
        let [own, before, after] =
            [&scene.images[1], &mix, &cleaned].map(|x| part(&x[1..2], inside.clone()));
        let gain = difference_db(&own, &before) - difference_db(&own, &after);
        // For half a second the filters still take out what the cut microphone last heard.
        let settled = SECOND / 2..inside.len() - SECOND / 4;
        let is_spared = after[0][settled.clone()] == before[0][settled]
            && difference_db(&before, &after) < -50.0;
        assert!(
            if count == 2 { is_spared } else { gain > 15.0 },
            "{count}: {gain}, {}",
            difference_db(&before, &after)
        );
    }
}

#[test]
fn a_monologue_longer_than_a_chapter_is_still_cleaned() {
    const RATE: u32 = 8000;
    let mut voices = vec![talker(RATE, 340.0, 110.0, 7), talker(RATE, 340.0, 170.0, 8)];
    voices[1][25 * RATE as usize..].fill(0.0);
    let scene = Scene::close_mics(&voices, RATE, 7);
    let (cleaned, passages) = clean(&[audio(&scene.mix(), RATE)]);
    assert_eq!(passages.len(), 2);
    assert!(scene.gain_db(1, &cleaned, 200.0) > 25.0 && scene.gain_db(0, &cleaned, 0.0) > 10.0);
}

#[test]
fn the_highs_are_cleaned_too_and_alike_on_any_number_of_threads() {
    let scene = Scene::talkers(2, 44_100, 20.0, 9);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| clean(&[audio(&scene.mix(), 44_100)]).0)
    });
    assert!(one == three);
    // Two differences leave mostly what is above 10 kHz.
    let slope = |x: &Vec<f32>| x.windows(3).map(|x| x[0] - 2.0 * x[1] + x[2]).collect();
    let highs = |audio: &Channels| audio.iter().map(slope).collect::<Channels>();
    let bright = Scene { sample_rate: 44_100, images: scene.images.iter().map(highs).collect() };
    let gains = [least_gain_db(&scene, &one), least_gain_db(&bright, &highs(&one))];
    assert!(gains[0] > 15.0 && gains[1] > 5.0, "{gains:?}");
}

#[test]
fn a_change_of_seats_is_not_taken_for_drift() {
    let voices = [talker(8000, 50.0, 110.0, 10), talker(8000, 50.0, 170.0, 11)];
    let [before, after] = [[3.0, 3.0], [3.5, 2.5]].map(|delays_ms| {
        let path = |n: usize, mic| if n == mic { (1.0, 0.7) } else { (0.4, delays_ms[n]) };
        Scene::room(&voices, 2, 8000, 10, path).mix()
    });
    let tracks = [0, 1].map(|mic| audio(&[[&before[mic][..], &after[mic]].concat()], 8000));
    let found = long::align(&[&tracks[0], &tracks[1]]).unwrap()[0].placements()[1];
    assert_eq!((found.offset_seconds, found.drift_ppm), (0.0, 0.0));
}
