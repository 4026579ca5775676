//! FLAC, MP3, AAC and Ogg. Each is decoded once into a nameless file, since the work reads it
//! several times, out of order, and to the sample.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::codecs::audio::{AudioDecoder, well_known::*};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, Track, TrackType, probe::Hint, well_known::*};
use symphonia::core::io::MediaSourceStream;

use super::priming;
use super::stored::{Layout, Stored};
use crate::encoding::Encoding;
use crate::progress::Progress;

/// A longer hole in the timestamps is a damaged timestamp, not lost audio.
const LONGEST_HOLE_SECONDS: u64 = 60;

pub struct Compressed {
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: Track,
    /// What the encoder put before the audio, and the audio's length if the file states it.
    priming: u64,
    claimed: Option<u64>,
    /// Of the decoded samples.
    pub layout: Layout,
    pub bytes: u64,
}

/// How a file fell short of its header.
#[derive(Default)]
pub struct Damage {
    pub cut_short: bool,
    /// Replaced by silence.
    pub lost_samples: u64,
}

impl Compressed {
    pub fn open(mut file: File) -> Result<Self> {
        let (bytes, edit) = (file.metadata()?.len(), priming::edit_list(&file)?);
        file.rewind()?;
        let stream = MediaSourceStream::new(Box::new(file), Default::default());
        let mut reader = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(|error| {
                anyhow!(
                    "it is not a WAV, AIFF, FLAC, MP3, AAC or Ogg file, or is damaged ({error})"
                )
            })?;
        let track = reader.default_track(TrackType::Audio).context("it holds no audio")?.clone();
        let codec = track.codec_params.as_ref().and_then(|codec| codec.audio());
        let codec = codec.context("it holds no audio")?;
        ensure!(
            codec.codec != CODEC_ID_OPUS,
            "it holds Opus, which is not read; convert it to WAV"
        );
        let decoder = symphonia::default::get_codecs()
            .make_audio_decoder(codec, &Default::default())
            .map_err(|error| anyhow!("its compression is not read ({error})"))?;
        let codec = decoder.codec_params();
        let bits = match codec.codec {
            CODEC_ID_FLAC => codec.bits_per_sample,
            // Apple Lossless states its depth in the sixth byte of its configuration.
            CODEC_ID_ALAC => {
                codec.extra_data.as_ref().and_then(|data| Some((*data.get(5)?).into()))
            }
            _ => None,
        };
        let spec = decoder.last_decoded().spec().clone();
        let layout = Layout::plain(
            codec.sample_rate.unwrap_or(spec.rate()),
            codec.channels.as_ref().unwrap_or(spec.channels()).count(),
            bits.map_or(Encoding::FLOAT, Encoding::integer),
        )?;

        let (priming, claimed) = match reader.format_info().format {
            FORMAT_ID_ISOMP4 => priming::of_mp4(reader.as_mut(), &track, edit),
            // Without an encoder's header, the length of an MP3 or a raw AAC is only a guess.
            _ => (0, track.num_frames.filter(|_| bits.is_some() || track.delay.is_some())),
        };
        Ok(Self { reader, decoder, track, priming, claimed, layout, bytes })
    }

    pub fn is_flac(&self) -> bool {
        self.reader.format_info().format == FORMAT_ID_FLAC
    }

    pub fn decode(mut self, folder: &Path, progress: &Progress) -> Result<(Stored, Damage)> {
        let no_room = || format!("cannot write its decoded samples to {folder:?}");
        let mut spool = BufWriter::new(tempfile::tempfile_in(folder).with_context(no_room)?);
        let Layout { sample_rate, channels, .. } = self.layout;
        let encoding = self.layout.encoding.unwrap_or(Encoding::FLOAT);
        let silence = encoding.interleave(&vec![vec![0.0]; channels], &mut 0);
        let (mut damage, mut samples, mut block) = (Damage::default(), 0, Vec::<Vec<f64>>::new());
        loop {
            let packet = match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => continue,
                Ok(Some(packet)) => packet,
                Ok(None) => break,
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    damage.cut_short = self.claimed.is_none();
                    break;
                }
                Err(Error::ResetRequired) => anyhow::bail!("it is several streams, joined"),
                Err(error) => return Err(error).context("it is damaged"),
            };
            progress.advance(packet.data.len() as u64);
            // What follows a damaged packet keeps its place in time.
            let due = (packet.pts.get() - self.track.start_ts.get().max(0)).max(0) as u64;
            let mut hole = if self.is_flac() { due.saturating_sub(samples) } else { 0 };
            match self.decoder.decode(&packet) {
                Ok(decoded) => decoded.copy_to_vecs_planar(&mut block),
                Err(_) => (hole, block) = (hole + packet.dur.get(), vec![Vec::new(); channels]),
            }
            ensure!(block.len() == channels, "its number of channels changes");
            ensure!(hole <= LONGEST_HOLE_SECONDS * u64::from(sample_rate), "it is damaged");
            (0..hole).try_for_each(|_| spool.write_all(&silence)).with_context(no_room)?;
            spool.write_all(&encoding.interleave(&block, &mut 0)).with_context(no_room)?;
            damage.lost_samples += hole;
            samples += hole + block[0].len() as u64;
        }
        ensure!(samples == 0 || damage.lost_samples < samples, "none of it can be decoded");
        let claimed_end = self.claimed.map(|claimed| claimed.saturating_add(self.priming));
        damage.cut_short |= claimed_end.is_some_and(|end| samples < end);
        // An MP4's last packet is padded. Elsewhere, audio past the claim is audio.
        let is_padded = self.reader.format_info().format == FORMAT_ID_ISOMP4;
        let end = claimed_end.filter(|_| is_padded).map_or(samples, |end| end.min(samples));
        let [start, end] = [self.priming.min(end), end].map(|at| at * silence.len() as u64);
        let file = spool.into_inner().map_err(|error| error.into_error()).with_context(no_room)?;
        Ok((Stored { file: file.into(), layout: self.layout, bytes: start..end }, damage))
    }
}
