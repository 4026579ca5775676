//! What a method finds.

use crate::linalg::rows::{combine, flatten};
use crate::linalg::{LANES, Lanes};
use crate::refine::{Residue, Strictness};
use crate::render::{Projection, Wiener};

pub struct Learned {
    pub projection: Projection,
    /// From a method that wants its stems followed and masked.
    pub clues: Option<Clues>,
    /// From a method that filters frame by frame. `projection` is then its nearest fixed filters,
    /// which leave the audio alone if there are more sources than microphones.
    pub wiener: Option<Wiener>,
    /// From a method that has NMF bases.
    pub bases: Option<Bases>,
}

impl From<Projection> for Learned {
    fn from(projection: Projection) -> Self {
        Self { projection, clues: None, wiener: None, bases: None }
    }
}

/// For each of a projection's components, each basis's power in every bin, to any scale.
pub struct Bases(Vec<Vec<Vec<f32>>>);

impl Bases {
    /// `spectra` is tiles x sources x bases, and the sources are the projection's.
    pub fn of_sources(spectra: &[Lanes], projection: &Projection) -> Self {
        let (sources, bins) = (projection.sources(), projection.mixing.bins());
        let tile_len = spectra.len() / bins.div_ceil(LANES);
        let mut components = vec![Vec::new(); projection.microphones()];
        for basis in 0..tile_len {
            let row = flatten(spectra[basis..].iter().step_by(tile_len), bins);
            components[projection.component_of(basis * sources / tile_len)].push(row);
        }
        Self(components)
    }

    /// The same for the demixed outputs, whose scale in each bin is not that of the microphones.
    pub fn of_outputs(spectra: &[Lanes], projection: &Projection) -> Self {
        let mut bases = Self::of_sources(spectra, projection);
        for (component, rows) in bases.0.iter_mut().enumerate() {
            let heard = |bin, mic| projection.mixing.get(bin, mic, component).norm_sqr();
            let gain = |bin| (0..projection.microphones()).map(|mic| heard(bin, mic)).sum();
            let gains: Vec<f32> = (0..projection.mixing.bins()).map(gain).collect();
            rows.iter_mut().for_each(|row| combine(row, &gains, |power, gain| power * gain));
        }
        bases
    }

    /// Each source's bases in turn, in the order that the projection's sources now have.
    pub fn in_order(&self, projection: &Projection) -> impl Iterator<Item = &Vec<f32>> {
        (0..projection.sources()).flat_map(|source| &self.0[projection.component_of(source)])
    }
}

/// What `auto` measured on the way to its filters.
#[derive(Clone, Copy)]
pub struct Clues {
    /// Whether each source has a microphone of its own.
    pub close: bool,
    /// The leakage between the channels, and between the stems.
    pub bleed: Residue,
    pub left: Residue,
    pub moving: bool,
    /// The shares of the energy that may be misattributed, and that was left alone.
    pub unsure: f32,
    pub doubted: f32,
}

impl Clues {
    pub fn strictness(&self) -> Strictness {
        if self.close { Strictness::FIRM } else { Strictness::GENTLE }
    }
}
