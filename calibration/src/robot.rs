//! A robot as data: what follows from where its sensors are mounted.

use crate::{Gaps, Mm, Profile, wrap_angle};
use glam::Vec2;
use khepera_protocol::{MOST_SENSORS, PerSensor};
use serde::{Deserialize, Serialize, Serializer};
use std::{f32::consts::TAU, fmt, ops::BitOr, sync::Arc};

/// Some of a robot's sensors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SensorSet(pub u16);

impl SensorSet {
    #[inline]
    pub fn contains(self, sensor: usize) -> bool {
        self.0 >> sensor & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, sensor: usize, member: bool) {
        self.0 = self.0 & !(1 << sensor) | u16::from(member) << sensor;
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let sensor = rest.trailing_zeros() as usize;
            rest &= rest.wrapping_sub(1);
            (sensor < MOST_SENSORS).then_some(sensor)
        })
    }
}

impl BitOr for SensorSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Serialize for SensorSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// Which way a sensor faces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Zone {
    #[default]
    Front,
    FrontLeft,
    Left,
    Rear,
    Right,
    FrontRight,
}

impl Zone {
    pub const ALL: [Self; 6] = [Self::Front, Self::FrontLeft, Self::Left, Self::Rear, Self::Right, Self::FrontRight];

    fn facing(heading: f32) -> Self {
        let degrees = wrap_angle(heading).to_degrees();
        match (degrees.abs(), degrees > 0.0) {
            (..30.0, _) => Self::Front,
            (..67.5, true) => Self::FrontLeft,
            (..67.5, false) => Self::FrontRight,
            (..112.5, true) => Self::Left,
            (..112.5, false) => Self::Right,
            _ => Self::Rear,
        }
    }

    pub fn name(self) -> &'static str {
        ["front", "front left", "left", "rear", "right", "front right"][self as usize]
    }
}

/// A sensor as users are told of it, such as "2 (front)".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SensorName {
    pub number: u8,
    pub zone: Zone,
}

impl fmt::Display for SensorName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.number, self.zone.name())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sensor {
    pub name: SensorName,
    pub position: Vec2,
    pub axis: Vec2,
    /// How far it is from a wall that is square to it and touches the rim.
    pub inset: f32,
    /// The next sensors round the rim, counter-clockwise and then clockwise.
    pub neighbours: [usize; 2],
    /// The gap that it reads while the rim touches a wall that faces midway between it and its
    /// further neighbour.
    pub blind_margin: f32,
}

#[derive(Clone, Debug)]
pub struct Robot {
    pub profile: Arc<Profile>,
    pub sensors: PerSensor<Sensor>,
    /// Some sensor cannot tell nearer gaps apart.
    pub saturation: Mm,
    /// Lengths that suit a Khepera II are this many times as long for it.
    pub scale: f32,
    zones: [SensorSet; Zone::ALL.len()],
}

impl Robot {
    pub fn new(profile: Arc<Profile>) -> Self {
        let (geometry, mounts) = (profile.geometry, profile.geometry.sensors);
        // Parallel sensors are ordered by where they sit.
        let round_rim = mounts.map(|mount| (100.0 * mount.axis() + mount.position().normalize_or_zero()).to_angle());
        let sensors = PerSensor::from_fn(mounts.len(), |i| {
            let next = |way: f32| {
                let others = (0..mounts.len()).filter(|&other| other != i);
                let apart = others.map(|other| (other, (way * (round_rim[other] - round_rim[i])).rem_euclid(TAU)));
                apart.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((i, TAU))
            };
            let [(left, to_left), (right, to_right)] = [1.0, -1.0].map(next);
            let half_gap = (to_left.max(to_right) / 2.0).min(1.0);
            Sensor {
                name: SensorName { number: i as u8, zone: Zone::facing(mounts[i].heading()) },
                position: mounts[i].position(),
                axis: mounts[i].axis(),
                inset: geometry.inset(mounts[i]),
                neighbours: [left, right],
                blind_margin: geometry.radius() * (1.0 / libm::cosf(half_gap) - 1.0),
            }
        });
        let mut zones = [SensorSet::default(); Zone::ALL.len()];
        sensors.iter().enumerate().for_each(|(i, sensor)| zones[sensor.name.zone as usize].set(i, true));
        Self { saturation: profile.useful_range().0, scale: geometry.scale(), profile, sensors, zones }
    }

    #[inline]
    pub fn zone(&self, zone: Zone) -> SensorSet {
        self.zones[zone as usize]
    }

    /// The sensors that watch the way forwards.
    #[inline]
    pub fn ahead(&self) -> SensorSet {
        self.zone(Zone::FrontLeft) | self.zone(Zone::Front) | self.zone(Zone::FrontRight)
    }

    #[inline]
    pub fn abeam(&self) -> SensorSet {
        self.zone(Zone::Left) | self.zone(Zone::Right)
    }

    /// The papers' three inputs: front, left and right.
    #[inline]
    pub fn sides(&self) -> [SensorSet; 3] {
        let left = self.zone(Zone::Left) | self.zone(Zone::FrontLeft);
        [self.zone(Zone::Front), left, self.zone(Zone::Right) | self.zone(Zone::FrontRight)]
    }

    /// Whether anything is surely in sight, ahead or to the sides.
    #[inline]
    pub fn sees_obstacle(&self, gaps: &Gaps) -> bool {
        gaps.nearest(self.ahead() | self.abeam()) < self.profile.thresholds.rcs_edges_mm[2]
    }

    /// What the sensors see, in the robot's frame.
    pub fn obstacle_points(&self, Gaps(gaps): Gaps) -> impl Iterator<Item = Vec2> {
        let sure_within = |i| self.profile.proximity.sensor(i).range().min(self.profile.thresholds.rcs_edges_mm[2]);
        self.sensors.iter().enumerate().filter_map(move |(i, sensor)| {
            let Mm(gap) = *gaps.get(i).filter(|&&gap| gap < sure_within(i))?;
            Some(sensor.position + sensor.axis * (sensor.inset + gap))
        })
    }
}
