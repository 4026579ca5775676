//! The built `Unbraid.clap` in `clack-host`.

use std::ffi::CString;
use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use clack_extensions::audio_ports_config::{AudioPortsConfigBuffer, PluginAudioPortsConfig};
use clack_extensions::gui::{GuiApiType, GuiConfiguration, PluginGui, Window};
use clack_extensions::latency::PluginLatency;
use clack_extensions::params::{ParamInfoBuffer, PluginParams};
use clack_extensions::render::{PluginRender, RenderMode};
use clack_extensions::state::PluginState;
use clack_host::events::event_types::ParamValueEvent;
use clack_host::prelude::*;

use crate::handlers::Handlers;

/// Channels x samples.
type Bus = Vec<Vec<f32>>;

/// One instance of the plugin.
pub struct Host {
    processor: Option<StartedPluginAudioProcessor<Handlers>>,
    ports: [AudioPorts; 2],
    /// Changes of parameters, which wait for the next block while the plugin is active.
    events: Vec<ParamValueEvent>,
    instance: PluginInstance<Handlers>,
}

impl Host {
    /// An instance with these values typed into its parameters.
    pub fn with(settings: &[(&str, &str)]) -> Result<Self> {
        let mut host = Self::load()?;
        settings.iter().try_for_each(|(name, value)| host.set(name, value))?;
        Ok(host)
    }

    pub fn load() -> Result<Self> {
        // SAFETY: the library is this project's own plugin.
        let entry = unsafe { PluginEntry::load(crate::built("bundled/Unbraid.clap")?) }?;
        let factory = entry.get_plugin_factory().context("no factory")?;
        let id = factory.plugin_descriptors().next().and_then(|plugin| plugin.id());
        let info = HostInfo::new("Unbraid tests", "Unbraid", "", env!("CARGO_PKG_VERSION"))?;
        let instance =
            PluginInstance::new(|_| Handlers, |_| (), &entry, id.context("no plugin")?, &info)?;
        let ports = [(); 2].map(|()| AudioPorts::with_capacity(20, 5));
        Ok(Self { processor: None, ports, events: Vec::new(), instance })
    }

    /// Picks one of the plugin's layouts by its name.
    pub fn choose_layout(&mut self, name: &str) -> Result<()> {
        let (plugin, mut buffer) = (self.instance.plugin_handle(), AudioPortsConfigBuffer::new());
        let layouts = plugin.get_extension::<PluginAudioPortsConfig>().context("no layouts")?;
        let named = |i| {
            layouts
                .get(&plugin, i, &mut buffer)
                .filter(|it| it.name == name.as_bytes())
                .map(|it| it.id)
        };
        let id = (0..layouts.count(&plugin)).find_map(named).context("no such layout")?;
        Ok(layouts.select(&plugin, id)?)
    }

    fn params(&mut self) -> Result<PluginParams> {
        self.instance.plugin_handle().get_extension().context("no parameters")
    }

