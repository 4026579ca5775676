use std::ops::ControlFlow;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use unbraid_dsp::Observer;

const STEPS: u64 = 1000;

/// A bar on a terminal, and nothing in a pipe.
pub struct Progress {
    bar: ProgressBar,
    wants_cost: bool,
}

impl Progress {
    pub fn new(wants_cost: bool, quiet: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        Self { bar: bar.with_finish(ProgressFinish::AndClear), wants_cost }
    }

    /// Starts a stage that reports to this as an [`Observer`].
    pub fn observe(&self, stage: &'static str) -> anyhow::Result<()> {
        self.start(stage, Some(STEPS))
    }

    /// Starts a stage, of so many steps if that is known.
    pub fn start(&self, stage: &'static str, steps: Option<u64>) -> anyhow::Result<()> {
        let measured = "{msg} {bar:40} {percent:>3} %, {eta} left";
        self.bar.set_style(ProgressStyle::with_template(steps.map_or("{msg}", |_| measured))?);
        self.bar.set_message(stage);
        self.bar.set_length(steps.unwrap_or(1));
        self.bar.reset();
        Ok(())
    }

    pub fn advance(&self, steps: u64) {
        self.bar.inc(steps);
    }

    pub fn warn(&self, warning: &str) {
        self.bar.suspend(|| eprintln!("unbraid: warning: {warning}"));
    }
}

impl Observer for Progress {
    fn progress(&mut self, share: f32) -> ControlFlow<()> {
        self.bar.set_position(self.bar.position().max((share * STEPS as f32) as u64));
        ControlFlow::Continue(())
    }

    fn wants_cost(&self) -> bool {
        self.wants_cost
    }
}
