//! Slows motion towards an obstacle and blocks it before contact. Turning stays free.

use super::{Restraint, Verdict};
use crate::control::Estimate;
use khepera_calibration::{Robot, Zone};
use khepera_protocol::{PerSensor, WheelSpeeds};

/// The motors' lag and the age of a reading, in seconds.
pub(super) const REACTION: f32 = 0.05;
/// A corner between a diagonal sensor and a front one is about this much nearer than the diagonal reads.
const CORNER_MM: f32 = 5.0;
/// When both see one of its faces, it juts out this far between them.
const JUTS_MM: f32 = 13.0;
/// A side's gap is closing once it is this share, and this many mm, below the widest that it was.
const CLOSING: (f32, f32) = (0.1, 0.5);
/// After swinging its rear this many radians away from a side's obstacle, reversing may open the gap.
const TURNED_AWAY: f32 = 0.25;

#[derive(Clone, Copy, Debug)]
enum Way {
    Forwards,
    Backwards,
}

/// The widest that a side's gap has been while the robot moved one way, and the rotation then.
#[derive(Clone, Copy, Debug, Default)]
struct Widest {
    gap: f32,
    rotation: f32,
}

#[derive(Clone, Debug)]
pub struct Bumper {
    block: f32,
    /// The sensors ahead miss a wall met at a shallow angle, so the side sensors block too.
    graze: f32,
    heeds_corners: bool,
    /// The mm that one speed unit covers before a stop can take effect.
    pub reach: f32,
    widest: PerSensor<[Widest; 2]>,
}

impl Bumper {
    pub fn new(robot: &Robot, tick_seconds: f32) -> Self {
        let (profile, block) = (&robot.profile, robot.profile.thresholds.block_mm.0);
        // With sensors that saturate further out, a graze or a corner would shut every doorway.
        let graze = if profile.resolves_contact() { profile.graze().0 } else { 0.0 };
        Self {
            block,
            graze,
            heeds_corners: profile.resolves_contact(),
            // A command holds for two ticks when a reply is lost.
            reach: profile.odometry.unit_speed() * (2.0 * tick_seconds + REACTION),
            widest: robot.sensors.map(|_| Default::default()),
        }
    }

    /// A side sensor cannot tell at what angle a wall lies, but its history tells which way closes on it.
    #[inline]
    pub fn watch(&mut self, estimate: &Estimate, robot: &Robot) {
        let (rotation, speeds) = (estimate.odometry.rotation, estimate.speeds);
        let rolls = f32::from(speeds.left.signum() + speeds.right.signum());
        for i in robot.abeam().iter() {
            let (gap, side) = (estimate.least_gap(i, robot), robot.sensors[i].axis.y.signum());
            for (widest, sign) in self.widest[i].iter_mut().zip([1.0, -1.0]) {
                let turned_away = sign < 0.0 && (rotation - widest.rotation) * side > TURNED_AWAY;
                if gap > widest.gap || turned_away || rolls * sign == -2.0 {
                    *widest = Widest { gap, rotation };
                }
            }
        }
    }

    /// The gap to a corner that may lie between this diagonal sensor's view and the front's.
    #[inline]
    fn corner_gap(&self, diagonal: usize, estimate: &Estimate, robot: &Robot) -> f32 {
        let (gaps, sure) = (&estimate.gaps.0, estimate.least_gap(diagonal, robot));
        if !self.heeds_corners {
            return sure;
        }
        let in_sight = |i: usize| gaps[i].0 < 0.9 * robot.profile.proximity.sensor(i).range().0;
        let is_front = |i: &usize| robot.zone(Zone::Front).contains(*i) && in_sight(*i) && in_sight(diagonal);
        // A flat wall reads the same as two faces of a corner, so these only slow the robot.
        let between = |front: usize| {
            (gaps[front].0.midpoint(gaps[diagonal].0) - JUTS_MM * robot.scale).max(self.block + 2.0 * self.reach)
        };
        let jutting = robot.sensors[diagonal].neighbours.into_iter().filter(is_front).map(between);
        jutting.fold(sure.min(gaps[diagonal].0 - CORNER_MM * robot.scale), f32::min)
    }

    /// How far the robot may move.
    #[inline]
    fn room(&self, way: Way, estimate: &Estimate, robot: &Robot) -> f32 {
        let gap = |i| estimate.least_gap(i, robot);
        let closes = |&i: &usize| gap(i) < self.widest[i][way as usize].gap * (1.0 - CLOSING.0) - CLOSING.1;
        let closing = robot.abeam().iter().filter(closes);
        let least = |a: f32, b: f32| if b < a { b } else { a };
        // No sensor faces the rear corners, so a wall there touches while its neighbours read a gap.
        let margin = |i: usize| robot.sensors[i].blind_margin;
        match way {
            Way::Forwards if closing.clone().any(|i| gap(i) < self.graze) => 0.0,
            Way::Forwards => {
                let front = robot.zone(Zone::Front).iter().map(gap);
                let diagonals = (robot.zone(Zone::FrontLeft) | robot.zone(Zone::FrontRight)).iter();
                front.chain(diagonals.map(|i| self.corner_gap(i, estimate, robot))).fold(f32::MAX, least) - self.block
            }
            Way::Backwards => {
                let behind = robot.zone(Zone::Rear).iter().map(|i| gap(i) - margin(i) / 3.0);
                let seen = closing.filter(|&i| estimate.gaps.0[i] < robot.profile.proximity.sensor(i).range());
                behind.chain(seen.map(|i| gap(i) - margin(i))).fold(f32::MAX, least) - self.block
            }
        }
    }

    /// `None` if the speeds may pass as they are.
    #[inline]
    pub fn restrain(&self, wanted: WheelSpeeds, estimate: &Estimate, robot: &Robot) -> Option<Verdict> {
        let room = match wanted.advance().signum() {
            1 => self.room(Way::Forwards, estimate, robot),
            -1 => self.room(Way::Backwards, estimate, robot),
            _ => return None,
        };
        limit_advance(wanted, room / self.reach, Restraint::Blocked)
    }
}

/// Slows the advance to `max_speed` and keeps the turn. At zero or less, the result is `blocked`.
#[inline]
pub(super) fn limit_advance(requested: WheelSpeeds, max_speed: f32, blocked: Restraint) -> Option<Verdict> {
    let (allowed, restraint) = match max_speed {
        ..=0.0 => (0, blocked),
        _ => ((max_speed as i16).clamp(1, WheelSpeeds::MAX.into()), Restraint::Slowed),
    };
    let advance = requested.advance();
    let forward = allowed * advance.signum();
    let turn = (i16::from(requested.right) - i16::from(requested.left)) / 2;
    let speeds = WheelSpeeds::new((forward - turn) as i8, (forward + turn) as i8);
    (advance.abs() > 2 * allowed).then_some(Verdict { speeds, restraint })
}
