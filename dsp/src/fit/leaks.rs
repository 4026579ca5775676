//! What the mask must know: each track's room tone, and how much of each source the filters leave.

use crate::analysis::loudest;
use crate::linalg::in_parallel;
use crate::linalg::rows::{combine, decibels, held, inner, quantile, smoothed, weighted_quantile};
use crate::model::{Bands, Debleed, Path};
use crate::render::debleed::{Heard, Listener, QUIET};
use crate::stft::Grid;

/// Sums over the bands flatten the spectrum's slopes by this share.
const EVENING: f32 = 0.4;
/// The room tone is this many times the level of the quietest runs of frames, which chance lowers.
const NOISE_RUN: usize = 8;
const QUIETEST_SHARE: f32 = 0.03;
const NOISE_BIAS: f32 = 2.0;
/// A sound is an owner's if it leads by this share of the root of what the owner's can.
const LEAD_SHARE: f32 = 0.36;
const MOST_LEAD: f32 = 300.0;
/// An owner's share is taken over this many frames on each side. Under the second they rest.
const REACH: usize = 2;
const RESTING_SHARE: f32 = 0.01;
/// While an owner is heard, what is left may be theirs. It counts this little, as a leak this much
/// smaller, and so decides only for those who never rest.
const BUSY_WEIGHT: f32 = 0.003;
const BUSY_DB: f32 = 9.0;
/// A leak shows only where its cause is this many times the room tone.
const OVER_NOISE: f32 = 30.0;
/// Leaks are counted by whole decibels, from this far under the balance to a little over it.
const DEEPEST_DB: f32 = 80.0;
const STEPS: usize = 90;
/// The bands on each side that a leak is pooled over, and the weight of all the others.
const POOLED: usize = 3;
const OVERALL_WEIGHT: f32 = 1e-3;
/// Strangers are heard if no owner has this much of their usual share for this many frames, in this
/// much of the sound.
const NOBODY: (f32, usize, f32) = (0.28, 10, 0.05);

/// The leak is measured where it is least, and shows this share of the error.
const SEEN: f32 = 0.4;

type Counts = Vec<[f32; STEPS]>;

/// What the filters leave of one track.
pub struct Residual<'a> {
    /// Frames x bands.
    pub powers: Grid,
    /// The energy that they took from each frame.
    pub taken: Vec<f32>,
    /// The frames in which it is not cut.
    pub open: &'a [bool],
}

pub fn fit(model: &mut Debleed, bands: &Bands, residuals: &[Residual]) {
    let noises = in_parallel(residuals, noise);
    let energy =
        |residual: &Residual| residual.powers.rows().map(|row| inner(row, &bands.widths)).sum();
    let energies: Vec<f32> = residuals.iter().map(energy).collect();
    for ((track, residual), noise) in model.tracks.iter_mut().zip(residuals).zip(noises) {
        track.evenness = smoothed(&residual.powers.mean_over_time(), 7);
        combine(&mut track.evenness, &bands.widths, |mean, width| {
            width / (mean + QUIET).powf(EVENING)
        });
        track.noise = noise;
        let energy = |path: &Path| path.balance * energies[path.from];
        let others: f32 = track.paths.iter().map(energy).sum();
        track.spill = residual.taken.iter().sum::<f32>() / (others + QUIET);
    }
    find_leads(model, bands, residuals);
    find_shares(model, bands, residuals);
    find_leaks(model, bands, residuals);
}

/// Calls `each` with every frame's number, once the listener has heard [`REACH`] more.
fn listen(
    model: &Debleed,
    bands: &Bands,
    residuals: &[Residual],
    mut each: impl FnMut(usize, &Listener),
) {
    let mut listener = Listener::new(model, bands, 2 * REACH);
    for frame in 0..residuals[0].powers.frames() {
        for (index, Residual { powers, .. }) in residuals.iter().enumerate() {
            listener
                .input(index)
                .copy_from_slice(&powers.values[frame * powers.bins..][..powers.bins]);
        }
        listener.advance(model);
        frame
            .checked_sub(Listener::LOOKAHEAD_FRAMES + REACH)
            .inspect(|&frame| each(frame, &listener));
    }
}

fn find_leads(model: &mut Debleed, bands: &Bands, residuals: &[Residual]) {
    let mut frames = vec![Vec::new(); residuals.len()];
    listen(model, bands, residuals, |_, listener| {
        for (index, track) in model.tracks.iter().enumerate() {
            let Heard { sum, ambient, .. } = listener.heard(index, REACH);
            frames[index].push((*sum, sum / (inner(ambient, &track.evenness) + QUIET)));
        }
    });
    for (track, frames) in model.tracks.iter_mut().zip(frames) {
        let least = 0.03 * loudest(&Vec::from_iter(frames.iter().map(|frame| frame.0)));
        let leads =
            Vec::from_iter(frames.iter().filter(|frame| frame.0 >= least).map(|frame| frame.1));
        track.lead = (LEAD_SHARE * loudest(&leads).sqrt()).min(MOST_LEAD);
    }
}

