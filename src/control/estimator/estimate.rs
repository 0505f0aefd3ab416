//! What the estimator gives.

use glam::Vec2;
use khepera_calibration::{Gaps, Mm, Reckoning, Robot, SensorName, SensorSet};
use khepera_protocol::WheelSpeeds;
use serde::Serialize;

/// The next obstacle may be darker than the last, so at most this much stretch is relied on.
const SURE_STRETCH: f32 = 1.25;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub freshness: Freshness,
    pub trouble: Option<Trouble>,
    pub faulty: Faulty,
    /// A sensor has shown no floor, though perhaps only by losing a digit.
    pub may_be_at_edge: bool,
    pub gaps: Gaps,
    /// How much further obstacles have proved to be than the profile says: above 1 for brighter
    /// surfaces than it was made for. The gaps allow for it.
    pub stretch: f32,
    /// How often that has been measured.
    pub stretches: u8,
    /// Until then, the gaps err on the near side.
    pub floors_learned: bool,
    pub odometry: Reckoning,
    /// As measured, or else as last sent.
    pub speeds: WheelSpeeds,
    pub lamp: Option<LampFix>,
}

impl Estimate {
    pub(super) fn enlarged(self, scale: f32) -> Self {
        let longer = |Mm(mm)| Mm(mm * scale);
        let lamp = self.lamp.map(|lamp| LampFix {
            position: lamp.position * scale,
            nearest: longer(lamp.nearest),
            furthest: longer(lamp.furthest),
            ..lamp
        });
        Self { gaps: Gaps(self.gaps.0.map(longer)), odometry: self.odometry.scaled(scale), lamp, ..self }
    }

    /// The gap in mm that a sensor can be sure of.
    #[inline]
    pub fn least_gap(&self, sensor: usize, robot: &Robot) -> f32 {
        self.gap_stretched_by_at_most(SURE_STRETCH, sensor, robot)
    }

    /// Without the benefit of any stretch.
    pub fn unstretched_gap(&self, sensor: usize, robot: &Robot) -> f32 {
        self.gap_stretched_by_at_most(1.0, sensor, robot)
    }

    #[inline]
    fn gap_stretched_by_at_most(&self, stretch: f32, sensor: usize, robot: &Robot) -> f32 {
        let (Mm(gap), inset) = (self.gaps.0[sensor], robot.sensors[sensor].inset);
        (gap + inset) / (self.stretch / stretch).max(1.0) - inset
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Freshness {
    #[default]
    Fresh,
    /// This tick has no proximity reading, and the last one had.
    OneMissed,
    Stale,
}

/// Readings that cannot all be true, so that driving on is not safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// The proximity readings are frozen, or all zero.
    Blind,
    /// A proximity sensor reads the same whichever way it faces.
    Stuck(SensorName),
    Stalled,
    /// The wheels roll, and what is in front comes no nearer.
    Slipping,
    Miswired(Miswiring),
    /// A sensor that faces the floor sees none.
    Edge,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miswiring {
    LeftReversed,
    RightReversed,
    BothReversed,
    Swapped,
    /// Swapped or both reversed, with the counters wired to match. The light shows only that the
    /// robot turns the wrong way.
    Mirrored,
}

impl Miswiring {
    pub const ALL: [Self; 5] =
        [Self::LeftReversed, Self::RightReversed, Self::BothReversed, Self::Swapped, Self::Mirrored];

    /// What the wheels would do in place of this, left then right.
    #[inline]
    pub(super) fn garble(self, wheels: Vec2) -> Vec2 {
        match self {
            Self::LeftReversed => Vec2::new(-wheels.x, wheels.y),
            Self::RightReversed => Vec2::new(wheels.x, -wheels.y),
            Self::BothReversed => -wheels,
            Self::Swapped | Self::Mirrored => Vec2::new(wheels.y, wheels.x),
        }
    }
}

/// The sensors whose readings are not used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Faulty {
    pub proximity: SensorSet,
    pub light: SensorSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct LampFix {
    /// The likeliest place, in the odometry frame.
    pub position: Vec2,
    /// The distances from the robot that the evidence allows.
    pub nearest: Mm,
    pub furthest: Mm,
    /// Its brightness over that of the profile's lamp at the same distance.
    pub power: f32,
    /// False while the light has seemed the same from place to place, as daylight does.
    pub local: bool,
    pub evidence: Evidence,
}

/// That a lamp is close by. A hand that turns the robot or carries the lamp swings the bearing just
/// as a lamp that is passed does, but it does not pause when the robot does. So the bearing must
/// swing, stand still while the robot does, and swing on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    #[default]
    Lacking,
    /// The light has swung against the wheels. A turn on the spot will show whether they are miswired.
    AwaitsTurn,
    AwaitsRest,
    AwaitsSwing,
    Complete,
}
