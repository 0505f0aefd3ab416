//! The first stage: what the readings show, how sure that is, and which of them cannot be right.

mod bearing;
mod corners;
mod daylight;
mod edge;
mod estimate;
mod floor;
mod glow;
mod lamp;
mod light_health;
mod parallax;
mod proving;
mod ranging;
mod slip;
mod steering;
mod surface;
mod suspicion;
mod wheels;

pub use estimate::{Estimate, Evidence, Faulty, Freshness, LampFix, Miswiring, Trouble};
pub use ranging::suspect_sensors;
pub use {edge::EdgeWatch, wheels::WheelWatch};

use super::{Helm, Input, Readings};
use glam::Vec2;
use khepera_calibration::{Odometer, Profile, Reckoning, Robot};
use khepera_protocol::{Light, Proximity, WheelSpeeds};
use std::sync::Arc;
use {glow::LightMeter, lamp::LampTracker, ranging::Ranging, steering::SteeringWatch};

pub const VERSION: u32 = 3;
/// How long the robot may drive without a valid `O` or `H`.
const STALE_SECONDS: f32 = 1.0;

/// The robot's own motion, against which its other senses are judged.
struct Motion<'a> {
    odometry: &'a Reckoning,
    facing: Vec2,
    /// Since the last tick. A longer gap counts as two ticks, since nobody watched the rest.
    seconds: f32,
}

#[derive(Clone, Debug)]
pub struct Estimator {
    profile: Arc<Profile>,
    /// Standardised, since every length and count in this stage is for a Khepera II.
    robot: Arc<Robot>,
    scale: f32,
    tick_seconds: f32,
    last_tick: u64,
    /// The ticks of the last valid `N`, `O` and `H`.
    fresh: [Option<u64>; 3],
    was_held: bool,
    odometer: Odometer,
    wheels: WheelWatch,
    edge: EdgeWatch,
    ranging: Ranging,
    light: LightMeter,
    steering: SteeringWatch,
    lamp: LampTracker,
}

impl Estimator {
    pub fn new(robot: Arc<Robot>, tick_seconds: f32) -> Self {
        let (own, scale) = (robot.profile.clone(), robot.scale);
        let is_standard = own.dialect.extra_bits() == 0 && scale == 1.0;
        let robot = if is_standard { robot } else { Arc::new(Robot::new(Arc::new(own.standardised()))) };
        let profile = &robot.profile;
        Self {
            tick_seconds,
            last_tick: 0,
            fresh: [None; 3],
            was_held: false,
            odometer: Odometer::new(profile.odometry, profile.max_speed, tick_seconds),
            wheels: WheelWatch::new(&profile.odometry),
            edge: EdgeWatch::new(profile.ground),
            ranging: Ranging::new(&robot),
            light: LightMeter::new(&robot),
            steering: SteeringWatch::new(profile.odometry.wheelbase_mm),
            lamp: LampTracker::new(profile.light.arrival_radius_mm),
            robot,
            profile: own,
            scale,
        }
    }

    pub fn rebase(&mut self) {
        self.odometer.rebase();
    }

    pub fn counter_jumps(&self) -> u32 {
        self.odometer.jumps()
    }

    /// `command` is the last that was sent.
    #[inline]
    pub fn update(
        &mut self,
        &Input { tick, helm, ref readings, .. }: &Input,
        command: WheelSpeeds,
        acknowledged: bool,
    ) -> Estimate {
        let elapsed = tick.saturating_sub(std::mem::replace(&mut self.last_tick, tick)) as f32 * self.tick_seconds;
        let Readings { counters, light, speeds, proximity, ground } = readings;
        let (mut light, mut proximity) = (light.map(|light| self.profile.falling_light(light)), *proximity);
        if let extra_bits @ 1.. = self.profile.dialect.extra_bits() {
            light = light.map(|seen| Light(seen.0.map(|reading| reading >> extra_bits)));
            proximity = proximity.map(|seen| Proximity(seen.0.map(|reading| reading >> extra_bits)));
        }
        self.edge.update(ground);
        let pulses = self.odometer.update(*counters, elapsed);
        self.note_hold(helm == Helm::Held);
        let (robot, count) = (&*self.robot, self.robot.sensors.len());
        let (odometry, facing) = (self.odometer.reckoning(), self.odometer.facing());
        let motion = Motion { odometry, facing, seconds: elapsed.min(2.0 * self.tick_seconds) };
        self.wheels.update(acknowledged.then_some(command), pulses, elapsed);
        let ranged = proximity
            .filter(|seen| seen.0.len() == count)
            .is_some_and(|seen| self.ranging.update(&seen, &motion, robot));
        let light = light.as_ref().filter(|seen| seen.0.len() == count);
        // A sighting from an unknown pose would misplace the lamp.
        if let Some(light) = light.filter(|_| pulses.is_some()) {
            let glow = self.light.measure(light, &motion, robot);
            self.steering.update(glow.as_ref(), &motion);
            self.lamp.update(glow.as_ref(), &motion, self.steering.steering(), &robot.profile.light);
        }
        for (fresh, valid) in self.fresh.iter_mut().zip([ranged, light.is_some(), pulses.is_some()]) {
            *fresh = if valid { Some(tick) } else { *fresh };
        }
        let edge = self.edge.is_at_edge().then_some(Trouble::Edge);
        let estimate = Estimate {
            freshness: self.freshness(tick),
            may_be_at_edge: self.edge.may_be_at_edge(),
            trouble: edge.or(self.ranging.trouble(robot)).or(self.wheels.trouble()).or(self.steering.trouble()),
            faulty: Faulty { proximity: self.ranging.faulty(), light: self.light.faulty() },
            gaps: self.ranging.gaps(),
            stretch: self.ranging.surface.stretch,
            stretches: self.ranging.surface.count,
            floors_learned: floor::are_learned(odometry),
            odometry: *odometry,
            speeds: speeds.unwrap_or(command),
            lamp: self.lamp.fix(odometry),
        };
        if self.scale == 1.0 { estimate } else { estimate.enlarged(self.scale) }
    }

