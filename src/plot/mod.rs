//! SVG charts and maps, from plain data.

mod chart;
mod key;
mod map;
mod page;
mod series;
mod strip;
mod words;

pub use chart::{Chart, Shade};
pub use map::{Arena, Map, Mark, circle};
pub use page::{Block, Figure, Page};
pub use series::{GREY, Series, Shape, Style};
pub use strip::{Row, Strip};
pub use words::{counted, edges_in_words, range_in_words, tallied};

use key::Key;
use plotters::prelude::*;

const FONT: (&str, u32) = ("sans-serif", 16);
/// In characters.
const LONGEST_LABEL: usize = 48;

type Area<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;
type Axes<'a, 'b> = ChartContext<
    'a,
    SVGBackend<'b>,
    Cartesian2d<plotters::coord::types::RangedCoordf32, plotters::coord::types::RangedCoordf32>,
>;

fn svg(size: (u32, u32), draw: impl FnOnce(&Area) -> anyhow::Result<()>) -> anyhow::Result<String> {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    area.fill(&WHITE)?;
    draw(&area)?;
    area.present()?;
    drop(area);
    Ok(series::with_dashes(text))
}

/// XML has no way to write most control characters.
fn plain(text: &str) -> String {
    text.replace(|symbol: char| symbol.is_control() || matches!(symbol, '\u{fffe}' | '\u{ffff}'), " ")
}

fn label(name: &str) -> String {
    match name.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => plain(&name[..end]) + "…",
        None => plain(name),
    }
}

/// In pixels, with room for a wide font.
fn text_width(name: &str) -> u32 {
    8 * label(name).chars().count() as u32
}

/// Margins of a drawing in pixels: left, bottom, and the other two.
const MARGINS: (u32, u32, u32) = (64, 44, 14);

fn axes<'a, 'b>(
    area: &'a Area<'b>,
    [low, high]: [[f32; 2]; 2],
    labels: [&str; 2],
    x_is_count: bool,
) -> anyhow::Result<Axes<'a, 'b>> {
    let mut axes = ChartBuilder::on(area)
        .margin(MARGINS.2)
        .y_label_area_size(MARGINS.0)
        .x_label_area_size(MARGINS.1)
        .build_cartesian_2d(low[0]..high[0], low[1]..high[1])?;
    mesh(&mut axes, labels, x_is_count, 7)?;
    Ok(axes)
}

fn mesh(axes: &mut Axes, labels: [&str; 2], x_is_count: bool, y_ticks: usize) -> anyhow::Result<()> {
    let number = |value: &f32| format!("{}", (f64::from(*value) * 1000.0).round() / 1000.0 + 0.0);
    let x_number =
        |value: &f32| Some(number(value)).filter(|text| !(x_is_count && text.contains('.'))).unwrap_or_default();
    axes.configure_mesh()
        .x_desc(labels[0])
        .y_desc(labels[1])
        .x_labels(9)
        .y_labels(y_ticks)
        .x_label_formatter(&x_number)
        .y_label_formatter(&number)
        .label_style(FONT)
        .axis_desc_style(FONT)
        .max_light_lines(0)
        .bold_line_style(RGBColor(232, 232, 232))
        .axis_style(RGBColor(120, 120, 120))
        .draw()?;
    Ok(())
}

/// The lowest and highest corner of the finite points, never flat.
fn bounds(points: impl Iterator<Item = [f32; 2]>) -> [[f32; 2]; 2] {
    let finite = points.map(glam::Vec2::from).filter(|point| point.abs().cmplt(glam::Vec2::splat(1e12)).all());
    let (low, high) =
        finite.map(|point| (point, point)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let least = (low.abs() * 1e-3).max(glam::Vec2::splat(0.01));
    [low.into(), high.max(low + least).into()]
}
