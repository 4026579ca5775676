//! `unbraid separate`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;
use unbraid_dsp::long::{Timeline, Track};
use unbraid_dsp::{Audio, Method, Motion, Separation, Sources, live};

use crate::arguments::Separate;
use crate::progress::Progress;
use crate::write::{Destination, Writer, cannot_write, folder_of};
use crate::{motion, read, report};

pub fn run(arguments: &Separate) -> Result<()> {
    let (started, common) = (Instant::now(), &arguments.common);
    let options = common.start()?;
    let files = open(&common.inputs)?;
    let microphones = read::microphones(&files);
    let most_stems = match options.sources {
        Sources::Count(count) => count.clamp(2, Method::MOST_SOURCES),
        Sources::Estimate => options.method.most_sources(microphones),
        Sources::PerMicrophone => microphones.max(2).max(arguments.example.len()),
    };
    let paths: Vec<_> = (1..=most_stems).map(|n| stem_path(arguments, n)).collect();
    let default_plot = || output_path(arguments, "sources.png");
    let plot = arguments.plot.clone().map(|path| path.unwrap_or_else(default_plot));
    let written: Vec<_> = paths.iter().chain(&plot).cloned().collect();
    let destination = Destination::new(
        &written,
        &[&common.inputs[..], &arguments.example].concat(),
        common.force,
    )?;

    let mut progress = Progress::new(common.json, common.quiet);
    let inputs = read::load(files, folder_of(&paths[0]), &progress)?;
    let timeline = Timeline::joined(read::align(&inputs, &progress)?);
    let mix = timeline.audio()?;
    for placement in timeline.placements() {
        let (input, first) = (&inputs[placement.track], &inputs[0]);
        let end = placement.offset_seconds + input.format().seconds();
        if placement.offset_seconds < -0.05 || end > first.format().seconds() + 0.05 {
            let (path, first) = (&input.path, &first.path);
            progress.warn(&format!(
                "the stems are as long as {first:?}, and leave out some of {path:?}"
            ));
        }
    }
    let example = |path| read_whole(path, folder_of(&paths[0]), &progress);
    let examples = arguments.example.iter().map(example).collect::<Result<Vec<_>>>()?;
    progress.observe("Separating")?;
    let Separation { stems, mut report } = if arguments.live {
        let latency = arguments.latency.unwrap_or_default();
        live::separate_like(&mix, &examples, &options, latency, &mut progress)?
    } else {
        unbraid_dsp::separate_like(&mix, &examples, &options, &mut progress)?
    };
    let paths: Vec<_> = (1..=stems.len()).map(|n| stem_path(arguments, n)).collect();
    stems.par_iter().zip(&paths).try_for_each(|(stem, path)| {
        write(stem, destination.draft(path)?).with_context(|| cannot_write(path))
    })?;
    if let Some(path) = &plot {
        let motion = report.motion.clone().unwrap_or_else(|| Motion::of_stems(&stems));
        motion::draw(&motion, destination.draft(path)?).with_context(|| cannot_write(path))?;
    }
    destination.publish()?;
    drop(progress);

    report.notes.splice(..0, report::placements(&timeline, &inputs));
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    if common.json {
        let run = json!({
            "method": options.method.name,
            "live": arguments.live,
            "sample_rate": mix.sample_rate,
            "microphones": microphones,
            "sources": stems.len(),
            "seconds": {"solve": report.solve_seconds, "total": started.elapsed().as_secs_f64()},
            "stems": paths,
            "plot": plot.as_ref().map(|path| path.to_string_lossy()),
        });
        return report::print(&[format!("{:#}", report::joined(run, report::fit(&report)))]);
    }
    let mut lines = report.notes;
    let gain = report.separation_db.filter(|&gain| gain > 0.0);
    lines.extend(gain.map(|gain| {
        format!("The sources are about {gain:.0} dB cleaner than in the microphones.")
    }));
    lines.extend(paths.iter().map(|path| format!("Wrote {path}")));
    lines.extend(plot.map(|path| format!("Wrote {}", path.display())));
    report::print(if common.quiet { &[] } else { &lines })
}

/// Reads the headers, and refuses what is past the limits.
fn open(paths: &[PathBuf]) -> Result<Vec<read::Opened>> {
    let files = read::open(paths)?;
    Audio::check_format(files[0].layout.sample_rate, read::microphones(&files))?;
    Ok(files)
}

fn read_whole(path: &PathBuf, folder: &Path, progress: &Progress) -> Result<Audio> {
    let inputs = read::load(open(std::slice::from_ref(path))?, folder, progress)?;
    Ok(Timeline::joined(read::align(&inputs, progress)?).audio()?)
}

fn stem_path(arguments: &Separate, source: usize) -> PathBuf {
    output_path(arguments, &format!("source{source}.wav"))
}

fn output_path(arguments: &Separate, ending: &str) -> PathBuf {
    let first = &arguments.common.inputs[0];
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{ending}"));
    arguments.out.as_ref().map_or_else(|| first.with_file_name(&name), |folder| folder.join(&name))
}

fn write(stem: &Audio, file: File) -> Result<()> {
    const BLOCK: usize = 1 << 16;
    let format = stem.format();
    let mut writer = Writer::float_wave(file, format)?;
    for start in (0..format.samples).step_by(BLOCK) {
        writer.write(&stem.read(start..format.samples.min(start + BLOCK as u64))?)?;
    }
    writer.finish().map(drop)
}
