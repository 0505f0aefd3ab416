//! One attempt at a goal: its world, its robot and its conditions.

use super::{Attempt, Rig};
use crate::control::{ControllerFile, Goal, Guards, Pilot, Setup, Task};
use crate::random::Random;
use crate::sim::{Fault, Specimen, Trial};
use glam::Vec2;
use khepera_calibration::Profile;
use std::{sync::Arc, time::Duration};

pub const USUAL_TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GoalKind {
    Light,
    /// The lamp's place, given as coordinates.
    Point,
    Wander,
    Wall,
}

impl GoalKind {
    pub fn task(self) -> Task {
        match self {
            Self::Light | Self::Point => Task::Goal,
            Self::Wander => Task::Wander,
            Self::Wall => Task::Wall,
        }
    }
}

impl From<Task> for GoalKind {
    fn from(task: Task) -> Self {
        [Self::Light, Self::Wander, Self::Wall][task as usize]
    }
}

impl std::str::FromStr for GoalKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "light" => Ok(Self::Light),
            "point" | "x,y" | "xy" => Ok(Self::Point),
            _ => Err("give light or point: each world has a goal of its own"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Conditions {
    pub profile: Arc<Profile>,
    pub tick: Duration,
    pub goal: GoalKind,
    pub guards: Guards,
}

impl Conditions {
    pub fn arrival_radius(&self) -> f32 {
        let Profile { light, geometry, .. } = &*self.profile;
        if self.goal == GoalKind::Light { light.arrival_radius_mm.0 } else { geometry.arrived().0 }
    }
}

/// One attempt at a goal, before a controller is chosen for it.
#[derive(Clone, Debug)]
pub struct Episode {
    pub conditions: Conditions,
    pub trial: Trial,
    pub specimen: Specimen,
    /// Of those on the wire, only reboots and outages are simulated.
    pub faults: Vec<Fault>,
    pub random: Random,
}

impl Episode {
    pub fn target(&self) -> Vec2 {
        self.trial.world.lamp.map_or(self.trial.start.position, |lamp| lamp.at)
    }

    fn goal(&self) -> Goal {
        match self.conditions.goal {
            GoalKind::Point => Goal::Point(self.trial.start.to_local(self.target())),
            other => other.task().usual_goal(),
        }
    }

    fn seed(&self) -> u64 {
        self.random.branch(0).bits()
    }

    /// To the arrival circle; `None` if there is no way.
    pub fn shortest_path(&self) -> Option<f32> {
        self.trial.world.shortest_path(
            self.trial.start.position,
            self.target(),
            self.specimen.geometry.radius(),
            self.conditions.arrival_radius(),
        )
    }

    pub fn pilot(&self, controller: &Arc<ControllerFile>, learn: bool) -> Pilot {
        let Conditions { profile, tick, guards, .. } = self.conditions.clone();
        Pilot::new(Setup {
            profile,
            controller: controller.clone(),
            route: self.goal().into(),
            tick,
            seed: self.seed(),
            learn,
            guards,
        })
    }

    /// A learner that carries on from an earlier episode, or else starts from `controller`.
    pub fn learner(&self, earlier: Option<Pilot>, controller: &Arc<ControllerFile>) -> Pilot {
        earlier.map_or_else(|| self.pilot(controller, true), |pilot| pilot.moved(self.goal(), self.seed()))
    }

    pub fn rig(&self, pilot: Pilot) -> Rig {
        Rig::new(self, pilot)
    }

    pub fn run(&self, controller: &Arc<ControllerFile>, limit: Duration) -> Attempt {
        self.rig(self.pilot(controller, false)).drive(limit, |_, _| {})
    }
}
