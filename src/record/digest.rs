//! A run in a few numbers, the RCS paper's three among them: time, distance and bumper trips.

use super::{Ending, Entry, Event, EventKind, Header, LogReader, TickRecord};
use crate::control::{Change, ControllerFile, Reason, Trips};
use crate::plot::tallied;
use anyhow::Result;
use glam::Vec2;
use hdrhistogram::Histogram;
use serde::Serialize;
use std::{collections::BTreeMap, path::Path};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Digest {
    pub version: String,
    pub started: String,
    pub command: String,
    pub robot: String,
    pub note: Option<String>,
    pub trial: Option<u32>,
    pub config: serde_json::Value,
    pub profile: String,
    /// The name and hash of each, in the order that they ran.
    pub controllers: Vec<String>,
    pub goal: String,
    pub seed: u64,
    pub learning: bool,
    pub tick_ms: f64,
    /// How the run ended, if the log goes that far.
    pub outcome: Option<String>,
    /// The same in a word: `arrived`, `time-out`, `interrupted` or the name of a hold.
    pub cause: Option<String>,
    pub cut: bool,
    /// Those in the log.
    pub ticks: u64,
    /// They ran while the robot was held and still, and were left out.
    pub ticks_at_rest: u64,
    pub skipped_ticks: u64,
    pub seconds: f64,
    pub distance_mm: f64,
    pub bumper_trips: u32,
    /// The same, under the name that scripts know from the first release.
    collisions: u32,
    pub arrivals: u32,
    pub events: BTreeMap<&'static str, u64>,
    /// How late ticks began: the median, the 99th percentile and the worst.
    pub late_us: [u64; 3],
    #[serde(skip)]
    pub ending: Option<Ending>,
}

impl Digest {
    pub fn of(log: &Path) -> Result<Self> {
        Self::read(LogReader::open(log)?, |_, _| {})
    }

    /// Shows `visit` each entry, and whether a bumper trip began in it.
    pub fn read(reader: LogReader, mut visit: impl FnMut(&Entry, bool)) -> Result<Self> {
        Self::read_so_far(reader, |entry, trip_began, _| visit(entry, trip_began))
    }

    /// Also shows it the time, the distance and the counts up to that entry.
    pub(super) fn read_so_far(mut reader: LogReader, mut visit: impl FnMut(&Entry, bool, &Self)) -> Result<Self> {
        let (mut digest, has_stages) = (Self::before_first_tick(&reader.header), reader.header.has_stages());
        let (mut lateness, mut trips, mut last) =
            (Histogram::<u64>::new_with_max(u32::MAX.into(), 2)?, Trips::default(), None);
        for entry in reader.by_ref() {
            let mut trip_began = false;
            match &entry {
                Entry::Tick(tick) => {
                    digest.count_tick(tick, last.replace((tick.input.tick, tick.decision.pose().position)), has_stages);
                    trip_began = trips.note(tick.decision.tripped(), tick.time);
                    (digest.bumper_trips, digest.collisions) = (trips.count, trips.count);
                    lateness.saturating_record(tick.timing.late_us.into());
                }
                Entry::Event(event) => digest.count_event(event, has_stages),
            }
            visit(&entry, trip_began, &digest);
        }
        digest.late_us = [0.5, 0.99, 1.0].map(|quantile| lateness.value_at_quantile(quantile));
        digest.cut = reader.ending() != &Ending::Finished;
        digest.ending = Some(reader.ending().clone());
        Ok(digest)
    }

    fn before_first_tick(header: &Header) -> Self {
        let (setup, config) = (&header.setup, header.options());
        Self {
            version: header.version.clone(),
            started: humantime::format_rfc3339_seconds(header.started).to_string(),
            command: header.command(),
            robot: header.robot(),
            note: config["note"].as_str().map(String::from),
            trial: header.scene.trial,
            config,
            profile: format!(
                "{}, {}",
                setup.profile.model,
                if setup.profile.nominal { "nominal" } else { "calibrated" }
            ),
            controllers: vec![setup.controller.label()],
            goal: setup.route.to_string(),
            seed: setup.seed,
            learning: setup.learn,
            tick_ms: setup.tick.as_secs_f64() * 1000.0,
            ..Self::default()
        }
    }

