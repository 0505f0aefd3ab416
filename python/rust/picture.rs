//! A frame for `render`: the view from above.

use crate::game::Game;
use glam::Vec2;
use khepera::control::Briefing;
use khepera::sim::Simulator;
use khepera_calibration::Robot;
use numpy::{PyArray1, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use tiny_skia::{FillRule, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};

const SIDE_PIXELS: usize = 480;
/// What a live frame shows, round the robot.
const LIVE_VIEW_MM: f32 = 1000.0;

type Colour = [u8; 3];
const FLOOR: Colour = [255, 255, 255];
const OBSTACLE: Colour = [190, 190, 190];
const ROBOT: Colour = [0, 114, 178];
const SENSED: Colour = [213, 94, 0];
const LAMP: Colour = [230, 159, 0];

struct Canvas {
    pixels: Pixmap,
    from_mm: Transform,
}

impl Canvas {
    fn new(centre: Vec2, side_mm: f32) -> Self {
        let (side, scale) = (SIDE_PIXELS as u32, SIDE_PIXELS as f32 / side_mm);
        let middle = Transform::from_translate(side as f32 / 2.0, side as f32 / 2.0);
        let mut canvas = Self {
            pixels: Pixmap::new(side, side).expect("the size is fixed"),
            from_mm: middle.pre_scale(scale, -scale).pre_translate(-centre.x, -centre.y),
        };
        canvas.fill(rectangle(centre - side_mm, centre + side_mm), FLOOR);
        canvas
    }

    fn fill(&mut self, shape: Option<Path>, colour: Colour) {
        shape.inspect(|shape| self.pixels.fill_path(shape, &paint(colour), FillRule::EvenOdd, self.from_mm, None));
    }

    fn outline(&mut self, shape: Option<Path>, colour: Colour) {
        let stroke = Stroke { width: 2.0 / self.from_mm.sx, ..Stroke::default() };
        shape.inspect(|shape| self.pixels.stroke_path(shape, &paint(colour), &stroke, self.from_mm, None));
    }
}

fn paint([red, green, blue]: Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

fn disc(centre: Vec2, radius: f32) -> Option<Path> {
    PathBuilder::from_circle(centre.x, centre.y, radius)
}

fn rectangle(low: Vec2, high: Vec2) -> Option<Path> {
    Rect::from_ltrb(low.x, low.y, high.x, high.y).map(PathBuilder::from_rect)
}

fn polygon(corners: &[Vec2]) -> Option<Path> {
    let (mut path, (first, rest)) = (PathBuilder::new(), corners.split_first()?);
    path.move_to(first.x, first.y);
    rest.iter().for_each(|corner| path.line_to(corner.x, corner.y));
    path.close();
    path.finish()
}

fn world_canvas(truth: &Simulator) -> Canvas {
    let world = truth.world();
    let mut canvas = Canvas::new(world.size / 2.0, 1.04 * world.size.max_element());
    canvas.outline(rectangle(Vec2::ZERO, world.size), OBSTACLE);
    world.polygons().iter().for_each(|corners| canvas.fill(polygon(corners), OBSTACLE));
    for round in world.discs.iter().copied().chain(truth.movers()) {
        canvas.fill(disc(round.centre, round.radius), OBSTACLE);
    }
    canvas.fill(world.lamp.and_then(|lamp| disc(lamp.at, 12.0)), LAMP);
    canvas
}

/// The robot, what its sensors see, and a ring where it believes the goal to be. Only a simulation has a world to show.
pub fn draw<'py>(
    py: Python<'py>,
    game: &Game,
    seen: &Briefing,
    truth: Option<&Simulator>,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let (pose, radius) = (truth.map_or(seen.pose, Simulator::pose), game.profile.geometry.radius());
    let mut canvas = truth.map_or_else(|| Canvas::new(pose.position, LIVE_VIEW_MM), world_canvas);
    canvas.outline(seen.goal.and_then(|goal| disc(pose.to_world(seen.pose.to_local(goal.position)), 20.0)), LAMP);
    canvas.fill(disc(pose.position, radius), ROBOT);
    let arrow = [Vec2::new(0.85, 0.0), Vec2::new(-0.2, 0.4), Vec2::new(-0.2, -0.4)];
    canvas.fill(polygon(&arrow.map(|corner| pose.to_world(corner * radius))), FLOOR);
    for point in Robot::new(game.profile.clone()).obstacle_points(seen.gaps_mm) {
        canvas.fill(disc(pose.to_world(point), 5.0), SENSED);
    }
    let colours = canvas.pixels.pixels().iter().flat_map(|pixel| [pixel.red(), pixel.green(), pixel.blue()]);
    PyArray1::from_iter(py, colours).reshape([SIDE_PIXELS, SIDE_PIXELS, 3])
}
