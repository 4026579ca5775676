//! Following movement, and the mask, on each microphone's own source alone.
//!
//! Whole stems would be a signal for every source in every microphone: 64 of them for eight.

use crate::linalg::rows::{combine, tile_of};
use crate::linalg::{ComplexLanes, LANES, Load, vectorised};
use crate::method::{Clues, Recording};
use crate::refine::{Following, Frames, Leakage, MASK_WINDOW_MS, Mask, Masker, Stems};
use crate::stft::{Stft, window_samples};

/// How far from a sample both steps look.
const MARGIN_SECONDS: f32 = 1.3;
/// Leakage is measured on this much of an excerpt, or this much for each source.
const MEASURED_SECONDS: usize = 30;
const SECONDS_FOR_EACH: usize = 4;

#[derive(Default)]
pub struct Refining {
    following: Option<Following>,
    mask: Option<Mask>,
}

pub fn margin_samples(sample_rate: u32) -> usize {
    (MARGIN_SECONDS * sample_rate as f32) as usize
}

impl Refining {
    /// From what the filters make of an excerpt. Also gives the leakage before the mask.
    pub fn measure(own: Vec<Vec<f32>>, clues: &Clues, sample_rate: u32) -> (Self, Leakage) {
        let seconds = MEASURED_SECONDS.max(SECONDS_FOR_EACH * own.len());
        let own = Recording { signals: own.into(), sample_rate };
        let mut stems: Stems =
            own.thinned(seconds * sample_rate as usize).iter().map(|x| vec![x.clone()]).collect();
        drop(own);
        let following = clues.moving.then(|| Following::new(&stems, sample_rate));
        following.iter().for_each(|following| following.remove_leaks(&mut stems));
        let leakage = Leakage::measure(&stems, &Frames::new(sample_rate, MASK_WINDOW_MS));
        (Self { following, mask: Mask::new(&leakage, clues.strictness()) }, leakage)
    }

    pub fn masks(&self) -> bool {
        self.mask.is_some()
    }

    /// What each signal still holds of the others' sources. `None` if that is not looked for.
    pub fn leaks(&self, own: &[Vec<f32>], sample_rate: u32) -> Option<Vec<Vec<f32>>> {
        let masked = |own| self.mask.as_ref().map(|mask| masked_out(own, mask, sample_rate));
        let Some(following) = &self.following else { return masked(own) };
        let mut stems: Stems = own.iter().map(|signal| vec![signal.clone()]).collect();
        following.remove_leaks(&mut stems);
        let followed: Vec<_> = stems.into_iter().flatten().collect();
        let mut leaks =
            masked(&followed).unwrap_or_else(|| vec![vec![0.0; own[0].len()]; own.len()]);
        for ((leak, own), followed) in leaks.iter_mut().zip(own).zip(&followed) {
            combine(leak, own, |leak, own| leak + own);
            combine(leak, followed, |leak, followed| leak - followed);
        }
        Some(leaks)
    }
}

/// What the mask takes from each signal, frame by frame, so that the work stays in the cache.
fn masked_out(signals: &[Vec<f32>], mask: &Mask, sample_rate: u32) -> Vec<Vec<f32>> {
    let (count, frames) = (signals.len(), Frames::new(sample_rate, MASK_WINDOW_MS));
    let mut stft = Stft::new(window_samples(sample_rate, MASK_WINDOW_MS));
    let (mut masker, tiles) = (Masker::new(count, &frames), frames.bins.div_ceil(LANES));
    let mut spectra = vec![vec![ComplexLanes::ZERO; tiles]; count];
    let mut powers = vec![vec![0.0; tiles * LANES]; count];
    let mut leaks = vec![vec![0.0; signals[0].len()]; count];
    for centre in (0..signals[0].len() + stft.size() / 2).step_by(stft.size() / 4) {
        for ((signal, spectrum), power) in signals.iter().zip(&mut spectra).zip(&mut powers) {
            stft.analyse(signal, centre, spectrum);
            vectorised!(simd => for (power, tile) in power.as_chunks_mut().0.iter_mut().zip(spectrum) {
                *power = crate::linalg::Lanes::from(tile.load(simd).power()).0;
            });
        }
        let rows: Vec<_> = powers.iter().map(|power| &power[..frames.bins]).collect();
        let shares = masker.next(mask, &rows).chunks(count - 1);
        for ((shares, spectrum), leak) in shares.zip(&mut spectra).zip(&mut leaks) {
            vectorised!(simd => for (index, tile) in spectrum.iter_mut().enumerate() {
                let mut share = 0.0.load(simd);
                for row in shares {
                    share += tile_of(row, index).load(simd);
                }
                *tile = tile.load(simd).scale(share).into();
            });
            stft.synthesise(spectrum, centre, leak);
        }
    }
    leaks
}
