//! The work of the learner thread: a warm start of the solver on the remembered frames.

use std::sync::{Arc, Mutex};

use super::CHANNELS;
use super::link::{Answer, Heard, Learn};
use super::memory::Memory;
use super::timing::Timing;
use crate::linalg::Matrices;
use crate::method::{Observer, Options, Report, Solver, Threads, run_stages};
use crate::render::{Fir, Projection, Renderer};
use crate::stft::{Fft, window_samples};

const ITERATIONS: usize = 4;
/// A fit to a few frames swaps bins between the sources, and a warm start would keep them swapped.
/// So each update starts afresh until this much has been heard.
const YOUNG_SECONDS: usize = 10;
const FEWEST_FRAMES: usize = 8;

pub struct Learner {
    timing: Timing,
    report: Arc<Mutex<Report>>,
    state: Option<State>,
}

struct State {
    memory: Memory,
    demixing: Matrices,
    fft: Fft,
}

impl Learner {
    pub fn new(timing: Timing, report: Arc<Mutex<Report>>) -> Self {
        Self { timing, report, state: None }
    }
}

impl Learn for Learner {
    fn update(&mut self, heard: Heard, options: &Options, stop: &mut dyn Observer) -> Answer {
        let Timing { sample_rate, longest_window, .. } = self.timing;
        let window_ms = options.window_ms.unwrap_or(options.method.window_ms);
        let size = window_samples(sample_rate, window_ms).min(longest_window);
        self.state.take_if(|state| state.memory.window_samples() != size);
        let State { memory, demixing, fft } = self.state.get_or_insert_with(|| {
            let memory = Memory::new(size, sample_rate);
            let demixing = Matrices::identity(CHANNELS, memory.spectra.bins());
            State { memory, demixing, fft: Fft::new(size) }
        });
        let stored = memory.stored;
        memory.hear(heard.frames, heard.follows);
        if memory.stored == stored || memory.stored < FEWEST_FRAMES {
            return None;
        }
        let young = memory.stored * size / 4 < YOUNG_SECONDS * sample_rate as usize;
        let start =
            if young { Matrices::identity(CHANNELS, demixing.bins()) } else { demixing.clone() };
        let mut solver = Solver::new(&memory.spectra, start, Threads::Caller);
        let iterations = if young { options.method.iterations } else { ITERATIONS };
        let stages = (options.method.stages)(options, options.iterations.unwrap_or(iterations));
        let mut report = self.report.lock().ok()?;
        (report.window_samples, report.bins, report.frames) =
            (size, demixing.bins(), memory.spectra.frames());
        run_stages(&mut solver, &stages, stop, &mut report).ok()?;
        *demixing = solver.demixing.clone();
        let mut projection =
            Projection::new(demixing.clone(), &solver.covariance(), size, CHANNELS);
        projection.put_in_order(sample_rate);
        let image = projection.image(0);
        let fir = Fir::design(&image, fft, self.timing.lookahead);
        Some(Box::new(Renderer::new(&fir, self.timing.blocks)))
    }
}
