//! What happens during a run besides its ticks.

use crate::control::Change;
use serde::{Serialize, Serializer, ser::SerializeStruct};
use std::{fmt, time::Duration};

/// Why a run ended, if it neither arrived nor was held.
pub const TIME_OUT: &str = "time-out";
pub const INTERRUPTED: &str = "interrupted";

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    Change(Change),
    /// The port closed. In format 1, any trouble with the line.
    Fault,
    FailedExchange,
    /// The last exchanges before the readings went stale.
    History,
    State,
    /// A change of state that a poor line repeats: to recovering, or to driving.
    Pause,
    Driving,
    Guardian,
    /// Entries are missing before this one.
    Loss,
    /// With the name of why the run ended.
    End(String),
    Sleep,
    /// A sensor has failed, or works again.
    Sensor,
    Advice,
    /// An outside program has left, or answers late.
    Program,
    Freeze,
    /// A stop has gone unacknowledged for a while, and then has been acknowledged.
    Unstopped,
    Stopped,
    Waypoint,
    /// While learning.
    Episode,
    Failure,
    Battery,
    /// A request that went to the robot between two ticks, and its reply.
    Sent,
}

impl EventKind {
    /// All but the changes and the end, each with its name and with what tells it from others of that name.
    pub(super) const NAMED: [(Self, &str, &str); 20] = [
        (Self::Fault, "fault", ""),
        (Self::FailedExchange, "fault", "exchange"),
        (Self::History, "fault", "history"),
        (Self::State, "state", ""),
        (Self::Pause, "state", "recovering"),
        (Self::Driving, "state", "driving"),
        (Self::Guardian, "guardian", ""),
        (Self::Loss, "loss", ""),
        (Self::Sleep, "sleep", ""),
        (Self::Sensor, "sensor", ""),
        (Self::Advice, "advice", ""),
        (Self::Program, "program", ""),
        (Self::Freeze, "freeze", ""),
        (Self::Unstopped, "fault", "stop"),
        (Self::Stopped, "stop", ""),
        (Self::Waypoint, "waypoint", ""),
        (Self::Episode, "episode", ""),
        (Self::Failure, "failure", ""),
        (Self::Battery, "battery", ""),
        (Self::Sent, "sent", ""),
    ];

    pub(super) fn names(&self) -> (&'static str, &str) {
        match self {
            Self::Change(Change::SetRoute(_)) => ("goal", ""),
            Self::End(cause) => ("end", cause),
            Self::Change(Change::Install(_)) => ("controller", ""),
            Self::Change(Change::Rebase) => ("rebase", ""),
            _ => Self::NAMED
                .into_iter()
                .find_map(|(kind, name, detail)| (kind == *self).then_some((name, detail)))
                .expect("every kind is listed"),
        }
    }

    pub fn name(&self) -> &'static str {
        self.names().0
    }

    /// What to call several of them, if they can come at every tick.
    pub fn chatter(&self) -> Option<&'static str> {
        match self {
            Self::FailedExchange => Some("failed exchanges"),
            Self::History => Some("lists of exchanges"),
            Self::Pause => Some("pauses for stale readings"),
            Self::Driving => Some("returns to driving"),
            Self::Guardian => Some("guardian events"),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Since the run began.
    pub time: Duration,
    pub kind: EventKind,
    pub text: String,
}

impl Event {
    pub fn of_change(time: Duration, change: Change) -> Self {
        let text = match &change {
            Change::SetRoute(route) => route.to_string(),
            Change::Install(file) => file.label(),
            Change::Rebase => "the wheel counters start afresh".into(),
        };
        Self { time, kind: EventKind::Change(change), text }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} s, {}: {}", self.time.as_secs_f64(), self.kind.name(), self.text)
    }
}

/// As the dashboard and `log events --json` give it.
impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Event", 3)?;
        fields.serialize_field("seconds", &self.time.as_secs_f64())?;
        fields.serialize_field("kind", self.kind.name())?;
        fields.serialize_field("text", &self.text)?;
        fields.end()
    }
}
