use super::Method;
use crate::error::{Error, check_range};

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
    /// Rounded to a power of two of samples; for one microphone or moving pans, or 3 or 5 times one.
    pub window_ms: Option<f32>,
    pub iterations: Option<usize>,
    /// NMF bases for each source, or for all of them if they share their bases.
    pub bases: Option<usize>,
    /// The weight of NMF's sparsity penalty.
    pub penalty: Option<f32>,
    pub seed: u64,
}

impl Options {
    /// Whether a method was chosen, or `auto` was told how to fit.
    pub(crate) fn is_tuned(&self) -> bool {
        self.method != Method::AUTO || self.window_ms.is_some() || self.iterations.is_some()
    }

    /// Refuses values past the limits, and options that the method would ignore.
    pub fn check(&self) -> Result<(), Error> {
        let ranges = [
            ("the window in ms", self.window_ms.map(f64::from), 4.0..=8192.0),
            ("the number of iterations", self.iterations.map(|n| n as f64), 0.0..=100_000.0),
            ("the number of bases", self.bases.map(|n| n as f64), 1.0..=256.0),
            ("the penalty", self.penalty.map(f64::from), 0.0..=1000.0),
        ];
        for (what, given, range) in ranges {
            given.map_or(Ok(()), |given| check_range(what, given, range))?;
        }
        for (option, given) in
            [("bases", self.bases.is_some()), ("penalty", self.penalty.is_some())]
        {
            self.method.check_option(option, given)?;
        }
        if self.penalty.is_some() && self.method.chosen("sparsity") == Some("none") {
            return Err(Error::Conflict("a penalty needs a kind of sparsity"));
        }
        self.method.check()
    }
}
