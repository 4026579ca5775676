//! `unbraid separate`.

use std::io::{Write, stdout};
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use unbraid_dsp::{Separation, live};

use crate::arguments::Separate;
use crate::progress::Progress;
use crate::read;
use crate::write::Destination;

pub fn run(arguments: &Separate) -> Result<()> {
    let started = Instant::now();
    let options = arguments.tuning.options();
    options.check()?;
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;

    let mix = read::recording(&arguments.inputs)?;
    let microphones = mix.channels.len();
    let Separate { inputs, out, force, .. } = arguments;
    let destination = Destination::new(inputs, out.as_deref(), &mix, *force)?;

    let mut progress = Progress::new(arguments.json, arguments.quiet)?;
    let Separation { stems, report } = if arguments.live {
        live::separate(&mix, &options, arguments.latency.unwrap_or_default(), &mut progress)?
    } else {
        unbraid_dsp::separate(&mix, &options, &mut progress)?
    };
    let paths = destination.write(&stems)?;
    drop(progress);

    if arguments.quiet {
        return Ok(());
    }
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    if !arguments.json {
        report.notes.iter().try_for_each(|note| writeln!(stdout(), "{note}"))?;
        if let Some(gain) = report.separation_db.filter(|&gain| gain > 0.0) {
            writeln!(
                stdout(),
                "The sources are about {gain:.0} dB cleaner than in the microphones."
            )?;
        }
        return Ok(paths.iter().try_for_each(|path| writeln!(stdout(), "Wrote {path}"))?);
    }
    let report = json!({
        "method": options.method.name,
        "live": arguments.live,
        "sample_rate": mix.sample_rate,
        "microphones": microphones,
        "sources": stems.len(),
        "window_samples": report.window_samples,
        "bins": report.bins,
        "frames": report.frames,
        "iterations": report.iterations,
        "cost": report.cost,
        "seconds": {"solve": report.solve_seconds, "total": started.elapsed().as_secs_f64()},
        "notes": report.notes,
        "separation_db": report.separation_db,
        "stems": paths,
    });
    Ok(writeln!(stdout(), "{report:#}")?)
}
