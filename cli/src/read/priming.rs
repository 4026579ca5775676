//! The samples that an AAC encoder puts before the audio. Editors skip them, and Symphonia does
//! not, so without this a cleaned file would lie up to 50 ms late.

use std::fs::File;
use std::io;
use std::ops::Range;

use symphonia::core::formats::{FormatReader, Track};

use super::chunks::{bytes_at, number};

/// The samples to skip, and those that are left. Apple's encoders state them in a tag, and the
/// others in the `edit` list.
pub fn of_mp4(reader: &mut dyn FormatReader, track: &Track, edit: u64) -> (u64, Option<u64>) {
    let metadata = reader.metadata();
    let mut tags = metadata.current().into_iter().flat_map(|revision| &revision.media.tags);
    let tag =
        tags.find(|tag| tag.raw.key.ends_with("iTunSMPB")).map(|tag| tag.raw.value.to_string());
    let field = |n| u64::from_str_radix(tag.as_ref()?.split_whitespace().nth(n)?, 16).ok();
    match field(1).zip(field(3)) {
        Some((priming, samples)) => (priming, Some(samples)),
        // The length is known only if the track counts time in samples, as the edit then does.
        None => match track.num_frames.filter(|&all| all > edit) {
            Some(all) => (edit, Some(all - edit)),
            None => (0, None),
        },
    }
}

/// Where an MP4's sound starts to play (ISO/IEC 14496-12, `elst`); 0 for any other file.
pub fn edit_list(file: &File) -> io::Result<u64> {
    let whole = 0..file.metadata()?.len();
    if bytes_at(file, 4..8)? != b"ftyp" {
        return Ok(0);
    }
    for track in boxes(file, whole, &[b"moov", b"trak"])? {
        let is_sound = !boxes(file, track.clone(), &[b"mdia", b"minf", b"smhd"])?.is_empty();
        let Some(list) = boxes(file, track, &[b"edts", b"elst"])?.pop().filter(|_| is_sound) else {
            continue;
        };
        let list = bytes_at(file, list.start..list.end.min(list.start + 64))?;
        let size = if list.first() == Some(&1) { 8 } else { 4 };
        let edits = list.get(8..).unwrap_or_default().chunks_exact(2 * size + 4);
        // A negative time is a pause before the track.
        let mut times = edits.map(|edit| &edit[size..2 * size]).filter(|time| time[0] < 0x80);
        return Ok(times.next().map_or(0, |time| number(time, true)));
    }
    Ok(0)
}

/// The bodies of the boxes at `path` inside some bytes.
fn boxes(file: &File, inside: Range<u64>, path: &[&[u8; 4]]) -> io::Result<Vec<Range<u64>>> {
    let Some((name, rest)) = path.split_first() else { return Ok(vec![inside]) };
    let (mut found, mut start) = (Vec::new(), inside.start);
    while let head = bytes_at(file, start..inside.end.min(start + 16))?
        && head.len() >= 8
    {
        let (size, header) = match number(&head[..4], true) {
            1 => (number(&head[8..], true), 16),
            size => (size, 8),
        };
        if size < header || size > inside.end - start {
            break;
        }
        if head[4..8] == **name {
            found.extend(boxes(file, start + header..start + size, rest)?);
        }
        start += size;
    }
    Ok(found)
}
