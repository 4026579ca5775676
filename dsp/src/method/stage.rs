//! Runs of the solver with one model each.

use std::time::Instant;

use super::{Observer, Report, Solver};
use crate::error::Error;
use crate::source::{Broadband, Contrast, Local, LowRank, SourceModel};
use crate::spatial::Update;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variances {
    Broadband(Contrast),
    Local,
    LowRank { bases: usize, partition: bool, seed: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub variances: Variances,
    pub update: Update,
    pub iterations: usize,
}

impl Variances {
    /// The model, fitted to the solver's present outputs.
    pub fn start(self, solver: &mut Solver) -> Box<dyn SourceModel> {
        let shape = solver.shape();
        let mut model: Box<dyn SourceModel> = match self {
            Self::Broadband(contrast) => Box::new(Broadband::new(shape, contrast)),
            Self::Local => Box::new(Local::new(shape)),
            Self::LowRank { bases, partition, seed } => {
                let mut levels = Broadband::new(shape, Contrast::Gauss);
                solver.observe(&mut levels);
                Box::new(LowRank::new(shape, bases, partition, seed, levels.powers()))
            }
        };
        solver.observe(model.as_mut());
        model
    }
}

/// Runs the stages in turn, and adds what they did to `report`.
pub fn run_stages(
    solver: &mut Solver,
    stages: &[Stage],
    observer: &mut dyn Observer,
    report: &mut Report,
) -> Result<(), Error> {
    let (total, mut done) = (stages.iter().map(|stage| stage.iterations).sum::<usize>(), 0);
    for stage in stages.iter().filter(|stage| stage.iterations > 0) {
        let mut started = Instant::now();
        solver.equalise();
        let mut model = stage.variances.start(solver);
        for _ in 0..stage.iterations {
            solver.iterate(model.as_mut(), stage.update);
            report.solve_seconds += started.elapsed().as_secs_f64();
            report.iterations += 1;
            if observer.wants_cost() {
                report.cost.push(solver.cost(model.as_ref()));
            }
            done += 1;
            if observer.progress(done as f32 / total as f32).is_break() {
                return Err(Error::Cancelled);
            }
            started = Instant::now();
        }
    }
    Ok(())
}
