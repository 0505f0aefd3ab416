//! Proximity readings to gaps, with each sensor judged against its neighbours and the motion.

use super::{
    Motion, Trouble,
    corners::Corners,
    floor::{Floor, are_learned},
    slip::SlipWatch,
    surface::Surface,
    suspicion::{Frozen, may_have_lost_digit},
};
use khepera_calibration::{Gaps, Mm, Reckoning, Robot, SensorName, SensorSet, Zone};
use khepera_protocol::{MAX_READING, PerSensor, Proximity};

/// A reading under this is nothing at all. A real sensor's reading above it is never quite steady.
const NOTHING: u16 = 8;
/// A sound sensor with a floor above this never reads nothing.
const PLAIN_FLOOR: f32 = 2.0 * NOTHING as f32;
/// Readings may all be nothing, or frozen while the wheels roll, for this long. Then the robot is blind.
const DARK_SECONDS: f32 = 0.7;
const FROZEN_SECONDS: f32 = 1.2;
/// Quiet sensors repeat a few times by chance.
const DOUBTED_SECONDS: f32 = 0.17;
/// A sensor is dead once it has stayed frozen for this long while it should have seen something,
/// and for a dozen readings.
const DEAD_SECONDS: f32 = 0.8;
/// The noise, in counts, that the controllers' thresholds are spaced for. More is smoothed away.
const BEARABLE_NOISE: f32 = 6.0;
/// The front sensors read within this many mm of each other when they face a wall.
const SQUARE_MM: f32 = 9.0;

#[derive(Clone, Copy, Debug, Default)]
struct Channel {
    previous: u16,
    /// The previous reading may have lost a digit, and was passed over.
    doubted: bool,
    smoothed: f32,
    floor: Floor,
    missed_seconds: f32,
    slip: SlipWatch,
    /// By the profile's curve.
    gap: Mm,
}

#[derive(Clone, Debug)]
pub struct Ranging {
    channels: PerSensor<Channel>,
    frame: Frozen<Proximity>,
    dark_seconds: f32,
    blind: bool,
    /// A reading's deviation in counts.
    noise: f32,
    pub surface: Surface,
    learns_surface: bool,
    stuck: SensorSet,
    dead: SensorSet,
    corners: Option<Corners>,
    gaps: Gaps,
}

impl Ranging {
    pub fn new(robot: &Robot) -> Self {
        let transform = &robot.profile.proximity;
        let channel = |i| {
            let floor = Floor::new(transform.sensor(i).floor, transform.floor_tolerance);
            Channel { floor, doubted: true, ..Channel::default() }
        };
        Self {
            channels: PerSensor::from_fn(robot.sensors.len(), channel),
            frame: Frozen::default(),
            dark_seconds: 0.0,
            blind: false,
            noise: BEARABLE_NOISE,
            surface: Surface::default(),
            learns_surface: robot.profile.resolves_contact(),
            stuck: SensorSet::default(),
            dead: SensorSet::default(),
            corners: Corners::new(robot),
            gaps: Gaps(robot.sensors.map(|_| Mm(0.0))),
        }
    }

    pub fn gaps(&self) -> Gaps {
        self.gaps
    }

    pub fn faulty(&self) -> SensorSet {
        self.stuck | self.dead
    }

    #[inline]
    pub fn trouble(&self, robot: &Robot) -> Option<Trouble> {
        // A stuck rear sensor only forbids reversing.
        let stuck = self.faulty().iter().map(|i| robot.sensors[i].name).find(|name| name.zone != Zone::Rear);
        let slipping = robot.zone(Zone::Front).iter().any(|i| self.channels[i].slip.slipping);
        self.blind.then_some(Trouble::Blind).or(stuck.map(Trouble::Stuck)).or(slipping.then_some(Trouble::Slipping))
    }

    pub fn forget_motion(&mut self, odometry: &Reckoning) {
        self.surface.forget_motion();
        self.corners.iter_mut().for_each(Corners::forget);
        for channel in self.channels.iter_mut() {
            channel.slip = SlipWatch::default();
            channel.floor.forget_motion(odometry);
        }
    }

    /// Says whether the readings could be used.
    #[inline]
    pub fn update(&mut self, proximity: &Proximity, motion: &Motion, robot: &Robot) -> bool {
        let readings = &proximity.0[..];
        let has_floors = self.channels.iter().any(|channel| channel.floor.is_above(PLAIN_FLOOR));
        let dark = has_floors && readings.iter().all(|&reading| reading < NOTHING);
        self.dark_seconds = if dark { self.dark_seconds + motion.seconds } else { 0.0 };
        let repeated = self.frame.note(proximity, motion)
            && readings.iter().any(|reading| (2 * NOTHING..MAX_READING - NOTHING).contains(reading));
        let frozen = repeated && self.frame.has_lasted(FROZEN_SECONDS, 5.0, motion);
        self.blind = frozen || self.dark_seconds >= DARK_SECONDS;
        if dark || frozen {
            return false;
        }
        self.measure_noise(readings, motion);
        for (i, &reading) in readings.iter().enumerate() {
            self.read(i, reading, motion, robot);
        }
        self.watch_front(motion, robot);
        // Readings that may be frozen vouch only for what they showed before the robot drove on.
        let unseen = if repeated && self.frame.seconds > DOUBTED_SECONDS { self.frame.travel(motion) } else { 0.0 };
        for i in 0..readings.len() {
            self.gaps.0[i] = Mm((self.gap(i, robot).0 - unseen).max(0.0));
        }
        // Until the floors are known, a sensor may see what is not there.
        if let Some(corners) = self.corners.as_mut().filter(|_| are_learned(motion.odometry)) {
            corners.narrow(&mut self.gaps, motion, robot);
        }
        true
    }

