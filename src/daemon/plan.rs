//! What a run is asked to do, and how it went.

use super::{Hold, Progress, program::Punctuality};
use crate::control::{Goal, Setup};
use crate::link::LinkCounters;
use crate::record::{INTERRUPTED, TIME_OUT};
use khepera_calibration::Mm;
use serde::Serialize;
use std::sync::{Arc, atomic::AtomicBool};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Plan {
    pub setup: Setup,
    pub duration: Option<Duration>,
    pub auto_resume: bool,
    /// Hold at the goal instead of ending.
    pub stay: bool,
    pub start_held: bool,
    /// End instead of waiting for the user, when held by a fault or by doubt.
    pub ends_when_held: bool,
    pub quit: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    GoalReached,
    DurationOver,
    Interrupted,
    GivenUp,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["goal reached", "duration over", "interrupted", "given up"][self as usize]
    }
}

impl Serialize for Outcome {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub outcome: Outcome,
    /// The fault or doubt that held the robot at the end.
    #[serde(serialize_with = "by_name")]
    pub hold: Option<Hold>,
    /// It ended in a hold that `stop` or the computer's sleep had asked for.
    #[serde(skip)]
    pub was_stopped: bool,
    /// How far from a point goal that was reached the robot may truly be.
    pub doubt_mm: Option<f32>,
    pub seconds: f64,
    pub path_mm: f32,
    pub ticks: u64,
    pub overruns: u64,
    pub bumper_trips: u32,
    pub link_errors: u64,
    pub link: LinkCounters,
    pub stop_confirmed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<Punctuality>,
}

fn by_name<S: serde::Serializer>(hold: &Option<Hold>, serializer: S) -> Result<S::Ok, S::Error> {
    hold.map(Hold::name).serialize(serializer)
}

/// What must follow any claim that a point was reached.
pub fn by_odometry(doubt_mm: f32) -> String {
    format!(" by odometry (±{:.0} mm)", doubt_mm.ceil())
}

impl Summary {
    /// The run had come to `progress` when it `ended`, and `path` is as its log has it.
    pub(super) fn new(outcome: Outcome, progress: &Progress, ended: Duration, path: Mm, stop_confirmed: bool) -> Self {
        let Progress { state, goal, record, ticks, overruns, bumper_trips, link, program, .. } = *progress;
        let at_point = outcome == Outcome::GoalReached && matches!(goal, Goal::Point(_));
        Self {
            outcome,
            hold: state.hold().filter(|hold| !hold.is_deliberate()),
            doubt_mm: at_point.then_some(record.decision.estimate.odometry.doubt.0.ceil()),
            was_stopped: matches!(state.hold(), Some(Hold::Stopped | Hold::Sleep)),
            seconds: ended.as_secs_f64(),
            path_mm: path.0,
            ticks,
            overruns,
            bumper_trips,
            link_errors: link.errors(),
            link,
            stop_confirmed,
            program,
        }
    }

    /// Why it ended, in a word.
    pub fn cause(&self) -> &'static str {
        match (self.outcome, self.hold) {
            (Outcome::GoalReached, _) => Hold::ARRIVED.name(),
            (_, Some(hold)) => hold.name(),
            _ if self.was_stopped => Hold::Stopped.name(),
            (Outcome::DurationOver, _) => TIME_OUT,
            _ => INTERRUPTED,
        }
    }

    /// The outcome, with all that qualifies it.
    pub fn ending(&self) -> String {
        let doubt = self.doubt_mm.map(by_odometry);
        let held = self.hold.map(|hold| format!(" while held ({}: {})", hold.name(), hold.cause()));
        format!("{}{}", self.outcome.name(), doubt.or(held).unwrap_or_default())
    }

    pub fn ending_and_length(&self) -> String {
        format!("{} after {:.1} s and {:.0} mm", self.ending(), self.seconds, self.path_mm)
    }
}
