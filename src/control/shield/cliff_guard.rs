//! Keeps a robot with ground sensors clear of the edges that it has seen, and off unseen floor behind it.

use super::{Restraint, Verdict, bumper::REACTION, bumper::limit_advance};
use crate::control::Helm;
use crate::control::ground::{CliffLine, GroundMemory, locate_wheels};
use glam::Vec2;
use khepera_calibration::{Pose, Profile, Robot};
use khepera_protocol::WheelSpeeds;

const BACK_OFF: WheelSpeeds = WheelSpeeds::new(-3, -3);
/// Between a wheel and an edge, beyond its stopping distance, for a robot of a Khepera II's size.
const WHEEL_MARGIN_MM: f32 = 2.0;
/// Backing along an edge at a shallower angle than this cosine's gains too little.
const MIN_BACK_OFF_COSINE: f32 = 0.15;

/// The robot can stop for an edge that it meets at this angle or a steeper one, whatever the tick.
const MIN_APPROACH_DEGREES: u8 = 45;

/// On a slow link, the robot must stop between where it sees an edge and where a wheel reaches it. Head-on, there is
/// room for `reach`, which allows for a lost reply.
pub fn get_speed_limit(profile: &Profile, tick_seconds: f32, reach: f32) -> i8 {
    let Some(ground) = profile.ground else { return i8::MAX };
    let get_warning_travel = |degrees: u8| {
        let normal = Vec2::from_angle(f32::from(90 - degrees).to_radians());
        let sensor_offset = ground.sensors.iter().map(|sensor| sensor.dot(normal)).fold(0.0, f32::max);
        (sensor_offset - normal.y * profile.odometry.wheelbase_mm.0 / 2.0) / normal.x
    };
    let oblique_travel = (MIN_APPROACH_DEGREES..=90).map(get_warning_travel).fold(f32::MAX, f32::min);
    let oblique_limit = oblique_travel / (profile.odometry.unit_speed() * (tick_seconds + 2.0 * REACTION));
    oblique_limit.min(get_warning_travel(90) / reach) as i8
}

pub struct CliffGuard<'a> {
    pub memory: &'a GroundMemory,
    pub robot: &'a Robot,
    pub pose: Pose,
    /// The mm that one speed unit covers before a stop can take effect.
    pub reach: f32,
}

impl CliffGuard<'_> {
    /// How far the robot may drive before its rim is at the bumper's distance from an edge.
    fn get_forward_distance(&self) -> f32 {
        let facing = self.pose.facing();
        let margin = self.robot.profile.geometry.radius() + self.robot.profile.thresholds.block_mm.0;
        let approached = self.memory.cliffs.list_lines().filter(|line| line.normal.dot(facing) > 0.0);
        let distances =
            approached.map(|line| (line.get_safe_distance(self.pose.position) - margin) / line.normal.dot(facing));
        distances.fold(f32::MAX, f32::min)
    }

    fn list_lines_within(&self, mm: f32) -> impl Iterator<Item = CliffLine> {
        self.memory.cliffs.list_lines().filter(move |line| line.get_distance(self.pose.position) < mm)
    }

    /// Close to an edge, even a turn on the spot can swing a wheel over it.
    fn endangers_wheel(&self, speeds: WheelSpeeds) -> bool {
        let margin = WHEEL_MARGIN_MM * self.robot.scale;
        let facing = self.pose.facing();
        let wheels = locate_wheels(self.pose, self.robot).into_iter().zip([speeds.left, speeds.right]);
        self.list_lines_within(self.robot.profile.odometry.wheelbase_mm.0 / 2.0 + margin).any(|line| {
            wheels.clone().any(|(wheel, speed)| {
                let stopping_travel = facing * f32::from(speed) * self.reach;
                line.normal.dot(stopping_travel) > 0.0 && line.get_distance(wheel + stopping_travel) < margin
            })
        })
    }

    fn limit_translation(&self, speeds: WheelSpeeds) -> Option<Verdict> {
        let (distance, blocked) = match speeds.advance().signum() {
            1 => (self.get_forward_distance(), Restraint::NearEdge),
            -1 => (self.memory.track.get_reverse_distance(self.pose), Restraint::UnseenFloor),
            _ => return None,
        };
        limit_advance(speeds, distance / self.reach, blocked)
    }

    /// A controller that turns this close to an edge would only swing a sensor over it, and be held again.
    fn must_back_off(&self, requested: WheelSpeeds, helm: Helm) -> bool {
        let is_ahead = |line: CliffLine| line.normal.dot(self.pose.facing()) > MIN_BACK_OFF_COSINE;
        helm == Helm::Controller
            && requested != WheelSpeeds::ZERO
            && self.list_lines_within(self.robot.profile.geometry.radius()).any(is_ahead)
            && self.limit_translation(BACK_OFF).is_none()
    }

    /// `None` if the speeds may pass as they are.
    pub fn restrain(&self, requested: WheelSpeeds, helm: Helm) -> Option<Verdict> {
        if self.must_back_off(requested, helm) {
            return Some(Verdict { speeds: BACK_OFF, restraint: Restraint::NearEdge });
        }
        let limited = self.limit_translation(requested);
        let speeds = limited.map_or(requested, |verdict| verdict.speeds);
        if self.endangers_wheel(speeds) && !self.memory.track.is_retracing(speeds) {
            return Some(Verdict { speeds: WheelSpeeds::ZERO, restraint: Restraint::NearEdge });
        }
        limited
    }
}
