//! The world file.

use super::{Disc, Lamp, Mover, Sun, Surfaces, World, shape::rectangle, world::DARK};
use anyhow::ensure;
use glam::Vec2;
use khepera_calibration::{
    Geometry, Pose,
    stored::{Invalid, Stored, Version1, ensure, ensure_within},
};
use serde::Deserialize;

const LARGEST_MM: f32 = 20_000.0;
/// Corners and discs together. A cluttered desk has a hundred.
const MOST_FEATURES: usize = 2000;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorldFile {
    #[serde(rename = "version")]
    _version: Version1,
    size: Vec2,
    #[serde(default)]
    table: bool,
    room_light: Option<f32>,
    lamp: Option<Lamp>,
    sun: Option<Sun>,
    #[serde(default)]
    flicker: f32,
    #[serde(default)]
    surface: Surfaces,
    #[serde(default)]
    slippery: bool,
    start: Vec<Start>,
    #[serde(default)]
    wall: Vec<Wall>,
    #[serde(default, rename = "box")]
    boxes: Vec<Rectangle>,
    #[serde(default)]
    polygon: Vec<Polygon>,
    #[serde(default)]
    disc: Vec<Round>,
    #[serde(default)]
    mover: Vec<Mover>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    at: Vec2,
    #[serde(default)]
    degrees: f32,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wall {
    from: Vec2,
    to: Vec2,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rectangle {
    centre: Vec2,
    size: Vec2,
    #[serde(default)]
    degrees: f32,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Polygon {
    points: Vec<Vec2>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Round {
    centre: Vec2,
    radius: f32,
}

impl Stored for WorldFile {
    fn check(&self) -> Result<(), Invalid> {
        let all = |key: String, values: &[f32], least: f32| {
            values.iter().try_for_each(|&value| ensure_within(&key, value, least..=LARGEST_MM))
        };
        let point = |key, point: Vec2| all(key, &point.to_array(), -LARGEST_MM);
        all("size".into(), &self.size.to_array(), 100.0)?;
        let corners = 2 * self.wall.len()
            + 4 * self.boxes.len()
            + self.polygon.iter().map(|polygon| polygon.points.len()).sum::<usize>();
        let features = corners + self.disc.len() + self.mover.len() + self.start.len();
        ensure(
            features <= MOST_FEATURES,
            "size",
            format_args!("holds {features} corners, discs and starts; the limit is {MOST_FEATURES}"),
        )?;
        ensure_within("room_light", self.room_light.unwrap_or(DARK), 100.0..=1023.0)?;
        ensure(!self.start.is_empty(), "start", "is empty; give at least one start pose")?;
        if let Some(lamp) = self.lamp {
            point("lamp.at".into(), lamp.at)?;
            ensure_within("lamp.strength", lamp.strength, 0.0..=100.0)?;
            ensure_within("lamp.height", lamp.height.unwrap_or(0.0), 0.0..=LARGEST_MM)?;
            ensure_within("lamp.falloff", lamp.falloff.unwrap_or(2.0), 0.0..=6.0)?;
        }
        if let Some(sun) = self.sun {
            ensure_within("sun.degrees", sun.degrees, -360.0..=360.0)?;
            ensure_within("sun.counts", sun.counts, 0.0..=1023.0)?;
        }
        ensure_within("flicker", self.flicker, 0.0..=1023.0)?;
        ensure_within("surface.walls", self.surface.walls, 0.0..=20.0)?;
        ensure_within("surface.obstacles", self.surface.obstacles, 0.0..=20.0)?;
        for (i, start) in self.start.iter().enumerate() {
            point(format!("start.{i}.at"), start.at)?;
            ensure_within(format_args!("start.{i}.degrees"), start.degrees, -360.0..=360.0)?;
        }
        for (i, wall) in self.wall.iter().enumerate() {
            point(format!("wall.{i}.from"), wall.from)?;
            point(format!("wall.{i}.to"), wall.to)?;
        }
        for (i, rectangle) in self.boxes.iter().enumerate() {
            point(format!("box.{i}.centre"), rectangle.centre)?;
            all(format!("box.{i}.size"), &rectangle.size.to_array(), 1.0)?;
            ensure_within(format_args!("box.{i}.degrees"), rectangle.degrees, -360.0..=360.0)?;
        }
        for (i, polygon) in self.polygon.iter().enumerate() {
            ensure(polygon.points.len() >= 3, format_args!("polygon.{i}.points"), "needs three points or more")?;
            polygon.points.iter().try_for_each(|&corner| point(format!("polygon.{i}.points"), corner))?;
        }
        for (i, disc) in self.disc.iter().enumerate() {
            point(format!("disc.{i}.centre"), disc.centre)?;
            all(format!("disc.{i}.radius"), &[disc.radius], 1.0)?;
        }
        self.mover.iter().enumerate().try_for_each(|(i, mover)| {
            point(format!("mover.{i}.centre"), mover.centre)?;
            all(format!("mover.{i}.radius"), &[mover.radius], 5.0)?;
            ensure_within(format_args!("mover.{i}.speed"), mover.speed, 0.0..=200.0)
        })
    }
}

impl WorldFile {
    pub const BUILT_IN: [(&str, &str); 3] = [
        ("three-box", include_str!("worlds/three-box.toml")),
        ("wall", include_str!("worlds/wall.toml")),
        ("lamp", include_str!("worlds/lamp.toml")),
    ];

    /// Loads a built-in world or a file, for a robot of this radius.
    pub fn lay_out(name: &str, radius: f32) -> anyhow::Result<World> {
        let mut world = crate::files::load_named::<Self>("world", name, &Self::BUILT_IN)?.build();
        if crate::files::find_built_in(name, &Self::BUILT_IN).is_some() {
            world = world.enlarged(Geometry::scale_for(2.0 * radius));
        }
        if name.eq_ignore_ascii_case("wall") {
            // Touching the wall, whatever the robot's size.
            world.starts[0].position.x = world.size.x - radius;
        }
        Ok(world)
    }

    /// As [`WorldFile::lay_out`], if the robot fits at each start.
    pub fn load(name: &str, radius: f32) -> anyhow::Result<World> {
        let world = Self::lay_out(name, radius)?;
        for (i, start) in world.starts.iter().enumerate() {
            let fits = world.has_room(start.position, radius - 0.01);
            ensure!(
                fits,
                "{name}: at start {} a robot of {} mm overlaps a wall or an obstacle; move the start",
                i + 1,
                2.0 * radius
            );
        }
        Ok(world)
    }

    pub fn build(self) -> World {
        let mut world = World::empty(self.size);
        world.walled = !self.table;
        let walls = self.wall.iter().map(|wall| vec![wall.from, wall.to]);
        let boxes = self.boxes.iter().map(|shape| rectangle(shape.centre, shape.size, shape.degrees.to_radians()));
        for points in walls.chain(boxes).chain(self.polygon.into_iter().map(|polygon| polygon.points)) {
            world.add_polygon(points);
        }
        world.discs = self.disc.iter().map(|&Round { centre, radius }| Disc { centre, radius }).collect();
        world.starts =
            self.start.iter().map(|start| Pose { position: start.at, heading: start.degrees.to_radians() }).collect();
        (world.movers, world.lamp, world.room_light) = (self.mover, self.lamp, self.room_light.unwrap_or(DARK));
        (world.sun, world.flicker, world.surface, world.slippery) =
            (self.sun, self.flicker, self.surface, self.slippery);
        world
    }
}
