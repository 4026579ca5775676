//! The audio that the learner remembers, in cells of one update each.
//!
//! Once the sources can be told apart, a cell is kept only for a source that has not yet been
//! heard for long enough, and nothing is pushed out. So no length of one talker, of silence or of
//! a loop can make it forget another, and when every source has been heard it is full.

use std::collections::{HashSet, VecDeque};

use super::timing::Timing;
use super::{CHANNELS, Frame};
use crate::linalg::rows::inner;
use crate::method::fade_ends;
use crate::refine::Stem;

/// A source is in a cell if it is within this of its loudest, and of the other source, each
/// measured against its loudest.
const AUDIBLE: f32 = 0.02;
const BESIDE_OTHER: f32 = 0.05;
/// Cells kept after a wanted one, so that a breath does not cut the audio up.
const HANGOVER: usize = 2;
/// So many zeros in a row are an edit.
const CUT_SECONDS: f32 = 0.01;
/// One sample in this many, chosen by its value, marks a cell.
const MARK_EVERY: u64 = 64;

#[derive(Clone)]
pub struct Cell {
    frames: Vec<Frame>,
    follows: bool,
    /// Each source's mean power in its own microphone.
    powers: Frame,
    /// Counts the cells ever heard.
    number: u64,
}

impl Cell {
    /// `None` if it teaches nothing, because one channel was cut while the other sounds on.
    pub fn new(
        frames: Vec<Frame>,
        follows: bool,
        energies: Frame,
        number: u64,
        timing: Timing,
    ) -> Option<Self> {
        let silent = |part: &[Frame], m: usize| part.iter().all(|frame| frame[m] == 0.0);
        let edited = frames
            .chunks_exact(timing.samples(CUT_SECONDS))
            .any(|part| silent(part, 0) != silent(part, 1));
        let powers = energies.map(|energy| energy / frames.len() as f32);
        (!edited && !silent(&frames, 0)).then_some(Self { frames, follows, powers, number })
    }

    pub fn samples(&self) -> usize {
        self.frames.len()
    }

    /// Hashes of runs of samples, the same wherever in a cell the run falls.
    fn marks(&self) -> impl Iterator<Item = u64> {
        let mix = |hash: u64, sample: &f32| {
            (hash.rotate_left(23) ^ u64::from(sample.to_bits())).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let runs = self.frames.windows(8).filter(|run| run[0] != run[7]);
        runs.map(move |run| run.as_flattened().iter().fold(1, mix))
            .filter(|hash| *hash < u64::MAX / MARK_EVERY)
    }
}

#[derive(Default)]
pub struct Memory {
    cells: VecDeque<Cell>,
    marks: HashSet<u64>,
    hangover: usize,
}

impl Memory {
    pub fn samples(&self) -> usize {
        self.cells.iter().map(|cell| cell.frames.len()).sum()
    }

    /// Whether most of it is here already, as when a host loops or plays a passage again.
    pub fn knows(&self, cell: &Cell) -> bool {
        cell.marks().map(|mark| if self.marks.contains(&mark) { 1 } else { -1 }).sum::<i32>() > 0
    }

    pub fn push(&mut self, mut cell: Cell) {
        cell.follows &= self.cells.back().is_some_and(|last| last.number + 1 == cell.number);
        self.marks.extend(cell.marks());
        self.cells.push_back(cell);
    }

    /// Whether to keep a cell, if each source is wanted for `quota` samples.
    pub fn wants(&mut self, cell: &Cell, quota: usize) -> bool {
        let (heard, sounding) = (self.heard(), self.sounding(cell));
        let wanted = (0..CHANNELS).any(|n| sounding[n] && heard[n] < quota);
        // Pauses may not use up the room that a source still needs.
        let needed: usize = heard.iter().map(|&heard| quota.saturating_sub(heard)).sum();
        let spare = self.samples() + needed < CHANNELS * quota;
        self.hangover = if wanted { HANGOVER + 1 } else { self.hangover.saturating_sub(1) };
        self.samples() < CHANNELS * quota && (wanted || self.hangover > 0 && spare)
    }

    /// For how many samples each source is here.
    pub fn heard(&self) -> [usize; CHANNELS] {
        let of = |n: usize| {
            self.cells
                .iter()
                .filter(|cell| self.sounding(cell)[n])
                .map(|cell| cell.frames.len())
                .sum()
        };
        std::array::from_fn(of)
    }

    fn sounding(&self, cell: &Cell) -> [bool; CHANNELS] {
        let loudest = |n: usize| {
            self.cells.iter().map(|cell| cell.powers[n]).fold(f32::MIN_POSITIVE, f32::max)
        };
        let levels: Frame = std::array::from_fn(|n| cell.powers[n] / loudest(n));
        std::array::from_fn(|n| levels[n] > AUDIBLE.max(BESIDE_OTHER * levels[1 - n]))
    }

    /// Measures the sources in every cell anew, from the stems of [`Self::signals`].
    pub fn relabel(&mut self, stems: &[Stem]) {
        let mut start = 0;
        for cell in &mut self.cells {
            let own = |n: usize| &stems[n][n][start..start + cell.frames.len()];
            cell.powers = std::array::from_fn(|n| inner(own(n), own(n)) / cell.frames.len() as f32);
            start += cell.frames.len();
        }
    }

    /// Drops the oldest cells until at most `samples` remain.
    pub fn keep_last(&mut self, samples: usize) {
        while self.samples() > samples {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        for mark in self.cells.pop_front().iter().flat_map(Cell::marks) {
            self.marks.remove(&mark);
        }
    }

    /// The cells as channels, faded wherever audio is missing: a jump would be heard as a sound.
    pub fn signals(&self, sample_rate: u32) -> Vec<Vec<f32>> {
        let channel = |m: usize| {
            let (mut signal, mut start) = (Vec::with_capacity(self.samples()), 0);
            for cell in &self.cells {
                if !cell.follows {
                    fade_ends(&mut signal[start..], sample_rate);
                    start = signal.len();
                }
                signal.extend(cell.frames.iter().map(|frame| frame[m]));
            }
            fade_ends(&mut signal[start..], sample_rate);
            signal
        };
        (0..CHANNELS).map(channel).collect()
    }
}
