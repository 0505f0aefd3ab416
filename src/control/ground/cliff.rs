//! Set-membership estimation of a table's edges.
//!
//! One sighting gives a point of an edge, and only a range of directions. So each cliff keeps every line, out of
//! a fixed set of directions, that has all the floor seen on one side and all the void on the other.

use glam::Vec2;
use khepera_calibration::{Mm, Robot};
use std::f32::consts::TAU;

const DIRECTION_COUNT: usize = 72;
const MAX_CLIFFS: usize = 8;
/// How far a Khepera II drives between a ground sample and the counters that locate it.
const LOCATION_ERROR_MM: f32 = 2.0;

/// For each direction, the bounds on the edge's offset along it, in the odometry frame.
#[derive(Clone, Copy, Debug)]
pub struct Cliff {
    furthest_floor: [f32; DIRECTION_COUNT],
    nearest_void: [f32; DIRECTION_COUNT],
    /// The pose's, at the sighting.
    uncertainty: Mm,
}

impl Cliff {
    pub(super) fn new(uncertainty: Mm) -> Self {
        Self { furthest_floor: [f32::MIN; _], nearest_void: [f32::MAX; _], uncertainty }
    }

    fn add_floor(&mut self, normals: &[Vec2], point: Vec2) {
        self.furthest_floor.iter_mut().zip(normals).for_each(|(bound, normal)| *bound = bound.max(normal.dot(point)));
    }

    fn list_feasible_directions(&self, tolerance: f32) -> impl Iterator<Item = usize> {
        (0..DIRECTION_COUNT).filter(move |&index| self.furthest_floor[index] <= self.nearest_void[index] + tolerance)
    }
}

/// A line along which an edge may run.
#[derive(Clone, Copy, Debug)]
pub struct CliffLine {
    /// Points off the table.
    pub normal: Vec2,
    offset: f32,
    /// How far odometry may have drifted since the sighting.
    drift: f32,
}

impl CliffLine {
    /// Negative beyond the line.
    pub fn get_distance(&self, point: Vec2) -> f32 {
        self.offset - self.normal.dot(point)
    }

    pub fn get_safe_distance(&self, point: Vec2) -> f32 {
        self.get_distance(point) - self.drift
    }
}

#[derive(Clone, Debug)]
pub struct Cliffs {
    normals: [Vec2; DIRECTION_COUNT],
    /// Oldest first.
    cliffs: Vec<Cliff>,
    tolerance: f32,
    /// Uncertainty grows without bound, and a margin that did would close the whole table.
    max_drift: f32,
    uncertainty: Mm,
}

impl Cliffs {
    pub(super) fn new(robot: &Robot) -> Self {
        Self {
            normals: std::array::from_fn(|index| Vec2::from_angle(TAU * index as f32 / DIRECTION_COUNT as f32)),
            cliffs: Vec::with_capacity(MAX_CLIFFS),
            tolerance: LOCATION_ERROR_MM * robot.scale,
            max_drift: robot.profile.geometry.radius(),
            uncertainty: Mm(0.0),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.cliffs.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.cliffs.clear();
    }

    pub(super) fn insert(&mut self, cliff: Cliff) {
        self.cliffs.drain(..usize::from(self.cliffs.len() == MAX_CLIFFS));
        self.cliffs.push(cliff);
    }

    pub(super) fn add_floor(&self, cliff: &mut Cliff, points: impl Iterator<Item = Vec2>) {
        points.for_each(|point| cliff.add_floor(&self.normals, point));
    }

    pub(super) fn add_void(&self, cliff: &mut Cliff, points: impl Iterator<Item = Vec2>) {
        for point in points {
            let bounds = cliff.nearest_void.iter_mut().zip(&self.normals);
            bounds.for_each(|(bound, normal)| *bound = bound.min(normal.dot(point)));
        }
    }

    /// Floor rules lines out, and a cliff with none left is dropped.
    pub(super) fn update(&mut self, uncertainty: Mm, floor_points: impl Iterator<Item = Vec2> + Clone) {
        self.uncertainty = uncertainty;
        self.cliffs.retain_mut(|cliff| {
            floor_points.clone().for_each(|point| cliff.add_floor(&self.normals, point));
            cliff.list_feasible_directions(self.tolerance).next().is_some()
        });
    }

    pub fn list_lines(&self) -> impl Iterator<Item = CliffLine> {
        self.cliffs.iter().flat_map(move |cliff| {
            let drift = (self.uncertainty.0 - cliff.uncertainty.0).clamp(0.0, self.max_drift);
            let directions = cliff.list_feasible_directions(self.tolerance);
            directions.map(move |index| CliffLine {
                normal: self.normals[index],
                offset: cliff.nearest_void[index],
                drift,
            })
        })
    }
}
