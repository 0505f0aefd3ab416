//! The pose from the wheel counters.

use crate::{Mm, Pose, doubt::Doubt, wrap_angle};
use glam::Vec2;
use khepera_protocol::{Counters, WheelSpeeds};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Odometry {
    pub wheelbase_mm: Mm,
    pub left_mm_per_pulse: f32,
    pub right_mm_per_pulse: f32,
    /// Pulses a second at a speed of one.
    #[serde(default = "usual_pulse_rate")]
    pub pulse_rate: f32,
    /// Higher bits are ignored.
    #[serde(default = "usual_counter_bits")]
    pub counter_bits: u32,
}

fn usual_pulse_rate() -> f32 {
    100.0
}

fn usual_counter_bits() -> u32 {
    i32::BITS
}

impl Odometry {
    /// The advance in mm and the turn in radians for these pulses.
    #[inline]
    pub fn motion(&self, left: f32, right: f32) -> (f32, f32) {
        let (left, right) = (left * self.left_mm_per_pulse, right * self.right_mm_per_pulse);
        ((left + right) / 2.0, (right - left) / self.wheelbase_mm.0)
    }

    /// The mm/s of one speed unit.
    #[inline]
    pub fn unit_speed(&self) -> f32 {
        self.motion(self.pulse_rate, self.pulse_rate).0
    }

    /// Each wheel's pulses from one reading to another, the shorter way round its counter.
    #[inline]
    pub fn step(&self, from: Counters, to: Counters) -> [i32; 2] {
        let spare = i32::BITS - self.counter_bits;
        [to.left.wrapping_sub(from.left), to.right.wrapping_sub(from.right)].map(|pulses| pulses << spare >> spare)
    }

    /// Left, then right.
    #[inline]
    pub fn in_mm_s(&self, speeds: WheelSpeeds) -> [f32; 2] {
        [speeds.left, speeds.right].map(|units| f32::from(units) * self.unit_speed())
    }

    /// The nearest speeds that the robot can be sent. Any beyond its range keep their curve.
    #[inline]
    pub fn nearest_speeds(&self, mm_s: [f64; 2]) -> WheelSpeeds {
        let fastest = mm_s[0].abs().max(mm_s[1].abs());
        let unit = f64::from(self.unit_speed()).max(fastest / f64::from(WheelSpeeds::MAX));
        let [left, right] = mm_s.map(|speed| (speed / unit + 0.5f64.copysign(speed)) as i8);
        WheelSpeeds::new(left, right)
    }
}

/// Where the robot is by its wheels, from the pose at the first reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reckoning {
    pub pose: Pose,
    /// The true position is very likely within this, unless the wheels slipped or a hand moved it.
    pub doubt: Mm,
    /// The net turn in radians, whole turns included.
    pub rotation: f32,
    /// How far the centre has gone.
    pub path: Mm,
    /// How far the wheels have gone, turns on the spot included.
    pub wheel_travel: Mm,
    /// How far the wheels may have gone while their counters were restarted.
    pub uncounted: Mm,
}

/// The share of an outage's travel by which the path may have differed from one arc.
const OUTAGE_DOUBT: f32 = 0.03;

impl Reckoning {
    /// With each length times `factor`.
    #[inline]
    pub fn scaled(&self, factor: f32) -> Self {
        let [doubt, path, wheel_travel, uncounted] =
            [self.doubt, self.path, self.wheel_travel, self.uncounted].map(|Mm(mm)| Mm(mm * factor));
        let pose = Pose { position: self.pose.position * factor, ..self.pose };
        Self { pose, doubt, rotation: self.rotation, path, wheel_travel, uncounted }
    }
}

#[derive(Clone, Debug)]
pub struct Odometer {
    constants: Odometry,
    top_speed: f32,
    /// A longer wait between two readings is an outage.
    usual_seconds: f32,
    last: Option<Counters>,
    seconds_since_last: f32,
    /// The pulses of the faster wheel in the last step, and the mm/s and radians/s of that step.
    last_step: f32,
    last_rates: Vec2,
    /// Readings that cannot simply follow `last`: the newest, and how many in a row agreed.
    refused: Option<(Counters, u8)>,
    jumps: u32,
    reckoning: Reckoning,
    doubt: Doubt,
    facing: Vec2,
    pulses: [i64; 2],
    /// The rotation, the path and the wheels' travel, which outgrow an `f32`'s precision.
    totals: [f64; 3],
}

impl Odometer {
    pub fn new(constants: Odometry, top_speed: i8, tick_seconds: f32) -> Self {
        Self {
            constants,
            top_speed: top_speed.into(),
            usual_seconds: (2.0 * tick_seconds).max(0.25),
            last: None,
            seconds_since_last: 0.0,
            last_step: 0.0,
            last_rates: Vec2::ZERO,
            refused: None,
            jumps: 0,
            reckoning: Reckoning::default(),
            doubt: Doubt::default(),
            facing: Vec2::X,
            pulses: [0; 2],
            totals: [0.0; 3],
        }
    }

