//! A proximity sensor's floor: what it reads with nothing in sight. On one real robot the floors
//! range from 20 to 180, and they drift with the room's light.

use super::Motion;
use glam::Vec2;
use khepera_calibration::Reckoning;
use std::f32::consts::{FRAC_PI_2, TAU};

/// The wheel travel after which a sensor has probably had a clear view.
const TRAVEL_TO_TRUST_MM: f32 = 40.0;
/// Readings must stay low this long to lower the floor, so that a dip leaves no trace.
const LOW_SECONDS: f32 = 0.45;
/// Above this, a floor would leave too little range to stop in.
const HIGHEST_FLOOR: f32 = 400.0;
/// No obstacle reads the same through this turn within this path, or over this longer distance.
const TELLING_TURN: (f32, f32) = (FRAC_PI_2, 40.0);
const TELLING_MM: f32 = 200.0;

pub fn are_learned(odometry: &Reckoning) -> bool {
    odometry.wheel_travel.0 >= TRAVEL_TO_TRUST_MM
}

/// Readings that have stayed level, and how the robot has moved meanwhile.
#[derive(Clone, Copy, Debug, Default)]
struct Plateau {
    level: f32,
    readings: f32,
    rotations: [f32; 2],
    from_path: f32,
    from: Vec2,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Floor {
    stated: f32,
    tolerance: f32,
    /// The lowest level that the readings have kept since the last plateau.
    low: f32,
    /// The peak and the length of the present run of readings below `low`.
    run: (f32, f32),
    /// The level of the last plateau, which may lie beyond the profile's tolerance.
    proven: f32,
    plateau: Plateau,
}

impl Floor {
    pub fn new(stated: f32, tolerance: f32) -> Self {
        Self { stated, tolerance, low: f32::INFINITY, ..Self::default() }
    }

    #[inline]
    pub fn level(&self, odometry: &Reckoning) -> f32 {
        // A robot that starts beside a wall must not take the wall for its floor.
        let trust = (odometry.wheel_travel.0 / TRAVEL_TO_TRUST_MM).min(1.0);
        self.low.min((self.stated + trust * self.tolerance).max(self.proven))
    }

    /// Whether this sensor reads well above zero when it sees nothing.
    #[inline]
    pub fn is_above(&self, counts: f32) -> bool {
        self.stated > counts
    }

    /// `band` is how far noise can take a reading from its level.
    #[inline]
    pub fn learn(&mut self, reading: f32, band: f32, motion: &Motion) {
        self.run = if reading < self.low { (self.run.0.max(reading), self.run.1 + motion.seconds) } else { (0.0, 0.0) };
        if self.run.1 >= LOW_SECONDS {
            self.low = std::mem::take(&mut self.run).0;
        }
        let (plateau, rotation, path) = (&mut self.plateau, motion.odometry.rotation, motion.odometry.path.0);
        let here = motion.odometry.pose.position;
        if (reading - plateau.level).abs() > band {
            *plateau = Plateau { level: reading, readings: 0.0, rotations: [rotation; 2], from_path: path, from: here };
        }
        plateau.readings += 1.0;
        plateau.level += (reading - plateau.level) / plateau.readings;
        plateau.rotations = [plateau.rotations[0].min(rotation), plateau.rotations[1].max(rotation)];
        if self.plateau.level <= HIGHEST_FLOOR
            && (self.has_turned(TELLING_TURN.0, path) || here.distance(self.plateau.from) > TELLING_MM)
        {
            (self.low, self.proven) = (self.plateau.level, self.plateau.level);
            self.plateau.readings = 4.0;
            self.forget_motion(motion.odometry);
        }
    }

    pub fn forget_motion(&mut self, odometry: &Reckoning) {
        (self.plateau.rotations, self.plateau.from_path) = ([odometry.rotation; 2], odometry.path.0);
        self.plateau.from = odometry.pose.position;
    }

    #[inline]
    fn has_turned(&self, radians: f32, path: f32) -> bool {
        let Plateau { rotations: [least, most], from_path, .. } = self.plateau;
        (most - least) / radians >= ((path - from_path) / TELLING_TURN.1).max(1.0)
    }

    /// Whether it reads something near that turning does not shake off. In a tight corner that can
    /// be true for a while, but then it is not `alone`: its neighbours see something too.
    #[inline]
    pub fn is_stuck(&self, alone: impl FnOnce() -> bool, odometry: &Reckoning) -> bool {
        let has_turned = |radians| self.has_turned(radians, odometry.path.0);
        self.plateau.level > HIGHEST_FLOOR && has_turned(1.2 * TELLING_TURN.0) && (alone() || has_turned(1.1 * TAU))
    }

    /// Whether it reads something near that driving off does not shake off.
    #[inline]
    pub fn is_followed(&self, odometry: &Reckoning) -> bool {
        self.plateau.level > HIGHEST_FLOOR && odometry.pose.position.distance(self.plateau.from) > TELLING_MM
    }

    #[inline]
    pub fn is_high(&self) -> bool {
        self.plateau.level > HIGHEST_FLOOR && self.plateau.readings > 1.0
    }
}
