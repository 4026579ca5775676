//! Audio files in. What a file is comes from its contents, never its name.

pub mod chunks;
mod compressed;
pub mod headers;
mod priming;
mod stored;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chunks::Chunks;
use compressed::{Compressed, Damage};
use rayon::prelude::*;
pub use stored::{Layout, Stored};
use symphonia::core::audio::conv::ConvertibleSample;
use unbraid_dsp::Audio;
use unbraid_dsp::long::{self, Format, Timeline, Track};

use crate::progress::Progress;
use crate::report::clock_time;

pub enum Container {
    /// A WAV or an AIFF.
    Chunked(Chunks),
    Flac,
    Other,
}

/// A file whose header has been read.
pub struct Opened {
    pub path: PathBuf,
    pub container: Container,
    pub layout: Layout,
    samples: Samples,
}

enum Samples {
    Stored(Stored),
    Compressed(Box<Compressed>),
}

/// A file that can be read in any order.
pub struct Input {
    pub path: PathBuf,
    pub container: Container,
    pub stored: Stored,
    pub is_damaged: bool,
}

/// Reads the headers.
pub fn open(paths: &[PathBuf]) -> Result<Vec<Opened>> {
    paths.iter().map(|path| Opened::new(path).with_context(|| cannot_read(path))).collect()
}

pub fn microphones(files: &[Opened]) -> usize {
    files.iter().map(|file| file.layout.channels).sum()
}

/// Decodes the compressed files into nameless ones in `folder`, and warns of any damage.
pub fn load(files: Vec<Opened>, folder: &Path, progress: &Progress) -> Result<Vec<Input>> {
    let bytes = |file: &Opened| match &file.samples {
        Samples::Stored(_) => 0,
        Samples::Compressed(compressed) => compressed.bytes,
    };
    progress.start("Decoding", Some(files.iter().map(bytes).sum()).filter(|&bytes| bytes > 0))?;
    let load = |file: Opened| {
        let failed = cannot_read(&file.path);
        file.load(folder, progress).context(failed)
    };
    files.into_par_iter().map(load).collect()
}

/// The recordings that the files make up.
pub fn align<'a>(inputs: &'a [Input], progress: &Progress) -> Result<Vec<Timeline<'a>>> {
    progress.start("Lining the files up", None)?;
    Ok(long::align(&inputs.iter().map(|input| input as &dyn Track).collect::<Vec<_>>())?)
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {path:?}")
}

impl Opened {
    fn new(path: &Path) -> Result<Self> {
        let kind = path.metadata()?.file_type();
        ensure!(!kind.is_dir(), "it is a folder");
        ensure!(kind.is_file(), "it is a pipe or a device, and only a file can be read twice");
        let file = File::open(path)?;
        let (container, layout, samples) = if let Some(chunks) = Chunks::read(&file)? {
            let (layout, bytes) = headers::parse(&file, &chunks)?;
            let stored = Stored { file: file.into(), layout, bytes };
            ensure!(stored.format().samples > 0, "it holds no samples");
            (Container::Chunked(chunks), layout, Samples::Stored(stored))
        } else {
            let compressed = Box::new(Compressed::open(file)?);
            let container = if compressed.is_flac() { Container::Flac } else { Container::Other };
            (container, compressed.layout, Samples::Compressed(compressed))
        };
        Audio::check_sample_rate(layout.sample_rate)?;
        Ok(Self { path: path.to_owned(), container, layout, samples })
    }

    fn load(self, folder: &Path, progress: &Progress) -> Result<Input> {
        let Self { path, container, samples, .. } = self;
        let (stored, mut damage) = match samples {
            Samples::Stored(stored) => (stored, Damage::default()),
            Samples::Compressed(compressed) => compressed.decode(folder, progress)?,
        };
        let format = stored.format();
        ensure!(format.samples > 0, "it holds no samples");
        damage.cut_short |= matches!(&container, Container::Chunked(chunks) if chunks.unfinished);
        if damage.cut_short {
            let end = clock_time(format.seconds());
            progress.warn(&format!("{path:?} was cut short; it is read to its real end, at {end}"));
        }
        if damage.lost_samples > 0 {
            let lost = damage.lost_samples as f64 / f64::from(format.sample_rate);
            progress.warn(&format!("{path:?} is damaged; {lost:.2} s of it became silence"));
        }
        let is_damaged = damage.cut_short || damage.lost_samples > 0;
        Ok(Input { path, container, stored, is_damaged })
    }
}

impl Input {
    pub fn samples<S: ConvertibleSample>(&self, range: Range<u64>) -> io::Result<Vec<Vec<S>>> {
        let named = |error| io::Error::other(format!("{}: {error}", cannot_read(&self.path)));
        self.stored.read(range).map_err(named)
    }
}

impl Track for Input {
    fn format(&self) -> Format {
        self.stored.format()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<Vec<f32>>> {
        self.samples(range)
    }
}
