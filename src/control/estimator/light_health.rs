//! Finding light sensors that are stuck: frozen while the robot moves, at a value that the others deny.

use super::{Motion, suspicion::Frozen};
use khepera_calibration::{Robot, SensorSet, Sighting};
use khepera_protocol::{Light, PerSensor};

/// How long a reading must be frozen, and through how many mm of the wheels' travel.
const FROZEN: (f32, f32) = (0.5, 15.0);
/// A sound sensor is within this share of the brightness, and these counts, of what the others predict.
const AGREEMENT: (f32, f32) = (0.5, 40.0);
/// A sensor in full glare reads about this and no lower, so it may be frozen and sound.
pub const GLARE: std::ops::RangeInclusive<u16> = 30..=75;

#[derive(Clone, Debug)]
pub struct LightHealth {
    readings: PerSensor<Frozen<u16>>,
    frame: Frozen<Light>,
    pub faulty: SensorSet,
}

impl LightHealth {
    pub fn new(robot: &Robot) -> Self {
        Self {
            readings: robot.sensors.map(|_| Frozen::default()),
            frame: Frozen::default(),
            faulty: SensorSet::default(),
        }
    }

    /// Says whether the readings are alive at all.
    #[inline]
    pub fn update(&mut self, light: &Light, signals: &[f32], motion: &Motion, robot: &Robot) -> bool {
        let mut worst = (1.0, None);
        for (i, (frozen, reading)) in self.readings.iter_mut().zip(light.0.iter()).enumerate() {
            if !frozen.note(reading, motion) {
                self.faulty.set(i, false);
            } else if frozen.has_lasted(FROZEN.0, FROZEN.1, motion)
                && !self.faulty.contains(i)
                && !GLARE.contains(reading)
            {
                let others = Sighting::fit(&robot.sensors, signals, self.faulty | SensorSet(1 << i));
                let miss = (signals[i] - others.signal(robot.sensors[i].axis)).abs();
                let excess = miss / (AGREEMENT.0 * others.beam.length() + AGREEMENT.1);
                worst = if excess > worst.0 { (excess, Some(i)) } else { worst };
            }
        }
        if let Some(i) = worst.1 {
            self.faulty.set(i, true);
        }
        let frozen = self.frame.note(light, motion) && self.frame.has_lasted(2.0 * FROZEN.0, 2.0 * FROZEN.1, motion);
        !frozen && self.faulty.iter().count() <= robot.sensors.len() / 4
    }
}
