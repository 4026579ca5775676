//! Finds the bleed in a take's tracks, a hop at a time: filters, then a mask, in one set of frames.

mod canceller;
mod listener;
mod mask;
mod ring;
mod safeguard;
mod strokes;

pub use canceller::Canceller;
pub use listener::{Heard, Listener, QUIET};
pub use safeguard::{Limits, Safeguard};

use crate::analysis::{centred, frame_samples};
use crate::cancel::checkpoint;
use crate::linalg::{ComplexLanes, Lanes, Load, vectorised};
use crate::model::{Bands, Debleed};
use crate::stft::Stft;
use mask::Mask;

/// Allocates only in `new`. Its tracks are the model's.
pub struct Debleeder {
    stft: Stft,
    bands: Bands,
    canceller: Canceller,
    mask: Mask,
    /// For each track: its latest frame of samples, and the sum of its bleed's latest frames.
    windows: Vec<Vec<f32>>,
    sums: Vec<Vec<f32>>,
    spectrum: Vec<ComplexLanes>,
}

impl Debleeder {
    pub fn new(model: &Debleed, sample_rate: u32) -> Self {
        let size = frame_samples(sample_rate);
        let (bands, frames) = (Bands::new(size / 2 + 1), vec![vec![0.0; size]; model.tracks.len()]);
        Self {
            stft: Stft::for_subbands(size),
            canceller: Canceller::new(model, bands.tiles(), Mask::LOOKAHEAD_FRAMES),
            mask: Mask::new(model, &bands),
            windows: frames.clone(),
            sums: frames,
            spectrum: vec![ComplexLanes::ZERO; bands.tiles()],
            bands,
        }
    }

    pub fn hop_samples(&self) -> usize {
        self.stft.size() / 4
    }

    /// By how many hops the bleed is late.
    pub fn lookahead_hops(model: &Debleed) -> usize {
        3 + Canceller::lookahead_frames(model) + Mask::LOOKAHEAD_FRAMES
    }

    /// Takes the next hop of each track, in which missing samples are silence.
    pub fn advance<'a>(&mut self, model: &Debleed, hop_of: impl Fn(usize) -> &'a [f32]) {
        let Self { stft, bands, canceller, mask, windows, sums, spectrum } = self;
        let (size, hop) = (stft.size(), stft.size() / 4);
        for (index, (track, window)) in model.tracks.iter().zip(windows).enumerate() {
            shift(window, hop)
                .iter_mut()
                .zip(hop_of(index))
                .for_each(|(to, x)| *to = centred(*x, track.offset) * track.gain);
            stft.analyse(window, size / 2, canceller.input(index));
        }
        canceller.advance(model);
        for index in 0..model.tracks.len() {
            bands.measure(canceller.output(model, index, 0)[1], mask.listener.input(index));
        }
        mask.advance(model);
        for (index, (track, sum)) in model.tracks.iter().zip(sums).enumerate() {
            let ([dry, left], masked) =
                (canceller.output(model, index, Mask::LOOKAHEAD_FRAMES), mask.track(index));
            shift(sum, hop);
            if track.paths.is_empty() {
                continue;
            }
            vectorised!(simd => {
                for ((to, back), (x, e)) in spectrum.iter_mut().zip(bands.spread(&masked.restored)).zip(dry.iter().zip(left)) {
                    *to = e.load(simd).add_scaled(x.load(simd) - e.load(simd), Lanes(*back).load(simd)).into();
                }
                for ((to, kept), x) in spectrum.iter_mut().zip(bands.spread(&masked.kept)).zip(dry) {
                    let bleed = x.load(simd) - to.load(simd).scale(Lanes(*kept).load(simd));
                    *to = bleed.scale(track.gain.recip().load(simd)).into();
                }
            });
            stft.synthesise(spectrum, size / 2, sum);
        }
    }

    /// A hop of a track's bleed. It is exactly 0 where nothing is to change.
    pub fn bleed(&self, track: usize) -> &[f32] {
        &self.sums[track][..self.hop_samples()]
    }

    /// The energy in a hop of what is surely a track's owner's, two hops after [`Self::bleed`].
    pub fn own_energy(&self, model: &Debleed, track: usize) -> f32 {
        // Half the bins are kept, and a hop is a quarter of a frame.
        0.5 * self.mask.track(track).own_energy / model.tracks[track].gain.powi(2)
    }

    /// For whole signals, without the delay.
    pub fn run(model: &Debleed, signals: &[Vec<f32>], sample_rate: u32) -> Found {
        let mut debleeder = Self::new(model, sample_rate);
        let (hop, length) = (debleeder.hop_samples(), signals.first().map_or(0, Vec::len));
        let mut found = Found {
            bleed: signals.iter().map(|_| Vec::with_capacity(length + hop)).collect(),
            own_energies: vec![Vec::new(); signals.len()],
        };
        let late = Self::lookahead_hops(model);
        for turn in 0..length.div_ceil(hop) + late {
            checkpoint();
            debleeder.advance(model, |track| &signals[track][length.min(turn * hop)..]);
            for track in 0..signals.len() {
                if turn >= late {
                    found.bleed[track].extend_from_slice(debleeder.bleed(track));
                }
                found.own_energies[track]
                    .extend((turn + 2 >= late).then(|| debleeder.own_energy(model, track)));
            }
        }
        found.bleed.iter_mut().for_each(|bleed| bleed.truncate(length));
        found
    }
}

/// For each track.
pub struct Found {
    pub bleed: Vec<Vec<f32>>,
    /// Around the start of each hop, the energy of what is surely its owner's.
    pub own_energies: Vec<Vec<f32>>,
}

/// Drops the first `hop` samples, and returns as many zeros at the end.
fn shift(samples: &mut [f32], hop: usize) -> &mut [f32] {
    samples.copy_within(hop.., 0);
    let start = samples.len() - hop;
    samples[start..].fill(0.0);
    &mut samples[start..]
}
