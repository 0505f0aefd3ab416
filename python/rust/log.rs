//! A run's log as arrays, with a row for each tick.

use crate::refused;
use khepera::record::{Digest, Entry, Event, LogReader, TickRecord, find_log};
use khepera_calibration::Odometry;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::{prelude::*, types::PyDict};
use std::path::{Path, PathBuf};

/// Rows of one width. NaN stands for what the log does not hold.
#[derive(Default)]
struct Table(Vec<f32>);

impl Table {
    fn push<T: Copy + Into<f32>>(&mut self, width: usize, row: Option<&[T]>) {
        self.0.extend((0..width).map(|i| row.and_then(|row| row.get(i)).map_or(f32::NAN, |&value| value.into())));
    }

    fn push_pair(&mut self, pair: Option<[f32; 2]>) {
        self.0.extend(pair.unwrap_or([f32::NAN; 2]));
    }
}

#[derive(Default)]
struct Columns {
    tick: Vec<i64>,
    seconds: Vec<f64>,
    proximity: Table,
    light: Table,
    gaps: Table,
    pose: Table,
    goal: Table,
    counters: Vec<f64>,
    speeds: Table,
    wanted: Table,
    command: Table,
    acknowledged: Vec<bool>,
    reason: Vec<&'static str>,
    restraint: Vec<&'static str>,
    command_us: Vec<i64>,
    events: Vec<Event>,
}

impl Columns {
    fn push(&mut self, record: &TickRecord, odometry: &Odometry, has_stages: bool) {
        let TickRecord { input, decision, .. } = record;
        let (readings, pose, sensors) = (&input.readings, decision.pose(), decision.estimate.gaps.0.len());
        self.tick.push(input.tick as i64);
        self.seconds.push(record.time.as_secs_f64());
        self.proximity.push(sensors, readings.proximity.as_ref().map(|proximity| &*proximity.0));
        self.light.push(sensors, readings.light.as_ref().map(|light| &*light.0));
        self.gaps.0.extend(decision.estimate.gaps.0.iter().map(|gap| gap.0));
        self.pose.0.extend([pose.position.x, pose.position.y, pose.heading]);
        self.goal.push_pair(decision.guidance.target.map(|goal| [goal.bearing, goal.position.distance(pose.position)]));
        self.counters
            .extend(readings.counters.map_or([f64::NAN; 2], |pulses| [pulses.left.into(), pulses.right.into()]));
        self.speeds.push_pair(readings.speeds.map(|speeds| odometry.in_mm_s(speeds)));
        self.wanted.push_pair(has_stages.then(|| odometry.in_mm_s(decision.choice.speeds)));
        self.command.push_pair(Some(odometry.in_mm_s(decision.speeds())));
        self.acknowledged.push(record.acknowledged);
        self.reason.push(decision.reason().name());
        self.restraint.push(if has_stages { decision.verdict.restraint.name() } else { "" });
        self.command_us.push(record.timing.command_us.into());
    }
}

fn read(path: &Path) -> anyhow::Result<(Columns, Digest, usize)> {
    let (reader, mut columns) = (LogReader::open(&find_log(path)?)?, Columns::default());
    let (profile, has_stages) = (reader.header.setup.profile.clone(), reader.header.has_stages());
    let digest = Digest::read(reader, |entry, _| match entry {
        Entry::Tick(record) => columns.push(record, &profile.odometry, has_stages),
        Entry::Event(event) => columns.events.push(event.clone()),
    })?;
    Ok((columns, digest, profile.geometry.sensors.len()))
}

/// Gives the columns, the log's digest and events as JSON, and any warning about how the log ends.
#[pyfunction]
pub fn read_log(py: Python, path: PathBuf) -> PyResult<(Bound<PyDict>, String, Option<String>)> {
    let (all, digest, sensors) = py.detach(|| read(&path)).map_err(refused)?;
    let (columns, rows) = (PyDict::new(py), all.tick.len());
    let tables = [
        ("proximity", all.proximity, sensors),
        ("light", all.light, sensors),
        ("gaps_mm", all.gaps, sensors),
        ("pose", all.pose, 3),
        ("goal", all.goal, 2),
        ("speeds_mm_s", all.speeds, 2),
        ("wanted_mm_s", all.wanted, 2),
        ("command_mm_s", all.command, 2),
    ];
    for (name, Table(values), width) in tables {
        columns.set_item(name, PyArray1::from_vec(py, values).reshape([rows, width])?)?;
    }
    columns.set_item("counters", PyArray1::from_vec(py, all.counters).reshape([rows, 2])?)?;
    columns.set_item("tick", PyArray1::from_vec(py, all.tick))?;
    columns.set_item("seconds", PyArray1::from_vec(py, all.seconds))?;
    columns.set_item("acknowledged", PyArray1::from_vec(py, all.acknowledged))?;
    columns.set_item("command_us", PyArray1::from_vec(py, all.command_us))?;
    for (name, words) in [("reason", all.reason), ("restraint", all.restraint)] {
        columns.set_item(name, py.import("numpy")?.call_method1("array", (words, "str"))?)?;
    }
    Ok((columns, serde_json::to_string(&(&digest, all.events)).map_err(refused)?, digest.warning()))
}
