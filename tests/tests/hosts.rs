//! What hosts really do to the built `Unbraid.clap`. One test, as it counts the process's threads.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;
use unbraid_synth::{Channels, Scene};
use unbraid_tests::{Host, RenderMode, plugin_threads};

const CALLS: usize = 100_000;
const INSTANCES: usize = 16;
const LONGEST_BLOCK: usize = 8192;
const LAYOUTS: [(&str, usize); 4] =
    [("Stereo", 2), ("Stereo", 2), ("Mono", 1), ("Four channels", 4)];

/// The plugin is a library of its own, so Rust's allocator hook cannot see it. The C library's can.
#[cfg(target_env = "gnu")]
mod trap {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};

    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });

    macro_rules! count {
        ($($name:ident = $real:ident($($argument:ident: $type:ty),+) -> $result:ty;)+) => {$(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),+) -> $result {
                unsafe extern "C" {
                    fn $real($($argument: $type),+) -> $result;
                }
                CALLS.set(CALLS.get() + 1);
                unsafe { $real($($argument),+) }
            }
        )+};
    }

    count! {
        malloc = __libc_malloc(size: usize) -> *mut c_void;
        calloc = __libc_calloc(count: usize, size: usize) -> *mut c_void;
        realloc = __libc_realloc(old: *mut c_void, size: usize) -> *mut c_void;
        memalign = __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
        free = __libc_free(old: *mut c_void) -> ();
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn posix_memalign(
        new: *mut *mut c_void,
        alignment: usize,
        size: usize,
    ) -> c_int {
        unsafe { *new = memalign(alignment, size) };
        0
    }

    /// How often this thread allocates or frees during `work`.
    pub fn allocations(work: impl FnOnce()) -> Option<usize> {
        let before = CALLS.get();
        work();
        Some(CALLS.get() - before)
    }
}

#[cfg(not(target_env = "gnu"))]
mod trap {
    pub fn allocations(work: impl FnOnce()) -> Option<usize> {
        work();
        None
    }
}

struct Track {
    host: Host,
    width: usize,
    /// How many of the inputs and outputs are connected.
    buses: (usize, usize),
    rate: u32,
    position: usize,
}

impl Track {
    fn new(random: &mut Pcg64, project: Option<&Vec<u8>>) -> Self {
        let (mut host, &(layout, width)) = (Host::load().unwrap(), LAYOUTS.choose(random).unwrap());
        project.inspect(|project| host.restore(project).unwrap());
        host.choose_layout(layout).unwrap();
        let buses =
            (if width == 1 { 2 } else { random.random_range(1..=2) }, random.random_range(1..=5));
        let mut track = Self { host, width, buses, rate: 16_000, position: 0 };
        track.restart(random);
        track
    }

    fn restart(&mut self, random: &mut Pcg64) {
        let mode = if random.random_bool(0.5) { RenderMode::Offline } else { RenderMode::Realtime };
        self.host.start(self.rate, LONGEST_BLOCK, mode).unwrap();
    }

    /// Returns the allocations that it took.
    fn play(&mut self, mix: &Channels, samples: usize) -> Option<usize> {
        let start = self.position % (mix[0].len() - LONGEST_BLOCK);
        let bus = |first: usize| {
            (0..self.width).map(|m| mix[(first + m) % 4][start..][..samples].to_vec()).collect()
        };
        let mut inputs: Vec<Channels> =
            (0..self.buses.0).map(|index| bus(index * self.width)).collect();
        let mut outputs = vec![vec![vec![f32::NAN; samples]; self.width]; self.buses.1];
        let count =
            trap::allocations(|| self.host.process(&mut inputs, &mut outputs, 0..samples).unwrap());
        assert!(outputs.iter().flatten().flatten().all(|x| x.is_finite()));
        self.position = start + samples;
        count
    }
}

#[test]
fn anything_a_host_does_gives_finite_samples_and_no_allocation_and_leaves_no_thread() {
    let (random, mut mix) =
        (&mut Pcg64::seed_from_u64(1), Scene::talkers(4, 16_000, 20.0, 1).mix());
    (mix[0][70_000], mix[1][150_000], mix[3][9]) = (f32::NAN, f32::INFINITY, 1e30);
    let mut tracks: Vec<_> = (0..INSTANCES).map(|_| Track::new(random, None)).collect();
    let (parameters, mut projects) = (tracks[0].host.parameters().unwrap(), Vec::new());
    let restart =
        trap::allocations(|| drop(tracks[0].host.start(8000, LONGEST_BLOCK, RenderMode::Offline)));
    assert!(restart.is_none_or(|count| count > 100), "the trap sees into the plugin");

    for call in 0..CALLS {
        // A few of them play long enough to learn.
        let among = if random.random_bool(0.8) { 3 } else { INSTANCES };
        let track = &mut tracks[random.random_range(0..among)];
        match random.random_range(0..4000) {
            0 => *track = Track::new(random, projects.last()),
            1 => {
                track.rate = *[16_000, 22_050, 44_100, 96_000].choose(random).unwrap();
                track.restart(random);
            }
            2..6 => projects.push(track.host.save().unwrap()),
            6..8 => drop(
                projects.choose(random).inspect(|project| track.host.restore(project).unwrap()),
            ),
            8..20 => track.restart(random),
            20..40 => track.position = random.random_range(0..mix[0].len()),
            40..50 => assert_eq!(trap::allocations(|| track.host.reset()).unwrap_or(0), 0),
            50..200 => {
                let (_, id, most) = parameters.choose(random).unwrap();
                let value =
                    if random.random_bool(0.6) { 0.0 } else { random.random_range(0.0..=*most) };
                track.host.automate(*id, value).unwrap();
            }
            choice => {
                let samples = match choice {
                    ..600 => 0,
                    600..1400 => 1,
                    1400..1420 => LONGEST_BLOCK,
                    _ => random.random_range(2..128),
                };
                assert_eq!(track.play(&mix, samples).unwrap_or(0), 0, "call {call}");
            }
        }
    }
    assert!(projects.iter().any(|project| project.len() > 20_000), "some had learned filters");
    assert!(plugin_threads().is_none_or(|count| count >= INSTANCES - 1));
    drop(tracks);
    // The system can list a thread for a moment after it was joined.
    let is_gone = |_| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        plugin_threads().unwrap_or(0) == 0
    };
    assert!((0..50).any(is_gone));
}
