//! The one list of methods that the command, the plugin and the tests read.

use super::fit::as_published;
use super::{Job, Learned, Model, Options, Variances};
use crate::error::Error;
use crate::source::Contrast;

/// A way to separate. See [`METHODS`].
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub name: &'static str,
    pub summary: &'static str,
    /// The further fields of [`Options`] that it reads.
    pub options: &'static [&'static str],
    /// Gives `None` if there is nothing to separate.
    pub(crate) learn: fn(&mut Job) -> Result<Option<Learned>, Error>,
}

pub const METHODS: &[Method] = &[Method::AUTO, Method::AUXIVA, Method::ILRMA];

impl Method {
    pub const AUTO: Self = Self {
        name: "auto",
        summary: "Chooses the model and the window from the recording, and leaves alone what it is unsure of",
        options: &[],
        learn: super::auto::learn,
    };
    pub const AUXIVA: Self = Self {
        name: "auxiva",
        summary: "Independent vector analysis by auxiliary functions (Ono 2011)",
        options: &["model", "update"],
        learn: |job| as_published(job, auxiva(job.options)),
    };
    pub const ILRMA: Self = Self {
        name: "ilrma",
        summary: "Independent low-rank matrix analysis (Kitamura and others 2016)",
        options: &["bases", "partition", "update"],
        learn: |job| as_published(job, ilrma(job.options)),
    };

    pub fn named(name: &str) -> Option<Self> {
        METHODS.iter().copied().find(|method| method.name == name)
    }
}

impl Default for Method {
    fn default() -> Self {
        Self::AUTO
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

fn auxiva(options: &Options) -> Variances {
    match options.model.unwrap_or(Model::Laplace) {
        Model::Laplace => Variances::Broadband(Contrast::Laplace),
        Model::Gauss => Variances::Broadband(Contrast::Gauss),
        Model::LogCosh => Variances::Broadband(Contrast::LogCosh),
        Model::Local => Variances::Local,
    }
}

fn ilrma(options: &Options) -> Variances {
    let Options { bases, partition, seed, .. } = *options;
    let bases = bases.unwrap_or(if partition { 16 } else { 8 });
    Variances::LowRank { bases, partition, seed }
}
