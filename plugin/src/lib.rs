//! The Unbraid plugin: parameters and an editor around `unbraid_dsp`'s live engine.

mod editor;
mod meters;
mod params;
mod state;
mod vst3;

use std::sync::Arc;

use nice_plug::prelude::*;
use unbraid_dsp::live::{CHANNELS, Engine, Pace};

use meters::Meters;
use params::UnbraidParams;

#[derive(Default)]
pub struct Unbraid {
    params: Arc<UnbraidParams>,
    meters: Arc<Meters>,
    /// Kept while the plugin is inactive: hosts re-activate on every play.
    engine: Option<Engine>,
    offline: bool,
}

impl Plugin for Unbraid {
    const NAME: &'static str = "Unbraid";
    const VENDOR: &'static str = "Unbraid";
    const URL: &'static str = "";
    const EMAIL: &'static str = "";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");

    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = &[AudioIOLayout {
        main_input_channels: NonZeroU32::new(CHANNELS as u32),
        main_output_channels: NonZeroU32::new(CHANNELS as u32),
        ..AudioIOLayout::const_default()
    }];

    type Editor = editor::Editor;
    type SysExMessage = ();
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.params.clone()
    }

    fn editor(&mut self, _: AsyncExecutor<Self>) -> Option<Self::Editor> {
        editor::create(self.params.clone(), self.meters.clone())
    }

    fn filter_state(state: &mut PluginState) {
        state::make_readable(state);
    }

    fn activate(
        &mut self,
        _: &AudioIOLayout,
        config: &BufferConfig,
        context: &mut impl ActivateContext<Self>,
    ) -> bool {
        self.offline = config.process_mode == ProcessMode::Offline;
        let rate = config.sample_rate.round() as u32;
        if self.engine.as_ref().is_none_or(|engine| engine.sample_rate() != rate) {
            self.engine = None;
            self.engine = Engine::new(rate, &self.params.learned.control)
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
        _: &mut AuxiliaryBuffers,
        context: &mut impl ProcessContext<Self>,
    ) -> ProcessStatus {
        let (Some(engine), [left, right]) = (&mut self.engine, buffer.as_slice()) else {
            return ProcessStatus::Normal;
        };
        let settings = self.params.settings();
        context.set_latency_samples(engine.latency_samples(settings.latency) as u32);
        let pace = if self.offline { Pace::Offline } else { Pace::RealTime };
        engine.process(&mut [left, right], &settings, pace);
        self.meters.raise(engine.take_peaks());
        ProcessStatus::Tail(engine.tail_samples() as u32)
    }
}

impl ClapPlugin for Unbraid {
    const CLAP_ID: &'static str = "unbraid.unbraid";
    const CLAP_DESCRIPTION: Option<&'static str> = Some("Separates the sources in a recording");
    const CLAP_MANUAL_URL: Option<&'static str> = None;
    const CLAP_SUPPORT_URL: Option<&'static str> = None;
    const CLAP_FEATURES: &'static [ClapFeature] =
        &[ClapFeature::AudioEffect, ClapFeature::Restoration, ClapFeature::Stereo];
}

impl Vst3Plugin for Unbraid {
    const VST3_CLASS_ID: [u8; 16] = *b"UnbraidSeparator";
    const VST3_SUBCATEGORIES: &'static [Vst3SubCategory] =
        &[Vst3SubCategory::Fx, Vst3SubCategory::Restoration];
}

nice_export_clap!(Unbraid);
