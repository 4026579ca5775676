//! Stems out. No file appears under its final name until all are whole.

use std::fs;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hound::{SampleFormat, WavSpec, WavWriter};
use tempfile::NamedTempFile;
use unbraid_dsp::Audio;

/// A WAV's sizes are 32-bit, and its header takes a little of that.
const LARGEST_WAV_BYTES: u64 = u32::MAX as u64 - 1024;

pub struct Destination {
    folder: PathBuf,
    /// One for each microphone, which is the most sources there can be.
    paths: Vec<PathBuf>,
}

impl Destination {
    /// Refuses, before any work is done, to write where something would be lost.
    pub fn new(
        inputs: &[PathBuf],
        folder: Option<&Path>,
        mix: &Audio,
        force: bool,
    ) -> Result<Self> {
        let bytes = (mix.samples() * mix.channels.len() * size_of::<f32>()) as u64;
        ensure!(bytes <= LARGEST_WAV_BYTES, "each stem would pass the 4 GiB that a WAV can hold");
        let folder = folder.or(inputs[0].parent()).unwrap_or(Path::new("")).to_owned();
        let path = |n| {
            let mut name = inputs[0].file_stem().unwrap_or_default().to_owned();
            name.push(format!(".source{n}.wav"));
            folder.join(name)
        };
        let paths: Vec<_> = (1..=mix.channels.len()).map(path).collect();
        let inputs: Vec<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        for path in &paths {
            if let Ok(existing) = path.canonicalize() {
                ensure!(!inputs.contains(&existing), "{path:?} is an input; choose another --out");
                ensure!(force, "{path:?} exists; --force replaces it");
            }
        }
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make the folder {folder:?}"))?;
        Ok(Self { folder, paths })
    }

    pub fn write(&self, stems: &[Audio]) -> Result<&[PathBuf]> {
        let failed = |path: &PathBuf| format!("cannot write {path:?}");
        let draft = |(stem, path)| self.draft(stem).with_context(|| failed(path));
        let drafts = stems.iter().zip(&self.paths).map(draft).collect::<Result<Vec<_>>>()?;
        for (draft, path) in drafts.into_iter().zip(&self.paths) {
            draft.persist(path).map_err(|error| error.error).with_context(|| failed(path))?;
        }
        Ok(&self.paths[..stems.len()])
    }

    fn draft(&self, stem: &Audio) -> Result<NamedTempFile> {
        // Made as any file is, since a temporary file would be readable by its owner alone.
        let mut draft = tempfile::Builder::new()
            .prefix(".unbraid-")
            .make_in(&self.folder, |path| fs::File::create_new(path))?;
        let spec = WavSpec {
            channels: stem.channels.len() as u16,
            sample_rate: stem.sample_rate,
            bits_per_sample: 32,
            sample_format: SampleFormat::Float,
        };
        let mut writer = WavWriter::new(BufWriter::with_capacity(1 << 18, &mut draft), spec)?;
        for i in 0..stem.samples() {
            stem.channels.iter().try_for_each(|channel| writer.write_sample(channel[i]))?;
        }
        writer.finalize()?;
        Ok(draft)
    }
}
