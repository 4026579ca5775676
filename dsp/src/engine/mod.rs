//! The two ways to run a method: on a whole recording, and on a stream.

pub mod file;
mod finish;
pub mod live;
