//! The editor: what the engine is doing, a strip for each source, and a row for each parameter.

use std::sync::Arc;
use std::time::Duration;

use egui::{Button, Color32, ProgressBar, Ui};
use nice_plug::context::gui::GuiContext;
use nice_plug::editor::dpi::LogicalSize;
use nice_plug::prelude::{BoolParam, Param, ParamSetter, util::gain_to_db};
use nice_plug_egui::widgets::ParamSlider;
use nice_plug_egui::{
    EguiEditor, EguiEditorState, EguiNiceSettings, Frame, NiceEguiApp, RepaintNotifier,
    baseview::HandlerError, create_egui_editor,
};
use unbraid_dsp::live::{Scope, Status};

use crate::params::UnbraidParams;

const SIZE: LogicalSize<f32> = LogicalSize::new(540.0, 425.0);
const SLIDER_WIDTH: f32 = 250.0;
const BUTTON_SIZE: [f32; 2] = [44.0, 20.0];
const METER_FLOOR_DB: f32 = -60.0;
const METER_FALL_DB_PER_SECOND: f32 = 30.0;
/// Blue and vermilion, which colour-blind users can tell apart.
const COLOURS: [Color32; 2] = [Color32::from_rgb(0, 114, 178), Color32::from_rgb(190, 84, 0)];

pub type Editor = EguiEditor<App>;

pub fn create(params: Arc<UnbraidParams>) -> Option<Editor> {
    let app = App { params, scope: None, host: None, levels_db: [METER_FLOOR_DB; 2] };
    let settings = EguiNiceSettings::new().with_tile("Unbraid");
    create_egui_editor(EguiEditorState::from_size(SIZE, 1.0), RepaintNotifier::new(), settings, app)
}

pub struct App {
    params: Arc<UnbraidParams>,
    scope: Option<Scope>,
    host: Option<GuiContext>,
    levels_db: [f32; 2],
}

impl NiceEguiApp for App {
    fn build(
        &mut self,
        context: egui::Context,
        host: GuiContext,
        _: &mut Frame,
    ) -> Result<(), HandlerError> {
        context.set_theme(egui::Theme::Dark);
        self.host = Some(host);
        // Whatever played while the editor was closed is no longer of interest.
        self.scope = Some(Scope::new(&self.params.learned.control));
        Ok(())
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut Frame) {
        let Some(host) = self.host.clone() else { return };
        let setter = host.param_setter();
        egui::CentralPanel::default().show(ui, |ui| {
            self.header(ui, &setter);
            ui.separator();
            egui::Grid::new("rows").spacing([16.0, 10.0]).show(ui, |ui| {
                self.strips(ui, &setter);
                self.controls(ui, &setter);
            });
        });
        ui.ctx().request_repaint_after(Duration::from_millis(30));
    }

    fn editor_closed(&mut self) {
        (self.host, self.scope) = (None, None);
    }
}

impl App {
    fn header(&self, ui: &mut Ui, setter: &ParamSetter) {
        let params = &self.params;
        ui.horizontal(|ui| {
            ui.heading("Unbraid");
            toggle(ui, &params.hold, "Hold", "Keep these filters, and learn nothing more", setter);
            let relearn = ui.add(Button::new("Relearn").min_size(BUTTON_SIZE.into()));
            if relearn.on_hover_text("Forget what was learned").clicked() {
                params.learned.relearn();
            }
            toggle(ui, &params.bypass, "Bypass", "The input, with the same latency", setter);
        });
        ui.label(match params.learned.control.status() {
            Status::Misfit => "The filters do not fit this audio, so it is left alone.",
            _ if params.hold.value() => "Holding.",
            Status::Listening | Status::Waiting | Status::SameSignal | Status::SilentMicrophone => {
                "Listening for two sources."
            }
            Status::Learning | Status::Holding => "Separating, and still learning.",
            Status::Resting => "Settled: a bounce will sound like this.",
        });
        if let Some(problem) = params.learned.problem() {
            ui.colored_label(ui.visuals().warn_fg_color, problem);
        }
    }

