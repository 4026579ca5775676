//! The editor: a row for each parameter and a meter for each source.

use std::sync::Arc;

use egui::{Color32, ProgressBar, Ui};
use nice_plug::context::gui::GuiContext;
use nice_plug::editor::dpi::LogicalSize;
use nice_plug::prelude::{Param, ParamSetter, util::gain_to_db};
use nice_plug_egui::widgets::ParamSlider;
use nice_plug_egui::{
    EguiEditor, EguiEditorState, EguiNiceSettings, Frame, NiceEguiApp, RepaintNotifier,
    baseview::HandlerError, create_egui_editor,
};
use unbraid_dsp::live::CHANNELS;

use crate::meters::Meters;
use crate::params::UnbraidParams;

const SIZE: LogicalSize<f32> = LogicalSize::new(440.0, 310.0);
const CONTROL_WIDTH: f32 = 320.0;
const METER_FLOOR_DB: f32 = -60.0;
const METER_FALL_DB_PER_SECOND: f32 = 30.0;
/// Blue and vermilion, which colour-blind users can tell apart.
const COLOURS: [Color32; CHANNELS] =
    [Color32::from_rgb(0, 114, 178), Color32::from_rgb(190, 84, 0)];

pub type Editor = EguiEditor<App>;

pub fn create(params: Arc<UnbraidParams>, meters: Arc<Meters>) -> Option<Editor> {
    let app = App { params, meters, host: None, levels_db: [METER_FLOOR_DB; CHANNELS] };
    let settings = EguiNiceSettings::new().with_tile("Unbraid");
    create_egui_editor(EguiEditorState::from_size(SIZE, 1.0), RepaintNotifier::new(), settings, app)
}

pub struct App {
    params: Arc<UnbraidParams>,
    meters: Arc<Meters>,
    host: Option<GuiContext>,
    levels_db: [f32; CHANNELS],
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
        self.meters.take();
        Ok(())
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut Frame) {
        let Some(host) = self.host.clone() else { return };
        egui::CentralPanel::default().show(ui, |ui| {
            ui.heading("Unbraid");
            ui.add_space(8.0);
            egui::Grid::new("rows").spacing([16.0, 10.0]).show(ui, |ui| {
                self.controls(ui, &host.param_setter());
                self.meters(ui);
            });
        });
        ui.ctx().request_repaint_after(std::time::Duration::from_millis(30));
    }

    fn editor_closed(&mut self) {
        self.host = None;
    }
}

impl App {
    fn controls(&self, ui: &mut Ui, setter: &ParamSetter) {
        let params = &self.params;
        let has_bases = params.method().options.contains(&"bases");
        row(ui, &params.source, "What you hear", |ui| buttons(ui, &params.source, setter));
        row(ui, &params.method, "How the sources are told apart", |ui| {
            buttons(ui, &params.method, setter)
        });
        for (param, enabled, tip) in [
            (&params.iterations, true, "Work per update: more learns sooner and takes more CPU"),
            (&params.bases, has_bases, "How many spectra ILRMA describes each source with"),
            (&params.window, true, "Longer removes more of the room, but needs more time to learn"),
        ] {
            let slider = ParamSlider::for_param(param, setter).with_width(CONTROL_WIDTH - 70.0);
            row(ui, param, tip, |ui| drop(ui.add_enabled(enabled, slider)));
        }
        row(ui, &params.bypass, "The input, with the same latency", |ui| {
            buttons(ui, &params.bypass, setter)
        });
    }

    fn meters(&mut self, ui: &mut Ui) {
        let fall = METER_FALL_DB_PER_SECOND * ui.input(|input| input.stable_dt);
        for (n, (level, peak)) in self.levels_db.iter_mut().zip(self.meters.take()).enumerate() {
            *level = gain_to_db(peak).max(*level - fall).max(METER_FLOOR_DB);
            ui.label(format!("Source {}", n + 1));
            let text =
                if *level > METER_FLOOR_DB { format!("{level:.0} dB") } else { "silent".into() };
            let bar = ProgressBar::new(1.0 - *level / METER_FLOOR_DB).fill(COLOURS[n]).text(text);
            ui.add(bar.corner_radius(2).desired_width(CONTROL_WIDTH));
            ui.end_row();
        }
    }
}

fn row(ui: &mut Ui, param: &impl Param, tip: &str, control: impl FnOnce(&mut Ui)) {
    ui.label(param.name()).on_hover_text(tip);
    ui.horizontal(control);
    ui.end_row();
}

/// A button for each of a stepped parameter's values.
fn buttons(ui: &mut Ui, param: &impl Param, setter: &ParamSetter) {
    let steps = param.step_count().unwrap_or(1);
    for value in (0..=steps).map(|step| step as f32 / steps as f32) {
        let selected = (param.unmodulated_normalized_value() - value).abs() < 0.5 / steps as f32;
        let button = egui::Button::new(param.normalized_value_to_string(value, false));
        if ui.add(button.selected(selected).min_size([44.0, 20.0].into())).clicked() {
            setter.begin_set_parameter(param);
            setter.set_parameter_normalized(param, value);
            setter.end_set_parameter(param);
        }
    }
}
