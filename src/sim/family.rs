//! Generated worlds and tasks. Gaps grow with the robot's body, and beyond a Khepera II's size the whole world does.

use super::shape::{edges, encloses, placed, rectangle};
use super::{Lamp, Mover, Segment, World, WorldFile};
use crate::random::Random;
use glam::{Vec2, vec2};
use khepera_calibration::{Geometry, Pose};
use std::sync::Arc;

const PAPER_DIAMETER: f32 = 55.0;
const SHORTEST_TASK: f32 = 300.0;
/// A task has a route with this much to spare on each side of the robot.
const SPARE: f32 = 10.0;
const THICKNESS: f32 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    ThreeBox,
    Convex,
    Clutter,
    UTrap,
    Mover,
    RotatedClutter,
    Maze,
    WideUTrap,
}

/// A start in a world whose lamp is the goal.
#[derive(Clone, Debug)]
pub struct Trial {
    pub world: Arc<World>,
    pub start: Pose,
}

impl Family {
    pub const ALL: [Self; 8] = [
        Self::ThreeBox,
        Self::Convex,
        Self::Clutter,
        Self::UTrap,
        Self::Mover,
        Self::RotatedClutter,
        Self::Maze,
        Self::WideUTrap,
    ];

    pub fn name(self) -> &'static str {
        ["three-box", "convex", "clutter", "u-trap", "mover", "rotated-clutter", "maze", "wide-u-trap"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|family| family.name().eq_ignore_ascii_case(name))
    }

    /// A world with a lamp and a start.
    pub fn generate(self, diameter: f32, random: &mut Random) -> World {
        if self == Self::ThreeBox {
            return WorldFile::load(self.name(), diameter / 2.0).expect("the built-in worlds are tested");
        }
        let scale = Geometry::scale_for(diameter);
        loop {
            if let Some(world) = self.attempt(diameter / scale, random) {
                return world.enlarged(scale);
            }
        }
    }

    fn attempt(self, diameter: f32, random: &mut Random) -> Option<World> {
        let wide = matches!(self, Self::RotatedClutter | Self::Maze | Self::WideUTrap);
        let gap = diameter + if wide { 85.0 } else { 35.0 };
        let growth = diameter - PAPER_DIAMETER;
        let mut world = World::empty(Vec2::splat(if wide { 1000.0 } else { 700.0 }));
        let a_box = |random: &mut Random| {
            rectangle(Vec2::ZERO, vec2(random.between(60.0, 140.0), random.between(60.0, 140.0)), 0.0)
        };
        match self {
            Self::ThreeBox | Self::Convex | Self::Mover => {
                scatter(&mut world, 3 + random.below(3), Some(gap), random, a_box)?
            }
            Self::Clutter => scatter(&mut world, 4 + random.below(4), None, random, a_box)?,
            Self::RotatedClutter => scatter(&mut world, 3 + random.below(3), Some(gap), random, |random| {
                let (long, short) = (random.between(120.0, 220.0), random.between(80.0, 140.0));
                let shape = match random.below(4) {
                    0 => u_shape(long + growth, short),
                    1 => l_shape(long, short),
                    2 => a_box(random),
                    _ => rectangle(Vec2::ZERO, vec2(long + 60.0, THICKNESS), 0.0),
                };
                placed(shape, Vec2::ZERO, random.angle())
            })?,
            Self::Maze => world = maze(230.0 + growth, random),
            Self::UTrap | Self::WideUTrap => return u_trap(world, growth, gap, diameter, random),
        }
        let (start, goal) = (free_point(&world, diameter, random)?, free_point(&world, diameter, random)?);
        if self == Self::Mover {
            let centre =
                free_point(&world, diameter, random).filter(|centre| centre.distance(start) > 1.5 * diameter)?;
            world.movers.push(Mover { centre, radius: PAPER_DIAMETER / 2.0, speed: 40.0 });
        }
        with_task(world, start, goal, diameter, random)
    }
}

fn free_point(world: &World, diameter: f32, random: &mut Random) -> Option<Vec2> {
    (0..100)
        .map(|_| vec2(random.between(0.0, world.size.x), random.between(0.0, world.size.y)))
        .find(|&point| world.has_room(point, diameter / 2.0 + SPARE))
}

