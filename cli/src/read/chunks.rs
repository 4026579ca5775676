//! The chunks of a WAV or an AIFF.
//!
//! No library walks RF64, big-endian WAV and a dead recorder's headers alike, or keeps the chunks
//! that it does not know. Every size here is checked against the file before it is believed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, ensure};

pub type Id = [u8; 4];

/// Written where a size is unknown, or is kept in RF64's `ds64` chunk.
pub const NO_SIZE: u32 = u32::MAX;
/// More than any header that is parsed needs.
const LONGEST_HEADER: u64 = 256;
/// Fewer stray bytes than this after the audio are padding, not more audio.
const MOST_PADDING: u64 = 1024;

#[derive(Clone)]
pub struct Chunk {
    pub id: Id,
    pub body: Range<u64>,
}

pub struct Chunks {
    /// `RIFF`, `RIFX`, `RF64`, `BW64` or `FORM`; and `WAVE`, `AIFF` or `AIFC`.
    pub magic: Id,
    pub form: Id,
    pub list: Vec<Chunk>,
    /// Whether the audio ends elsewhere than the header says.
    pub unfinished: bool,
}

pub fn is_big_endian(magic: Id) -> bool {
    matches!(&magic, b"RIFX" | b"FORM")
}

/// The chunk that holds the samples.
pub fn audio_id(magic: Id) -> Id {
    if &magic == b"FORM" { *b"SSND" } else { *b"data" }
}

/// An unsigned number of up to eight bytes.
pub fn number(bytes: &[u8], big_endian: bool) -> u64 {
    let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
    if big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
}

/// As many of the bytes in `range` as the file has.
pub fn bytes_at(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Chunks {
    /// `None` if the file is of another kind.
    pub fn read(file: &File) -> Result<Option<Self>> {
        let (head, length) = (bytes_at(file, 0..12)?, file.metadata()?.len());
        let &[magic, size, form] = head.as_chunks().0 else { return Ok(None) };
        match (&magic, &form) {
            (b"RIFF" | b"RIFX" | b"RF64" | b"BW64", b"WAVE") | (b"FORM", b"AIFF" | b"AIFC") => (),
            _ => return Ok(None),
        }
        let mut chunks = Self { magic, form, list: Vec::new(), unfinished: false };
        let mut claimed_end = 8 + number(&size, is_big_endian(magic));
        let (mut start, mut long_size) = (12, None);
        while let Some((id, size)) = chunks.header_at(file, start)? {
            let mut body = start + 8..start + 8 + size;
            if id == audio_id(magic) && chunks.find(id).is_none() {
                let claim = if size == u64::from(NO_SIZE) { long_size } else { Some(size) };
                body.end = chunks.audio_end(file, body.start, claim, claimed_end)?;
            } else if body.end > length {
                break;
            }
            // Some programs leave out the byte that pads a chunk to an even size.
            let padded = body.end + (body.end - body.start) % 2;
            let unpadded = padded > body.end && !chunks.fits_at(file, padded)?;
            start = if unpadded { body.end } else { padded };
            chunks.list.push(Chunk { id, body });
            if &id == b"ds64" {
                let sizes = chunks.header(file, id, 16)?;
                claimed_end = number(&sizes[..8], false).saturating_add(8);
                long_size = Some(number(&sizes[8..16], false));
            }
        }
        Ok(Some(chunks))
    }

    pub fn find(&self, id: Id) -> Option<&Chunk> {
        self.list.iter().find(|chunk| chunk.id == id)
    }

    /// The start of a chunk that must be there, with at least so many bytes.
    pub fn header(&self, file: &File, id: Id, least: usize) -> Result<Vec<u8>> {
        let name = String::from_utf8_lossy(id.trim_ascii());
        let chunk = self.find(id).with_context(|| format!("it is damaged: it has no {name} chunk"));
        let Range { start, end } = chunk?.body;
        let bytes = bytes_at(file, start..end.min(start + LONGEST_HEADER))?;
        ensure!(bytes.len() >= least, "it is damaged: its {name} chunk is too short");
        Ok(bytes)
    }

    /// A recorder that loses power leaves a size that is too large, too small or zero.
    fn audio_end(&mut self, file: &File, start: u64, claim: Option<u64>, all: u64) -> Result<u64> {
        let length = file.metadata()?.len();
        let Some(claim) = claim else { return Ok(length) };
        let end = start.saturating_add(claim);
        self.unfinished = end > length || {
            let is_empty = claim <= 8;
            let more_is_claimed = all > end + 1 && all <= length && !is_empty;
            let is_tag = matches!(&bytes_at(file, end..end + 3)?[..], b"ID3" | b"TAG" | b"APE");
            let is_chunk = self.fits_at(file, end)? || self.fits_at(file, end + claim % 2)?;
            length - end > if is_empty { 0 } else { MOST_PADDING }
                && !(more_is_claimed || is_tag || is_chunk)
        };
        Ok(if self.unfinished { length } else { end })
    }

    fn header_at(&self, file: &File, start: u64) -> io::Result<Option<(Id, u64)>> {
        let bytes = bytes_at(file, start..start + 8)?;
        let &[id, size] = bytes.as_chunks().0 else { return Ok(None) };
        let is_name = id.iter().all(|letter| (b' '..=b'~').contains(letter));
        Ok(is_name.then(|| (id, number(&size, is_big_endian(self.magic)))))
    }

    /// Whether a chunk starts here that could be whole.
    fn fits_at(&self, file: &File, start: u64) -> io::Result<bool> {
        let length = file.metadata()?.len();
        let fits = |(id, size): (Id, u64)| id == audio_id(self.magic) || start + 8 + size <= length;
        Ok(self.header_at(file, start)?.is_some_and(fits))
    }
}
