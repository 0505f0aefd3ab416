//! Moving the robot on its encoders while keeping all that it senses.

use super::room_in_words;
use crate::control::{EdgeWatch, Halt, Readings, Trouble, WheelWatch, capped};
use crate::daemon::{Hold, Parting, Platform, SHORTEST_SLEEP, guardian::Pulse};
use crate::link::{Link, LinkError};
use anyhow::{Result, bail, ensure};
use glam::Vec2;
use khepera_calibration::{Odometer, Pose, Robot, Zone};
use khepera_protocol::{Light, Order, Proximity, Report, Sense, WheelSpeeds};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{f32::consts::PI, ops::RangeInclusive, time::Duration};
use tokio::time::Instant;

/// Replies may fail for this long.
const PATIENCE: Duration = Duration::from_secs(1);
const REPLIES_FAIL: &str = "the robot's replies keep failing; check its power and cable";
/// The sensors have nothing new to say sooner.
const REFRESH: Duration = Duration::from_millis(20);

/// A turn is as fast as gives a reading every so many radians, and so two or more of each sensor
/// while it faces a wall.
const TURN_BETWEEN_READINGS: f32 = 0.1;
const TURN_SPEEDS: RangeInclusive<f32> = 5.0..=10.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Glimpse {
    pub pulses: [i64; 2],
    pub pose: Pose,
    pub rotation: f32,
    pub proximity: Proximity,
    pub light: Light,
    /// What the wheels were doing.
    pub speeds: WheelSpeeds,
}

pub struct Bench<'a, P: Platform> {
    platform: &'a mut P,
    link: &'a mut Link<P::Port>,
    pub robot: &'a Robot,
    quit: &'a AtomicBool,
    reads_light: bool,
    odometer: Odometer,
    wheels: WheelWatch,
    edge: EdgeWatch,
    sees_ground: bool,
    last_read: Instant,
    /// The shortest time so far that a reading has taken.
    quickest: Duration,
    slept_before: Duration,
    guardian_timeout: Duration,
    /// Private, so that nothing computes on them while the guardian waits for a heartbeat.
    glimpses: Vec<Glimpse>,
}

impl<'a, P: Platform> Bench<'a, P> {
    pub fn new(
        platform: &'a mut P,
        link: &'a mut Link<P::Port>,
        robot: &'a Robot,
        quit: &'a AtomicBool,
        reads_light: bool,
        guardian_timeout: Duration,
    ) -> Result<Self> {
        platform.guard(link, guardian_timeout)?;
        let odometer = Odometer::new(robot.profile.odometry, robot.profile.max_speed, 0.1);
        let slept_before = platform.total_sleep();
        Ok(Self {
            slept_before,
            guardian_timeout,
            platform,
            link,
            robot,
            quit,
            reads_light,
            odometer,
            wheels: WheelWatch::new(&robot.profile.odometry),
            edge: EdgeWatch::new(robot.profile.ground),
            sees_ground: false,
            last_read: Instant::now(),
            quickest: Duration::MAX,
            glimpses: Vec::new(),
        })
    }

    pub fn glimpse_count(&self) -> usize {
        self.glimpses.len()
    }

    pub fn into_glimpses(self) -> Vec<Glimpse> {
        self.glimpses
    }

