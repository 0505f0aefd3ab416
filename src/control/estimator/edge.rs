//! Noticing a table's edge by the sensors that face the floor.

use khepera_calibration::GroundSensors;
use khepera_protocol::Ground;

/// A lost digit looks like an edge, so one reading stops the wheels and only this many hold the robot.
const CONFIRMING: u8 = 6;

#[derive(Clone, Debug)]
pub struct EdgeWatch {
    least: u16,
    /// In a row, that showed no floor.
    readings: u8,
}

impl EdgeWatch {
    pub fn new(sensors: Option<GroundSensors>) -> Self {
        Self { least: sensors.map_or(0, |sensors| sensors.least), readings: 0 }
    }

    #[inline]
    pub fn update(&mut self, Ground(readings): &Ground) {
        if let Some(&lowest) = readings.iter().min() {
            self.readings = if lowest < self.least { self.readings.saturating_add(1) } else { 0 };
        }
    }

    pub fn may_be_at_edge(&self) -> bool {
        self.readings > 0
    }

    pub fn is_at_edge(&self) -> bool {
        self.readings >= CONFIRMING
    }
}
