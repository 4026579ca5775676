//! What a frame of the editor costs while four talkers play: `cargo bench --bench editor`.

use std::time::Duration;

use cpu_time::ThreadTime;
use egui::{Context, RawInput, Rect, vec2};
use nice_plug::context::gui::GuiContextInner;
use nice_plug::prelude::*;
use unbraid_dsp::live::{Buses, Pace};
use unbraid_plugin::{Unbraid, View};
use unbraid_synth::Scene;

const RATE: u32 = 48_000;
const FRAMES_PER_SECOND: usize = 60;

/// Nothing is clicked here.
struct NoHost;

impl GuiContextInner for NoHost {
    unsafe fn raw_begin_set_parameter(&self, _: ParamPtr) {}
    unsafe fn raw_set_parameter_normalized(&self, _: ParamPtr, _: f32) {}
    unsafe fn raw_end_set_parameter(&self, _: ParamPtr) {}
    fn set_state(&self, _: PluginState) {}
    fn request_restart(&self) {}

    fn plugin_api(&self) -> PluginApi {
        PluginApi::Standalone
    }

    fn get_state(&self) -> PluginState {
        unreachable!("the editor does not ask")
    }
}

fn main() {
    println!("channels  ms a frame, with its analysis and triangles: median  99th percentile");
    for channels in [2, 4] {
        let (mut plugin, context) = (Unbraid::default(), Context::default());
        plugin.prepare(RATE, channels);
        plugin.params.remembered().welcomed = true;
        plugin.params.remembered().unfolded = true;
        let (mut view, mut mix) = (
            View::new(plugin.params.clone(), &context),
            Scene::talkers(channels, RATE, 20.0, 1).mix(),
        );
        let block = RATE as usize / FRAMES_PER_SECOND;
        let frame = |index: usize| {
            let mut track: Vec<_> =
                mix.iter_mut().map(|x| &mut x[index * block..][..block]).collect();
            plugin.render(&mut track, &mut Buses::default(), Pace::Offline);
            let screen_rect =
                Some(Rect::ZERO.expand2(vec2(500.0, 320.0)).translate(vec2(500.0, 320.0)));
            let started = ThreadTime::now();
            let mut output = context
                .run_ui(RawInput { screen_rect, ..RawInput::default() }, |ui| {
                    view.show(ui, &ParamSetter::new(&NoHost))
                });
            output.textures_delta.clear();
            std::hint::black_box(context.tessellate(output.shapes, 1.0));
            started.elapsed()
        };
        // The second half, when it separates and so has most to draw.
        let mut times: Vec<Duration> = (0..20 * FRAMES_PER_SECOND)
            .map(frame)
            .collect::<Vec<_>>()
            .split_off(10 * FRAMES_PER_SECOND);
        times.sort();
        let [median, high] =
            [50, 99].map(|percent| 1e3 * times[times.len() * percent / 100].as_secs_f32());
        println!("{channels:8} {median:52.2} {high:16.2}");
    }
}
