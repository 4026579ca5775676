//! The allocator, and keeping it from hoarding.

use std::ops::ControlFlow;

use unbraid_dsp::Observer;

/// It keeps freed spectrograms for reuse. The system's allocator returns each to the kernel, which
/// takes much of the time.
#[cfg(not(windows))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An observer that gives freed memory back between the steps of learning, which report no progress.
/// Their buffers fit each other's gaps badly, and the peak would creep up over the hours.
pub struct Thrifty<'a>(pub &'a mut dyn Observer);

impl Observer for Thrifty<'_> {
    fn progress(&mut self, share: f32) -> ControlFlow<()> {
        #[cfg(not(windows))]
        if share == 0.0 {
            rayon::broadcast(|_| mimalloc::collect(true));
        }
        self.0.progress(share)
    }

    fn wants_cost(&self) -> bool {
        self.0.wants_cost()
    }
}