    /// A running median of the changes from tick to tick, most of which are noise.
    #[inline]
    fn measure_noise(&mut self, readings: &[u16], motion: &Motion) {
        let changes = self.channels.iter().zip(readings).map(|(channel, reading)| channel.previous.abs_diff(*reading));
        let larger = changes.filter(|&change| f32::from(change) > self.noise).count();
        let excess = larger as f32 / readings.len() as f32 - 0.5;
        self.noise = (self.noise * (1.0 + excess * (2.0 * motion.seconds).min(0.5))).max(BEARABLE_NOISE / 2.0);
    }

    #[inline]
    fn read(&mut self, i: usize, reading: u16, motion: &Motion, robot: &Robot) {
        let [_, near, far] = robot.profile.thresholds.rcs_edges_mm;
        let beside = robot.sensors[i].neighbours.map(|other| self.channels[other].gap);
        let (channel, band) = (&mut self.channels[i], 4.0 * self.noise);
        let previous = std::mem::replace(&mut channel.previous, reading);

        let silent = reading < NOTHING / 2 && channel.floor.is_above(PLAIN_FLOOR);
        let misses = silent || (beside.iter().all(|&gap| gap < near) && channel.gap >= near);
        channel.missed_seconds = if reading == previous {
            channel.missed_seconds + if misses { motion.seconds.min(DEAD_SECONDS / 12.0) } else { 0.0 }
        } else {
            0.0
        };
        self.dead.set(i, channel.missed_seconds >= DEAD_SECONDS);

        channel.doubted = may_have_lost_digit(reading, previous) && !channel.doubted;
        if channel.doubted {
            return;
        }
        let (change, gain) = (f32::from(reading) - channel.smoothed, (BEARABLE_NOISE / self.noise).min(1.0));
        channel.smoothed += if change.abs() > band {
            change
        } else if change > 0.0 {
            change * gain.sqrt()
        } else {
            change * gain
        };
        if !silent {
            channel.floor.learn(channel.smoothed, band * (gain / (2.0 - gain)).sqrt(), motion);
        }
        let is_alone = || beside.iter().all(|&gap| gap >= far);
        // What a rear sensor sees never makes the robot turn on the spot.
        let is_rear = robot.sensors[i].name.zone == Zone::Rear;
        let stuck = channel.floor.is_stuck(is_alone, motion.odometry)
            || (is_rear && channel.floor.is_followed(motion.odometry) && is_alone());
        self.stuck.set(i, stuck || (self.stuck.contains(i) && channel.floor.is_high()));

        channel.gap =
            robot.profile.proximity.sensor(i).gap_above(channel.floor.level(motion.odometry), channel.smoothed);
    }

    #[inline]
    fn watch_front(&mut self, motion: &Motion, robot: &Robot) {
        let ([_, near, far], front) = (robot.profile.thresholds.rcs_edges_mm, robot.zone(Zone::Front).iter());
        let (mut nearest, mut furthest, mut inset) = (f32::MAX, 0f32, 0.0);
        for i in front {
            let Channel { gap, slip, .. } = &mut self.channels[i];
            inset = robot.sensors[i].inset;
            slip.update((*gap > Mm(0.0) && *gap < far).then_some(gap.0 + inset), motion);
            (nearest, furthest) = (nearest.min(gap.0), furthest.max(gap.0));
        }
        // Only a flat face that is met squarely closes as fast as the robot drives.
        let square = self.learns_surface && nearest > 0.0 && furthest - nearest < SQUARE_MM && nearest < near.0;
        self.surface.update(square.then_some(nearest.midpoint(furthest) + inset), motion);
    }

    /// With the surface's brightness allowed for. A dead sensor vouches for nothing.
    #[inline]
    fn gap(&self, i: usize, robot: &Robot) -> Mm {
        let sensor = &robot.sensors[i];
        let gap = if self.dead.contains(i) { Mm(0.0) } else { self.channels[i].gap };
        let stretched = Mm(((gap.0 + sensor.inset) * self.surface.stretch - sensor.inset).max(0.0));
        let tells_nothing = gap == Mm(0.0) || (gap >= robot.profile.proximity.sensor(i).range() && stretched < gap);
        if tells_nothing || self.surface.stretch == 1.0 { gap } else { stretched }
    }
}

/// The sensors that a robot at rest cannot be right about: each reads contact while the sensors
/// beside it see nothing near, or reads nothing although it has a floor.
pub fn suspect_sensors(Proximity(readings): &Proximity, robot: &Robot) -> Vec<SensorName> {
    let transform = |i| robot.profile.proximity.sensor(i);
    let sees_nothing_near = |i| {
        transform(i).gap_above(transform(i).floor + robot.profile.proximity.floor_tolerance, readings[i].into())
            > robot.profile.thresholds.rcs_edges_mm[0]
    };
    let is_suspect = |i: usize| {
        let alone =
            transform(i).gap(readings[i]) == Mm(0.0) && robot.sensors[i].neighbours.into_iter().all(sees_nothing_near);
        alone || (readings[i] == 0 && transform(i).floor > PLAIN_FLOOR * robot.profile.fineness())
    };
    (0..robot.sensors.len().min(readings.len())).filter(|&i| is_suspect(i)).map(|i| robot.sensors[i].name).collect()
}
