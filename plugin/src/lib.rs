//! The Unbraid plugin: parameters and an editor around `unbraid_dsp`'s live engine.

mod clap;
mod editor;
mod layouts;
mod params;
mod state;
mod vst3;
mod wiring;

use std::sync::Arc;

use nice_plug::prelude::*;
use unbraid_dsp::live::{Buses, Engine, Pace};

use params::UnbraidParams;
use wiring::Wiring;

#[derive(Default)]
pub struct Unbraid {
    params: Arc<UnbraidParams>,
    wiring: Wiring,
    /// Kept while the plugin is inactive: hosts re-activate on every play.
    engine: Option<Engine>,
}

impl Plugin for Unbraid {
    const NAME: &'static str = "Unbraid";
    const VENDOR: &'static str = "Unbraid";
    const URL: &'static str = "";
    const EMAIL: &'static str = "";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");

    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = layouts::ALL;

    type Editor = editor::Editor;
    type SysExMessage = ();
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.params.clone()
    }

    fn editor(&mut self, _: AsyncExecutor<Self>) -> Option<Self::Editor> {
        editor::create(self.params.clone())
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
        let rate = config.sample_rate.round() as u32;
        if self.engine.as_ref().is_none_or(|engine| engine.format() != (rate, width)) {
            self.engine = None;
            self.engine = Engine::new(rate, width, &self.params.learned.control)
                .inspect_err(|error| nice_error!("{error}"))
                .ok();
        }
        let Some(engine) = &self.engine else { return false };
        context.set_latency_samples(engine.latency_samples(self.params.settings().latency) as u32);
        true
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
        let Some(engine) = &mut self.engine else { return ProcessStatus::Normal };
        let settings = self.params.settings();
        context.set_latency_samples(engine.latency_samples(settings.latency) as u32);
        let pace = if self.wiring.is_offline() { Pace::Offline } else { Pace::RealTime };
        let sidechain = extra.inputs.first().map(Buffer::as_slice_immutable).unwrap_or_default();
        let mut outputs = extra.outputs.iter_mut().map(Buffer::as_slice);
        let stems = std::array::from_fn(|_| outputs.next().unwrap_or_default());
        engine.process_with(buffer.as_slice(), &mut Buses { sidechain, stems }, &settings, pace);
        ProcessStatus::Tail(engine.tail_samples() as u32)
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
