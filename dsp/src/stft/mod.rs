//! The short-time Fourier transform, and spectra laid out for the kernels.

mod fft;
mod outputs;
mod spectra;
mod transform;

pub use fft::Fft;
pub use outputs::{Outputs, Weights, padded};
pub use spectra::{Spectra, TileSpectra};
pub use transform::{Stft, window_samples};
