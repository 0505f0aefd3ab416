//! A decision's explanation. Nothing acts on it: control flow follows the stages' own statuses.

use super::cbmu::Activity;
use super::rcs::{Rule, Vocabulary};

/// Why the wheels got these speeds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reason {
    #[default]
    Held,
    /// The rule at this place in the list won.
    Rule(u16),
    /// No rule matched, or a traditional CS is in an internal cycle: the last message holds.
    NoRule,
    Units(Activity),
    Manual,
    /// One proximity reply is missing, so the last command holds.
    Repeat,
    Blind,
    Searching,
    NoLamp,
    Arrived,
    Stalled,
    Unwinding,
    Leaving,
    BackingOff,
    DeadState,
    Escaping,
    Trouble,
    Lost,
    NoProgress,
    Checking,
    Gauging,
    Program,
    Unanswered,
    Edge,
}

impl Reason {
    /// Logs store a reason as its place here, so add only at the end.
    const KINDS: [(Self, &str, &str); 24] = [
        (Self::Held, "held", "Held, so the wheels are told to stop"),
        (Self::Rule(0), "rule", "A rule won"),
        (Self::NoRule, "no-rule", "No rule decided, so the last message holds"),
        (Self::Units(Activity::unpack(0)), "units", "The memory units chose"),
        (Self::Manual, "manual", "Driven by hand"),
        (Self::Repeat, "repeat", "One proximity reply is missing, so the last command holds"),
        (Self::Blind, "blind", "The readings are stale or frozen, so the wheels are told to stop"),
        (Self::Searching, "searching", "Looking for the lamp"),
        (Self::NoLamp, "no-lamp", "No lamp is in sight"),
        (Self::Arrived, "arrived", "At the goal"),
        (Self::Stalled, "stalled", "The wheels do not turn"),
        (Self::Unwinding, "unwinding", "Unwinding the cable"),
        (Self::Leaving, "leaving", "Driving off to start the next episode"),
        (Self::BackingOff, "backing-off", "Backing away after a failure"),
        (Self::DeadState, "dead-state", "Every choice here is known to fail"),
        (Self::Escaping, "escaping", "Turning out of a rut"),
        (Self::Trouble, "trouble", "The readings contradict each other, so the wheels are told to stop"),
        (Self::Lost, "lost", "The robot does not know where it is"),
        (Self::NoProgress, "no-progress", "The goal comes no nearer"),
        (Self::Checking, "checking", "Making sure that the lamp is close by"),
        (Self::Gauging, "gauging", "Measuring how bright the obstacles are"),
        (Self::Program, "program", "The outside program chose"),
        (Self::Unanswered, "unanswered", "The outside program did not answer in time, so the wheels are told to stop"),
        (Self::Edge, "edge", "A sensor sees no floor, so the wheels are told to stop"),
    ];

    /// The kind and its detail, as logs store them.
    pub fn pack(self) -> (u8, u16) {
        let kind =
            Self::KINDS.iter().position(|(kind, ..)| std::mem::discriminant(kind) == std::mem::discriminant(&self));
        let detail = match self {
            Self::Rule(index) => index,
            Self::Units(activity) => activity.pack(),
            _ => 0,
        };
        (kind.expect("every kind is listed") as u8, detail)
    }

    pub fn unpack(kind: u8, detail: u16) -> Option<Self> {
        Some(match Self::KINDS.get(usize::from(kind))?.0 {
            Self::Rule(_) => Self::Rule(detail),
            Self::Units(_) => Self::Units(Activity::unpack(detail)),
            plain => plain,
        })
    }

    pub fn name(self) -> &'static str {
        Self::KINDS[usize::from(self.pack().0)].1
    }

    /// In plain words, given the rule that won, if one did and it is known.
    pub fn explain(self, rule: Option<Rule>, vocabulary: Vocabulary) -> String {
        match (self, rule) {
            (_, Some(rule)) => format!("{}: {}", self.label(), vocabulary.rule(&rule)),
            (Self::Rule(_) | Self::Units(_), None) => self.label(),
            _ => Self::KINDS[usize::from(self.pack().0)].2.into(),
        }
    }

    /// A short name that tells one rule or chain of units from another.
    pub fn label(self) -> String {
        match self {
            Self::Rule(index) => format!("rule {}", u32::from(index) + 1),
            Self::Units(activity) => activity.to_string(),
            _ => self.name().into(),
        }
    }
}
