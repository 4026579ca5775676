//! Each method as a pairing of a source model and a spatial update.

mod auto;
mod auxiva;
mod catalogue;
mod entry;
mod fastiva;
mod fdica;
mod fit;
mod full_rank;
mod ica;
mod ilrma;
mod iva;
mod job;
mod learned;
mod online;
mod options;
mod pans;
mod recording;
mod report;
mod single;
mod solver;
mod stage;

pub use auto::{bleed, count_panned, count_sources, swing_db};
pub use catalogue::METHODS;
pub use entry::{Choice, Method, Mixing, Work};
pub use fit::Reduced;
pub use full_rank::{Moving, Plan, Start, refit_spectra};
pub use job::Job;
pub use learned::{Bases, Clues, Learned};
pub use options::{Options, Sources};
pub use pans::moving_pans;
pub use recording::{Excerpt, Recording, at_full_scale, fade_ends};
pub use report::{Muted, Observer, Report};
pub use single::{Recipe, by_sound};
pub use solver::Solver;

pub use crate::linalg::Iterative;
pub use stage::{Demixing, Stage, Variances, run_iterations, run_stages};
