//! A chapter's model, and the bleed that it finds in a block.

use std::io;
use std::ops::Range;

use super::demixing::Demixing;
use super::tally::{TENTH_HOPS, Tally};
use super::{Role, Timeline, cuts};
use crate::analysis::{Take, frame_samples};
use crate::engine::timeline::stretch_of;
use crate::error::Error;
use crate::fit;
use crate::linalg::rows::combine;
use crate::method::{Observer, Options, Report};
use crate::model::Debleed;
use crate::render::debleed::{Debleeder, Found, Limits, Safeguard};
use crate::render::{Fir, convolve};

pub const NOT_TOGETHER: &str = "The audio was left as it is: no two sources sound together.";
const NO_BLEED: &str = "The audio was left as it is: no source is heard in another's microphone.";

/// A block has this many hops, or so many fewer that all its channels hold this many samples.
const BLOCK_HOPS: usize = 1200;
const BLOCK_SAMPLES: usize = 1 << 23;
/// The hops that a block is started early, since a drum rings for seconds after its stroke.
const WARM_UP_HOPS: usize = 150;

pub struct Model {
    /// The microphones that it cleans.
    microphones: Vec<usize>,
    /// What first demixes the references, and their places among those microphones.
    demixing: Option<(Demixing, Vec<usize>)>,
    debleed: Debleed,
    limits: Vec<Limits>,
}

impl Model {
    /// From an excerpt of some microphones that have owners. A method may first demix them into so
    /// many sources. No model if the audio is best left as it is. The report says why.
    pub fn learn(
        microphones: Vec<usize>,
        signals: Vec<Vec<f32>>,
        sample_rate: u32,
        roles: &[Role],
        method: Option<(usize, &Options)>,
        observer: &mut dyn Observer,
    ) -> Result<(Option<Self>, Report), Error> {
        let left_alone =
            |note: &str| Ok((None, Report { notes: vec![note.into()], ..Report::default() }));
        let references =
            Vec::from_iter((0..roles.len()).filter(|&place| roles[place].is_reference()));
        if references.len() < 2 || signals[0].is_empty() {
            return left_alone(NOT_TOGETHER);
        }
        let breathe = |observer: &mut dyn Observer| {
            observer.progress(0.0).continue_value().ok_or(Error::Cancelled)
        };
        let analyse = |signals| Take::new(signals, sample_rate, fit::highest_hz(roles.len()));
        let Some((sources, options)) = method else {
            let take = analyse(signals);
            breathe(observer)?;
            let (debleed, report) = fit::fit(&take, roles, |_| true);
            let limits = fit::limits(&take, roles, &debleed);
            drop(take);
            breathe(observer)?;
            let is_empty = debleed.paths().next().is_none();
            return if is_empty {
                left_alone(NO_BLEED)
            } else {
                Ok((Some(Self { microphones, demixing: None, debleed, limits }), report))
            };
        };
        let limits = fit::limits(&analyse(signals.clone()), roles, &Debleed::default());
        let chosen = Vec::from_iter(references.iter().map(|&place| signals[place].clone()));
        let (demixing, report) =
            Demixing::learn(&chosen, sample_rate, sources.min(chosen.len()), options, observer)?;
        let Some(demixing) = demixing else { return Ok((None, report)) };
        let take = analyse(through(&demixing.fir, &references, signals));
        // A method that was asked for has the last word, as has one that gave two microphones one source.
        let is_cleaned = |place: usize| {
            !roles[place].is_reference() || !options.is_tuned() && sources >= references.len()
        };
        let (debleed, _) = fit::fit(&take, roles, is_cleaned);
        Ok((
            Some(Self { microphones, demixing: Some((demixing, references)), debleed, limits }),
            report,
        ))
    }

    pub fn block_samples(timeline: &Timeline) -> usize {
        let hop = frame_samples(timeline.sample_rate()) / 4;
        let hops = (BLOCK_SAMPLES / timeline.microphones() / hop).next_multiple_of(TENTH_HOPS);
        hop * hops.clamp(2 * WARM_UP_HOPS, BLOCK_HOPS)
    }

