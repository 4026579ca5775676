//! Synthetic recordings with known answers, for the tests and the demo.

mod room;
mod score;
mod take;
mod voice;

pub use room::{Scene, convolve};
pub use score::{difference_db, energy, peak};
pub use take::{Part, Recorded, Take};
pub use voice::{drums, instrument, noise, talker};

/// Channels x samples.
pub type Channels = Vec<Vec<f32>>;

/// The sample-wise sum of equally shaped recordings.
pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Channels>) -> Channels {
    let add = |mut total: Channels, part: Channels| {
        total.iter_mut().flatten().zip(part.iter().flatten()).for_each(|(to, from)| *to += from);
        total
    };
    parts.into_iter().cloned().reduce(add).unwrap_or_default()
}
