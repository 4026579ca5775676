//! Where each source sits between the microphones, by its level in each, at every frequency.

use egui::{Align2, Color32, Painter, Rect, Stroke, pos2};
use unbraid_dsp::live::{BANDS, Column, MOST_CHANNELS, MOST_SOURCES, Scope};

use super::picture::{Picture, grid, level_db};
use super::theme::*;

const MEMORY_SECONDS: f32 = 3.0;
const BANDS_PER_DOT: usize = 2;
const MARGIN: f32 = 22.0;

type Powers = [f32; MOST_CHANNELS];

/// For each dot, each source's recent power in each microphone.
pub struct Positions(Vec<[Powers; MOST_SOURCES]>);

impl Positions {
    pub fn new() -> Self {
        Self(vec![Default::default(); BANDS / BANDS_PER_DOT])
    }

    pub fn add(&mut self, column: &Column) {
        let rate = 1.0 / (MEMORY_SECONDS * Scope::COLUMNS_PER_SECOND * BANDS_PER_DOT as f32);
        for (band, powers) in column.powers.iter().enumerate() {
            let means = self.0[band / BANDS_PER_DOT].as_flattened_mut().iter_mut();
            // The small number keeps silence from decaying into denormals.
            means
                .zip(powers.as_flattened())
                .for_each(|(mean, power)| *mean += rate * (power + 1e-25 - *mean));
        }
    }

    /// `mics` names the microphones, and `colours` has one for each source to draw.
    pub fn paint(
        &self,
        painter: &Painter,
        rect: Rect,
        picture: &Picture,
        mics: &[&str],
        colours: &[Color32],
    ) {
        painter.rect_filled(rect, ROUND, SCREEN);
        grid(painter, rect);
        let x = |place: f32| {
            rect.left() + MARGIN + (rect.width() - 2.0 * MARGIN) * place / (mics.len() - 1) as f32
        };
        for mic in 0..mics.len() {
            let from_label = rect.top() + 24.0..=rect.bottom();
            painter.vline(
                x(mic as f32),
                from_label,
                Stroke::new(1.0, Color32::from_white_alpha(22)),
            );
        }
        for (source, &colour) in colours.iter().enumerate() {
            let (mut moment, mut weight) = (0.0, 0.0);
            for (dot, powers) in self.0.iter().map(|sources| sources[source]).enumerate() {
                let power: f32 = powers.iter().sum();
                let brightness = picture.brightness(level_db(power, dot * BANDS_PER_DOT) + 12.0);
                if brightness > 0.3 {
                    // Between two, this is a pan control's place. Among more, it must favour the nearest.
                    let pulls =
                        powers.map(|power| if mics.len() == 2 { power.sqrt() } else { power });
                    let pulls = &pulls[..mics.len()];
                    let place = pulls
                        .iter()
                        .zip(0u8..)
                        .map(|(pull, mic)| pull * f32::from(mic))
                        .sum::<f32>()
                        / pulls.iter().sum::<f32>();
                    let y =
                        rect.bottom() - rect.height() * (dot as f32 + 0.5) / self.0.len() as f32;
                    let at = pos2(x(place), y.clamp(rect.top() + 4.0, rect.bottom() - 4.0));
                    painter.circle_filled(
                        at,
                        0.8 + 2.4 * brightness,
                        colour.gamma_multiply(brightness.powi(2)),
                    );
                    (moment, weight) =
                        (moment + place * brightness.powi(4), weight + brightness.powi(4));
                }
            }
            if weight > 0.1 {
                badge(painter, pos2(x(moment / weight), rect.bottom() - 15.0), source, colour);
            }
        }
        for (mic, name) in mics.iter().enumerate() {
            text(
                painter,
                pos2(x(mic as f32), rect.top() + 7.0),
                Align2::CENTER_TOP,
                name,
                SMALL,
                FAINT,
            );
        }
    }
}
