use super::{Excerpt, Observer, Options, Recording, Report};
use crate::error::Error;
use crate::refine::Stems;
use crate::render::Projection;

/// What a method is given to separate a file.
pub struct Job<'a> {
    /// The whole recording, each channel at a mean power of one.
    pub signals: &'a [Vec<f32>],
    pub excerpt: &'a Excerpt,
    /// The excerpt of the signals.
    pub recording: Recording<'a>,
    pub sources: usize,
    pub options: &'a Options,
    pub observer: &'a mut dyn Observer,
    pub report: Report,
}

impl Job<'_> {
    /// The whole recording's stems, in order.
    pub fn render(&self, mut projection: Projection) -> Stems {
        projection.put_in_order(self.recording.sample_rate);
        projection.stems(self.signals)
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.report.notes.push(note.into());
    }

    pub fn progress(&mut self, share: f32) -> Result<(), Error> {
        self.observer.progress(share).continue_value().ok_or(Error::Cancelled)
    }
}
