//! What one viewer is sent: the robot once, and then whatever is new.

use crate::control::{Goal, Route};
use crate::daemon::{Audience, Decided, Handle, Outcome, Sample, Summary};
use crate::record::Lesson;
use khepera_calibration::Robot;
use khepera_protocol::{Phrasebook, Sense, WheelSpeeds};
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::Instant;

/// What only an emulator knows, ready to draw.
pub struct TrueWorld {
    pub fixed: Value,
    pub moving: Box<dyn Fn() -> Value + Send + Sync>,
}

/// How much of each stream has been sent.
#[derive(Default)]
struct Seen {
    events: u64,
    trail: u64,
    obstacles: u64,
    samples: u64,
    decisions: u64,
    episodes: u64,
    failures: u64,
    route: Option<Route>,
}

pub struct Frames<'a> {
    handle: &'a Handle,
    world: Option<&'a TrueWorld>,
    began: Instant,
    seen: Seen,
}

fn array(items: impl Iterator<Item = impl serde::Serialize>) -> Value {
    items.map(|item| json!(item)).collect()
}

fn decision(Decided { time, decision, winner, vocabulary }: &Decided) -> Value {
    let text = decision.reason().explain(*winner, *vocabulary);
    json!({ "seconds": time.as_secs_f64(), "text": text, "input": decision.explain_input(*vocabulary) })
}

fn episode(Lesson { number, time, reached, .. }: &Lesson) -> Value {
    json!({ "number": number, "seconds": time.as_secs_f64(), "reached": reached })
}

fn ending(summary: &Summary) -> Value {
    let tone = match summary {
        Summary { stop_confirmed: false, .. } => "bad",
        Summary { outcome: Outcome::GoalReached, .. } => "good",
        Summary { hold: Some(_), .. } => "wary",
        _ => "plain",
    };
    json!({ "outcome": summary.outcome, "tone": tone, "text": summary.ending_and_length() })
}

impl<'a> Frames<'a> {
    pub fn new(handle: &'a Handle, world: Option<&'a TrueWorld>) -> Self {
        Self { handle, world, began: Instant::now(), seen: Seen::default() }
    }

    pub fn greeting(&self) -> Value {
        let profile = &self.handle.setup.profile;
        let sensors = Robot::new(profile.clone()).sensors;
        let sensors = sensors.iter().enumerate().map(|(i, sensor)| {
            let (name, range) = (sensor.name.to_string(), profile.proximity.sensor(i).range());
            json!({ "name": name, "position": sensor.position, "axis": sensor.axis, "range_mm": range })
        });
        json!({ "robot": {
            "radius": profile.geometry.radius(),
            "sensors": array(sensors),
            "ground": profile.ground,
            "edges": profile.thresholds.rcs_edges_mm,
            "top_mm_s": profile.top_speed_mm_s(),
            "measures_speeds": Phrasebook::new(profile.dialect).read(Sense::Speeds).is_some(),
            "world": self.world.map(|world| &world.fixed),
        } })
    }

    fn sample(&self, sample: &Sample) -> Value {
        let setup = &self.handle.setup;
        let in_mm_s = |speeds: WheelSpeeds| setup.profile.odometry.in_mm_s(speeds).map(f32::round);
        json!({
            "seconds": sample.tick as f64 * setup.tick.as_secs_f64(),
            "wanted": in_mm_s(sample.wanted),
            "acknowledged": sample.acknowledged.map(in_mm_s),
            "measured": sample.measured.map(in_mm_s),
        })
    }

    pub fn frame(&mut self) -> Value {
        let mut seen = std::mem::take(&mut self.seen);
        let (status, truth) = (self.handle.status_for(Audience::Page), self.world.map(|world| (world.moving)()));
        let telemetry = self.handle.telemetry();
        let history = &telemetry.history;
        let no_nearer = history.nearest.map(|nearest| self.handle.setup.tick * nearest.ticks_since);
        let mut frame = json!({
            "clock_ms": self.began.elapsed().as_millis() as u64,
            "status": status,
            "status_age": telemetry.progress.at.elapsed().as_secs_f64(),
            "ending": telemetry.summary.as_ref().map(ending),
            "truth": truth,
            "no_nearer_seconds": no_nearer.as_ref().map(Duration::as_secs_f64),
            "failure_count": history.failures.total(),
            "events": array(history.events.unseen(&mut seen.events)),
            "streams": {
                "trail": array(history.trail.unseen(&mut seen.trail)),
                "obstacles": array(history.obstacles.unseen(&mut seen.obstacles)),
                "samples": array(history.samples.unseen(&mut seen.samples).map(|sample| self.sample(sample))),
                "decisions": array(history.decisions.unseen(&mut seen.decisions).map(decision)),
                "episodes": array(history.episodes.unseen(&mut seen.episodes).map(episode)),
                "failures": array(history.failures.unseen(&mut seen.failures).map(Duration::as_secs_f64)),
            },
        });
        if seen.route.as_ref() != Some(&telemetry.route) {
            let point = |goal: &Goal| if let Goal::Point(point) = *goal { Some(point) } else { None };
            frame["waypoints"] = array(telemetry.route.goals().iter().map(point));
            seen.route = Some(telemetry.route.clone());
        }
        self.seen = seen;
        frame
    }
}
