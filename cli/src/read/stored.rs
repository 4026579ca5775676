//! Samples in blocks of one size, which can be read in any order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use audio_codec_algorithms::{AdpcmImaState, decode_adpcm_ima};
use symphonia::core::audio::Channels;
use symphonia::core::audio::conv::ConvertibleSample;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_ADPCM_IMA_QT, CODEC_ID_PCM_S16LE};
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};
use symphonia::core::packet::PacketRef;
use unbraid_dsp::long::Format;

use crate::encoding::Encoding;

/// Decoded at once, so that the work stays in the cache.
const PACKET_BYTES: u64 = 1 << 17;

#[derive(Clone, Copy)]
pub struct Layout {
    pub sample_rate: u32,
    pub channels: usize,
    /// `None` for a lossy coding.
    pub encoding: Option<Encoding>,
    codec: AudioCodecId,
    block_bytes: u64,
    block_samples: u64,
}

impl Layout {
    pub fn plain(sample_rate: u32, channels: usize, encoding: Encoding) -> Result<Self> {
        let unknown = || format!("it has samples of {} bits, which are not read", encoding.bits);
        let (codec, bytes) = (encoding.codec().with_context(unknown)?, channels * encoding.bytes);
        let layout = Self::coded(sample_rate, channels, codec, bytes as u64, 1)?;
        Ok(Self { encoding: Some(encoding), ..layout })
    }

    pub fn coded(
        sample_rate: u32,
        channels: usize,
        codec: AudioCodecId,
        block_bytes: u64,
        block_samples: u64,
    ) -> Result<Self> {
        ensure!(channels > 0, "it has no channels");
        // No coding that is read takes under four bits a sample.
        let possible = 1..=2 * block_bytes / channels as u64;
        ensure!(
            possible.contains(&block_samples),
            "it is damaged: its blocks have no possible size"
        );
        Ok(Self { sample_rate, channels, encoding: None, codec, block_bytes, block_samples })
    }
}

pub struct Stored {
    pub file: Mutex<File>,
    pub layout: Layout,
    pub bytes: Range<u64>,
}

impl Stored {
    pub fn format(&self) -> Format {
        let Layout { sample_rate, channels, block_bytes, block_samples, .. } = self.layout;
        let samples = (self.bytes.end - self.bytes.start) / block_bytes * block_samples;
        Format { sample_rate, channels, samples }
    }

    pub fn read<S: ConvertibleSample>(&self, range: Range<u64>) -> io::Result<Vec<Vec<S>>> {
        let Layout { sample_rate, channels, codec, block_bytes, block_samples, .. } = self.layout;
        let per_packet = PACKET_BYTES.div_ceil(block_bytes);
        let is_ima4 = codec == CODEC_ID_ADPCM_IMA_QT;
        let mut parameters = AudioCodecParameters::new();
        parameters
            .for_codec(if is_ima4 { CODEC_ID_PCM_S16LE } else { codec })
            .with_sample_rate(sample_rate)
            .with_channels(Channels::Discrete(channels as u16))
            .with_frames_per_block(block_samples)
            .with_max_frames_per_packet(per_packet * block_samples);
        let mut decoder = symphonia::default::get_codecs()
            .make_audio_decoder(&parameters, &Default::default())
            .map_err(io::Error::other)?;

        let length = (range.end - range.start) as usize;
        let mut signals: Vec<Vec<S>> = (0..channels).map(|_| Vec::with_capacity(length)).collect();
        let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
        let blocks = range.start / block_samples..range.end.div_ceil(block_samples);
        for first in blocks.clone().step_by(per_packet as usize) {
            let count = per_packet.min(blocks.end - first);
            bytes.resize((count * block_bytes) as usize, 0);
            self.read_bytes(self.bytes.start + first * block_bytes, &mut bytes)?;
            if is_ima4 {
                bytes = expand_ima4(&bytes, channels);
            }
            let packet = PacketRef::new(0, 0.into(), (count * block_samples).into(), &bytes);
            decoder
                .decode_ref(&packet)
                .map_err(io::Error::other)?
                .copy_to_vecs_planar(&mut decoded);
            let early = range.start.saturating_sub(first * block_samples) as usize;
            for (signal, new) in signals.iter_mut().zip(&decoded) {
                signal.extend_from_slice(&new[early..new.len().min(early + length - signal.len())]);
            }
        }
        Ok(signals)
    }

    /// From anywhere in the file.
    pub fn read_bytes(&self, start: u64, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(bytes)
    }
}

/// Apple's IMA4 as interleaved 16-bit samples. Symphonia rounds its steps unlike the encoders, and
/// strays from them by up to five units.
fn expand_ima4(bytes: &[u8], channels: usize) -> Vec<u8> {
    let blocks = bytes.as_chunks::<34>().0;
    let mut samples = vec![[0; 2]; 64 * blocks.len()];
    for (index, [high, low, codes @ ..]) in blocks.iter().enumerate() {
        let predictor = i16::from_be_bytes([*high, low & 0x80]);
        let mut state = AdpcmImaState { predictor, step_index: (low & 0x7f).min(88) };
        let first = index / channels * 64 * channels + index % channels;
        let codes = codes.iter().flat_map(|byte| [byte & 0xf, byte >> 4]);
        for (sample, code) in samples[first..].iter_mut().step_by(channels).zip(codes) {
            *sample = decode_adpcm_ima(code, &mut state).to_le_bytes();
        }
    }
    samples.into_flattened()
}
