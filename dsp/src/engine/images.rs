//! Each source as a microphone that is not its own hears it.

use crate::analysis::{Take, frame_samples};
use crate::fit;
use crate::linalg::{ComplexLanes, LANES, Lanes, Load, vectorised};
use crate::method::Excerpt;
use crate::render::debleed::Canceller;
use crate::stft::Stft;

/// The share of a source's power that is still in the room a frame later.
const LINGERING: f32 = 0.7;
/// Where no filter predicts anything, the sources' own powers decide, at this weight.
const UNPREDICTED: f32 = 1e-4;

/// Splits the last signal among the sources that the others hold: to each what a filter predicts
/// from it, and a share by power of what none does.
pub fn share_out(signals: Vec<Vec<f32>>, excerpt: &Excerpt, sample_rate: u32) -> Vec<Vec<f32>> {
    let take =
        Take::new(excerpt.of(&signals).into_owned(), sample_rate, fit::highest_hz(signals.len()));
    let (model, gains) = (fit::fit_images(&take), take.gains);
    let (size, sources) = (frame_samples(sample_rate), signals.len() - 1);
    let (tiles, late) = ((size / 2 + 1).div_ceil(LANES), Canceller::lookahead_frames(&model));
    let (mut stft, mut canceller) = (Stft::for_subbands(size), Canceller::new(&model, tiles, 0));
    let (mut images, mut image) =
        (vec![vec![0.0; signals[0].len()]; sources], vec![ComplexLanes::ZERO; tiles]);
    let mut powers = vec![vec![Lanes::ZERO; tiles]; sources];
    for turn in 0..signals[0].len().div_ceil(size / 4) + 2 + late {
        for (track, (signal, gain)) in signals.iter().zip(&gains).enumerate() {
            let frame = canceller.input(track);
            stft.analyse(signal, turn * size / 4, frame);
            vectorised!(simd => for tile in frame {
                *tile = tile.load(simd).scale(gain.load(simd)).into();
            });
        }
        canceller.advance(&model);
        let Some(frame) = turn.checked_sub(late) else { continue };
        vectorised!(simd => for (source, powers) in powers.iter_mut().enumerate() {
            let heard = canceller.prediction(source).iter().zip(canceller.output(&model, source, 0)[0]);
            for (power, (predicted, own)) in powers.iter_mut().zip(heard) {
                let now = predicted.load(simd).power() + own.load(simd).power() * UNPREDICTED + 1e-20;
                *power = (power.load(simd) * LINGERING + now).into();
            }
        });
        for (source, signal) in images.iter_mut().enumerate() {
            let whole = canceller.output(&model, sources, 0)[0];
            vectorised!(simd => for (tile, image) in image.iter_mut().enumerate() {
                let (mut left, mut all) = (whole[tile].load(simd), 0.0.load(simd));
                for (other, powers) in powers.iter().enumerate() {
                    left = left - canceller.prediction(other)[tile].load(simd);
                    all += powers[tile].load(simd);
                }
                let own = canceller.prediction(source)[tile].load(simd).add_scaled(left, powers[source][tile].load(simd) / all);
                *image = own.scale(gains[sources].recip().load(simd)).into();
            });
            stft.synthesise(&image, frame * size / 4, signal);
        }
    }
    images
}
