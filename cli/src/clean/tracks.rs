//! What each channel turned out to be, and what was taken out of it.

use serde_json::{Value, json};
use unbraid_dsp::long::{Reason, Removal, Role, Track};

use super::summary::Summary;
use crate::report::clock_time;

/// The stretches that a line names. The JSON has them all.
const MOST_NAMED: usize = 4;

pub struct Line {
    pub input: usize,
    pub channel: usize,
    /// With the sources of all the recordings numbered from 1.
    role: Role,
    removed_db: Option<f64>,
    /// In seconds into its own file.
    dry_seconds: Vec<[f64; 2]>,
    /// Whether it is of a recording that nothing was taken out of.
    is_untouched: bool,
}

/// In the order of the inputs.
pub fn lines(summary: &Summary, amount: f64) -> Vec<Line> {
    let (mut lines, mut sources) = (Vec::new(), Vec::new());
    for (input, file) in summary.inputs.iter().enumerate() {
        let Some((recording, placement)) = summary.place_of(input) else { continue };
        let placements = recording.timeline.placements();
        let earlier = placements.iter().take_while(|other| other.track < input);
        let first: usize = earlier.map(|other| summary.inputs[other.track].format().channels).sum();
        for channel in 0..file.format().channels {
            let mut role = recording.roles[first + channel];
            if let Role::Own { source, .. } = &mut role {
                let key = (placements[0].track, *source);
                sources.extend((!sources.contains(&key)).then_some(key));
                *source = 1 + sources.iter().take_while(|known| **known != key).count();
            }
            let removal =
                recording.outcome.removals.get(first + channel).cloned().unwrap_or_default();
            let own = |seconds: f64| seconds - placement.offset_seconds;
            let Removal { dry_seconds, .. } = &removal;
            lines.push(Line {
                input,
                channel,
                role,
                removed_db: removal.removed_db(amount),
                dry_seconds: dry_seconds
                    .iter()
                    .map(|stretch| [stretch.start, stretch.end].map(own))
                    .collect(),
                is_untouched: !removal.is_changed(),
            });
        }
    }
    lines
}

impl Line {
    /// `file` is what its file is to be called, which has so many channels.
    pub fn name(&self, file: &str, channels: usize) -> String {
        if channels == 1 { file.into() } else { format!("{file}, channel {}", self.channel + 1) }
    }

    pub fn role(&self) -> String {
        match self.role {
            Role::Own { source, .. } => format!("source {source}"),
            Role::Unused => "unused".into(),
            Role::Shared(Reason::Kept) => "shared, by --keep".into(),
            Role::Shared(Reason::Mix) => "shared, a mix".into(),
            Role::Shared(Reason::Distant) => "shared, near no one source".into(),
            Role::Shared(Reason::Overhead) => "shared, an overhead".into(),
            Role::Shared(Reason::Unsure) => "shared, as it is not surely one source's".into(),
        }
    }

    pub fn sentence(&self) -> String {
        let done = match self.removed_db {
            _ if self.is_untouched => "left as it is".into(),
            Some(db) => format!("{db:.0} dB quieter while its source rests"),
            None => "cleaned, but its source never rests, so by how much is not known".to_owned(),
        };
        let stretch = |stretch: &[f64; 2]| stretch.map(clock_time).join(" to ");
        let mut named: Vec<_> = self.dry_seconds.iter().take(MOST_NAMED).map(stretch).collect();
        named.extend(
            (self.dry_seconds.len() > MOST_NAMED)
                .then(|| format!("and {} more", self.dry_seconds.len() - MOST_NAMED)),
        );
        let dry = if named.is_empty() {
            "".into()
        } else {
            format!(" To keep its own sound, it stayed dry from {}.", named.join(", "))
        };
        format!("{}; {done}.{dry}", self.role())
    }

    pub fn json(&self, input: &str) -> Value {
        let role = match self.role {
            Role::Own { .. } => "own",
            Role::Shared(_) => "shared",
            Role::Unused => "unused",
        };
        json!({
            "input": input,
            "channel": self.channel + 1,
            "role": role,
            "source": self.role.source(),
            "removed_db": self.removed_db,
            "dry_seconds": self.dry_seconds,
        })
    }
}
