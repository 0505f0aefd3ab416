//! The high-level rules: reach for the goal, or follow a wall.

use super::{Direction, Memory, PerceptBox, Priorities, Role, Side, Strategy, Task, units::Units};
use crate::control::{self, Percept, Target};
use glam::Vec2;
use khepera_calibration::{Mm, Robot};

/// A goal within this many radians is ahead.
const AHEAD: f32 = 0.1;
/// A goal within this many radians is turned to on the move, if the tasks can.
const CURVES_WITHIN: f32 = 0.9;
/// `closer` leaves a wall only this much nearer to the goal than where it met the wall.
const PROGRESS_MM: f32 = 10.0;
/// Back within this of the meeting point, after a real walk, the robot has gone all round.
const MEETING_RADIUS_MM: f32 = 30.0;
const SHORTEST_CIRCUIT_MM: f32 = 300.0;
const LONGEST_WALL_MM: f32 = 8000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tactic {
    Reach(Task),
    Follow(Side),
}

#[derive(Clone, Copy, Debug)]
struct Wall {
    side: Side,
    met_at: Vec2,
    walked: f32,
    last_position: Vec2,
}

#[derive(Clone, Debug)]
pub struct Navigator {
    strategy: Strategy,
    /// Whether it steers for the goal without stopping to spin.
    curves: bool,
    priorities: Priorities,
    wall: Option<Wall>,
    last_side: Option<Side>,
}

impl Navigator {
    pub fn new(memory: &Memory) -> Self {
        Self {
            strategy: memory.strategy,
            curves: memory.speeds.curves(),
            priorities: memory.priorities,
            wall: None,
            last_side: None,
        }
    }

    pub fn leave_wall(&mut self) {
        self.wall = None;
    }

    #[inline]
    pub fn tactic(
        &mut self,
        percept: &Percept<Target>,
        gaps: [Mm; 3],
        seen: PerceptBox,
        units: &Units,
        robot: &Robot,
    ) -> Tactic {
        let (here, bearing) = (percept.odometry.pose.position, percept.target.aim);
        let ahead = bearing.abs() <= AHEAD;
        let free = [Role::A2, Role::A2Prime].into_iter().all(|avoider| units.allows(avoider, seen, Task::T1))
            && self.priorities.would_drive_on(seen);
        let closer = self.strategy == Strategy::Closer;

        if let Some(wall) = &mut self.wall {
            if percept.task == control::Task::Wall {
                return Tactic::Follow(wall.side);
            }
            wall.walked += wall.last_position.distance(here) / robot.scale;
            wall.last_position = here;
            let (goal_on_open_side, pivot) =
                if wall.side == Side::Right { (bearing > AHEAD, Task::T3) } else { (bearing < -AHEAD, Task::T2) };
            let open = (ahead && free) || (goal_on_open_side && units.allows(Role::avoider(wall.side), seen, pivot));
            if !open || (closer && percept.target.setback(wall.met_at, here, robot).0 > -PROGRESS_MM * robot.scale) {
                let circled =
                    wall.walked > SHORTEST_CIRCUIT_MM && here.distance(wall.met_at) < MEETING_RADIUS_MM * robot.scale;
                if closer && (circled || wall.walked > LONGEST_WALL_MM) {
                    self.last_side = Some(wall.side.other());
                    *wall = Wall { side: wall.side.other(), met_at: here, walked: 0.0, last_position: here };
                }
                return Tactic::Follow(wall.side);
            }
            self.wall = None;
        }
        let (avoider, curve) = if bearing > 0.0 { (Role::A2, Task::T3) } else { (Role::A2Prime, Task::T2) };
        if !ahead && self.curves && bearing.abs() < CURVES_WITHIN && free && units.allows(avoider, seen, curve) {
            return Tactic::Reach(curve);
        }
        if !ahead {
            return Tactic::Reach(if bearing > 0.0 { Task::T5 } else { Task::T4 });
        }
        if free {
            return Tactic::Reach(Task::T1);
        }
        let nearer =
            if gaps[Direction::Left as usize] < gaps[Direction::Right as usize] { Side::Left } else { Side::Right };
        let in_view = |side: &Side| closer && seen.class(side.direction()) < PerceptBox::CLEAR.class(side.direction());
        let side = self.last_side.filter(in_view).unwrap_or(nearer);
        self.last_side = Some(side);
        self.wall = Some(Wall { side, met_at: here, walked: 0.0, last_position: here });
        Tactic::Follow(side)
    }
}
