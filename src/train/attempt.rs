//! How one episode went, by the true pose.

use super::{Ground, Handling};
use crate::control::Halt;
use khepera_calibration::Mm;

/// Why an episode ended as it did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Upshot {
    Reached,
    /// It wandered, or followed walls, to the end of its time.
    Passed,
    #[default]
    TimeOut,
    Held(Halt),
    StoppedShort,
    FalseClaim,
    Touched,
    TooLittleGround,
}

impl Upshot {
    pub fn name(self) -> &'static str {
        self.name_and_words().0
    }

    pub fn words(self) -> String {
        match self {
            Self::Held(halt) => format!("held as {}", halt.name()),
            _ => self.name_and_words().1.into(),
        }
    }

    fn name_and_words(self) -> (&'static str, &'static str) {
        match self {
            Self::Reached => ("reached", "reached the goal"),
            Self::Passed => ("passed", "passed"),
            Self::TimeOut => ("time-out", "ran out of time"),
            Self::Held(halt) => (halt.name(), ""),
            Self::StoppedShort => ("stopped-short", "stopped just short of the goal"),
            Self::FalseClaim => ("false-claim", "claimed the goal falsely"),
            Self::Touched => ("contact", "failed by touching something"),
            Self::TooLittleGround => ("too-little-ground", "covered too little ground"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attempt {
    /// It reached its goal, or passed a task without one.
    pub reached: bool,
    pub upshot: Upshot,
    /// What ended it, unless the time ran out.
    pub halt: Option<Halt>,
    pub seconds: f32,
    pub path: Mm,
    /// Its path over the shortest. Only scoring works that out, and only for a goal that was reached.
    pub path_ratio: Option<f32>,
    pub contacts: u32,
    pub trips: u32,
    pub handling: Handling,
    /// From the true pose to the goal, at the end.
    pub miss: Mm,
    /// For a task without a goal.
    pub ground: Option<Ground>,
}

impl Attempt {
    pub fn wall_mm_s(&self) -> Option<f32> {
        self.ground.map(|ground| ground.wall_mm / self.seconds.max(f32::EPSILON))
    }
}
