use std::sync::atomic::Ordering;

use nice_plug::prelude::AtomicF32;
use unbraid_dsp::live::CHANNELS;

/// Each source's peak, from the audio thread to the editor.
#[derive(Default)]
pub struct Meters([AtomicF32; CHANNELS]);

impl Meters {
    pub fn raise(&self, peaks: [f32; CHANNELS]) {
        for (meter, peak) in self.0.iter().zip(peaks) {
            meter.fetch_max(peak, Ordering::Relaxed);
        }
    }

    /// The peaks since the last call.
    pub fn take(&self) -> [f32; CHANNELS] {
        self.0.each_ref().map(|meter| meter.swap(0.0, Ordering::Relaxed))
    }
}