/// How much of a track's sound is surely its owner's while they are heard, and whether a stranger is.
fn find_shares(model: &mut Debleed, bands: &Bands, residuals: &[Residual]) {
    let (mut shares, mut common) = (vec![Vec::new(); residuals.len()], Vec::new());
    let references = Vec::from_iter((0..residuals.len()).filter(|&i| model.tracks[i].is_reference));
    listen(model, bands, residuals, |_, listener| {
        let sums = references.iter().map(|&index| listener.heard(index, REACH).sum);
        common.push(sums.fold(f32::MAX, f32::min));
        for (index, shares) in shares.iter_mut().enumerate() {
            let own_sum = listener.heard(index, REACH).own_sum;
            shares.push((listener.own_share(index, REACH, REACH), own_sum));
        }
    });
    for (track, shares) in model.tracks.iter_mut().zip(&shares) {
        track.usual_share = weighted_quantile(&mut shares.clone(), 0.5).unwrap_or(1.0).max(1e-3);
    }
    let rests = |index: usize, frame: usize| {
        shares[index][frame].0 < NOBODY.0 * model.tracks[index].usual_share
    };
    let all_rest = |frame| f32::from(references.iter().all(|&index| rests(index, frame)));
    let nobody = held(&Vec::from_iter((0..common.len()).map(all_rest)), 1, NOBODY.1);
    model.has_strangers = inner(&nobody, &common) > NOBODY.2 * common.iter().sum::<f32>();
}

/// A leak is the median ratio of the track to the source, where that source is the loudest.
fn find_leaks(model: &mut Debleed, bands: &Bands, residuals: &[Residual]) {
    let none = vec![[0.0; STEPS]; bands.count()];
    let mut counts: Vec<Vec<Counts>> =
        model.tracks.iter().map(|track| vec![none.clone(); track.paths.len()]).collect();
    let mut strongest = vec![0.0f32; bands.count()];
    listen(model, bands, residuals, |frame, listener| {
        for (index, track) in
            model.tracks.iter().enumerate().filter(|(index, _)| residuals[*index].open[frame])
        {
            let power = &listener.heard(index, REACH).power;
            let share = listener.own_share(index, REACH, REACH);
            let rest = 1.0 / (1.0 + (share / RESTING_SHARE).powi(2));
            let cause = |path: &Path| &listener.heard(path.from, REACH + path.lag_frames).cause;
            strongest.fill(0.0);
            for path in &track.paths {
                combine(&mut strongest, cause(path), |most, cause| most.max(cause * path.balance));
            }
            for (path, counts) in track.paths.iter().zip(&mut counts[index]) {
                for (band, cause) in
                    cause(path).iter().map(|cause| cause * path.balance).enumerate()
                {
                    if cause
                        > (0.5 * strongest[band])
                            .max(power[band])
                            .max(OVER_NOISE * track.noise[band])
                    {
                        let step =
                            decibels(power[band] / cause) + DEEPEST_DB - BUSY_DB * (1.0 - rest);
                        counts[band][(step as usize).min(STEPS - 1)] +=
                            (rest + BUSY_WEIGHT) * cause.sqrt();
                    }
                }
            }
        }
    });
    for (track, counts) in model.tracks.iter_mut().zip(counts) {
        for (path, counts) in track.paths.iter_mut().zip(counts) {
            path.leak = medians(&counts).map(|db| path.balance * 10f32.powf(db / 10.0)).collect();
        }
    }
}

/// For each band in dB, with its neighbours' counts, and with all the bands' where those are few.
fn medians(counts: &Counts) -> impl Iterator<Item = f32> {
    let (mut overall, mut all) = ([0.0; STEPS], 0.0);
    for counts in counts {
        let total: f32 = counts.iter().sum();
        combine(&mut overall, counts, |sum, count| sum + count / (total.sqrt() + 1e-30));
        all += total;
    }
    let weight = OVERALL_WEIGHT * all / counts.len() as f32 / (overall.iter().sum::<f32>() + 1e-30);
    (0..counts.len()).map(move |band| {
        let mut pooled = overall.map(|count| count * weight);
        for (near, counts) in
            counts.iter().enumerate().take(band + POOLED + 1).skip(band.saturating_sub(POOLED))
        {
            combine(&mut pooled, counts, |sum, count| {
                sum + count * (POOLED + 1 - near.abs_diff(band)) as f32
            });
        }
        let mut wanted = 0.5 * pooled.iter().sum::<f32>();
        // Between the steps too, so that a slight change of the audio makes only a slight one here.
        let steps = pooled.iter().map(|count| {
            let part = (wanted / (count + 1e-30)).clamp(0.0, 1.0);
            wanted -= count;
            part
        });
        steps.sum::<f32>() - DEEPEST_DB
    })
}

fn noise(Residual { powers, open, .. }: &Residual) -> Vec<f32> {
    let runs = open
        .as_chunks::<NOISE_RUN>()
        .0
        .iter()
        .enumerate()
        .filter(|(_, open)| !open.contains(&false));
    let mean = |(run, _)| {
        smoothed(&powers.during(run * NOISE_RUN..(run + 1) * NOISE_RUN).mean_over_time(), 1)
    };
    let runs: Vec<Vec<f32>> = runs.map(mean).collect();
    let quietest =
        |band: usize| quantile(&Vec::from_iter(runs.iter().map(|run| run[band])), QUIETEST_SHARE);
    (0..powers.bins)
        .map(|band| if runs.is_empty() { 0.0 } else { NOISE_BIAS * quietest(band) })
        .collect()
}

/// The blind estimate of the SDR gain: the bleed that was found, over the leak where the owners
/// are heard, which no mask can take.
pub fn estimate_db(model: &Debleed, bands: &Bands, residuals: &[Residual]) -> f32 {
    let mut left = vec![0.0; residuals.len()];
    listen(model, bands, residuals, |_, listener| {
        for (index, left) in left.iter_mut().enumerate() {
            let leak = inner(&listener.heard(index, REACH).leak, &bands.widths);
            *left += leak * listener.own_share(index, REACH, REACH).sqrt();
        }
    });
    let found = residuals.iter().map(|residual| residual.taken.iter().sum::<f32>());
    let gains: Vec<f32> = found
        .zip(left)
        .filter(|x| x.1 > 0.0)
        .map(|(found, left)| decibels(1.0 + SEEN * found / left))
        .collect();
    gains.iter().sum::<f32>() / gains.len().max(1) as f32
}
