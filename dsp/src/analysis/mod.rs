//! What can be told of a take before anything is fitted to it: each track's role, and who hears whom.

mod delays;
mod evidence;
mod levels;
mod links;
mod places;
mod roles;
mod swing;
mod take;

pub use levels::{HIGHEST_HZ, loudest};
pub use links::{LATEST_SECONDS, find_links};
pub use places::are_in_different_places;
pub use roles::{Hint, Reason, Role, find_roles};
pub use take::{BIN_HZ, Take, centred, frame_samples};
