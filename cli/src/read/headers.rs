//! What a WAV's `fmt` chunk and an AIFF's `COMM` chunk say of the samples.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use symphonia::core::codecs::audio::well_known::*;

use super::chunks::{Chunks, audio_id, is_big_endian, number};
use super::stored::Layout;
use crate::encoding::{Encoding, Number};

pub const PCM_TAG: u16 = 1;
pub const FLOAT_TAG: u16 = 3;
/// The real tag is then the start of a GUID.
pub const EXTENSIBLE_TAG: u16 = 0xfffe;

/// The layout of the samples, and the bytes that hold them.
pub fn parse(file: &File, chunks: &Chunks) -> Result<(Layout, Range<u64>)> {
    let is_wave = &chunks.form == b"WAVE";
    let layout = if is_wave { wave(file, chunks)? } else { aiff(file, chunks)? };
    let id = audio_id(chunks.magic);
    let Range { start, end } = chunks.find(id).context("it holds no samples")?.body;
    let skipped = if is_wave { 0 } else { 8 + number(&chunks.header(file, id, 8)?[..4], true) };
    Ok((layout, end.min(start + skipped)..end))
}

fn wave(file: &File, chunks: &Chunks) -> Result<Layout> {
    let (header, big_endian) = (chunks.header(file, *b"fmt ", 16)?, is_big_endian(chunks.magic));
    let field = |at: usize, size| header.get(at..at + size).map_or(0, |b| number(b, big_endian));
    let (channels, rate) = (field(2, 2) as usize, field(4, 4) as u32);
    let (block_bytes, bits) = (field(12, 2), field(14, 2) as u32);
    let (tag, valid_bits) = match field(0, 2) as u16 {
        EXTENSIBLE_TAG => (field(24, 4) as u16, field(18, 2) as u32),
        tag => (tag, 0),
    };
    let coded = |codec, bytes, samples| Layout::coded(rate, channels, codec, bytes, samples);
    let encoding = match tag {
        PCM_TAG if (1..bits).contains(&valid_bits) => {
            Encoding { bits: valid_bits, ..Encoding::integer(bits) }
        }
        PCM_TAG => Encoding::integer(bits),
        FLOAT_TAG => Encoding { number: Number::Float, ..Encoding::integer(bits) },
        2 => return coded(CODEC_ID_ADPCM_MS, block_bytes, field(18, 2)),
        6 => return coded(CODEC_ID_PCM_ALAW, channels as u64, 1),
        7 => return coded(CODEC_ID_PCM_MULAW, channels as u64, 1),
        0x11 => return coded(CODEC_ID_ADPCM_IMA_WAV, block_bytes, field(18, 2)),
        _ => bail!("it is a WAV with a compression that is not read (format tag {tag:#06x})"),
    };
    ensure!(
        block_bytes == (channels * encoding.bytes) as u64,
        "its header contradicts itself: {channels} channels of {bits} bits are not {block_bytes} bytes"
    );
    Layout::plain(rate, channels, Encoding { big_endian, ..encoding })
}

fn aiff(file: &File, chunks: &Chunks) -> Result<Layout> {
    let is_aifc = &chunks.form == b"AIFC";
    let header = chunks.header(file, *b"COMM", if is_aifc { 22 } else { 18 })?;
    let field = |at: usize, size| number(&header[at..at + size], true);
    let (channels, bits) = (field(0, 2) as usize, field(6, 2) as u32);
    // An 80-bit float: an exponent, then a mantissa whose highest bit counts one.
    let rate = (field(10, 8) as f64 * 2f64.powi(field(8, 2) as i32 - 16383 - 63)).round() as u32;
    let sized = |number, bits| Encoding { number, big_endian: true, ..Encoding::integer(bits) };
    let little = |bits| Encoding { big_endian: false, ..sized(Number::Signed, bits) };
    let coded = |codec, bytes: u64, samples| {
        Layout::coded(rate, channels, codec, bytes * channels as u64, samples)
    };
    let compression = if is_aifc { &header[18..22] } else { b"NONE" };
    let encoding = match &compression.to_ascii_lowercase()[..] {
        b"none" | b"twos" => sized(Number::Signed, bits),
        b"sowt" => little(bits),
        b"raw " => sized(Number::Unsigned, 8),
        b"in24" => sized(Number::Signed, 24),
        b"in32" => sized(Number::Signed, 32),
        b"42ni" => little(24),
        b"23ni" => little(32),
        b"fl32" => sized(Number::Float, 32),
        b"fl64" => sized(Number::Float, 64),
        b"alaw" => return coded(CODEC_ID_PCM_ALAW, 1, 1),
        b"ulaw" => return coded(CODEC_ID_PCM_MULAW, 1, 1),
        b"ima4" => return coded(CODEC_ID_ADPCM_IMA_QT, 34, 64),
        _ => bail!(
            "it is an AIFF with a compression that is not read ({})",
            compression.escape_ascii()
        ),
    };
    Layout::plain(rate, channels, encoding)
}
