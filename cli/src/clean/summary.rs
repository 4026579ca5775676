//! What `clean` did, for a person and as JSON.

use std::path::PathBuf;

use serde_json::{Value, json};
use unbraid_dsp::long::{Outcome, Passage, Placement, Role, Timeline, Track};

use super::tracks::Line;
use crate::read::Input;
use crate::report::{self, clock_time};

/// Files that belong together, and how they were cleaned. No passages, if they were not.
pub struct Recording<'a> {
    pub timeline: &'a Timeline<'a>,
    pub roles: Vec<Role>,
    pub outcome: Outcome,
}

pub struct Summary<'a> {
    pub inputs: &'a [Input],
    pub outputs: &'a [PathBuf],
    pub recordings: &'a [Recording<'a>],
}

impl Summary<'_> {
    /// The recording that an input is part of, and where it lies in it.
    pub fn place_of(&self, input: usize) -> Option<(&Recording<'_>, Placement)> {
        self.recordings.iter().find_map(|recording| {
            let own = recording.timeline.placements().into_iter().find(|own| own.track == input);
            own.map(|placement| (recording, placement))
        })
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for Recording { timeline, outcome: Outcome { passages, .. }, .. } in self.recordings {
            let name = |placement: &Placement| self.inputs[placement.track].path.to_string_lossy();
            let names = timeline.placements().iter().map(name).collect::<Vec<_>>().join(", ");
            if passages.is_empty() {
                notes.push(format!(
                    "{names} has nothing in common with the others, and is untouched."
                ));
            } else if self
                .recordings
                .iter()
                .filter(|other| !other.outcome.passages.is_empty())
                .count()
                > 1
            {
                notes.push(format!("These are a recording of their own: {names}."));
            }
            notes.extend(report::placements(timeline, self.inputs));
            notes.extend(passage_notes(passages));
        }
        notes
    }

    pub fn json(&self, tracks: &[Line], clipped: &[u64]) -> Value {
        let file = |(index, input): (usize, &Input)| {
            let (format, place) = (input.format(), self.place_of(index));
            let place = place.filter(|(recording, _)| !recording.outcome.passages.is_empty());
            json!({
                "input": input.path.to_string_lossy(),
                "output": self.outputs[index].to_string_lossy(),
                "sample_rate": format.sample_rate,
                "channels": format.channels,
                "samples": format.samples,
                "untouched": place.is_none(),
                "offset_seconds": place.map(|(_, placement)| placement.offset_seconds),
                "drift_ppm": place.map(|(_, placement)| placement.drift_ppm),
                "clipped_samples": clipped[index],
                "damaged": input.is_damaged,
            })
        };
        let passage = |Passage { seconds, after_shift, cleaned, report }: &Passage| {
            let place = json!({
                "start_seconds": seconds.start,
                "end_seconds": seconds.end,
                "after_shift": after_shift,
                "cleaned": cleaned,
            });
            report::joined(place, report::fit(report))
        };
        let first = self.passages().find(|passage| passage.cleaned);
        let run = json!({
            "files": self.inputs.iter().enumerate().map(file).collect::<Value>(),
            "tracks": tracks.iter().map(|track| track.json(&self.inputs[track.input].path.to_string_lossy())).collect::<Value>(),
            "passages": self.passages().map(passage).collect::<Value>(),
            "notes": self.notes(),
        });
        report::joined(report::fit(&first.map(|p| p.report.clone()).unwrap_or_default()), run)
    }

    pub fn passages(&self) -> impl Iterator<Item = &Passage> {
        self.recordings.iter().flat_map(|recording| &recording.outcome.passages)
    }
}

fn passage_notes(passages: &[Passage]) -> Vec<String> {
    let mut notes = Vec::new();
    let shifts = passages.iter().filter(|passage| passage.after_shift);
    let times: Vec<_> = shifts.map(|passage| clock_time(passage.seconds.start)).collect();
    if !times.is_empty() {
        notes.push(format!(
            "The paths to the microphones changed, and were learned again, at {}.",
            times.join(", ")
        ));
    }
    let alike =
        |a: &Passage, b: &Passage| a.cleaned == b.cleaned && a.report.notes == b.report.notes;
    for run in passages.chunk_by(alike).filter(|run| !run[0].cleaned) {
        let [from, to] = [run[0].seconds.start, run[run.len() - 1].seconds.end].map(clock_time);
        let when = if run.len() < passages.len() { format!("{from} to {to}: ") } else { "".into() };
        notes.push(when + &run[0].report.notes.join(" "));
    }
    notes
}
