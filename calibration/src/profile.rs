//! Everything that is particular to one robot.

use crate::stored::{Invalid, Stored, Version1, ensure, ensure_within};
use crate::{LightTransform, Mm, Odometry, ProximityTransform, codify::ARRIVED};
use glam::Vec2;
use khepera_protocol::{Dialect, Light, PerSensor};
use serde::{Deserialize, Serialize};

/// A Khepera II's, for which the lengths in controllers, worlds and the decision path are given.
const USUAL_DIAMETER_MM: f32 = 70.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub version: Version1,
    /// The built-in profile that this one started from.
    pub model: String,
    #[serde(default, deserialize_with = "crate::stored::any_case")]
    pub dialect: Dialect,
    /// The proximity curves describe the model, and were not measured on this robot.
    pub nominal: bool,
    pub max_speed: i8,
    /// The net turns at which the robot unwinds its cable; 0 for never.
    pub tether_turns: u8,
    pub geometry: Geometry,
    pub odometry: Odometry,
    pub thresholds: Thresholds,
    pub light: LightTransform,
    pub ground: Option<GroundSensors>,
    pub proximity: ProximityTransform,
}

/// The sensors that face the floor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroundSensors {
    /// In mm ahead and to the left.
    pub sensors: PerSensor<Vec2>,
    /// A lower reading shows no floor.
    pub least: u16,
}

/// A sensor's x (ahead) and y (left) in mm, and its heading in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mount(pub f32, pub f32, pub f32);

impl Mount {
    pub fn position(self) -> Vec2 {
        Vec2::new(self.0, self.1)
    }

    pub fn heading(self) -> f32 {
        self.2.to_radians()
    }

