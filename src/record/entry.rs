//! What a log holds.

use super::{Event, EventKind};
use crate::control::{ControllerFile, Decision, Guards, Input, Setup, Versions, rcs::Rule};
use crate::plot::Arena;
use anyhow::{Context, Result, bail};
use khepera_calibration::{Profile, stored::Stored};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Format {
    V1,
    /// Ticks have any number of sensors, `left_out` and each stage's output, and each channel numbers its own messages.
    V2,
}

/// What is known of a run's surroundings. Format 1 has none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scene {
    /// Its number in a series, from 1.
    pub trial: Option<u32>,
    /// The port was a pseudo-terminal, so an emulator or a relay was behind it.
    pub pseudo_terminal: bool,
    /// Known only with `--emulate`.
    pub arena: Option<Arena>,
}

#[derive(Clone, Debug)]
pub struct Header {
    /// Of the program that wrote the log.
    pub version: String,
    pub stages: Versions,
    pub started: SystemTime,
    /// The run's options, as JSON.
    pub config: String,
    pub scene: Scene,
    pub setup: Setup,
}

impl Header {
    /// The first release logged no doubts, nor what the shield changed.
    pub fn has_stages(&self) -> bool {
        self.stages != Versions::FIRST_RELEASE
    }

    pub(super) fn to_metadata(&self) -> BTreeMap<String, String> {
        let setup = &self.setup;
        let fields = [
            ("format", "2".into()),
            ("version", self.version.clone()),
            ("stages", serde_json::json!(self.stages.0).to_string()),
            ("started", humantime::format_rfc3339_nanos(self.started).to_string()),
            ("config", self.config.clone()),
            ("scene", serde_json::json!(self.scene).to_string()),
            ("profile", setup.profile.to_toml()),
            ("controller", setup.controller.to_toml()),
            ("goal", setup.route.to_string()),
            ("tick_ns", setup.tick.as_nanos().to_string()),
            ("seed", setup.seed.to_string()),
            ("learn", setup.learn.to_string()),
        ];
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }

    pub(super) fn from_metadata(metadata: &BTreeMap<String, String>) -> Result<(Self, Format)> {
        let field = |key: &str| metadata.get(key).with_context(|| format!("its header has no {key}"));
        let format = match field("format")?.as_str() {
            "1" => Format::V1,
            "2" => Format::V2,
            other => bail!("it has format {other}, and this khepera reads 1 and 2; upgrade khepera"),
        };
        let setup = Setup {
            profile: Arc::new(Profile::from_toml(field("profile")?).context("its profile is damaged")?),
            controller: Arc::new(ControllerFile::from_toml(field("controller")?).context("its controller is damaged")?),
            route: field("goal")?.parse().map_err(anyhow::Error::msg)?,
            tick: Duration::from_nanos(field("tick_ns")?.parse()?),
            seed: field("seed")?.parse()?,
            learn: field("learn")?.parse()?,
            guards: Guards::ALL,
        };
        let header = Self {
            version: field("version")?.clone(),
            stages: match format {
                Format::V1 => Versions::FIRST_RELEASE,
                Format::V2 => {
                    Versions(serde_json::from_str(field("stages")?).context("its stages' versions are damaged")?)
                }
            },
            started: humantime::parse_rfc3339(field("started")?)?,
            config: field("config")?.clone(),
            scene: metadata
                .get("scene")
                .map(|json| serde_json::from_str(json))
                .transpose()
                .context("its scene is damaged")?
                .unwrap_or_default(),
            setup,
        };
        Ok((header, format))
    }
}

/// In microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Timing {
    /// From the tick's deadline to its start.
    pub late_us: u32,
    /// From the start to the command's going out.
    pub command_us: u32,
    /// From the start to the end of the last exchange.
    pub busy_us: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TickRecord {
    /// Since the run began.
    pub time: Duration,
    pub input: Input,
    pub decision: Decision,
    /// The rule that decided. While a rule set learns, its place in the list does not name it.
    pub winner: Option<Rule>,
    pub acknowledged: bool,
    pub timing: Timing,
    /// The ticks just before this one that ran with the robot at rest, and are not in the log.
    pub left_out: u32,
}

#[expect(clippy::large_enum_variant, reason = "boxing the common case would allocate at every tick")]
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Tick(TickRecord),
    Event(Event),
}

impl Entry {
    pub(super) fn ends_run(&self) -> bool {
        matches!(self, Self::Event(Event { kind: EventKind::End(_), .. }))
    }

    pub fn time(&self) -> Duration {
        match self {
            Self::Tick(TickRecord { time, .. }) | Self::Event(Event { time, .. }) => *time,
        }
    }
}
