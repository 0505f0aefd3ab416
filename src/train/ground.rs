//! The ground that a robot without a goal truly covers, and whether that is enough for its task.

use crate::control::Task;
use crate::sim::Simulator;
use glam::Vec2;
use std::collections::HashSet;

/// A robot whose rim is within this of anything is at a wall.
const AT_WALL_MM: f32 = 50.0;
/// The way along a wall is measured in straight strides, so that turning beside it earns nothing.
const STRIDE_MM: f32 = 100.0;
/// A wanderer must find a new cell this often on average, until it has seen this share of the arena.
const SECONDS_A_CELL: f32 = 6.0;
const ENOUGH_COVERAGE: f32 = 0.3;
/// A wall follower must make good this speed, over this share of its path.
const ENOUGH_WALL_MM_S: f32 = 20.0;
const ENOUGH_WALL_SHARE: f32 = 0.6;

#[derive(Clone, Copy, Debug, Default)]
pub struct Ground {
    /// The floor is divided into cells as wide as the robot. These are those that its centre entered.
    pub cells: u32,
    /// Their share of the arena, obstacles included.
    pub coverage: f32,
    pub wall_mm: f32,
    /// Of its path.
    pub wall_share: f32,
}

impl Ground {
    pub fn is_enough(&self, task: Task, seconds: f32) -> bool {
        match task {
            Task::Wall => self.wall_mm >= ENOUGH_WALL_MM_S * seconds && self.wall_share >= ENOUGH_WALL_SHARE,
            _ => self.coverage >= ENOUGH_COVERAGE || self.cells as f32 > 1.0 + seconds / SECONDS_A_CELL,
        }
    }
}

#[derive(Default)]
pub struct Survey {
    visited: HashSet<[i32; 2]>,
    last_cell: Option<[i32; 2]>,
    stride_from: Option<Vec2>,
    wall_mm: f32,
}

impl Survey {
    #[inline]
    pub fn note(&mut self, robot: &Simulator) {
        let here = robot.position();
        let cell = (here / robot.specimen().geometry.diameter_mm.0).to_array().map(|cell| cell as i32);
        if self.last_cell.replace(cell) != Some(cell) {
            self.visited.insert(cell);
        }
        let stride = self.stride_from.get_or_insert(here).distance(here);
        if stride >= STRIDE_MM {
            (self.stride_from, self.wall_mm) = (Some(here), self.wall_mm + stride);
        }
        self.stride_from.take_if(|_| robot.gap().0 > AT_WALL_MM);
    }

    pub fn ground(&self, robot: &Simulator) -> Ground {
        let all = (robot.world().size / robot.specimen().geometry.diameter_mm.0).ceil().element_product();
        let (cells, wall_mm) = (self.visited.len() as u32, self.wall_mm);
        Ground { cells, coverage: cells as f32 / all, wall_mm, wall_share: wall_mm / robot.path().0.max(1.0) }
    }
}
