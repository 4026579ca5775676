//! Audio files out.

mod chunked;
mod destination;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use chunked::Shell;
pub use destination::{Destination, cannot_write, folder_of};
use flac_codec::encode::{FlacChannelWriter, Options};
use flac_codec::metadata::{self, Block};
use unbraid_dsp::long::{Format, Track};

use crate::encoding::Encoding;
use crate::read::{Container, Input, Layout};

pub struct Writer<'a> {
    body: Body<'a>,
    encoding: Encoding,
    /// Samples that were held at full scale.
    clipped: u64,
}

enum Body<'a> {
    Chunked(Shell<'a>, BufWriter<File>),
    Flac(Box<FlacChannelWriter<BufWriter<File>>>),
}

/// Whether a file is written again in its own format. The others become WAV.
pub fn keeps_format(container: &Container, layout: &Layout) -> bool {
    !matches!(container, Container::Other) && layout.encoding.is_some()
}

impl<'a> Writer<'a> {
    pub fn float_wave(file: File, format: Format) -> Result<Self> {
        Self::chunked(file, Shell::wave(format, Encoding::FLOAT), Encoding::FLOAT)
    }

    /// A file with the length, rate, depth and metadata of `input`.
    pub fn like(input: &'a Input, file: File) -> Result<Self> {
        let format = input.format();
        let encoding = input.stored.layout.encoding.unwrap_or(Encoding::FLOAT);
        match &input.container {
            Container::Chunked(chunks) => {
                Self::chunked(file, Shell::like(&input.stored, chunks), encoding)
            }
            Container::Other => Self::chunked(file, Shell::wave(format, encoding), encoding),
            Container::Flac => {
                let writer = FlacChannelWriter::new(
                    BufWriter::new(file),
                    with_metadata_of(&input.path)?,
                    format.sample_rate,
                    encoding.bits,
                    format.channels as u8,
                    Some(format.samples),
                )?;
                Ok(Self { body: Body::Flac(Box::new(writer)), encoding, clipped: 0 })
            }
        }
    }

    fn chunked(file: File, shell: Shell<'a>, encoding: Encoding) -> Result<Self> {
        let mut file = BufWriter::new(file);
        shell.open(&mut file)?;
        Ok(Self { body: Body::Chunked(shell, file), encoding, clipped: 0 })
    }

    /// Appends samples to every channel.
    pub fn write<S: Copy + Into<f64>>(&mut self, channels: &[Vec<S>]) -> Result<()> {
        let Self { body, encoding, clipped } = self;
        match body {
            Body::Chunked(_, file) => file.write_all(&encoding.interleave(channels, clipped))?,
            Body::Flac(writer) => {
                let whole = |channel: &Vec<S>| -> Vec<i32> {
                    channel.iter().map(|&sample| encoding.whole(sample.into(), clipped)).collect()
                };
                writer.write(channels.iter().map(whole).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// Returns how many samples were clipped.
    pub fn finish(self) -> Result<u64> {
        match self.body {
            Body::Chunked(shell, mut file) => shell.close(&mut file).and_then(|()| file.flush())?,
            Body::Flac(writer) => writer.finalize()?,
        }
        Ok(self.clipped)
    }
}

/// A FLAC's tags, pictures, cue sheet, and what programs keep in it, such as a WAV's `bext`.
fn with_metadata_of(path: &Path) -> Result<Options> {
    let mut options = Options::default();
    for block in metadata::blocks(path)?.map_while(Result::ok) {
        match block {
            Block::VorbisComment(block) => options.add_block(block),
            Block::Picture(block) => options.add_block(block),
            Block::Cuesheet(block) => options.add_block(block),
            Block::Application(block) => options.add_block(block),
            Block::Streaminfo(_) | Block::Padding(_) | Block::SeekTable(_) => continue,
        };
    }
    Ok(options)
}