    /// Each parameter's name, id and largest value.
    pub fn parameters(&mut self) -> Result<Vec<(String, ClapId, f64)>> {
        let (params, mut buffer) = (self.params()?, ParamInfoBuffer::new());
        let plugin = self.instance.plugin_handle();
        let describe = |index| {
            let info = params.get_info(&plugin, index, &mut buffer).context("no such parameter")?;
            Ok((String::from_utf8_lossy(info.name).into_owned(), info.id, info.max_value))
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
        self.automate(id, value)
    }

    /// Sets a parameter to a plain value, as CLAP counts them.
    pub fn automate(&mut self, id: ClapId, value: f64) -> Result<()> {
        self.events.push(ParamValueEvent::new(0, id, Pckn::match_all(), value));
        let params = self.params()?;
        if let Some(mut plugin) = self.instance.inactive_plugin_handle() {
            params.flush(
                &mut plugin,
                &InputEvents::from_buffer(&self.events),
                &mut OutputEvents::void(),
            );
            self.events.clear();
        }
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

    /// Shows the editor in an X11 window while `work` runs.
    pub fn with_editor<T>(&mut self, parent: u32, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let plugin = self.instance.plugin_handle();
        let editor = plugin.get_extension::<PluginGui>().context("no editor")?;
        editor
            .create(&plugin, GuiConfiguration { api_type: GuiApiType::X11, is_floating: false })?;
        // SAFETY: the caller's window outlasts this call.
        unsafe { editor.set_parent(&plugin, Window::from_x11_handle(parent as _)) }?;
        editor.show(&plugin)?;
        let result = work(self);
        editor.destroy(&self.instance.plugin_handle());
        Ok(result)
    }

    /// Activates it, anew if it was active, and returns its latency.
    pub fn start(
        &mut self,
        sample_rate: u32,
        longest_block: usize,
        mode: RenderMode,
    ) -> Result<usize> {
        self.stop();
        let plugin = self.instance.plugin_handle();
        plugin.get_extension::<PluginRender>().context("no render modes")?.set(&plugin, mode)?;
        let configuration = PluginAudioConfiguration {
            sample_rate: sample_rate.into(),
            min_frames_count: 1,
            max_frames_count: longest_block as u32,
        };
        let processor = self.instance.activate(|_, _| (), configuration)?;
        self.processor = Some(processor.start_processing().map_err(|error| anyhow!("{error}"))?);
        let plugin = self.instance.plugin_handle();
        Ok(plugin.get_extension::<PluginLatency>().context("no latency")?.get(&plugin) as usize)
    }

    pub fn stop(&mut self) {
        if let Some(processor) = self.processor.take() {
            self.instance.deactivate(processor.stop_processing());
        }
    }

    /// As a host does on a seek.
    pub fn reset(&mut self) {
        self.processor.iter_mut().for_each(|processor| processor.reset());
    }

    /// Plays one block: these samples of each bus. It does not allocate.
    pub fn process(
        &mut self,
        inputs: &mut [Bus],
        outputs: &mut [Bus],
        now: Range<usize>,
    ) -> Result<()> {
        let ([heard, played], now) = (&mut self.ports, &now);
        let heard = heard.with_input_buffers(inputs.iter_mut().map(|bus| {
            let channels = bus.iter_mut().map(|x| InputChannel::variable(&mut x[now.clone()]));
            AudioPortBuffer { latency: 0, channels: AudioPortBufferType::f32_input_only(channels) }
        }));
        let mut played = played.with_output_buffers(outputs.iter_mut().map(|bus| {
            let channels = bus.iter_mut().map(|x| &mut x[now.clone()]);
            AudioPortBuffer { latency: 0, channels: AudioPortBufferType::f32_output_only(channels) }
        }));
        let (processor, events) = (
            self.processor.as_mut().context("not active")?,
            InputEvents::from_buffer(&self.events),
        );
        processor.process(&heard, &mut played, &events, &mut OutputEvents::void(), None, None)?;
        self.events.clear();
        Ok(())
    }

    /// Renders the track offline in blocks of `block` samples, with no other bus connected. Takes
    /// out the reported latency, which it also returns.
    pub fn bounce(&mut self, track: &Bus, sample_rate: u32, block: usize) -> Result<(Bus, usize)> {
        let (mut outputs, latency) =
            self.bounce_buses(std::slice::from_ref(track), 1, sample_rate, block)?;
        Ok((outputs.remove(0), latency))
    }

    /// [`Self::bounce`], with the first few inputs and outputs connected.
    pub fn bounce_buses(
        &mut self,
        inputs: &[Bus],
        outputs: usize,
        sample_rate: u32,
        block: usize,
    ) -> Result<(Vec<Bus>, usize)> {
        let latency = self.start(sample_rate, block, RenderMode::Offline)?;
        let (mut inputs, length) = (inputs.to_vec(), inputs[0][0].len() + latency);
        inputs.iter_mut().flatten().for_each(|channel| channel.resize(length, 0.0));
        // Hosts do not clear their outputs.
        let mut outputs = vec![vec![vec![f32::NAN; length]; inputs[0].len()]; outputs];
        for start in (0..length).step_by(block) {
            self.process(&mut inputs, &mut outputs, start..length.min(start + block))?;
        }
        self.stop();
        outputs.iter_mut().flatten().for_each(|channel| drop(channel.drain(..latency)));
        Ok((outputs, latency))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.stop();
    }
}
