use std::path::Path;

use anyhow::Result;
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

pub fn write(path: &Path, channels: &[Vec<f32>], sample_rate: u32) -> Result<()> {
    let (count, sample_format) = (channels.len() as u16, SampleFormat::Float);
    let spec = WavSpec { channels: count, sample_rate, bits_per_sample: 32, sample_format };
    let mut writer = WavWriter::create(path, spec)?;
    let mut samples = (0..channels[0].len()).flat_map(|i| channels.iter().map(move |c| c[i]));
    samples.try_for_each(|sample| writer.write_sample(sample))?;
    Ok(writer.finalize()?)
}

/// A float file's channels and sample rate.
pub fn read(path: &Path) -> Result<(Vec<Vec<f32>>, u32)> {
    let mut reader = WavReader::open(path)?;
    let samples = reader.samples::<f32>().collect::<Result<Vec<_>, _>>()?;
    let count = usize::from(reader.spec().channels);
    let channel = |m| samples.iter().skip(m).step_by(count).copied().collect();
    Ok(((0..count).map(channel).collect(), reader.spec().sample_rate))
}
