//! Light readings to one direction and brightness, if there is more there than noise and uneven sensors.

use super::bearing::{Bearing, Patterns};
use super::light_health::{GLARE, LightHealth};
use super::{Motion, suspicion::may_have_lost_digit};
use glam::Vec2;
use khepera_calibration::{Robot, SensorSet, Sighting};
use khepera_protocol::{Light, PerSensor};
use std::f32::consts::TAU;

/// Uneven sensors can look like a lamp of this many counts, before a turn has shown how they differ, and after.
const UNEVEN: f32 = 28.0;
const EVENED: f32 = 5.0;
/// A bearing's error changes slowly, so that averaging many does not help. Each counts as this much worse.
const PERSISTENCE: f32 = 1.3;
/// Readings are averaged until the noise is this share of the brightness, over this many seconds at most.
const WANTED_NOISE: f32 = 0.05;
const LONGEST_AVERAGE: f32 = 1.0;
/// In glare, the shaded sensors must read this many counts darker, or the pattern shows no direction.
const LEAST_CONTRAST: u16 = 150;

#[derive(Clone, Copy, Debug)]
pub struct Glow {
    /// A unit vector in the odometry frame, and its deviation in radians.
    pub direction: Vec2,
    pub error: f32,
    /// The part of that which is noise.
    pub noise: f32,
    /// In counts.
    pub brightness: f32,
    /// Some sensors are saturated, so it may be far brighter.
    pub glare: bool,
    /// Otherwise the sensors' offsets, which turn with the robot, drag the bearing along.
    pub outshines_offsets: bool,
    /// The cosine of its bearing.
    pub ahead: f32,
    /// This tick's reading alone, in the robot's frame, and its noise in radians.
    pub beam: Vec2,
    pub beam_noise: f32,
}

/// Over a whole turn on the spot every sensor gets the same light, so their means differ by their offsets.
#[derive(Clone, Copy, Debug, Default)]
struct Sweep {
    position: Vec2,
    rotation: f32,
    turned: f32,
    sums: PerSensor<f32>,
}

#[derive(Clone, Debug)]
pub struct LightMeter {
    health: LightHealth,
    patterns: Patterns,
    /// The previous readings, and which of them were passed over as having lost a digit.
    previous: Option<(Light, SensorSet)>,
    offsets: Option<PerSensor<f32>>,
    sweep: Sweep,
    /// The beam in the odometry frame: the last two, and the average.
    last: [Vec2; 2],
    average: Vec2,
    /// The deviation of one beam, in counts, and the share of its variance that is left in the average.
    noise: f32,
    share_left: f32,
    in_sight: bool,
}

impl LightMeter {
    pub fn new(robot: &Robot) -> Self {
        Self {
            health: LightHealth::new(robot),
            patterns: Patterns::new(robot),
            previous: None,
            offsets: None,
            sweep: Sweep::default(),
            last: [Vec2::ZERO; 2],
            average: Vec2::ZERO,
            noise: 8.0,
            share_left: 1e3,
            in_sight: false,
        }
    }

    pub fn faulty(&self) -> SensorSet {
        self.health.faulty
    }

