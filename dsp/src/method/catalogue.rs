//! The one list of methods that the command, the plugin and the tests read.

use super::fit::as_published;
use super::full_rank::{self, Fit};
use super::{Job, Learned, Model, Options, Variances};
use crate::error::{Error, check_range};
use crate::source::Contrast;

/// A way to separate. See [`METHODS`].
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub name: &'static str,
    pub summary: &'static str,
    /// The further fields of [`Options`] that it reads.
    pub options: &'static [&'static str],
    /// How it finds more sources than there are microphones, if it can.
    pub(crate) crowded: Option<Fit>,
    /// Gives `None` if there is nothing to separate.
    pub(crate) learn: fn(&mut Job) -> Result<Option<Learned>, Error>,
}

pub const METHODS: &[Method] =
    &[Method::AUTO, Method::AUXIVA, Method::ILRMA, Method::MNMF, Method::FASTMNMF];

impl Method {
    pub const AUTO: Self = Self {
        name: "auto",
        summary: "Chooses the model and the window from the recording, and leaves alone what it is unsure of",
        options: &[],
        crowded: Some(super::auto::fit_crowded),
        learn: super::auto::learn,
    };
    pub const AUXIVA: Self = Self {
        name: "auxiva",
        summary: "Independent vector analysis by auxiliary functions (Ono 2011)",
        options: &["model", "update"],
        crowded: None,
        learn: |job| as_published(job, auxiva(job.options)),
    };
    pub const ILRMA: Self = Self {
        name: "ilrma",
        summary: "Independent low-rank matrix analysis (Kitamura and others 2016)",
        options: &["bases", "partition", "update"],
        crowded: None,
        learn: |job| as_published(job, ilrma(job.options)),
    };
    pub const MNMF: Self = Self {
        name: "mnmf",
        summary: "Multichannel NMF with full-rank spatial covariances (Sawada and others 2013)",
        options: &["bases", "partition", "per-basis"],
        crowded: Some(full_rank::mnmf),
        learn: |job| full_rank::learn(job, full_rank::mnmf),
    };
    pub const FASTMNMF: Self = Self {
        name: "fastmnmf",
        summary: "Multichannel NMF with jointly diagonal covariances (Sekiguchi and others 2020)",
        options: &["bases", "update"],
        crowded: Some(full_rank::fastmnmf),
        learn: |job| full_rank::learn(job, full_rank::fastmnmf),
    };

    /// The most sources that any method finds.
    pub const MOST_SOURCES: usize = 8;

    /// Whether it can find more sources than there are microphones.
    pub fn is_full_rank(&self) -> bool {
        self.crowded.is_some()
    }

    pub fn most_sources(&self, microphones: usize) -> usize {
        if self.is_full_rank() { Self::MOST_SOURCES } else { microphones }
    }

    /// Refuses a number of sources that it cannot find.
    pub(crate) fn check_sources(&self, count: usize, microphones: usize) -> Result<(), Error> {
        let what = match self.is_full_rank() {
            true => "the number of sources",
            false => "with a method that needs a microphone for each, the number of sources",
        };
        check_range(what, count as f64, 2.0..=self.most_sources(microphones) as f64)
    }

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
