//! Knobs and faders: drag, drag finely with shift, double-click to reset, click the value to type.

use std::f32::consts::PI;

use egui::text::{CCursor, CCursorRange};
use egui::{
    Align, Align2, CursorIcon, FontId, Key, Rect, Sense, Shape, Stroke, TextEdit, Vec2, pos2, vec2,
};
use nice_plug::prelude::Param;

use super::buttons::{Controls, Look, resting};
use super::theme::*;

/// The points of travel for a knob's whole range.
const KNOB_TRAVEL: f32 = 200.0;
const FINE: f32 = 0.1;

impl Controls<'_> {
    /// A knob, with the parameter's name and value beside it.
    pub fn knob(&mut self, mut rect: Rect, param: &impl Param, look: Look) {
        let dial = rect.cut_left(rect.height());
        let held = self.drag(dial, param, look, KNOB_TRAVEL);
        let (centre, radius) = (dial.center(), dial.height() / 2.0 - 2.0);
        let point =
            |value: f32, radius: f32| centre + radius * Vec2::angled(PI * (0.75 + 1.5 * value));
        let arc = |to: f32| (0..=32).map(|i| point(to * i as f32 / 32.0, radius)).collect();
        let (painter, value) = (self.ui.painter(), param.unmodulated_normalized_value());
        painter.circle_filled(centre, radius - 5.0, resting(held));
        painter.add(Shape::line(arc(1.0), Stroke::new(2.5, RAISED)));
        if value > 0.0 {
            painter.add(Shape::line(arc(value), Stroke::new(2.5, look.ink(look.colour))));
        }
        painter.line_segment(
            [point(value, 4.0), point(value, radius - 6.0)],
            Stroke::new(2.0, look.ink(TEXT)),
        );
        let below = self.caption(rect.translate(vec2(-4.0, 2.0)), param, look);
        self.value(below.with_max_y(below.top() + 20.0), param, look, Align::Min);
    }

    /// A horizontal fader, with its value at the right.
    pub fn fader(&mut self, mut rect: Rect, param: &impl Param, look: Look) {
        self.value(rect.cut_right(52.0), param, look, Align::Max);
        let track = rect.shrink2(vec2(5.0, rect.height() / 2.0 - 1.5));
        let held = self.drag(rect, param, look, track.width());
        let (painter, at) = (self.ui.painter(), |value| track.lerp_inside([value, 0.5]));
        painter.rect_filled(track, 1.5, RAISED);
        painter.rect_filled(
            Rect::from_center_size(at(param.default_normalized_value()), vec2(1.0, 11.0)),
            0.0,
            GREYED,
        );
        let handle = at(param.unmodulated_normalized_value());
        painter.rect_filled(track.with_max_x(handle.x), 1.5, look.colour.gamma_multiply(0.6));
        painter.circle_filled(handle, if held { 7.5 } else { 6.5 }, TEXT);
    }

    /// Returns whether the control has the pointer or the keyboard.
    fn drag(&self, rect: Rect, param: &impl Param, look: Look, travel: f32) -> bool {
        let response = self.area(rect, param.name(), look, Sense::click_and_drag(), None);
        let (id, value) = (response.id, param.unmodulated_normalized_value());
        let fine = self.ui.input(|input| input.modifiers.shift);
        if response.drag_started() {
            self.setter.begin_set_parameter(param);
            self.ui.data_mut(|data| data.insert_temp(id, value));
        }
        if response.dragged() {
            // Kept apart from the parameter, which rounds it and follows only when the host does.
            let step = (response.drag_delta().x - response.drag_delta().y) / travel
                * if fine { FINE } else { 1.0 };
            let moved =
                (self.ui.data(|data| data.get_temp(id)).unwrap_or(value) + step).clamp(0.0, 1.0);
            self.ui.data_mut(|data| data.insert_temp(id, moved));
            if step != 0.0 {
                self.setter.set_parameter_normalized(param, moved);
            }
        }
        if response.drag_stopped() {
            self.setter.end_set_parameter(param);
        }
        if response.double_clicked() {
            self.set_normalized(param, param.default_normalized_value());
        }
        look.enabled && (response.hovered() || response.dragged() || response.has_focus())
    }

    fn value(&mut self, rect: Rect, param: &impl Param, look: Look, align: Align) {
        let name = format!("{}: value", param.name());
        let shown = param.normalized_value_to_string(param.unmodulated_normalized_value(), true);
        let look = Look { text: &shown, tip: "Click to type a value", ..look };
        if let Some(value) = self
            .typed(rect, &name, look, align)
            .and_then(|typed| param.string_to_normalized_value(typed.trim()))
        {
            self.set_normalized(param, value);
        }
    }

    /// Text that a click opens for typing. Gives what was typed, once that is done.
    pub fn typed(&mut self, rect: Rect, name: &str, look: Look, align: Align) -> Option<String> {
        let id = self.ui.make_persistent_id((name, "typing"));
        let Some(mut typed) = self.ui.data(|data| data.get_temp::<String>(id)) else {
            let (anchor, painter) =
                (Align2([align, Align::Center]), self.ui.painter_at(rect.expand(1.0)));
            let at =
                pos2(if align == Align::Min { rect.left() } else { rect.right() }, rect.center().y);
            let written = text(&painter, at, anchor, look.text, BODY, look.ink(TEXT)).expand(3.0);
            let response = self.area(written.intersect(rect), name, look, Sense::click(), None);
            if look.enabled && response.on_hover_cursor(CursorIcon::Text).clicked() {
                let mut state = egui::text_edit::TextEditState::default();
                state.cursor.set_char_range(Some(CCursorRange::two(
                    CCursor::new(0),
                    CCursor::new(look.text.chars().count()),
                )));
                state.store(self.ui.ctx(), id);
                self.ui.data_mut(|data| data.insert_temp(id, look.text.to_owned()));
                self.ui.memory_mut(|memory| memory.request_focus(id));
            }
            return None;
        };
        let edit = TextEdit::singleline(&mut typed)
            .id(id)
            .font(FontId::proportional(BODY))
            .char_limit(40)
            .margin(1.0);
        let response = self.ui.place(rect, edit);
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::TextInput, true, name));
        if self.ui.memory(|memory| memory.has_focus(id)) {
            self.ui.data_mut(|data| data.insert_temp(id, typed));
            return None;
        }
        self.ui.data_mut(|data| data.remove::<String>(id));
        (!self.ui.input(|input| input.key_pressed(Key::Escape))).then_some(typed)
    }
}
