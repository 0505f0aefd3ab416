//! A robot's body moving in a world.

mod circumstances;
mod rays;
mod senses;

use super::{Disc, Fault, Harm, Mishap, Segment, Specimen, Trial, World};
use crate::random::Random;
use glam::Vec2;
use khepera_calibration::{Mm, Pose};
use khepera_protocol::{Counters, PerSensor, Proximity, WheelSpeeds};
use std::{array::from_fn, sync::Arc, time::Duration};
use {circumstances::Circumstances, rays::Rays};

/// The list of nearby shapes holds until the robot has moved this many mm.
const NEIGHBOURHOOD: f32 = 20.0;
/// Touches this close together are one contact.
const CONTACT_SECONDS: f32 = 0.5;
const SET_AGAINST_MM: f32 = 0.1;

/// A stretch of time, with what depends only on its length.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    seconds: f32,
    /// The share of a speed error that is left afterwards, and that is left on average.
    left_over: f32,
    mean_left_over: f32,
    noise_scale: f32,
}

impl Step {
    pub fn new(seconds: f32, specimen: &Specimen) -> Self {
        let left_over = libm::expf(-seconds / specimen.motor_lag);
        Self {
            seconds,
            left_over,
            mean_left_over: (1.0 - left_over) * specimen.motor_lag / seconds,
            noise_scale: (0.1 / seconds).sqrt(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Simulator {
    world: Arc<World>,
    specimen: Specimen,
    rays: Rays,
    axes: PerSensor<Vec2>,
    mishaps: Vec<Mishap>,
    /// Since it was switched on.
    seconds: f64,
    now: Circumstances,
    last_proximity: Option<Proximity>,
    random: Random,
    position: Vec2,
    facing: Vec2,
    /// In speed units, left then right.
    targets: Vec2,
    speeds: Vec2,
    measured: Vec2,
    pulses: [f64; 2],
    movers: Vec<(Disc, Vec2)>,
    anchor: Vec2,
    near_segments: Vec<Segment>,
    /// How many of those are the arena's walls.
    near_walls: usize,
    near_discs: Vec<Disc>,
    since_touch: f32,
    touches: u64,
    contacts: u32,
    /// From the robot's centre to the nearest that it has been to anything.
    closest: f32,
    path: f64,
}

impl Simulator {
    pub fn new(Trial { world, start }: Trial, specimen: Specimen, mut random: Random) -> Self {
        let movers = world
            .movers
            .iter()
            .map(|mover| {
                (Disc { centre: mover.centre, radius: mover.radius }, Vec2::from_angle(random.angle()) * mover.speed)
            })
            .collect();
        let mut simulator = Self {
            rays: Rays::new(&specimen),
            axes: specimen.geometry.sensors.map(|mount| mount.axis()),
            mishaps: Vec::new(),
            seconds: 0.0,
            now: Circumstances::new(&world, &specimen),
            last_proximity: None,
            near_walls: 0,
            position: start.position,
            facing: start.facing(),
            targets: Vec2::ZERO,
            speeds: Vec2::ZERO,
            measured: Vec2::ZERO,
            pulses: [0.0; 2],
            anchor: start.position,
            near_segments: Vec::new(),
            near_discs: Vec::new(),
            since_touch: f32::INFINITY,
            touches: 0,
            contacts: 0,
            closest: f32::MAX,
            path: 0.0,
            world,
            specimen,
            random,
            movers,
        };
        simulator.gather_neighbourhood();
        // A robot that is set down against a wall has not run into it.
        if simulator.gap().0 < SET_AGAINST_MM {
            simulator.since_touch = 0.0;
        }
        simulator
    }

    pub fn world(&self) -> &Arc<World> {
        &self.world
    }

    /// For moving the lamp or changing the light in mid-run.
    pub fn set_world(&mut self, world: World) {
        self.world = Arc::new(world);
        self.gather_neighbourhood();
        self.live_through(0.0);
    }

    /// Takes on those of the faults that happen on the desk.
    pub fn suffer(&mut self, faults: &[Fault]) {
        for fault in faults {
            let Fault::Desk(mishap) = fault else { continue };
            let drawn = (mishap.harm == Harm::Any).then(|| Mishap::draw(self.axes.len(), &mut self.random));
            self.mishaps.push(drawn.unwrap_or(mishap.clone()));
        }
        self.live_through(0.0);
    }

    /// Lets the mishaps of the last `seconds` happen.
    fn live_through(&mut self, seconds: f32) {
        let [before, now] =
            [self.seconds - f64::from(seconds), self.seconds].map(|time| Duration::from_secs_f64(time.max(0.0)));
        for Mishap { harm, span } in &self.mishaps {
            let elapsed = now.min(span.end).saturating_sub(before.max(span.start));
            let turn =
                |degrees: f32| Vec2::from_angle(degrees.to_radians() * elapsed.div_duration_f32(span.end - span.start));
            match *harm {
                _ if elapsed.is_zero() => {}
                Harm::Turned(degrees) => self.facing = self.facing.rotate(turn(degrees)),
                Harm::LampMoved(degrees) => {
                    if let Some(lamp) = &mut Arc::make_mut(&mut self.world).lamp {
                        lamp.at = self.position + turn(degrees).rotate(lamp.at - self.position);
                    }
                }
                _ => {}
            }
        }
        self.now = Circumstances::new(&self.world, &self.specimen);
        self.mishaps.iter().filter(|mishap| mishap.span.contains(&now)).for_each(|mishap| self.now.suffer(mishap.harm));
    }

    pub fn specimen(&self) -> &Specimen {
        &self.specimen
    }

    pub fn position(&self) -> Vec2 {
        self.position
    }

    pub fn pose(&self) -> Pose {
        Pose { position: self.position, heading: libm::atan2f(self.facing.y, self.facing.x) }
    }

    pub fn movers(&self) -> impl Iterator<Item = Disc> {
        self.movers.iter().map(|(disc, _)| *disc)
    }

    /// Blocked steps. Several make one contact.
    pub fn touches(&self) -> u64 {
        self.touches
    }

    pub fn contacts(&self) -> u32 {
        self.contacts
    }

    /// From the rim to the nearest obstacle, if that is within sight. Otherwise, more than that.
    #[inline]
    pub fn gap(&self) -> Mm {
        Mm(self.clearance(self.position) - self.specimen.geometry.radius())
    }

    /// The narrowest gap so far between the rim and an obstacle.
    pub fn least_clearance(&self) -> Mm {
        Mm(self.closest - self.specimen.geometry.radius())
    }

    pub fn path(&self) -> Mm {
        Mm(self.path as f32)
    }

    pub fn set_speeds(&mut self, speeds: WheelSpeeds) {
        self.set_targets(Vec2::new(speeds.left.into(), speeds.right.into()));
    }

    pub(super) fn set_targets(&mut self, targets: Vec2) {
        self.targets = targets;
    }

    #[inline]
    pub fn counters(&self) -> Counters {
        let [left, right] = self.pulses.map(|pulses| pulses as i64 as i32);
        Counters { left, right }
    }

    pub fn set_counters(&mut self, counters: Counters) {
        self.pulses = [counters.left.into(), counters.right.into()];
    }

    /// As the counters show them.
    pub(super) fn wheel_speeds(&self) -> Vec2 {
        self.measured
    }

    /// None for a robot without encoders.
    #[inline]
    pub fn measured_speeds(&self) -> Option<WheelSpeeds> {
        let [left, right] =
            self.measured.to_array().map(|speed| ((speed + 0.5f32.copysign(speed)) as i8).max(-WheelSpeeds::MAX));
        self.specimen.model.build().has_encoders.then_some(WheelSpeeds::new(left, right))
    }

    pub fn battery_percent(&self) -> u8 {
        self.now.battery_percent
    }

    /// A wheel is off the table.
    pub fn has_fallen(&self) -> bool {
        let axle = self.facing.perp() * self.specimen.odometry.wheelbase_mm.0 / 2.0;
        !(self.world.holds_up(self.position + axle) && self.world.holds_up(self.position - axle))
    }

    fn gather_neighbourhood(&mut self) {
        self.anchor = self.position;
        let reach = self.specimen.geometry.radius() + self.specimen.sight() + NEIGHBOURHOOD;
        let is_near = |segment: &&Segment| segment.distance_squared(self.anchor) < reach * reach;
        let (walls, obstacles) = self.world.segments().split_at(4);
        self.near_segments.clear();
        self.near_segments.extend(walls.iter().filter(|wall| self.world.walled && is_near(wall)));
        self.near_walls = self.near_segments.len();
        self.near_segments.extend(obstacles.iter().filter(is_near));
        self.near_discs.clear();
        self.near_discs.extend(self.world.discs.iter().filter(|disc| disc.distance(self.anchor) < reach));
    }

    /// From a point near the robot to the nearest obstacle.
    #[inline]
    fn clearance(&self, point: Vec2) -> f32 {
        let shorter = |a: f32, b: f32| if b < a { b } else { a };
        let walls =
            self.near_segments.iter().map(|segment| segment.distance_squared(point)).fold(f32::MAX, shorter).sqrt();
        self.near_discs.iter().copied().chain(self.movers()).map(|disc| disc.distance(point)).fold(walls, shorter)
    }

    /// A blocked move loses its translation and keeps its rotation. A fall from the table counts as a contact.
    #[inline]
    pub fn advance(&mut self, step: &Step) {
        self.seconds += f64::from(step.seconds);
        let mut targets = self.targets;
        if !self.mishaps.is_empty() {
            self.live_through(step.seconds);
            targets = self.now.motors * targets;
        }
        let error = self.speeds - targets;
        self.speeds = targets + error * step.left_over;
        if error.abs().max_element() < 1e-3 {
            self.speeds = targets;
        }
        let noise = self.random.noise();
        let wobble =
            |share: f32, at: usize| Vec2::ONE + Vec2::new(noise[at], noise[at + 1]) * (share * step.noise_scale);
        let mut turning = (targets + error * step.mean_left_over) * wobble(self.specimen.wheel_noise, 0);
        let pulse_rate = self.specimen.odometry.pulse_rate;
        let rolled = turning * wobble(self.specimen.slip, 2) * (pulse_rate * step.seconds);
        let (advance, turn) = self.specimen.odometry.motion(rolled.x, rolled.y);
        let half_turn = rotation(turn / 2.0);
        let midway = self.facing.rotate(half_turn);
        let next = self.position + midway * (advance * (1.0 - turn * turn / 24.0));
        self.facing = midway.rotate(half_turn);
        self.facing *= 1.5 - 0.5 * self.facing.length_squared();

        self.since_touch += step.seconds;
        let clearance = self.clearance(next);
        self.closest = self.closest.min(clearance);
        let is_blocked = clearance < self.specimen.geometry.radius() && clearance < self.clearance(self.position);
        if is_blocked || (!self.world.walled && self.has_fallen()) {
            if !self.now.slippery {
                turning -= Vec2::splat(turning.element_sum() / 2.0);
            }
            self.touches += 1;
            self.contacts += u32::from(self.since_touch > CONTACT_SECONDS);
            self.since_touch = 0.0;
        } else {
            self.position = next;
            self.path += f64::from(advance.abs());
        }
        let turning = if self.specimen.model.build().has_encoders { self.now.counters * turning } else { self.targets };
        self.measured = turning;
        self.pulses = from_fn(|wheel| self.pulses[wheel] + f64::from(turning[wheel] * pulse_rate * step.seconds));
        if self.position.distance_squared(self.anchor) > NEIGHBOURHOOD * NEIGHBOURHOOD {
            self.gather_neighbourhood();
        }
        if !self.movers.is_empty() {
            self.move_movers(step.seconds);
        }
    }

    fn move_movers(&mut self, seconds: f32) {
        for (disc, velocity) in &mut self.movers {
            *velocity = velocity.rotate(rotation(self.random.normal() * seconds.sqrt() * 0.5));
            let next = Disc { centre: disc.centre + *velocity * seconds, ..*disc };
            let spares_robot = next.distance(self.position)
                > (self.specimen.geometry.radius() + 2.0).min(disc.distance(self.position));
            if spares_robot && self.world.is_clear(Segment { from: disc.centre, to: next.centre }, disc.radius) {
                *disc = next;
            } else {
                *velocity = velocity.rotate(Vec2::from_angle(self.random.angle()));
            }
        }
    }
}

/// `Vec2::from_angle`, by its series when the angle is small.
#[inline]
fn rotation(angle: f32) -> Vec2 {
    let square = angle * angle;
    if square > 0.04 {
        return Vec2::from_angle(angle);
    }
    Vec2::new(
        1.0 - square * (0.5 - square * (1.0 / 24.0)),
        angle * (1.0 - square * (1.0 / 6.0 - square * (1.0 / 120.0))),
    )
}
