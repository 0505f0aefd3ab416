//! Proximity readings to gaps.

use crate::{Curve, Mm, SensorSet};
use khepera_protocol::PerSensor;
use serde::{Deserialize, Serialize};

/// Each sensor's gap from the rim. A sensor that sees nothing gives the end of its range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gaps(pub PerSensor<Mm>);

impl Gaps {
    #[inline]
    pub fn of(&self, sensors: SensorSet) -> impl Iterator<Item = Mm> {
        sensors.iter().filter_map(|sensor| self.0.get(sensor).copied())
    }

    #[inline]
    pub fn nearest(&self, sensors: SensorSet) -> Mm {
        self.of(sensors).fold(Mm(f32::MAX), Mm::min)
    }

    /// The first of them, if several are as near.
    #[inline]
    pub fn nearest_sensor(&self, sensors: SensorSet) -> Option<usize> {
        sensors.iter().min_by(|&a, &b| self.0[a].0.total_cmp(&self.0[b].0))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SensorTransform {
    /// The reading with nothing in sight.
    pub floor: f32,
    /// Runs from saturation to where the signal sinks into the noise: the useful range.
    pub curve: Curve,
}

impl SensorTransform {
    #[inline]
    pub fn gap(&self, reading: u16) -> Mm {
        self.gap_above(self.floor, reading.into())
    }

    /// For a sensor whose floor is not the stated one.
    #[inline]
    pub fn gap_above(&self, floor: f32, reading: f32) -> Mm {
        if reading >= self.curve.nearest().1 { Mm(0.0) } else { self.curve.distance(reading - floor + self.floor) }
    }

    #[inline]
    pub fn range(&self) -> Mm {
        self.curve.furthest().0
    }

    /// As [`Curve::scaled`].
    pub fn scaled(&self, distances: f32, readings: f32) -> Self {
        Self { floor: self.floor * readings, curve: self.curve.scaled(distances, readings) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProximityTransform {
    /// How far a sensor's real floor may lie from the stated one, in counts.
    pub floor_tolerance: f32,
    /// One for all sensors, or one each.
    pub sensors: Vec<SensorTransform>,
}

impl ProximityTransform {
    #[inline]
    pub fn sensor(&self, index: usize) -> &SensorTransform {
        &self.sensors[index.min(self.sensors.len() - 1)]
    }
}