fn with_task(mut world: World, start: Vec2, goal: Vec2, diameter: f32, random: &mut Random) -> Option<World> {
    let radius = diameter / 2.0;
    let fair = start.distance(goal) >= SHORTEST_TASK
        && !world.is_clear(Segment { from: start, to: goal }, radius)
        && [start, goal].iter().all(|&point| world.has_room(point, radius + SPARE))
        && world.shortest_path(start, goal, radius + SPARE, 0.0).is_some();
    world.starts = vec![Pose { position: start, heading: random.angle() }];
    world.lamp = Some(Lamp::above(goal));
    fair.then_some(world)
}

fn keeps_gap(world: &World, shape: &[Vec2], gap: f32) -> bool {
    edges(shape).all(|edge| world.is_clear(edge, gap))
        && world.has_room(shape[0], gap)
        && !world.polygons().iter().any(|other| encloses(shape, other[0]))
}

/// With no `gap`, shapes may overlap each other and the walls.
fn scatter(
    world: &mut World,
    count: usize,
    gap: Option<f32>,
    random: &mut Random,
    shape: impl Fn(&mut Random) -> Vec<Vec2>,
) -> Option<()> {
    for _ in 0..count {
        let mut candidates = (0..100).map(|_| {
            let centre = vec2(random.between(70.0, world.size.x - 70.0), random.between(70.0, world.size.y - 70.0));
            placed(shape(random), centre, 0.0)
        });
        let fitting = candidates.find(|shape| gap.is_none_or(|gap| keeps_gap(world, shape, gap)))?;
        world.add_polygon(fitting);
    }
    Some(())
}

/// Open towards -x; `width` and `depth` are inside measures.
fn u_shape(width: f32, depth: f32) -> Vec<Vec2> {
    let (x, y, t) = (depth / 2.0, width / 2.0, THICKNESS);
    [(-x, y), (x, y), (x, -y), (-x, -y), (-x, -y - t), (x + t, -y - t), (x + t, y + t), (-x, y + t)]
        .map(Vec2::from)
        .into()
}

fn l_shape(long: f32, short: f32) -> Vec<Vec2> {
    let (x, y, t) = (long / 2.0, short / 2.0, THICKNESS);
    [(-x, -y), (x, -y), (x, t - y), (t - x, t - y), (t - x, y), (-x, y)].map(Vec2::from).into()
}

fn u_trap(mut world: World, growth: f32, gap: f32, diameter: f32, random: &mut Random) -> Option<World> {
    let (width, depth) = (random.between(140.0, 260.0) + growth, random.between(100.0, 200.0));
    let frame = Pose {
        position: world.size / 2.0 + vec2(random.around_zero(40.0), random.around_zero(40.0)),
        heading: random.angle(),
    };
    let trap = placed(u_shape(width, depth), frame.position, frame.heading);
    keeps_gap(&world, &trap, gap).then_some(())?;
    world.add_polygon(trap);
    let [start, goal] = [-1.0, 1.0].map(|side| {
        frame.to_world(vec2(side * (depth / 2.0 + random.between(70.0, 220.0)), random.around_zero(width / 4.0)))
    });
    with_task(world, start, goal, diameter, random)
}

/// A perfect maze of four by four cells: one route between any two.
fn maze(corridor: f32, random: &mut Random) -> World {
    const CELLS: usize = 4;
    let pitch = corridor + THICKNESS;
    let mut world = World::empty(Vec2::splat(CELLS as f32 * pitch - THICKNESS));
    let centre = |cell: usize| vec2((cell % CELLS) as f32, (cell / CELLS) as f32) * pitch + corridor / 2.0;
    let mut walls: Vec<(usize, usize)> =
        (0..CELLS * CELLS).flat_map(|cell| [(cell, cell + 1), (cell, cell + CELLS)]).collect();
    walls.retain(|&(a, b)| b < CELLS * CELLS && (b - a == CELLS || b % CELLS != 0));
    let mut regions: Vec<usize> = (0..CELLS * CELLS).collect();
    while !walls.is_empty() {
        let (a, b) = walls.swap_remove(random.below(walls.len()));
        let (keep, merge) = (regions[a], regions[b]);
        if keep == merge {
            let size = if b - a == 1 { vec2(THICKNESS, pitch + THICKNESS) } else { vec2(pitch + THICKNESS, THICKNESS) };
            world.add_polygon(rectangle(centre(a).midpoint(centre(b)), size, 0.0));
        }
        regions.iter_mut().filter(|region| **region == merge).for_each(|region| *region = keep);
    }
    world
}
