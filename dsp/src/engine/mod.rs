//! The two ways to run a method: on a whole recording, and on a stream.

pub mod file;
pub mod live;

use crate::linalg::LANES;

/// Nothing above this is heard, so nothing above it is separated.
const HIGHEST_HZ: usize = 24_000;

/// The bins of a window that are learned: all of them, or whole tiles up to [`HIGHEST_HZ`].
fn learned_bins(window_samples: usize, sample_rate: u32) -> usize {
    let heard = window_samples * HIGHEST_HZ / sample_rate as usize + 1;
    heard.next_multiple_of(LANES).min(window_samples / 2 + 1)
}
