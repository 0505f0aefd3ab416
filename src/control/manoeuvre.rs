//! Set pieces that take the wheels from the controller for a while.

use crate::random::Random;
use khepera_calibration::{Gaps, Mm, Reckoning, Robot, Thresholds, codify::Pairs};
use khepera_protocol::WheelSpeeds;

const TURN_SPEED: i8 = 9;
/// What one speed unit turns in a slow tick.
const RADIANS_PER_SPEED: f32 = 0.06;
/// Bounces within this path are one.
const ONE_BOUNCE_MM: f32 = 5.0;
/// A robot that is boxed in gives up driving off after this much wheel travel for each mm wanted.
const TRAVEL_PER_MM: f32 = 5.0;
const TURNING_MM: f32 = 100.0;

/// The way to turn that does not wind the cable further.
pub fn unwinding(odometry: &Reckoning) -> f32 {
    -odometry.rotation.signum()
}

/// A turn on the spot.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    to_rotation: f32,
    radians: f32,
}

impl Turn {
    pub fn by(radians: f32, odometry: &Reckoning) -> Self {
        Self { to_rotation: odometry.rotation + radians, radians }
    }

    /// As [`Turn::steer`], but slowing down so as to end on the mark at any tick.
    pub fn steer_exactly(&self, odometry: &Reckoning) -> Option<WheelSpeeds> {
        let remaining = (self.to_rotation - odometry.rotation).abs();
        let speed = (remaining / RADIANS_PER_SPEED) as i8;
        self.steer(odometry).filter(|_| speed > 0).map(|speeds| super::capped(speeds, speed))
    }

    /// `None` once it is over, or if the shield has turned the robot the other way.
    pub fn steer(&self, odometry: &Reckoning) -> Option<WheelSpeeds> {
        let remaining = (self.to_rotation - odometry.rotation) * self.radians.signum();
        (remaining > 0.0 && remaining < self.radians.abs() + 1.0)
            .then(|| WheelSpeeds::spin(self.radians.signum() as i8 * TURN_SPEED))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Manner {
    /// Keeps as far off as a controller does.
    Wary,
    /// Goes nearer, to pass through gaps.
    Bold,
}

/// A turn, and then a drive that bounces off whatever it meets.
#[derive(Clone, Copy, Debug)]
pub struct DriveOff {
    manner: Manner,
    turn: Turn,
    /// The robot's path at the last bounce, and at the end.
    bounced_at: f32,
    path_end: f32,
    travel_end: f32,
}

impl DriveOff {
    pub fn new(manner: Manner, radians: f32, mm: f32, odometry: &Reckoning) -> Self {
        Self {
            manner,
            turn: Turn::by(radians, odometry),
            bounced_at: odometry.path.0,
            path_end: odometry.path.0 + mm,
            travel_end: odometry.wheel_travel.0 + TRAVEL_PER_MM * mm,
        }
    }

    /// `None` once it is over.
    pub fn steer(
        &mut self,
        odometry: &Reckoning,
        gaps: &Gaps,
        robot: &Robot,
        random: &mut Random,
    ) -> Option<WheelSpeeds> {
        let Thresholds { block_mm: Mm(block), rcs_edges_mm: [Mm(close), Mm(near), _], .. } = robot.profile.thresholds;
        let (speed, ahead, abeam) = match self.manner {
            Manner::Wary => (8, near, close),
            Manner::Bold => (10, close + 0.7 * (near - close), block.midpoint(close)),
        };
        let in_the_way = gaps.nearest(robot.ahead()).0 < ahead || gaps.nearest(robot.abeam()).0 < abeam;
        if in_the_way && self.turn.steer(odometry).is_none() {
            // Turning one way until it has driven on, so that a corner cannot catch it.
            let [_, Mm(left), Mm(right)] = Pairs::Nearer.join(gaps, robot);
            let drove_on = odometry.path.0
                > std::mem::replace(&mut self.bounced_at, odometry.path.0) + ONE_BOUNCE_MM * robot.scale;
            let direction = if drove_on { (left - right).signum() } else { self.turn.radians.signum() };
            self.turn = Turn::by(direction * random.between(0.2, 0.55), odometry);
        }
        let speeds = self.turn.steer(odometry).unwrap_or(WheelSpeeds::new(speed, speed));
        (odometry.path.0 < self.path_end && odometry.wheel_travel.0 < self.travel_end + TURNING_MM * robot.scale)
            .then_some(speeds)
    }
}
