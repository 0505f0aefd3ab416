//! What the ground sensors have shown: where the floor ends, and where it surely does not.
//!
//! It is a pure function of the ground readings and the estimates, which are both logged.

mod cliff;
mod track;

pub use cliff::{CliffLine, Cliffs};
pub use track::Track;

use super::{Estimate, Trouble};
use cliff::Cliff;
use glam::Vec2;
use khepera_calibration::{Gaps, GroundSensors, Mm, Pose, Robot};
use khepera_protocol::Ground;

/// Floor that returns after the wheels have stood for this many readings was brought by a hand.
const MIN_STILL_READING_COUNT: u8 = 3;
/// A sensor that faces a cliff at a shallower angle than this cosine's does not see it.
const MIN_INCIDENCE_COSINE: f32 = 0.2;

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a tick must not allocate")]
enum Sighting {
    /// The pose of the last reading.
    Floor(Pose),
    /// A sensor has shown no floor, perhaps only by losing a digit.
    Suspected(Cliff),
    Confirmed,
}

#[derive(Clone, Debug)]
pub struct GroundMemory {
    sensors: GroundSensors,
    /// None until the first reading, as an e-puck may have no ground module.
    sighting: Option<Sighting>,
    pub cliffs: Cliffs,
    pub track: Track,
    wheel_travel: Mm,
    uncounted_travel: Mm,
    still_reading_count: u8,
}

impl GroundMemory {
    /// None for a robot without ground sensors, or a profile that switches them off.
    pub fn new(robot: &Robot) -> Option<Self> {
        Some(Self {
            sensors: robot.profile.ground.filter(|sensors| sensors.least > 0)?,
            sighting: None,
            cliffs: Cliffs::new(robot),
            track: Track::new(robot.scale),
            wheel_travel: Mm(0.0),
            uncounted_travel: Mm(0.0),
            still_reading_count: 0,
        })
    }

    pub fn has_readings(&self) -> bool {
        self.sighting.is_some()
    }

    pub fn update(&mut self, Ground(readings): &Ground, estimate: &Estimate, robot: &Robot) {
        let odometry = &estimate.odometry;
        if std::mem::replace(&mut self.uncounted_travel, odometry.uncounted) != odometry.uncounted {
            self.track.clear();
        }
        self.track.update(odometry.pose);
        if readings.len() != self.sensors.sensors.len() {
            return;
        }
        let is_still = std::mem::replace(&mut self.wheel_travel, odometry.wheel_travel) == odometry.wheel_travel;
        self.still_reading_count = if is_still { self.still_reading_count.saturating_add(1) } else { 0 };

        let GroundSensors { sensors, least } = self.sensors;
        let list_points = |has_floor: bool| {
            let matching =
                sensors.iter().zip(readings.iter()).filter(move |(_, count)| (**count >= least) == has_floor);
            matching.map(|(&sensor, _)| odometry.pose.to_world(sensor))
        };
        self.cliffs.update(odometry.doubt, list_points(true));
        let sees_all_floor = list_points(false).next().is_none();
        self.sighting = Some(match self.sighting.take() {
            Some(Sighting::Confirmed) if sees_all_floor && self.still_reading_count >= MIN_STILL_READING_COUNT => {
                self.cliffs.clear();
                self.track.clear();
                Sighting::Floor(odometry.pose)
            }
            _ if sees_all_floor => Sighting::Floor(odometry.pose),
            // Later readings lag behind a robot that backs away, and would misplace the cliff.
            Some(Sighting::Confirmed) => Sighting::Confirmed,
            sighting => {
                let mut cliff = match sighting {
                    Some(Sighting::Suspected(cliff)) => cliff,
                    _ => Cliff::new(odometry.doubt),
                };
                if let Some(Sighting::Floor(pose)) = sighting {
                    self.cliffs.add_floor(&mut cliff, sensors.iter().map(|&sensor| pose.to_world(sensor)));
                }
                self.cliffs.add_floor(&mut cliff, list_points(true).chain(locate_wheels(odometry.pose, robot)));
                self.cliffs.add_void(&mut cliff, list_points(false));
                if estimate.trouble == Some(Trouble::Edge) {
                    self.cliffs.add_floor(&mut cliff, self.track.list_points());
                    self.cliffs.insert(cliff);
                    Sighting::Confirmed
                } else {
                    Sighting::Suspected(cliff)
                }
            }
        });
    }

    /// The estimate with each remembered cliff as a wall, so that every controller steers clear of it.
    pub fn add_virtual_walls(&self, estimate: &Estimate, robot: &Robot) -> Option<Estimate> {
        if self.cliffs.is_empty() {
            return None;
        }
        let pose = estimate.odometry.pose;
        let Gaps(mut gaps) = estimate.gaps;
        for (gap, sensor) in gaps.iter_mut().zip(&*robot.sensors) {
            let position = pose.to_world(sensor.position);
            let axis = pose.facing().rotate(sensor.axis);
            for line in self.cliffs.list_lines().filter(|line| line.normal.dot(axis) > MIN_INCIDENCE_COSINE) {
                let range = line.get_safe_distance(position) / line.normal.dot(axis);
                *gap = gap.min(Mm((range - sensor.inset).max(0.0)));
            }
        }
        Some(Estimate { gaps: Gaps(gaps), ..*estimate })
    }
}

/// Left, then right.
pub fn locate_wheels(pose: Pose, robot: &Robot) -> [Vec2; 2] {
    let half_wheelbase = robot.profile.odometry.wheelbase_mm.0 / 2.0;
    [half_wheelbase, -half_wheelbase].map(|y| pose.to_world(Vec2::new(0.0, y)))
}
