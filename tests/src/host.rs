//! The built `Unbraid.clap` in `clack-host`.

use std::ffi::CString;

use anyhow::{Context, Result, anyhow};
use clack_extensions::latency::PluginLatency;
use clack_extensions::params::{ParamInfoBuffer, PluginParams};
use clack_extensions::render::{PluginRender, RenderMode};
use clack_extensions::state::PluginState;
use clack_host::events::event_types::ParamValueEvent;
use clack_host::prelude::*;

/// One instance of the plugin.
pub struct Host {
    instance: PluginInstance<()>,
}

impl Host {
    pub fn load() -> Result<Self> {
        // SAFETY: the library is this project's own plugin.
        let entry = unsafe { PluginEntry::load(crate::built("bundled/Unbraid.clap")?) }?;
        let factory = entry.get_plugin_factory().context("no factory")?;
        let id = factory.plugin_descriptors().next().and_then(|plugin| plugin.id());
        let info = HostInfo::new("Unbraid tests", "Unbraid", "", env!("CARGO_PKG_VERSION"))?;
        let instance =
            PluginInstance::new(|_| (), |_| (), &entry, id.context("no plugin")?, &info)?;
        Ok(Self { instance })
    }

    fn params(&mut self) -> Result<PluginParams> {
        self.instance.plugin_handle().get_extension().context("no parameters")
    }

    /// Each parameter's name and id.
    pub fn parameters(&mut self) -> Result<Vec<(String, ClapId)>> {
        let (params, mut buffer) = (self.params()?, ParamInfoBuffer::new());
        let plugin = self.instance.plugin_handle();
        let describe = |index| {
            let info = params.get_info(&plugin, index, &mut buffer).context("no such parameter")?;
            Ok((String::from_utf8_lossy(info.name).into_owned(), info.id))
        };
        (0..params.count(&plugin)).map(describe).collect()
    }

    fn id(&mut self, name: &str) -> Result<ClapId> {
        let found = self.parameters()?.into_iter().find(|parameter| parameter.0 == name);
        Ok(found.with_context(|| format!("no parameter {name}"))?.1)
    }

    /// Types a value into a parameter.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let (id, params) = (self.id(name)?, self.params()?);
        let value = params.text_to_value(&self.instance.plugin_handle(), id, &CString::new(text)?);
        let value = value.with_context(|| format!("{name} does not take {text}"))?;
        let events = [ParamValueEvent::new(0, id, Pckn::match_all(), value)];
        let mut plugin = self.instance.inactive_plugin_handle().context("still active")?;
        params.flush(&mut plugin, &InputEvents::from_buffer(&events), &mut OutputEvents::void());
        Ok(())
    }

    /// A parameter's value as the host would show it.
    pub fn get(&mut self, name: &str) -> Result<String> {
        let (id, params, mut text) = (self.id(name)?, self.params()?, [0; 64]);
        let plugin = self.instance.plugin_handle();
        let value = params.get_value(&plugin, id).context("no value")?;
        Ok(String::from_utf8_lossy(params.value_to_text(&plugin, id, value, &mut text)?)
            .into_owned())
    }

    pub fn save(&mut self) -> Result<Vec<u8>> {
        let (plugin, mut state) = (self.instance.plugin_handle(), Vec::new());
        plugin.get_extension::<PluginState>().context("no state")?.save(&plugin, &mut state)?;
        Ok(state)
    }

    pub fn restore(&mut self, mut state: &[u8]) -> Result<()> {
        let plugin = self.instance.plugin_handle();
        Ok(plugin.get_extension::<PluginState>().context("no state")?.load(&plugin, &mut state)?)
    }

    /// Renders offline in blocks of `block` samples, and takes out the reported latency, which it
    /// also returns.
    pub fn bounce(
        &mut self,
        input: &[Vec<f32>],
        sample_rate: u32,
        block: usize,
    ) -> Result<(Vec<Vec<f32>>, usize)> {
        let plugin = self.instance.plugin_handle();
        plugin
            .get_extension::<PluginRender>()
            .context("no render modes")?
            .set(&plugin, RenderMode::Offline)?;
        let configuration = PluginAudioConfiguration {
            sample_rate: sample_rate.into(),
            min_frames_count: 1,
            max_frames_count: block as u32,
        };
        let processor = self.instance.activate(|_, _| (), configuration)?;
        let plugin = self.instance.plugin_handle();
        let latency =
            plugin.get_extension::<PluginLatency>().context("no latency")?.get(&plugin) as usize;

        let mut input = input.to_vec();
        input.iter_mut().for_each(|channel| channel.resize(channel.len() + latency, 0.0));
        let mut output = input.clone();
        let mut processor = processor.start_processing().map_err(|error| anyhow!("{error}"))?;
        let [mut inputs, mut outputs] = [(); 2].map(|()| AudioPorts::with_capacity(input.len(), 1));
        for start in (0..input[0].len()).step_by(block) {
            let now = start..input[0].len().min(start + block);
            let channels =
                input.iter_mut().map(|channel| InputChannel::variable(&mut channel[now.clone()]));
            let channels = AudioPortBufferType::f32_input_only(channels);
            let heard = inputs.with_input_buffers([AudioPortBuffer { latency: 0, channels }]);
            let channels = output.iter_mut().map(|channel| &mut channel[now.clone()]);
            let channels = AudioPortBufferType::f32_output_only(channels);
            let mut played =
                outputs.with_output_buffers([AudioPortBuffer { latency: 0, channels }]);
            processor.process(
                &heard,
                &mut played,
                &InputEvents::empty(),
                &mut OutputEvents::void(),
                None,
                None,
            )?;
        }
        self.instance.deactivate(processor.stop_processing());
        Ok((output.iter().map(|channel| channel[latency..].to_vec()).collect(), latency))
    }
}