    /// Roughly what the filters leave of every microphone of a [`crate::method::Recording::probe`].
    pub fn sketch(
        model: Option<&Self>,
        mut probe: Vec<Vec<f32>>,
        sample_rate: u32,
    ) -> Vec<Vec<f32>> {
        let Some(model) = model else { return probe };
        let mut dry = model.take_from(&mut probe);
        let bleed = model
            .bleed_in(&dry, sample_rate, &model.debleed.without_mask(), |demixing| &demixing.short)
            .bleed;
        dry.iter_mut()
            .zip(bleed)
            .for_each(|(dry, bleed)| combine(dry, &bleed, |dry, bleed| dry - bleed));
        model.microphones.iter().zip(dry).for_each(|(&mic, left)| probe[mic] = left);
        probe
    }

    /// The bleed in every microphone over `range`. Audio beyond `bound` is taken for silence.
    pub fn bleed(
        model: Option<&Self>,
        timeline: &Timeline,
        range: Range<i64>,
        bound: Range<i64>,
    ) -> io::Result<(Vec<Vec<f32>>, Tally)> {
        let (length, rate) = ((range.end - range.start) as usize, timeline.sample_rate());
        let (mut all, mut tally) = (vec![Vec::new(); timeline.microphones()], Tally::new(timeline));
        if let Some(model) = model {
            let hop = frame_samples(rate) / 4;
            let fir = model
                .demixing
                .as_ref()
                .map_or(0, |(demixing, _)| demixing.fir.lookahead.div_ceil(hop));
            // Past the frames that the look-ahead reaches, for the safeguard's own.
            let after =
                Debleeder::lookahead_hops(&model.debleed) + 2 * Safeguard::LOOKAHEAD_HOPS + 1;
            let [before, after] = [WARM_UP_HOPS, after].map(|hops| ((hops + fir) * hop) as i64);
            let read = bound.start.max(range.start - before)..bound.end.min(range.end + after);
            let dry = model.take_from(&mut timeline.read(read.clone())?);
            let Found { mut bleed, own_energies } =
                model.bleed_in(&dry, rate, &model.debleed, |demixing| &demixing.fir);
            for (dry, bleed) in dry.iter().zip(&mut bleed) {
                cuts::spare(dry, bleed, timeline.blur_samples(), rate);
            }
            let guarded = Safeguard::apply(&model.limits, &dry, &mut bleed, rate);
            let (skipped, seconds) = ((range.start - read.start) as usize, |sample: i64| {
                sample as f64 / f64::from(rate)
            });
            for (place, &mic) in model.microphones.iter().enumerate() {
                all[mic] =
                    stretch_of(&std::mem::take(&mut bleed[place]), read.start, range.clone());
                tally.0[mic].hear(
                    &dry[place][skipped..],
                    &all[mic],
                    &own_energies[place][skipped / hop..],
                    hop,
                );
                for stretch in &guarded[place] {
                    let [start, end] = [stretch.start, stretch.end]
                        .map(|i| (read.start + i as i64).clamp(range.start, range.end));
                    tally.0[mic].stay_dry(seconds(start)..seconds(end));
                }
            }
        }
        all.iter_mut().for_each(|bleed| bleed.resize(length, 0.0));
        Ok((all, tally))
    }

    fn bleed_in(
        &self,
        dry: &[Vec<f32>],
        sample_rate: u32,
        debleed: &Debleed,
        fir: fn(&Demixing) -> &Fir,
    ) -> Found {
        let Some((demixing, references)) = &self.demixing else {
            return Debleeder::run(debleed, dry, sample_rate);
        };
        let demixed = through(fir(demixing), references, dry.to_vec());
        let mut found = Debleeder::run(debleed, &demixed, sample_rate);
        for &place in references {
            combine(&mut found.bleed[place], &demixed[place], |bleed, demixed| bleed - demixed);
            combine(&mut found.bleed[place], &dry[place], |bleed, dry| bleed + dry);
        }
        found
    }

    /// Takes its own microphones out of all the channels.
    fn take_from(&self, channels: &mut [Vec<f32>]) -> Vec<Vec<f32>> {
        self.microphones.iter().map(|&mic| std::mem::take(&mut channels[mic])).collect()
    }
}

/// The signals, with those at some places demixed.
fn through(fir: &Fir, places: &[usize], mut signals: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let chosen = Vec::from_iter(places.iter().map(|&place| std::mem::take(&mut signals[place])));
    places
        .iter()
        .zip(convolve(fir, &chosen))
        .for_each(|(&place, demixed)| signals[place] = demixed);
    signals
}
