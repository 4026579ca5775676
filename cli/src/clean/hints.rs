//! `--keep`, `--own` and `--same`: from names to channels.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use unbraid_dsp::long::Hint;

use crate::arguments::Roles;
use crate::read::Opened;

/// A file's place among the inputs, and some of its channels.
type Channels = (usize, Range<usize>);

/// For each file, a hint for each channel.
pub fn resolve(roles: &Roles, files: &[Opened]) -> Result<Vec<Vec<Hint>>> {
    let mut hints: Vec<_> =
        files.iter().map(|file| vec![Hint::None; file.layout.channels]).collect();
    for name in &roles.own {
        let (file, channels) = find(name, files).context("--own")?;
        hints[file][channels].fill(Hint::Own);
    }
    for (group, names) in roles.same.iter().enumerate() {
        let members = find_all(names, files).context("--same")?;
        let count: usize = members.iter().map(|(_, channels)| channels.len()).sum();
        ensure!(count > 1, "--same: {names:?} is only one microphone; give them as A,B");
        for (file, channel) in
            members.into_iter().flat_map(|(file, all)| all.map(move |one| (file, one)))
        {
            // Groups that have a microphone in common are one.
            if let earlier @ Hint::Same(_) =
                std::mem::replace(&mut hints[file][channel], Hint::Same(group))
            {
                hints
                    .iter_mut()
                    .flatten()
                    .filter(|hint| **hint == earlier)
                    .for_each(|hint| *hint = Hint::Same(group));
            }
        }
    }
    for name in &roles.keep {
        let (file, channels) = find(name, files).context("--keep")?;
        let is_free = hints[file][channels.clone()]
            .iter()
            .all(|hint| matches!(hint, Hint::None | Hint::Keep));
        ensure!(is_free, "--keep: {name:?} is also given to --own or --same");
        hints[file][channels].fill(Hint::Keep);
    }
    Ok(hints)
}

/// Names between commas. A name may hold commas of its own, so the longest that is an input counts.
fn find_all(names: &str, files: &[Opened]) -> Result<Vec<Channels>> {
    let (mut rest, mut found) = (names, Vec::new());
    while !rest.is_empty() {
        let ends: Vec<usize> =
            rest.match_indices(',').map(|comma| comma.0).chain([rest.len()]).collect();
        let end =
            ends.iter().rev().find(|&&end| find(&rest[..end], files).is_ok()).unwrap_or(&ends[0]);
        found.push(find(&rest[..*end], files)?);
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    Ok(found)
}

/// `FILE` or `FILE:CHANNEL`. A name may hold a colon of its own.
fn find(name: &str, files: &[Opened]) -> Result<Channels> {
    if let Some(file) = find_file(name, files)? {
        return Ok((file, 0..files[file].layout.channels));
    }
    let (name, channel) = match name.rsplit_once(':').map(|(name, number)| (name, number.parse())) {
        Some((name, Ok(channel))) => (name, channel),
        _ => (name, 0),
    };
    let Some(file) = find_file(name, files)? else { bail!("{name:?} is not one of the inputs") };
    let count = files[file].layout.channels;
    ensure!((1..=count).contains(&channel), "{name:?} has channels 1 to {count}, not {channel}");
    Ok((file, channel - 1..channel))
}

/// By any path to it, or else by its name alone.
fn find_file(name: &str, files: &[Opened]) -> Result<Option<usize>> {
    let by_path =
        files.iter().position(|file| same_file::is_same_file(&file.path, name).unwrap_or(false));
    let is_named =
        |index: &usize| files[*index].path.file_name() == Some(Path::new(name).as_os_str());
    let by_name: Vec<usize> = (0..files.len()).filter(is_named).collect();
    ensure!(
        by_path.is_some() || by_name.len() < 2,
        "several inputs are called {name:?}; give its path"
    );
    Ok(by_path.or(by_name.first().copied()))
}
