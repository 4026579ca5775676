//! The ways to run a method: on a whole recording, on one too long to hold, and on a stream.

mod by_sound;
mod close;
pub mod file;
mod finish;
mod images;
pub mod live;
pub mod long;
mod timeline;