    pub fn axis(self) -> Vec2 {
        Vec2::from_angle(self.heading())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Geometry {
    pub diameter_mm: Mm,
    pub sensors: PerSensor<Mount>,
}

impl Geometry {
    /// How many times as large as a Khepera II's the surroundings of a robot of this diameter are.
    pub fn scale_for(diameter: f32) -> f32 {
        (diameter / USUAL_DIAMETER_MM).max(1.0)
    }

    pub fn scale(&self) -> f32 {
        Self::scale_for(self.diameter_mm.0)
    }

    /// A goal nearer than this has been reached. A larger robot would circle a smaller mark.
    #[inline]
    pub fn arrived(&self) -> Mm {
        Mm(ARRIVED.0 * self.scale())
    }

    pub fn radius(&self) -> f32 {
        self.diameter_mm.0 / 2.0
    }

    /// How far a sensor is from a wall that is square to it and touches the rim.
    pub fn inset(&self, mount: Mount) -> f32 {
        self.radius() - mount.position().dot(mount.axis())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    pub block_mm: Mm,
    pub rcs_edges_mm: [Mm; 3],
    pub near_bump_mm: Mm,
    pub cbmu_edges_mm: [Mm; 3],
}

impl Profile {
    pub const BUILT_IN: [(&str, &str); 7] = [
        ("khepera2", include_str!("../profiles/khepera2.toml")),
        ("khepera1", include_str!("../profiles/khepera1.toml")),
        ("khepera3", include_str!("../profiles/khepera3.toml")),
        ("khepera3-old", include_str!("../profiles/khepera3-old.toml")),
        ("khepera4", include_str!("../profiles/khepera4.toml")),
        ("e-puck", include_str!("../profiles/e-puck.toml")),
        ("paper", include_str!("../profiles/paper.toml")),
    ];

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = Self::BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::from_toml(text).expect("the built-in profiles are tested"))
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a profile holds only TOML's types")
    }

    /// How many of the robot's counts make one of ten bits.
    pub fn fineness(&self) -> f32 {
        (1 << self.dialect.extra_bits()) as f32
    }

    /// For the same robot, if it were no larger than a Khepera II and counted in ten bits.
    pub fn standardised(&self) -> Self {
        let (mut like, shrink, coarsen) = (self.clone(), self.geometry.scale().recip(), self.fineness().recip());
        let Self { dialect, geometry, odometry, thresholds, light, proximity, .. } = &mut like;
        *dialect = Dialect::Khepera;
        geometry.sensors = geometry.sensors.map(|Mount(x, y, degrees)| Mount(x * shrink, y * shrink, degrees));
        let Thresholds { block_mm, rcs_edges_mm, near_bump_mm, cbmu_edges_mm } = thresholds;
        let lengths = [
            block_mm,
            near_bump_mm,
            &mut geometry.diameter_mm,
            &mut odometry.wheelbase_mm,
            &mut light.arrival_radius_mm,
        ];
        lengths.into_iter().chain(rcs_edges_mm).chain(cbmu_edges_mm).for_each(|length| length.0 *= shrink);
        odometry.left_mm_per_pulse *= shrink;
        odometry.right_mm_per_pulse *= shrink;
        (light.rises, light.room, light.curve) =
            (false, light.room.map(|room| room * coarsen), light.curve.scaled(shrink, coarsen));
        proximity.floor_tolerance *= coarsen;
        proximity.sensors.iter_mut().for_each(|sensor| *sensor = sensor.scaled(shrink, coarsen));
        like
    }

    /// The readings, such that lower is brighter.
    #[inline]
    pub fn falling_light(&self, light: Light) -> Light {
        let flipped = |reading| self.dialect.highest_reading().saturating_sub(reading);
        if self.light.rises { Light(light.0.map(flipped)) } else { light }
    }

    /// The gaps that every sensor resolves.
    pub fn useful_range(&self) -> (Mm, Mm) {
        let curves = self.proximity.sensors.iter().map(|sensor| &sensor.curve);
        let (near, far) = curves.fold((0.0f32, f32::MAX), |(near, far), curve| {
            (near.max(curve.nearest().0.0), far.min(curve.furthest().0.0))
        });
        (Mm(near), Mm(far))
    }

    #[inline]
    pub fn top_speed_mm_s(&self) -> f32 {
        f32::from(self.max_speed) * self.odometry.unit_speed()
    }

    /// The gap, well inside the bumper's limit, at which a wall beside the robot is about to be touched.
    pub fn graze(&self) -> Mm {
        Mm(self.thresholds.block_mm.0 * 2.0 / 3.0)
    }

    /// Whether the sensors tell gaps apart down to a graze. A Khepera I's saturate first.
    pub fn resolves_contact(&self) -> bool {
        self.useful_range().0 < self.graze()
    }

    fn check_sensors(&self) -> Result<(), Invalid> {
        let (count, highest) = (self.geometry.sensors.len(), f32::from(self.dialect.highest_reading()));
        ensure(count > 0, "geometry.sensors", "is empty; give [x mm, y mm, degrees] for each sensor")?;
        for (key, given) in [("light.room", self.light.room.len()), ("light.gains", self.light.gains.len())] {
            ensure(given == count, key, format_args!("has {given} entries; give one for each of the {count} sensors"))?;
        }
        for (i, mount) in self.geometry.sensors.iter().enumerate() {
            let on_board = mount.position().length() <= self.geometry.radius() + 1.0 && mount.2.abs() <= 360.0;
            ensure(
                on_board,
                format_args!("geometry.sensors.{i}"),
                "is off the robot; give [x mm, y mm, degrees] inside its diameter",
            )?;
            ensure_within("light.room", self.light.room[i], 1.0..=highest)?;
            ensure_within("light.gains", self.light.gains[i], 0.1..=10.0)?;
        }
        ensure_within("light.arrival_radius_mm", self.light.arrival_radius_mm, Mm(25.0)..=Mm(1000.0))?;
        ensure(!self.light.curve.falls(), "light.curve", "must rise with distance, since lower readings are brighter")?;
        ensure_within("light.curve", self.light.curve.furthest().1, 0.0..=highest)?;
        ensure_within("proximity.floor_tolerance", self.proximity.floor_tolerance, 0.0..=150.0 * self.fineness())?;
        let sensors = &self.proximity.sensors;
        ensure(
            [1, count].contains(&sensors.len()),
            "proximity.sensors",
            format_args!("has {} entries; give one for all sensors, or one for each of the {count}", sensors.len()),
        )?;
        sensors.iter().enumerate().try_for_each(|(i, sensor)| {
            ensure(
                sensor.curve.falls(),
                format_args!("proximity.sensors.{i}.curve"),
                "must fall with distance, since higher readings are nearer",
            )?;
            ensure_within(format_args!("proximity.sensors.{i}.curve"), sensor.curve.nearest().1, 0.0..=highest)?;
            ensure_within(format_args!("proximity.sensors.{i}.floor"), sensor.floor, 0.0..=sensor.curve.furthest().1)
        })
    }

    fn check_wheels(&self) -> Result<(), Invalid> {
        let Odometry { wheelbase_mm, left_mm_per_pulse, right_mm_per_pulse, pulse_rate, counter_bits } = self.odometry;
        ensure_within("odometry.wheelbase_mm", wheelbase_mm, Mm(20.0)..=Mm(160.0))?;
        ensure([16, 32].contains(&counter_bits), "odometry.counter_bits", "must be 16 or 32")?;
        let slowest = self.dialect.pulse_rate();
        let fastest = slowest * self.dialect.top_speed() as f32;
        ensure_within("odometry.pulse_rate", pulse_rate, slowest..=fastest)?;
        // A speed of one is 2 to 30 mm/s.
        let possible = 2.0 / pulse_rate..=30.0 / pulse_rate;
        ensure_within("odometry.left_mm_per_pulse", left_mm_per_pulse, possible.clone())?;
        ensure_within("odometry.right_mm_per_pulse", right_mm_per_pulse, possible)?;
        ensure_within("max_speed", self.max_speed, 1..=(fastest / pulse_rate) as i8)
    }

    /// Without them, nothing would heed the table's edge.
    fn check_ground(&self) -> Result<(), Invalid> {
        let (wanted, sensors) =
            (self.dialect.ground_sensors(), self.ground.map(|ground| ground.sensors).unwrap_or_default());
        let on_board = sensors.iter().all(|place| place.length() <= self.geometry.radius());
        let complaint =
            format_args!("must give [x mm, y mm] inside the body for the {wanted} that {} has", self.dialect.name());
        ensure(sensors.len() == wanted && on_board, "ground.sensors", complaint)
    }

    fn check_thresholds(&self) -> Result<(), Invalid> {
        let Thresholds { block_mm, rcs_edges_mm, near_bump_mm, cbmu_edges_mm } = self.thresholds;
        let (near, far) = self.useful_range();
        let rising = |key: &str, values: &[Mm], after: Mm, what: &str| {
            let in_order = [after].iter().chain(values).chain([&far]).is_sorted_by(|a, b| a < b);
            ensure(
                in_order,
                format_args!("thresholds.{key}"),
                format_args!("must rise from above {what} ({after}) to below the end of the sensors' range ({far})"),
            )
        };
        rising("block_mm", &[block_mm], near, "the sensors' saturation")?;
        rising("rcs_edges_mm", &rcs_edges_mm, block_mm, "block_mm")?;
        rising("near_bump_mm", &[near_bump_mm], block_mm, "block_mm")?;
        rising("cbmu_edges_mm", &cbmu_edges_mm, near_bump_mm, "near_bump_mm")
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self::built_in(Self::BUILT_IN[0].0).expect("the first built-in profile exists")
    }
}

impl Stored for Profile {
    fn check(&self) -> Result<(), Invalid> {
        ensure_within("geometry.diameter_mm", self.geometry.diameter_mm, Mm(30.0)..=Mm(200.0))?;
        self.check_wheels()?;
        self.check_ground()?;
        self.check_sensors()?;
        self.check_thresholds()
    }
}
