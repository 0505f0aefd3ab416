//! Points, and how they are drawn. Each colour has its own dashes and marker, so that series differ in greyscale too.

use super::{Area, Axes};
use anyhow::Result;
use plotters::prelude::*;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, and each one's dashes.
const LOOKS: [(RGBColor, &str, Shape); 8] = [
    (RGBColor(0, 114, 178), "none", Shape::Disc),
    (RGBColor(213, 94, 0), "8 3", Shape::Square),
    (RGBColor(0, 158, 115), "2 2", Shape::Triangle),
    (RGBColor(204, 121, 167), "8 2 2 2", Shape::Diamond),
    (RGBColor(230, 159, 0), "14 3", Shape::Ring),
    (RGBColor(86, 180, 233), "4 4", Shape::OpenSquare),
    (RGBColor(90, 90, 90), "12 2 2 2 2 2", Shape::OpenTriangle),
    (RGBColor(150, 140, 20), "2 5", Shape::OpenDiamond),
];
pub const GREY: usize = 6;
const FAINT: f64 = 0.7;
const MARKERS_ON_A_LINE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Disc,
    Square,
    Triangle,
    Diamond,
    Ring,
    OpenSquare,
    OpenTriangle,
    OpenDiamond,
    Cross,
}

impl Shape {
    pub(super) fn draw(self, area: &Area, (x, y): (i32, i32), size: i32, colour: RGBAColor) -> Result<()> {
        let (filled, open, far) = (colour.filled(), colour.stroke_width(2), size + size / 3);
        let corners = match self {
            Self::Disc => return Ok(area.draw(&Circle::new((x, y), size, filled))?),
            Self::Ring => return Ok(area.draw(&Circle::new((x, y), size, open))?),
            Self::Cross => return Ok(area.draw(&Cross::new((x, y), size, open))?),
            Self::Square | Self::OpenSquare => vec![(-size, -size), (size, -size), (size, size), (-size, size)],
            Self::Triangle | Self::OpenTriangle => vec![(0, -far), (far, size), (-far, size)],
            Self::Diamond | Self::OpenDiamond => vec![(0, -far), (far, 0), (0, far), (-far, 0)],
        };
        let outline: Vec<_> = corners.iter().chain(&corners[..1]).map(|(dx, dy)| (x + dx, y + dy)).collect();
        if matches!(self, Self::Square | Self::Triangle | Self::Diamond) {
            Ok(area.draw(&Polygon::new(outline, filled))?)
        } else {
            // An opacity of its own keeps it from being dashed.
            Ok(area.draw(&PathElement::new(outline, colour.mix(0.99).stroke_width(2)))?)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Line,
    /// A line without markers.
    Path,
    Faint,
    Dots,
    Marks(Shape),
}

#[derive(Clone, Debug)]
pub struct Series {
    /// Empty to stay out of the key.
    pub name: String,
    pub colour: usize,
    pub style: Style,
    /// A line is broken at a point that is not finite.
    pub points: Vec<[f32; 2]>,
}

impl Series {
    pub fn line(name: impl ToString, colour: usize, points: impl IntoIterator<Item = impl Into<[f32; 2]>>) -> Self {
        Self {
            name: name.to_string(),
            colour,
            style: Style::Line,
            points: points.into_iter().map(Into::into).collect(),
        }
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub(super) fn draw(&self, area: &Area, axes: &Axes) -> Result<()> {
        let stretches = self.points.split(|point| !point.iter().all(|value| value.abs() < 1e12));
        let stretches: Vec<Vec<_>> =
            stretches.map(|stretch| stretch.iter().map(|&[x, y]| axes.backend_coord(&(x, y))).collect()).collect();
        stretches.iter().try_for_each(|stretch| self.stroke(area, stretch.clone()))?;
        let pixels = stretches.concat();
        let every = if self.style == Style::Line { pixels.len().div_ceil(MARKERS_ON_A_LINE).max(1) } else { 1 };
        // Staggered, or lines that lie together would hide each other's markers.
        let first = every * (self.colour % LOOKS.len()) / LOOKS.len();
        pixels.into_iter().skip(first).step_by(every).try_for_each(|pixel| self.mark(area, pixel))
    }

    pub(super) fn stroke(&self, area: &Area, mut pixels: Vec<(i32, i32)>) -> Result<()> {
        let (colour, ..) = LOOKS[self.colour % LOOKS.len()];
        let style = match self.style {
            Style::Line | Style::Path => colour.stroke_width(2),
            Style::Faint => colour.mix(FAINT).stroke_width(1),
            Style::Dots | Style::Marks(_) => return Ok(()),
        };
        pixels.dedup();
        if pixels.len() > 1 {
            area.draw(&PathElement::new(pixels, style))?;
        }
        Ok(())
    }

    pub(super) fn mark(&self, area: &Area, pixel: (i32, i32)) -> Result<()> {
        let (colour, _, marker) = LOOKS[self.colour % LOOKS.len()];
        match self.style {
            Style::Line => marker.draw(area, pixel, 4, colour.into()),
            Style::Dots => Shape::Disc.draw(area, pixel, 2, colour.mix(FAINT)),
            Style::Marks(shape) => shape.draw(area, pixel, 6, colour.into()),
            Style::Path | Style::Faint => Ok(()),
        }
    }
}

/// Dashes the series' lines. Plotters' own dashes would be an element each.
pub(super) fn with_dashes(mut svg: String) -> String {
    for (RGBColor(red, green, blue), dashes, _) in &LOOKS[1..] {
        for opacity in [1.0, FAINT] {
            let line =
                format!(r##"<polyline fill="none" opacity="{opacity}" stroke="#{red:02X}{green:02X}{blue:02X}""##);
            svg = svg.replace(&line, &format!(r#"{line} stroke-dasharray="{dashes}""#));
        }
    }
    svg
}
