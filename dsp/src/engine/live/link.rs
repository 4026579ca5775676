//! The hand-over between the audio thread and the learner thread.
//!
//! Time is counted in samples: an update asked for at sample s is due at s + D, and the learner
//! reads exactly the samples before s. So the output depends on neither the block size nor the
//! threads' timing, unless an update is late in real time.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rtrb::{Consumer, Producer, RingBuffer};

use super::timing::Timing;
use super::{Frame, Pace};
use crate::linalg::without_denormals;
use crate::method::{Observer, Options};
use crate::render::Renderer;

const OFFLINE_PATIENCE: Duration = Duration::from_secs(10);
/// A host that renders faster than real time without saying so is waited for during this share
/// of D. In real time that has passed before the update is due.
const REAL_TIME_PATIENCE: f64 = 0.75;
const POLL: Duration = Duration::from_micros(100);
/// The input that can queue for a slow learner, in updates.
const BACKLOG: usize = 8;

/// What the learner thread runs.
pub trait Learn: Send + 'static {
    /// New filters, if there are any. `stop` cancels it when the engine is dropped.
    fn update(&mut self, heard: Heard, options: &Options, stop: &mut dyn Observer) -> Answer;
}

/// The input since the last update.
#[derive(Clone, Copy)]
pub struct Heard<'a> {
    pub frames: &'a [Frame],
    /// False if audio is missing before it.
    pub follows: bool,
}

pub type Answer = Option<Box<Renderer>>;

struct Request {
    /// Of the queued frames, how many to read, and how many of those came before a gap.
    frames: usize,
    before_gap: Option<usize>,
    options: Options,
}

struct Pending {
    asked: Instant,
    samples_left: usize,
    waited: bool,
}

/// The audio thread's end. Only `start` and dropping it allocate or block.
pub struct Link {
    timing: Timing,
    audio: Producer<Frame>,
    requests: Producer<Request>,
    answers: Consumer<Answer>,
    spent: Producer<Box<Renderer>>,
    queued: usize,
    before_gap: Option<usize>,
    pending: Option<Pending>,
    stop: Stop,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Default)]
struct Stop(Arc<AtomicBool>);

impl Observer for Stop {
    fn progress(&mut self, _: f32) -> ControlFlow<()> {
        if self.0.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

impl Link {
    pub fn start(timing: Timing, mut learner: impl Learn) -> std::io::Result<Self> {
        let (audio, mut heard) = RingBuffer::new(BACKLOG * timing.update);
        let (requests, mut asked) = RingBuffer::<Request>::new(1);
        let (mut answered, answers) = RingBuffer::new(1);
        // Emptied before each answer, and no more than three renderers exist between two answers.
        let (spent, mut to_free) = RingBuffer::new(4);
        let stop = Stop::default();
        let mut stopped = stop.clone();
        let run = move || {
            while stopped.progress(0.0).is_continue() {
                let Ok(request) = asked.pop() else {
                    thread::park();
                    continue;
                };
                let frames: Vec<_> = (0..request.frames).map_while(|_| heard.pop().ok()).collect();
                let frames = &frames[request.before_gap.unwrap_or(0)..];
                let heard = Heard { frames, follows: request.before_gap.is_none() };
                let renderer = learner.update(heard, &request.options, &mut stopped);
                while to_free.pop().is_ok() {}
                // There is room: one request is out at a time.
                let _ = answered.push(renderer);
            }
        };
        let builder = thread::Builder::new().name("unbraid-learner".into());
        let thread = Some(builder.spawn(|| without_denormals(run))?);
        let (queued, before_gap, pending) = (0, None, None);
        Ok(Self {
            timing,
            audio,
            requests,
            answers,
            spent,
            queued,
            before_gap,
            pending,
            stop,
            thread,
        })
    }

    pub fn send(&mut self, frames: impl ExactSizeIterator<Item = Frame>) {
        match self.audio.write_chunk_uninit(frames.len()) {
            Ok(chunk) => self.queued += chunk.fill_from_iter(frames),
            Err(_) => self.mark_gap(),
        }
    }

    /// What is sent next does not follow what was sent last.
    pub fn mark_gap(&mut self) {
        self.before_gap = Some(self.queued);
    }

    /// Called at the start of every period, during a host's block of `block_samples`. Returns the
    /// update that is due, if any, and asks for the next.
    pub fn exchange(
        &mut self,
        options: &Options,
        pace: Pace,
        block_samples: usize,
    ) -> Option<Box<Renderer>> {
        let mut renderer = None;
        if let Some(pending) = &mut self.pending {
            pending.samples_left = pending.samples_left.saturating_sub(self.timing.blocks.period);
            if pending.samples_left > 0 {
                return None;
            }
            if !std::mem::replace(&mut pending.waited, true) {
                // A block arrives all at once, and a host may run a block ahead.
                let sure = self.timing.update.saturating_sub(2 * block_samples);
                let deadline = match pace {
                    Pace::Offline => Instant::now() + OFFLINE_PATIENCE,
                    Pace::RealTime => {
                        pending.asked + self.timing.duration(sure).mul_f64(REAL_TIME_PATIENCE)
                    }
                };
                let answers = &self.answers;
                while answers.is_empty() && !answers.is_abandoned() && Instant::now() < deadline {
                    thread::sleep(POLL);
                }
            }
            renderer = self.answers.pop().ok()?;
        }
        let frames = std::mem::take(&mut self.queued);
        let _ = self.requests.push(Request {
            frames,
            before_gap: self.before_gap.take(),
            options: *options,
        });
        let samples_left = self.timing.update;
        self.pending = Some(Pending { asked: Instant::now(), samples_left, waited: false });
        self.thread.iter().for_each(|handle| handle.thread().unpark());
        renderer
    }

    /// Sends a renderer back to be freed.
    pub fn retire(&mut self, renderer: Box<Renderer>) {
        let _ = self.spent.push(renderer);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stop.0.store(true, Ordering::Relaxed);
        if let Some(handle) = self.thread.take() {
            handle.thread().unpark();
            // A learner that panicked has said so already.
            let _ = handle.join();
        }
    }
}
