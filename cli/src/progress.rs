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
    pub fn new(wants_cost: bool, quiet: bool) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("Separating {bar:40} {percent:>3} %, {eta} left")?;
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(STEPS) };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        bar.tick();
        Ok(Self { bar, wants_cost })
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
