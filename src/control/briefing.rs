//! What an outside program is told at each tick, on the robot and in simulation. Scripts read these names.

use super::{Restraint, Target};
use khepera_calibration::{Gaps, Mm, Pose};
use khepera_protocol::{Light, Proximity};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    pub tick: u64,
    /// Since the run began.
    pub seconds: f64,
    pub gaps_mm: Gaps,
    /// The last raw readings that came. Unless `fresh`, one of them is from an earlier tick.
    pub proximity: Proximity,
    pub light: Light,
    pub fresh: bool,
    pub pose: Pose,
    pub pose_doubt_mm: Mm,
    pub goal: Option<GoalSeen>,
    /// Left, then right.
    pub speeds_mm_s: [f32; 2],
    /// What the shield did to the last command.
    pub restraint: Restraint,
    pub steered_by: Steerer,
    /// Why the robot is held, or will be from this tick on.
    pub hold: Option<Cow<'static, str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GoalSeen {
    pub bearing: f32,
    pub distance_mm: Mm,
    /// The bearing to steer for.
    pub aim: f32,
    pub doubt_mm: Mm,
    /// In the odometry frame.
    pub position: glam::Vec2,
}

impl GoalSeen {
    #[inline]
    pub(super) fn new(Target { position, bearing, doubt, aim, .. }: Target, from: Pose) -> Self {
        Self { bearing, distance_mm: Mm(position.distance(from.position)), aim, doubt_mm: doubt, position }
    }
}

/// Who sets the wheels in this tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Steerer {
    Program,
    /// The mission, to prove that the lamp is close by.
    Check,
    /// The shield, to unwind the cable.
    Shield,
    Hand,
    Nobody,
}

impl Steerer {
    pub fn name(self) -> &'static str {
        ["program", "check", "shield", "hand", "nobody"][self as usize]
    }

    /// Nothing moves the wheels on a program's behalf unless the program shows that it is alive.
    pub fn needs_answer(self) -> bool {
        matches!(self, Self::Program | Self::Check | Self::Shield)
    }
}
