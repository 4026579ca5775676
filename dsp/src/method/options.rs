use super::Method;
use crate::error::{Error, check_range};
use crate::spatial::Update;

/// AuxIVA's source models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Laplace,
    /// A Gaussian whose variance changes with time.
    Gauss,
    LogCosh,
    /// A Gaussian whose variance is the power in the neighbouring bins.
    Local,
}

/// How many sources to find.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sources {
    #[default]
    PerMicrophone,
    /// From two to [`Method::most_sources`].
    Count(usize),
    /// As many as the recording holds: up to the number of microphones, unless it is a panned mix.
    Estimate,
}

/// How to separate. `None` leaves a choice to the method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    pub method: Method,
    pub sources: Sources,
    /// Rounded to the nearest power of two of samples.
    pub window_ms: Option<f32>,
    pub iterations: Option<usize>,
    /// NMF bases for each source; with `partition`, for all sources together.
    pub bases: Option<usize>,
    /// The sources share their bases, through ILRMA's partitioning function or MNMF's latent variables.
    pub partition: bool,
    /// MNMF gives each basis a spatial covariance of its own.
    pub per_basis: bool,
    pub model: Option<Model>,
    pub update: Option<Update>,
    pub seed: u64,
}

impl Options {
    /// Refuses values past the limits, and options that the method would ignore.
    pub fn check(&self) -> Result<(), Error> {
        let ranges = [
            ("the window in ms", self.window_ms.map(f64::from), 4.0..=8192.0),
            ("the number of iterations", self.iterations.map(|n| n as f64), 0.0..=100_000.0),
            ("the number of bases", self.bases.map(|n| n as f64), 1.0..=256.0),
        ];
        for (what, given, range) in ranges {
            given.map_or(Ok(()), |given| check_range(what, given, range))?;
        }
        if self.partition && self.per_basis && self.method.options.contains(&"per-basis") {
            return Err(Error::UnusedOption { method: "mnmf per basis", option: "partition" });
        }
        let given = [
            ("bases", self.bases.is_some()),
            ("partition", self.partition),
            ("per-basis", self.per_basis),
            ("model", self.model.is_some()),
            ("update", self.update.is_some()),
        ];
        match given.iter().find(|(option, given)| *given && !self.method.options.contains(option)) {
            Some(&(option, _)) => Err(Error::UnusedOption { method: self.method.name, option }),
            None => Ok(()),
        }
    }
}
