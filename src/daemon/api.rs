//! The control protocol: one JSON object a line, each way. The dashboard speaks it too.

use crate::control::{Goal, one_or_more};
use crate::link::Address;
use anyhow::{Result, anyhow, bail, ensure};
use khepera_protocol::WheelSpeeds;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::ops::Not;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Request {
    Status,
    Stop {
        /// With this, only the holder of that port stops.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        port: Option<Address>,
    },
    /// A stop because the computer is about to sleep.
    Sleep,
    Resume,
    Goal {
        #[serde(with = "one_or_more")]
        goal: Vec<Goal>,
        #[serde(default, rename = "loop", skip_serializing_if = "Not::not")]
        is_patrol: bool,
        /// The answer comes only once the robot has arrived, or will not.
        #[serde(default, skip_serializing_if = "Not::not")]
        wait: bool,
    },
    /// Holds for a moment only, so it must be repeated. Zeros let go.
    Drive {
        left: i8,
        right: i8,
    },
    /// A request for the robot that cannot move its wheels.
    Send {
        request: String,
    },
    Setup,
    /// The text of a controller file.
    Deploy {
        controller: String,
    },
    Rollback,
    /// Makes this connection the controller. From then on it carries only briefings and answers.
    Control {
        name: String,
    },
}

impl Request {
    pub const STOP: Self = Self::Stop { port: None };

    pub fn goal(goal: Goal) -> Self {
        Self::Goal { goal: vec![goal], is_patrol: false, wait: false }
    }

    /// It could move the robot or change where it goes, so it must not be obeyed late.
    pub fn can_expire(&self) -> bool {
        match *self {
            Self::Status | Self::Stop { .. } | Self::Sleep | Self::Setup | Self::Control { .. } => false,
            Self::Drive { left, right } => WheelSpeeds::new(left, right) != WheelSpeeds::ZERO,
            Self::Resume | Self::Goal { .. } | Self::Send { .. } | Self::Deploy { .. } | Self::Rollback => true,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("this daemon holds another port")]
pub struct OtherPort;

pub fn ensure_own_port(asked: Option<&Address>, own: &Address) -> Result<()> {
    ensure!(asked.is_none_or(|asked| asked.is_same_as(own)), OtherPort);
    Ok(())
}

pub fn parse<T: serde::de::DeserializeOwned>(line: &[u8]) -> Result<T> {
    serde_json::from_slice(line)
        .map_err(|error| anyhow!("not a request ({error}); send a line such as {}", json!(Request::Status)))
}

/// The general parser can take 30 times a line's size. So a line that is
/// longer than the longest route is read as the one request that needs it.
pub fn parse_any_length(line: &[u8]) -> Result<Request> {
    const LONGEST_USUAL: usize = 256 << 10;
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Long {
        command: String,
        controller: String,
    }
    if line.len() <= LONGEST_USUAL {
        return parse(line);
    }
    match parse(line) {
        Ok(Long { command, controller }) if command == "deploy" => Ok(Request::Deploy { controller }),
        _ => bail!("a request over {LONGEST_USUAL} bytes must be a well-formed `deploy`"),
    }
}

pub fn reply(result: Result<Value>) -> Value {
    result.unwrap_or_else(|error| {
        let mut refusal = json!({ "ok": false, "error": format!("{error:#}") });
        if error.is::<OtherPort>() {
            refusal["other_port"] = true.into();
        }
        refusal
    })
}

/// What a client needs in order to try a controller as this robot would run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetupReply {
    /// The text of the profile.
    pub profile: String,
    pub tick_us: u64,
    /// The text of the running controller, unless that is an outside program.
    pub controller: Option<String>,
}

/// An outside program's line for one tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub tick: u64,
    pub left_mm_s: f64,
    pub right_mm_s: f64,
}
