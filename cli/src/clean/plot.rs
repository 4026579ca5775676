//! The picture of before and after: a row for each microphone, on one timeline.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;

use anyhow::{Result, anyhow};
use plotters::prelude::*;

use super::levels::{FLOOR_DB, Meter};

const WIDTH: u32 = 1400;
const ROW_HEIGHT: u32 = 220;
const HEADING_HEIGHT: u32 = 44;
const FONT: &str = "sans-serif";
const BEFORE: RGBColor = RGBColor(240, 160, 90);
const AFTER: RGBColor = RGBColor(30, 90, 150);

pub struct Row<'a> {
    pub name: String,
    /// Where its file lies on the timeline.
    pub seconds: Range<f64>,
    pub before: &'a Meter,
    pub after: &'a Meter,
}

pub fn draw(rows: &[Row], file: File) -> Result<()> {
    plotters::style::register_font(FONT, FontStyle::Normal, epaint_default_fonts::UBUNTU_LIGHT)
        .map_err(|_| anyhow!("the built-in font is damaged"))?;
    let height = HEADING_HEIGHT + ROW_HEIGHT * rows.len() as u32;
    let mut pixels = vec![0; (3 * WIDTH * height) as usize];
    paint(rows, BitMapBackend::with_buffer(&mut pixels, (WIDTH, height)))?;
    let mut encoder = png::Encoder::new(BufWriter::new(file), WIDTH, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

fn paint(rows: &[Row], backend: BitMapBackend) -> Result<()> {
    let picture = backend.into_drawing_area();
    picture.fill(&WHITE)?;
    let (heading, body) = picture.split_vertically(HEADING_HEIGHT);
    for (left, colour, label) in
        [(70, BEFORE, "Before: what shows was removed"), (380, AFTER, "After")]
    {
        heading.draw(&Rectangle::new([(left, 16), (left + 18, 34)], colour.filled()))?;
        heading.draw(&Text::new(label, (left + 26, 16), (FONT, 20)))?;
    }
    let start = rows.iter().fold(0.0, |start, row| row.seconds.start.min(start));
    let end = rows.iter().fold(0.0, |end, row| row.seconds.end.max(end));
    let (unit_seconds, unit) = if end - start > 600.0 { (60.0, "min") } else { (1.0, "s") };
    for (row, area) in rows.iter().zip(body.split_evenly((rows.len(), 1))) {
        let mut chart = ChartBuilder::on(&area)
            .caption(&row.name, (FONT, 20))
            .margin_right(30)
            .x_label_area_size(32)
            .y_label_area_size(70)
            .build_cartesian_2d(start / unit_seconds..end / unit_seconds, FLOOR_DB..0.0)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .y_labels(5)
            .label_style((FONT, 17))
            .x_label_formatter(&|time| format!("{} {unit}", *time as f32))
            .y_label_formatter(&|level| format!("{level:.0} dB"))
            .draw()?;
        for (meter, colour) in [(row.before, BEFORE), (row.after, AFTER)] {
            let place = |(time, level)| ((row.seconds.start + time) / unit_seconds, level);
            chart.draw_series(AreaSeries::new(meter.points().map(place), FLOOR_DB, colour))?;
        }
    }
    Ok(picture.present()?)
}