    /// `before` is the last tick's number and place.
    #[inline]
    fn count_tick(&mut self, tick: &TickRecord, before: Option<(u64, Vec2)>, has_stages: bool) {
        let odometry = &tick.decision.estimate.odometry;
        let (number, place) = before.unwrap_or((tick.input.tick, odometry.pose.position));
        // Format 1 has no path, so the steps between its poses are added up.
        self.distance_mm = if has_stages {
            odometry.path.0.into()
        } else {
            self.distance_mm + f64::from(odometry.pose.position.distance(place))
        };
        let between = tick.input.tick.saturating_sub(number).saturating_sub(1);
        self.skipped_ticks = self.skipped_ticks.saturating_add(between.saturating_sub(tick.left_out.into()));
        self.ticks += 1;
        self.ticks_at_rest += u64::from(tick.left_out);
        self.seconds = tick.time.as_secs_f64();
        self.arrivals += u32::from(tick.decision.reason() == Reason::Arrived);
    }

    fn count_event(&mut self, event: &Event, has_stages: bool) {
        *self.events.entry(event.kind.name()).or_default() += 1;
        // A run goes on without ticks while its port is away. The first release counted only up to the last tick.
        if has_stages {
            self.seconds = self.seconds.max(event.time.as_secs_f64());
        }
        match &event.kind {
            EventKind::Change(Change::Install(_)) => {
                // Until the first program connects, the run has no name for it.
                self.controllers.pop_if(|last| last == ControllerFile::EXTERNAL);
                self.controllers.push(event.text.clone());
            }
            EventKind::End(cause) => (self.outcome, self.cause) = (Some(event.text.clone()), Some(cause.clone())),
            _ => {}
        }
    }

    pub fn warning(&self) -> Option<String> {
        self.ending.as_ref()?.warning()
    }

    /// Each that ran, with its hash.
    pub fn controller(&self) -> String {
        let controllers = match &self.controllers[..] {
            [first, between @ .., last] if between.len() > 2 => {
                format!("{first}, {} more, then {last}", between.len())
            }
            few => few.join(", then "),
        };
        controllers + if self.learning { ", learning" } else { "" }
    }

    pub fn measures(&self) -> [(&'static str, String); 5] {
        let outcome = self.outcome.clone().unwrap_or_else(|| "unknown: the log is cut".into());
        [
            ("Outcome", outcome),
            ("Time", format!("{:.1} s", self.seconds)),
            ("Distance", format!("{:.0} mm", self.distance_mm)),
            ("Bumper trips", self.bumper_trips.to_string()),
            ("Robot", self.robot.clone()),
        ]
    }

    pub fn details(&self) -> Vec<(&'static str, String)> {
        let [median, tail, worst] = self.late_us;
        let given = [("Note", self.note.clone()), ("Trial", self.trial.map(|number| number.to_string()))];
        let always = [
            ("Command", self.command.clone()),
            ("Started", format!("{} with khepera {}", self.started, self.version)),
            ("Controller", self.controller()),
            ("Profile", self.profile.clone()),
            ("Goal", format!("{} (arrivals: {})", self.goal, self.arrivals)),
            ("Seed", self.seed.to_string()),
            (
                "Ticks",
                format!(
                    "{} of {} ms, {} more at rest, {} skipped",
                    self.ticks, self.tick_ms, self.ticks_at_rest, self.skipped_ticks
                ),
            ),
            ("Lateness", format!("median {median} µs, 99th percentile {tail} µs, worst {worst} µs")),
            ("Events", tallied(&self.events, "none")),
        ];
        given.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(always).collect()
    }
}
