//! The controller file: what every kind of controller stores, around its own section.

use super::{
    cbmu::Memory,
    rcs::{Rule, RuleSet, Vocabulary},
};
use crate::control::{Reason, Task};
use khepera_calibration::stored::{Invalid, Stored, Version1, any_case, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::time::Duration;

/// A robot at full speed covers 80 mm in this, which is already beyond its sight.
pub const MAX_TICK: Duration = Duration::from_secs(1);

pub fn check_tick(tick: Duration) -> anyhow::Result<Duration> {
    anyhow::ensure!(
        (Duration::from_millis(1)..=MAX_TICK).contains(&tick),
        "a tick of {tick:?} is impossible; give one from 1ms to {MAX_TICK:?}"
    );
    Ok(tick)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Design {
    Rcs(RuleSet),
    Cbmu(Memory),
    /// An outside program answers each tick.
    External,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Sections")]
pub struct ControllerFile {
    pub name: String,
    /// The tick that it was made for.
    pub tick: Duration,
    pub task: Task,
    /// How it was made.
    pub trained: String,
    pub design: Design,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sections {
    version: Version1,
    name: String,
    #[serde(with = "humantime_serde")]
    tick: Duration,
    #[serde(default, deserialize_with = "any_case", skip_serializing_if = "Task::is_goal")]
    task: Task,
    #[serde(default)]
    trained: String,
    #[serde(skip_serializing)]
    rcs: Option<RuleSet>,
    #[serde(skip_serializing)]
    cbmu: Option<Memory>,
    /// Logs name an outside program with a file that has this empty section.
    #[serde(skip_serializing)]
    external: Option<Empty>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Empty {}

impl TryFrom<Sections> for ControllerFile {
    type Error = &'static str;

    fn try_from(
        Sections { name, tick, task, trained, rcs, cbmu, external, .. }: Sections,
    ) -> Result<Self, Self::Error> {
        let design = match (rcs, cbmu, external) {
            (Some(set), None, None) => Design::Rcs(set),
            (None, Some(memory), None) => Design::Cbmu(memory),
            (None, None, Some(Empty {})) => Design::External,
            _ => return Err("a controller file needs one section, either [rcs] or [cbmu]"),
        };
        Ok(Self { name, tick, task, trained, design })
    }
}

impl Stored for ControllerFile {
    fn check(&self) -> Result<(), Invalid> {
        let plain = self.name.len() <= Self::LONGEST_NAME && !self.name.contains(char::is_control);
        ensure(plain, "name", "must be one line of at most 200 bytes")?;
        ensure(check_tick(self.tick).is_ok(), "tick", "must be from \"1ms\" to \"1s\"")?;
        match &self.design {
            Design::Rcs(set) => set.check(),
            Design::Cbmu(memory) => memory.check(),
            Design::External => Ok(()),
        }
    }
}

impl ControllerFile {
    /// In bytes.
    pub const LONGEST_NAME: usize = 200;
    /// What `--controller` calls any outside program.
    pub const EXTERNAL: &str = "external";
    pub(crate) const CHECKPOINT_SUFFIX: &str = " (then learned on the move)";
    pub const BUILT_IN: [(&str, &str); 8] = [
        ("rcs", include_str!("../../../deploy/controllers/rcs.toml")),
        ("rcs-hand", include_str!("../../../deploy/controllers/rcs-hand.toml")),
        ("rcs-paper", include_str!("../../../deploy/controllers/rcs-paper.toml")),
        ("rcs-random", include_str!("../../../deploy/controllers/rcs-random.toml")),
        ("cbmu", include_str!("../../../deploy/controllers/cbmu.toml")),
        ("cbmu-hand", include_str!("../../../deploy/controllers/cbmu-hand.toml")),
        ("cbmu-paper", include_str!("../../../deploy/controllers/cbmu-paper.toml")),
        ("cbmu-blank", include_str!("../../../deploy/controllers/cbmu-blank.toml")),
    ];

    pub fn built_in(name: &str) -> Self {
        let (_, text) =
            Self::BUILT_IN.iter().find(|(known, _)| *known == name).expect("callers name a built-in controller");
        Self::from_toml(text).expect("the built-in controllers are tested")
    }

    /// Stands for an outside program.
    pub fn external(name: &str) -> Self {
        Self { name: name.into(), tick: MAX_TICK, task: Task::Goal, trained: String::new(), design: Design::External }
    }

    #[inline]
    /// Whether `run --learn` wrote it.
    pub fn is_checkpoint(&self) -> bool {
        self.trained.ends_with(Self::CHECKPOINT_SUFFIX)
    }

    pub fn is_external(&self) -> bool {
        matches!(self.design, Design::External)
    }

    pub fn to_toml(&self) -> String {
        let head = Sections {
            version: Version1,
            name: self.name.clone(),
            tick: self.tick,
            task: self.task,
            trained: self.trained.clone(),
            rcs: None,
            cbmu: None,
            external: None,
        };
        let section = match &self.design {
            Design::Rcs(set) => set.to_toml(),
            Design::Cbmu(memory) => memory.to_toml(),
            Design::External => "[external]\n".into(),
        };
        format!("{}\n{section}", toml::to_string(&head).expect("the head holds only TOML's types"))
    }

    /// Names the content, whatever its layout and comments.
    pub fn hash(&self) -> String {
        Sha256::digest(self.to_toml())[..6].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// The name and the hash. A program's code is unknown, so it has only a name.
    pub fn label(&self) -> String {
        if self.is_external() { self.name.clone() } else { format!("{} {}", self.name, self.hash()) }
    }

    /// While learning, an attempt at a goal is given up after this. The CbMU paper's tasks are far slower.
    pub fn episode_limit(&self) -> Duration {
        Duration::from_secs(match self.design {
            Design::Rcs(_) | Design::External => 100,
            Design::Cbmu(_) => 1000,
        })
    }

    pub fn vocabulary(&self) -> Vocabulary {
        if let Design::Rcs(set) = &self.design { set.vocabulary() } else { Vocabulary::default() }
    }

    /// The rule that a reason names.
    pub fn rule(&self, reason: Reason) -> Option<Rule> {
        let (Reason::Rule(index), Design::Rcs(set)) = (reason, &self.design) else {
            return None;
        };
        set.rules.get(usize::from(index)).copied()
    }
}