    /// During a hold anything may be mended or moved, so evidence from before it counts no longer.
    #[inline]
    fn note_hold(&mut self, held: bool) {
        if held || self.was_held {
            self.wheels = WheelWatch::new(&self.profile.odometry);
            self.steering = SteeringWatch::new(self.robot.profile.odometry.wheelbase_mm);
        }
        // Nor did anyone watch the robot move while its replies were missing.
        if held || self.was_held || self.freshness(self.last_tick.saturating_sub(1)) == Freshness::Stale {
            self.steering.forget_motion();
            self.ranging.forget_motion(self.odometer.reckoning());
        }
        if self.was_held && !held {
            self.lamp.start_track();
        }
        self.was_held = held;
    }

    #[inline]
    fn freshness(&self, tick: u64) -> Freshness {
        let [proximity, light, counters] =
            self.fresh.map(|fresh| fresh.map_or(u64::MAX, |then| tick.saturating_sub(then)));
        match proximity {
            _ if light.max(counters) as f32 * self.tick_seconds >= STALE_SECONDS => Freshness::Stale,
            0 => Freshness::Fresh,
            1 => Freshness::OneMissed,
            _ => Freshness::Stale,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::testing;
    use khepera_calibration::Mm;
    use khepera_protocol::Counters;

    /// After 240 mm of driving along the x axis, with a turn at first, past a lamp that falls off by the inverse square.
    fn lamp_after_passing(lamp: Vec2, power: f32) -> (LampFix, Vec2) {
        let (robot, mut counters) = (testing::robot(), Counters::default());
        let (mut estimator, mut truth) =
            (Estimator::new(robot.clone(), 0.05), Odometer::new(robot.profile.odometry, 10, 0.05));
        let turns = [WheelSpeeds::spin(5), WheelSpeeds::spin(-5)].into_iter().flat_map(|speeds| [speeds; 8]);
        let step = |(tick, speeds): (u64, WheelSpeeds)| {
            counters = Counters {
                left: counters.left + 5 * i32::from(speeds.left),
                right: counters.right + 5 * i32::from(speeds.right),
            };
            truth.update(Some(counters), 0.05);
            let offset = truth.reckoning().pose.to_local(lamp);
            let beam = offset.normalize() * power * 250.0 * (200.0 / offset.length()).powi(2);
            let light = Light(robot.sensors.map(|sensor| (500.0 - sensor.axis.dot(beam).max(0.0)).max(50.0) as u16));
            let proximity = Proximity([68 + 4 * (tick % 2) as u16; 8].into());
            let readings = Readings {
                counters: Some(counters),
                light: Some(light),
                proximity: Some(proximity),
                ..Readings::default()
            };
            estimator.update(&Input { tick, readings, ..Input::default() }, speeds, true)
        };
        let estimate = (0..).zip(turns.chain([WheelSpeeds::new(10, 10); 60])).map(step).last().unwrap();
        (estimate.lamp.unwrap(), estimate.odometry.pose.position)
    }

    #[test]
    fn a_lamp_of_unknown_power_is_placed_by_passing_it() {
        let lamp = Vec2::new(280.0, 150.0);
        for power in [0.4, 0.7, 1.0] {
            let (fix, here) = lamp_after_passing(lamp, power);
            assert!(
                fix.position.distance(lamp) < 30.0 && (fix.nearest..fix.furthest).contains(&Mm(lamp.distance(here))),
                "{fix:?}"
            );
            assert!((fix.power / power - 1.2).abs() < 0.35, "{power}: {fix:?}");
        }
    }

    #[test]
    fn driving_straight_at_a_lamp_bounds_its_distance_nowhere() {
        let (fix, _) = lamp_after_passing(Vec2::new(500.0, 0.0), 1.0);
        assert!(fix.furthest > Mm(1000.0) && fix.evidence == Evidence::Lacking, "{fix:?}");
    }
}
