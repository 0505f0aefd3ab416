//! What is known of the wheels. Only an acknowledgement shows that they have stopped.

use crate::record::EventKind;
use khepera_protocol::WheelSpeeds;
use std::time::Duration;

/// A poor line loses single acknowledgements, and the next tick's stop makes up for them.
const STOP_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Wheels {
    #[default]
    Stopped,
    Driven,
    Stopping {
        since: Duration,
    },
    /// They were driven, and a stop goes unanswered or cannot be sent.
    Unknown,
}

impl Wheels {
    pub fn told(self, speeds: WheelSpeeds, now: Duration) -> Self {
        match self {
            _ if speeds != WheelSpeeds::ZERO => Self::Driven,
            Self::Driven => Self::Stopping { since: now },
            Self::Stopping { since } if now >= since + STOP_PATIENCE => Self::Unknown,
            _ => self,
        }
    }

    pub fn out_of_reach(self) -> Self {
        if self == Self::Stopped { self } else { Self::Unknown }
    }

    pub fn news_since(self, before: Self) -> Option<(EventKind, &'static str)> {
        match (before, self) {
            (Self::Unknown, Self::Unknown) => None,
            (Self::Unknown, Self::Stopped) => Some((EventKind::Stopped, "the robot has acknowledged a stop")),
            (_, Self::Unknown) => {
                Some((EventKind::Unstopped, "stop not acknowledged, so the robot may still be moving"))
            }
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Driven => "driven",
            Self::Stopping { .. } => "stopping",
            Self::Unknown => "unknown",
        }
    }

    pub fn warning(self) -> Option<&'static str> {
        (self == Self::Unknown).then_some(
            "the robot may still be moving, as it has not acknowledged a stop; pick it up or switch it off, and check its cable",
        )
    }
}
