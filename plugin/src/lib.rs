//! The Unbraid plugin: parameters and an editor around `unbraid_dsp`'s live engine.

mod clap;
mod editor;
mod layouts;
mod params;
mod state;
mod undo;
mod vst3;
mod wiring;

use std::sync::Arc;

use nice_plug::prelude::*;
use unbraid_dsp::live::{Buses, Engine, Pace};

pub use editor::{Editor, View};
use params::UnbraidParams;
use wiring::Wiring;

#[derive(Default)]
pub struct Unbraid {
    pub params: Arc<UnbraidParams>,
    wiring: Wiring,
    /// Kept while the plugin is inactive: hosts re-activate on every play.
    engine: Option<Engine>,
}

impl Unbraid {
    /// Readies the engine for a track, and returns its latency. `None` if the format is refused.
    pub fn prepare(&mut self, sample_rate: u32, width: usize) -> Option<u32> {
        if self.engine.as_ref().is_none_or(|engine| engine.format() != (sample_rate, width)) {
            self.engine = None;
            let engine = Engine::new(sample_rate, width, &self.params.learned.control);
            self.engine = engine.inspect_err(|error| nice_error!("{error}")).ok();
        }
        Some(self.engine.as_ref()?.latency_samples(self.params.settings().latency) as u32)
    }

    /// Processes a block as the parameters say, and returns the latency and the tail.
    pub fn render(
        &mut self,
        track: &mut [&mut [f32]],
        buses: &mut Buses,
        pace: Pace,
    ) -> Option<[u32; 2]> {
        let (engine, settings) = (self.engine.as_mut()?, self.params.settings());
        engine.process_with(track, buses, &settings, pace);
        Some([engine.latency_samples(settings.latency), engine.tail_samples()].map(|n| n as u32))
    }
}

impl Plugin for Unbraid {
    const NAME: &'static str = "Unbraid";
    const VENDOR: &'static str = "Unbraid";
    const URL: &'static str = "";
    const EMAIL: &'static str = "";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");

    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = layouts::ALL;

    type Editor = Editor;
    type SysExMessage = ();
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.params.clone()
    }

    fn editor(&mut self, _: AsyncExecutor<Self>) -> Option<Self::Editor> {
        Editor::new(self.params.clone())
    }

    fn filter_state(state: &mut PluginState) {
        state::make_readable(state);
    }

    fn activate(
        &mut self,
        layout: &AudioIOLayout,
        config: &BufferConfig,
        context: &mut impl ActivateContext<Self>,
    ) -> bool {
        let width = layout.main_input_channels.map_or(0, |width| width.get() as usize);
        self.wiring.activate(width, config);
        let latency = self.prepare(config.sample_rate.round() as u32, width);
        latency.map(|latency| context.set_latency_samples(latency)).is_some()
    }

    fn reset(&mut self) {
        self.engine.iter_mut().for_each(Engine::reset);
    }

    fn process(
        &mut self,
        buffer: &mut Buffer,
        extra: &mut AuxiliaryBuffers,
        context: &mut impl ProcessContext<Self>,
    ) -> ProcessStatus {
        let pace = if self.wiring.is_offline() { Pace::Offline } else { Pace::RealTime };
        let sidechain = extra.inputs.first().map(Buffer::as_slice_immutable).unwrap_or_default();
        let mut outputs = extra.outputs.iter_mut().map(Buffer::as_slice);
        let stems = std::array::from_fn(|_| outputs.next().unwrap_or_default());
        let Some([latency, tail]) =
            self.render(buffer.as_slice(), &mut Buses { sidechain, stems }, pace)
        else {
            return ProcessStatus::Normal;
        };
        context.set_latency_samples(latency);
        ProcessStatus::Tail(tail)
    }
}

impl ClapPlugin for Unbraid {
    const CLAP_ID: &'static str = "unbraid.unbraid";
    const CLAP_DESCRIPTION: Option<&'static str> = Some("Separates the sources in a recording");
    const CLAP_MANUAL_URL: Option<&'static str> = None;
    const CLAP_SUPPORT_URL: Option<&'static str> = None;
    const CLAP_FEATURES: &'static [ClapFeature] = &[
        ClapFeature::AudioEffect,
        ClapFeature::Restoration,
        ClapFeature::Stereo,
        ClapFeature::Mono,
    ];
}

impl Vst3Plugin for Unbraid {
    const VST3_CLASS_ID: [u8; 16] = *b"UnbraidSeparator";
    const VST3_SUBCATEGORIES: &'static [Vst3SubCategory] =
        &[Vst3SubCategory::Fx, Vst3SubCategory::Restoration];
}
