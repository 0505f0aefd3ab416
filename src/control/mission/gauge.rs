//! Measuring how bright the obstacles are, on a robot that has not been calibrated.
//!
//! Bright walls look nearer than they are, so gaps look shut. A controller turns away before the
//! readings can show that. So if the way is long, the robot once faces a wall, creeps up to it and
//! backs away again.

use crate::control::{Estimate, Setup, Target, capped, manoeuvre::Turn};
use khepera_calibration::{Reckoning, Robot, Zone, wrap_angle};
use khepera_protocol::WheelSpeeds;

const FORWARDS: WheelSpeeds = WheelSpeeds::new(6, 6);
const BACKWARDS: WheelSpeeds = WheelSpeeds::new(-6, -6);
/// The first try comes after this much wheel travel, and each further one after this much more. A corner
/// gives no measurement.
const FIRST_AFTER_MM: f32 = 1500.0;
const NEXT_AFTER_MM: f32 = 150.0;
const TRIES: u8 = 10;
const MEASUREMENTS: u8 = 2;
/// This near to the goal, it is no longer worth the time.
const NEAR_GOAL_MM: f32 = 150.0;
/// How far short of the bumper's limit it stops closing.
const MARGIN_MM: f32 = 3.0;
/// At a wall, the front sensors read within this of each other.
const SQUARE_MM: f32 = 8.0;
/// For each straight move.
const LONGEST_SECONDS: f32 = 0.8;

#[derive(Clone, Copy, Debug)]
enum Phase {
    /// Until the wheels have travelled this far.
    Waiting(f32),
    Facing(Turn),
    Closing,
    /// To the place and then the heading that the policy had.
    Returning,
    TurningBack(Turn),
}

#[derive(Clone, Debug)]
pub struct Gauge {
    phase: Phase,
    tries_left: u8,
    start: Reckoning,
    /// In this phase.
    seconds: f32,
}

impl Gauge {
    pub fn new(Setup { profile, guards, .. }: &Setup) -> Self {
        let wanted = profile.nominal && profile.resolves_contact() && guards.bumper;
        Self {
            phase: Phase::Waiting(FIRST_AFTER_MM * profile.geometry.scale()),
            tries_left: if wanted { TRIES } else { 0 },
            start: Reckoning::default(),
            seconds: 0.0,
        }
    }

    pub fn interrupt(&mut self) {
        if !matches!(self.phase, Phase::Waiting(_)) {
            self.phase = Phase::Waiting(0.0);
        }
    }

    /// `None` while it is for the policy to drive.
    #[inline]
    pub fn steer(
        &mut self,
        estimate: &Estimate,
        target: Option<Target>,
        elapsed: f32,
        robot: &Robot,
    ) -> Option<WheelSpeeds> {
        let odometry = &estimate.odometry;
        if let Phase::Waiting(until) = self.phase
            && (odometry.wheel_travel.0 < until || self.tries_left == 0 || estimate.stretches >= MEASUREMENTS)
        {
            return None;
        }
        let (gaps, thresholds, margin) = (estimate.gaps, &robot.profile.thresholds, MARGIN_MM * robot.scale);
        let ([_, near, far], front) = (thresholds.rcs_edges_mm, robot.zone(Zone::Front));
        let has_room =
            robot.ahead().iter().all(|i| estimate.unstretched_gap(i, robot) > thresholds.block_mm.0 + margin);
        // At a corner the front sensors disagree, and it may slip between them.
        let furthest =
            (gaps.nearest(front).0 + SQUARE_MM * robot.scale * estimate.stretch).min(far.0 * estimate.stretch);
        let faces_wall = gaps.of(front).all(|gap| gap.0 < furthest);
        let past_start = (odometry.pose.position - self.start.pose.position).dot(odometry.pose.facing()) / robot.scale;
        self.seconds += elapsed;
        // The bumper may block a move.
        let in_time = self.seconds < LONGEST_SECONDS;
        let next = match self.phase {
            Phase::Waiting(_) => {
                let heeded = if faces_wall { front } else { robot.ahead() | robot.abeam() };
                let nearest = gaps.nearest_sensor(heeded);
                // It needs room to close in, as backing off first could meet what no sensor covers.
                let leaves_room = |&i: &usize| (near.0..far.0).contains(&(estimate.unstretched_gap(i, robot) + margin));
                let sensor = nearest
                    .filter(leaves_room)
                    .filter(|_| target.is_none_or(|target| target.distance.0 > NEAR_GOAL_MM * robot.scale))?;
                self.start = *odometry;
                // The front sensors may be splayed, and it is their middle that must face the wall.
                let turn = if faces_wall { 0.0 } else { robot.sensors[sensor].axis.to_angle() };
                Phase::Facing(Turn::by(turn, odometry))
            }
            Phase::Facing(turn) | Phase::TurningBack(turn) if let Some(speeds) = turn.steer_exactly(odometry) => {
                return Some(speeds);
            }
            Phase::Facing(_) if faces_wall => Phase::Closing,
            Phase::Closing if in_time && has_room && faces_wall => return Some(FORWARDS),
            Phase::Closing => Phase::Returning,
            Phase::Returning if in_time && past_start > 1.5 => {
                return Some(capped(BACKWARDS, (past_start / 1.5) as i8));
            }
            Phase::Facing(_) | Phase::Returning => {
                Phase::TurningBack(Turn::by(wrap_angle(self.start.rotation - odometry.rotation), odometry))
            }
            Phase::TurningBack(_) => {
                self.tries_left -= 1;
                Phase::Waiting(odometry.wheel_travel.0 + NEXT_AFTER_MM * robot.scale)
            }
        };
        (self.phase, self.seconds) = (next, 0.0);
        Some(WheelSpeeds::ZERO)
    }
}