    #[inline]
    pub fn measure(&mut self, light: &Light, motion: &Motion, robot: &Robot) -> Option<Glow> {
        let believed = self.without_lost_digits(light);
        let raw = robot.profile.light.signals(&believed);
        let signals = self.offsets.map_or(raw, |offsets| PerSensor::from_fn(raw.len(), |i| raw[i] - offsets[i]));
        let alive = self.health.update(light, &signals, motion, robot);
        let (faulty, offsets_error) = (self.health.faulty, if self.offsets.is_some() { 1.0 } else { UNEVEN / 5.0 });
        let sound = believed.0.iter().enumerate().filter(|(i, _)| !faulty.contains(*i));
        let (brightest, darkest) =
            sound.fold((u16::MAX, 0), |(low, high), (_, &reading)| (low.min(reading), high.max(reading)));
        let glare = brightest <= *GLARE.end();
        let dazzled = glare && darkest < brightest + LEAST_CONTRAST;
        if dazzled || !alive {
            self.in_sight = false;
            return None;
        }
        let guess = Sighting::fit(&robot.sensors, &signals, faulty).beam;
        let Bearing { beam, deviation } = if guess.length() > UNEVEN + 4.0 * self.noise {
            self.patterns.refine(guess, &signals, faulty, glare, offsets_error + self.noise / 2.0)
        } else {
            Bearing { beam: guess, deviation: 0.2 }
        };
        let (brightness, noise) = self.average_in(motion.facing.rotate(beam), motion.seconds);
        let faintest = if self.offsets.is_some() { EVENED } else { UNEVEN };
        // Once seen, a lamp is not lost again for a flicker.
        self.in_sight = brightness > if self.in_sight { 0.7 * faintest + 2.0 * noise } else { faintest + 4.0 * noise };
        self.learn_offsets(&raw, brightness, motion);
        self.in_sight.then(|| {
            let direction = self.average / brightness;
            let ahead = direction.dot(motion.facing);
            let error = Vec2::new(PERSISTENCE * deviation.max(0.05), noise / brightness).length();
            Glow {
                direction,
                error,
                noise: noise / brightness,
                brightness,
                glare,
                outshines_offsets: brightness > faintest + EVENED,
                ahead,
                beam,
                beam_noise: self.noise / brightness,
            }
        })
    }

    #[inline]
    fn without_lost_digits(&mut self, light: &Light) -> Light {
        let (mut believed, mut doubted) = self.previous.unwrap_or((*light, SensorSet::default()));
        for (i, (believed, &reading)) in believed.0.iter_mut().zip(light.0.iter()).enumerate() {
            let doubt = may_have_lost_digit(reading, *believed) && !doubted.contains(i);
            doubted.set(i, doubt);
            *believed = if doubt { *believed } else { reading };
        }
        self.previous = Some((believed, doubted));
        believed
    }

    /// Gives the average's brightness and noise.
    #[inline]
    fn average_in(&mut self, beam: Vec2, seconds: f32) -> (f32, f32) {
        // A running median of how far the beam strays from a steady change, which for noise is 2.9 deviations.
        let [last, before] = std::mem::replace(&mut self.last, [beam; 2]);
        self.last[1] = last;
        let change = beam.distance(2.0 * last - before);
        self.noise = (self.noise * if change > 2.9 * self.noise { 1.06 } else { 1.0 / 1.06 }).max(0.5);
        let enough = 2.0 * (WANTED_NOISE * self.average.length() / self.noise).powi(2);
        let changed = beam.distance(self.average) > 5.0 * self.noise;
        let least = (seconds / LONGEST_AVERAGE).max(self.share_left / (1.0 + self.share_left));
        let gain = if changed { 1.0 } else { enough.max(least).min(1.0) };
        self.average = self.average.lerp(beam, gain);
        self.share_left = self.share_left * (1.0 - gain).powi(2) + gain * gain;
        (self.average.length(), self.noise * self.share_left.sqrt())
    }

    #[inline]
    fn learn_offsets(&mut self, signals: &PerSensor<f32>, brightness: f32, motion: &Motion) {
        let (sweep, odometry) = (&mut self.sweep, motion.odometry);
        // In bright light the sensors' gains would pass for offsets.
        if brightness > 2.0 * UNEVEN || sweep.sums.is_empty() || odometry.pose.position.distance(sweep.position) > 15.0
        {
            sweep.sums = PerSensor::from_fn(signals.len(), |_| 0.0);
            (sweep.position, sweep.rotation, sweep.turned) = (odometry.pose.position, odometry.rotation, 0.0);
            return;
        }
        let turn = odometry.rotation - std::mem::replace(&mut sweep.rotation, odometry.rotation);
        sweep.turned += turn;
        sweep.sums.iter_mut().zip(signals.iter()).for_each(|(sum, signal)| *sum += signal * turn);
        if sweep.turned.abs() >= TAU {
            self.offsets = Some(sweep.sums.map(|sum| sum / sweep.turned));
            (self.sweep, self.share_left) = (Sweep::default(), 1e3);
        }
    }
}
