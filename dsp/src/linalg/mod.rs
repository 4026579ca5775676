//! Small complex matrices, one frequency bin per SIMD lane.
//!
//! Sixteen neighbouring bins make a *tile*. Kernels are written once, on `f32x16`, which
//! `fearless_simd` lowers to AVX-512, AVX2, SSE or NEON at run time.

pub mod hermitian;
mod lanes;
mod matrices;
mod polar;
pub mod rows;
mod small;

use rayon::prelude::*;
use realfft::num_complex::{Complex32, Complex64};

pub use lanes::{ComplexLanes, Cx, LANES, Lanes, Load, Real, across_lanes, transpose};
pub use matrices::Matrices;
pub use polar::{nearest_unitary, remove_rotation};
pub use small::{Small, dot};

/// The most channels that the kernels are compiled for.
pub const MAX_CHANNELS: usize = 8;

/// Runs `$body` with `$simd` bound to this CPU's best instruction set.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}

/// Runs `$body` with the channel count as the constant `$n`, so that its loops unroll.
macro_rules! with_channels {
    ($count:expr, $n:ident => $body:expr) => {
        $crate::linalg::with_channels!($count, $n => $body; 2 3 4 5 6 7 8)
    };
    ($count:expr, $n:ident => $body:expr; $($size:literal)+) => {
        match $count {
            $($size => {
                const $n: usize = $size;
                $body
            })+
            other => unreachable!("{other} channels passed the input check"),
        }
    };
}

pub(crate) use {vectorised, with_channels};

/// A fit that improves by steps.
pub trait Iterative {
    fn iterate(&mut self);
    fn cost(&self) -> f64;
}

pub fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

pub fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

/// `work` of each item, in their order, on rayon's threads, and [`without_denormals`] on all of them.
pub fn in_parallel<I: IntoParallelIterator, T: Send>(
    items: I,
    work: impl Fn(I::Item) -> T + Send + Sync,
) -> Vec<T> {
    items.into_par_iter().map(|item| without_denormals(|| work(item))).collect()
}

/// Zeros, which rayon's threads write: the first touch of so much memory is slow.
pub fn zeros(length: usize) -> Vec<Lanes> {
    rayon::iter::repeat_n(Lanes::ZERO, length).with_min_len(1 << 12).collect()
}

/// Runs `work` with denormal numbers flushed to zero: they are a hundred times slower on some CPUs.
pub fn without_denormals<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: this changes the floating-point mode of this thread until `work` returns. No
    // arithmetic in this crate depends on gradual underflow.
    unsafe { no_denormals::no_denormals(work) }
}
