//! What orders and reports carry.

use crate::PerSensor;
use serde::{Deserialize, Serialize};

/// The highest of ten bits. The estimator and the simulator count so, whatever the robot's converters have.
pub const MAX_READING: u16 = 1023;

/// Reflected infrared; higher is nearer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proximity(pub PerSensor<u16>);

/// Ambient light; lower is brighter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Light(pub PerSensor<u16>);

/// Infrared that the floor reflects. It is empty for a robot without such sensors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ground(pub PerSensor<u16>);

/// In units that a robot's profile sets, so that the same speeds suit each body. A Khepera II's are 8 mm/s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WheelSpeeds {
    pub left: i8,
    pub right: i8,
}

impl WheelSpeeds {
    pub const ZERO: Self = Self::new(0, 0);
    pub const MAX: i8 = 127;

    pub const fn new(left: i8, right: i8) -> Self {
        Self { left, right }
    }

    /// A turn on the spot, counter-clockwise for a positive speed.
    pub const fn spin(speed: i8) -> Self {
        Self::new(-speed, speed)
    }

    /// Twice the speed of the robot's centre.
    pub fn advance(self) -> i16 {
        i16::from(self.left) + i16::from(self.right)
    }
}

/// Encoder pulses. They wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub left: i32,
    pub right: i32,
}
