//! The editor under `egui_kittest`, in a host that records gestures.

mod controls;
mod playing;

use std::sync::{Arc, Mutex};

use egui::{Event, Modifiers, PointerButton, Pos2, Vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use nice_plug::context::gui::GuiContextInner;
use nice_plug::prelude::*;
use unbraid_dsp::live::{Buses, Pace};
use unbraid_synth::Channels;

use super::View;
use super::remembered::SMALLEST;
use crate::Unbraid;
use crate::params::UnbraidParams;

const RATE: u32 = 16_000;

/// It fails on a change outside a gesture, and lists the parameters of those that have ended.
#[derive(Default)]
struct Host {
    open: Mutex<Option<ParamPtr>>,
    ended: Mutex<Vec<String>>,
}

// SAFETY (all three): the parameters outlive the editor.
impl GuiContextInner for Host {
    unsafe fn raw_begin_set_parameter(&self, param: ParamPtr) {
        assert!(self.open.lock().unwrap().replace(param).is_none());
    }

    unsafe fn raw_set_parameter_normalized(&self, param: ParamPtr, normalized: f32) {
        assert!(*self.open.lock().unwrap() == Some(param));
        unsafe { param._internal_set_normalized_value(normalized) };
    }

    unsafe fn raw_end_set_parameter(&self, param: ParamPtr) {
        assert!(self.open.lock().unwrap().take() == Some(param));
        self.ended.lock().unwrap().push(unsafe { param.name() }.into());
    }

    fn plugin_api(&self) -> PluginApi {
        PluginApi::Standalone
    }

    fn get_state(&self) -> PluginState {
        unreachable!("the editor does not ask")
    }

    fn set_state(&self, _: PluginState) {}

    fn request_restart(&self) {}
}

/// A plugin with its editor open, at the smallest size.
struct User {
    plugin: Unbraid,
    params: Arc<UnbraidParams>,
    host: Arc<Host>,
    screen: Harness<'static>,
}

impl User {
    fn new(width: usize) -> Self {
        let (mut plugin, host) = (Unbraid::default(), Arc::<Host>::default());
        plugin.prepare(RATE, width).unwrap();
        let params = plugin.params.clone();
        Self { screen: open(&params, &host), plugin, params, host }
    }

    /// Past the jobs, with everything unfolded.
    fn expert(width: usize) -> Self {
        let mut user = Self::new(width);
        user.click("More");
        user
    }

    fn settle(&mut self) {
        self.screen.run_steps(2);
        // Or the next click would be a double one.
        self.screen.input_mut().time = Some(self.screen.ctx.time() + 1.0);
        self.screen.step();
    }

    fn press(&mut self, pos: Pos2, pressed: bool) {
        let (button, modifiers) = (PointerButton::Primary, Modifiers::NONE);
        self.screen.event(Event::PointerButton { pos, button, pressed, modifiers });
    }

    fn click_at(&mut self, pos: Pos2, times: usize) {
        self.screen.hover_at(pos);
        (0..2 * times).for_each(|turn| self.press(pos, turn % 2 == 0));
        self.settle();
    }

    fn centre(&self, name: &str) -> Pos2 {
        self.screen.get_by_label(name).rect().center()
    }

    fn click(&mut self, name: &str) {
        self.click_at(self.centre(name), 1);
    }

    fn drag(&mut self, name: &str, by: Vec2, modifiers: Modifiers) {
        let from = self.centre(name);
        self.screen.hover_at(from);
        self.press(from, true);
        (1..=2).for_each(|step| {
            self.screen
                .event_modifiers(Event::PointerMoved(from + by * step as f32 / 2.0), modifiers)
        });
        self.press(from + by, false);
        self.settle();
    }

    fn type_into(&mut self, name: &str, text: &str, end: egui::Key) {
        self.click(name);
        self.screen.event(Event::Text(text.into()));
        self.screen.key_press(end);
        self.settle();
    }

    /// The parameters of the gestures since the last call, and what each now reads.
    fn gestures(&self) -> Vec<String> {
        let all = self.params.param_map();
        // SAFETY: `params` is alive.
        let read = |name: String| unsafe {
            let (_, param, _) = all.iter().find(|(_, param, _)| param.name() == name).unwrap();
            format!(
                "{name} = {}",
                param.normalized_value_to_string(param.unmodulated_normalized_value(), true)
            )
        };
        self.host.ended.lock().unwrap().drain(..).map(read).collect()
    }

    /// Channels past `width` are the sidechain.
    fn play(&mut self, audio: &Channels, width: usize) -> Channels {
        let mut audio = audio.clone();
        for start in (0..audio[0].len()).step_by(3200) {
            let mut block: Vec<_> =
                audio.iter_mut().map(|x| x[start..].chunks_mut(3200).next().unwrap()).collect();
            let (track, sidechain) = block.split_at_mut(width);
            self.plugin.render(track, &mut Buses { sidechain, ..Buses::default() }, Pace::Offline);
            self.screen.step();
        }
        audio
    }

    fn shows(&self, words: &str) -> bool {
        self.screen.query_all_by_label_contains(words).next().is_some()
    }
}

fn open(params: &Arc<UnbraidParams>, host: &Arc<Host>) -> Harness<'static> {
    let (params, host, mut view) = (params.clone(), host.clone(), None);
    let show = move |ui: &mut egui::Ui| {
        view.get_or_insert_with(|| View::new(params.clone(), ui.ctx()))
            .show(ui, &ParamSetter::new(&*host));
    };
    Harness::builder().with_size(SMALLEST).with_step_dt(0.01).with_max_steps(2).build_ui(show)
}
