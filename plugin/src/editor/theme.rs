//! Colours and type.

use egui::{Align2, Color32, Context, FontId, Painter, Pos2, Rect, Stroke, StrokeKind, Theme};
use unbraid_dsp::live::MOST_SOURCES;

pub const WINDOW: Color32 = Color32::from_rgb(20, 23, 30);
pub const SCREEN: Color32 = Color32::from_rgb(8, 10, 15);
pub const CARD: Color32 = Color32::from_rgb(31, 35, 45);
pub const RAISED: Color32 = Color32::from_rgb(52, 58, 73);
pub const TEXT: Color32 = Color32::from_rgb(236, 239, 245);
pub const FAINT: Color32 = Color32::from_rgb(160, 168, 184);
pub const GREYED: Color32 = Color32::from_rgb(88, 95, 110);
pub const WARNING: Color32 = Color32::from_rgb(240, 228, 66);

/// From the palette of Okabe and Ito, which colour-blind people can tell apart. A source's number
/// always stands beside its colour too.
pub const SOURCES: [Color32; MOST_SOURCES] = [
    Color32::from_rgb(86, 180, 233),
    Color32::from_rgb(230, 159, 0),
    Color32::from_rgb(0, 158, 115),
    Color32::from_rgb(204, 121, 167),
];

pub const GAP: f32 = 10.0;
pub const ROUND: f32 = 6.0;
pub const SMALL: f32 = 11.5;
pub const BODY: f32 = 13.5;

pub fn apply(context: &Context) {
    context.set_theme(Theme::Dark);
    context.style_mut_of(Theme::Dark, |style| {
        style.visuals.override_text_color = Some(TEXT);
        (style.visuals.window_fill, style.visuals.panel_fill) = (CARD, WINDOW);
        style.visuals.selection.bg_fill = RAISED.gamma_multiply(1.5);
        style.spacing.tooltip_width = 700.0;
    });
}

pub fn text(
    painter: &Painter,
    at: Pos2,
    anchor: Align2,
    text: &str,
    size: f32,
    colour: Color32,
) -> Rect {
    painter.text(at, anchor, text, FontId::proportional(size), colour)
}

pub fn panel(painter: &Painter, rect: Rect, fill: Color32, edge: Color32) {
    painter.rect(rect, ROUND, fill, Stroke::new(1.0, edge), StrokeKind::Inside);
}

/// A source's number on its colour.
pub fn badge(painter: &Painter, centre: Pos2, source: usize, colour: Color32) {
    painter.circle_filled(centre, 9.0, colour);
    text(painter, centre, Align2::CENTER_CENTER, &(source + 1).to_string(), BODY, Color32::BLACK);
}

/// Cuts a part off one side of a rectangle, and a gap after it.
pub trait Cut {
    fn cut_left(&mut self, width: f32) -> Rect;
    fn cut_right(&mut self, width: f32) -> Rect;
    fn cut_top(&mut self, height: f32) -> Rect;
    fn cut_bottom(&mut self, height: f32) -> Rect;
    fn columns(self, count: usize) -> impl Iterator<Item = Rect>;
}

impl Cut for Rect {
    fn cut_left(&mut self, width: f32) -> Rect {
        let part = self.with_max_x(self.min.x + width);
        self.min.x += width + GAP;
        part
    }

    fn cut_right(&mut self, width: f32) -> Rect {
        let part = self.with_min_x(self.max.x - width);
        self.max.x -= width + GAP;
        part
    }

    fn cut_top(&mut self, height: f32) -> Rect {
        let part = self.with_max_y(self.min.y + height);
        self.min.y += height + GAP;
        part
    }

    fn cut_bottom(&mut self, height: f32) -> Rect {
        let part = self.with_min_y(self.max.y - height);
        self.max.y -= height + GAP;
        part
    }

    fn columns(mut self, count: usize) -> impl Iterator<Item = Rect> {
        let width = (self.width() + GAP) / count as f32 - GAP;
        (0..count).map(move |_| self.cut_left(width))
    }
}