    fn strips(&mut self, ui: &mut Ui, setter: &ParamSetter) {
        let mut peaks = [0.0; 4];
        self.scope.iter_mut().for_each(|scope| scope.read(|column| peaks = column.peaks));
        let fall = METER_FALL_DB_PER_SECOND * ui.input(|input| input.stable_dt);
        for (n, (level, peak)) in self.levels_db.iter_mut().zip(peaks).enumerate() {
            *level = gain_to_db(peak).max(*level - fall).max(METER_FLOOR_DB);
            let text =
                if *level > METER_FLOOR_DB { format!("{level:.0} dB") } else { "silent".into() };
            let meter = ProgressBar::new(1.0 - *level / METER_FLOOR_DB).fill(COLOURS[n]).text(text);
            let strip = &self.params.strips[n];
            row(ui, &format!("Source {}", n + 1), "Its level before its fader", |ui| {
                ui.add(meter.corner_radius(2).desired_width(150.0));
                ui.add(ParamSlider::for_param(&strip.gain, setter).with_width(120.0));
                toggle(ui, &strip.mute, "Mute", "Remove this source", setter);
                toggle(ui, &strip.solo, "Solo", "Remove the other source", setter);
            });
        }
    }

    fn controls(&self, ui: &mut Ui, setter: &ParamSetter) {
        let params = &self.params;
        let has_bases = params.method().options.contains(&"bases");
        choice(ui, &params.source, "Which sources you want", setter);
        slider(ui, &params.amount, true, "How much of the unwanted sources is removed", setter);
        choice(
            ui,
            &params.output,
            "Centred puts each source's own microphone on both sides",
            setter,
        );
        choice(ui, &params.latency, "Full is 150 ms and separates better; Low is 10 ms", setter);
        choice(ui, &params.method, "How the sources are told apart", setter);
        for (param, enabled, tip) in [
            (&params.iterations, true, "The work that goes into each fit"),
            (&params.bases, has_bases, "How many spectra ILRMA describes each source with"),
            (&params.window, true, "Longer removes more of the room, but needs more audio"),
            (&params.memory, true, "How much of each source to learn from before settling"),
        ] {
            slider(ui, param, enabled, tip, setter);
        }
    }
}

fn row(ui: &mut Ui, label: &str, tip: &str, control: impl FnOnce(&mut Ui)) {
    ui.label(label).on_hover_text(tip);
    ui.horizontal(control);
    ui.end_row();
}

fn slider(ui: &mut Ui, param: &impl Param, enabled: bool, tip: &str, setter: &ParamSetter) {
    let slider = ParamSlider::for_param(param, setter).with_width(SLIDER_WIDTH);
    row(ui, param.name(), tip, |ui| drop(ui.add_enabled(enabled, slider)));
}

/// A button for each of a stepped parameter's values.
fn choice(ui: &mut Ui, param: &impl Param, tip: &str, setter: &ParamSetter) {
    let steps = param.step_count().unwrap_or(1);
    row(ui, param.name(), tip, |ui| {
        for value in (0..=steps).map(|step| step as f32 / steps as f32) {
            let selected =
                (param.unmodulated_normalized_value() - value).abs() < 0.5 / steps as f32;
            let button = Button::new(param.normalized_value_to_string(value, false));
            if ui.add(button.selected(selected).min_size(BUTTON_SIZE.into())).clicked() {
                set(param, value, setter);
            }
        }
    });
}

fn toggle(ui: &mut Ui, param: &BoolParam, label: &str, tip: &str, setter: &ParamSetter) {
    let button = Button::new(label).selected(param.value()).min_size(BUTTON_SIZE.into());
    if ui.add(button).on_hover_text(tip).clicked() {
        set(param, f32::from(!param.value()), setter);
    }
}

fn set(param: &impl Param, normalized: f32, setter: &ParamSetter) {
    setter.begin_set_parameter(param);
    setter.set_parameter_normalized(param, normalized);
    setter.end_set_parameter(param);
}
