//! How much further off the goal is than it has been. Rules need this to tell when to leave a wall.

use crate::control::{Percept, Target, Task};
use glam::Vec2;
use khepera_calibration::{Mm, Robot};

#[derive(Clone, Copy, Debug, Default)]
pub struct Setback {
    nearest_place: Option<Vec2>,
}

impl Setback {
    #[inline]
    pub fn measure(&mut self, Percept { odometry, target, task, .. }: &Percept<Target>, robot: &Robot) -> Mm {
        if *task == Task::Wall {
            self.nearest_place = None;
            return Mm(f32::MAX);
        }
        let here = odometry.pose.position;
        let setback = target.setback(*self.nearest_place.get_or_insert(here), here, robot);
        if setback <= Mm(0.0) {
            self.nearest_place = Some(here);
        }
        setback
    }
}
