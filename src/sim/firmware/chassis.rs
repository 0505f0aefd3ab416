//! What every firmware has to work with: two motor controllers, and sensors that refresh now and then.

use crate::sim::{Simulator, Step};
use glam::Vec2;
use khepera_protocol::{Counters, Ground, Light, Proximity, WheelSpeeds};
use std::time::Duration;

/// The speed controller's period.
const PERIOD: Duration = Duration::from_millis(10);
/// A motor that is driven and has not turned for this many periods is blocked.
const BLOCKED_AFTER: u32 = 30;
/// A top speed, and its gain in a period.
pub const USUAL_RAMP: (f32, f32) = (20.0, 0.25);

#[derive(Clone, Copy, Debug)]
enum Mode {
    Speed(Vec2),
    Position(Counters),
}

/// Speeds are in the units of [`WheelSpeeds`], unless a name says otherwise.
#[derive(Debug)]
pub struct Chassis {
    pub simulator: Simulator,
    step: Step,
    periods: u32,
    mode: Mode,
    pub ramps: [(f32, f32); 2],
    targets: Vec2,
    /// If a blocked motor switches both off until [`Chassis::revive`]: for how many periods one has been.
    blocked: Option<u32>,
    pub proximity: Proximity,
    pub light: Light,
    pub ground: Ground,
}

impl Chassis {
    pub fn new(mut simulator: Simulator) -> Self {
        Self {
            step: Step::new(PERIOD.as_secs_f32(), simulator.specimen()),
            periods: 0,
            mode: Mode::Speed(Vec2::ZERO),
            ramps: [USUAL_RAMP; 2],
            targets: Vec2::ZERO,
            blocked: None,
            proximity: simulator.proximity(),
            light: simulator.light(),
            ground: simulator.ground(),
            simulator,
        }
    }

    /// What the wheels have been told. It is zero only if they are to stand.
    pub fn commanded(&self) -> WheelSpeeds {
        let speeds = if let Mode::Speed(speeds) = self.mode { speeds } else { self.targets.trunc() };
        let whole = |speed: f32| if speed == 0.0 { 0 } else { speed.abs().round().max(1.0).copysign(speed) as i8 };
        WheelSpeeds::new(whole(speeds.x), whole(speeds.y))
    }

    pub fn reset(&mut self) {
        (self.mode, self.ramps) = (Mode::Speed(Vec2::ZERO), [USUAL_RAMP; 2]);
        self.simulator.set_counters(Counters::default());
    }

    /// Switches the motors on, idle, and arms their protection.
    pub fn revive(&mut self) {
        (self.mode, self.blocked) = (Mode::Speed(Vec2::ZERO), Some(0));
    }

    /// In the robot's own units, of which one is `pulse_rate` pulses a second.
    pub fn drive(&mut self, [left, right]: [i32; 2], pulse_rate: f32) {
        let share = pulse_rate / self.simulator.specimen().odometry.pulse_rate;
        self.mode = Mode::Speed(Vec2::new(left as f32, right as f32) * share);
    }

    /// What stands for a robot's own way of avoiding obstacles.
    pub fn drive_off(&mut self) {
        self.mode = Mode::Speed(Vec2::splat(5.0));
    }

    pub fn move_to(&mut self, [left, right]: [i32; 2]) {
        self.mode = Mode::Position(Counters { left, right });
    }

    /// In the same units as for [`Chassis::drive`].
    pub fn measured(&self, pulse_rate: f32) -> [i32; 2] {
        let share = self.simulator.specimen().odometry.pulse_rate / pulse_rate;
        (self.simulator.wheel_speeds() * share).round().to_array().map(|speed| speed as i32)
    }

    pub fn counters(&self) -> [i32; 2] {
        let Counters { left, right } = self.simulator.counters();
        [left, right]
    }

    pub fn set_counters(&mut self, [left, right]: [i32; 2]) {
        self.simulator.set_counters(Counters { left, right });
    }

    /// Of a pack of two cells, which falls fast at its end.
    pub fn millivolts(&self) -> u32 {
        (6000.0 + 2400.0 * libm::powf(f32::from(self.simulator.battery_percent()) / 100.0, 0.4)) as u32
    }

    pub fn uptime(&self) -> Duration {
        PERIOD * self.periods
    }

    pub fn run_until(&mut self, now: Duration) {
        while PERIOD * (self.periods + 1) <= now {
            self.periods += 1;
            self.targets = match self.mode {
                _ if self.blocked >= Some(BLOCKED_AFTER) => Vec2::ZERO,
                Mode::Speed(speeds) => speeds,
                Mode::Position(_) => Vec2::from_array([0, 1].map(|wheel| self.trapezoid(wheel))),
            };
            self.simulator.set_targets(self.targets);
            self.simulator.advance(&self.step);
            if let Some(periods) = self.blocked.as_mut().filter(|periods| **periods < BLOCKED_AFTER) {
                let is_held = self.simulator.wheel_speeds().abs().cmplt(0.02 * self.targets.abs()).any();
                *periods = if is_held { *periods + 1 } else { 0 };
            }
            if self.periods.is_multiple_of(self.simulator.specimen().model.build().refresh_periods) {
                (self.proximity, self.light) = (self.simulator.proximity(), self.simulator.light());
                self.ground = self.simulator.ground();
            }
        }
    }

    /// None unless it is going to a position.
    pub fn position_errors(&self) -> Option<[i32; 2]> {
        let (Mode::Position(goal), [left, right]) = (self.mode, self.counters()) else { return None };
        Some([goal.left.wrapping_sub(left), goal.right.wrapping_sub(right)])
    }

    fn trapezoid(&self, wheel: usize) -> f32 {
        let (top_speed, gain) = self.ramps[wheel];
        let pulses_a_period = self.simulator.specimen().odometry.pulse_rate * PERIOD.as_secs_f32();
        let error = self.position_errors().unwrap_or_default()[wheel] as f32 / pulses_a_period;
        // The last term is the final approach, slow enough for the motors' lag.
        let wanted = top_speed.min((2.0 * gain * error.abs()).sqrt()).min(error.abs() / 12.0).copysign(error);
        wanted.clamp(self.targets[wheel] - gain, self.targets[wheel] + gain)
    }
}
