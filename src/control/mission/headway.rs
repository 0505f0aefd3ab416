//! Deciding when to give up on a goal.

use glam::Vec2;
use khepera_calibration::{Mm, Reckoning};

/// The robot is stuck once it has stayed within this many mm of one place for this many seconds.
const STUCK: (f32, f32) = (120.0, 90.0);
/// The floor is divided into cells of this size, on a grid of 64 by 64 that repeats.
const CELL_MM: f32 = 60.0;
/// How far the robot may drive on known ground. A long way in takes long to retrace, so a share of
/// the path before it is added.
const RETRACE_MM: f32 = 3500.0;
const RETRACE_SHARE: f32 = 0.3;
/// Drift makes old ground look new, so this much path must also bring the goal nearer.
const LONGEST_DETOUR_MM: f32 = 8000.0;
const NEARER_MM: f32 = 20.0;

#[derive(Clone, Debug)]
pub struct Headway {
    visited: [u64; 64],
    /// Where the robot has stayed, and since when.
    place: (Vec2, f32),
    /// The robot's path at the start, on the last new ground, and when it was nearest to the goal.
    from_path: f32,
    new_ground_path: f32,
    nearest_path: f32,
    nearest: f32,
}

impl Headway {
    pub fn new(odometry: &Reckoning, seconds: f32) -> Self {
        let Mm(path) = odometry.path;
        let place = (odometry.pose.position, seconds);
        Self { visited: [0; 64], place, from_path: path, new_ground_path: path, nearest_path: path, nearest: f32::MAX }
    }

    #[inline]
    pub fn goes_on(&mut self, odometry: &Reckoning, Mm(distance): Mm, seconds: f32) -> bool {
        let (here, Mm(path)) = (odometry.pose.position, odometry.path);
        let cell = |offset: Vec2| (here / CELL_MM + offset + 4096.0).to_array().map(|cell| cell as usize % 64);
        let [column, row] = cell(Vec2::splat(0.5));
        if self.visited[row] >> column & 1 == 0 {
            self.new_ground_path = path;
            // The nearest cells are marked too, so that a second lap need not follow the first exactly.
            for [column, row] in [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(cell) {
                self.visited[row] |= 1 << column;
            }
        }
        if distance < self.nearest - NEARER_MM {
            (self.nearest, self.nearest_path) = (distance, path);
        }
        if here.distance(self.place.0) > STUCK.0 {
            self.place = (here, seconds);
        }
        let may_retrace = RETRACE_MM + RETRACE_SHARE * (self.new_ground_path - self.from_path);
        seconds < self.place.1 + STUCK.1
            && path < self.new_ground_path + may_retrace
            && path < self.nearest_path + LONGEST_DETOUR_MM
    }
}
