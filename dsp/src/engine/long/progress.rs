//! Passes over a long recording, and how far they have come.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::{Error, Timeline};
use crate::engine::timeline::blocks;
use crate::linalg::without_denormals;
use crate::method::{Muted, Observer};

/// Blocks worked on at once, at most, so that memory does not grow with the cores.
const BLOCKS_AT_ONCE: usize = 2;

pub struct Progress<'a> {
    observer: &'a mut dyn Observer,
    pub done: f32,
    /// The length of the whole recording.
    samples: i64,
}

impl<'a> Progress<'a> {
    pub fn new(observer: &'a mut dyn Observer, timeline: &Timeline) -> Self {
        let span = timeline.span();
        Self { observer, done: 0.0, samples: span.end - span.start }
    }

    /// For a step whose own progress says nothing of the whole.
    pub fn muted(&mut self) -> Muted<'_> {
        Muted(self.observer)
    }

    pub fn advance(&mut self, share: f32) -> Result<(), crate::Error> {
        self.done += share;
        self.observer.progress(self.done).continue_value().ok_or(crate::Error::Cancelled)
    }

    /// Does `work` on blocks of `range` side by side, while `take` has the earlier results in order.
    /// `share` is what that would count for on the whole recording.
    pub fn work_through<T: Send>(
        &mut self,
        range: Range<i64>,
        block_samples: usize,
        share: f32,
        work: impl Fn(Range<i64>) -> io::Result<T> + Sync,
        mut take: impl FnMut(T) -> io::Result<()> + Send,
    ) -> Result<(), Error> {
        let mut results = Vec::new();
        for batch in blocks(range, BLOCKS_AT_ONCE * block_samples) {
            let parts: Vec<_> = blocks(batch.clone(), block_samples).collect();
            let parts = parts.into_par_iter().map(|part| without_denormals(|| work(part)));
            let (worked, taken) = rayon::join(
                || parts.collect::<io::Result<Vec<T>>>(),
                || results.drain(..).try_for_each(&mut take),
            );
            results = taken.and(worked)?;
            self.advance(share * (batch.end - batch.start) as f32 / self.samples as f32)?;
        }
        Ok(results.into_iter().try_for_each(take)?)
    }
}