    /// Runs `compute` with the robot stopped and unguarded, so it may take any time.
    pub async fn analyze<T>(&mut self, compute: impl FnOnce(&[Glimpse]) -> Result<T>) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        while !self.link.is_stopped() {
            ensure!(Instant::now() < deadline, REPLIES_FAIL);
            self.step(WheelSpeeds::ZERO).await?;
        }
        self.platform.release(Parting::Parked);
        let result = compute(&self.glimpses)?;
        self.platform.guard(self.link, self.guardian_timeout)?;
        Ok(result)
    }

    /// Moves to `mm` from the start, away from what the robot faced there, and ends facing that again. Says whether
    /// nothing was in the way. No ground sensor faces backwards, so a robot that has them turns round for the move.
    pub async fn retreat_to(&mut self, mm: f32) -> Result<bool> {
        let start = self.latest().await?;
        if !self.sees_ground || start.pose.position.length() >= mm {
            return self.drive_to(mm, -1).await;
        }
        self.turn_to(start.rotation + PI).await?;
        let is_clear = self.drive_to(mm, 1).await?;
        self.turn_to(start.rotation).await?;
        Ok(is_clear)
    }

    async fn ask(&mut self, order: &Order) -> Result<Option<Report>> {
        ensure!(
            self.platform.beat() != Pulse::Acted,
            "the program froze and the guardian stopped the robot; start again"
        );
        ensure!(self.platform.total_sleep() < self.slept_before + SHORTEST_SLEEP, "the computer slept; start again");
        match self.link.ask(order).await {
            Err(error @ LinkError::Closed(_)) => Err(error.into()),
            reply => Ok(reply.ok()),
        }
    }

    async fn try_step(&mut self, speeds: WheelSpeeds) -> Result<Option<Glimpse>> {
        ensure!(!self.quit.load(Ordering::Relaxed), "interrupted");
        let acknowledged = self.ask(&self.link.phrases.drive(speeds)).await?.is_some();
        self.platform.sleep_until(self.last_read + REFRESH).await;
        let seconds = std::mem::replace(&mut self.last_read, Instant::now()).elapsed().as_secs_f32();
        let mut readings = Readings::default();
        let senses = [Sense::Counters, Sense::Proximity, Sense::Ground]
            .into_iter()
            .chain(self.reads_light.then_some(Sense::Light));
        let phrases = self.link.phrases;
        for order in senses.filter_map(|sense| phrases.read(sense)) {
            if let Some(report) = self.ask(&order).await? {
                readings.take_in(report);
            }
        }
        let pulses = self.odometer.update(readings.counters, seconds);
        self.wheels.update(acknowledged.then_some(speeds), pulses, seconds);
        self.edge.update(&readings.ground);
        self.sees_ground |=
            !readings.ground.0.is_empty() && self.robot.profile.ground.is_some_and(|ground| ground.least > 0);
        readings.discard_proximity_without_ground(&phrases);
        if let Some(trouble) = self.wheels.trouble().or(self.edge.is_at_edge().then_some(Trouble::Edge)) {
            if let Some(order) = phrases.revive() {
                self.ask(&order).await?;
            }
            bail!("{}; mend that and start again", Hold::Halted(Halt::Trouble(trouble)).cause());
        }
        ensure!(
            !self.link.take_reboot() && self.odometer.jumps() == 0,
            "the robot restarted; check its power and start again"
        );
        let light = if self.reads_light { readings.light } else { Some(Light::default()) };
        let (Some(proximity), Some(light), Some(_)) = (readings.proximity, light, pulses) else {
            return Ok(None);
        };
        Ok(Some(Glimpse {
            pulses: self.odometer.pulses(),
            pose: self.odometer.reckoning().pose,
            rotation: self.odometer.reckoning().rotation,
            proximity,
            light: self.robot.profile.falling_light(light),
            speeds,
        }))
    }

    /// Sets the wheels and reads the sensors. The wheels wait from the second failure in a row, and at any sign of an edge.
    pub async fn step(&mut self, speeds: WheelSpeeds) -> Result<Glimpse> {
        let (speeds, began) = (capped(speeds, self.robot.profile.max_speed), Instant::now());
        for attempt in 0.. {
            let may_move = attempt < 2 && !self.edge.may_be_at_edge();
            if let Some(glimpse) = self.try_step(if may_move { speeds } else { WheelSpeeds::ZERO }).await? {
                self.quickest = self.quickest.min(began.elapsed());
                self.glimpses.push(glimpse);
                return Ok(glimpse);
            }
            if attempt >= 5 && began.elapsed() > PATIENCE {
                break;
            }
        }
        bail!(REPLIES_FAIL)
    }

    /// The reading that ended the last move, or else a first one.
    pub async fn latest(&mut self) -> Result<Glimpse> {
        match self.glimpses.last() {
            Some(&glimpse) => Ok(glimpse),
            None => self.step(WheelSpeeds::ZERO).await,
        }
    }

    /// Drives as `steer` says until it says no more, then stops. The wheels should travel about `mm`.
    pub async fn drive(&mut self, mm: f32, mut steer: impl FnMut(&Glimpse) -> Option<WheelSpeeds>) -> Result<Glimpse> {
        let mut now = self.latest().await?;
        let limit = self.odometer.reckoning().wheel_travel.0 + 1.2 * mm.abs() + 20.0 * self.robot.scale;
        while let Some(speeds) = steer(&now) {
            now = self.step(speeds).await?;
            ensure!(
                self.odometer.reckoning().wheel_travel.0 < limit,
                "a move did not end where it should; check that both wheels turn freely, and start again"
            );
        }
        self.step(WheelSpeeds::ZERO).await
    }

    /// Drives straight, backwards for a negative `direction`, until the robot is `mm` from where
    /// it started the routine. Says whether it got there without something being in the way.
    pub async fn drive_to(&mut self, mm: f32, direction: i8) -> Result<bool> {
        let (profile, mut blocked) = (&self.robot.profile, false);
        let leading = if direction > 0 { self.robot.ahead() } else { self.robot.zone(Zone::Rear) };
        let at_start = self.latest().await?;
        let gap = |now: &Glimpse, i: usize| {
            // The floors are not measured yet, and one may be far above the profile's.
            let sensor = profile.proximity.sensor(i);
            let floor = f32::from(at_start.proximity.0[i])
                .clamp(sensor.floor, sensor.floor + profile.proximity.floor_tolerance);
            sensor.gap_above(floor, now.proximity.0[i].into())
        };
        let start_is_ahead = at_start.pose.to_local(Vec2::ZERO).x * f32::from(direction) > mm;
        let outwards = if start_is_ahead { -1.0 } else { 1.0 };
        self.drive(mm - at_start.pose.position.length(), |now| {
            // On the way back, what lies ahead is the wall that it started from.
            blocked = !start_is_ahead && leading.iter().any(|i| gap(now, i) < profile.thresholds.rcs_edges_mm[0]);
            let remaining = (mm - now.pose.position.length()) * outwards;
            let speed = direction * (4.0 * remaining / profile.odometry.unit_speed()).clamp(1.0, 8.0) as i8;
            (remaining > 0.3 && !blocked).then_some(WheelSpeeds::new(speed, speed))
        })
        .await?;
        Ok(!blocked)
    }

    /// What to say when there is not this much room, in mm for a Khepera II.
    pub fn clear(&self, mm: f32) -> String {
        format!("clear {} around it and start again", room_in_words(mm, &self.robot.profile))
    }

    /// Turns on the spot to a net rotation.
    pub async fn turn_to(&mut self, rotation: f32) -> Result<()> {
        let turn = rotation - self.latest().await?.rotation;
        let (direction, odometry) = (turn.signum(), self.robot.profile.odometry);
        let unit_turn_rate = odometry.motion(-odometry.pulse_rate, odometry.pulse_rate).1;
        let brisk = TURN_BETWEEN_READINGS / (unit_turn_rate * self.quickest.as_secs_f32());
        self.drive(turn * odometry.wheelbase_mm.0 / 2.0, |now| {
            let remaining = (rotation - now.rotation) * direction;
            // Slower at the end, so as not to overshoot.
            let speed = brisk.min(remaining * 40.0).clamp(*TURN_SPEEDS.start(), *TURN_SPEEDS.end());
            (remaining > 0.0).then(|| WheelSpeeds::spin((direction * speed) as i8))
        })
        .await
        .map(drop)
    }
}
