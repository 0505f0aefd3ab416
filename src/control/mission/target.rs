//! The goal as a policy sees it.

use crate::control::{Estimate, Evidence, LampFix};
use glam::Vec2;
use khepera_calibration::{Mm, Reckoning, Robot, wrap_angle};
use serde::Serialize;
use std::f32::consts::FRAC_PI_2;

/// As shares of the arrival radius: how far beside the lamp the robot aims, how near the lamp must
/// seem for an arrival, and how far it may then be at most.
const PASS_BESIDE: f32 = 0.5;
const SEEMS_WITHIN: f32 = 0.9;
const SURELY_WITHIN: f32 = 1.35;
/// Within this the robot circles a lamp on purpose, so any move counts as progress.
const CIRCLING_MM: f32 = 90.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Target {
    /// In the odometry frame.
    pub position: Vec2,
    pub bearing: f32,
    /// Shifted so that under `Geometry::arrived` means arrived, for a lamp as for a point.
    pub distance: Mm,
    /// How far the goal may be from `position`.
    pub doubt: Mm,
    /// The bearing to steer for.
    pub aim: f32,
}

impl Target {
    #[inline]
    pub fn at(position: Vec2, odometry: &Reckoning) -> Self {
        let offset = position - odometry.pose.position;
        let bearing = wrap_angle(libm::atan2f(offset.y, offset.x) - odometry.pose.heading);
        Self { position, bearing, distance: Mm(offset.length()), doubt: odometry.doubt, aim: bearing }
    }

    /// How much further from the goal the second place is. Both distances are to the newest estimate,
    /// so that its error cancels.
    #[inline]
    pub fn setback(&self, then: Vec2, now: Vec2, robot: &Robot) -> Mm {
        let (distance, circling) = (now.distance(self.position), CIRCLING_MM * robot.scale);
        Mm(if distance < circling { -circling } else { distance - then.distance(self.position) })
    }
}

/// Driving straight at a lamp shows nothing of its distance. So the robot aims to pass beside it,
/// and the swing of the bearing shows where it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Approach {
    /// 1 to keep the lamp on the left, and -1 on the right.
    side: Option<f32>,
}

impl Approach {
    #[inline]
    pub fn target(&mut self, lamp: &LampFix, estimate: &Estimate, robot: &Robot) -> Target {
        let (Mm(radius), Mm(mark)) = (robot.profile.light.arrival_radius_mm, robot.profile.geometry.arrived());
        let plain = Target::at(lamp.position, &estimate.odometry);
        let Mm(distance) = plain.distance;
        // Along the tangent to a circle round the lamp, or back out to that circle.
        let circle = PASS_BESIDE * radius;
        let aim_off = if distance > circle {
            libm::asinf(circle / distance)
        } else {
            FRAC_PI_2 + 0.5 * (1.0 - distance / circle)
        };
        let kept = self.side.filter(|side| plain.bearing * side > -aim_off / 2.0);
        let side = *self.side.insert(kept.unwrap_or(plain.bearing.signum()));

        let arrived = lamp.evidence == Evidence::Complete
            && distance < SEEMS_WITHIN * radius
            && lamp.furthest.0 < SURELY_WITHIN * radius;
        let shifted = distance - SEEMS_WITHIN * radius + mark;
        Target {
            distance: Mm(if arrived { shifted.max(0.0) } else { shifted.max(mark) }),
            doubt: Mm((lamp.furthest.0 - distance).max(distance - lamp.nearest.0)),
            aim: wrap_angle(plain.bearing - side * aim_off),
            ..plain
        }
    }
}
