//! The CLAP entry point: nice-plug's, with each instance's buses mended by [`Wiring`].

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{from_ref, null, null_mut};
use std::sync::{Arc, LazyLock};

use clap_sys::audio_buffer::clap_audio_buffer;
use clap_sys::process::{CLAP_PROCESS_ERROR, clap_process, clap_process_status};
use nice_plug::wrapper::clap::*;

use crate::Unbraid;
use crate::wiring::{Bus, Wiring, list};

static DESCRIPTOR: LazyLock<PluginDescriptor> =
    LazyLock::new(PluginDescriptor::for_plugin::<Unbraid>);

static FACTORY: clap_plugin_factory = clap_plugin_factory {
    get_plugin_count: Some(count),
    get_plugin_descriptor: Some(describe),
    create_plugin: Some(create),
};

#[unsafe(export_name = "clap_entry")]
static ENTRY: clap_plugin_entry = clap_plugin_entry {
    clap_version: CLAP_VERSION,
    init: Some(enter),
    deinit: Some(leave),
    get_factory: Some(factory),
};

extern "C" fn enter(_: *const c_char) -> bool {
    nice_plug::wrapper::setup_logger::<Unbraid>();
    true
}

extern "C" fn leave() {}

/// # Safety
/// `text` must be null or a C string.
unsafe fn is(text: *const c_char, expected: &CStr) -> bool {
    !text.is_null() && unsafe { CStr::from_ptr(text) } == expected
}

unsafe extern "C" fn factory(id: *const c_char) -> *const c_void {
    if unsafe { is(id, CLAP_PLUGIN_FACTORY_ID) } { from_ref(&FACTORY).cast() } else { null() }
}

extern "C" fn count(_: *const clap_plugin_factory) -> u32 {
    1
}

extern "C" fn describe(_: *const clap_plugin_factory, index: u32) -> *const clap_plugin_descriptor {
    if index == 0 { DESCRIPTOR.clap_plugin_descriptor() } else { null() }
}

/// The host is given `plugin`. The stock functions take it as well as their own, since they only
/// read its `plugin_data`.
#[repr(C)]
struct Instance {
    plugin: clap_plugin,
    stock: clap_plugin,
    wiring: Wiring,
}

unsafe extern "C" fn create(
    _: *const clap_plugin_factory,
    host: *const clap_host,
    id: *const c_char,
) -> *const clap_plugin {
    // SAFETY: the host's arguments. The stock `destroy` frees the wrapper.
    unsafe {
        if !is(id, DESCRIPTOR.clap_id()) {
            return null();
        }
        let (wrapper, wiring) = Wiring::of(|| Arc::into_raw(Wrapper::<Unbraid>::new(host)));
        let stock = *(*wrapper).clap_plugin.borrow();
        let plugin = clap_plugin { process: Some(process), destroy: Some(destroy), ..stock };
        Box::into_raw(Box::new(Instance { plugin, stock, wiring })).cast()
    }
}

unsafe extern "C" fn destroy(plugin: *const clap_plugin) {
    // SAFETY: a host destroys what `create` gave it, once.
    unsafe {
        let instance = Box::from_raw(plugin.cast::<Instance>().cast_mut());
        instance.stock.destroy.inspect(|destroy| destroy(&instance.stock));
    }
}

unsafe extern "C" fn process(
    plugin: *const clap_plugin,
    block: *const clap_process,
) -> clap_process_status {
    // SAFETY: the host's block, with buses that last until the call returns.
    unsafe {
        let (Instance { stock, wiring, .. }, mut block) = (&*plugin.cast(), *block);
        let inputs = list(block.audio_inputs, block.audio_inputs_count);
        let given = [inputs, list(block.audio_outputs, block.audio_outputs_count)];
        let samples = block.frames_count as usize;
        let process = |inputs: &mut [_], outputs: &mut [_]| {
            (block.audio_inputs, block.audio_inputs_count) = (inputs.as_ptr(), inputs.len() as u32);
            (block.audio_outputs, block.audio_outputs_count) =
                (outputs.as_mut_ptr(), outputs.len() as u32);
            stock.process.map(|process| process(stock, &block))
        };
        wiring.complete(given, samples, process).flatten().unwrap_or(CLAP_PROCESS_ERROR)
    }
}

impl Bus for clap_audio_buffer {
    unsafe fn channels(&self) -> &[*mut f32] {
        unsafe { list(self.data32, self.channel_count) }
    }

    fn new(channels: &mut [*mut f32]) -> Self {
        let (data32, channel_count) = (channels.as_mut_ptr(), channels.len() as u32);
        Self { data32, data64: null_mut(), channel_count, latency: 0, constant_mask: 0 }
    }
}
