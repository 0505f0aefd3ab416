//! Looking for a lamp that is faint or hidden: one turn on the spot, and then a bounded drive.

use super::Standing;
use crate::control::Estimate;
use crate::control::manoeuvre::{DriveOff, Manner, Turn, unwinding};
use crate::random::Random;
use glam::Vec2;
use khepera_calibration::{Robot, wrap_angle};
use khepera_protocol::WheelSpeeds;
use std::f32::consts::TAU;

/// For all the searching of one pursuit.
const LONGEST_SECONDS: f32 = 60.0;
/// A few readings come before any move, as the lamp is most often in plain sight.
const FIRST_LOOK_SECONDS: f32 = 0.3;
/// The robot turns back this far from where the search began, since open floor may end in a
/// table's edge. Among walls it may go further.
const OPEN_LEASH_MM: f32 = 550.0;
const WALLED_LEASH_MM: f32 = 1200.0;
/// It is among walls for this much path after it has seen one.
const AMONG_WALLS_MM: f32 = 150.0;
const LEG_MM: f32 = 260.0;

#[derive(Clone, Copy, Debug, Default)]
enum Phase {
    #[default]
    Looking,
    Turning(Turn),
    /// The policy drives, as it knows the way round obstacles.
    Roaming,
    Driving(DriveOff),
}

#[derive(Clone, Debug, Default)]
pub struct Search {
    phase: Phase,
    seconds: f32,
    origin: Option<Vec2>,
    /// The robot's path when it last saw an obstacle.
    obstacle_path: Option<f32>,
}

impl Search {
    /// A policy that is still learning may get nowhere, so it is not asked to roam.
    pub fn steer(
        &mut self,
        estimate: &Estimate,
        elapsed: f32,
        learning: bool,
        robot: &Robot,
        random: &mut Random,
    ) -> Standing {
        let (odometry, pose) = (&estimate.odometry, estimate.odometry.pose);
        let homewards = *self.origin.get_or_insert(pose.position) - pose.position;
        self.seconds += elapsed;
        if robot.sees_obstacle(&estimate.gaps) {
            self.obstacle_path = Some(odometry.path.0);
        }
        let among_walls = self.obstacle_path.is_some_and(|path| odometry.path.0 < path + AMONG_WALLS_MM * robot.scale);
        let slack = if among_walls { WALLED_LEASH_MM } else { OPEN_LEASH_MM } - homewards.length() / robot.scale;
        let speeds = match &mut self.phase {
            _ if self.seconds > LONGEST_SECONDS => return Standing::NoLamp,
            Phase::Looking => (self.seconds < FIRST_LOOK_SECONDS).then_some(WheelSpeeds::ZERO),
            Phase::Turning(turn) => turn.steer(odometry),
            Phase::Roaming if slack > 0.0 => return Standing::Roaming,
            Phase::Roaming => None,
            Phase::Driving(leg) => leg.steer(odometry, &estimate.gaps, robot, random),
        };
        if speeds.is_none() {
            let leg = |turn| Phase::Driving(DriveOff::new(Manner::Bold, turn, LEG_MM * robot.scale, odometry));
            self.phase = match self.phase {
                // A whole turn also shows the estimator how its light sensors differ.
                Phase::Looking => Phase::Turning(Turn::by(unwinding(odometry) * (TAU + 0.2), odometry)),
                _ if !learning && slack > 0.0 => Phase::Roaming,
                _ if slack > LEG_MM => leg(random.around_zero(0.3)),
                _ => leg(wrap_angle(homewards.to_angle() - pose.heading + random.around_zero(0.8))),
            };
        }
        Standing::Searching(speeds.unwrap_or_default())
    }
}
