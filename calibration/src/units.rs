use glam::Vec2;
use serde::{Deserialize, Serialize};
use std::{
    f32::consts::{PI, TAU},
    fmt,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Mm(pub f32);

impl Mm {
    #[inline]
    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
}

impl fmt::Display for Mm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} mm", (self.0 * 10.0).round() / 10.0)
    }
}

/// A position in mm and a counter-clockwise heading in radians.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    pub position: Vec2,
    pub heading: f32,
}

impl Pose {
    pub fn facing(self) -> Vec2 {
        Vec2::from_angle(self.heading)
    }

    /// Where a point is as seen from this pose: x ahead, y to the left.
    pub fn to_local(self, point: Vec2) -> Vec2 {
        Vec2::from_angle(-self.heading).rotate(point - self.position)
    }

    pub fn to_world(self, local: Vec2) -> Vec2 {
        self.position + self.facing().rotate(local)
    }
}

/// The same direction, between -π and π.
#[inline]
pub fn wrap_angle(radians: f32) -> f32 {
    if radians.abs() <= PI { radians } else { (radians + PI).rem_euclid(TAU) - PI }
}
