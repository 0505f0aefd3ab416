//! The moves that prove a lamp to be close by: a rest, and then a short drive across its light.

use super::Target;
use crate::control::{
    Estimate, Evidence, LampFix,
    manoeuvre::{DriveOff, Manner, Turn},
};
use crate::random::Random;
use khepera_calibration::{Mm, Robot, codify::Pairs, wrap_angle};
use khepera_protocol::WheelSpeeds;
use std::{f32::consts::TAU, ops::Range};

/// Driving on swings a lamp whose bearing is within this to either side, in radians.
const ABEAM: Range<f32> = 0.6..2.2;
/// In arrival radii: the drive's length, and how near the lamp must seem for it. Further off, the policy's
/// own way past the lamp swings it as well.
const DRIVE: f32 = 0.6;
const STEERS_WITHIN: f32 = 0.7;

#[derive(Clone, Copy, Debug, Default)]
pub struct Check {
    turn: Option<Turn>,
    drive: Option<DriveOff>,
}

impl Check {
    /// `None` while it is for the policy to drive.
    #[inline]
    pub fn steer(
        &mut self,
        lamp: &LampFix,
        target: &Target,
        estimate: &Estimate,
        robot: &Robot,
        random: &mut Random,
    ) -> Option<WheelSpeeds> {
        let (odometry, radius) = (&estimate.odometry, robot.profile.light.arrival_radius_mm.0);
        let Self { drive, turn } = std::mem::take(self);
        match lamp.evidence {
            Evidence::Lacking | Evidence::Complete => return None,
            Evidence::AwaitsRest => return Some(WheelSpeeds::ZERO),
            Evidence::AwaitsTurn => {
                return self
                    .turn
                    .insert(turn.unwrap_or(Turn::by(TAU.copysign(target.bearing), odometry)))
                    .steer(odometry);
            }
            Evidence::AwaitsSwing => self.drive = drive,
        }
        if self.drive.is_none() && lamp.position.distance(odometry.pose.position) < STEERS_WITHIN * radius {
            let [_, Mm(left), Mm(right)] = Pairs::Nearer.join(&estimate.gaps, robot);
            let to_open_side = if left == right { -target.bearing.signum() } else { (left - right).signum() };
            let abeam = if target.bearing.abs() < ABEAM.start { -to_open_side } else { 1.5 * to_open_side };
            let turn = if ABEAM.contains(&target.bearing.abs()) { 0.0 } else { wrap_angle(target.bearing - abeam) };
            self.drive = Some(DriveOff::new(Manner::Bold, turn, DRIVE * radius, odometry));
        }
        self.drive.as_mut()?.steer(odometry, &estimate.gaps, robot, random)
    }
}
