//! The environment's payment for one move: the paper's equations 2 and 3.

use super::Learning;
use crate::control::{Percept, Target};
use khepera_calibration::{Robot, codify::Codification, wrap_angle};

/// By the class of the goal's distance.
const C1: [f32; 4] = [4.0, 2.0, 1.0, 1.0];
/// By the class of the nearer side's gap.
const C3: [f32; 4] = [8.0, 4.0, 1.0, 1.0];

/// What the payment needs to remember of the moment before the move.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    percept: Percept<Target>,
    left: usize,
    right: usize,
    goal: usize,
}

impl Situation {
    pub fn new(percept: &Percept<Target>, codification: &Codification, robot: &Robot) -> Self {
        let [_, left, right] = codification.gap_classes(&percept.gaps, robot);
        Self { percept: *percept, left, right, goal: codification.goal_class(percept.target.distance, robot) }
    }

    pub fn payment(&self, after: &Percept<Target>, learning: &Learning) -> f32 {
        if after.collided {
            return learning.ks * learning.collision_payment;
        }
        let before = &self.percept;
        // Both distances are to the newest estimate, or its noise would swamp the move.
        let goal = after.target.position;
        let approach = before.odometry.pose.position.distance(goal) - after.odometry.pose.position.distance(goal);
        let alignment = before.target.aim.abs() - after.target.aim.abs();
        let away = (self.left as f32 - self.right as f32).clamp(-1.0, 1.0);
        let avoidance = away * wrap_angle(after.odometry.pose.heading - before.odometry.pose.heading);
        learning.ks
            * (learning.k1 * C1[self.goal] * approach
                + learning.k2 * alignment
                + learning.k3 * C3[self.left.min(self.right)] * avoidance)
    }
}
