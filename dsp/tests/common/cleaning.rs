//! Cleaning takes through the library, and judging the tracks that come back.

use unbraid_dsp::long::{self, Hint, Passage, Plan, Removal, Role, Track};
use unbraid_dsp::{Audio, Options};
use unbraid_synth::{Channels, Recorded};

/// For each channel of all the files, but for the passages.
#[derive(Default)]
pub struct Cleaned {
    pub channels: Channels,
    /// With the sources of each recording numbered apart.
    pub roles: Vec<Role>,
    pub removals: Vec<Removal>,
    pub passages: Vec<Passage>,
}

pub fn clean_with(files: &[Audio], hints: &[Hint], options: &Options) -> Cleaned {
    let first = |file: usize| files[..file].iter().map(|file| file.channels.len()).sum::<usize>();
    let channels: Channels = files.iter().flat_map(|file| file.channels.clone()).collect();
    let (roles, removals) =
        (vec![Role::Unused; channels.len()], vec![Removal::default(); channels.len()]);
    let (mut cleaned, mut done) =
        (Cleaned { channels, roles, removals, passages: Vec::new() }, vec![0; files.len()]);
    let timelines =
        long::align(&Vec::from_iter(files.iter().map(|file| file as &dyn Track))).unwrap();
    for (number, timeline) in timelines.iter().enumerate() {
        let mics = Vec::from_iter(
            timeline.placements().iter().flat_map(|p| first(p.track)..first(p.track + 1)),
        );
        let hints =
            Vec::from_iter(mics.iter().map(|&mic| hints.get(mic).copied().unwrap_or_default()));
        let plan = Plan::new(timeline, options, &hints, &mut ()).unwrap();
        let outcome = plan.find_bleed(&mut (), &mut |file, bleed| {
            for (channel, bleed) in cleaned.channels[first(file)..].iter_mut().zip(bleed) {
                channel[done[file]..].iter_mut().zip(bleed).for_each(|(x, bleed)| *x -= bleed);
            }
            done[file] += bleed[0].len();
            Ok(())
        });
        let outcome = outcome.unwrap();
        for ((mic, &role), removal) in mics.into_iter().zip(plan.roles()).zip(outcome.removals) {
            (cleaned.roles[mic], cleaned.removals[mic]) = (role, removal);
            if let Role::Own { source, .. } = &mut cleaned.roles[mic] {
                *source += 100 * number;
            }
        }
        cleaned.passages.extend(outcome.passages);
    }
    assert_eq!(done, Vec::from_iter(files.iter().map(Audio::samples)));
    cleaned
}

pub fn clean(files: &[Audio]) -> Cleaned {
    clean_with(files, &[], &Options::default())
}

pub fn mono_files(channels: &[Vec<f32>], sample_rate: u32) -> Vec<Audio> {
    channels.iter().map(|channel| Audio { sample_rate, channels: vec![channel.clone()] }).collect()
}

/// In dB, as `bench/judge.py` defines them, but with no octaves. `removed` is the truth of the report's.
#[derive(Debug)]
pub struct Figures {
    pub gain: f32,
    pub worst: f32,
    pub harm: f32,
    pub kept: f32,
    pub dip: Option<f32>,
    pub removed: Option<f32>,
}

pub fn judge(track: &Recorded, after: &[f32], sample_rate: u32) -> Figures {
    let tenths = |signal: &[f32], less: f32| {
        let squares = Vec::from_iter(
            signal.iter().zip(&track.answer).map(|(x, own)| (x - less * own).powi(2)),
        );
        Vec::from_iter(
            squares.chunks_exact(sample_rate as usize / 10).map(|part| part.iter().sum::<f32>()),
        )
    };
    let [own, before, out, bleed, error] = [
        (&track.answer[..], 0.0),
        (&track.heard, 0.0),
        (after, 0.0),
        (&track.heard, 1.0),
        (after, 1.0),
    ]
    .map(|(x, less)| tenths(x, less));
    let (db, sum) =
        (|ratio: f32| 10.0 * ratio.log10(), |part: &[f32]| part.iter().sum::<f32>() + 1e-20);
    let (unheard, loudest) =
        (sum(&own) * 10f32.powf(-3.5), own.iter().fold(0.0, |most, &x| x.max(most)));
    let harm = |second: usize| {
        let [all, had, has] = [&own, &bleed, &error].map(|x| sum(&x[10 * second..][..10]));
        db(has / had.max(all.max(10.0 * sum(&own) / own.len() as f32) / 100.0))
    };
    let loud = (0..own.len()).filter(|&t| own[t] >= loudest / 10.0 && own[t] > 4.0 * bleed[t]);
    let rests = Vec::from_iter((0..own.len()).filter(|&t| own[t] < bleed[t] / 4.0));
    let in_rests = |levels: &[f32]| {
        let mut levels = Vec::from_iter(rests.iter().map(|&t| levels[t]));
        levels.sort_by(f32::total_cmp);
        levels
    };
    Figures {
        gain: db(sum(&bleed) / sum(&error)),
        worst: db(sum(&bleed).max(unheard) / sum(&error).max(unheard)),
        harm: (0..own.len() / 10).map(harm).fold(f32::MIN, f32::max),
        kept: loud.map(|t| db(out[t] / own[t])).fold(0.0, f32::min),
        dip: (rests.len() >= 10)
            .then(|| db(in_rests(&own)[rests.len() / 10] / in_rests(&out)[rests.len() / 10])),
        removed: (rests.len() >= 10).then(|| db(sum(&in_rests(&before)) / sum(&in_rests(&out)))),
    }
}

/// It is finite, reaches full scale only where it did, and has lost none of its own sound.
#[track_caller]
pub fn assert_unharmed(track: &Recorded, after: &[f32], sample_rate: u32, case: &str) -> Figures {
    let figures = judge(track, after, sample_rate);
    let case = format!("{case}, {}: {figures:?}", track.name);
    assert!(
        after.iter().zip(&track.heard).all(|(y, x)| y.abs() < 1.0 || y.abs() <= x.abs()),
        "{case}"
    );
    assert!(figures.worst >= -1.0 && figures.harm <= 6.0 && figures.kept >= -5.0, "{case}");
    figures
}
