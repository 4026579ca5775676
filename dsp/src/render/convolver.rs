//! Live convolution with long filters, at a short latency and an even load.
//!
//! The first taps, the *head*, are convolved in short blocks, one per *tick*. The rest, the
//! *tail*, are convolved in blocks of a *period*, which is sixteen ticks. The tail starts two periods
//! into the filter: one passes while its input is gathered, and one while its work is spread out.

use super::Fir;
use super::partitioned::{History, Output, Partitions};
use crate::stft::Fft;

const TICKS_PER_PERIOD: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocks {
    pub tick: usize,
    pub period: usize,
}

impl Blocks {
    /// A tick of 2 to 4 ms.
    pub fn at(sample_rate: u32) -> Self {
        let tick = 1 << (sample_rate as usize / 250).ilog2();
        Self { tick, period: tick * TICKS_PER_PERIOD }
    }
}

/// Filters with all the memory that running them needs. Made off the audio thread.
pub struct Renderer {
    head: Partitions,
    tail: Partitions,
    head_output: Output,
    tail_output: Output,
}

impl Renderer {
    pub fn new(fir: &Fir, blocks: Blocks) -> Self {
        let (mut short, mut long) = (Fft::new(2 * blocks.tick), Fft::new(2 * blocks.period));
        Self {
            head: Partitions::new(fir, 0..2 * blocks.period, &mut short),
            tail: Partitions::new(fir, 2 * blocks.period..usize::MAX, &mut long),
            head_output: Output::new(&short, fir.outputs()),
            tail_output: Output::new(&long, fir.outputs()),
        }
    }

    /// The last tick's samples. They are right once the renderer has run for a whole period.
    pub fn output(&self) -> &[Vec<f32>] {
        &self.head_output.samples
    }

    pub fn clear(&mut self) {
        self.tail_output.clear();
    }
}

/// The input's history. Nothing here allocates after `new`.
pub struct Convolver {
    blocks: Blocks,
    head: History,
    tail: History,
    /// The ticks already done in this period.
    phase: usize,
}

impl Convolver {
    pub fn new(blocks: Blocks, inputs: usize, most_taps: usize) -> Self {
        let head = History::new(blocks.tick, 2 * TICKS_PER_PERIOD, inputs);
        let tail = History::new(blocks.period, most_taps.div_ceil(blocks.period), inputs);
        Self { blocks, head, tail, phase: 0 }
    }

    pub fn starts_period(&self) -> bool {
        self.phase == 0
    }

    /// Takes a tick of each input, and has each renderer make a tick of output.
    pub fn tick<'a>(
        &mut self,
        inputs: &[Vec<f32>],
        renderers: impl Iterator<Item = &'a mut Renderer>,
    ) {
        if self.starts_period() {
            self.tail.advance();
        }
        let now = self.phase * self.blocks.tick..(self.phase + 1) * self.blocks.tick;
        for (input, samples) in inputs.iter().enumerate() {
            self.head.block(input).copy_from_slice(samples);
            self.tail.block(input)[now.clone()].copy_from_slice(samples);
        }
        self.head.advance();
        let done = |ticks| self.tail.tiles() * ticks / TICKS_PER_PERIOD;
        let share = done(self.phase)..done(self.phase + 1);
        self.phase = (self.phase + 1) % TICKS_PER_PERIOD;
        for Renderer { head, tail, head_output, tail_output } in renderers {
            head.multiply(&self.head, 0..self.head.tiles(), head_output);
            head_output.finish(&mut self.head);
            for (head, tail) in head_output.samples.iter_mut().zip(&tail_output.samples) {
                head.iter_mut().zip(&tail[now.clone()]).for_each(|(head, tail)| *head += tail);
            }
            tail.multiply(&self.tail, share.clone(), tail_output);
            if self.phase == 0 {
                tail_output.finish(&mut self.tail);
            }
        }
    }

    pub fn clear(&mut self) {
        self.head.clear();
        self.tail.clear();
        self.phase = 0;
    }
}
