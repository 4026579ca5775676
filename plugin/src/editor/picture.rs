//! The spectrogram, coloured by source.

use egui::{
    Align2, Color32, ColorImage, Context, Painter, Pos2, Rect, Stroke, TextureHandle,
    TextureOptions, Vec2, epaint::RectShape, pos2, vec2,
};
use nice_plug::prelude::util::gain_to_db;
use unbraid_dsp::live::{BANDS, Column, MOST_SOURCES, Scope, band_hz};

use super::theme::*;

const COLUMNS: usize = 768;
/// What is drawn, under the loudest point of the last seconds.
const RANGE_DB: f32 = 62.0;
const FALL_DB_PER_SECOND: f32 = 0.5;
/// Hiss is not raised to full brightness.
const LOWEST_TOP_DB: f32 = -80.0;
const GRID: [(f32, &str); 7] = [
    (100.0, "100"),
    (200.0, "200"),
    (500.0, "500"),
    (1e3, "1k"),
    (2e3, "2k"),
    (5e3, "5k"),
    (1e4, "10k"),
];

/// A band's level in dB, tilted so that a voice's treble shows beside its bass.
pub fn level_db(power: f32, band: usize) -> f32 {
    let tilt = 12.0 * (band_hz(band as f32) / 1000.0).log10();
    0.5 * gain_to_db(power * 1e10) - 100.0 + tilt
}

pub struct Picture {
    /// A ring of columns, of which `next` is the oldest.
    texture: TextureHandle,
    next: usize,
    /// For each column and band, the loudest source if anything is drawn there.
    owners: Vec<[Option<u8>; BANDS]>,
    top_db: f32,
}

impl Picture {
    pub fn new(context: &Context) -> Self {
        let blank = ColorImage::filled([COLUMNS, BANDS], SCREEN);
        let texture = context.load_texture("spectrogram", blank, TextureOptions::LINEAR_REPEAT);
        Self { texture, next: 0, owners: vec![[None; BANDS]; COLUMNS], top_db: LOWEST_TOP_DB }
    }

    /// How bright a level is drawn, from 0 to 1.
    pub fn brightness(&self, level_db: f32) -> f32 {
        (1.0 + (level_db - self.top_db) / RANGE_DB).clamp(0.0, 1.0)
    }

    pub fn add(&mut self, column: &Column, colours: [Color32; MOST_SOURCES]) {
        let powers = column.powers.map(|sources| sources.map(|mics| mics.iter().sum::<f32>()));
        let levels: [f32; BANDS] =
            std::array::from_fn(|band| level_db(powers[band].iter().sum(), band));
        let fallen = self.top_db - FALL_DB_PER_SECOND / Scope::COLUMNS_PER_SECOND;
        self.top_db =
            levels.iter().fold(fallen.max(LOWEST_TOP_DB), |top, &level| top.max(level.min(0.0)));
        let mut pixels = vec![SCREEN; BANDS];
        for (band, (powers, pixel)) in powers.iter().zip(pixels.iter_mut().rev()).enumerate() {
            let brightness = self.brightness(levels[band]);
            let loudest =
                (0..MOST_SOURCES).max_by(|&a, &b| powers[a].total_cmp(&powers[b])).unwrap_or(0);
            self.owners[self.next][band] = (brightness > 0.15).then_some(loudest as u8);
            let colour = colours[loudest];
            let glow = (brightness - 0.7).max(0.0) * 2.2 * colour.intensity();
            *pixel = SCREEN
                .lerp_to_gamma(colour, (1.5 * brightness.powf(1.6)).min(1.0))
                .lerp_to_gamma(Color32::WHITE, glow);
        }
        self.texture.set_partial(
            [self.next, 0],
            ColorImage::new([1, BANDS], pixels),
            TextureOptions::LINEAR_REPEAT,
        );
        self.next = (self.next + 1) % COLUMNS;
    }

    /// The frequencies are written to the left of `rect`.
    pub fn paint(&self, painter: &Painter, rect: Rect) {
        // Half a pixel in from each edge, where the ring's ends would be blended.
        let half = vec2(0.5 / COLUMNS as f32, 0.5 / BANDS as f32);
        let part =
            Rect::from_min_size(pos2(self.next as f32 / COLUMNS as f32, 0.0), Vec2::splat(1.0))
                .shrink2(half);
        painter.add(
            RectShape::filled(rect, ROUND, Color32::WHITE).with_texture(self.texture.id(), part),
        );
        for (y, label) in grid(painter, rect) {
            text(painter, pos2(rect.left() - 6.0, y), Align2::RIGHT_CENTER, label, SMALL, FAINT);
        }
    }

    /// The source that is drawn at a point.
    pub fn source_at(&self, rect: Rect, point: Pos2) -> Option<usize> {
        let Vec2 { x, y } = (point - rect.min) / rect.size();
        let column = (self.next + ((x * COLUMNS as f32) as usize).min(COLUMNS - 1)) % COLUMNS;
        self.owners[column].get(((1.0 - y) * BANDS as f32) as usize).copied()?.map(usize::from)
    }
}

/// Draws a line at each round frequency, and gives their heights and names.
pub fn grid(painter: &Painter, rect: Rect) -> [(f32, &'static str); 7] {
    let (lowest, highest) = (band_hz(0.0), band_hz(BANDS as f32));
    GRID.map(|(hz, label)| {
        let y = rect.bottom() - rect.height() * (hz / lowest).ln() / (highest / lowest).ln();
        painter.hline(rect.x_range(), y, Stroke::new(1.0, Color32::from_white_alpha(10)));
        (y, label)
    })
}
