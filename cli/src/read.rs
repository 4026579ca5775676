//! Audio files in.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::errors::Error;
use symphonia::core::formats::{TrackType, probe::Hint};
use symphonia::core::io::MediaSourceStream;
use unbraid_dsp::Audio;

/// The channels of all the files, in order.
pub fn recording(paths: &[PathBuf]) -> Result<Audio> {
    let open = |path: &PathBuf| Reader::open(path).with_context(|| format!("cannot read {path:?}"));
    let readers = paths.iter().map(open).collect::<Result<Vec<_>>>()?;
    let sample_rate = readers[0].sample_rate;
    Audio::check_format(sample_rate, readers.iter().map(|reader| reader.channels).sum())?;
    let mut audio = Audio { sample_rate, channels: Vec::new() };
    for (reader, path) in readers.into_iter().zip(paths) {
        let (rate, first) = (reader.sample_rate, &paths[0]);
        ensure!(rate == sample_rate, "{path:?} is at {rate} Hz, but {first:?} at {sample_rate} Hz");
        let channels = reader.decode().with_context(|| format!("cannot read {path:?}"))?;
        let length = channels[0].len();
        audio.channels.extend(channels);
        let expected = audio.samples();
        ensure!(length == expected, "{path:?} has {length} samples, but {first:?} has {expected}");
    }
    Ok(audio)
}

struct Reader {
    format: Box<dyn symphonia::core::formats::FormatReader>,
    decoder: Box<dyn symphonia::core::codecs::audio::AudioDecoder>,
    sample_rate: u32,
    channels: usize,
    claimed_samples: Option<u64>,
}

impl Reader {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        ensure!(!file.metadata()?.is_dir(), "it is a folder");
        let stream = MediaSourceStream::new(Box::new(file), Default::default());
        let format = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(|error| {
                anyhow!("it is not a WAV file, is damaged, or is a kind that is not read ({error})")
            })?;
        let track = format.default_track(TrackType::Audio).context("it holds no audio")?;
        let codec = track.codec_params.as_ref().and_then(|codec| codec.audio());
        let codec = codec.context("it holds no audio")?;
        let channels = codec.channels.as_ref().map_or(0, |channels| channels.count());
        ensure!(channels > 0, "it has no channels");
        Ok(Self {
            decoder: symphonia::default::get_codecs()
                .make_audio_decoder(codec, &Default::default())?,
            sample_rate: codec.sample_rate.context("it has no sample rate")?,
            channels,
            claimed_samples: track.num_frames,
            format,
        })
    }

    fn decode(mut self) -> Result<Vec<Vec<f32>>> {
        let (mut channels, mut block) = (vec![Vec::new(); self.channels], Vec::new());
        loop {
            let packet = match self.format.next_packet() {
                Ok(Some(packet)) => packet,
                Ok(None) => break,
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
                Err(error) => return Err(error.into()),
            };
            self.decoder.decode(&packet)?.copy_to_vecs_planar::<f32>(&mut block);
            channels.iter_mut().zip(&block).for_each(|(all, new)| all.extend_from_slice(new));
        }
        let (found, claimed) = (channels[0].len() as u64, self.claimed_samples.unwrap_or(0));
        ensure!(found >= claimed, "it is cut short: {found} of {claimed} samples are there");
        ensure!(found > 0, "it holds no samples");
        Ok(channels)
    }
}