    /// After a reboot: keeps the pose, and takes the next reading as its new zero.
    pub fn rebase(&mut self) {
        let [mm, radians] = (std::mem::take(&mut self.last_rates) * self.seconds_since_last).to_array();
        self.doubt.add(mm / 2.0, radians / 2.0);
        self.reckoning.uncounted.0 += mm;
        self.last = None;
    }

    /// The most pulses that a wheel can make. Half as much again, and 20 ms, cover overshoot and a
    /// late sample.
    fn reach(&self, seconds: f32) -> f32 {
        self.top_speed * self.constants.pulse_rate * (seconds * 1.5 + 0.02)
    }

    /// Takes what was read `seconds` after the previous call. If that is believed, gives each
    /// wheel's pulses since the last reading that was.
    #[inline]
    pub fn update(&mut self, counters: Option<Counters>, seconds: f32) -> Option<[i32; 2]> {
        self.seconds_since_last += seconds;
        let now = counters?;
        let constants = self.constants;
        // Half way round a counter, forwards cannot be told from backwards.
        let half_way_mm = (1u32 << (constants.counter_bits - 1)) as f32 * constants.left_mm_per_pulse;
        if self.last_rates.x * self.seconds_since_last > half_way_mm {
            self.rebase();
        }
        let step = |from: Counters| constants.step(from, now);
        let within = |pulses: f32, from| step(from).iter().all(|step| step.unsigned_abs() as f32 <= pulses);
        let usual = self.reach(self.seconds_since_last.min(self.usual_seconds));
        // The last step may have been a small counter's lost digit, so there is room to take it back.
        if let Some(last) = self.last.filter(|&last| !within(usual + self.last_step, last)) {
            // A lost digit looks like a jump, so the less likely the jump, the more readings must agree.
            // A reboot also stops the wheels, so it leaves the counters near zero.
            let near_zero = constants.pulse_rate.max(self.reach(seconds.min(self.usual_seconds)));
            let restarted = within(near_zero, Counters::default());
            let rolled_on = !restarted && within(self.reach(self.seconds_since_last), last);
            let needed = if rolled_on {
                2
            } else if restarted {
                4
            } else {
                10
            };
            let agreeing =
                self.refused.filter(|&(earlier, _)| within(usual, earlier)).map_or(1, |(_, count)| count + 1);
            if agreeing < needed {
                self.refused = Some((now, agreeing));
                return None;
            }
            if !rolled_on {
                self.jumps += 1;
                self.rebase();
            }
        }
        let pulses = step(self.last.unwrap_or(now));
        self.roll(pulses);
        self.last_step = (pulses[0].unsigned_abs().max(pulses[1].unsigned_abs()) as f32).min(usual);
        (self.last, self.refused, self.seconds_since_last) = (Some(now), None, 0.0);
        Some(pulses)
    }

    #[inline]
    fn roll(&mut self, [left, right]: [i32; 2]) {
        let (advance, turn) = self.constants.motion(left as f32, right as f32);
        let wheel_travel = self.constants.motion((left as f32).abs(), (right as f32).abs()).0;
        let (pose, mut chord) = (&mut self.reckoning.pose, self.facing * advance);
        if turn != 0.0 {
            // An arc's chord points along the heading at its middle.
            let half_turn = Vec2::from_angle(turn / 2.0);
            chord = chord.rotate(half_turn) * (half_turn.y / (turn / 2.0));
            pose.heading = wrap_angle(pose.heading + turn);
            self.facing = pose.facing();
        }
        pose.position += chord;
        self.doubt.travel(chord, advance, turn, wheel_travel, self.constants.wheelbase_mm.0);
        if self.seconds_since_last > self.usual_seconds {
            self.doubt.add(OUTAGE_DOUBT * wheel_travel, 0.0);
        }
        self.last_rates = Vec2::new(wheel_travel, turn.abs()) / self.seconds_since_last.max(1e-3);
        self.pulses = [self.pulses[0] + i64::from(left), self.pulses[1] + i64::from(right)];
        for (total, added) in self.totals.iter_mut().zip([turn, advance.abs(), wheel_travel]) {
            *total += f64::from(added);
        }
        let [rotation, path, wheel_travel] = self.totals.map(|total| total as f32);
        let doubt = self.doubt.radius(pose.position);
        self.reckoning =
            Reckoning { doubt, rotation, path: Mm(path), wheel_travel: Mm(wheel_travel), ..self.reckoning };
    }

    #[inline]
    pub fn reckoning(&self) -> &Reckoning {
        &self.reckoning
    }

    /// How often the counters have restarted unannounced.
    pub fn jumps(&self) -> u32 {
        self.jumps
    }

    /// The heading as a unit vector.
    pub fn facing(&self) -> Vec2 {
        self.facing
    }

    /// Each wheel's net pulses, which never wrap.
    pub fn pulses(&self) -> [i64; 2] {
        self.pulses
    }
}
