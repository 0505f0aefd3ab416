//! The third stage: from a percept to wanted speeds, and why.

pub mod cbmu;
mod controller;
mod escape;
mod file;
mod heading;
pub mod rcs;

pub use controller::{Controller, Learned};
pub use escape::Escape;
pub use file::{ControllerFile, Design, MAX_TICK, check_tick};

use super::{Reason, Target, Task};
use khepera_calibration::{Gaps, Reckoning};
use khepera_protocol::WheelSpeeds;

pub const VERSION: u32 = 4;

/// The calibrated world: millimetres and radians, never raw counts. A policy that cannot do without
/// a target takes a `Percept<Target>`.
#[derive(Clone, Copy, Debug)]
pub struct Percept<T = Option<Target>> {
    pub gaps: Gaps,
    pub target: T,
    pub odometry: Reckoning,
    pub speeds: WheelSpeeds,
    /// The last command was blocked by the bumper, or a simulation felt it touch.
    pub collided: bool,
    /// Since the run began.
    pub seconds: f64,
    /// For [`Task::Wall`], a wall is not to be left, wherever the target lies.
    pub task: Task,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Choice {
    pub speeds: WheelSpeeds,
    pub reason: Reason,
    /// What the controller saw: the RCS's environmental message, or the CbMU's box.
    pub codified: u16,
    /// The policy knows no safe move from here.
    pub dead_end: bool,
    /// What a policy that is learning has just failed at. A rule set fails only by tripping the bumper.
    pub failure: Option<cbmu::Constraint>,
}

impl Choice {
    pub fn plain(speeds: WheelSpeeds, reason: Reason) -> Self {
        Self { speeds, reason, ..Self::default() }
    }

    pub fn halt(reason: Reason) -> Self {
        Self::plain(WheelSpeeds::ZERO, reason)
    }
}

pub trait Policy {
    fn decide(&mut self, percept: &Percept) -> Choice;

    /// Something else drove, so what happens next is no credit or blame to the last choice.
    fn interrupt(&mut self) {}

    /// Something else drives, and will put the robot back as it was.
    fn pause(&mut self) {}

    /// The goal or the place is new.
    fn start_episode(&mut self) {}
}

/// A driver's hand.
pub struct Hand(pub WheelSpeeds);

impl Policy for Hand {
    fn decide(&mut self, _: &Percept) -> Choice {
        Choice::plain(self.0, Reason::Manual)
    }
}

/// An outside program's answer to this tick, if it gave one in time.
pub struct Program(pub Option<WheelSpeeds>);

impl Policy for Program {
    #[inline]
    fn decide(&mut self, _: &Percept) -> Choice {
        self.0.map_or(Choice::halt(Reason::Unanswered), |speeds| Choice::plain(speeds, Reason::Program))
    }
}
