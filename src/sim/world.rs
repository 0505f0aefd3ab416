//! A world, ready to simulate. All lengths are mm.

use super::shape::{Disc, Segment, edges, encloses, rectangle};
use super::{Lamp, Sun};
use glam::Vec2;
use khepera_calibration::Pose;
use serde::{Deserialize, Serialize};

/// What a light sensor reads in the dark.
pub const DARK: f32 = 500.0;

/// How much infrared comes back, over what the robot's curve was measured on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Surfaces {
    /// The four round the arena.
    pub walls: f32,
    pub obstacles: f32,
}

impl Default for Surfaces {
    fn default() -> Self {
        Self { walls: 1.0, obstacles: 1.0 }
    }
}

/// A disc that wanders at `speed` mm/s and never drives into anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mover {
    pub centre: Vec2,
    pub radius: f32,
    pub speed: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct World {
    /// Walls enclose the rectangle from the origin to here. Without them, it is a table.
    pub size: Vec2,
    pub walled: bool,
    /// A wall is a polygon of two points.
    polygons: Vec<Vec<Vec2>>,
    #[serde(skip)]
    segments: Vec<Segment>,
    pub discs: Vec<Disc>,
    pub movers: Vec<Mover>,
    pub lamp: Option<Lamp>,
    pub room_light: f32,
    pub sun: Option<Sun>,
    /// The counts by which the room's light swings with the mains.
    pub flicker: f32,
    pub surface: Surfaces,
    /// Wheels that push against something slip, and count on. Otherwise they stall.
    pub slippery: bool,
    pub starts: Vec<Pose>,
}

impl World {
    pub fn empty(size: Vec2) -> Self {
        let segments = edges(&rectangle(size / 2.0, size, 0.0)).collect();
        Self {
            size,
            walled: true,
            polygons: Vec::new(),
            segments,
            discs: Vec::new(),
            movers: Vec::new(),
            lamp: None,
            room_light: DARK,
            sun: None,
            flicker: 0.0,
            surface: Surfaces::default(),
            slippery: false,
            starts: Vec::new(),
        }
    }

    /// With every length times `scale`, for a larger robot.
    pub fn enlarged(mut self, scale: f32) -> Self {
        self.size *= scale;
        self.polygons.iter_mut().flatten().for_each(|corner| *corner *= scale);
        self.segments.iter_mut().for_each(|edge| *edge = Segment { from: edge.from * scale, to: edge.to * scale });
        self.starts.iter_mut().for_each(|start| start.position *= scale);
        self.discs
            .iter_mut()
            .for_each(|disc| *disc = Disc { centre: disc.centre * scale, radius: disc.radius * scale });
        for Mover { centre, radius, speed } in &mut self.movers {
            (*centre, *radius, *speed) = (*centre * scale, *radius * scale, *speed * scale);
        }
        self.lamp = self.lamp.map(|lamp| Lamp { at: lamp.at * scale, reach: lamp.reach * scale, ..lamp });
        self
    }

    /// There is floor at this point.
    #[inline]
    pub fn holds_up(&self, point: Vec2) -> bool {
        self.walled || self.is_inside(point)
    }

    fn is_inside(&self, point: Vec2) -> bool {
        point.cmpgt(Vec2::ZERO).all() && point.cmplt(self.size).all()
    }

    pub fn add_polygon(&mut self, points: Vec<Vec2>) {
        self.segments.extend(edges(&points).take(if points.len() == 2 { 1 } else { usize::MAX }));
        self.polygons.push(points);
    }

    pub fn polygons(&self) -> &[Vec<Vec2>] {
        &self.polygons
    }

    /// The arena's four walls come first.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// A round body fits here, clear of everything that stands still.
    pub fn has_room(&self, point: Vec2, radius: f32) -> bool {
        self.is_inside(point)
            && self.is_clear(Segment { from: point, to: point }, radius)
            && !self.polygons.iter().any(|polygon| encloses(polygon, point))
    }

    /// A round body can sweep along this line.
    pub fn is_clear(&self, line: Segment, radius: f32) -> bool {
        self.segments.iter().all(|&wall| !line.comes_within(wall, radius))
            && self.discs.iter().all(|disc| line.distance_squared(disc.centre).sqrt() >= disc.radius + radius)
    }
}
