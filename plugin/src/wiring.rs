//! Stands in for the buses that a host leaves out.
//!
//! nice-plug's wrappers skip a block that lacks an output bus, read past the end of the host's list
//! of buses, and follow an inactive bus's null pointers. So both formats hand them every bus.

use std::array::from_fn;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use atomic_refcell::AtomicRefCell;
use nice_plug::prelude::{BufferConfig, ProcessMode};
use unbraid_dsp::live::MOST_CHANNELS;

use crate::layouts::{INPUTS, OUTPUTS};

/// One format's description of a bus.
pub trait Bus {
    /// # Safety
    /// The bus must be as a host passes it.
    unsafe fn channels(&self) -> &[*mut f32];
    fn new(channels: &mut [*mut f32]) -> Self;
}

/// A host's list, which may be null if it is empty.
///
/// # Safety
/// If not null, `first` must start `count` items that last for `'a`.
pub unsafe fn list<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    unsafe { std::slice::from_raw_parts(first, count.try_into().unwrap_or(0)) }
}

/// What a plugin shares with the code around its wrapper.
#[derive(Clone)]
pub struct Wiring(Arc<Shared>);

#[derive(Default)]
struct Shared {
    offline: AtomicBool,
    spare: AtomicRefCell<Spare>,
}

#[derive(Default)]
struct Spare {
    width: usize,
    longest_block: usize,
    /// A block for each channel of each bus, the inputs first. Those stay silent.
    samples: Vec<f32>,
}

thread_local! {
    /// A wrapper makes its plugin with no arguments, and keeps it private.
    static NEXT: Cell<Option<Wiring>> = const { Cell::new(None) };
}

impl Default for Wiring {
    fn default() -> Self {
        NEXT.take().unwrap_or_else(|| Self(Arc::default()))
    }
}

impl Wiring {
    /// Makes a wrapper, and gives the wiring of the plugin inside it.
    pub fn of<T>(wrapper: impl FnOnce() -> T) -> (T, Self) {
        let wiring = Self::default();
        NEXT.set(Some(wiring.clone()));
        (wrapper(), wiring)
    }

    pub fn activate(&self, width: usize, config: &BufferConfig) {
        self.set_offline(config.process_mode == ProcessMode::Offline);
        let longest_block = config.max_buffer_size as usize;
        let samples = vec![0.0; (INPUTS + OUTPUTS) * width * longest_block];
        // This fails only in a host that activates during a block, whose buses then stay as they are.
        if let Ok(mut spare) = self.0.spare.try_borrow_mut() {
            *spare = Spare { width, longest_block, samples };
        }
    }

    pub fn set_offline(&self, offline: bool) {
        self.0.offline.store(offline, Ordering::Relaxed);
    }

    pub fn is_offline(&self) -> bool {
        self.0.offline.load(Ordering::Relaxed)
    }

    /// Calls `process` with all the inputs and outputs: the `given` channels, and spare ones for the
    /// rest. Gives `None` for a block that is longer than the host said it would be.
    ///
    /// # Safety
    /// The buses must be as a host passes them.
    pub unsafe fn complete<B: Bus, R>(
        &self,
        given: [&[B]; 2],
        samples: usize,
        process: impl FnOnce(&mut [B], &mut [B]) -> R,
    ) -> Option<R> {
        let mut spare =
            self.0.spare.try_borrow_mut().ok().filter(|spare| samples <= spare.longest_block)?;
        let (width, length, first) = (spare.width, spare.longest_block, spare.samples.as_mut_ptr());
        let mut channels: [[*mut f32; MOST_CHANNELS]; INPUTS + OUTPUTS] = from_fn(|index| {
            let bus =
                if index < INPUTS { given[0].get(index) } else { given[1].get(index - INPUTS) };
            let connected = bus.map_or(&[][..], |bus| unsafe { bus.channels() });
            let spare = |m: usize| first.wrapping_add((index * width + m) * length);
            from_fn(|m| {
                connected.get(m).copied().filter(|channel| !channel.is_null()).unwrap_or(spare(m))
            })
        });
        let mut buses = channels.each_mut().map(|channels| B::new(&mut channels[..width]));
        let (inputs, outputs) = buses.split_at_mut(INPUTS);
        // With no outputs at all, the host only passes on parameters.
        Some(process(inputs, if given[1].is_empty() { &mut [] } else { outputs }))
    }
}
