//! The hand-over between the audio thread and the learner thread.
//!
//! Time is counted in samples: an update asked for at sample s is due at s + D, and the learner
//! reads exactly the samples before s. So the output depends on neither the block size nor the
//! threads' timing, unless an update is late in real time.

use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use rtrb::{Consumer, Producer, RingBuffer};

use super::control::MAILBOX;
use super::filters::Filters;
use super::timing::Timing;
use super::watchdog::Verdict;
use super::worker::work;
use super::{Frame, Pace, Settings, Status};
use crate::cancel::Stop;

const OFFLINE_PATIENCE: Duration = Duration::from_secs(10);
/// A host that renders faster than real time without saying so is waited for during this share
/// of D. In real time that has passed before the update is due.
const REAL_TIME_PATIENCE: f64 = 0.75;
const POLL: Duration = Duration::from_micros(100);
/// The input that can queue for a slow learner, in updates.
const BACKLOG: usize = 8;

/// What the learner thread runs.
pub trait Learn: Send + 'static {
    fn update(&mut self, heard: Heard, settings: &Settings) -> Answer;
}

/// The input since the last update.
pub struct Heard {
    pub frames: Vec<Frame>,
    /// False if audio is missing before it.
    pub follows: bool,
    pub verdict: Verdict,
    /// The serial of the filters that it played through.
    pub serial: u64,
    /// Whether it is a track and its sidechain.
    pub sidechain: bool,
}

pub struct Answer {
    pub filters: Option<Box<Filters>>,
    pub status: Status,
}

struct Request {
    /// Of the queued frames, how many to read, and how many of those came before a gap.
    frames: usize,
    before_gap: Option<usize>,
    verdict: Verdict,
    question: Question,
}

/// What the audio thread was doing when it asked for an update.
pub struct Question {
    pub settings: Settings,
    pub pace: Pace,
    pub serial: u64,
    pub sidechain: bool,
}

struct Pending {
    asked: Instant,
    samples_left: usize,
    waited: bool,
    /// It fell due early, so even a host in real time has not left the learner its time.
    hurried: bool,
}

/// The audio thread's end. Only `start` and dropping it allocate or block.
pub struct Link {
    timing: Timing,
    audio: Producer<Frame>,
    requests: Producer<Request>,
    answers: Consumer<Answer>,
    spent: Producer<Box<Filters>>,
    queued: usize,
    before_gap: Option<usize>,
    pending: Option<Pending>,
    stop: Stop,
    thread: Thread,
    handle: Option<JoinHandle<()>>,
}

impl Link {
    pub fn start(timing: Timing, mut learner: impl Learn) -> std::io::Result<Self> {
        let (audio, mut heard) = RingBuffer::new(BACKLOG * timing.update);
        let (requests, mut asked) = RingBuffer::<Request>::new(1);
        let (mut answered, answers) = RingBuffer::new(1);
        let (spent, mut to_free) = RingBuffer::new(2 * MAILBOX);
        let stop = Stop::default();
        let stopped = stop.clone();
        let run = move || {
            while !stopped.is_raised() {
                while to_free.pop().is_ok() {}
                let Ok(Request { frames, before_gap, verdict, question }) = asked.pop() else {
                    thread::park();
                    continue;
                };
                let Question { settings, pace, serial, sidechain } = question;
                let frames = (0..frames)
                    .map_while(|_| heard.pop().ok())
                    .skip(before_gap.unwrap_or(0))
                    .collect();
                let heard =
                    Heard { frames, follows: before_gap.is_none(), verdict, serial, sidechain };
                let update = || learner.update(heard, &settings);
                let Some(answer) = work(pace, &stopped, update) else { return };
                // There is room: one request is out at a time.
                let _ = answered.push(answer);
            }
        };
        let handle = thread::Builder::new().name("unbraid-learner".into()).spawn(run)?;
        let (thread, handle) = (handle.thread().clone(), Some(handle));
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
            handle,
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

    /// Counts time anew from the next period, as a new link would.
    pub fn restart(&mut self) {
        self.mark_gap();
        self.pending
            .iter_mut()
            .for_each(|pending| (pending.samples_left, pending.hurried) = (0, true));
    }

    /// Called at the start of every period, during a host's block of `block_samples`. Returns the
    /// update that is due, if any.
    pub fn receive(&mut self, pace: Pace, block_samples: usize) -> Option<Answer> {
        let pending = self.pending.as_mut()?;
        pending.samples_left = pending.samples_left.saturating_sub(self.timing.blocks.period);
        if pending.samples_left > 0 {
            return None;
        }
        if !std::mem::replace(&mut pending.waited, true) {
            // A block arrives all at once, and a host may run a block ahead.
            let sure = self.timing.duration(self.timing.update.saturating_sub(2 * block_samples));
            let deadline = match pace {
                Pace::Offline => Instant::now() + OFFLINE_PATIENCE,
                Pace::RealTime if pending.hurried => pending.asked,
                Pace::RealTime => pending.asked + sure.mul_f64(REAL_TIME_PATIENCE),
            };
            while self.answers.is_empty()
                && !self.answers.is_abandoned()
                && Instant::now() < deadline
            {
                thread::sleep(POLL);
            }
        }
        self.answers.pop().ok().inspect(|_| self.pending = None)
    }

    /// Asks for the next update, unless one is out.
    pub fn ask(&mut self, question: Question, verdict: impl FnOnce() -> Verdict) {
        if self.pending.is_none() {
            let (frames, before_gap) = (std::mem::take(&mut self.queued), self.before_gap.take());
            let _ =
                self.requests.push(Request { frames, before_gap, verdict: verdict(), question });
            self.pending = Some(Pending {
                asked: Instant::now(),
                samples_left: self.timing.update,
                waited: false,
                hurried: false,
            });
            self.thread.unpark();
        }
    }

    /// Whether all the filters that the audio thread holds, and two more, could be retired.
    pub fn can_retire(&self) -> bool {
        self.spent.slots() >= MAILBOX
    }

    /// Sends filters back to be freed.
    pub fn retire(&mut self, filters: Box<Filters>) {
        let _ = self.spent.push(filters);
        self.thread.unpark();
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stop.raise();
        self.thread.unpark();
        // A learner that panicked has said so already.
        let _ = self.handle.take().map(JoinHandle::join);
    }
}
