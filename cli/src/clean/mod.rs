//! `unbraid clean`.

mod hints;
mod levels;
mod names;
mod output;
mod plot;
mod summary;
mod tracks;

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use levels::Levels;
use output::Output;
use serde_json::json;
use summary::{Recording, Summary};
use unbraid_dsp::long::{self, Hint, Outcome, Plan, Reason, Role, Timeline, Track};

use crate::arguments::Clean;
use crate::memory::Thrifty;
use crate::progress::Progress;
use crate::write::{Destination, cannot_write};
use crate::{read, report};

pub fn run(arguments: &Clean) -> Result<()> {
    let (started, Clean { common, amount, .. }) = (Instant::now(), arguments);
    let options = common.start()?;
    let files = read::open(&common.inputs)?;
    let microphones = read::microphones(&files);
    long::check(microphones, &options)?;
    let hints = hints::resolve(&arguments.roles, &files)?;
    let first = &common.inputs[0];
    let folder = arguments.out.clone().unwrap_or_else(|| first.with_file_name("clean"));
    let paths = names::outputs(&files, &folder);
    let default_plot = || folder.join(names::with_suffix(first, ".before-after.png"));
    let plot = arguments.plot.clone().map(|path| path.unwrap_or_else(default_plot));
    let written: Vec<PathBuf> = paths.iter().chain(&plot).cloned().collect();
    let destination = Destination::new(&written, &common.inputs, common.force)?;

    let mut progress = Progress::new(common.json, common.quiet);
    let inputs = read::load(files, &folder, &progress)?;
    let timelines = read::align(&inputs, &progress)?;
    let (mut plans, mut changes) = (Vec::new(), vec![false; inputs.len()]);
    for (timeline, may_change) in timelines.iter().zip(worth_cleaning(&timelines, &hints)) {
        progress.observe("Listening")?;
        let files = timeline.placements().into_iter().map(|placement| placement.track);
        let channels: Vec<_> =
            files.flat_map(|file| hints[file].iter().map(move |hint| (file, *hint))).collect();
        let hints: Vec<_> = channels.iter().map(|channel| channel.1).collect();
        let plan = Plan::new(timeline, &options, &hints, &mut Thrifty(&mut progress))?;
        for (mic, (file, _)) in channels.into_iter().enumerate() {
            changes[file] |= may_change && plan.changes(mic);
        }
        plans.push((plan, may_change));
    }
    let mut outputs = Vec::new();
    for ((input, path), changes) in inputs.iter().zip(&paths).zip(changes) {
        outputs.push(Output::new(input, destination.draft(path)?, path, changes, plot.is_some())?);
    }
    let mut recordings = Vec::new();
    for (timeline, (plan, may_change)) in timelines.iter().zip(plans) {
        let (mut roles, mut outcome) = (plan.roles().to_vec(), Outcome::default());
        if may_change {
            progress.observe("Cleaning")?;
            outcome = plan.find_bleed(&mut Thrifty(&mut progress), &mut |file, bleed| {
                outputs[file].remove(bleed, *amount).map_err(io::Error::other)
            })?;
        } else if roles.iter().filter(|role| role.is_reference()).count() > 1 {
            roles
                .iter_mut()
                .filter(|role| role.source().is_some())
                .for_each(|role| *role = Role::Shared(Reason::Unsure));
        }
        recordings.push(Recording { timeline, roles, outcome });
    }

    progress.start("Saving", None)?;
    let finished = outputs.into_iter().map(Output::finish);
    let (clipped, levels): (Vec<_>, Vec<_>) = finished.collect::<Result<_>>()?;
    let summary = Summary { inputs: &inputs, outputs: &paths, recordings: &recordings };
    let tracks = tracks::lines(&summary, *amount);
    if let Some(path) = &plot {
        plot::draw(&rows(&summary, &tracks, &levels), destination.draft(path)?)
            .with_context(|| cannot_write(path))?;
    }
    destination.publish()?;
    for (path, count) in paths.iter().zip(&clipped).filter(|(_, count)| **count > 0) {
        progress.warn(&format!("{count} samples of {path:?} passed full scale, and were clipped"));
    }
    drop(progress);

    if common.json {
        let solve: f64 = summary.passages().map(|passage| passage.report.solve_seconds).sum();
        let run = json!({
            "method": options.method.name,
            "microphones": microphones,
            "seconds": {"solve": solve, "total": started.elapsed().as_secs_f64()},
            "plot": plot.as_ref().map(|path| path.to_string_lossy()),
        });
        return report::print(&[format!(
            "{:#}",
            report::joined(run, summary.json(&tracks, &clipped))
        )]);
    }
    let mut lines = summary.notes();
    lines.extend(tracks.iter().map(|track| {
        let input = &inputs[track.input];
        format!(
            "{}: {}",
            track.name(&input.path.to_string_lossy(), input.format().channels),
            track.sentence()
        )
    }));
    let wrote = |(index, path): (usize, &PathBuf)| match inputs.get(index).map(|input| &input.path)
    {
        Some(input) if input.file_name() != path.file_name() => {
            format!("Wrote {}, from {}", path.display(), input.display())
        }
        _ => format!("Wrote {}", path.display()),
    };
    lines.extend(written.iter().enumerate().map(wrote));
    report::print(if common.quiet { &[] } else { &lines })
}

/// For each timeline, whether it is a recording. A stereo file that matches no other may be music,
/// so it is one only if nothing else could be, or if its roles were given.
fn worth_cleaning(timelines: &[Timeline], hints: &[Vec<Hint>]) -> Vec<bool> {
    let candidates = timelines.iter().filter(|timeline| timeline.microphones() > 1).count();
    let worth = |timeline: &Timeline| match timeline.placements()[..] {
        [only] if timeline.microphones() == 2 => {
            candidates == 1 || hints[only.track] != [Hint::None; 2]
        }
        _ => timeline.microphones() > 1,
    };
    timelines.iter().map(worth).collect()
}

fn rows<'a>(
    summary: &Summary,
    tracks: &[tracks::Line],
    levels: &'a [Option<Levels>],
) -> Vec<plot::Row<'a>> {
    let row = |track: &tracks::Line| {
        let (format, levels) =
            (summary.inputs[track.input].format(), levels[track.input].as_ref()?);
        let file = summary.outputs[track.input].file_name().unwrap_or_default().to_string_lossy();
        let start =
            summary.place_of(track.input).map_or(0.0, |(_, placement)| placement.offset_seconds);
        Some(plot::Row {
            name: format!("{}: {}", track.name(&file, format.channels), track.role()),
            seconds: start..start + format.seconds(),
            before: &levels.before[track.channel],
            after: &levels.after[track.channel],
        })
    };
    tracks.iter().filter_map(row).collect()
}
