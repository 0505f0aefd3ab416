use super::{GREY, Key, MARGINS, Series, Shape, Style, axes, bounds, svg};
use glam::Vec2;
use khepera_calibration::Pose;
use plotters::prelude::*;
use serde::{Deserialize, Serialize};

/// The longer side of the drawing, in pixels.
const SIDE: f32 = 440.0;

/// What stands still in a world, and where the robot starts. In mm.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arena {
    /// Walls enclose the rectangle from the origin to here.
    pub size: Vec2,
    pub polygons: Vec<Vec<Vec2>>,
    /// Each a centre and a radius.
    pub discs: Vec<(Vec2, f32)>,
    pub lamp: Option<Vec2>,
    pub start: Pose,
}

pub fn circle(centre: Vec2, radius: f32) -> impl Iterator<Item = Vec2> {
    (0..=36).map(move |step| centre + Vec2::from_angle((step as f32 * 10.0).to_radians()) * radius)
}

/// A place that looks the same on every map.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Start,
    End,
    Lamp,
    Goal,
    Contact,
    Trip,
    Hold,
}

impl Mark {
    pub fn at(self, points: impl IntoIterator<Item = Vec2>) -> Series {
        let (name, colour, shape) = match self {
            Self::Start => ("start", GREY, Shape::Ring),
            Self::End => ("end", GREY, Shape::Square),
            Self::Lamp => ("lamp", 4, Shape::Disc),
            Self::Goal => ("goal", 2, Shape::OpenDiamond),
            Self::Contact => ("contact", 1, Shape::Triangle),
            Self::Trip => ("bumper trip", 1, Shape::Cross),
            Self::Hold => ("hold", 3, Shape::OpenSquare),
        };
        Series::line(name, colour, points).styled(Style::Marks(shape))
    }
}

/// A view from above, in mm and to one scale on both axes.
#[derive(Clone, Debug, Default)]
pub struct Map {
    pub arena: Option<Arena>,
    pub series: Vec<Series>,
}

impl Map {
    /// Odometry can drift out of the arena, and that is shown.
    fn corners(&self) -> [Vec2; 2] {
        let walls = self.arena.iter().flat_map(|arena| [[0.0; 2], arena.size.into()]);
        let [low, high] =
            bounds(self.series.iter().flat_map(|series| series.points.clone()).chain(walls)).map(Vec2::from);
        let margin = if self.arena.is_some() { 0.0 } else { 40.0 };
        let half = ((high - low) / 2.0).max(Vec2::splat((high - low).max_element() / 6.0)) + margin;
        [low.midpoint(high) - half, low.midpoint(high) + half]
    }

    pub fn to_svg(&self) -> anyhow::Result<String> {
        let lamp = Mark::Lamp.at(self.arena.as_ref().and_then(|arena| arena.lamp));
        let series = [&self.series[..], &[lamp]].concat();
        let ([low, high], key) = (self.corners(), Key::new(&series, Vec::new()));
        let pixels = (high - low) / (high - low).max_element() * SIDE;
        let (width, height) =
            (pixels.x as u32 + MARGINS.0 + 2 * MARGINS.2, pixels.y as u32 + MARGINS.1 + 2 * MARGINS.2);
        svg((width + key.size().0, height.max(key.size().1)), |area| {
            let plot = area.clone().shrink((0, 0), (width, height));
            let mut axes = axes(&plot, [low.into(), high.into()], ["x (mm)", "y (mm)"], false)?;
            if let Some(Arena { size, polygons, discs, .. }) = &self.arena {
                let grey = RGBColor(110, 110, 110);
                axes.draw_series([Rectangle::new([(0.0, 0.0), (*size).into()], grey.stroke_width(2))])?;
                let discs = discs.iter().map(|&(centre, radius)| circle(centre, radius).collect());
                for shape in polygons.iter().cloned().chain(discs) {
                    let outline: Vec<(f32, f32)> = shape.iter().chain(shape.first()).map(|&at| at.into()).collect();
                    axes.draw_series([Polygon::new(outline.clone(), RGBColor(205, 205, 205))])?;
                    axes.draw_series([PathElement::new(outline, grey)])?;
                }
            }
            series.iter().try_for_each(|series| series.draw(area, &axes))?;
            key.draw(area, width)
        })
    }
}
