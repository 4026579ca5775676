//! The one list of methods that the command, the plugin and the tests read.

use super::fit::as_published;
use super::{Job, Model, Options, Stage, Variances};
use crate::error::Error;
use crate::refine::Stems;
use crate::source::Contrast;
use crate::spatial::Update;

/// A way to separate. See [`METHODS`].
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub name: &'static str,
    pub summary: &'static str,
    /// The further fields of [`Options`] that it reads.
    pub options: &'static [&'static str],
    /// The window, unless one is given.
    pub window_ms: f32,
    /// The iterations on a file, unless they are given.
    pub iterations: usize,
    pub(crate) separate: fn(&mut Job) -> Result<Stems, Error>,
    pub(crate) stages: fn(&Options, usize) -> Vec<Stage>,
}

pub const METHODS: &[Method] = &[Method::AUTO, Method::AUXIVA, Method::ILRMA];

impl Method {
    pub const AUTO: Self = Self {
        name: "auto",
        summary: "Chooses the model and the window from the recording, and leaves alone what it is unsure of",
        options: &[],
        window_ms: 1024.0,
        iterations: 20,
        separate: super::auto::separate,
        stages: auto,
    };
    pub const AUXIVA: Self = Self {
        name: "auxiva",
        summary: "Independent vector analysis by auxiliary functions (Ono 2011)",
        options: &["model", "update"],
        window_ms: 512.0,
        iterations: 50,
        separate: as_published,
        stages: auxiva,
    };
    pub const ILRMA: Self = Self {
        name: "ilrma",
        summary: "Independent low-rank matrix analysis (Kitamura and others 2016)",
        options: &["bases", "partition", "update"],
        window_ms: 512.0,
        iterations: 50,
        separate: as_published,
        stages: ilrma,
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

fn auto(_: &Options, iterations: usize) -> Vec<Stage> {
    let stage = |variances, iterations| Stage { variances, update: Update::Ip2, iterations };
    let local = iterations / 2;
    vec![
        stage(Variances::Broadband(Contrast::Gauss), iterations - local),
        stage(Variances::Local, local),
    ]
}

fn auxiva(options: &Options, iterations: usize) -> Vec<Stage> {
    let variances = match options.model.unwrap_or(Model::Laplace) {
        Model::Laplace => Variances::Broadband(Contrast::Laplace),
        Model::Gauss => Variances::Broadband(Contrast::Gauss),
        Model::LogCosh => Variances::Broadband(Contrast::LogCosh),
        Model::Local => Variances::Local,
    };
    vec![Stage { variances, update: options.update.unwrap_or(Update::Ip), iterations }]
}

fn ilrma(options: &Options, iterations: usize) -> Vec<Stage> {
    let Options { bases, partition, seed, .. } = *options;
    let bases = bases.unwrap_or(if partition { 16 } else { 8 });
    let variances = Variances::LowRank { bases, partition, seed };
    vec![Stage { variances, update: options.update.unwrap_or(Update::Ip), iterations }]
}
