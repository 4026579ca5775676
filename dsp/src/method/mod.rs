//! Each method as a pairing of a source model and a spatial update.

mod catalogue;
mod options;
mod report;
mod solver;
mod stage;

pub use catalogue::{METHODS, Method};
pub use options::{Model, Options};
pub use report::{Observer, Report};
pub use solver::{Solver, Threads};
pub use stage::{Stage, Variances, run_stages};
