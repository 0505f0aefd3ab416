//! Where the light comes from, by the ambient readings.

use crate::{Curve, Mm, Sensor, SensorSet};
use glam::{Mat2, Vec2};
use khepera_protocol::{Light, PerSensor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LightTransform {
    pub arrival_radius_mm: Mm,
    /// The robot reads higher in brighter light. The other keys then count down from its highest reading.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rises: bool,
    /// What each sensor reads facing away from the lamp.
    pub room: PerSensor<f32>,
    /// Each sensor's response to the lamp, over the average sensor's.
    pub gains: PerSensor<f32>,
    /// The average sensor facing the lamp, by the distance from the robot's centre.
    pub curve: Curve,
}

/// One direction's light, on top of light that reaches every sensor alike. Both are in counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    /// Points at the light in the robot's frame. Its length is the brightness.
    pub beam: Vec2,
    pub common: f32,
}

impl Sighting {
    /// Fits `common + brightness × max(0, cos)` to the sensors, so that the bearing is finer than
    /// their spacing and a change in the room's light cancels.
    #[inline]
    pub fn fit(sensors: &[Sensor], signals: &[f32], left_out: SensorSet) -> Self {
        let all = sensors.iter().zip(signals).enumerate();
        let used = all.filter(|(i, _)| !left_out.contains(*i)).map(|(_, (sensor, &signal))| (sensor.axis, signal));
        let dimmest = used.clone().fold(f32::MAX, |low, (_, signal)| if signal < low { signal } else { low });
        let mut fit =
            Self { beam: used.clone().map(|(axis, signal)| axis * (signal - dimmest)).sum(), common: dimmest };
        // The first guess leans to where most sensors are, so it may light the wrong ones.
        for _ in 0..2 {
            let (mut normal, mut moment, mut lit_axes) = (Mat2::ZERO, Vec2::ZERO, Vec2::ZERO);
            let (mut shade, mut shaded) = (0.0, 0.0);
            for (axis, signal) in used.clone() {
                if axis.dot(fit.beam) > 0.0 {
                    normal += Mat2::from_cols(axis * axis.x, axis * axis.y);
                    moment += axis * signal;
                    lit_axes += axis;
                } else {
                    shade += signal;
                    shaded += 1.0;
                }
            }
            fit.common = if shaded > 0.0 { shade / shaded } else { dimmest };
            // The ridge covers a lamp dead astern, which may light two parallel sensors only.
            fit.beam = (normal + Mat2::IDENTITY * 1e-3).inverse() * (moment - lit_axes * fit.common);
        }
        fit
    }

    /// What a sensor with this axis would make of it.
    #[inline]
    pub fn signal(&self, axis: Vec2) -> f32 {
        self.common + axis.dot(self.beam).max(0.0)
    }
}

impl LightTransform {
    #[inline]
    pub fn mean_room(&self) -> f32 {
        self.room.iter().sum::<f32>() / self.room.len() as f32
    }

    /// The counts of light that each sensor gets beyond the room's.
    #[inline]
    pub fn signals(&self, Light(readings): &Light) -> PerSensor<f32> {
        PerSensor::from_fn(self.room.len(), |i| (self.room[i] - f32::from(readings[i])) / self.gains[i])
    }
}
