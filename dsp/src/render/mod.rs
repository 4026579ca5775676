//! What is applied to audio: the matrices as FIR filters, with the sources' scale and order.

mod causal;
mod convolver;
mod fir;
mod guard;
mod order;
mod partitioned;
mod projection;

pub use convolver::{Blocks, Convolver, Renderer};
pub use fir::Fir;
pub use guard::Guard;
pub use order::Delays;
pub use partitioned::convolve;
pub use projection::{Projection, Shares};

#[cfg(test)]
mod tests;
