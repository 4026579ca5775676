//! What is applied to audio: the matrices as FIR filters, with the sources' scale and order, or a
//! filter for each frame from a frozen model.

mod causal;
mod convolver;
pub mod debleed;
mod fir;
mod frame;
mod guard;
mod order;
mod partitioned;
mod projection;
mod stream;
mod wiener;

pub use convolver::{Blocks, Convolver, Renderer};
pub use fir::Fir;
pub use frame::FrameFilter;
pub use guard::Guard;
pub use order::{Delays, best_assignment};
pub use partitioned::convolve;
pub use projection::{Projection, Shares};
pub use stream::{FrameStream, Framing};
pub use wiener::Wiener;

use crate::linalg::in_parallel;
use crate::linalg::rows::combine;

/// Adds a last stem: what the others leave of the signals.
pub fn with_the_rest(
    mut stems: Vec<Vec<Vec<f32>>>,
    mut signals: Vec<Vec<f32>>,
) -> Vec<Vec<Vec<f32>>> {
    for stem in &stems {
        in_parallel((&mut signals, stem), |(rest, stem)| combine(rest, stem, |a, b| a - b));
    }
    stems.push(signals);
    stems
}

#[cfg(test)]
mod tests;
