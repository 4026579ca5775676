//! The audio side against learners that misbehave.

use std::sync::mpsc::{Receiver, channel};

use assert_no_alloc::{AllocDisabler, assert_no_alloc, violation_count};
use unbraid_synth::{Scene, peak};

use super::link::{Answer, Heard, Learn};
use super::timing::Timing;
use super::*;
use crate::method::{Observer, Options};
use crate::render::{Fir, Renderer};

#[global_allocator]
static ALLOCATOR: AllocDisabler = AllocDisabler;

const RATE: u32 = 16_000;

/// Plays in blocks, with a reset on the way, and fails if that allocates or frees.
fn play_without_allocating(engine: &mut Engine, pace: Pace) -> Vec<Vec<f32>> {
    let mut mix = Scene::talkers(2, RATE, 12.0, 1).mix();
    let [left, right] = &mut mix[..] else { unreachable!() };
    let settings = Settings { listen: Listen::Source(0), ..Settings::default() };
    assert_no_alloc(|| {
        for (i, (left, right)) in left.chunks_mut(100).zip(right.chunks_mut(100)).enumerate() {
            engine.process(&mut [left, right], &settings, pace);
            engine.take_peaks();
            if i == 700 {
                engine.reset();
            }
        }
    });
    assert_eq!(violation_count(), 0);
    mix
}

#[test]
fn the_allocation_trap_is_armed() {
    assert_no_alloc(|| drop(std::hint::black_box(vec![1])));
    assert!(violation_count() > 0);
}

#[test]
fn audio_side_never_allocates_while_filters_change() {
    let output = play_without_allocating(&mut Engine::new(RATE).unwrap(), Pace::Offline);
    assert!(peak(&output[1..].to_vec()) > 0.01, "only learned filters put source 1 on channel 2");
}

#[test]
fn audio_side_never_allocates_with_the_learner_stalled() {
    struct Stalled(Receiver<()>);
    impl Learn for Stalled {
        fn update(&mut self, _: Heard, _: &Options, _: &mut dyn Observer) -> Answer {
            self.0.recv().ok().and(None)
        }
    }
    let (release, stall) = channel();
    let mut engine = Engine::with_learner(Timing::at(RATE), Stalled(stall)).unwrap();
    let _released_before_the_engine_is_dropped = release;
    let output = play_without_allocating(&mut engine, Pace::RealTime);
    assert!(peak(&vec![output[0][10 * RATE as usize..].to_vec()]) > 0.05);
}

#[test]
fn audio_goes_on_when_the_learner_panics() {
    struct Broken;
    impl Learn for Broken {
        fn update(&mut self, _: Heard, _: &Options, _: &mut dyn Observer) -> Answer {
            panic!("as the test intends")
        }
    }
    let mut engine = Engine::with_learner(Timing::at(RATE), Broken).unwrap();
    let output = play_without_allocating(&mut engine, Pace::Offline);
    assert!(peak(&vec![output[0][10 * RATE as usize..].to_vec()]) > 0.05);
}

#[test]
fn changes_of_filter_and_of_source_do_not_click() {
    struct Flipping(usize);
    impl Learn for Flipping {
        fn update(&mut self, _: Heard, _: &Options, _: &mut dyn Observer) -> Answer {
            let timing = Timing::at(RATE);
            self.0 ^= 1;
            Some(Box::new(Renderer::new(
                &Fir::only(self.0, CHANNELS, timing.lookahead),
                timing.blocks,
            )))
        }
    }
    let mut engine = Engine::with_learner(Timing::at(RATE), Flipping(0)).unwrap();
    let mut output = Vec::new();
    for listen in [Listen::Source(0), Listen::All, Listen::Source(1), Listen::DeBleed].repeat(2) {
        let (mut left, mut right) = ([1.0; 11_000], [1.0; 11_000]);
        engine.process(
            &mut [&mut left, &mut right],
            &Settings { listen, ..Settings::default() },
            Pace::Offline,
        );
        output.extend(left);
    }
    let steady = &output[engine.latency_samples()..];
    assert!(steady.iter().any(|&x| x < 0.01) && steady.iter().any(|&x| x > 0.99));
    assert!(steady.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.005));
}
