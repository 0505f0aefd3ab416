//! A log as CSV, a row for each tick. It holds no user's text, so no cell can be a formula.

use super::{Ending, Entry, Lessons, LogReader, TickRecord};
use crate::control::Reason;
use anyhow::Result;
use khepera_protocol::PerSensor;
use std::{array::from_fn, io::Write};

fn header(sensors: usize, ground_sensors: usize) -> Vec<String> {
    let each_sensor = |name: &'static str, unit: &'static str| (0..sensors).map(move |i| format!("{name}_{i}_{unit}"));
    let named = |names: &'static str| names.split(' ').map(String::from);
    named("tick time_s")
        .chain(each_sensor("proximity", "counts"))
        .chain(each_sensor("light", "counts"))
        .chain(named("counter_left_pulses counter_right_pulses speed_left_units speed_right_units"))
        .chain(each_sensor("gap", "mm"))
        .chain(named("x_mm y_mm heading_rad goal_bearing_rad goal_distance_mm codified reason rule units"))
        .chain(named("command_left_units command_right_units tripped acknowledged late_us command_us busy_us"))
        .chain(named("pose_doubt_mm goal_doubt_mm wanted_left_units wanted_right_units restraint"))
        .chain(named("waypoints episode episode_ending failure"))
        .chain((0..ground_sensors).map(|i| format!("ground_{i}_counts")))
        .collect()
}

/// A missing reply leaves its cells empty.
fn cells<T: Copy, const N: usize>(values: Option<[T; N]>) -> [Option<T>; N] {
    from_fn(|i| values.map(|values| values[i]))
}

pub fn export(reader: LogReader, out: impl Write) -> Result<Ending> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    let (sensors, has_stages) = (reader.header.setup.profile.geometry.sensors.len(), reader.header.has_stages());
    let counts = |readings: Option<PerSensor<u16>>| PerSensor::from_fn(sensors, |i| readings?.get(i).copied());
    let ground_sensors = reader.header.setup.profile.dialect.ground_sensors();
    csv.write_record(header(sensors, ground_sensors))?;
    let mut lessons = Lessons::new(reader.header.setup.learn);
    let ending = reader.feed(|entry| {
        let ended = lessons.follow(entry);
        let Entry::Tick(TickRecord { time, input, decision, acknowledged, timing, .. }) = entry else {
            return Ok(());
        };
        let (readings, pose, reason) = (input.readings, decision.pose(), decision.reason());
        let (target, wanted) = (decision.guidance.target, decision.choice.speeds);
        csv.serialize((
            (input.tick, time.as_micros() as f64 / 1e6),
            counts(readings.proximity.map(|proximity| proximity.0)),
            counts(readings.light.map(|light| light.0)),
            cells(readings.counters.map(|counters| [counters.left, counters.right])),
            cells(readings.speeds.map(|speeds| [speeds.left, speeds.right])),
            decision.estimate.gaps.0.map(|gap| gap.0),
            [pose.position.x, pose.position.y, pose.heading],
            cells(target.map(|target| [target.bearing, target.distance.0])),
            (decision.choice.codified, reason.name()),
            if let Reason::Rule(index) = reason { Some(u32::from(index) + 1) } else { None },
            matches!(reason, Reason::Units(_)).then(|| reason.label()),
            (decision.speeds().left, decision.speeds().right, u8::from(decision.tripped()), u8::from(*acknowledged)),
            [timing.late_us, timing.command_us, timing.busy_us],
            (
                has_stages.then_some(decision.estimate.odometry.doubt.0),
                target.filter(|_| has_stages).map(|target| target.doubt.0),
                cells(has_stages.then_some([wanted.left, wanted.right])),
                has_stages.then_some(decision.verdict.restraint.name()),
            ),
            (
                has_stages.then_some(decision.guidance.waypoints),
                ended.map(|lesson| lesson.number).or(lessons.current()),
                ended.map(|lesson| lesson.ending()),
                decision.choice.failure.map(|broken| broken.name()),
            ),
            PerSensor::from_fn(ground_sensors, |i| readings.ground.0.get(i).copied()),
        ))?;
        Ok(())
    })?;
    csv.flush()?;
    Ok(ending)
}
