//! Each method as a pairing of a source model and a spatial update.

mod auto;
mod catalogue;
mod fit;
mod job;
mod options;
mod recording;
mod report;
mod solver;
mod stage;

pub use auto::count_sources;
pub use catalogue::{METHODS, Method};
pub use fit::Reduced;
pub use job::Job;
pub use options::{Model, Options, Sources};
pub use recording::{Excerpt, Recording};
pub use report::{Muted, Observer, Report};
pub use solver::{Solver, Threads};
pub use stage::{Stage, Variances, run_stages};
